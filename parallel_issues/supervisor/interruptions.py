"""The reasons for which a job, or one of its programs, is ended early."""

import signal
import time
from contextlib import suppress

from parallel_issues.model.job import STOP_DETAILS, Ending, Outcome, StoppedBy
from parallel_issues.structs import Struct, replace
from parallel_issues.supervisor.records import JobFolder


class Interruption(Struct, frozen=True):
    ending: Ending
    detail: str
    stopped_by: StoppedBy | None = None

    @classmethod
    def by(cls, cause: StoppedBy) -> "Interruption":
        return cls(Ending.LOST if cause is StoppedBy.LEASE else Ending.STOPPED, STOP_DETAILS[cause], cause)

    def applied_to(self, outcome: Outcome) -> Outcome:
        return replace(outcome, ending=self.ending, detail=self.detail, stopped_by=self.stopped_by)

    def before_agent(self) -> Outcome:
        return Outcome(self.ending, self.detail, agent_started=False, stopped_by=self.stopped_by)


class StopWatcher:
    """Watches for what ends a whole job: a request, Ctrl-C, the loss of its pane, or its lease."""

    def __init__(self, folder: JobFolder, lease: float | None) -> None:
        self._folder = folder
        self._lease = lease
        self._lease_stamp = 0
        self._renewed_at = time.monotonic()
        self._found: Interruption | None = None

    def handle_signals(self) -> None:
        signal.signal(signal.SIGINT, self._on_ctrl_c)
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, self._on_termination)
        for number in (signal.SIGQUIT, signal.SIGTSTP):
            signal.signal(number, lambda *_: None)  # not SIG_IGN, which the agent would inherit

    def check(self) -> Interruption | None:
        if not self._found and (cause := self._folder.stopped_by()):
            self._found = Interruption.by(cause)
        if not self._found and self._lease_ran_out():
            self._found = Interruption.by(StoppedBy.LEASE)
        return self._found

    def _lease_ran_out(self) -> bool:
        """The file's time only shows that it was touched again. It is never compared with the clock."""
        if self._lease is None:
            return False
        with suppress(OSError):
            stamp = self._folder.lease.stat().st_mtime_ns
            if stamp != self._lease_stamp:
                self._lease_stamp, self._renewed_at = stamp, time.monotonic()
        return time.monotonic() - self._renewed_at > self._lease

    def _on_ctrl_c(self, *_: object) -> None:
        self._found = self._found or Interruption.by(StoppedBy.CTRL_C)
        with suppress(OSError):  # on disk too, so that the runner ends this process if it is stuck
            self._folder.ctrl_c.touch()
            self._folder.stop.touch()

    def _on_termination(self, number: int, _frame: object) -> None:
        detail = "its pane or tmux server went away" if number == signal.SIGHUP else "its supervisor was told to end"
        self._found = self._found or Interruption(Ending.LOST, detail)
