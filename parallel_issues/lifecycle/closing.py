"""The closing task, which applies the builders' notes to the owned files."""

from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.stacks import Stacks
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stages import SETTLED, Phase, Queued
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Task
from parallel_issues.structs import replace


def notes(snapshot: Snapshot, closing: Task, phase: Phase = Phase.LANDED) -> dict[str, dict[str, str]]:
    """The notes on its files, by task and path, from the tasks in that phase and those that it can stand on."""
    bases = Stacks(snapshot).bases()
    found: dict[str, dict[str, str]] = {}
    for task in snapshot.tasks:
        if (task.phase is phase or task.key in bases) and task.key != closing.key:
            for path, note in task.notes.items():
                if note.strip() and closing.claims.covers(path.removeprefix("./")):
                    found.setdefault(task.key, {})[path] = note
    return found


def is_needless(snapshot: Snapshot, closing: Task, state: TaskState) -> bool:
    """With no new notes for it: whether it was given none before, and no other task can still bring any."""
    others = {task.phase for task in snapshot.tasks if task.key != closing.key}
    may_come = others - SETTLED - {Phase.READY} or notes(snapshot, closing, Phase.READY)
    return isinstance(state.stage, Queued) and not (state.applying or may_come)


def given(task: TaskState, keys: tuple[str, ...]) -> TaskState:
    """Once it has made a change, the notes that it works from stay the same."""
    if task.changed_files:
        return task
    return replace(task, applying=tuple(key for key in keys if key not in task.applied))


def another_round(task: TaskState, branch: str, facts: Facts) -> TaskState:
    return TaskState(
        task.key,
        facts.wave + 1,
        position=-1,
        branch=branch,
        claims=task.claims,
        crew=task.crew,
        history=task.history,
        predates_log=task.predates_log,
        steering=task.steering,
        applied=task.applied + task.applying,
        earlier_rounds=(*task.earlier_rounds, replace(task, earlier_rounds=(), history=())),
    )
