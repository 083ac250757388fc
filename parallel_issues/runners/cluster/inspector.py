"""Reads the state of jobs on workers, for `status`, `logs` and `attach`. It needs no orchestrator."""

import asyncio
import math
import re
import shlex
import time
from contextlib import suppress
from typing import TypeVar

from temporalio.client import Client

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, UserError
from parallel_issues.model.job import JobStage, Progress
from parallel_issues.runners.cluster.connection import find_endpoint
from parallel_issues.runners.cluster.job_folder import Placement, RemoteJobFolder, cluster_folder, unfinished_jobs
from parallel_issues.runners.cluster.wire import BadMessage, JobDetails, WorkerInfo, WorkerQuery
from parallel_issues.runners.cluster.worker_registry import ASK_EVERY, ask
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.system.git import Git

SSH_DESTINATION = re.compile(r"\w[\w.@:%+\[\]/-]*")  # it can never be taken for an option
_ASK_AGAIN_AFTER = 10  # seconds, for a worker that did not answer
_T = TypeVar("_T")


class Inspector:
    def __init__(self, git: Git, settings: Settings, run_id: str) -> None:
        self._endpoint, self._root, self._run = find_endpoint(settings), cluster_folder(git, run_id), run_id
        self._local = LocalRunner(git, settings, run_id)
        self._client: Client | None = None
        self._infos: dict[str, tuple[float, WorkerInfo | None]] = {}
        self._silent_at: dict[str, float] = {}
        self.unread: set[str] = set()  # workers that have some of a log that was asked for, and did not answer

    def peek(self, job_id: str) -> Progress | None:
        folder = RemoteJobFolder(self._root, job_id)
        if not folder.path.exists():
            return self._local.peek(job_id)
        since = folder.path.stat().st_mtime
        if not (placement := folder.placement()):
            activity = "its worker is not known until `resume`" if folder.was_placed() else "waiting for a worker"
            return Progress(JobStage.PREPARING, activity, since)
        info = self._info(placement)
        activity = "no pane at the moment" if info else f"{placement.worker} does not answer"
        progress = info.jobs.get(job_id) if info else None
        return replace(progress or Progress(JobStage.PREPARING, activity, since), host=placement.worker)

    def is_running(self, job_id: str) -> bool:
        folder = RemoteJobFolder(self._root, job_id)
        if not (placement := folder.placement()):
            return self._local.is_running(job_id)
        return not folder.ended() and (info := self._info(placement)) is not None and job_id in info.jobs

    def read_log(self, job_id: str, offset: int = 0) -> bytes:
        """From our copy where that reaches back far enough, and else from the worker."""
        folder = RemoteJobFolder(self._root, job_id)
        if not (placement := folder.placement()):
            return self._local.read_log(job_id, offset)
        ended = folder.ended()
        copied_from = ended.log_offset if ended and folder.log.exists() else None
        log = b""
        while copied_from is None or offset + len(log) < copied_from:
            details = self._ask(placement, WorkerQuery(self._run, job_id, log=offset + len(log)), JobDetails)
            if details is None:
                self.unread.add(placement.worker)
            if not (details and details.log):
                break
            log += details.log
        if copied_from is None:
            return log
        return log + folder.log.read_bytes()[max(offset + len(log) - copied_from, 0) :]

    def ssh_commands(self, job_id: str | None = None) -> dict[str, list[str]]:
        """By worker: what shows the run's panes there, with that job's selected."""
        folders = unfinished_jobs(self._root, job_id or "*")
        placements = {found.queue: found for folder in folders if (found := folder.placement())}
        commands, silent = {}, []
        for placement in placements.values():
            details = self._ask(placement, WorkerQuery(self._run, job_id, attach=True), JobDetails)
            if details is None:
                silent.append(placement.worker)
            elif details.attach and SSH_DESTINATION.fullmatch(details.ssh):
                commands[placement.worker] = ["ssh", "-t", details.ssh, shlex.join(details.attach)]
        if silent and not commands:
            raise UserError(f"The worker {silent[0]} does not answer. Check that it and the Temporal server are up.")
        return dict(sorted(commands.items()))

    def _info(self, placement: Placement) -> WorkerInfo | None:
        asked_at, info = self._infos.get(placement.queue, (-math.inf, None))
        if time.monotonic() - asked_at > ASK_EVERY:
            info = self._ask(placement, WorkerQuery(self._run), WorkerInfo)
            self._infos[placement.queue] = time.monotonic(), info
        return info

    def _ask(self, placement: Placement, query: WorkerQuery, kind: type[_T]) -> _T | None:
        if time.monotonic() - self._silent_at.get(placement.queue, -math.inf) < _ASK_AGAIN_AFTER:
            return None
        with suppress(Outage, BadMessage):
            self._client = self._client or asyncio.run(self._endpoint.connect())
            if (answer := asyncio.run(ask(self._client, placement.queue, query, kind))) is not None:
                return answer
        self._silent_at[placement.queue] = time.monotonic()
        return None
