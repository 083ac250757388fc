"""The workers that serve a repository, kept up to date by asking each of them."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from temporalio.client import Client
from temporalio.exceptions import TemporalError

from parallel_issues.errors import Outage
from parallel_issues.runners.cluster import wire
from parallel_issues.runners.cluster.connection import RPC_LIMIT, Endpoint
from parallel_issues.runners.cluster.repository_identity import RepositoryIdentity
from parallel_issues.runners.cluster.wire import BadMessage, WorkerInfo, WorkerQuery
from parallel_issues.structs import Struct, field

ASK_EVERY, ASK_STRANGERS_EVERY, LIST_EVERY = 0.5, 10, 1
FRESH = 2  # a job goes only to a worker that has answered within this many seconds
_AWAY = 6  # seconds of silence after which a worker's panes no longer count
_CONNECTING_PATIENCE = 4
_T = TypeVar("_T")


def desk_id(name: str, public_key: str) -> str:
    """Also the worker's task queue. With the key, because clones of any repository may pick the same name."""
    return f"{wire.DESK}/{name}/{public_key[:16]}"


async def ask(client: Client, desk: str, question: WorkerQuery, kind: type[_T]) -> _T | None:
    """None if the worker does not answer."""
    try:
        async with asyncio.timeout(RPC_LIMIT.total_seconds()):
            answer = await client.get_workflow_handle(desk).query("ask", wire.pack(question), rpc_timeout=RPC_LIMIT)
    except (TemporalError, TimeoutError):
        return None
    return wire.unpack(answer, kind)


class KnownWorker(Struct):
    desk: str
    card: WorkerInfo | None = None  # the last that it gave, if it serves us
    problem: str | None = None  # why it gets no job
    shunned_start: float | None = None
    answered_at: float = 0
    silence: float = 0  # counted only while the server answers and we are awake
    asked: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def name(self) -> str:
        return self.desk.removeprefix(f"{wire.DESK}/").partition("/")[0]

    @property
    def shunned(self) -> bool:
        return self.card is not None and self.card.started_at == self.shunned_start

    def shun(self) -> None:
        """Until it is started again."""
        self.shunned_start = self.card.started_at if self.card else None

    @property
    def offer(self) -> WorkerInfo | None:
        """Its card, if it is up and takes jobs."""
        up = not self.shunned and self.silence < _AWAY
        return self.card if up and self.card and not self.card.draining else None


class WorkerRegistry:
    """Lives on one event loop. Other threads may read it."""

    def __init__(
        self,
        endpoint: Endpoint,
        repository: RepositoryIdentity,
        run_id: str,
        on_news: Callable[[], None] = lambda: None,
    ) -> None:
        self.endpoint = endpoint
        self.fault: str | None = None
        self.members: dict[str, KnownWorker] = {}
        self._repository = repository
        self._question = WorkerQuery(run_id)
        self._on_news = on_news
        self._client: Client | None = None
        self._watches: dict[str, asyncio.Task[None]] = {}
        self._wanted: set[str] = set()
        self._only: Callable[[str], bool] = bool
        self._listing: asyncio.Task[None] | None = None

    async def client(self) -> Client:
        if self._client is None:
            self._client = await self.endpoint.connect()
        return self._client

    async def open(self, only: Callable[[str], bool] = bool) -> None:
        """Returns once every worker, or `only` those at some desks, has had its chance to answer, or with a `fault`."""
        self._only = only
        deadline = time.monotonic() + _CONNECTING_PATIENCE
        await self._list()
        while self.fault and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
            await self._list()
        self._listing = asyncio.create_task(self._keep_listing())
        for member in tuple(self.members.values()):
            await member.asked.wait()

    def close(self) -> None:
        for task in filter(None, (self._listing, *self._watches.values())):
            task.cancel()

    def watch(self, desk: str) -> KnownWorker:
        """Keep asking this one even if its desk closes: it has a job of ours."""
        self._wanted.add(desk)
        return self._enrol(desk)

    def offers(self) -> list[tuple[KnownWorker, WorkerInfo]]:
        return [(member, card) for member in tuple(self.members.values()) if (card := member.offer)]

    def _enrol(self, desk: str) -> KnownWorker:
        if desk not in self.members:
            self.members[desk] = KnownWorker(desk)
            self._watches[desk] = asyncio.create_task(self._keep_asking(self.members[desk]))
        return self.members[desk]

    async def _keep_listing(self) -> None:
        while True:
            await asyncio.sleep(LIST_EVERY)
            await self._list()

    async def _list(self) -> None:
        query = f"WorkflowType = '{wire.DESK}' AND ExecutionStatus = 'Running'"
        try:
            client = await self.client()
            async with asyncio.timeout(RPC_LIMIT.total_seconds()):
                desks = {found.id async for found in client.list_workflows(query, rpc_timeout=RPC_LIMIT)}
        except (Outage, TemporalError, TimeoutError) as error:
            self.fault = self.endpoint.complaint(error)
            return
        self.fault, desks = None, set(filter(self._only, desks))
        for desk in desks:
            self._enrol(desk)
        # A desk that has run out is soon opened again, and its worker answers meanwhile.
        for desk in self.members.keys() - desks - self._wanted:
            if self.members[desk].silence:
                del self.members[desk]
                self._watches.pop(desk).cancel()

    async def _keep_asking(self, member: KnownWorker) -> None:
        while True:
            began = time.monotonic()
            answered = await self._ask(member)
            member.asked.set()
            self._on_news()
            await asyncio.sleep(ASK_STRANGERS_EVERY if member.problem and not member.card else ASK_EVERY)
            if not (answered or self.fault):
                member.silence += min(time.monotonic() - began, RPC_LIMIT.total_seconds() + 2 * ASK_EVERY)

    async def _ask(self, member: KnownWorker) -> bool:
        card = None
        try:
            with suppress(Outage):
                card = await ask(await self.client(), member.desk, self._question, WorkerInfo)
        except BadMessage as error:
            member.card, member.problem = None, f"is refused: {error}"
            return False
        if card is None:
            return False
        if not card.repository.is_same(self._repository):
            member.card, member.problem = None, f"serves another repository ({card.repository})"
            return False
        member.card, member.problem, member.silence, member.answered_at = card, None, 0, time.monotonic()
        return True


class WorkerListing(Struct, frozen=True):
    available: tuple[WorkerInfo, ...]
    problems: tuple[str, ...]  # on the workers that are up but of no use
    fault: str | None

    def with_agent(self, agent: str) -> list[WorkerInfo]:
        return [card for card in self.available if agent.casefold() in card.agents]


async def list_workers(endpoint: Endpoint, repository: RepositoryIdentity) -> WorkerListing:
    """One look at the workers."""
    roster = WorkerRegistry(endpoint, repository, "survey")
    await roster.open()
    roster.close()
    remarks = [f"The worker {each.name} {each.problem}." for each in roster.members.values() if each.problem]
    cards = sorted((card for _, card in roster.offers()), key=lambda card: card.name)
    return WorkerListing(tuple(cards), tuple(remarks), roster.fault)
