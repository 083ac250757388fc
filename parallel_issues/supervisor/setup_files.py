"""What `copy` and `setup` leave in a worktree, and staging an agent's changes without it."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from parallel_issues.lifecycle.diff_guard.generated import is_cache
from parallel_issues.paths import folders
from parallel_issues.structs import Struct, field
from parallel_issues.system.files import remove_tree
from parallel_issues.system.submodules import cloned_submodules
from parallel_issues.system.worktree import Worktree, WorktreeStatus

_DELETED = "deleted"  # in place of an index entry


class SetupFiles(Struct, frozen=True):
    untracked: frozenset[str] = frozenset()  # an entry that ends in `/` is a whole folder
    tracked: Mapping[str, str] = field(default_factory=dict)  # path to "mode id", as set-up left it
    submodules: Mapping[str, "SetupFiles"] = field(default_factory=dict)  # by path, nested ones too

    def __bool__(self) -> bool:
        return bool(self.untracked or self.tracked)

    def covers(self, path: str) -> bool:
        """Whether it is an untracked set-up file, whatever an agent has done to it since."""
        path = path.rstrip("/")
        return path in self.untracked or any(f"{folder}/" in self.untracked for folder in (path, *folders(path)))


def survey(tree: Worktree, start: str) -> SetupFiles:
    """Everything in which the worktree differs from `start`. If set-up has moved HEAD or the index, they go back."""
    status = tree.status(ignored=True)
    if status.changed or status.head != start:
        # Staged first, or a file that only a filter's output changed, as by `git lfs pull`, would stay listed.
        tree.update_index(status.changed, "--remove", "--stdin")
        tree.run("reset", "--quiet", start)
        status = tree.status(ignored=True)
    inside = {}
    for path, inner in cloned_submodules(tree).items():
        if head := inner.resolve("HEAD"):
            inside[path] = survey(inner, head)
            inside |= {f"{path}/{below}": found for below, found in inside[path].submodules.items()}
    return SetupFiles(frozenset((*status.untracked, *status.ignored)), _entries(tree, status.changed), inside)


def untouched(tree: Worktree, setup: SetupFiles) -> set[str]:
    """The tracked files that are still as set-up left them."""
    return {path for path, entry in _entries(tree, setup.tracked).items() if entry == setup.tracked[path]}


def _entries(tree: Worktree, paths: Collection[str]) -> dict[str, str]:
    """The index entries that these files would get. A scratch index leaves the real one unlocked."""
    if not paths:
        return {}
    scratch = tree.git_dir / "scratch-index"
    scratch.unlink(missing_ok=True)
    env = {"GIT_INDEX_FILE": str(scratch)}
    tree.update_index(paths, "--add", "--remove", "--stdin", env=env)
    rows = (row.partition("\t") for row in tree.run("ls-files", "-sz", env=env).text.split("\0") if row)
    found = {path: entry.rpartition(" ")[0] for entry, _, path in rows}
    return {path: found.get(path, _DELETED) for path in paths}


def snapshot(tree: Worktree, leave_out: SetupFiles, message: str) -> str | None:
    """A commit of the worktree as it is, on no branch and past no hook. HEAD itself if nothing has changed."""
    status = tree.status()
    stage(tree, status, leave_out, status.head)
    files = tree.line("write-tree")
    if status.head and files == tree.resolve(status.head, "tree"):
        return status.head
    parents = ["-p", status.head] if status.head else []
    return tree.run("commit-tree", *parents, "-m", message, files, env=tree.fallback_identity).text.strip()


def stash_as_commit(tree: Worktree, stash: str, leave_out: SetupFiles) -> str | None:
    """One ordinary commit, with the untracked files that `git stash -u` keeps in a third parent. None if empty."""
    if not (parent := tree.resolve(f"{stash}^")):
        return None
    index = tree.git_dir / "scratch-index"
    index.unlink(missing_ok=True)
    env = {"GIT_INDEX_FILE": str(index)}
    tree.run("read-tree", stash, env=env)
    if untracked := tree.resolve(f"{stash}^3"):
        tree.update_index(tree.names("ls-tree", "-rz", untracked), "--index-info", env=env)
    added = tree.run("diff-index", "--cached", "-z", "--name-only", "--diff-filter=A", parent, env=env)
    tree.update_index(filter(leave_out.covers, added.text.split("\0")[:-1]), "--force-remove", "--stdin", env=env)
    files = tree.run("write-tree", env=env).text.strip()
    if files == tree.tree(parent):
        return None
    commit = ["commit-tree", "-p", parent, "-m", "Save what the agent left in its stash", files]
    return tree.run(*commit, env=tree.fallback_identity).text.strip()


def stage(tree: Worktree, status: WorktreeStatus, leave_out: SetupFiles, start: str | None) -> bool:
    """Whether there was anything to stage. Caches and set-up files are passed over, so no secret becomes an object."""
    new = [path for path in status.untracked if not (leave_out.covers(path) or is_cache(path))]
    if nested := [path for path in new if path.endswith("/")]:
        for path in nested:  # git would record a pointer to a repository that is about to go, and not its files
            remove_tree(tree.root / path / ".git")
        return stage(tree, tree.status(), leave_out, start)
    add_to_index(tree, status.changed, new)
    may_hold_caches = status.head != start or any(map(is_cache, status.changed))
    has_unstaged = start and (leave_out or may_hold_caches) and _unstage(tree, leave_out, start)
    return bool(status.changed or new or has_unstaged)


def add_to_index(
    tree: Worktree, changed: Sequence[str], new: Sequence[str], env: Mapping[str, str] | None = None
) -> None:
    displaced = {path for path in changed if _is_displaced(tree.root / path)}
    tree.update_index(displaced, "--force-remove", "--stdin", env=env)
    others = (path for path in (*changed, *new) if path not in displaced)
    tree.update_index(others, "--add", "--remove", "--replace", "--stdin", env=env)


def staged(tree: Worktree, commit: str, env: Mapping[str, str] | None = None) -> dict[str, tuple[str, str]]:
    """For each path in which the index differs from the commit, its entry in both."""
    words = tree.run("diff-index", "--cached", "-z", "--no-renames", commit, env=env).text.split("\0")
    changes = ((change.removeprefix(":").split(), path) for change, path in zip(words[::2], words[1::2], strict=False))
    return {path: (f"{part[0]} {part[2]}", f"{part[1]} {part[3]}") for part, path in changes}


def _unstage(tree: Worktree, setup: SetupFiles, start: str) -> bool:
    """Take the set-up files and caches out of the index. The files stay, for the checks. Whether there were any."""
    wanted = {}
    for path, (before, now) in staged(tree, start).items():
        if path in setup.tracked:
            wanted[path] = _without_setup(tree, before, setup.tracked[path], now)
        elif (setup.covers(path) or is_cache(path)) and before.startswith("000000"):
            wanted[path] = before
        elif path.endswith(".pyc") and is_cache(path) and not now.startswith("000000"):
            wanted[path] = before  # the project tracks it by mistake, and every run of its code rewrites it
    tree.update_index((f"{entry}\t{path}" for path, entry in wanted.items()), "--index-info")
    return bool(wanted)


def _without_setup(tree: Worktree, before: str, prepared: str, now: str) -> str:
    """The agent's edit alone where it is apart from set-up's, and otherwise the file as the agent left it."""
    if now == prepared or (prepared == _DELETED and now.startswith("000000")):
        return before
    if not all(entry.startswith("100") for entry in (before, prepared, now)):
        return now
    versions = [tree.git_dir / name for name in ("now", "prepared", "before")]
    for file, entry in zip(versions, (now, prepared, before), strict=True):
        file.unlink(missing_ok=True)  # in a submodule it could be the agent's link
        file.write_bytes(tree.run("cat-file", "blob", entry.split()[1]).stdout)
    merged = tree.run("merge-file", "--stdout", *map(str, versions), check=False)
    if merged.status:
        return now
    return f"{now.split()[0]} {tree.run('hash-object', '-w', '--stdin', stdin=merged.stdout).text.strip()}"


def _is_displaced(file: Path) -> bool:
    """Whether the file is now a folder, or its folder is now a link. update-index refuses such a path."""
    if os.path.realpath(file.parent) != str(file.parent):
        return True
    return file.is_dir() and not file.is_symlink() and any(file.iterdir()) and not (file / ".git").exists()
