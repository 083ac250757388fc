"""One job on a worker: fetch its code, give it a pane, keep its lease, push its work.

It outlives the activity that brought it. A retry of that activity, or a restarted worker, finds it again.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import tenacity
from temporalio.client import Client
from temporalio.client import WorkflowExecutionStatus as Status

from parallel_issues.agents import registry
from parallel_issues.config.settings import WORKERS_AGENT
from parallel_issues.errors import Outage, Refusal, UserError
from parallel_issues.model.job import STOP_DETAILS, AgentResult, Ending, JobStage, Outcome, Progress, Role, StoppedBy
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.runners.cluster import sealing, wire
from parallel_issues.runners.cluster.connection import describe_workflow
from parallel_issues.runners.cluster.host import Host
from parallel_issues.runners.cluster.refs import attempt_ref, worker_branch
from parallel_issues.runners.cluster.wire import JobRequest, JobResponse, Key, SealedMessage, unstarted
from parallel_issues.runners.cluster.withholding import fit_to_send
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runners.push_hook import LocalPushHook
from parallel_issues.structs import Struct, field, replace
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.text import label, one_line

_POLL = 0.15
_LONGEST_RENEWAL = 3
_RETRY_FETCH_FOR, _RETRY_PUSH_FOR = 60, 600
_LOG_DELIVERED = 256 << 10
_T = TypeVar("_T")


class AcceptedJob(Struct, frozen=True):
    """What a restarted worker needs to continue the job."""

    request: JobRequest = field(name="order")
    sender: Key
    gates: Mapping[str, str]


class HostedJob:
    def __init__(
        self, host: Host, local: LocalRunner, client: Client, accepted: AcceptedJob, all_jobs: Iterable["HostedJob"]
    ) -> None:
        self._host, self._local, self._accepted, self._all_jobs = host, local, accepted, all_jobs
        self._lease = accepted.request.lease
        job = accepted.request.job
        branch = worker_branch(host.name, job) if job.role is Role.BUILD else None
        self.job = replace(job, branch=branch, auto_approve=job.auto_approve and host.settings.auto_approve)
        self._handle = client.get_workflow_handle(job.id)
        self._renewed_at: float | None = None  # when the server last said that the job is still ours
        self._workflow_closed = False
        self._pushed = False  # all of its work
        self.started = self._local.peek(job.id) is not None
        self.progress = Progress(JobStage.PREPARING, "fetching its code", time.time())
        self._began = time.monotonic()
        self.response = asyncio.create_task(self._respond())

    @property
    def has_pane(self) -> bool:
        working = self.progress.stage is not JobStage.CHECKING and not self.response.done()
        return self.started and bool(self.job.role) and working

    @property
    def lease_expired(self) -> bool:
        return time.monotonic() - (self._renewed_at or self._began) > self._lease

    async def run(self) -> None:
        """Renew the lease while the workflow is open. Returns once that has closed and the job has ended."""
        while (workflow := await describe_workflow(self._handle)) and workflow.status is Status.RUNNING:
            self._renewed_at = time.monotonic()
            self._local.renew(self.job.id)
            await asyncio.wait([self.response], timeout=min(self._lease / 6, _LONGEST_RENEWAL))
            if self.response.done():
                await asyncio.sleep(0.5)
        self._workflow_closed = True
        self._local.stop(self.job.id)
        await self.response
        delivered = self._pushed and workflow is not None and workflow.status is Status.COMPLETED
        await asyncio.to_thread(self._remove_branch, delivered=delivered)

    async def _respond(self) -> SealedMessage:
        try:
            response = await self._run_job()
        except Exception as error:  # the worker goes on with its other jobs, and the orchestrator is told
            detail = one_line(f"the worker {self._host.name} failed: {error}", 400)
            self._local.stop(self.job.id)
            response = JobResponse(Outcome(Ending.CRASHED, detail, agent_started=self.started))
        outcome = self._host.mask.record(response.outcome)
        self._say(f"ended as {outcome.ending}" + (f" ({outcome.detail})" if outcome.detail else ""))
        file = self._local.log_file(self.job.id)
        offset = max(file.stat().st_size - _LOG_DELIVERED, 0) if file.exists() else 0
        log = self._host.read_log(self._local, self.job.id, offset, _LOG_DELIVERED)
        response = replace(response, outcome=outcome, gates=self._accepted.gates, log=log, log_offset=offset)
        message = self._seal(response)
        if len(message.sealed) > sealing.LARGEST_SEALED:
            result = AgentResult(outcome.result.summary[:10_000], problem="it is too large for Temporal to carry")
            result = replace(result, title=outcome.result.title[:300], description=outcome.result.description[:25_000])
            gates = tuple(replace(gate, output=gate.output[-2000:]) for gate in outcome.gates)
            message = self._seal(replace(response, outcome=replace(outcome, result=result, gates=gates)))
        return message

    def _seal(self, response: JobResponse) -> SealedMessage:
        return sealing.seal(response, self.job, self._host.key, self._accepted.sender)

    async def _run_job(self) -> JobResponse:
        job = self.job
        if self.started:
            self._say("taken up again")
        elif refused := await self._launch():
            return refused
        while not isinstance(seen := await asyncio.to_thread(self._local.observe, job.id), Outcome):
            self.progress = seen or self.progress
            if self._must_stop():
                self._local.stop(job.id)
            await asyncio.sleep(_POLL)
        self.progress = replace(self.progress, stage=JobStage.CHECKING, activity="sending its work")
        return JobResponse(await self._send_work(seen))

    async def _launch(self) -> JobResponse | None:
        """Start the job. Returns a response only if it cannot start."""
        job, host = self.job, self._host
        if job.agent == WORKERS_AGENT and job.agent not in host.settings.agents:
            job = replace(job, agent=host.settings.agent)
        asked = replace(host.settings, agent=job.agent, auto_approve=job.auto_approve or job.role is not Role.BUILD)
        if job.role and (problem := registry.problem(job.agent, asked)):
            return JobResponse(unstarted(Ending.NO_WORKTREE, problem))
        try:
            found = await self._retry(lambda: host.remote.fetch_ref(attempt_ref(job)), _RETRY_FETCH_FOR)
        except (Outage, Refusal) as error:
            return JobResponse(unstarted(Ending.LOST, str(error)), unfit=isinstance(error, Refusal))
        if found != job.start:
            detail = f"the job's code is not on the remote of {host.name}, which serves {host.repository}"
            return JobResponse(unstarted(Ending.LOST, detail), unfit=True)
        while not (self._may_start() or self._must_stop()):
            self.progress = replace(self.progress, activity="waiting for a free pane")
            await asyncio.sleep(_POLL)
        if self._must_stop():
            return JobResponse(wire.STOPPED_BEFORE_START)
        self.started = True
        self._say(f"started ({job.role or 'check'})")
        try:
            async with host.tmux_lock:
                await asyncio.to_thread(self._local.start, job)
        except UserError as error:
            return JobResponse(unstarted(Ending.NO_WORKTREE, str(error)))
        return None

    async def _send_work(self, outcome: Outcome) -> Outcome:
        job, head = self.job, outcome.head
        kept = f"its work is kept on {self._host.name}, on the branch {job.branch}"
        lapsed = outcome.ending is Ending.LOST and outcome.stopped_by is StoppedBy.LEASE
        detail = STOP_DETAILS[StoppedBy.LEASE] + (f"; {kept}" if head else "")
        lost = replace(outcome, ending=Ending.LOST, detail=detail, head=None, stopped_by=StoppedBy.LEASE)
        if lapsed or self._workflow_closed:
            return lost
        outcome = await asyncio.to_thread(fit_to_send, self._host.remote, self._host.settings, job, outcome)
        if outcome.withheld:
            files = tuple(objection.path for objection in outcome.withheld)
            outcome = replace(outcome, notices=(*outcome.notices, Notice(NoticeKind.WITHHELD, files, kept)))
        if (head := outcome.head) and head != job.start:
            try:
                await self._pass_push_hook(head)
                # The orchestrator removes the ref of a job that it has given up, and then this cannot go through.
                push = self._host.remote.push
                if not await self._retry(lambda: push(head, attempt_ref(job), expect=job.start), _RETRY_PUSH_FOR):
                    return lost
            except (Outage, Refusal) as error:
                return replace(outcome, ending=Ending.UNSAVED, detail=f"{error}; {kept}", head=None)
            self._pushed = not outcome.withheld
        return outcome

    async def _pass_push_hook(self, head: str) -> None:
        hook = LocalPushHook(self._host.remote, self._local, has_setup=False)  # only one that this clone has installed
        job = replace(self.job, start=head, prompt="")
        while True:
            async with self._host.tmux_lock:
                outcome = await asyncio.to_thread(hook.verdict, job, attempt_ref(job), self.job.start)
            if outcome:
                break
            await asyncio.sleep(_POLL)
        said = [gate.output for gate in outcome.gates if not gate.passed]
        if said or outcome.ending is not Ending.DONE:
            raise Refusal(f"the pre-push hook refused it: {one_line(said[0][-300:] if said else outcome.detail, 300)}")

    async def _retry(self, action: Callable[[], _T], seconds: float) -> _T:
        """Run `action` on a thread, again after each Outage, until `seconds` have passed or the job must stop."""
        return await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, Outage) and not self._must_stop()),
            wait=tenacity.wait_exponential(multiplier=0.5, max=10),
            stop=tenacity.stop_after_delay(seconds),
            reraise=True,
        )(asyncio.to_thread, action)

    def _may_start(self) -> bool:
        # Two runs may both have seen the same free pane.
        has_room = not self.job.role or sum(each.has_pane for each in self._all_jobs) < self._host.settings.panes
        return has_room and self._renewed_at is not None and not self.lease_expired

    def _must_stop(self) -> bool:
        return self._workflow_closed or self._host.stop_file(self.job.id).exists()

    def _remove_branch(self, *, delivered: bool) -> None:
        git, branch = self._host.remote.git, self.job.branch
        if not (branch and (tip := git.tip(branch))):
            return
        if not delivered and tip != self.job.start:
            self._say(f"its work was not delivered, and is kept on the branch {branch}")
        elif branch not in UserCheckout(git.root).checkouts():
            git.run("update-ref", "-d", f"refs/heads/{branch}", tip, check=False)

    def _say(self, text: str) -> None:
        self._host.say(f"{label(self.job.task)} (job {self.job.id}): {text}.")
