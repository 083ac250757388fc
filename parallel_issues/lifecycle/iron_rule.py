"""The Iron Rule on real diffs: of two changes to one file, one goes on and the other waits for a later wave."""

from collections.abc import Iterable, Sequence

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.transitions import goes_first
from parallel_issues.model.reasons import Overlap
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.paths import Claims


def overlap(files: Sequence[str], ours: Iterable[TaskState], of_other_runs: Iterable[TaskState] = ()) -> Overlap | None:
    """With those of these tasks whose own changes have a file in common with `files`."""
    mine, common = Claims(frozenset(files)), set[str]()

    def colliding(tasks: Iterable[TaskState]) -> tuple[str, ...]:
        keys: dict[str, None] = {}
        for task in tasks:
            theirs = Claims(frozenset(task.changed_files))
            if mine.meets(theirs):
                keys[task.key] = None
                common.update(mine.common(theirs))
        return tuple(keys)

    here, elsewhere = colliding(ours), colliding(of_other_runs)
    return Overlap(here, elsewhere, tuple(sorted(common))) if common else None


def ahead_of(task: TaskState, tasks: Iterable[TaskState], settings: Settings) -> list[TaskState]:
    """The tasks of its run that win a collision with it, whatever its base."""
    # A retry or a repair may have begun after a task of its own wave landed.
    return [
        other
        for other in tasks
        if other.key != task.key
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
    shared = overlap(task.changed_files, (other for other in tasks if other.phase is Phase.LANDED))
    before = {*depends_on, *(shared.tasks if shared else ())}
    return max(task.wave, 1 + max((other.wave for other in tasks if other.key in before), default=0))
