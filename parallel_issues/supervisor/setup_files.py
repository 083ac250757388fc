"""What `copy` and `setup` leave in a worktree."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from parallel_issues.paths import folders
from parallel_issues.structs import Struct, field
from parallel_issues.system.worktree import Worktree

DELETED = "deleted"  # in place of an index entry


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


def copy_in(checkout: Path, tree: Worktree, patterns: Sequence[str]) -> list[str]:
    """Gives the patterns that matched nothing. A file that git checked out is never replaced."""
    unmatched = []
    for pattern in patterns:
        relative = os.path.relpath(checkout / pattern, checkout)
        if relative.startswith("../") or relative in ("..", "."):
            raise OSError(f"`copy` names {pattern}, which is not inside the checkout")
        literal = checkout / relative
        found = [literal] if os.path.lexists(literal) else sorted(checkout.glob(relative.replace("[", "[[]")))
        for source in found:
            if ".git" not in source.relative_to(checkout).parts:
                _copy(source, tree.root / source.relative_to(checkout), tree.root, follow=True)
        if not found:
            unmatched.append(pattern)
    return unmatched


def _copy(source: Path, target: Path, root: Path, *, follow: bool) -> None:
    """A link that was asked for by name brings its content, as it would point nowhere from the worktree."""
    if target.is_symlink() or not target.parent.resolve().is_relative_to(root):
        return
    if source.is_dir() and (follow or not source.is_symlink()):
        target.mkdir(parents=True, exist_ok=True)
        for child in source.iterdir():
            if child.name != ".git":
                _copy(child, target / child.name, root, follow=False)
    elif (source.is_file() or source.is_symlink()) and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=follow and source.exists())


def survey(tree: Worktree, start: str) -> SetupFiles:
    """Everything in which the worktree differs from `start`. If set-up has moved HEAD or the index, they go back."""
    status = tree.status(ignored=True)
    if status.changed or status.head != start:
        tree.run("reset", "--quiet", start)
        status = tree.status(ignored=True)
    inside = {}
    for path in tree.submodules().values():
        inner = tree.at(tree.root / path)
        if (inner.root / ".git").exists() and (head := inner.resolve("HEAD")):
            inside[path] = survey(inner, head)
            inside |= {f"{path}/{below}": found for below, found in inside[path].submodules.items()}
    return SetupFiles(frozenset((*status.untracked, *status.ignored)), _entries(tree, status.changed), inside)


def untouched(tree: Worktree, setup: SetupFiles) -> set[str]:
    """The tracked files that are still as set-up left them."""
    return {path for path, entry in _entries(tree, setup.tracked).items() if entry == setup.tracked[path]}


def _entries(tree: Worktree, paths: Iterable[str]) -> dict[str, str]:
    """The index entries that these files would get. A scratch index leaves the real one unlocked."""
    if not (paths := list(paths)):
        return {}
    scratch = tree.git_dir / "scratch-index"
    scratch.unlink(missing_ok=True)
    env = {"GIT_INDEX_FILE": str(scratch)}
    listed = os.fsencode("".join(f"{path}\0" for path in paths))
    tree.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=listed, env=env)
    rows = (row.partition("\t") for row in tree.run("ls-files", "-sz", env=env).text.split("\0") if row)
    found = {path: entry.rpartition(" ")[0] for entry, _, path in rows}
    return {path: found.get(path, DELETED) for path in paths}
