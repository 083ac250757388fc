"""When to try again what has met a passing fault. The loop goes on meanwhile, so nothing here sleeps."""

from parallel_issues.errors import LoginNeeded, Outage
from parallel_issues.structs import Struct

FIRST_BACKOFF, LONGEST_BACKOFF = 1, 30
POLL = "poll"  # the name of the operation that reads all pull requests


class Fault(Struct, frozen=True):
    message: str
    since: float
    count: int
    retry_at: float
    task: str | None = None
    vital: bool = True
    needs_login: bool = False
    lasted: float = 0  # until it was last met


class Faults:
    """The faults that have not passed yet. Each operation has its own, so one that works cannot hide another."""

    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self.open: dict[str, Fault] = {}
        self.refused: set[str] = set()  # these are never tried again

    def note(self, name: str, outage: Outage, now: float, task: str | None, *, vital: bool) -> None:
        last = self.open.get(name) or Fault("", now, 0, now)
        backoff = min(FIRST_BACKOFF * 2 ** min(last.count, 10), LONGEST_BACKOFF)
        retry_at = now + max(outage.retry_after or 0, backoff)
        needs_login, lasted = isinstance(outage, LoginNeeded), now - last.since
        self.open[name] = Fault(str(outage), last.since, last.count + 1, retry_at, task, vital, needs_login, lasted)

    def pause(self, name: str, now: float) -> float | None:
        """How long until it may be tried; None once it has been given up."""
        fault = self.open.get(name)
        if name in self.refused or (fault and fault.retry_at > fault.since + self.time_limit):
            return None
        return max(fault.retry_at - now, 0) if fault else 0

    def clear(self, name: str) -> None:
        self.open.pop(name, None)

    def drop_those_of(self, task: str) -> None:
        """The task has moved on, so what failed for it is no longer needed."""
        self.open = {name: fault for name, fault in self.open.items() if fault.task != task}
