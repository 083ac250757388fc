"""Putting an agent's changes into the index, without the files of `copy` and `setup`."""

import os
from pathlib import Path

from parallel_issues.supervisor.setup_files import DELETED, SetupFiles
from parallel_issues.system.worktree import Worktree, WorktreeStatus, remove_tree


def snapshot(tree: Worktree, leave_out: SetupFiles, message: str) -> str | None:
    """A commit of the worktree as it is, on no branch and past no hook. HEAD itself if nothing has changed."""
    status = tree.status()
    stage(tree, status, leave_out, status.head)
    files = tree.line("write-tree")
    if status.head and files == tree.resolve(status.head, "tree"):
        return status.head
    parents = ["-p", status.head] if status.head else []
    return tree.run("commit-tree", *parents, "-m", message, files, env=tree.fallback_identity).text.strip()


def stage(tree: Worktree, status: WorktreeStatus, leave_out: SetupFiles, start: str | None) -> bool:
    """Whether there was anything to stage. Set-up files are passed over, so that no secret even becomes an object."""
    new = [path for path in status.untracked if not leave_out.covers(path)]
    nested = [path for path in new if path.endswith("/")]
    if nested:
        for path in nested:  # git would record a pointer to a repository that is about to go, and not its files
            remove_tree(tree.root / path / ".git")
        return stage(tree, tree.status(), leave_out, start)
    paths = [*status.changed, *new]
    displaced = {path for path in status.changed if _is_displaced(tree.root / path)}
    rest = [path for path in paths if path not in displaced]
    for options, chosen in ((["--force-remove"], displaced), (["--add", "--remove", "--replace"], rest)):
        if listed := os.fsencode("".join(f"{path}\0" for path in chosen)):
            tree.run("update-index", *options, "-z", "--stdin", stdin=listed)
    if start:
        _unstage(tree, leave_out, start)
    return bool(paths)


def staged(tree: Worktree, commit: str) -> dict[str, tuple[str, str]]:
    """For each path in which the index differs from the commit, its entry in both."""
    words = tree.run("diff-index", "--cached", "-z", "--no-renames", commit).text.split("\0")
    changes = ((change.removeprefix(":").split(), path) for change, path in zip(words[::2], words[1::2], strict=False))
    return {path: (f"{part[0]} {part[2]}", f"{part[1]} {part[3]}") for part, path in changes}


def _unstage(tree: Worktree, setup: SetupFiles, start: str) -> None:
    """Take the set-up files out of the index. The files stay, for the checks."""
    if not setup:
        return
    wanted = {}
    for path, (before, now) in staged(tree, start).items():
        if path in setup.tracked:
            wanted[path] = _without_setup(tree, before, setup.tracked[path], now)
        elif setup.covers(path) and before.startswith("000000"):
            wanted[path] = before
    if wanted:
        lines = "".join(f"{entry}\t{path}\0" for path, entry in wanted.items())
        tree.run("update-index", "-z", "--index-info", stdin=os.fsencode(lines))


def _without_setup(tree: Worktree, before: str, prepared: str, now: str) -> str:
    """The agent's edit alone where it is apart from set-up's, and otherwise the file as the agent left it."""
    if now == prepared or (prepared == DELETED and now.startswith("000000")):
        return before
    if not all(entry.startswith("100") for entry in (before, prepared, now)):
        return now
    versions = [tree.git_dir / name for name in ("now", "prepared", "before")]
    for file, entry in zip(versions, (now, prepared, before), strict=True):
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
