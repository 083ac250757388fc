"""Waiting for a run's orchestrator, in another terminal, to carry out our requests."""

import time
from collections.abc import Callable
from typing import TypeVar

from parallel_issues.errors import UserError
from parallel_issues.system.store import Store

PATIENCE = 300
_T = TypeVar("_T")


def hand_over(
    store: Store, run_id: str, take_over: Callable[[], _T], done: Callable[[], bool] = lambda: True
) -> _T | None:
    """None once it has. If it goes away first, what `take_over` gives, with the run's lock held."""
    deadline = time.monotonic() + PATIENCE
    while store.requests(run_id) or not done():
        if not store.is_live(run_id):
            with store.steering(run_id) as ours:
                if ours and (store.requests(run_id) or not done()):
                    return take_over()
        if time.monotonic() > deadline:
            raise UserError(
                f"Run {run_id} has not answered. The request stays on record: see `parallel-issues status`."
            )
        time.sleep(0.1)
    return None
