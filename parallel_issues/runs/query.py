"""Looking at a run from outside."""

import time
from typing import TYPE_CHECKING

from parallel_issues.errors import UserError
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import DONE, Phase
from parallel_issues.model.state import TaskState, in_order
from parallel_issues.structs import replace
from parallel_issues.system.store import Store
from parallel_issues.text import listing

if TYPE_CHECKING:  # `status` starts faster without it
    from parallel_issues.ports import Runner


def load(store: Store, run_id: str) -> Snapshot:
    return Snapshot(store.run(run_id), store.plan(run_id), tuple(in_order(store.tasks(run_id))), time.time())


def with_progress(snapshot: Snapshot, runner: "Runner") -> Snapshot:
    seen = {state.key: runner.peek(state.job.id) for state in snapshot.tasks if state.job}
    return replace(snapshot, progress={key: progress for key, progress in seen.items() if progress})


def find_run(store: Store, name: str | None) -> str:
    """By its id, or by any part that only one id has. The latest by default."""
    ids = store.ids()
    if not ids:
        raise UserError("This repository has no runs yet. Start one, as in `parallel-issues 732-743`.")
    found = [run_id for run_id in ids if name is None or name in run_id]
    if name is None or name in ids or len(found) == 1:
        return name if name in ids else found[0]
    problem = f"Several runs match {name!r}: {listing(found)}." if found else f"There is no run {name!r}."
    raise UserError(f"{problem} `parallel-issues list` shows the runs of this repository.")


def find_task(snapshot: Snapshot, name: str) -> TaskState:
    for state in snapshot.tasks:
        if state.key in (name, name.strip().removeprefix("#")):
            return state
    keys = listing((state.key for state in snapshot.tasks), 20)
    raise UserError(f"Run {snapshot.run.id} has no task {name!r}. Its tasks are {keys}.")


def went_well(snapshot: Snapshot) -> bool:
    good = DONE | {Phase.READY}
    return snapshot.run.state is RunState.FINISHED and all(state.phase in good for state in snapshot.tasks)
