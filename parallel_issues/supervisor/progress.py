"""Telling the orchestrator how a job is doing."""

import os
import time
from contextlib import suppress
from pathlib import Path

from parallel_issues.model.job import JobStage, Progress
from parallel_issues.structs import replace
from parallel_issues.supervisor import records, residue
from parallel_issues.supervisor.residue import Residue
from parallel_issues.system.worktree import Worktree
from parallel_issues.text import one_line

_WRITE_INTERVAL = 0.25


class Reporter:
    def __init__(self, file: Path, wake: Path, pane: str | None) -> None:
        self._file = file
        self._wake = wake
        self.progress = Progress(JobStage.PREPARING, active_at=time.time(), pane=pane)
        self._written: Progress | None = None
        self._written_at = 0.0

    def enter(self, stage: JobStage, activity: str) -> None:
        # That the agent has started changes nothing for the orchestrator, which sees it at its next look.
        changed = stage is not self.progress.stage and (self.progress.stage, stage) != (
            JobStage.PREPARING,
            JobStage.WORKING,
        )
        self.progress = replace(self.progress, stage=stage, activity=one_line(activity, 500), active_at=time.time())
        self.flush(now=True)
        if changed:
            self.wake()

    def flush(self, *, now: bool = False) -> None:
        if self.progress != self._written and (now or time.monotonic() - self._written_at > _WRITE_INTERVAL):
            self._written_at = time.monotonic()
            with suppress(OSError):  # a full disk must not end the job here
                records.write(self._file, self.progress)
                self._written = self.progress

    def wake(self) -> None:
        with suppress(OSError):  # nobody is waiting
            descriptor = os.open(self._wake, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(descriptor, b".")
            finally:
                os.close(descriptor)


class Changes:
    """What an agent has really changed so far."""

    def __init__(self, tree: Worktree, base: str, left: Residue) -> None:
        self._tree = tree
        self._base = self._head = base
        self._left = left
        self._committed: tuple[str, ...] = ()

    def files(self) -> tuple[str, ...]:
        status = self._tree.status()
        if status.head and status.head != self._head:
            self._committed, self._head = self._tree.changed_files(self._base, status.head), status.head
        paths = {*self._committed, *status.changed, *status.untracked} - residue.untouched(self._tree, self._left)
        return tuple(sorted(path.rstrip("/") for path in paths if not self._left.covers(path)))


def last_change(*places: Path) -> float:
    """When any file in them last changed, ignored ones too. Slow, so only for when an agent seems to have stalled."""
    latest = 0.0
    for place in places:
        for parent, _, files in os.walk(place) if place.is_dir() else [(str(place), [], [])]:
            for path in (Path(parent), *(Path(parent, name) for name in files)):
                with suppress(OSError):
                    latest = max(latest, path.lstat().st_ctime)
    return latest
