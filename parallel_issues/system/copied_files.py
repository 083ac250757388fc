"""The files of the user's checkout that `copy` and .worktreeinclude bring into every worktree."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from parallel_issues.system.git import Git
from parallel_issues.system.python_environments import relocate

INCLUDE_FILE = ".worktreeinclude"


def to_copy(checkout: Path, patterns: Sequence[str]) -> dict[str, list[Path]]:
    """The files and folders that each pattern names. .worktreeinclude, if there is one, counts as a pattern."""
    found = {pattern: _matching(checkout, pattern) for pattern in patterns}
    if (checkout / INCLUDE_FILE).is_file():
        found[INCLUDE_FILE] = found.get(INCLUDE_FILE, []) + _included(Git(checkout))
    return found


def copy_in(checkout: Path, worktree: Path, patterns: Sequence[str]) -> list[str]:
    """Gives the patterns that matched nothing. A file that git checked out is never replaced."""
    found, environments = to_copy(checkout, patterns), []

    def copy(source: Path, *, follow: bool) -> None:
        target = worktree / source.relative_to(checkout)
        if target.is_symlink() or not target.parent.resolve().is_relative_to(worktree):
            return
        if source.is_dir() and (follow or not source.is_symlink()):
            target.mkdir(parents=True, exist_ok=True)
            for child in source.iterdir():
                if child.name != ".git":
                    copy(child, follow=False)
        elif (source.is_file() or source.is_symlink()) and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink() and not follow and source.readlink().is_relative_to(checkout):
                target.symlink_to(worktree / source.readlink().relative_to(checkout))
            else:
                shutil.copy2(source, target, follow_symlinks=follow and source.exists())
            if source.name == "pyvenv.cfg":
                environments.append(target.parent)

    for pattern, sources in found.items():
        for source in sources:
            # A link that was asked for by name brings its content, as it would point nowhere from the worktree.
            is_inner_link = pattern == INCLUDE_FILE and source.parent != checkout
            copy(source, follow=not is_inner_link)
    for prefix in environments:
        relocate(prefix, checkout, worktree)
    return [pattern for pattern, sources in found.items() if not sources]


def include_file_problem(checkout: Path) -> str | None:
    """git would find no pattern in it, and say nothing."""
    file = checkout / INCLUDE_FILE
    if file.is_file() and re.search(rb"\0|\r(?!\n)", file.read_bytes()):
        return f"git cannot read {INCLUDE_FILE}. Save it as UTF-8, with LF or CRLF line ends."
    return None


def _matching(checkout: Path, pattern: str) -> list[Path]:
    relative = os.path.relpath(checkout / pattern, checkout)
    if relative.startswith("../") or relative in ("..", "."):
        raise OSError(f"`copy` names {pattern}, which is not inside the checkout")
    literal = checkout / relative
    found = [literal] if os.path.lexists(literal) else sorted(checkout.glob(relative.replace("[", "[[]")))
    return [source for source in found if ".git" not in source.relative_to(checkout).parts]


def _included(git: Git) -> list[Path]:
    """The file is written as a .gitignore is. It names the files that match it and that git also ignores."""
    matching = git.run("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}").stdout
    ignored = git.run("check-ignore", "-z", "--stdin", stdin=matching, check=False).text.split("\0")
    # One that ends in a slash is a repository, such as another tool's worktree.
    return [git.root / path for path in ignored if path and not path.endswith("/")]
