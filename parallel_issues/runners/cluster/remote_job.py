"""The orchestrator's side of one job: place it, send it, and take in its outcome.

It can be started again after any step, and continues from the job's records.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import tenacity
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.model.job import LASTING_REFUSALS, Ending, GateResult, Job, JobStage, Outcome, Progress, Role
from parallel_issues.runners.cluster import refs, sealing, wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT, describe_workflow, through_outages
from parallel_issues.runners.cluster.job_folder import Ended, Placement, RemoteJobFolder
from parallel_issues.runners.cluster.wire import BadMessage, JobRequest, JobResponse, SealedMessage, unstarted
from parallel_issues.runners.cluster.withholding import refuse_secrets
from parallel_issues.runners.cluster.worker_registry import KnownWorker, WorkerRegistry, worker_name
from parallel_issues.structs import Struct, field, replace
from parallel_issues.supervisor import records
from parallel_issues.system.remote import Remote
from parallel_issues.text import duration

_POLL = 0.1
_GRACE = 3  # seconds beyond the lease, for the worker's supervisor to end the agent before another starts
_FORGOTTEN = "the Temporal server no longer knows the job"
_T = TypeVar("_T")


class ClusterContext(Struct):
    """What the remote jobs of a run share."""

    registry: WorkerRegistry
    remote: Remote
    settings: Settings
    clone_key: str
    say: Callable[[str], None]
    jobs: dict[str, "RemoteJob"]
    last_queue: dict[str, str] = field(default_factory=dict)  # of each task's builder
    failed_setups: set[tuple[str, str]] = field(default_factory=set)  # task and queue

    def busy_panes(self) -> Counter[str]:
        """By queue."""
        jobs = tuple(self.jobs.values())
        return Counter(job.placement.queue for job in jobs if job.placement and job.has_pane)


class RemoteJob:
    def __init__(self, cluster: ClusterContext, job: Job, folder: RemoteJobFolder) -> None:
        self.placement = folder.placement()
        self.outcome: Outcome | None = None
        self.fault: Exception | None = None  # for the runner's `observe` to raise
        self._job, self._folder = job, folder
        self._cluster, self._registry = cluster, cluster.registry
        self._key = sealing.job_key(cluster.clone_key, job.id)
        self._progress = Progress(JobStage.PREPARING, "sending its code to the remote", time.time())

    @property
    def has_pane(self) -> bool:
        return bool(self._job.role) and not self.outcome and self.progress().stage is not JobStage.CHECKING

    def progress(self) -> Progress:
        if not self.placement:
            return self._progress
        worker = self._registry.workers.get(self.placement.queue)
        if worker and worker.info:
            self._progress = worker.info.jobs.get(self._job.id, self._progress)
        progress = replace(self._progress, host=self.placement.worker)
        if worker and worker.silence:
            return replace(progress, activity=f"{progress.host} has not answered for {duration(worker.silence)}")
        return progress

    async def run(self) -> None:
        try:
            placed = self.placement or await self._place()
            ended = Ended(placed) if isinstance(placed, Outcome) else await self._run_on(placed)
            ended = replace(ended, outcome=replace(ended.outcome, ended_at=time.time()))
            self._folder.save(ended)
        except Exception as error:  # `observe` raises it where it can be dealt with
            self.fault = error
            return
        self.outcome = records.upgraded(ended.outcome)
        with suppress(Outage, Refusal):  # the runner's `close` tries again
            await asyncio.to_thread(refs.remove, self._cluster.remote, self._job, self.outcome.head)

    async def _place(self) -> Placement | Outcome:
        """An outcome if the job goes to no worker."""
        folder = self._folder
        if folder.stop.exists() and not folder.was_placed():
            return wire.STOPPED_BEFORE_START
        # Its records may be damaged or gone, so the server is asked whether a worker has it already.
        client = await self._retry(self._registry.client)
        if workflow := await describe_workflow(client.get_workflow_handle(self._job.id)):
            return self._record(Placement(workflow.task_queue, worker_name(workflow.task_queue), None, self._key))
        if folder.sent.exists():
            return await self._give_up(self._lost(_FORGOTTEN), None)
        try:
            await self._retry(asyncio.to_thread, self._push_start)
        except Refusal as error:
            return unstarted(Ending.NO_WORKTREE, f"its code cannot reach a worker: {error}")
        return await self._wait_for_worker()

    def _push_start(self) -> None:
        remote, ref = self._cluster.remote, refs.attempt_ref(self._job)
        refuse_secrets(remote, self._cluster.settings, self._job)
        if not (self._folder.stop.exists() or remote.push(self._job.start, ref, expect=None)):
            raise Refusal(f"{ref} is already on {remote.name}, with another commit")

    async def _wait_for_worker(self) -> Placement | Outcome:
        job, cluster = self._job, self._cluster
        wanted = f'the agent "{job.agent}"' + (" and a sandbox" if job.sandbox else "")
        deadline = time.monotonic() + cluster.settings.lease
        while not self._folder.stop.exists():
            candidates = self._registry.able_to_run(job, cluster.settings.check)
            # A worker that fails at once always has room, and would use up the task's retries.
            untried = [each for each in candidates if (job.task, each.queue) not in cluster.failed_setups]
            last_queue = cluster.last_queue.get(job.task)
            if chosen := self._registry.choose(untried or candidates, job, cluster.busy_panes(), last_queue):
                self._progress = replace(self._progress, activity=f"going to {chosen.name}")
                return self._record(Placement(chosen.queue, chosen.name, chosen.key, self._key))
            if not (candidates or job.role):
                return unstarted(Ending.LOST, "the worker that could run the check has gone")
            # The run waits for its builder, but not without end for a reviewer that no worker has.
            if candidates or not self._registry.available or job.agent == cluster.settings.agent:
                deadline = time.monotonic() + cluster.settings.lease
            elif time.monotonic() > deadline:
                return unstarted(Ending.NO_WORKTREE, f"no worker has {wanted}")
            needed = "a free pane" if candidates else f"a worker that has {wanted}"
            self._progress = replace(self._progress, activity=f"waiting for {needed}")
            await asyncio.sleep(_POLL)
        return wire.STOPPED_BEFORE_START

    def _record(self, placement: Placement) -> Placement:
        self._folder.save(placement)
        self.placement = placement
        if self._job.role is Role.BUILD:
            self._cluster.last_queue[self._job.task] = placement.queue
        return placement

    async def _run_on(self, placement: Placement) -> Ended:
        worker = self._registry.watch(placement.queue)
        client = await self._retry(self._registry.client)
        if placement.worker_key and not self._folder.sent.exists():
            request = JobRequest(self._job, self._cluster.settings.lease)
            message = sealing.seal(request, self._job, placement.key, placement.worker_key)
            if len(message.sealed) > sealing.LARGEST_SEALED:
                return Ended(unstarted(Ending.NO_WORKTREE, "its prompt is too large for Temporal to carry"))
            await self._retry(self._send, client, message, placement.queue)
        response = await self._wait_for_response(client, placement, worker)
        if isinstance(response, Outcome):
            return Ended(await self._give_up(response, placement.worker))
        return Ended(await self._receive(response, worker), response.log_offset)

    async def _send(self, client: Client, message: SealedMessage, queue: str) -> None:
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                wire.JOB_WORKFLOW, wire.pack(message), id=self._job.id, task_queue=queue, rpc_timeout=RPC_LIMIT,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )  # fmt: skip
        self._folder.sent.touch()

    async def _wait_for_response(self, client: Client, placed: Placement, worker: KnownWorker) -> JobResponse | Outcome:
        """The server settles the race between a late response and the end of the lease: a workflow closes only once."""
        handle = client.get_workflow_handle(self._job.id)
        result = asyncio.create_task(self._read_result(handle, placed))
        stop_sent = False
        while not result.done():
            with suppress(RPCError):  # it has closed, or the next round sends this again
                if worker.silence > self._cluster.settings.lease + _GRACE:
                    await handle.terminate(reason="its worker lost the lease", rpc_timeout=RPC_LIMIT)
                elif not stop_sent and self._folder.stop.exists():
                    await handle.signal("stop", rpc_timeout=RPC_LIMIT)
                    stop_sent = True
            await asyncio.wait([result], timeout=2 * _POLL)
        return result.result()

    async def _read_result(self, handle: WorkflowHandle[Any, Any], placement: Placement) -> JobResponse | Outcome:
        try:
            result = await through_outages(handle.result)()  # the registry reports an outage
            return sealing.unseal(wire.unpack(result, SealedMessage), placement.key, JobResponse)
        except BadMessage as error:
            return Outcome(Ending.CRASHED, f"the answer from {placement.worker} was refused: {error}")
        except WorkflowFailureError as error:
            if isinstance(refusal := error.cause.__cause__, ApplicationError):
                return unstarted(Ending.NO_WORKTREE, refusal.message)
            return self._lost(f"the worker {placement.worker} lost its lease")
        except RPCError:
            return self._lost(_FORGOTTEN)

    async def _receive(self, response: JobResponse, worker: KnownWorker) -> Outcome:
        job, cluster, outcome = self._job, self._cluster, response.outcome
        name = worker_name(worker.queue)
        if response.unfit:
            worker.excluded_start = worker.info.started_at if worker.info else None
            cluster.say(f"The worker {name} gets no more jobs: {outcome.detail}. Put that right, then start it again.")
        elif outcome.ending is Ending.LOST and not outcome.head:
            cluster.say(f"Task {job.task} was interrupted on {name}: {outcome.detail}.")
        outcome = await self._retry(asyncio.to_thread, refs.fetch_work, cluster.remote, job, outcome)
        self._folder.log.write_bytes(response.log)
        if outcome.ending is Ending.NO_WORKTREE:
            cluster.failed_setups.add((job.task, worker.queue))
        if outcome.ending in (Ending.NO_WORKTREE, *LASTING_REFUSALS):  # which must be put right on that machine
            outcome = replace(outcome, detail=f"{outcome.detail} (on the worker {name})".lstrip())
        gates = tuple(self._renamed_if_different(gate, response, name) for gate in outcome.gates)
        kept = outcome.kept_worktree and f"{name}:{outcome.kept_worktree}"
        outcome = replace(outcome, notices=tuple(notice.on_worker(name) for notice in outcome.notices))
        return replace(outcome, gates=gates, host=name, kept_worktree=kept, reset_at=reset_time_here(outcome))

    def _renamed_if_different(self, gate: GateResult, response: JobResponse, worker: str) -> GateResult:
        """A pass counts for the run's gate of that name only if the command was the same."""
        ours = wire.digests(self._cluster.settings.check).get(gate.name)
        differs = gate.passed and ours is not None and ours != response.gates.get(gate.name)
        return replace(gate, name=f"{gate.name} on {worker}") if differs else gate

    async def _give_up(self, outcome: Outcome, worker: str | None) -> Outcome:
        """Complete the outcome of a job that has no readable response, with where its work is."""
        job, detail = self._job, outcome.detail
        if job.role is Role.BUILD and outcome.agent_started:
            if saved := await self._retry(asyncio.to_thread, refs.keep_unclaimed_work, self._cluster.remote, job):
                detail += f"; the work that it sent is kept here, on the branch {saved}"
            elif worker:
                detail += f"; any work is kept on {worker}, on the branch {refs.worker_branch(worker, job)}"
        if outcome.ending is Ending.LOST:
            self._cluster.say(f"Task {job.task}: {detail}.")
        return replace(outcome, detail=detail, host=worker)

    async def _retry(self, step: Callable[..., Awaitable[_T]], *arguments: object) -> _T:
        """Without limit: the engine hears of each outage through `fault`, and decides how long is too long."""

        def report(state: tenacity.RetryCallState) -> None:
            if state.outcome and (error := state.outcome.exception()):
                self.fault = Outage(self._registry.endpoint.describe(error))

        result: _T = await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type((Outage, RPCError)),
            wait=tenacity.wait_exponential(multiplier=0.5, max=5),
            before_sleep=report,
        )(step, *arguments)
        self.fault = None
        return result

    def _lost(self, detail: str) -> Outcome:
        return Outcome(Ending.LOST, detail, agent_started=bool(self._job.role))


def reset_time_here(outcome: Outcome) -> float | None:
    """A usage limit lasts no longer than it had left on the worker, whose clock may be ahead of ours."""
    return outcome.reset_at and outcome.reset_at - max(outcome.ended_at - time.time(), 0)
