"""A worker's life: find the server, open the desk, serve, drain."""

import asyncio
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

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
from parallel_issues.runners.cluster.wire import BadMessage, WorkerInfo, WorkerQuery
from parallel_issues.runners.cluster.worker_registry import ASK_EVERY, FRESH, WorkerRegistry, ask
from parallel_issues.runners.cluster.workflows import HEARTBEAT, RUN, STOP, JobWorkflow, PresenceWorkflow
from parallel_issues.text import counted, listing

_DESK_LIFE = timedelta(hours=1)  # so that the desk of a worker that never returns closes by itself
_DESK_EVERY = 5
_MOST_ACTIVITIES = 10_000  # they only wait: the panes are the limit


class WorkerService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._draining_since: float | None = None
        self._leaving = False

    async def serve(self) -> bool:
        """True if it drained, and false if it left jobs behind."""
        host, loop = self._host, asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(2 * host.settings.panes + 8))
        roster = WorkerRegistry(host.endpoint, host.repository, "worker")
        try:
            client = await roster.client()
        except Outage as error:
            raise UserError(f"The worker cannot start: {error}. Put that right, then start it again.") from error
        host.adopt(client)  # first, as their leases are running out
        await self._check_name(roster)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._drain)
        PresenceWorkflow.answer = host.answer
        polling, desk = asyncio.create_task(self._poll(client)), asyncio.create_task(self._keep_desk(client))
        while not (self._leaving or self._is_drained()):
            for ended in (await asyncio.wait([polling, desk], timeout=0.2))[0]:
                ended.result()
        desk.cancel()
        if not host.tenants:
            with suppress(RPCError):
                await client.get_workflow_handle(host.desk).terminate(reason="drained", rpc_timeout=RPC_LIMIT)
        left = f", and left {counted(len(host.tenants), 'job')}. Start it again within their lease to take them up"
        host.say(f"The worker {host.name} has stopped{left if host.tenants else ''}.")
        return not host.tenants

    async def _check_name(self, roster: WorkerRegistry) -> None:
        host = self._host
        await roster.open(lambda desk: desk != host.desk and desk.startswith(f"{wire.DESK}/{host.name}/"))
        roster.close()
        if roster.fault:
            raise UserError(f"The worker cannot start: {roster.fault}. Put that right, then start it again.")
        if any(member.card for member in roster.members.values()):
            raise UserError(f"Another worker of this repository is already called {host.name}. Give another --name.")

    def _drain(self) -> None:
        host = self._host
        if host.draining:
            self._leaving = True
            return
        host.draining, self._draining_since = True, time.monotonic()
        host.say(f"Draining: no new jobs, and {len(host.tenants)} to finish. Ctrl-C again leaves at once.")

    def _is_drained(self) -> bool:
        # A job may be on its way from an orchestrator that has yet to hear.
        since = self._draining_since
        return since is not None and time.monotonic() - since > FRESH + ASK_EVERY and self._host.is_idle()

    async def _poll(self, client: Client) -> None:
        while True:
            # No workflow is cached, so none sticks to a process that may be gone. Their histories are tiny.
            worker = Worker(
                client, task_queue=self._host.desk, workflows=[JobWorkflow, PresenceWorkflow],
                activities=[self._run, self._stop],
                workflow_runner=UnsandboxedWorkflowRunner(), max_cached_workflows=0,
                max_heartbeat_throttle_interval=HEARTBEAT, max_concurrent_activities=_MOST_ACTIVITIES,
            )  # fmt: skip
            try:
                await worker.run()
            except RuntimeError as error:
                self._host.say(f"Connecting again, as {self._host.endpoint.complaint(error)}.")
            await asyncio.sleep(1)

    async def _keep_desk(self, client: Client) -> None:
        host, is_open = self._host, False
        while True:
            try:
                await client.start_workflow(
                    wire.DESK, id=host.desk, task_queue=host.desk, execution_timeout=_DESK_LIFE, rpc_timeout=RPC_LIMIT,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                )  # fmt: skip
            except RPCError as error:
                if is_open:
                    host.say(f"Waiting, as {host.endpoint.complaint(error)}.")
                is_open = False
            else:
                if not is_open and await ask(client, host.desk, WorkerQuery("worker"), WorkerInfo) is not None:
                    offer = f"{counted(host.info.panes, 'pane')} for {listing(host.info.agents, 10)}"
                    host.say(f"The worker {host.name} is up at {host.endpoint.address}: {offer}, in {host.repository}.")
                    is_open = True
            await asyncio.sleep(_DESK_EVERY if is_open else 1)

    @activity.defn(name=RUN)
    async def _run(self, message: Any) -> Any:
        """Only waits for the tenant, so cancelling it touches no pane."""
        host = self._host
        try:
            tenant = host.admit(activity.client(), str(activity.info().workflow_id), message)
            while not tenant.delivery.done():
                activity.heartbeat()
                await asyncio.wait([tenant.delivery], timeout=HEARTBEAT.total_seconds() / 2)
            return wire.pack(tenant.delivery.result())
        except BadMessage as error:
            told = said = f"the worker {host.name} refused the job: {error}"
        except Exception as error:  # its text stays here, as a failure enters the history unsealed
            told = f"the worker {host.name} could not take the job; its own output says why"
            said = f"the job could not be taken: {type(error).__name__}: {error}"
        host.say(f"Job {activity.info().workflow_id}: {said}.")
        raise ApplicationError(told, non_retryable=True)

    @activity.defn(name=STOP)
    async def _stop(self) -> None:
        if wire.is_name(job_id := str(activity.info().workflow_id)):
            self._host.stop_file(job_id).touch()
