"""The worker's process: connect to the server, announce itself, serve jobs and queries, and drain."""

import asyncio
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any, ClassVar

import tenacity
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from parallel_issues.errors import Outage, UserError
from parallel_issues.model.job import Progress
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT
from parallel_issues.runners.cluster.host import Host
from parallel_issues.runners.cluster.hosted_job import AcceptedJob, HostedJob
from parallel_issues.runners.cluster.wire import BadMessage, WorkerInfo, WorkerQuery
from parallel_issues.runners.cluster.worker_registry import ASK_EVERY, FRESH, WorkerRegistry, ask, worker_name
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.text import counted, listing

_PRESENCE_LIFE = timedelta(hours=1)  # so that the workflow of a worker that never returns closes by itself
_ANNOUNCE_EVERY = 5
_MOST_FILES = 1000  # in a job's progress. Its outcome brings the whole diff.
_MOST_ACTIVITIES = 10_000  # they only wait: the panes are the limit
_HEARTBEAT = timedelta(seconds=2)
_RETRY = RetryPolicy(maximum_interval=timedelta(seconds=2))


@workflow.defn(name=wire.JOB_WORKFLOW)
class JobWorkflow:
    """One job, under its id. It runs on one worker's own task queue, so a retry never moves to another machine."""

    @workflow.run
    async def run(self, request: Any) -> Any:
        return await workflow.execute_activity(
            wire.RUN_ACTIVITY,
            request,
            start_to_close_timeout=timedelta(days=365),  # the job's own limits and the orchestrator end it
            heartbeat_timeout=3 * _HEARTBEAT,
            retry_policy=_RETRY,
        )

    @workflow.signal(unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON)
    async def stop(self) -> None:
        """Not a cancellation: the job still has its work and its outcome to deliver."""
        await workflow.execute_activity(wire.STOP_ACTIVITY, start_to_close_timeout=3 * _HEARTBEAT, retry_policy=_RETRY)


@workflow.defn(name=wire.PRESENCE_WORKFLOW)
class PresenceWorkflow:
    """Open while its worker serves. Listing these finds the workers, and an answer to `ask` shows that one is up."""

    answer: ClassVar[Callable[[object], wire.Message]]  # set by the one worker of this process

    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: False)

    @workflow.query
    def ask(self, query: Any) -> Any:
        # A query is never recorded or replayed, so it may read the worker's present state.
        return PresenceWorkflow.answer(query)


class WorkerService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._jobs: dict[str, HostedJob] = {}
        self._runners: dict[str, LocalRunner] = {}  # by run
        self._tasks: dict[str, asyncio.Task[None]] = {}  # asyncio keeps no reference to them
        self._draining_since: float | None = None
        self._leaving = False
        self._is_up = False

    async def serve(self) -> bool:
        """True if it drained, and false if it left jobs behind."""
        host, loop = self._host, asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(2 * host.settings.panes + 8))
        registry = WorkerRegistry(host.endpoint, host.repository, "worker")
        try:
            client = await registry.client()
        except Outage as error:
            raise UserError(f"The worker cannot start: {error}. Put that right, then start it again.") from error
        # First the jobs from before a restart, as their leases are running out.
        # One whose record is damaged comes back when the server retries its activity.
        for file in sorted(host.jobs_folder.glob("*.json")):
            if accepted := records.read(file, AcceptedJob):
                self._start(client, accepted)
        await self._check_name(registry)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._drain)
        PresenceWorkflow.answer = self._answer
        polling = asyncio.create_task(self._poll(client))
        announcing = asyncio.create_task(self._announce(client))
        while not (self._leaving or self._is_drained()):
            ended, _ = await asyncio.wait([polling, announcing], timeout=0.2)
            for task in ended:
                task.result()
        announcing.cancel()
        if self._jobs:
            left = counted(len(self._jobs), "job")
            advice = "Start it again within their lease to take them up."
            host.say(f"The worker {host.name} has stopped, and left {left}. {advice}")
            return False
        with suppress(RPCError):
            await client.get_workflow_handle(host.info.queue).terminate(reason="drained", rpc_timeout=RPC_LIMIT)
        host.say(f"The worker {host.name} has stopped.")
        return True

    async def _check_name(self, registry: WorkerRegistry) -> None:
        host = self._host
        await registry.ask_once(lambda queue: queue != host.info.queue and worker_name(queue) == host.name)
        if registry.fault:
            raise UserError(f"The worker cannot start: {registry.fault}. Put that right, then start it again.")
        if any(worker.info for worker in registry.workers.values()):
            raise UserError(f"Another worker of this repository is already called {host.name}. Give another --name.")

    def _drain(self) -> None:
        if self._draining_since is not None:
            self._leaving = True
            return
        self._draining_since = time.monotonic()
        self._host.say(f"Draining: no new jobs, and {len(self._jobs)} to finish. Ctrl-C again leaves at once.")

    def _is_drained(self) -> bool:
        # A job may be on its way from an orchestrator that does not know of the draining yet.
        if self._draining_since is None or time.monotonic() - self._draining_since <= FRESH + ASK_EVERY:
            return False
        # With the server away, a job that has ended need not keep the worker running: a restart delivers it.
        idle = all(each.lease_expired and (each.response.done() or not each.started) for each in self._jobs.values())
        return idle and not self._host.tmux_lock.locked()

    @tenacity.retry(retry=tenacity.retry_if_exception_type(RuntimeError), wait=tenacity.wait_fixed(1))
    async def _poll(self, client: Client) -> None:
        # No workflow is cached, so none sticks to a process that may be gone. Their histories are tiny.
        worker = Worker(
            client, task_queue=self._host.info.queue, workflows=[JobWorkflow, PresenceWorkflow],
            activities=[self._run, self._stop], workflow_runner=UnsandboxedWorkflowRunner(), max_cached_workflows=0,
            max_heartbeat_throttle_interval=_HEARTBEAT, max_concurrent_activities=_MOST_ACTIVITIES,
        )  # fmt: skip
        try:
            await worker.run()
        except RuntimeError as error:
            self._host.say(f"Connecting again, as {self._host.endpoint.describe(error)}.")
            raise

    async def _announce(self, client: Client) -> None:
        """Keep the presence workflow open, and say when the worker can be reached."""
        host = self._host
        while True:
            await self._open_presence(client)
            if not self._is_up and await ask(client, host.info.queue, WorkerQuery("worker"), WorkerInfo) is not None:
                offer = f"{counted(host.info.panes, 'pane')} for {listing(host.info.agents, 10)}"
                host.say(f"The worker {host.name} is up at {host.endpoint.address}: {offer}, in {host.repository}.")
                self._is_up = True
            await asyncio.sleep(_ANNOUNCE_EVERY if self._is_up else 1)

    @tenacity.retry(retry=tenacity.retry_if_exception_type(RPCError), wait=tenacity.wait_fixed(1))
    async def _open_presence(self, client: Client) -> None:
        host, queue = self._host, self._host.info.queue
        try:
            await client.start_workflow(
                wire.PRESENCE_WORKFLOW, id=queue, task_queue=queue, execution_timeout=_PRESENCE_LIFE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING, rpc_timeout=RPC_LIMIT,
            )  # fmt: skip
        except RPCError as error:
            if self._is_up:
                host.say(f"Waiting, as {host.endpoint.describe(error)}.")
            self._is_up = False
            raise

    def _answer(self, payload: object) -> wire.Message:
        try:
            query = wire.unpack(payload, WorkerQuery)
        except BadMessage:
            return {"format": wire.FORMAT}  # from which the sender sees what is wrong
        if query.log is not None or query.attach:
            return wire.pack(self._host.details(query))
        jobs = tuple(self._jobs.values())  # a query is answered on another thread
        progress = {each.job.id: self._shown(each.progress) for each in jobs if each.job.run == query.run}
        taken = sum(each.has_pane for each in jobs if each.job.run != query.run)
        draining = self._draining_since is not None
        return wire.pack(replace(self._host.info, draining=draining, taken=taken, jobs=progress))

    def _shown(self, progress: Progress) -> Progress:
        return self._host.mask.record(replace(progress, changed_files=progress.changed_files[:_MOST_FILES]))

    @activity.defn(name=wire.RUN_ACTIVITY)
    async def _run(self, message: Any) -> Any:
        """Only waits for the hosted job, so cancelling it touches no pane."""
        host = self._host
        try:
            hosted = self._accept(str(activity.info().workflow_id), message)
            while not hosted.response.done():
                activity.heartbeat()
                await asyncio.wait([hosted.response], timeout=_HEARTBEAT.total_seconds() / 2)
            return wire.pack(hosted.response.result())
        except BadMessage as error:
            public = private = f"the worker {host.name} refused the job: {error}"
        except Exception as error:  # its text stays here, as a failure enters the history unsealed
            public = f"the worker {host.name} could not take the job; its own output says why"
            private = f"the job could not be taken: {type(error).__name__}: {error}"
        host.say(f"Job {activity.info().workflow_id}: {private}.")
        raise ApplicationError(public, non_retryable=True)

    @activity.defn(name=wire.STOP_ACTIVITY)
    async def _stop(self) -> None:
        if wire.is_name(job_id := str(activity.info().workflow_id)):
            self._host.stop_file(job_id).touch()

    def _accept(self, workflow_id: str, payload: object) -> HostedJob:
        message = wire.unpack(payload, wire.SealedMessage)
        request = sealing.unseal(message, self._host.key, wire.JobRequest)
        wire.check_request(request)
        if request.job.id != workflow_id:
            raise BadMessage("its id is not that of its workflow")
        if workflow_id not in self._jobs:
            accepted = AcceptedJob(request, message.sender, self._host.info.gates)
            records.write(self._host.jobs_folder / f"{workflow_id}.json", accepted, durable=True)
            self._start(activity.client(), accepted)
        return self._jobs[workflow_id]

    def _start(self, client: Client, accepted: AcceptedJob) -> None:
        job = accepted.request.job
        if job.run not in self._runners:
            self._runners[job.run] = self._host.new_runner(job.run, accepted.request.lease)
        self._jobs[job.id] = HostedJob(self._host, self._runners[job.run], client, accepted, self._jobs.values())
        self._tasks[job.id] = asyncio.create_task(self._run_and_remove(self._jobs[job.id]))

    async def _run_and_remove(self, hosted: HostedJob) -> None:
        host, job = self._host, hosted.job
        try:
            await hosted.run()
            (host.jobs_folder / f"{job.id}.json").unlink(missing_ok=True)
            host.stop_file(job.id).unlink(missing_ok=True)
        except Exception as error:  # one job's failure must not end the others
            host.say(f"The job {job.id} could not be wound up: {error}")
        async with host.tmux_lock:
            del self._jobs[job.id], self._tasks[job.id]
            if all(other.job.run != job.run for other in self._jobs.values()):
                await asyncio.to_thread(self._runners.pop(job.run).close)
