"""The Iron Rule on real diffs: of two changes to one file, one goes on and the other waits for a later wave."""

from collections.abc import Iterable, Sequence

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle import migrations
from parallel_issues.lifecycle.stacks import are_stacked
from parallel_issues.lifecycle.transitions import goes_first
from parallel_issues.model.reasons import Overlap
from parallel_issues.model.stages import Migration, Phase
from parallel_issues.model.state import TaskState
from parallel_issues.paths import Claims
from parallel_issues.structs import Struct


class Change(Struct, frozen=True):
    """What a task changes, by its record or by a commit of its own."""

    key: str
    files: tuple[str, ...]
    migrations: tuple[Migration, ...] = ()

    @classmethod
    def of(cls, task: TaskState) -> "Change":
        return cls(task.key, task.changed_files, task.work.migrations if task.work else ())


def overlap(change: Change, ours: Iterable[Change], of_other_runs: Iterable[Change] = ()) -> Overlap | None:
    """With those of the other changes that have a file or a migration's number in common with it."""
    mine, common, numbered = Claims(frozenset(change.files)), set[str](), set[str]()

    def colliding(others: Iterable[Change]) -> tuple[str, ...]:
        keys: dict[str, None] = {}
        for other in others:
            theirs, rivals = Claims(frozenset(other.files)), migrations.rivals(change.migrations, other.migrations)
            if rivals or mine.meets(theirs):
                keys[other.key] = None
                common.update(mine.common(theirs))
                numbered.update(rival.path for rival in rivals)
        return tuple(keys)

    here, elsewhere = colliding(ours), colliding(of_other_runs)
    if not (here or elsewhere):
        return None
    return Overlap(here, elsewhere, tuple(sorted(common)), migrations=tuple(sorted(numbered)))


def ahead_of(task: TaskState, tasks: Iterable[TaskState], settings: Settings) -> list[TaskState]:
    """The tasks of its run that win a collision with it, whatever its base."""
    # A retry or a repair may have begun after a task of its own wave landed.
    return [
        other
        for other in tasks
        if other.key != task.key
        and not are_stacked(task, other)
        and (goes_first(other) or (other.phase is Phase.LANDED and other.wave >= task.wave and not settings.rolling))
    ]


def undecided_before(task: TaskState, moving: Iterable[TaskState], settings: Settings) -> tuple[str, ...]:
    """The first in merge order wins a collision, so a diff is judged only after those of the builders before it."""
    if settings.rolling or goes_first(task):
        return ()
    return tuple(
        other.key
        for other in moving
        if other.wave == task.wave and other.position < task.position and not goes_first(other)
    )


def wave_of(task: TaskState, tasks: Sequence[TaskState], depends_on: Sequence[str], settings: Settings) -> int:
    """Without barriers, a wave is a depth: one more than that of whatever the task builds on."""
    if not settings.rolling:
        return task.wave
    shared = overlap(Change.of(task), (Change.of(other) for other in tasks if other.phase is Phase.LANDED))
    before = {*depends_on, *task.stack.keys, *(shared.tasks if shared else ())}
    return max(task.wave, 1 + max((other.wave for other in tasks if other.key in before), default=0))
