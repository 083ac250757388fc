"""Which worker gets a job."""

from collections import Counter
from collections.abc import Iterable, Mapping

from parallel_issues.model.job import Job
from parallel_issues.runners.cluster.wire import WorkerInfo
from parallel_issues.runners.cluster.worker_registry import FRESH, WorkerRegistry


def able_to_run(registry: WorkerRegistry, job: Job, gates: Mapping[str, str]) -> list[WorkerInfo]:
    """An agent's job needs that agent, and a check needs the run's own gates."""
    if job.role:
        return [worker for worker in registry.available() if worker.has_agent(job.agent)]
    return [worker for worker in registry.available() if worker.gates == gates]


def choose_worker(
    registry: WorkerRegistry, candidates: Iterable[WorkerInfo], job: Job, busy: Counter[str], last_queue: str | None
) -> WorkerInfo | None:
    """The least loaded, unless the conversation to continue is on one with room. A check needs no pane."""

    def load(worker: WorkerInfo) -> float:
        return (busy[worker.queue] + worker.taken) / max(worker.panes, 1)

    answering = {worker.queue for worker in registry.available(answered_within=FRESH)}
    fresh = [worker for worker in candidates if worker.queue in answering]
    free = [worker for worker in fresh if not job.role or load(worker) < 1]
    wanted = last_queue if job.session else None
    return min(free, key=lambda worker: (worker.queue != wanted, load(worker), worker.name), default=None)


def count_panes(registry: WorkerRegistry, agent: str, busy: Counter[str]) -> int:
    """A worker that drains or is away counts for what it still runs, so that its jobs keep no other pane idle."""
    offered = {worker.queue: worker.panes for worker in registry.available() if worker.has_agent(agent)}
    return sum(offered.values()) + sum(count for queue, count in busy.items() if queue not in offered)
