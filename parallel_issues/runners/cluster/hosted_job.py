"""One job on a worker: fetch its code, give it a pane, keep its lease, push its work.

It outlives the activity that brought it. A retry of that activity, or a restarted worker, finds it again.
"""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from parallel_issues.agents import registry
from parallel_issues.config.settings import WORKERS_AGENT
from parallel_issues.errors import Outage, Refusal, UserError
from parallel_issues.model.job import STOP_DETAILS, AgentResult, Ending, JobStage, Outcome, Progress, Role, StoppedBy
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT
from parallel_issues.runners.cluster.refs import attempt_ref, worker_branch
from parallel_issues.runners.cluster.wire import JobRequest, JobResponse, SealedMessage
from parallel_issues.structs import Struct, replace
from parallel_issues.text import label, one_line

if TYPE_CHECKING:
    from parallel_issues.runners.cluster.host import Host

_LOOK_EVERY = 0.15
_LONGEST_RENEWAL = 3
_FETCH_PATIENCE, _PUSH_PATIENCE = 60, 600
_LOG_DELIVERED = 256 << 10
_T = TypeVar("_T")


class AcceptedJob(Struct, frozen=True):
    """What a restarted worker needs to take the job up again."""

    order: JobRequest
    sender: str
    gates: Mapping[str, str]


class HostedJob:
    def __init__(self, host: "Host", client: Client, tenancy: AcceptedJob) -> None:
        self._host, self._tenancy, self._lease = host, tenancy, tenancy.order.lease
        job = tenancy.order.job
        branch = worker_branch(host.name, job) if job.role is Role.BUILD else None
        self.job = replace(job, branch=branch, auto_approve=job.auto_approve and host.settings.auto_approve)
        self._handle = client.get_workflow_handle(job.id)
        self._local = host.runner(job.run, self._lease)
        self._held_at: float | None = None  # when the server last said that the job is still ours
        self._closed = False
        self._pushed = False
        self.seated = self._local.peek(job.id) is not None
        self.progress = Progress(JobStage.PREPARING, "fetching its code", time.time())
        self._began = time.monotonic()
        self.delivery = asyncio.create_task(self._deliver())

    @property
    def has_pane(self) -> bool:
        working = self.progress.stage is not JobStage.CHECKING and not self.delivery.done()
        return self.seated and bool(self.job.role) and working

    @property
    def is_out_of_touch(self) -> bool:
        return time.monotonic() - (self._held_at or self._began) > self._lease

    async def stay(self) -> None:
        """Until the workflow has closed and the job has ended."""
        status = await self._keep_lease()
        self._closed = True
        self._local.stop(self.job.id)
        await self.delivery
        await asyncio.to_thread(self._tidy, delivered=self._pushed and status is WorkflowExecutionStatus.COMPLETED)

    async def _keep_lease(self) -> WorkflowExecutionStatus | None:
        while True:
            try:
                status = (await self._handle.describe(rpc_timeout=RPC_LIMIT)).status
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    return None
                await asyncio.sleep(0.5)
                continue
            if status is not WorkflowExecutionStatus.RUNNING:
                return status
            self._held_at = time.monotonic()
            self._local.renew(self.job.id)
            await asyncio.wait([self.delivery], timeout=min(self._lease / 6, _LONGEST_RENEWAL))
            if self.delivery.done():
                await asyncio.sleep(0.5)

    async def _deliver(self) -> SealedMessage:
        try:
            delivery = await self._work()
        except Exception as error:  # the worker goes on with its other jobs, and the orchestrator is told
            detail = one_line(f"the worker {self._host.name} failed: {error}", 400)
            self._local.stop(self.job.id)
            delivery = JobResponse(Outcome(Ending.CRASHED, detail, agent_started=self.seated))
        outcome = self._host.mask.record(delivery.outcome)
        self._say(f"ended as {outcome.ending}" + (f" ({outcome.detail})" if outcome.detail else ""))
        offset, log = self._host.log_tail(self.job, _LOG_DELIVERED)
        delivery = replace(delivery, outcome=outcome, gates=self._tenancy.gates, log=log, log_offset=offset)
        envelope = self._seal(delivery)
        if len(envelope.sealed) > wire.LARGEST_SEALED:
            result = AgentResult(outcome.result.summary[:10_000], problem="it is too large for Temporal to carry")
            gates = tuple(replace(gate, output=gate.output[-2000:]) for gate in outcome.gates)
            envelope = self._seal(replace(delivery, outcome=replace(outcome, result=result, gates=gates)))
        return envelope

    def _seal(self, delivery: JobResponse) -> SealedMessage:
        return wire.seal(delivery, self.job, self._host.key, self._tenancy.sender)

    async def _work(self) -> JobResponse:
        job = self.job
        if self.seated:
            self._say("taken up again")
        elif unstarted := await self._launch():
            return unstarted
        while not isinstance(seen := await asyncio.to_thread(self._local.observe, job.id), Outcome):
            self.progress = seen or self.progress
            if self._is_unwanted():
                self._local.stop(job.id)
            await asyncio.sleep(_LOOK_EVERY)
        self.progress = replace(self.progress, stage=JobStage.CHECKING, activity="sending its work")
        return JobResponse(await self._send_work(seen))

    async def _launch(self) -> JobResponse | None:
        """What to deliver if the job cannot start."""
        job, host = self.job, self._host

        def unstarted(ending: Ending, detail: str, *, unfit: bool = False) -> JobResponse:
            return JobResponse(Outcome(ending, detail, agent_started=False), unfit=unfit)

        if job.agent == WORKERS_AGENT and job.agent not in host.settings.agents:
            job = replace(job, agent=host.settings.agent)
        asked = replace(host.settings, agent=job.agent, auto_approve=job.auto_approve or job.role is not Role.BUILD)
        if job.role and (problem := registry.problem(job.agent, asked)):
            return unstarted(Ending.NO_WORKTREE, problem)
        try:
            found = await self._patiently(lambda: host.remote.fetch_ref(attempt_ref(job)), _FETCH_PATIENCE)
        except (Outage, Refusal) as error:
            return unstarted(Ending.LOST, str(error), unfit=isinstance(error, Refusal))
        if found != job.start:
            detail = f"the job's code is not on the remote of {host.name}, which serves {host.repository}"
            return unstarted(Ending.LOST, detail, unfit=True)
        # Two runs may both have seen the same free pane.
        while self._held_at is None or self.is_out_of_touch or (job.role and not host.has_room()):
            if self._is_unwanted():
                break
            self.progress = replace(self.progress, activity="waiting for a free pane")
            await asyncio.sleep(_LOOK_EVERY)
        if self._is_unwanted():
            return unstarted(Ending.STOPPED, "stopped on request")
        self.seated = True
        self._say(f"started ({job.role or 'check'})")
        try:
            async with host.seating:
                await asyncio.to_thread(self._local.start, job)
        except UserError as error:
            return unstarted(Ending.NO_WORKTREE, str(error))
        return None

    async def _send_work(self, outcome: Outcome) -> Outcome:
        job, head = self.job, outcome.head
        kept = f"its work is kept on {self._host.name}, on the branch {job.branch}"
        lapsed = outcome.ending is Ending.LOST and outcome.stopped_by is StoppedBy.LEASE
        detail = STOP_DETAILS[StoppedBy.LEASE] + (f"; {kept}" if head else "")
        lost = replace(outcome, ending=Ending.LOST, detail=detail, head=None, stopped_by=StoppedBy.LEASE)
        if lapsed or self._closed:
            return lost
        if head and head != job.start:
            try:
                # The orchestrator removes the ref of a job that it has given up, and then this cannot go through.
                push = self._host.remote.push
                if not await self._patiently(lambda: push(head, attempt_ref(job), expect=job.start), _PUSH_PATIENCE):
                    return lost
            except (Outage, Refusal) as error:
                return replace(outcome, ending=Ending.UNSAVED, detail=f"{error}; {kept}", head=None)
            self._pushed = True
        return outcome

    async def _patiently(self, action: Callable[[], _T], patience: float) -> _T:
        deadline, pause = time.monotonic() + patience, 0.25
        while True:
            try:
                return await asyncio.to_thread(action)
            except Outage:
                if self._is_unwanted() or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause := min(2 * pause, 10))

    def _is_unwanted(self) -> bool:
        return self._closed or self._host.stop_file(self.job.id).exists()

    def _tidy(self, *, delivered: bool) -> None:
        git, branch = self._host.remote.git, self.job.branch
        if not (branch and (tip := git.tip(branch))):
            return
        if not delivered and tip != self.job.start:
            self._say(f"its work was not delivered, and is kept on the branch {branch}")
        elif branch not in git.checkouts():
            git.run("update-ref", "-d", f"refs/heads/{branch}", tip, check=False)

    def _say(self, text: str) -> None:
        self._host.say(f"{label(self.job.task)} (job {self.job.id}): {text}.")
