"""Repeating a step that meets an outage."""

import threading
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import tenacity

from parallel_issues.errors import Outage

OnWait = Callable[[str, float], None]  # the cause, and the seconds until the next try
T = TypeVar("T")
P = ParamSpec("P")

_LONGEST_UNSTATED_OUTAGE = 15
_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=8)


class Retries:
    def __init__(self, retry_for: float, on_wait: OnWait | None) -> None:
        self._retry_for, self._on_wait = retry_for, on_wait
        self._thread = threading.local()

    def __call__(self, step: Callable[[], T], at_most: float = float("inf")) -> T:
        """Repeat `step` while it raises Outage. One that writes must begin by looking for its own earlier write."""
        out_of_time = tenacity.stop_before_delay(min(self._retry_for, at_most))
        if getattr(self._thread, "is_in_step", False):  # only the outermost step is repeated, from its beginning
            return step()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Outage),
            wait=lambda state: max(_BACKOFF(state), _stated_wait(state) or 0),
            stop=lambda state: out_of_time(state) or _has_no_end_in_sight(state),
            before_sleep=self._announce,
            reraise=True,
        )
        return retrying(lambda: self.once(step))

    def once(self, step: Callable[[], T]) -> T:
        """With no retries inside it."""
        self._thread.is_in_step = True
        try:
            return step()
        finally:
            self._thread.is_in_step = False

    def _announce(self, state: tenacity.RetryCallState) -> None:
        if self._on_wait and state.outcome:
            self._on_wait(str(state.outcome.exception()), state.upcoming_sleep)


def retried(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Makes a method one step. Its object must have an `_api` with a `retry`."""
    return lambda self, /, *args, **kwargs: self._api.retry(lambda: method(self, *args, **kwargs))


def _stated_wait(state: tenacity.RetryCallState) -> float | None:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, Outage) else None


def _has_no_end_in_sight(state: tenacity.RetryCallState) -> bool:
    """A rate limit says when it ends, and is worth a long wait. A server that is down does not."""
    return state.idle_for > _LONGEST_UNSTATED_OUTAGE and _stated_wait(state) is None
