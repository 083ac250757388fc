"""Commits, as far as they say whose work they are."""

import re
from collections.abc import Iterable

from parallel_issues.structs import Struct

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
TRAILER = "Parallel-Issues-Task"  # its value is the task's branch
# Anywhere in the message: a squash by a person puts the messages of its commits in the middle, and may indent them.
_TASK = re.compile(rf"^[ \t]*{TRAILER}:(?:[ \t\r]*\n[ \t])?[ \t]*(\S+)[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
_REVERT = re.compile(r"This reverts\s+commit\s+([0-9a-f]{7,})")


def are_ids(*revisions: str) -> bool:
    """Whether each is an object's full id, which unlike a name always means the same."""
    return all(map(_OBJECT_ID.fullmatch, revisions))


class FileChange(Struct, frozen=True):
    """`old` and `new` are a mode and a blob, or empty where there is no such file."""

    path: str
    old: str
    new: str


class Merge(Struct, frozen=True):
    tree: str
    conflicts: tuple[str, ...]


class Header(Struct, frozen=True):
    """What it takes to make a commit again."""

    id: str
    tree: str
    parents: tuple[str, ...]
    message: str


def tasks_named(message: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_TASK.findall(message)))


class Commit(Struct, frozen=True):
    id: str
    changes: tuple[FileChange, ...]
    tasks: tuple[str, ...] = ()  # the branches that its trailers name
    reverts: tuple[str, ...] = ()  # the commits that its message says it reverts, perhaps abbreviated

    @classmethod
    def of(cls, header: Header, changes: Iterable[FileChange]) -> "Commit":
        """`changes` are against the first parent. Unless a merge lands a task, they belong to the merged commits."""
        tasks = tasks_named(header.message)
        own = () if len(header.parents) > 1 and not tasks else tuple(changes)
        return cls(header.id, own, tasks, tuple(_REVERT.findall(header.message)))

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(change.path for change in self.changes)
