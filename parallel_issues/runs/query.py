"""Finding runs and tasks in the store, and telling how they stand."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from parallel_issues.config.settings import Settings
from parallel_issues.errors import DamagedRun, UserError
from parallel_issues.model.run import Run, RunState, Snapshot, Target
from parallel_issues.model.stages import DONE, Phase
from parallel_issues.model.state import TaskState, in_order
from parallel_issues.model.task import Plan
from parallel_issues.render.run_json import run_json
from parallel_issues.render.task_log import task_log
from parallel_issues.structs import replace
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import listing


class Unreadable(Snapshot, frozen=True, kw_only=True):
    """A damaged run. It has no tasks, and `run` is a stand-in if the run's own row is what is damaged."""

    error: DamagedRun


def open_repository(warn: Callable[[str], None]) -> tuple[Git, Store]:
    """The checkout that holds the current folder. `warn` is told when a stopped process holds up the store."""
    git = Git.find(Path.cwd())
    warn_once = cache(warn)

    def on_wait() -> None:
        for notice in stopped_notices(store):
            warn_once(f"Waiting for a lock that another run may hold. {notice}")

    store = Store(git.home, on_wait)
    return git, store


def load(store: Store, run_id: str) -> Snapshot:
    store.requests(run_id)  # so that a run with a damaged request counts as damaged everywhere
    run, tasks = store.run(run_id), store.tasks(run_id)  # before the plan, so that it has them all despite an `add`
    return Snapshot(run, store.plan(run_id), tuple(in_order(tasks)), time.time())


def load_or_describe(store: Store, run_id: str) -> Snapshot:
    try:
        return load(store, run_id)
    except DamagedRun as error:
        state = RunState.PAUSED if run_id in store.ids(unfinished=True) else RunState.FINISHED
        run = Run(run_id, "", Settings(), Target("", ""), 0, RunState.RUNNING if store.is_live(run_id) else state)
        with suppress(DamagedRun):
            run = store.run(run_id)
        return Unreadable(run, Plan(), (), time.time(), error=error)


def all_runs(store: Store, ids: Iterable[str] | None = None) -> Iterator[Snapshot]:
    """Those with these ids, or all, the newest first. A damaged one is among them, with no tasks."""
    for run_id in store.ids() if ids is None else ids:
        with suppress(UserError):  # `clean` has just removed it
            yield load_or_describe(store, run_id)


def as_json(found: Snapshot) -> dict[str, object]:
    if not isinstance(found, Unreadable):
        return run_json(found)
    return run_json(found) | {
        "reason": f"it is damaged: {found.error.cause}",
        "advice": found.error.advice,
        "progress": "damaged",
        "cost_complete": False,
        "damaged": True,
    }


def find_run(store: Store, name: str | None) -> str:
    """By its id, or by any part that only one id has. The latest by default."""
    ids = store.ids()
    if not ids:
        raise UserError("This repository has no runs yet. Start one, as in `parallel-issues 732-743`.")
    if name is None:
        return ids[0]
    found = [name] if name in ids else [run_id for run_id in ids if name in run_id]
    if len(found) == 1:
        return found[0]
    problem = f"Several runs match {name!r}: {listing(found)}." if found else f"There is no run {name!r}."
    raise UserError(f"{problem} `parallel-issues list` shows the runs of this repository.")


def find_run_of_task(store: Store, name: str | None, task: str) -> str:
    """The run that is named, or else the latest that has the task."""
    return find_run(store, name or run_with_task(store, task, store.ids()))


def run_with_task(store: Store, task: str, among: Iterable[str]) -> str | None:
    """The first of these runs that has the task."""
    having = (each.run.id for each in all_runs(store, among) if task.removeprefix("#") in each.plan.by_key)
    return next(having, None)


def find_task(snapshot: Snapshot, name: str) -> TaskState:
    for state in snapshot.tasks:
        if state.key in (name, name.strip().removeprefix("#")):
            return state
    keys = listing((state.key for state in snapshot.tasks), 20)
    raise UserError(f"Run {snapshot.run.id} has no task {name!r}. Its tasks are {keys}.")


def task_events(store: Store, run_id: str, name: str) -> str:
    snapshot = replace(load(store, run_id), log=tuple(store.log(run_id)))
    return task_log(snapshot, find_task(snapshot, name))


def went_well(snapshot: Snapshot) -> bool:
    good = DONE | {Phase.READY}
    return snapshot.run.state is RunState.FINISHED and all(state.phase in good for state in snapshot.tasks)


def stopped_notice(store: Store, run_id: str) -> str | None:
    """How to wake the run's orchestrator, if it is alive but stopped. It then still holds its locks."""
    pid = store.orchestrator_pid(run_id)
    with suppress(psutil.Error):
        if pid and psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            return (
                f"The orchestrator of run {run_id}, process {pid}, is stopped, as by Ctrl-Z. "
                f"Let it go on with `fg` in its terminal, or with `kill -CONT {pid}`."
            )
    return None


def stopped_notices(store: Store) -> list[str]:
    """For every run. This reads no database, so it works while that is locked."""
    return [notice for folder in store.home.glob("runs/*/") if (notice := stopped_notice(store, folder.name))]
