"""The Iron Rule on a real diff."""

from collections.abc import Iterable, Sequence

from parallel_issues.model.run import TaskState
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct


class Collision(Struct, frozen=True):
    other: TaskState
    files: tuple[str, ...]


def collisions(files: Sequence[str], others: Iterable[TaskState]) -> list[Collision]:
    """The tasks whose own changes have a file in common with `files`."""
    mine = Claims(frozenset(files))
    found = ((other, Claims(frozenset(other.changed_files))) for other in others)
    return [Collision(other, mine.common(theirs)) for other, theirs in found if mine.meets(theirs)]


def on_its_way(state: TaskState) -> bool:
    """A change that passed the rule stays ahead of the rest while it is repaired."""
    return state.admitted and state.cleared
