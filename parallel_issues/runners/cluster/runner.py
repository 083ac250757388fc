"""The Runner whose jobs go to workers. It answers from memory, while a background loop talks to the server."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.model.job import Job, JobStage, Outcome, Progress
from parallel_issues.runners.cluster import refs, sealing
from parallel_issues.runners.cluster.background import BackgroundLoop
from parallel_issues.runners.cluster.connection import Endpoint
from parallel_issues.runners.cluster.inspector import Inspector
from parallel_issues.runners.cluster.job_folder import RemoteJobFolder, cluster_folder, job_folders
from parallel_issues.runners.cluster.placement import able_to_run, count_panes
from parallel_issues.runners.cluster.remote_job import ClusterContext, RemoteJob
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.runners.cluster.worker_registry import WorkerRegistry
from parallel_issues.runners.local import LocalRunner
from parallel_issues.system.remote import Remote
from parallel_issues.text import listing

_LOCAL_POLL = 0.05


class TemporalRunner:
    def __init__(
        self, endpoint: Endpoint, remote: Remote, settings: Settings, run_id: str, say: Callable[[str], None]
    ) -> None:
        """Of `settings`, `max_panes` caps the workers' panes, and `panes` plays no part."""
        self._remote, self._settings, self._run, self._say = remote, settings, run_id, say
        self._endpoint = endpoint
        self._root = cluster_folder(remote.git, run_id)
        # For a check that no worker has the commands of.
        self._local = LocalRunner(remote.git, settings, run_id, secrets=endpoint.secrets)
        self._inspector = Inspector(self._endpoint, self._root, run_id, self._local)
        self._background = BackgroundLoop()
        self._cluster: ClusterContext | None = None  # from the first call that needs the workers
        self._jobs: dict[str, RemoteJob] = {}
        self._unreadable: set[str] = set()  # jobs whose record is damaged, until `start` writes it again
        self._changed = threading.Event()
        self._seen: dict[str, JobStage] = {}  # live jobs, as last observed
        self._checks: set[str] = set()  # live jobs of the local runner
        self._notices: deque[str] = deque()
        self._said: set[str] = set()

    def panes(self) -> int:
        cluster = self._open()
        count = count_panes(cluster.registry, self._settings.agent, cluster.busy_panes())
        return min(count, self._settings.max_panes or count)

    def start(self, job: Job) -> None:
        folder = RemoteJobFolder(self._root, job.id)
        if folder.job() is None:
            cluster = self._open()
            if not job.role and (self._local.peek(job.id) or not able_to_run(cluster.registry, job, cluster.gates)):
                self._local.start(job)
                self._checks.add(job.id)
                return
            folder.save(job)
            self._unreadable.discard(job.id)
        if not folder.ended():
            self._remote_job(folder)
            self._seen.setdefault(job.id, JobStage.PREPARING)

    def observe(self, job_id: str) -> Progress | Outcome | None:
        self._seen.pop(job_id, None)
        folder = RemoteJobFolder(self._root, job_id)
        if ended := folder.ended():
            self._jobs.pop(job_id, None)
            self._show_notices()
            return ended.outcome
        if not (remote_job := self._remote_job(folder)):
            if folder.was_placed():
                self._unreadable.add(job_id)
            return self._observe_check(job_id)
        if remote_job.outcome:
            return remote_job.outcome
        if remote_job.fault:
            raise remote_job.fault
        if fault := self._open().registry.fault:
            raise Outage(fault)
        progress = remote_job.progress()
        self._seen[job_id] = progress.stage
        return progress

    def peek(self, job_id: str) -> Progress | None:
        return self._inspector.peek(job_id)

    def stop(self, job_id: str) -> None:
        folder = RemoteJobFolder(self._root, job_id)
        if folder.ended():
            return
        if self._remote_job(folder):
            folder.stop.touch()
        else:
            self._local.stop(job_id)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._show_notices()
        while True:
            self._changed.clear()
            if self._has_changed() or (left := deadline - time.monotonic()) <= 0:
                return
            if not self._checks:
                self._changed.wait(left)
            elif self._local.has_news():
                return
            else:
                self._changed.wait(min(left, _LOCAL_POLL))

    def close(self) -> None:
        self._show_notices()
        if self._unreadable:
            self._background.call(self._open().registry.terminate(self._unreadable))
            self._unreadable.clear()
        self._background.close()
        self._cluster = None
        self._jobs.clear()
        self._seen.clear()
        self._inspector.close()
        self._local.close()
        if folders := job_folders(self._root):
            with suppress(Outage, Refusal):  # `clean` tries again
                refs.sweep(self._remote, self._run, [folder.job_id for folder in folders if not folder.ended()])

    def _open(self) -> ClusterContext:
        if self._cluster is None:
            remote, settings = self._remote, self._settings
            registry = WorkerRegistry(self._endpoint, identify(remote, settings.repo), self._run, self._changed.set)
            key = sealing.stored_key(remote.git.home / "cluster" / "key.json")
            self._cluster = ClusterContext(
                registry, remote, settings, key, self._notices.append, self._changed.set, self._jobs
            )
            self._background.call(registry.open())
        return self._cluster

    def _remote_job(self, folder: RemoteJobFolder) -> RemoteJob | None:
        """Starts to follow the job, if that has not begun. None if there is no record of it."""
        if folder.job_id not in self._jobs and (job := folder.job()):
            self._jobs[job.id] = RemoteJob(self._open(), job, folder)
            self._background.spawn(self._jobs[job.id].run())
        return self._jobs.get(folder.job_id)

    def _observe_check(self, job_id: str) -> Progress | Outcome | None:
        seen = self._local.observe(job_id)
        if isinstance(seen, Progress):
            self._checks.add(job_id)
        else:
            self._checks.discard(job_id)
        return seen

    def _has_changed(self) -> bool:
        return any(
            remote_job.outcome or remote_job.progress().stage is not stage
            for job_id, stage in self._seen.items()
            if (remote_job := self._jobs.get(job_id))
        )

    def _show_notices(self) -> None:
        """On the caller's thread, which has the terminal. A line that stays true is shown once."""
        while self._notices:
            self._say(self._notices.popleft())
        if self._cluster:
            lines = self._why_no_job_can_start(self._cluster.registry)
            for line in sorted(lines - self._said):
                self._say(line)
            self._said = lines

    def _why_no_job_can_start(self, registry: WorkerRegistry) -> set[str]:
        if registry.fault:
            return {f"The Temporal server at {self._endpoint.address} does not answer. Waiting for it."}
        agent = self._settings.agent
        infos = registry.available()
        if not infos:
            lines = set(registry.problems())
            if self.panes():  # with none, the run itself says what it waits for
                lines.add("No worker is up for this repository. Waiting for one, from `parallel-issues worker`.")
            return lines
        if any(info.has_agent(agent) for info in infos):
            return set()
        theirs = "; ".join(sorted(f"{info.name} has {listing(info.agents, 10)}" for info in infos)[:10])
        advice = "Waiting for one that has. For another agent, cancel the run and give --agent NAME."
        return {f'No worker has the agent "{agent}": {theirs}. {advice}'}
