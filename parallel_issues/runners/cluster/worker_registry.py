"""The workers that serve a repository, kept up to date by asking each of them, and which of them gets a job."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

import tenacity
from temporalio.client import Client
from temporalio.exceptions import TemporalError

from parallel_issues.config.settings import Gate
from parallel_issues.errors import Outage
from parallel_issues.model.job import Job
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT, Endpoint
from parallel_issues.runners.cluster.repository_identity import RepositoryIdentity
from parallel_issues.runners.cluster.wire import BadMessage, WorkerInfo, WorkerQuery
from parallel_issues.structs import Struct
from parallel_issues.text import listing

ASK_EVERY = 0.5
_ASK_UNUSABLE_EVERY = 10
_LIST_EVERY = 1
FRESH = 2  # a job goes only to a worker that has answered within this many seconds
_AWAY = 6  # seconds of silence after which a worker's panes no longer count
_CONNECT_FOR = 4
_T = TypeVar("_T")


def worker_name(queue: str) -> str:
    return queue.removeprefix(f"{wire.PRESENCE_WORKFLOW}/").partition("/")[0]


async def ask(client: Client, queue: str, query: WorkerQuery, kind: type[_T]) -> _T | None:
    """None if the worker does not answer."""
    try:
        async with asyncio.timeout(RPC_LIMIT.total_seconds()):
            answer = await client.get_workflow_handle(queue).query("ask", wire.pack(query), rpc_timeout=RPC_LIMIT)
    except (TemporalError, TimeoutError):
        return None
    return wire.unpack(answer, kind)


class KnownWorker(Struct):
    queue: str
    info: WorkerInfo | None = None  # its last answer, if it serves our repository
    problem: str | None = None  # why it gets no job
    excluded_start: float | None = None  # it gets no more jobs until it is started again
    answered_at: float = 0  # by the monotonic clock
    silence: float = 0  # seconds without an answer, counted only while the server answers and we are not suspended
    has_our_job: bool = False  # so it is asked even after its presence workflow has closed
    poller: asyncio.Task[None] | None = None


class WorkerRegistry:
    """Lives on one event loop. Other threads may read it, as `workers` is replaced and never changed."""

    def __init__(self, endpoint: Endpoint, repository: RepositoryIdentity, run_id: str) -> None:
        self.endpoint = endpoint
        self.fault: str | None = None
        self.workers: dict[str, KnownWorker] = {}
        self._repository = repository
        self._query = WorkerQuery(run_id)
        self._client: Client | None = None

    async def client(self) -> Client:
        if self._client is None:
            self._client = await self.endpoint.connect()
        return self._client

    async def ask_once(self, only: Callable[[str], bool] = bool) -> None:
        """Find the workers and ask each, or set `fault`. `only` chooses among them by queue."""
        await tenacity.AsyncRetrying(
            retry=lambda _: self.fault is not None,
            wait=tenacity.wait_fixed(0.5),
            stop=tenacity.stop_after_delay(_CONNECT_FOR),
            retry_error_callback=lambda _: None,
        )(self._list)
        await asyncio.gather(*(self._ask(worker) for worker in self.workers.values() if only(worker.queue)))

    async def keep_current(self) -> None:
        while True:
            for worker in self.workers.values():
                worker.poller = worker.poller or asyncio.create_task(self._keep_asking(worker))
            await asyncio.sleep(_LIST_EVERY)
            await self._list()

    def watch(self, queue: str) -> KnownWorker:
        self.workers = {queue: KnownWorker(queue)} | self.workers
        self.workers[queue].has_our_job = True
        return self.workers[queue]

    @property
    def available(self) -> list[WorkerInfo]:
        """Those that are up and take jobs, by name."""
        up = (each for each in self.workers.values() if each.silence < _AWAY)
        infos = (each.info for each in up if each.info and each.info.started_at != each.excluded_start)
        return sorted((info for info in infos if not info.draining), key=lambda info: info.name)

    def with_agent(self, agent: str, *, confined: bool = False) -> list[WorkerInfo]:
        return [info for info in self._offering(confined) if agent.casefold() in info.agents]

    def able_to_run(self, job: Job, gates: Iterable[Gate]) -> list[WorkerInfo]:
        """An agent's job needs that agent, and a check needs the run's own gates."""
        if job.role:
            return self.with_agent(job.agent, confined=job.sandbox)
        return [info for info in self._offering(job.sandbox) if info.gates == wire.digests(gates)]

    def _offering(self, confined: bool) -> list[WorkerInfo]:
        return [info for info in self.available if info.can_confine or not confined]

    def choose(self, among: list[WorkerInfo], job: Job, busy: Counter[str], last: str | None) -> WorkerInfo | None:
        """The least loaded, unless the conversation to continue is on the `last` queue. A check needs no pane."""

        def load(info: WorkerInfo) -> float:
            return (busy[info.queue] + info.taken) / max(info.panes, 1)

        fresh = {queue for queue, each in self.workers.items() if time.monotonic() - each.answered_at < FRESH}
        free = [info for info in among if info.queue in fresh and (not job.role or load(info) < 1)]
        wanted = last if job.session else None
        return min(free, key=lambda info: (info.queue != wanted, load(info)), default=None)

    @property
    def problems(self) -> list[str]:
        """A sentence on each worker that is up but cannot be used."""
        unusable = (each for each in self.workers.values() if each.problem)
        return sorted(f"The worker {worker_name(each.queue)} {each.problem}." for each in unusable)

    def none_has(self, agent: str) -> str:
        theirs = "; ".join(f"{info.name} has {listing(info.agents, 10)}" for info in self.available[:10])
        return f'No worker has the agent "{agent}": {theirs}.'

    async def _list(self) -> None:
        query = f"WorkflowType = '{wire.PRESENCE_WORKFLOW}' AND ExecutionStatus = 'Running'"
        try:
            client = await self.client()
            async with asyncio.timeout(RPC_LIMIT.total_seconds()):
                queues = {found.id async for found in client.list_workflows(query, rpc_timeout=RPC_LIMIT)}
        except (Outage, TemporalError, TimeoutError) as error:
            self.fault = self.endpoint.describe(error)
            return
        self.fault = None
        # A presence workflow that has timed out is soon opened again, and its worker answers meanwhile.
        queues.update(queue for queue, each in self.workers.items() if each.has_our_job or not each.silence)
        self.workers = {queue: self.workers.get(queue) or KnownWorker(queue) for queue in queues}

    async def _keep_asking(self, worker: KnownWorker) -> None:
        while self.workers.get(worker.queue) is worker:
            began = time.monotonic()
            answered = await self._ask(worker)
            await asyncio.sleep(_ASK_UNUSABLE_EVERY if worker.problem else ASK_EVERY)
            if not (answered or self.fault):
                worker.silence += min(time.monotonic() - began, RPC_LIMIT.total_seconds() + 2 * ASK_EVERY)

    async def _ask(self, worker: KnownWorker) -> bool:
        try:
            info = await ask(self._client, worker.queue, self._query, WorkerInfo) if self._client else None
        except BadMessage as error:
            worker.info, worker.problem = None, f"is refused: {error}"
            return False
        if not info:
            return False
        if not info.repository.is_same(self._repository):
            worker.info, worker.problem = None, f"serves another repository ({info.repository})"
            return False
        worker.info, worker.problem = info, None
        worker.answered_at = time.monotonic()
        worker.silence = 0
        return True
