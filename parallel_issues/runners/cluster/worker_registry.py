"""The workers that serve a repository, kept up to date by asking each of them."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import tenacity
from temporalio.client import Client
from temporalio.exceptions import TemporalError

from parallel_issues.errors import Outage
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT, Endpoint
from parallel_issues.runners.cluster.repository_identity import RepositoryIdentity
from parallel_issues.runners.cluster.wire import BadMessage, WorkerInfo, WorkerQuery
from parallel_issues.structs import Struct, field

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
    excluded_start: float | None = None
    answered_at: float = 0  # by the monotonic clock
    clock_offset: float = 0  # what to add to a time by its clock to get ours
    silence: float = 0  # seconds without an answer, counted only while the server answers and we are not suspended
    asked: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def name(self) -> str:
        return worker_name(self.queue)

    def info_if_available(self) -> WorkerInfo | None:
        info = self.info
        if info and self.silence < _AWAY and not info.draining and info.started_at != self.excluded_start:
            return info
        return None

    def exclude(self) -> None:
        """Give it no more jobs until it is started again."""
        self.excluded_start = self.info.started_at if self.info else None


class WorkerRegistry:
    """Lives on one event loop. Other threads may read it."""

    def __init__(
        self,
        endpoint: Endpoint,
        repository: RepositoryIdentity,
        run_id: str,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self.endpoint = endpoint
        self.fault: str | None = None
        self.workers: dict[str, KnownWorker] = {}
        self._repository = repository
        self._query = WorkerQuery(run_id)
        self._on_change = on_change
        self._client: Client | None = None
        self._pollers: dict[str, asyncio.Task[None]] = {}
        self._watched: set[str] = set()
        self._only: Callable[[str], bool] = bool
        self._listing: asyncio.Task[None] | None = None

    async def client(self) -> Client:
        if self._client is None:
            self._client = await self.endpoint.connect()
        return self._client

    async def open(self, only: Callable[[str], bool] = bool) -> None:
        """Returns once each worker has been asked, or with a `fault`. `only` chooses among them by queue."""
        self._only = only
        await tenacity.AsyncRetrying(
            retry=lambda _: self.fault is not None,
            wait=tenacity.wait_fixed(0.5),
            stop=tenacity.stop_after_delay(_CONNECT_FOR),
            retry_error_callback=lambda _: None,
        )(self._list)
        self._listing = asyncio.create_task(self._keep_listing())
        for worker in tuple(self.workers.values()):
            await worker.asked.wait()

    def close(self) -> None:
        for task in filter(None, (self._listing, *self._pollers.values())):
            task.cancel()

    def watch(self, queue: str) -> KnownWorker:
        """Keep asking this one even if its presence workflow closes, as it has a job of ours."""
        self._watched.add(queue)
        return self._add(queue)

    def available(self, answered_within: float = math.inf) -> list[WorkerInfo]:
        """Those that are up and take jobs."""
        workers = [
            each for each in tuple(self.workers.values()) if each.answered_at > time.monotonic() - answered_within
        ]
        return [info for each in workers if (info := each.info_if_available())]

    def problems(self) -> list[str]:
        """A sentence on each worker that is up but cannot be used."""
        return [f"The worker {each.name} {each.problem}." for each in tuple(self.workers.values()) if each.problem]

    async def terminate(self, job_ids: Iterable[str]) -> None:
        """Close the jobs' workflows, so that their workers stop them. It is tried once."""
        for job_id in job_ids:
            with suppress(Outage, TemporalError):
                await (await self.client()).get_workflow_handle(job_id).terminate(rpc_timeout=RPC_LIMIT)

    def _add(self, queue: str) -> KnownWorker:
        if queue not in self.workers:
            self.workers[queue] = KnownWorker(queue)
            self._pollers[queue] = asyncio.create_task(self._keep_asking(self.workers[queue]))
        return self.workers[queue]

    async def _keep_listing(self) -> None:
        while True:
            await asyncio.sleep(_LIST_EVERY)
            await self._list()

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
        queues = set(filter(self._only, queues))
        for queue in queues:
            self._add(queue)
        # A presence workflow that has timed out is soon opened again, and its worker answers meanwhile.
        for queue in self.workers.keys() - queues - self._watched:
            if self.workers[queue].silence:
                del self.workers[queue]
                self._pollers.pop(queue).cancel()

    async def _keep_asking(self, worker: KnownWorker) -> None:
        while True:
            began = time.monotonic()
            answered = await self._ask(worker)
            worker.asked.set()
            self._on_change()
            await asyncio.sleep(_ASK_UNUSABLE_EVERY if worker.problem else ASK_EVERY)
            if not (answered or self.fault):
                worker.silence += min(time.monotonic() - began, RPC_LIMIT.total_seconds() + 2 * ASK_EVERY)

    async def _ask(self, worker: KnownWorker) -> bool:
        info = None
        try:
            with suppress(Outage):
                info = await ask(await self.client(), worker.queue, self._query, WorkerInfo)
        except BadMessage as error:
            worker.info, worker.problem = None, f"is refused: {error}"
            return False
        if info is None:
            return False
        if not info.repository.is_same(self._repository):
            worker.info, worker.problem = None, f"serves another repository ({info.repository})"
            return False
        worker.info, worker.problem = info.by_our_clock(), None
        worker.clock_offset = info.clock_offset
        worker.answered_at = time.monotonic()
        worker.silence = 0
        return True


class WorkerListing(Struct, frozen=True):
    available: tuple[WorkerInfo, ...]
    problems: tuple[str, ...]  # on the workers that are up but cannot be used
    fault: str | None

    def with_agent(self, agent: str) -> list[WorkerInfo]:
        return [info for info in self.available if info.has_agent(agent)]


async def list_workers(endpoint: Endpoint, repository: RepositoryIdentity) -> WorkerListing:
    """Ask each worker once."""
    registry = WorkerRegistry(endpoint, repository, "listing")
    await registry.open()
    registry.close()
    infos = sorted(registry.available(), key=lambda info: info.name)
    return WorkerListing(tuple(infos), tuple(registry.problems()), registry.fault)
