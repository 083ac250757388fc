"""Turning whatever a builder left in its worktree into commits on its branch."""

import os
from collections.abc import Sequence
from pathlib import Path

from parallel_issues.structs import Struct
from parallel_issues.supervisor import residue
from parallel_issues.supervisor.residue import Residue
from parallel_issues.system.git import Git
from parallel_issues.system.worktree import NO_HOOKS, Patient, Status, Worktree, remove_tree
from parallel_issues.text import closes_issues, listing, slug

_UNFINISHED = ("rebase-merge", "rebase-apply", "sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD")
_NO_HOOKS_TRAILER = "Parallel-Issues-Hooks: refused"


class NotSaved(Exception):
    """The message is git's."""


class Work(Struct, frozen=True):
    """What a builder was given."""

    branch: str
    start: str
    base: str
    message: str
    residue: Residue = Residue()


class Saved(Struct, frozen=True):
    head: str
    # With either of these the work is safe, but must not go on as it is.
    mistakes: tuple[str, ...] = ()  # what the agent did wrong, each a phrase with no subject
    hook_refusal: str | None = None  # the output of a hook that refused the commit


def keep(git: Git, commit: str, branch: str) -> str:
    """Put a commit on a branch of its own, named after `branch`."""
    name = f"{branch}-saved-{commit[:8]}"
    git.set_branch(name, commit)
    return name


def on_a_branch(git: Git, commit: str, but: str | None = None) -> bool:
    refs = git.line("for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads", "refs/parallel-issues")
    return any(ref != f"refs/heads/{but}" for ref in refs.splitlines())


def snapshot(tree: Worktree, leave_out: Residue, message: str) -> str | None:
    """A commit of the worktree as it is, on no branch and past no hook. HEAD itself if nothing has changed."""
    status = tree.status()
    _stage(tree, status, leave_out, status.head)
    files = tree.line("write-tree")
    if status.head and files == tree.resolve(status.head, "tree"):
        return status.head
    parents = ["-p", status.head] if status.head else []
    return tree.run("commit-tree", *parents, "-m", message, files, env=tree.stand_in).text.strip()


class Saver:
    def __init__(self, tree: Worktree, work: Work, patient: Patient, hooks: Sequence[str] = ()) -> None:
        self._tree = tree
        self._work = work
        self._patient = patient
        self._hooks = hooks  # options that tell git where they are
        self._mistakes: list[str] = []
        self._identity: dict[str, str] = {}

    def save(self) -> Saved:
        tree, work = self._tree, self._work
        tree.repair(work.branch)
        self._save_submodules(tree, work.branch)
        status = self._return_to_branch()
        if unresolved := [path for path in status.unmerged if _has_markers(tree.root / path)]:
            self._mistakes.append(f"left a conflict unresolved in {listing(unresolved)}")
        head = status.head or work.start
        may_nest = head != work.start or any((tree.root / path).is_dir() for path in status.changed)
        if may_nest and self._unlink_nested_repositories():
            status = tree.status()
        if strayed := not tree.contains(head, work.start):
            self._catch_up(head)
            status = tree.status()
        dirty = _stage(tree, status, work.residue, work.start)
        if head != work.start and (parents := self._parents_if_unfit(head, strayed=strayed)):
            tree.run("update-ref", "HEAD", parents[0])
            self._merge_with(parents[1:])
            dirty = True
        refusal = None
        if dirty or (tree.admin / "MERGE_HEAD").exists():
            refusal = self._commit()
            head = tree.line("rev-parse", "HEAD")
        if refusal is None:
            refusal = self._earlier_refusal(head)
        return Saved(head, tuple(self._mistakes), refusal)

    def _return_to_branch(self) -> Status:
        """The files are the work, on whichever commit they stand. Commits that this passes over get a branch."""
        tree, branch = self._tree, self._work.branch
        status = tree.status()
        unfinished = [tree.admin / name for name in _UNFINISHED if (tree.admin / name).exists()]
        on_branch = (tree.admin / "HEAD").read_bytes().strip() == os.fsencode(f"ref: refs/heads/{branch}")
        if on_branch and status.head and not unfinished:
            return status
        tip = tree.tip(branch) or self._work.start
        head = status.head or tip
        if _steps_remain(tree.admin):
            self._mistakes.append("left a rebase or a series of picks half done")
        if not tree.contains(head, tip):
            edited = status.changed or not all(map(self._work.residue.covers, status.untracked))
            only_looked = not (edited or unfinished or _was_made_in(tree, head)) and on_a_branch(tree, head)
            if only_looked:
                tree.run("read-tree", "--reset", "-u", tip)
                head = tip
            elif tip != self._work.start:
                kept = keep(tree, tip, branch)
                if not unfinished and tree.line("cherry", head, tip, self._work.start).count("+"):
                    self._mistakes.append(f"left its branch, and its earlier commits are on {kept}")
        for path in unfinished:
            remove_tree(path)
        tree.set_branch(branch, head)
        tree.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        return tree.status()

    def _unlink_nested_repositories(self) -> bool:
        """Whether there were any. An agent's `git add` records one as a pointer, without its files."""
        tree = self._tree
        changes = residue.staged(tree, self._work.start).items()
        links = {path for path, (old, new) in changes if new.startswith("160000") and not old.startswith("160000")}
        for path in links - set(tree.submodules().values() if links else ()):
            if (tree.root / path / ".git").exists():
                tree.run("update-index", "--force-remove", "--", path)
        return bool(links)

    def _catch_up(self, head: str) -> None:
        """Files edited on an older commit, such as a stale local branch, would undo all that has landed since."""
        tree, work = self._tree, self._work
        given = work.base if work.base == work.start else tree.merge_base(work.start, work.base)
        if not given or tree.merge_base(head, given) in (given, None):
            return
        merge = tree.merge(given, snapshot(tree, work.residue, work.message) or head)
        if merge.conflicts:
            self._mistakes.append(f"worked on an older commit, which conflicts in {listing(merge.conflicts)}")
        else:
            tree.run("read-tree", "--reset", "-u", merge.tree)

    def _parents_if_unfit(self, head: str, *, strayed: bool) -> list[str]:
        """If the agent's commits may not go on as they are, the parents of the one commit that replaces them."""
        tree, work = self._tree, self._work
        own = [head, "--not", work.start, work.base, f"--exclude=*/{work.branch}", "--remotes"]
        messages = tree.line("rev-list", "--format=%B", *own)
        if not (strayed or closes_issues(messages) or self._hold_residue(own)):
            return []
        # What it merged in stays merged, or other people's changes would pass for its own.
        edges = [line[1:] for line in tree.line("rev-list", "--boundary", *own).split() if line[0] == "-"]
        ends = tree.line("merge-base", "--independent", work.start, *(edges if messages else [head])).split()
        return sorted(ends, key=lambda commit: commit != work.start)

    def _hold_residue(self, commits: Sequence[str]) -> bool:
        left = self._work.residue
        if not left:
            return False
        listed = self._tree.run("rev-list", *commits).stdout
        options = ["--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames"]
        touched = self._tree.run("diff-tree", *options, stdin=listed).text.split("\0")
        return any(path in left.tracked or left.covers(path) for path in touched)

    def _merge_with(self, parents: Sequence[str]) -> None:
        if parents:
            with (self._tree.admin / "MERGE_HEAD").open("a") as file:
                file.writelines(f"{parent}\n" for parent in parents)

    def _commit(self) -> str | None:
        """Gives what a hook said if it refused."""
        tree = self._tree
        if not self._has_staged() and not (tree.admin / "MERGE_HEAD").exists():
            return None
        status, output = self._try(self._hooks)
        if status and tree.stand_in:
            self._identity = tree.stand_in
            status, output = self._try(self._hooks)
        if status and self._restage():  # a hook has rewritten files, so it gets one more go
            if not self._has_staged() and not (tree.admin / "MERGE_HEAD").exists():
                return None
            status, output = self._try(self._hooks)
        if not status:
            if self._restage():  # it did so without objecting, or it staged residue
                message = tree.line("log", "-1", "--no-show-signature", "--format=%B")  # hooks may have added to it
                self._insist(message, "--amend")
            return None
        self._restage()
        self._insist(f"{self._work.message.rstrip()}\n\n{_NO_HOOKS_TRAILER}\n")
        return output

    def _earlier_refusal(self, head: str) -> str | None:
        """A hook that refused an earlier job's commit must see that change again, or doing nothing would pass."""
        tree, work = self._tree, self._work
        if work.start == work.base:
            return None
        own = [head, "--not", work.base, f"--exclude=*/{work.branch}", "--remotes"]
        refused = tree.line("rev-list", "-F", f"--grep={_NO_HOOKS_TRAILER}", *own).split()
        if not refused:
            return None
        tree.run("update-ref", "--no-deref", "HEAD", tree.merge_base(head, work.base) or f"{refused[-1]}^")
        try:
            hook = ["git", *self._hooks, "hook", "run", "--ignore-missing", "pre-commit"]
            status, output = self._patient(hook, tree.root, tree.git_env)
        finally:
            tree.run("symbolic-ref", "HEAD", f"refs/heads/{work.branch}")
        return output if status else None

    def _try(self, options: Sequence[str], *extra: str, message: str | None = None) -> tuple[int, str]:
        tree = self._tree
        file = tree.admin / "PARALLEL_ISSUES_MESSAGE"
        file.write_bytes((message or self._work.message).replace("\0", "").encode(errors="replace"))
        # Without --cleanup, a setting of the user's could drop a line that starts with an issue's number.
        argv = ["git", *options, "commit", "--quiet", "--cleanup=whitespace", "--file", str(file), *extra]
        done = self._patient(argv, tree.root, {**tree.git_env, **self._identity})
        if done[0]:
            tree.repair(self._work.branch)
        return done

    def _insist(self, message: str, *extra: str) -> None:
        status, output = self._try(NO_HOOKS, "--allow-empty", *extra, message=message)
        if status:
            raise NotSaved(output)

    def _has_staged(self) -> bool:
        return bool(self._tree.run("diff-index", "--cached", "--quiet", "HEAD", "--", check=False).status)

    def _restage(self) -> bool:
        """Whether that changed the index."""
        tree, status = self._tree, self._tree.status()
        if not status.changed and not status.untracked and not self._work.residue:
            return False
        before = tree.line("write-tree")
        _stage(tree, status, self._work.residue, self._work.start)
        return tree.line("write-tree") != before

    def _save_submodules(self, parent: Worktree, branch: str) -> None:
        """A submodule's clone goes with the worktree, so work in it gets a branch in the main repository."""
        for path in parent.submodules().values():
            inner = parent.at(parent.root / path)
            if not (inner.root / ".git").exists():
                continue
            name = f"{branch}-submodule-{slug(path)}"
            self._save_submodules(inner, name)
            left = self._work.residue.submodules.get(str(inner.root.relative_to(self._tree.root)), Residue())
            commit = snapshot(inner, left, self._work.message)
            given = self._work.start if parent is self._tree else "HEAD"
            recorded = parent.run("rev-parse", f"{given}:{path}", check=False).text.strip()
            if commit and commit != recorded and inner.line("rev-list", "-1", commit, "--not", "--remotes", "--tags"):
                name = f"{name}-{commit[:8]}"
                inner.run(*NO_HOOKS, "update-ref", "refs/heads/parallel-issues-saved", commit)
                fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
                self._tree.run(*fetch, str(inner.root), f"+refs/heads/parallel-issues-saved:refs/heads/{name}")
                self._mistakes.append(f"changed the submodule {path}, and that work is on the branch {name}")


def _stage(tree: Worktree, status: Status, leave_out: Residue, start: str | None) -> bool:
    """Whether there was anything to stage. Residue is passed over, so that no secret even becomes an object."""
    new = [path for path in status.untracked if not leave_out.covers(path)]
    if nested := [path for path in new if path.endswith("/")]:
        for path in nested:  # git would record a pointer to a repository that is about to go, and not its files
            remove_tree(tree.root / path / ".git")
        return _stage(tree, tree.status(), leave_out, start)
    paths = [*status.changed, *new]
    displaced = {path for path in status.changed if _is_displaced(tree.root / path)}
    rest = [path for path in paths if path not in displaced]
    for options, chosen in ((["--force-remove"], displaced), (["--add", "--remove", "--replace"], rest)):
        if listed := os.fsencode("".join(f"{path}\0" for path in chosen)):
            tree.run("update-index", *options, "-z", "--stdin", stdin=listed)
    if start:
        residue.unstage(tree, leave_out, start)
    return bool(paths)


def _was_made_in(tree: Worktree, commit: str) -> bool:
    moves = tree.run("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--", check=False)
    made = tuple(f"{commit} {command}" for command in ("commit", "cherry-pick", "revert", "am"))
    return any(move.startswith(made) for move in moves.text.splitlines())


def _is_displaced(file: Path) -> bool:
    """Whether a folder has taken its place, or a link that of its folder. update-index refuses such a path."""
    if os.path.realpath(file.parent) != str(file.parent):
        return True
    return file.is_dir() and not file.is_symlink() and any(file.iterdir()) and not (file / ".git").exists()


def _has_markers(file: Path) -> bool:
    return file.is_file() and any(line.startswith(b"<<<<<<< ") for line in file.read_bytes().splitlines())


def _steps_remain(admin: Path) -> bool:
    def steps(name: str) -> list[bytes]:
        lines = (admin / name).read_bytes().splitlines() if (admin / name).exists() else []
        return [line for line in lines if line.strip() and not line.startswith(b"#")]

    return (
        bool(steps("rebase-merge/git-rebase-todo"))
        or len(steps("sequencer/todo")) > 1  # this list still has the step that stopped
        or steps("rebase-apply/next") != steps("rebase-apply/last")
    )
