"""One job's way to a worker and back. It can be taken up again from any point, by what its entry holds."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.model.job import Ending, GateResult, Job, JobStage, Outcome, Progress, Role
from parallel_issues.runners.cluster import placing, wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT
from parallel_issues.runners.cluster.job_folder import Ended, Placement, RemoteJobFolder
from parallel_issues.runners.cluster.refs import attempt_ref, worker_branch
from parallel_issues.runners.cluster.wire import BadMessage, JobRequest, JobResponse, SealedMessage
from parallel_issues.runners.cluster.worker_registry import KnownWorker, WorkerRegistry
from parallel_issues.structs import Struct, field, replace
from parallel_issues.system.remote import Remote
from parallel_issues.text import duration

_LOOK_EVERY = 0.1
_GRACE = 3  # beyond the lease, for the worker's supervisor to end the agent before another starts
_T = TypeVar("_T")


class ClusterContext(Struct):
    """What the errands of a run share."""

    roster: WorkerRegistry
    remote: Remote
    settings: Settings
    say: Callable[[str], None]
    on_news: Callable[[], None]
    errands: dict[str, "RemoteJob"] = field(default_factory=dict)
    last_desk: dict[str, str] = field(default_factory=dict)  # of each task's builder
    failed_setups: set[tuple[str, str]] = field(default_factory=set)  # task and desk

    @property
    def gates(self) -> Mapping[str, str]:
        return wire.digests(self.settings.check)

    def busy(self) -> Counter[str]:
        errands = tuple(self.errands.values())
        return Counter(each.placement.desk for each in errands if each.placement and each.has_pane)


class RemoteJob:
    def __init__(self, dispatch: ClusterContext, job: Job, entry: RemoteJobFolder) -> None:
        self.job, self.entry = job, entry
        self.placement = entry.placement()
        self.outcome: Outcome | None = None
        self.fault: Exception | None = None  # for `observe` to raise
        self._dispatch, self._roster, self._remote = dispatch, dispatch.roster, dispatch.remote
        self._last = Progress(JobStage.PREPARING, "sending its code to the remote", time.time())

    @property
    def has_pane(self) -> bool:
        return bool(self.job.role) and not self.outcome and self.progress().stage is not JobStage.CHECKING

    def progress(self) -> Progress:
        if not self.placement:
            return self._last
        member = self._roster.members.get(self.placement.desk)
        if member and member.card:
            self._last = member.card.jobs.get(self.job.id, self._last)
        progress = replace(self._last, host=self.placement.worker)
        if member and member.silence:
            return replace(progress, activity=f"{member.name} has not answered for {duration(member.silence)}")
        return progress

    async def run(self) -> None:
        try:
            ended = await self._follow()
            self.entry.note(ended)
        except Exception as error:  # `observe` raises it where it can be dealt with
            self.fault = error
        else:
            self.outcome = ended.outcome
        self._dispatch.on_news()
        if self.outcome:
            with suppress(Outage, Refusal):  # `close` tries again
                await asyncio.to_thread(self._remove_ref)

    async def _follow(self) -> Ended:
        if not self.placement:
            try:
                await self._insist(lambda: asyncio.to_thread(self._send_code))
            except Refusal as error:
                return Ended(self._unstarted(Ending.NO_WORKTREE, f"its code cannot reach a worker: {error}"))
            if unplaced := await self._place():
                return Ended(unplaced)
        assert self.placement
        placement = self.placement
        member = self._roster.watch(placement.desk)
        if not self.entry.sent.exists():
            order = JobRequest(self.job, self._dispatch.settings.lease)
            envelope = wire.seal(order, self.job, placement.key, placement.worker_key)
            if len(envelope.sealed) > wire.LARGEST_SEALED:
                return Ended(self._unstarted(Ending.NO_WORKTREE, "its prompt is too large for Temporal to carry"))
            await self._insist(lambda: self._send(envelope, placement.desk))
        delivery = await self._await_delivery(placement, member)
        if isinstance(delivery, Outcome):
            return Ended(await self._give_up(delivery, placement))
        if delivery.unfit:
            member.shun()
            advice = "Put that right, then start it again."
            self._dispatch.say(f"The worker {member.name} gets no more jobs: {delivery.outcome.detail}. {advice}")
        elif delivery.outcome.ending is Ending.LOST and not delivery.outcome.head:
            self._dispatch.say(f"Task {self.job.task} was interrupted on {member.name}: {delivery.outcome.detail}.")
        outcome = await self._insist(lambda: asyncio.to_thread(self._take_work, delivery.outcome))
        self.entry.log.write_bytes(delivery.log)
        gates = tuple(self._as_ours(gate, delivery, placement.worker) for gate in outcome.gates)
        kept = outcome.kept_worktree and f"{placement.worker}:{outcome.kept_worktree}"
        if outcome.ending is Ending.NO_WORKTREE:
            self._dispatch.failed_setups.add((self.job.task, placement.desk))
        if outcome.ending in (Ending.NO_WORKTREE, Ending.NO_LOGIN):  # which must be put right on that machine
            outcome = replace(outcome, detail=f"{outcome.detail} (on the worker {placement.worker})".lstrip())
        outcome = replace(outcome, gates=gates, host=placement.worker, kept_worktree=kept, ended_at=time.time())
        return Ended(outcome, delivery.log_offset)

    async def _insist(self, step: Callable[[], Awaitable[_T]]) -> _T:
        """The engine hears of each passing fault, and decides how long is too long."""
        pause = 0.25
        while True:
            try:
                result = await step()
            except (Outage, RPCError) as error:
                self.fault = Outage(self._roster.endpoint.complaint(error))
                await asyncio.sleep(pause := min(2 * pause, 5))
            else:
                self.fault = None
                return result

    def _send_code(self) -> None:
        ref = attempt_ref(self.job)
        if not self.entry.stop.exists() and not self._remote.push(self.job.start, ref, expect=None):
            raise Refusal(f"{ref} is already on {self._remote.name}, with another commit")

    async def _place(self) -> Outcome | None:
        """Wait for room. An outcome if the job is to go nowhere."""
        job, dispatch = self.job, self._dispatch
        hopeful_at = time.monotonic()
        while not self.entry.stop.exists():
            candidates = placing.able(self._roster, job, dispatch.gates)
            # A worker that fails at once always has room, and would use up the task's retries.
            untried = [each for each in candidates if (job.task, each[0].desk) not in dispatch.failed_setups]
            candidates = untried or candidates
            if chosen := placing.choose(candidates, job, dispatch.busy(), dispatch.last_desk.get(job.task)):
                member, card = chosen
                self.entry.note(placement := Placement(member.desk, member.name, card.key, wire.new_key()))
                self._last = replace(self._last, activity=f"going to {member.name}")
                self.placement = placement
                if job.role is Role.BUILD:
                    dispatch.last_desk[job.task] = member.desk
                return None
            if not (candidates or job.role):
                return self._unstarted(Ending.LOST, "the worker that could run the check has gone")
            # The run waits for its builder, but not without end for a reviewer that nobody has.
            if candidates or not self._roster.offers() or job.agent == dispatch.settings.agent:
                hopeful_at = time.monotonic()
            elif time.monotonic() - hopeful_at > dispatch.settings.lease:
                return self._unstarted(Ending.NO_WORKTREE, f'no worker has the agent "{job.agent}"')
            lack = "a free pane" if candidates else f'a worker that has the agent "{job.agent}"'
            self._last = replace(self._last, activity=f"waiting for {lack}")
            await asyncio.sleep(_LOOK_EVERY)
        return self._unstarted(Ending.STOPPED, "stopped on request")

    async def _send(self, envelope: SealedMessage, desk: str) -> None:
        client = await self._roster.client()
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                wire.ATTEMPT, wire.pack(envelope), id=self.job.id, task_queue=desk, rpc_timeout=RPC_LIMIT,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )  # fmt: skip
        self.entry.sent.touch()

    async def _await_delivery(self, placement: Placement, member: KnownWorker) -> JobResponse | Outcome:
        """The server settles the race between a late delivery and the end of the lease: a workflow closes only once."""
        handle = (await self._insist(self._roster.client)).get_workflow_handle(self.job.id)
        result = asyncio.create_task(self._result(handle, placement))
        stopped = False
        try:
            while not result.done():
                with suppress(RPCError):  # it has closed, or we try again
                    if member.silence > self._dispatch.settings.lease + _GRACE:
                        await handle.terminate(reason="its worker lost the lease", rpc_timeout=RPC_LIMIT)
                    elif not stopped and self.entry.stop.exists():
                        await handle.signal("stop", rpc_timeout=RPC_LIMIT)
                        stopped = True
                await asyncio.wait([result], timeout=2 * _LOOK_EVERY)
            return result.result()
        finally:
            result.cancel()

    async def _result(self, handle: WorkflowHandle[Any, Any], placement: Placement) -> JobResponse | Outcome:
        while True:
            try:
                return wire.unseal(wire.unpack(await handle.result(), SealedMessage), placement.key, JobResponse)
            except BadMessage as error:
                return Outcome(Ending.CRASHED, f"the answer from {placement.worker} was refused: {error}")
            except WorkflowFailureError as error:
                if isinstance(refusal := error.cause.__cause__, ApplicationError):
                    return self._unstarted(Ending.NO_WORKTREE, refusal.message)
                return self._lost(f"the worker {placement.worker} lost its lease")
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    return self._lost("the Temporal server no longer knows the job")
                await asyncio.sleep(0.5)  # the roster reports the outage

    def _lost(self, why: str) -> Outcome:
        return Outcome(Ending.LOST, why, agent_started=bool(self.job.role))

    async def _give_up(self, outcome: Outcome, placement: Placement) -> Outcome:
        """For a job with no delivery that we can read."""
        job, why = self.job, outcome.detail
        if job.role is Role.BUILD and outcome.agent_started:
            if saved := await self._insist(lambda: asyncio.to_thread(self._rescue)):
                why += f"; the work that it sent is kept here, on the branch {saved}"
            else:
                why += f"; any work is kept on {placement.worker}, on the branch {worker_branch(placement.worker, job)}"
        if outcome.ending is Ending.LOST:
            self._dispatch.say(f"Task {job.task}: {why}.")
        return replace(outcome, detail=why, host=placement.worker, ended_at=time.time())

    def _rescue(self) -> str | None:
        """A worker drops its branch once it has delivered, so the ref that is about to go may be the only copy."""
        from parallel_issues.supervisor import saving

        job = self.job
        sent = self._remote.fetch_ref(attempt_ref(job))
        return saving.keep(self._remote.git, sent, job.branch) if job.branch and sent and sent != job.start else None

    def _take_work(self, outcome: Outcome) -> Outcome:
        job, git, head = self.job, self._remote.git, outcome.head
        if not (head and job.branch and job.role is Role.BUILD):
            return replace(outcome, head=None)
        if head != job.start and self._remote.fetch_ref(attempt_ref(job)) != head:
            return replace(outcome, ending=Ending.LOST, detail="its work is not on the remote", head=None, gates=())
        if (tip := git.tip(job.branch)) and not git.contains(head, tip):
            from parallel_issues.supervisor import saving

            if not saving.on_a_branch(git, tip, job.branch):
                saving.keep(git, tip, job.branch)
        git.set_branch(job.branch, head)
        return outcome

    def _as_ours(self, gate: GateResult, delivery: JobResponse, worker: str) -> GateResult:
        """A pass stands for the run's gate of that name only if the command was the same."""
        ours = self._dispatch.gates.get(gate.name)
        differs = gate.passed and ours is not None and ours != delivery.gates.get(gate.name)
        return replace(gate, name=f"{gate.name} on {worker}") if differs else gate

    def _remove_ref(self) -> None:
        ref, head = attempt_ref(self.job), self.outcome and self.outcome.head
        self._remote.delete({ref: head} if head else self._remote.refs(ref))

    def _unstarted(self, ending: Ending, detail: str) -> Outcome:
        return Outcome(ending, detail, agent_started=False, ended_at=time.time())
