"""The Runner whose jobs go to workers. It answers from memory, while a background loop talks to the server."""

import asyncio
import sys
import threading
import time
from collections import deque
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from temporalio.exceptions import TemporalError

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.model.job import Job, JobStage, Outcome, Progress
from parallel_issues.runners.cluster import refs, sealing
from parallel_issues.runners.cluster.connection import RPC_LIMIT, Endpoint
from parallel_issues.runners.cluster.job_folder import RemoteJobFolder, cluster_folder, unfinished_jobs
from parallel_issues.runners.cluster.remote_job import ClusterContext, RemoteJob
from parallel_issues.runners.cluster.repository_identity import identify
from parallel_issues.runners.cluster.worker_registry import WorkerRegistry
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.system.remote import Remote
from parallel_issues.text import printable

_POLL = 0.05
_GIT_AT_ONCE = 8


class TemporalRunner:
    def __init__(self, endpoint: Endpoint, remote: Remote, settings: Settings, run_id: str) -> None:
        """Of `settings`, `max_panes` caps the workers' panes, and `panes` plays no part."""
        self._remote, self._settings, self._run = remote, settings, run_id
        self.endpoint = endpoint
        self._root = cluster_folder(remote.git, run_id)
        # For a check that no worker has the commands of.
        self._local = LocalRunner(remote.git, settings, run_id, secrets=endpoint.secrets)
        self._cluster: ClusterContext | None = None  # from the first call that needs the workers, until `close`
        self._jobs: dict[str, RemoteJob] = {}
        self._seen: dict[str, JobStage] = {}  # live jobs, as last observed
        self._notices: deque[str] = deque()
        self._said: set[str] = set()

    @cached_property
    def workers(self) -> WorkerRegistry:
        """For the checks before a run. Listed once, because a worker that is away makes each listing slow."""
        registry = WorkerRegistry(self.endpoint, identify(self._remote, self._settings.repo), "listing")
        asyncio.run(registry.ask_once())
        return registry

    def panes(self) -> int:
        """A worker that drains or is away counts for what it still runs, so that its jobs keep no other pane idle."""
        cluster = self._open()
        able = cluster.registry.with_agent(self._settings.agent, confined=self._settings.sandbox)
        offered = {info.queue: info.panes for info in able}
        count = sum({**cluster.busy_panes(), **offered}.values())
        return min(count, self._settings.max_panes or count)

    def start(self, job: Job) -> None:
        job = replace(job, sandbox=self._settings.sandbox)
        folder = RemoteJobFolder(self._root, job.id)
        if folder.job() is None:
            registry = self._open().registry
            if not job.role and (self._local.peek(job.id) or not registry.able_to_run(job, self._settings.check)):
                self._local.start(job)
                return
            folder.save(job)
        if self._follow(folder):
            self._seen.setdefault(job.id, JobStage.PREPARING)

    def observe(self, job_id: str) -> Progress | Outcome | None:
        self._seen.pop(job_id, None)
        folder = RemoteJobFolder(self._root, job_id)
        if not (remote_job := self._follow(folder)):
            ended = folder.ended()
            return ended.outcome if ended else self._local.observe(job_id)
        if remote_job.outcome:
            del self._jobs[job_id]
            self._show_notices()
            return remote_job.outcome
        if remote_job.fault:
            raise remote_job.fault
        if fault := self._open().registry.fault:
            raise Outage(fault)
        progress = remote_job.progress()
        self._seen[job_id] = progress.stage
        return progress

    def tell(self, job_id: str, texts: Sequence[str]) -> None:
        """Nothing reaches the input of a worker's agent, so it gets them in its next prompt."""
        self.stop(job_id)

    def stop(self, job_id: str) -> None:
        folder = RemoteJobFolder(self._root, job_id)
        if self._follow(folder):
            folder.stop.touch()
        else:
            self._local.stop(job_id)

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self._show_notices()
        while not self._has_news() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _POLL))

    def close(self) -> None:
        self._show_notices()
        if self._cluster:
            self._spawn(_cancel_other_tasks()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._cluster = None
        self._jobs.clear()
        self._seen.clear()
        self._local.close()
        unfinished = unfinished_jobs(self._root)
        for folder in unfinished:
            if folder.was_placed() and not folder.job():  # its record is damaged, so `stop` could not reach it
                asyncio.run(self._terminate(folder.job_id))
        if self._root.exists():
            with suppress(Outage, Refusal):  # `clean` tries again
                refs.sweep(self._remote, self._run, [folder.job_id for folder in unfinished])

    def _open(self) -> ClusterContext:
        if self._cluster is None:
            remote, settings = self._remote, self._settings
            registry = WorkerRegistry(self.endpoint, identify(remote, settings.repo), self._run)
            key = sealing.stored_key(remote.git.home / "cluster" / "key.json")
            self._loop = asyncio.new_event_loop()
            self._loop.set_default_executor(ThreadPoolExecutor(_GIT_AT_ONCE))
            threading.Thread(target=self._loop.run_forever, daemon=True).start()
            self._spawn(registry.ask_once()).result()
            self._spawn(registry.keep_current())
            self._cluster = ClusterContext(registry, remote, settings, key, self._notices.append, self._jobs)
        return self._cluster

    def _spawn(self, work: Coroutine[object, object, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _follow(self, folder: RemoteJobFolder) -> RemoteJob | None:
        """None if the job ended earlier, or has no record."""
        if folder.job_id not in self._jobs and not folder.ended() and (job := folder.job()):
            self._jobs[job.id] = RemoteJob(self._open(), job, folder)
            self._spawn(self._jobs[job.id].run())
        return self._jobs.get(folder.job_id)

    async def _terminate(self, job_id: str) -> None:
        """Close the job's workflow, so that its worker stops it and keeps its work."""
        with suppress(Outage, TemporalError):
            client = await self.endpoint.connect()
            await client.get_workflow_handle(job_id).terminate(rpc_timeout=RPC_LIMIT)

    def _has_news(self) -> bool:
        seen = ((self._jobs[job_id], stage) for job_id, stage in self._seen.items())
        return any(job.outcome or job.progress().stage is not stage for job, stage in seen) or self._local.has_changes()

    def _show_notices(self) -> None:
        """On the caller's thread, which has the terminal. A line that stays true is shown once."""
        blockers = self._why_no_job_can_start(self._cluster.registry) if self._cluster else set()
        self._notices.extend(sorted(blockers - self._said))
        self._said = blockers
        while self._notices:
            print(printable(self._notices.popleft()), file=sys.stderr, flush=True)

    def _why_no_job_can_start(self, registry: WorkerRegistry) -> set[str]:
        if registry.fault:
            return {f"The Temporal server at {self.endpoint.address} does not answer. Waiting for it."}
        agent = self._settings.agent
        if not registry.available:
            lines = set(registry.problems)
            if self.panes():  # with none, the run itself says what it waits for
                lines.add("No worker is up for this repository. Waiting for one, from `parallel-issues worker`.")
            return lines
        if registry.with_agent(agent, confined=self._settings.sandbox):
            return set()
        if registry.with_agent(agent):
            return {f'No worker with the agent "{agent}" can start a sandbox. Waiting for one that can.'}
        advice = "Waiting for one that has. For another agent, cancel the run and give --agent NAME."
        return {f"{registry.none_has(agent)} {advice}"}


async def _cancel_other_tasks() -> None:
    """Drops what is waiting, and lets the git commands that are under way finish."""
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=0.1)
    await asyncio.get_running_loop().shutdown_default_executor()
