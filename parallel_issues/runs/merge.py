"""`merge`: landing just the named tasks, by the run's orchestrator or else by this process."""

import time
from collections.abc import Sequence
from functools import partial
from shlex import quote

from parallel_issues.engine.loop import Engine
from parallel_issues.errors import Unresponsive, UserError
from parallel_issues.lifecycle.named_merge import on_their_way, unmerged_below
from parallel_issues.model.run import Ask, Request, RunState, Snapshot
from parallel_issues.model.stages import Phase, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import capitalised, key_name, key_names
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import reason
from parallel_issues.runs import control, preflight, query
from parallel_issues.runs.control import RunControl

LOOK_EVERY = 0.2


def merge(run: RunControl, names: Sequence[str]) -> bool:
    """Whether all of them have landed."""
    before = query.load(run.store, run.run_id)
    keys = list(dict.fromkeys(query.find_task(before, name).key for name in names))
    if before.run.target.read_only:
        raise UserError("This run has no write access to the repository, so it merges nothing. Ask a maintainer.")
    chosen = _mergeable(before, keys)
    if chosen:
        _land(run, before, chosen)
    after = query.load(run.store, run.run_id)
    tasks = [query.find_task(after, key) for key in keys]
    for task in tasks:
        run.say(capitalised(f"{key_name(after.plan, task.key)} {_outcome(after, task, keys)}"))
    if chosen and after.run.state is RunState.PAUSED:
        run.say(f"Run {run.run_id} is paused: {after.run.reason}. {after.run.advice or ''}".rstrip())
    return all(task.phase is Phase.LANDED for task in tasks)


def _mergeable(snapshot: Snapshot, keys: Sequence[str]) -> list[TaskState]:
    """The ready ones, those that lack only their proof, and those that an earlier `merge` left on their way."""
    named = [task for task in snapshot.tasks if task.key in keys]
    ready = [task for task in named if _is_green(task) or (task.permissions.merge and task.holds_claims)]
    return [task for task in ready if {each.key for each in ready}.issuperset(unmerged_below(snapshot, task))]


def _is_green(task: TaskState) -> bool:
    """One that waits to be proved with the rest of its wave shows as `checking`, however long the others take."""
    return task.phase is Phase.READY or isinstance(task.stage, Ready)


def _land(run: RunControl, before: Snapshot, chosen: Sequence[TaskState]) -> None:
    store, keys, services = run.store, frozenset(task.key for task in chosen), run.services(before.run)

    def take_over() -> bool:
        control.drive(services, store, run.operator, partial(Engine.merge, keys=keys))
        return True

    if not store.is_live(run.run_id):  # before consent is on record
        preflight.require(preflight.tools(services.git))
        services.engine(store, run.operator, needs_forge=True)
    requests = [Request(Ask.MERGE_TASK, task.key, head=task.head) for task in chosen if isinstance(task.stage, Ready)]
    if run.ask(requests, lambda: False, take_over, run.operator.warn):
        return
    while on_their_way(snapshot := query.load(store, run.run_id), keys):
        if notice := query.stopped_notice(store, run.run_id):
            raise Unresponsive(f"{notice} It then merges what you named.")
        if not store.is_live(run.run_id):
            with store.orchestrating(run.run_id) as ours:
                if ours and take_over():
                    return
        run.operator.show(snapshot)
        time.sleep(LOOK_EVERY)


def _outcome(snapshot: Snapshot, task: TaskState, named: Sequence[str]) -> str:
    if task.phase is Phase.LANDED:
        return f"is merged into {snapshot.run.target.branch}, as {str(task.commit)[:10]}."
    if task.phase is Phase.REPORTED:
        return "changes no code, so there is nothing to merge."
    if task.phase is Phase.READY and (below := unmerged_below(snapshot, task)):
        keys = " ".join(map(quote, [*below, task.key]))
        both = "" if set(below) <= set(named) else f" Name them all: `parallel-issues merge {keys}`."
        return f"is not merged: it waits for {key_names(snapshot.plan, below)}, on which it is built.{both}"
    why = reason(snapshot, task)
    text = f"is not merged. It is {task.phase}{f': {why}' if why else ''}."
    if task.phase is Phase.READY and task.permissions.merge and not task.publication.in_native_stack:
        when = "The run" if snapshot.run.state is RunState.RUNNING else "The next `merge` or `resume`"
        return f"{text} {when} merges it once that is over."
    return f"{text} {advice(snapshot, task) or ''}".rstrip()
