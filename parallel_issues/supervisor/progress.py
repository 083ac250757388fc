"""Finding out how a job is doing, and telling the orchestrator."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.model.job import JobStage, Progress
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.text import one_line

_WRITE_INTERVAL = 0.25
_REWRITE_INTERVAL = 5.0  # mends a damaged file, which would hide that the agent waits for an answer
_SCANS_PER_STALL = 10


class ProgressFile:
    def __init__(self, file: Path, pane: str | None) -> None:
        self._file = file
        self.current = Progress(JobStage.PREPARING, active_at=time.time(), pane=pane)
        self._written: Progress | None = None
        self._written_at = 0.0

    def enter(self, stage: JobStage, activity: str) -> None:
        self.current = replace(self.current, stage=stage, activity=one_line(activity, 500), active_at=time.time())
        self._write()

    def flush(self) -> None:
        interval = _REWRITE_INTERVAL if self.current == self._written else _WRITE_INTERVAL
        if time.monotonic() - self._written_at > interval:
            self._write()

    def _write(self) -> None:
        self._written_at = time.monotonic()
        with suppress(OSError):  # a full disk must not end the job here
            records.write(self._file, self.current)
            self._written = self.current


class StallDetector:
    """An agent has stalled when it has printed nothing and changed no file for `limit` seconds.

    Walking the files is slow, so it is done only while the agent is silent, ten times in `limit`. Their times are
    compared with those of the previous walk and never with the clock, which may have been set.
    """

    def __init__(self, limit: float, places: Sequence[Path]) -> None:
        self._limit = limit
        self._places = places
        self.note_activity()

    def note_activity(self) -> None:
        self._active_at = self._scanned_at = time.monotonic()
        self._fingerprint: int | None = None

    def scan_if_due(self) -> bool:
        """Whether a file was seen to change."""
        if time.monotonic() - self._scanned_at < self._limit / _SCANS_PER_STALL:
            return False
        before, self._fingerprint = self._fingerprint, _fingerprint(self._places)
        self._scanned_at = time.monotonic()
        if self._fingerprint != before:  # the first walk counts too, as a file may have changed just before it
            self._active_at = self._scanned_at
        return before not in (None, self._fingerprint)

    @property
    def has_stalled(self) -> bool:
        return self._scanned_at - self._active_at >= self._limit


def _fingerprint(places: Sequence[Path]) -> int:
    """A number that changes when anything in these files and folders does."""
    total = 0
    for place in places:
        for parent, _, files in os.walk(place) if place.is_dir() else [(str(place), [], [])]:
            for path in (Path(parent), *(Path(parent, name) for name in files)):
                with suppress(OSError):
                    found = path.lstat()
                    total += hash((found.st_ino, found.st_ctime_ns, found.st_size))
    return total
