"""Which worker gets a job."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping

from parallel_issues.model.job import Job
from parallel_issues.runners.cluster.wire import WorkerInfo
from parallel_issues.runners.cluster.worker_registry import FRESH, KnownWorker, WorkerRegistry


def able(roster: WorkerRegistry, job: Job, gates: Mapping[str, str]) -> list[tuple[KnownWorker, WorkerInfo]]:
    """An agent's job needs that agent, and a check needs the run's own gates."""
    return [
        (member, card)
        for member, card in roster.offers()
        if (job.agent.casefold() in card.agents if job.role else card.gates == gates)
    ]


def choose(
    candidates: Iterable[tuple[KnownWorker, WorkerInfo]], job: Job, busy: Counter[str], last_desk: str | None
) -> tuple[KnownWorker, WorkerInfo] | None:
    """The least loaded, unless the conversation to take up is on one with room. A check needs no pane."""

    def load(member: KnownWorker, card: WorkerInfo) -> float:
        return (busy[member.desk] + card.taken) / max(card.panes, 1)

    fresh = [each for each in candidates if time.monotonic() - each[0].answered_at < FRESH]
    free = [each for each in fresh if not job.role or load(*each) < 1]
    wanted = last_desk if job.session else None
    return min(free, key=lambda each: (each[0].desk != wanted, load(*each), each[1].name), default=None)


def panes(roster: WorkerRegistry, agent: str, busy: Counter[str]) -> int:
    """A worker that drains or is away counts for what it still runs, so that its jobs keep no other pane idle."""
    offered = {member.desk: card.panes for member, card in roster.offers() if agent.casefold() in card.agents}
    return sum(offered.values()) + sum(count for desk, count in busy.items() if desk not in offered)
