"""Telling that a run's orchestrator is alive but stopped, as by Ctrl-Z. It then still holds its locks."""

from collections.abc import Callable

import psutil

from parallel_issues.system.store import Store


def stopped_notice(store: Store, run_id: str) -> str | None:
    """Names the process and how to wake it. None unless the run's orchestrator is stopped."""
    pid = store.orchestrator_pid(run_id)
    try:
        if pid is None or psutil.Process(pid).status() not in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            return None
    except psutil.Error:
        return None
    return (
        f"The orchestrator of run {run_id}, process {pid}, is stopped, as by Ctrl-Z. "
        f"Let it go on with `fg` in its terminal, or with `kill -CONT {pid}`."
    )


def stopped_notices(store: Store) -> list[str]:
    """For every run. This reads no database, so it works while that is locked."""
    notices = (stopped_notice(store, folder.name) for folder in (store.home / "runs").glob("*/"))
    return list(filter(None, notices))


def wait_notice(store: Store, warn: Callable[[str], None]) -> Callable[[], None]:
    """For `Store.on_wait`: warns once of each stopped orchestrator."""
    told: set[str] = set()

    def on_wait() -> None:
        for notice in stopped_notices(store):
            if notice not in told:
                told.add(notice)
                warn(f"Waiting for a lock that another run may hold. {notice}")

    return on_wait
