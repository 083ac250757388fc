"""Noticing where a job has reached into the user's checkout, which only a sandbox can prevent."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.paths import Claims
from parallel_issues.system.git import Git
from parallel_issues.system.python_environments import has_editable_install, is_virtual

_LINK_DEPTH = 2  # below a folder that set-up made, as in node_modules/@scope/package
_CLOCK_TICK = 10_000_000  # nanoseconds by which the time that a file is given may lag behind the clock


def links_to_checkout(checkout: Path, worktree: Path, setup_files: Iterable[str]) -> Iterator[Notice]:
    """What `copy` or `setup` has brought in that would make the check use the checkout's code."""
    for name in sorted(setup_files):
        path = worktree / name
        if any(_leads_to(link, checkout, worktree) for link in _links(path, _LINK_DEPTH)):
            yield Notice(NoticeKind.LEADS_TO_CHECKOUT, (name.rstrip("/"),), "by a link")
        elif is_virtual(path) and has_editable_install(path.resolve(), checkout):
            yield Notice(NoticeKind.LEADS_TO_CHECKOUT, (name.rstrip("/"),), "by an editable install")


def _links(path: Path, depth: int) -> Iterator[Path]:
    if path.is_symlink():
        yield path
    elif depth and path.is_dir():
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.is_symlink() or (depth > 1 and entry.is_dir()):
                    yield from _links(Path(entry.path), depth - 1)


def _leads_to(link: Path, checkout: Path, worktree: Path) -> bool:
    """A link to one file, such as .env, brings no code along."""
    target = Path(os.path.realpath(link))
    return target.is_dir() and target.is_relative_to(checkout) and not target.is_relative_to(worktree)


class CheckoutWatch:
    """From when it is made, for changes to a task's files in the user's checkout."""

    def __init__(self, checkout: Path, claims: Claims) -> None:
        self._git = Git(checkout)
        self._claims = claims
        self._began = time.time_ns() - _CLOCK_TICK
        self._existed = {path for path in self._claimed() if os.path.lexists(checkout / path)}

    def changes(self, base: str, head: str | None) -> Iterator[Notice]:
        """The files that the agent changed between these commits are the task's too."""
        own = self._names("diff-tree", "-rz", "--name-only", base, head) if head else []
        paths = sorted({*self._existed, *self._claimed(), *own})
        if changed := tuple(path for path in paths if self._was_written(path) and not self._came_by_a_merge(path)):
            yield Notice(NoticeKind.CHECKOUT_CHANGED, changed)

    def _claimed(self) -> set[str]:
        listed = self._names("ls-files", "-z", "-co", "--exclude-standard") if self._claims.patterns else []
        return {*self._claims.files, *filter(self._claims.covers, listed)}

    def _was_written(self, path: str) -> bool:
        file = self._git.root / path
        try:
            return file.lstat().st_ctime_ns > self._began and not file.is_dir()
        except OSError:
            return path in self._existed

    def _came_by_a_merge(self, path: str) -> bool:
        """As when other work lands on the branch that is checked out, or the user pulls or switches branches."""
        uncommitted = self._ask("status", "--porcelain", "--ignored", "--", f":(literal){path}")
        return not uncommitted and not self._ask("log", "--walk-reflogs", "-1", "--format=%gs").startswith("commit")

    def _names(self, *args: str) -> list[str]:
        return list(filter(None, self._ask(*args).split("\0")))

    def _ask(self, *args: str) -> str:
        return self._git.run(*args, check=False).text
