"""A job's use of its worktree, from clearing the place to giving it up. A record beside the run tracks who has it."""

import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from parallel_issues.model.job import Role
from parallel_issues.structs import Struct
from parallel_issues.supervisor import records, residue, saving
from parallel_issues.supervisor.records import Order
from parallel_issues.supervisor.residue import Residue
from parallel_issues.supervisor.saving import NotSaved, Saved, Saver, Work
from parallel_issues.supervisor.steps import Steps
from parallel_issues.system.locks import locked
from parallel_issues.system.process import CommandError
from parallel_issues.system.worktree import Worktree, remove_tree, tolerating_absent_lfs
from parallel_issues.text import slug

FAULTS = (OSError, CommandError, NotSaved)
_SAVING_PATIENCE = 20  # seconds that hooks get once the job has been told to stop


class Tenancy(Struct, frozen=True):
    job: str
    work: Work | None = None  # set for as long as the worktree may hold something that is on no branch


class Site:
    """A worktree's place, whoever has it."""

    def __init__(self, tree: Worktree, home: Path) -> None:
        self.tree = tree
        self.record = home / "worktrees" / f"{tree.root.name}.json"

    def lock(self, *, wait: bool) -> AbstractContextManager[bool]:
        self.record.parent.mkdir(parents=True, exist_ok=True)
        return locked(self.record.with_suffix(".lock"), wait=wait)

    def tenancy(self) -> Tenancy | None:
        return records.read(self.record, Tenancy)

    def holds_work(self) -> bool:
        """Whether anything here is on no branch. In doubt it is."""
        tenancy = self.tenancy()
        if tenancy and not tenancy.work:
            return False
        left = tenancy.work.residue if tenancy and tenancy.work else Residue()
        try:
            status = self.tree.status()
            edited = set(status.changed) - residue.untouched(self.tree, left)
            if edited or not all(map(left.covers, status.untracked)) or self.tree.submodules():
                return True
            return not (status.head and saving.on_a_branch(self.tree, status.head))
        except FAULTS:
            return True

    def remove(self) -> None:
        if self.record.exists():
            # First, or a removal that is cut short would pass for an agent that deleted files.
            records.write(self.record, Tenancy(""))
        self.tree.remove()
        self.record.unlink(missing_ok=True)


class Workspace(Site):
    def __init__(self, order: Order, env: Mapping[str, str], steps: Steps, timeout: float) -> None:
        self._job = job = order.job
        self._checkout = Path(order.checkout)
        self._steps = steps
        self._timeout = timeout
        shared = Path(order.common_dir)
        self.repository = Worktree(self._checkout if self._checkout.is_dir() else shared, shared, env)
        tree = Worktree(Path(order.worktree), shared, tolerating_absent_lfs(self.repository, env))
        super().__init__(tree, Path(order.home))
        self.branch = job.branch if job.role is Role.BUILD else None
        self.start = job.start
        self.residue = Residue()
        self.work: Work | None = None
        self.is_ours = False
        self._hooks: Path | None = None

    def create(self) -> None:
        start, tip = self.repository.resolve_each(self.start, f"refs/heads/{self.branch or ''}")
        if start is None:
            raise OSError(f"the commit {self.start} is not in the repository")
        self.start = start
        if self.tree.registrations() or os.path.lexists(self.tree.root):
            self._clear()
            tip = self.repository.tip(self.branch) if self.branch else None
        if self.branch and tip and not self.repository.contains(self.start, tip):
            self._keep(tip, but=self.branch)
        records.write(self.record, Tenancy(self._job.id))
        self.is_ours = True
        if self.branch:
            (self.tree.shared / f"refs/heads/{self.branch}.lock").unlink(missing_ok=True)
        self.tree.register(self.repository, self.start, self.branch)
        patient = self._steps.patient(self._timeout)
        status, output = self.tree.check_out(patient)
        if status:
            raise OSError(output)
        for path in self.tree.add_submodules(patient):
            self._steps.console.say(f"The submodule {path} could not be fetched, so its folder is empty.")

    def after_checkout(self) -> bool:
        """Run the hook that `git worktree add` would have run, if there is one."""
        if not os.access(self.tree.root / self._hooks_folder() / "post-checkout", os.X_OK):
            return False
        hook = ["git", "hook", "run", "post-checkout", "--", "0" * len(self.start), self.start, "1"]
        self._steps.patient(self._timeout)(hook, self.tree.root, self.tree.git_env)
        return True

    def hand_over(self) -> None:
        """From here on, what changes in a builder's worktree is work."""
        if self.branch:
            message = self._job.message.strip() or self._job.title.strip() or self._job.task
            self.work = Work(self.branch, self.start, self._job.base or self.start, message, self.residue)
            records.write(self.record, Tenancy(self._job.id, self.work), durable=True)

    def take_back(self) -> None:
        """Take the place of this job's dead supervisor, unless a later job has the worktree."""
        if (tenancy := self.tenancy()) and tenancy.job in (self._job.id, ""):
            self.is_ours, self.work = True, tenancy.work

    def save(self) -> Saved | None:
        if not self.work:
            return None
        saved = self._save(self.work)
        records.write(self.record, Tenancy(self._job.id))
        self.work = None
        return saved

    def drop_ignored(self) -> None:
        """The checks are to see what a fresh worktree of the commit would hold."""
        for path in self.tree.status(ignored=True).ignored:
            if not self.residue.covers(path) and not any(left.startswith(path) for left in self.residue.untracked):
                with suppress(OSError):
                    remove_tree(self.tree.root / path)

    def _save(self, work: Work) -> Saved:
        if not self.tree.root.is_dir():  # with no files, there is nothing to commit
            self._keep_heads(work.branch)
            return Saved(self.repository.tip(work.branch) or work.start)
        # A folder of hooks that git ignores, as husky's is, exists only in the user's checkout.
        folder, hooks = self._hooks_folder(), list[str]()
        if not (self.tree.root / folder).exists() and (self._checkout / folder).is_dir():
            hooks = ["-c", f"core.hooksPath={self._checkout / folder}"]
        return Saver(self.tree, work, self._steps.patient(self._timeout, _SAVING_PATIENCE), hooks).save()

    def _hooks_folder(self) -> Path:
        if self._hooks is None:
            self._hooks = Path(self.repository.config("core.hooksPath", "path") or self.tree.shared / "hooks")
        return self._hooks

    def _clear(self) -> None:
        """Save what an earlier job, or anybody else, left in our place. Then remove it."""
        tree, tenancy = self.tree, self.tenancy()
        if tenancy and not tenancy.work:
            pass
        elif not tree.registrations():
            aside = tree.root.with_name(f"{tree.root.name}.found-{time.time_ns()}")
            tree.root.rename(aside)
            self._steps.console.say(f"Files that git does not know were in the worktree's place. They are in {aside}.")
        elif tenancy and tenancy.work:
            self._continue_from(self._save(tenancy.work).head, tenancy.work)
        elif tree.root.is_dir():
            tree.repair(self.branch)
            if commit := saving.snapshot(tree.at(tree.root), Residue(), "Save what was left in a worktree"):
                self._keep(commit)
        else:
            self._keep_heads(self.branch)
        records.write(self.record, Tenancy(""))
        self.remove()
        self.tree = tree.at(tree.root)  # its next git directory may have another name

    def _continue_from(self, rescued: str, work: Work) -> None:
        git = self.repository
        if work.branch != self.branch or git.contains(self.start, rescued):
            return
        if git.contains(rescued, self.start):
            self.start = rescued
        elif (fork := git.merge_base(rescued, self.start)) and set(git.changed_files(fork, rescued)).isdisjoint(
            git.changed_files(fork, self.start)
        ):
            merge = git.merge(self.start, rescued)
            if merge.conflicts:
                return
            self.start = git.commit(merge.tree, [self.start], work.message)
        else:
            return  # `create` gives it a branch of its own
        git.set_branch(work.branch, self.start)
        self._steps.console.say("Going on from the work that an earlier job could not save.")

    def _keep_heads(self, branch: str | None) -> None:
        for admin in self.tree.registrations():
            head = self.repository.resolve(f"worktrees/{admin.name}/HEAD")
            if head and head != (branch and self.repository.tip(branch)):
                self._keep(head)

    def _keep(self, commit: str, but: str | None = None) -> None:
        if not saving.on_a_branch(self.repository, commit, but):
            name = saving.keep(self.repository, commit, self.branch or f"parallel-issues-{slug(self._job.id)}")
            self._steps.console.say(f"Earlier work that was found here is on the branch {name}.")
