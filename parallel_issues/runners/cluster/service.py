"""The worker's process: connect to the server, announce itself, serve jobs and queries, and drain."""

import asyncio
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

import tenacity
from temporalio import activity
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from parallel_issues.errors import Outage, UserError
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT
from parallel_issues.runners.cluster.host import Host
from parallel_issues.runners.cluster.job_table import JobTable
from parallel_issues.runners.cluster.wire import BadMessage, WorkerInfo, WorkerQuery
from parallel_issues.runners.cluster.worker_registry import ASK_EVERY, FRESH, WorkerRegistry, ask, worker_name
from parallel_issues.runners.cluster.workflows import HEARTBEAT, JobWorkflow, PresenceWorkflow
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing

_PRESENCE_LIFE = timedelta(hours=1)  # so that the workflow of a worker that never returns closes by itself
_ANNOUNCE_EVERY = 5
_MOST_ACTIVITIES = 10_000  # they only wait: the panes are the limit


class WorkerService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._table = JobTable(host)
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
        self._table.adopt(client)  # first, as their leases are running out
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
        if self._table.jobs:
            left = counted(len(self._table.jobs), "job")
            advice = "Start it again within their lease to take them up."
            host.say(f"The worker {host.name} has stopped, and left {left}. {advice}")
            return False
        with suppress(RPCError):
            await client.get_workflow_handle(host.info.queue).terminate(reason="drained", rpc_timeout=RPC_LIMIT)
        host.say(f"The worker {host.name} has stopped.")
        return True

    async def _check_name(self, registry: WorkerRegistry) -> None:
        host = self._host
        await registry.open(lambda queue: queue != host.info.queue and worker_name(queue) == host.name)
        registry.close()
        if registry.fault:
            raise UserError(f"The worker cannot start: {registry.fault}. Put that right, then start it again.")
        if any(worker.info for worker in registry.workers.values()):
            raise UserError(f"Another worker of this repository is already called {host.name}. Give another --name.")

    def _drain(self) -> None:
        if self._draining_since is not None:
            self._leaving = True
            return
        self._draining_since = time.monotonic()
        self._host.say(f"Draining: no new jobs, and {len(self._table.jobs)} to finish. Ctrl-C again leaves at once.")

    def _is_drained(self) -> bool:
        # A job may be on its way from an orchestrator that does not know of the draining yet.
        since = self._draining_since
        return since is not None and time.monotonic() - since > FRESH + ASK_EVERY and self._table.is_idle()

    @tenacity.retry(retry=tenacity.retry_if_exception_type(RuntimeError), wait=tenacity.wait_fixed(1))
    async def _poll(self, client: Client) -> None:
        # No workflow is cached, so none sticks to a process that may be gone. Their histories are tiny.
        worker = Worker(
            client, task_queue=self._host.info.queue, workflows=[JobWorkflow, PresenceWorkflow],
            activities=[self._run, self._stop], workflow_runner=UnsandboxedWorkflowRunner(), max_cached_workflows=0,
            max_heartbeat_throttle_interval=HEARTBEAT, max_concurrent_activities=_MOST_ACTIVITIES,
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
        info = replace(
            self._host.info,
            draining=self._draining_since is not None,
            taken=self._table.busy_panes(but_for_run=query.run),
            jobs=self._table.progress(query.run),
            clock=time.time(),
        )
        return wire.pack(info)

    @activity.defn(name=wire.RUN_ACTIVITY)
    async def _run(self, message: Any) -> Any:
        """Only waits for the hosted job, so cancelling it touches no pane."""
        host = self._host
        try:
            hosted = self._table.accept(activity.client(), str(activity.info().workflow_id), message)
            while not hosted.response.done():
                activity.heartbeat()
                await asyncio.wait([hosted.response], timeout=HEARTBEAT.total_seconds() / 2)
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
