"""The closing task, which applies the builders' notes to the owned files."""

from parallel_issues.engine.context import Context
from parallel_issues.lifecycle.states import first_state
from parallel_issues.model.run import SETTLED, Phase, TaskState
from parallel_issues.model.task import Task
from parallel_issues.structs import replace


def must_wait(ctx: Context, state: TaskState) -> bool:
    others = (other for other in ctx.states.values() if other.key != state.key)
    return ctx.plan.by_key[state.key].closing and any(other.phase not in SETTLED for other in others)


def keep_current(ctx: Context) -> None:
    """Leave it out when no notes came in, and bring it back for the notes of a task that landed late."""
    task = next((task for task in ctx.plan.tasks if task.closing), None)
    if task is None:
        return
    state = ctx.states.get(task.key)
    waiting = [key for key in _notes(ctx, task) if state is None or key not in state.applied + state.applying]
    due = waiting or (state is None and _notes(ctx, task, Phase.READY))
    if due and (state is None or state.phase is Phase.LANDED):
        fresh = first_state(ctx.run.id, task, ctx.run.wave + 1, -1, ctx.settings)
        if state:
            branch = f"{fresh.branch}-{len(state.history)}"
            fresh = replace(fresh, branch=branch, history=state.history, applied=state.applied + state.applying)
        ctx.put(fresh)
    elif state and state.phase is Phase.QUEUED and not (waiting or state.applying or _notes_may_come(ctx, task)):
        ctx.store.drop_task(ctx.run.id, task.key)
        del ctx.states[task.key]


def hand_notes(ctx: Context, state: TaskState) -> TaskState:
    task = ctx.plan.by_key[state.key]
    if not task.closing or state.changed_files:
        return state
    new = tuple(key for key in _notes(ctx, task) if key not in state.applied)
    return replace(state, applying=new)


def notes_for(ctx: Context, state: TaskState) -> dict[str, dict[str, str]]:
    task = ctx.plan.by_key[state.key]
    found = _notes(ctx, task) if task.closing else {}
    return {ctx.name(key): notes for key, notes in found.items() if key in state.applying}


def _notes_may_come(ctx: Context, closing: Task) -> bool:
    phases = {state.phase for state in ctx.states.values() if state.key != closing.key}
    return bool(phases - SETTLED - {Phase.READY} or _notes(ctx, closing, Phase.READY))


def _notes(ctx: Context, closing: Task, phase: Phase = Phase.LANDED) -> dict[str, dict[str, str]]:
    landed = [state for state in ctx.ordered() if state.phase is phase and state.key != closing.key]
    found = {
        state.key: {
            path: note
            for path, note in state.notes.items()
            if note.strip() and closing.claims.covers(path.removeprefix("./"))
        }
        for state in landed
    }
    return {key: notes for key, notes in found.items() if notes}
