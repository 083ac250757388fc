"""A job's worktree, from creating it to removing it."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from parallel_issues.lifecycle.diff_guard.generated import is_cache
from parallel_issues.model.job import Ending, MessageOutcome, MessagesToCheck, Outcome, Role
from parallel_issues.model.notices import Notice
from parallel_issues.structs import replace
from parallel_issues.supervisor import collect_once, records, saving, setup_files
from parallel_issues.supervisor.collecting import Collected
from parallel_issues.supervisor.commit_messages import MessageHook
from parallel_issues.supervisor.committing import CommitTarget
from parallel_issues.supervisor.ignored_sources import keep_ignored_sources
from parallel_issues.supervisor.records import JobRecord
from parallel_issues.supervisor.saving import Saver
from parallel_issues.supervisor.setup_files import SetupFiles
from parallel_issues.supervisor.steps import StepRunner
from parallel_issues.supervisor.worktree_slot import WORKTREE_ERRORS, WorktreeRecord, WorktreeSlot
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git_config import UserConfig
from parallel_issues.system.hooks import Hooks, users_hooks
from parallel_issues.system.private_git import job_variables
from parallel_issues.system.process import CommandError
from parallel_issues.system.submodules import add_submodules
from parallel_issues.system.worktree import UserRepository, Worktree, tolerating_absent_lfs
from parallel_issues.text import listing, one_line, slug

_HOOK_STOP_DELAY = 20  # seconds that hooks get once the job has been told to stop


def complaint(error: Exception) -> str:
    return error.done.complaint if isinstance(error, CommandError) else str(error)


class Workspace(WorktreeSlot):
    def __init__(self, job_record: JobRecord, env: Mapping[str, str], steps: StepRunner, timeout: float) -> None:
        self._job = job = job_record.job
        self.steps = steps
        self._timeout = timeout
        shared = Path(job_record.common_dir)
        checkout = Path(job_record.checkout) if Path(job_record.checkout).is_dir() else shared
        self.config = config = UserConfig.read(checkout, env)
        self.repository = UserRepository(checkout, shared, env, user_config=config)
        root, env = Path(job_record.worktree), tolerating_absent_lfs(config, env)
        tree = Worktree(root, shared, env | job_variables(root, env), env, config)
        super().__init__(tree, Path(job_record.home))
        self.branch = job.branch if job.role is Role.BUILD else None
        self.start = job.start
        self.setup = SetupFiles()
        self.target: CommitTarget | None = None
        self.is_ours = False
        self._hooks_added_files = False
        self._notices: list[Notice] = []  # of work that was found here

    @property
    def hooks(self) -> Hooks:
        return Hooks(self.private)

    @property
    def git_writes(self) -> tuple[Path, ...]:
        """All that git writes when the job's programs run it. Nothing there is trusted, the worktree's `.git` included.

        That is a folder while the tool runs hooks, and otherwise a file.
        """
        return self.tree.root, self.private.path

    @property
    def git_reads(self) -> tuple[Path, ...]:
        """What git then reads as well, besides itself and the programs that hooks and filters start."""
        shared, config = self.tree.shared, self.config
        paths = [*self.repository.object_folders(), self.tree.lfs_store / "objects", shared / "modules"]
        paths += [Path(name).expanduser() for name in config.matching(r"core\.(excludes|attributes)file").values()]
        if not (hooks := users_hooks(config, shared)).is_relative_to(config.checkout):
            paths.append(hooks)
        return tuple(path for path in paths if path.is_absolute() and path.exists())

    def create(self) -> None:
        if not (start := self.repository.resolve(self.start)):
            raise OSError(f"the commit {self.start} is not in the repository")
        self.start = start
        if self.tree.registrations() or os.path.lexists(self.tree.root):
            try:
                self._clear()
            except WORKTREE_ERRORS:
                self._hand_over()
                raise
        tip = self.repository.tip(self.branch) if self.branch else None
        if tip and not self.repository.contains(self.start, tip):
            self._keep(tip, but=self.branch)
        records.write(self._record_file, WorktreeRecord(self._job.id))
        self.is_ours = True
        self.private.remove()
        self.tree.add(self.repository, self.start, self.branch)
        self._make_template()
        self.private.write_wrapper(self.steps.confinement.home if self.steps.confinement else None)
        if self.steps.confinement:  # a filter in the sandbox cannot see the registration
            self.private.reset(self.start, self.branch)
        self.tree.check_out(self._timeout)
        self._hooks_added_files = self.hooks.bring(self.repository, self.config)
        self.private.reset(self.start, self.branch)
        self.hooks.freeze(self._base, self.start)
        for path in add_submodules(self.tree, self.steps.with_limits(self._timeout)):
            self.steps.console.say(f"The submodule {path} could not be fetched, so its folder is empty.")

    def run_post_checkout(self) -> bool:
        """Run the hook that `git worktree add` would have run. Gives whether hooks may have left files."""
        if not self.hooks.has("post-checkout"):
            return self._hooks_added_files
        run_step = self.steps.with_limits(self._timeout)
        self.hooks.run(run_step, self.start, self.branch, "post-checkout", "--", "0" * len(self.start), self.start, "1")
        return True

    def check_messages(self, wanted: MessagesToCheck) -> MessageOutcome:
        hook = MessageHook(self.tree, self.hooks, self.steps.with_limits(self._timeout), wanted.branch)
        return hook.first_to_pass(wanted.messages, self.start)[1]

    def adopt_setup(self) -> None:
        """Note the files, settings and hooks that set-up has left. If it moved HEAD or the index, they go back."""
        self.setup = setup_files.survey(self.tree, self.start)
        self.private.adopt_setup()
        self.private.reset(self.start, self.branch)
        self.hooks.freeze(self._base, self.start)

    def begin_work(self) -> None:
        """From here on, what changes in a builder's worktree is work."""
        if self.branch:
            message = self._job.message.strip() or self._job.title.strip() or self._job.task
            self.target = CommitTarget(self.branch, self.start, self._base, message, self.setup, self._job.commits)
            collect_once.begin(self.tree, self.branch, self.start)
            records.write(self._record_file, WorktreeRecord(self._job.id, self.target), durable=True)

    def reclaim(self) -> None:
        """Take the worktree over from this job's dead supervisor, unless a later job has it."""
        record = self.read_record()
        if record and record.job in (self._job.id, ""):
            self.is_ours, self.target = True, record.target

    def save(self, outcome: Outcome) -> Outcome:
        if not self.target:
            return outcome
        try:
            saved = self._save(self.target, outcome)
            records.write(self._record_file, WorktreeRecord(self._job.id))
        except WORKTREE_ERRORS as error:
            said, kept = complaint(error), str(self.tree.root)
            return replace(outcome, ending=Ending.UNSAVED, detail=one_line(said, 400), output=said, kept_worktree=kept)
        self.target = None
        if saved.head and saved.ending is Ending.DONE:
            with suppress(OSError):  # for the checks, which the agent's settings must not reach either
                self.private.reset(saved.head, self.branch)
        return self._with_notices(saved)

    def finish(self, outcome: Outcome) -> Outcome:
        """Remove the worktree, unless it holds work that is not saved."""
        if self.is_ours and not self.target:
            with suppress(OSError):  # nothing in it is needed, and `clean` will try again
                self.remove()
        elif self.is_ours:
            self._hand_over()
        if self.branch and outcome.head is None:
            with suppress(*WORKTREE_ERRORS):
                outcome = replace(outcome, head=self.repository.tip(self.branch))
        return replace(self._with_notices(outcome), ended_at=time.time())

    def changed_files(self) -> tuple[str, ...]:
        """What the agent has changed so far, committed or not."""
        tree, setup = self.tree, self.setup
        status = tree.status()  # against the start, as the agent's commits are not in the registration yet
        paths = {*status.changed, *status.untracked}
        if self.start != self._base:
            paths.update(tree.changed_files(self._base, self.start))
        paths -= setup_files.untouched(tree, setup)
        return tuple(sorted(path.rstrip("/") for path in paths if not (setup.covers(path) or is_cache(path))))

    def drop_ignored(self) -> None:
        """The checks are to see what a fresh worktree of the commit would hold."""
        for path in self.tree.status(ignored=True).ignored:
            holds_setup_files = any(made.startswith(path) for made in self.setup.untracked)
            if not self.setup.covers(path) and not holds_setup_files:
                with suppress(OSError):
                    remove_tree(self.tree.root / path)

    @property
    def _base(self) -> str:
        return self._job.base or self.start

    def _with_notices(self, outcome: Outcome) -> Outcome:
        return replace(outcome, notices=tuple(dict.fromkeys((*outcome.notices, *self._notices))))

    def _make_template(self) -> None:
        self.private.make_template(self.config, self._base, self._job.base_names, self._job.patch_branch)

    def _save(self, target: CommitTarget, outcome: Outcome) -> Outcome:
        collected = self._collect(target.branch, target.setup)
        if not self.tree.root.is_dir():  # with no files, there is nothing to commit
            self._keep_heads(target.branch)
            outcome = replace(outcome, head=self.repository.tip(target.branch) or target.start)
        else:
            if not self.private.template.is_dir():  # an earlier release made the worktree
                self._make_template()
                self.hooks.bring(self.repository, self.config)
                self.hooks.freeze(target.base, target.start)
            run_step = self.steps.with_limits(self._timeout, _HOOK_STOP_DELAY)
            outcome = Saver(self.tree, target, run_step, self.hooks, collected.fetched).save(outcome)
            ignored = keep_ignored_sources(self.tree, target.setup, outcome.head or target.start, target.branch)
            outcome = replace(outcome, notices=(*outcome.notices, *ignored))
        return outcome

    def _collect(self, branch: str | None, setup: SetupFiles) -> Collected:
        """Take over what the job did in its private git directory, unless that has been done."""
        if not self.tree.registrations():
            return Collected()
        self.tree.repair(branch)
        if self.tree.root.is_symlink():  # nothing is to be written or removed through it
            self.tree.root.unlink()
        collected, notices = collect_once.take_over(self.tree, setup)
        for notice in notices:
            self.steps.console.say(f"Work that the agent left aside is on {listing(notice.names)}.")
        self._notices += notices
        return collected

    def _hand_over(self) -> None:
        """A worktree that stays becomes an ordinary one, once nothing is left only in its private git directory."""
        with suppress(OSError):
            if not collect_once.is_pending(self.tree):
                self.tree.hand_over()

    def _clear(self) -> None:
        """Save what an earlier job, or anybody else, left at our path. Then remove it."""
        tree, record = self.tree, self.read_record()
        if record and not record.target:
            pass  # all of it is on a branch already
        elif not tree.registrations():
            aside = tree.root.with_name(f"{tree.root.name}.found-{time.time_ns()}")
            tree.root.rename(aside)
            self.steps.console.say(f"Files that git does not know were in the worktree's place. They are in {aside}.")
        elif record and record.target:
            self._continue_from(self._save(record.target, Outcome(Ending.LOST)).head, record.target)
        else:
            self._collect(self.branch, SetupFiles())
            if not tree.root.is_dir():
                self._keep_heads(self.branch)
            elif commit := setup_files.snapshot(tree, SetupFiles(), "Save what was left in a worktree"):
                self._keep(commit)
        records.write(self._record_file, WorktreeRecord(""))
        self.remove()
        self.tree = tree.anew()

    def _continue_from(self, rescued: str | None, target: CommitTarget) -> None:
        """Start from the commit just made of an earlier job's work, where that needs no merge of any file."""
        git = self.repository
        if not rescued or target.branch != self.branch or git.contains(self.start, rescued):
            return
        if git.contains(rescued, self.start):
            self.start = rescued
        else:
            fork = git.merge_base(rescued, self.start)
            if not fork or set(git.changed_files(fork, rescued)) & set(git.changed_files(fork, self.start)):
                return  # `create` gives it a branch of its own
            merge = git.merge(self.start, rescued)
            if merge.conflicts:
                return
            self.start = git.commit(merge.tree, [self.start], target.message)
        git.set_branch(target.branch, self.start)
        self.steps.console.say("Going on from the work that an earlier job could not save.")

    def _keep_heads(self, branch: str | None) -> None:
        for git_dir in self.tree.registrations():
            head = self.repository.resolve(f"worktrees/{git_dir.name}/HEAD")
            if head and head != (branch and self.repository.tip(branch)):
                self._keep(head)

    def _keep(self, commit: str, but: str | None = None) -> None:
        if not saving.on_a_branch(self.repository, commit, but):
            name = saving.keep(self.repository, commit, self.branch or f"parallel-issues-{slug(self._job.id)}")
            self.steps.console.say(f"Earlier work that was found here is on the branch {name}.")
