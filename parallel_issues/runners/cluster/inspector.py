"""Looking at jobs on workers, for `status`, `logs` and `attach`. It changes nothing, and needs no orchestrator."""

import re
import shlex
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from temporalio.client import Client

from parallel_issues.errors import Outage, UserError
from parallel_issues.model.job import JobStage, Progress
from parallel_issues.runners.cluster.background import BackgroundLoop
from parallel_issues.runners.cluster.connection import Endpoint
from parallel_issues.runners.cluster.job_folder import Placement, RemoteJobFolder
from parallel_issues.runners.cluster.wire import BadMessage, JobDetails, WorkerInfo, WorkerQuery
from parallel_issues.runners.cluster.worker_registry import ASK_EVERY, ask
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace

SSH_DESTINATION = re.compile(r"\w[\w.@:%+\[\]/-]*")  # of ssh: never an option
_LEAVE_ALONE = 10  # seconds for which a worker that did not answer is not asked again
_T = TypeVar("_T")


class Inspector:
    def __init__(self, endpoint: Endpoint, ledger: Path, run_id: str, local: LocalRunner) -> None:
        self._endpoint, self._ledger, self._run, self._local = endpoint, ledger, run_id, local
        self._background: BackgroundLoop | None = None
        self._client: Client | None = None
        self._cards: dict[str, tuple[float, WorkerInfo | None]] = {}
        self._silent_at: dict[str, float] = {}
        self.unread: set[str] = set()  # workers that have some of a log that was asked for, and did not answer

    def peek(self, job_id: str) -> Progress | None:
        entry = RemoteJobFolder(self._ledger, job_id)
        if not entry.path.exists():
            return self._local.peek(job_id)
        since = entry.path.stat().st_mtime
        if not (placement := entry.placement()):
            return Progress(JobStage.PREPARING, "waiting for a worker", since)
        card = self._card(placement)
        activity = "no pane at the moment" if card else f"{placement.worker} does not answer"
        progress = card.jobs.get(job_id) if card else None
        return replace(progress or Progress(JobStage.PREPARING, activity, since), host=placement.worker)

    def is_running(self, job_id: str) -> bool:
        entry = RemoteJobFolder(self._ledger, job_id)
        if not (placement := entry.placement()):
            return self._local.is_running(job_id)
        return not entry.ended() and (card := self._card(placement)) is not None and job_id in card.jobs

    def read_log(self, job_id: str, offset: int = 0) -> bytes:
        """From our copy where that reaches back far enough, and else from the worker."""
        entry = RemoteJobFolder(self._ledger, job_id)
        if not (placement := entry.placement()):
            return self._local.read_log(job_id, offset)
        copied_from = ended.log_offset if (ended := entry.ended()) else None
        log = b""
        while copied_from is None or offset + len(log) < copied_from:
            glimpse = self._ask(placement, WorkerQuery(self._run, job_id, log=offset + len(log)), JobDetails)
            if glimpse is None:
                self.unread.add(placement.worker)
            if not (glimpse and glimpse.log):
                break
            log += glimpse.log
        if copied_from is None:
            return log
        return log + entry.log.read_bytes()[max(offset + len(log) - copied_from, 0) :]

    def ssh_commands(self, job_id: str | None = None) -> dict[str, list[str]]:
        """By worker: what shows the run's panes there, with that job's selected."""
        entries = [RemoteJobFolder(self._ledger, name) for name in ([job_id] if job_id else self._job_ids())]
        placements = {found.desk: found for entry in entries if not entry.ended() and (found := entry.placement())}
        commands, silent = {}, []
        for placement in placements.values():
            glimpse = self._ask(placement, WorkerQuery(self._run, job_id, attach=True), JobDetails)
            if glimpse is None:
                silent.append(placement.worker)
            elif glimpse.attach and SSH_DESTINATION.fullmatch(glimpse.ssh):
                commands[placement.worker] = ["ssh", "-t", glimpse.ssh, shlex.join(glimpse.attach)]
        if silent and not commands:
            raise UserError(f"The worker {silent[0]} does not answer. Check that it and the Temporal server are up.")
        return dict(sorted(commands.items()))

    def close(self) -> None:
        if self._background:
            self._background.close()
        self._background = self._client = None

    def _job_ids(self) -> list[str]:
        return [path.name for path in self._ledger.glob("*")]

    def _card(self, placement: Placement) -> WorkerInfo | None:
        known = self._cards.get(placement.desk)
        if known is None or time.monotonic() - known[0] > ASK_EVERY:
            card = self._ask(placement, WorkerQuery(self._run), WorkerInfo)
            known = self._cards[placement.desk] = time.monotonic(), card
        return known[1]

    def _ask(self, placement: Placement, question: WorkerQuery, kind: type[_T]) -> _T | None:
        if placement.desk in self._silent_at and time.monotonic() - self._silent_at[placement.desk] < _LEAVE_ALONE:
            return None
        self._background = self._background or BackgroundLoop()
        with suppress(Outage, BadMessage):
            self._client = self._client or self._background.call(self._endpoint.connect())
            if (answer := self._background.call(ask(self._client, placement.desk, question, kind))) is not None:
                return answer
        self._silent_at[placement.desk] = time.monotonic()
        return None
