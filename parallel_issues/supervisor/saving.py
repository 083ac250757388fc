"""Turning whatever a builder left in its worktree into commits on its branch."""

from collections.abc import Sequence
from pathlib import Path

from parallel_issues.model.commit_messages import split, the_meaningful_one
from parallel_issues.model.job import Ending, MessageOutcome, Outcome
from parallel_issues.structs import replace
from parallel_issues.supervisor.committing import CommitTarget, Committer
from parallel_issues.supervisor.setup_files import snapshot, stage, staged
from parallel_issues.supervisor.signing import signed
from parallel_issues.supervisor.submodule_work import SubmoduleWork
from parallel_issues.system.files import remove_tree
from parallel_issues.system.git import Git
from parallel_issues.system.hooks import Hooks
from parallel_issues.system.private_git import UNFINISHED
from parallel_issues.system.worktree import RunStep, Worktree, WorktreeStatus
from parallel_issues.text import closes_issues, listing

_HOOK_REFUSED = "a commit hook refused the change"


def keep(git: Git, commit: str, branch: str) -> str:
    """Put a commit on a branch of its own, named after `branch`."""
    name = f"{branch}-saved-{commit[:8]}"
    git.set_branch(name, commit)
    return name


def on_a_branch(git: Git, commit: str, but: str | None = None) -> bool:
    refs = git.line("for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads", "refs/parallel-issues")
    return any(ref != f"refs/heads/{but}" for ref in refs.splitlines())


class Saver:
    """It works in the worktree's registration, into which the agent's commits and index have been collected."""

    def __init__(
        self, tree: Worktree, target: CommitTarget, run_step: RunStep, hooks: Hooks, fetched: Sequence[str] = ()
    ) -> None:
        self._tree = tree
        self._target = target
        self._hooks = hooks
        # Arguments for rev-list that name other people's commits.
        self._others = ["--ignore-missing", target.base, *fetched, f"--exclude=*/{target.branch}", "--remotes"]
        self._committer = Committer(tree, target, run_step, hooks, self._others)
        self._mistakes: list[str] = []  # what the agent did wrong, each a phrase with no subject

    def save(self, outcome: Outcome) -> Outcome:
        tree, target = self._tree, self._target
        in_submodules = SubmoduleWork(tree, target)
        in_submodules.save()
        self._mistakes += in_submodules.mistakes
        status = self._return_to_branch()
        if unresolved := [path for path in status.unmerged if _has_markers(tree.root / path)]:
            self._mistakes.append(f"left a conflict unresolved in {listing(unresolved)}")
        head = status.head or target.start
        may_nest = head != target.start or any((tree.root / path).is_dir() for path in status.changed)
        if may_nest and self._unlink_nested_repositories():
            status = tree.status()
        start_missing = not tree.contains(head, target.start)
        if start_missing:
            self._merge_base_into_stale_work(head)
            status = tree.status()
        dirty = stage(tree, status, target.setup, target.start)
        own = self._messages(head, target.start)
        self._committer.found = MessageOutcome(the_meaningful_one(own), self._hooks.has("commit-msg"))
        last_kept = self._last_to_keep(head, own, start_missing=start_missing)
        replaced = self._undo_commits(head, last_kept) if last_kept else []
        has_own_commits = head != target.start and not last_kept
        refusal = None
        if dirty or last_kept or (tree.git_dir / "MERGE_HEAD").exists():
            refusal = self._committer.commit(outcome.result, replaced)
            head = tree.line("rev-parse", "HEAD")
        if refusal is None and self._hooks.has("pre-commit"):
            refusal = self._committer.judge_whole_change(head, outcome.result, has_own_commits=has_own_commits)
            head = tree.line("rev-parse", "HEAD")
        if tree.run_confined and tree.signs_commits:
            head = signed(tree, head, [head, "--not", target.start, *self._others])
            tree.set_branch(target.branch, head)
        outcome = replace(
            outcome, head=head, message=self._committer.found, notices=(*outcome.notices, *in_submodules.notices)
        )
        return self._with_objections(outcome, refusal)

    def _with_objections(self, outcome: Outcome, hook_refusal: str | None) -> Outcome:
        """After a mistake or a hook's refusal the work is safe, but must not go on as it is."""
        mistakes = "; the agent ".join(self._mistakes)
        if hook_refusal is None and not mistakes:
            return outcome
        if outcome.ending is not Ending.DONE:
            remark = f"the agent {mistakes}" if hook_refusal is None else _HOOK_REFUSED
            return replace(outcome, detail=f"{outcome.detail}; {remark}" if outcome.detail else remark)
        if hook_refusal is None:
            return replace(outcome, ending=Ending.CRASHED, detail=f"it {mistakes}")
        return replace(outcome, ending=Ending.HOOK_REFUSED, detail=_HOOK_REFUSED, output=hook_refusal)

    def _return_to_branch(self) -> WorktreeStatus:
        """Point the task's branch at wherever the agent left HEAD. Commits that it thereby loses get a branch."""
        tree, branch = self._tree, self._target.branch
        status = tree.status()
        unfinished = [tree.git_dir / name for name in UNFINISHED if (tree.git_dir / name).exists()]
        if status.branch == branch and status.head and not unfinished:
            return status
        tip = tree.tip(branch) or self._target.start
        head = status.head or tip
        if _steps_remain(tree.git_dir):
            self._mistakes.append("left a rebase or a series of picks half done")
        if not tree.contains(head, tip):
            edited = status.changed or not all(map(self._target.setup.covers, status.untracked))
            only_looked = not (edited or unfinished) and on_a_branch(tree, head)
            if only_looked:
                tree.run("read-tree", "--reset", "-u", tip)
                head = tip
            elif tip != self._target.start:
                kept = keep(tree, tip, branch)
                if not unfinished and tree.line("cherry", head, tip, self._target.start).count("+"):
                    self._mistakes.append(f"left its branch, and its earlier commits are on {kept}")
        for path in unfinished:
            remove_tree(path)
        tree.set_branch(branch, head)
        tree.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        return tree.status()

    def _unlink_nested_repositories(self) -> bool:
        """Whether there were any. An agent's `git add` records one as a pointer, without its files."""
        tree = self._tree
        changes = staged(tree, self._target.start).items()
        links = {path for path, (old, new) in changes if new.startswith("160000") and not old.startswith("160000")}
        for path in links - set(tree.submodules().values() if links else ()):
            if (tree.root / path / ".git").exists():
                tree.run("update-index", "--force-remove", "--", path)
        return bool(links)

    def _merge_base_into_stale_work(self, head: str) -> None:
        """Files edited on an older commit, such as a stale local branch, would undo all that has landed since."""
        tree, target = self._tree, self._target
        given = target.base if target.base == target.start else tree.merge_base(target.start, target.base)
        if not given or tree.merge_base(head, given) in (given, None):
            return
        merge = tree.merge(given, snapshot(tree, target.setup, target.message) or head)
        if merge.conflicts:
            self._mistakes.append(f"worked on an older commit, which conflicts in {listing(merge.conflicts)}")
        else:
            tree.run("read-tree", "--reset", "-u", merge.tree)

    def _last_to_keep(self, head: str, own: Sequence[str], *, start_missing: bool) -> str | None:
        """If commits may not go on as they are: the one after which all are replaced."""
        target = self._target
        fixed = target.rules.fixed or target.base
        if target.rules.squash or self._break_a_rule(self._messages(target.start, fixed), head):  # by earlier jobs
            return fixed
        if head == target.start:
            return None
        commits = [head, "--not", target.start, *self._others]
        closes = closes_issues(self._tree.line("rev-list", "--format=%B", *commits))
        is_unfit = start_missing or closes or self._touch_setup_files(commits) or self._break_a_rule(own, head)
        return target.start if is_unfit else None

    def _break_a_rule(self, messages: Sequence[str], head: str) -> bool:
        trailers = ("\n".join(split(message).trailers) for message in messages)
        if self._target.rules.signoff and not all("Signed-off-by: " in each for each in trailers):
            return True
        return self._committer.message_hook.refuses_any(messages, head)

    def _messages(self, head: str, since: str) -> list[str]:
        """Of the task's own commits, the newest first, without merges."""
        if head == since:
            return []
        options = ["--no-merges", "--no-commit-header", "--format=%B%x00"]
        listed = self._tree.run("rev-list", *options, head, "--not", since, *self._others).stdout
        return list(filter(None, map(str.strip, listed.decode(errors="replace").split("\0"))))

    def _undo_commits(self, head: str, kept: str) -> list[str]:
        """Move HEAD back, so that one commit replaces those after `kept`. Gives their messages."""
        tree, messages = self._tree, self._messages(head, kept)
        # What it merged in stays merged, or other people's changes would pass for its own.
        listed = tree.line("rev-list", "--boundary", head, "--not", kept, *self._others).split()
        edges = [line[1:] for line in listed if line[0] == "-"]
        ends = tree.line("merge-base", "--independent", kept, *(edges if listed else [head])).split()
        first, *merged = sorted(ends, key=lambda commit: commit != kept)
        tree.run("update-ref", "HEAD", first)
        if merged:
            with (tree.git_dir / "MERGE_HEAD").open("a") as file:
                file.writelines(f"{parent}\n" for parent in merged)
        return messages

    def _touch_setup_files(self, commits: Sequence[str]) -> bool:
        setup = self._target.setup
        if not setup:
            return False
        listed = self._tree.run("rev-list", *commits).stdout
        options = ["--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames"]
        touched = self._tree.run("diff-tree", *options, stdin=listed).text.split("\0")
        return any(path in setup.tracked or setup.covers(path) for path in touched)


def _has_markers(file: Path) -> bool:
    return file.is_file() and any(line.startswith(b"<<<<<<< ") for line in file.read_bytes().splitlines())


def _steps_remain(git_dir: Path) -> bool:
    def steps(name: str) -> list[bytes]:
        lines = (git_dir / name).read_bytes().splitlines() if (git_dir / name).exists() else []
        return [line for line in lines if line.strip() and not line.startswith(b"#")]

    return (
        bool(steps("rebase-merge/git-rebase-todo"))
        or len(steps("sequencer/todo")) > 1  # this list still has the step that stopped
        or steps("rebase-apply/next") != steps("rebase-apply/last")
    )
