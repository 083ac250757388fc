"""The two workflows. Both run on a worker's own task queue, so a retry never moves to another machine."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, ClassVar

from temporalio import workflow
from temporalio.common import RetryPolicy

from parallel_issues.runners.cluster.wire import ATTEMPT, DESK, Message

RUN, STOP = "run", "stop"  # activities
HEARTBEAT = timedelta(seconds=2)
_AGAIN = RetryPolicy(maximum_interval=timedelta(seconds=2))


@workflow.defn(name=ATTEMPT)
class JobWorkflow:
    """One job, under the job's id. The job's own limits and the orchestrator end it, so it has no time limit here."""

    @workflow.run
    async def run(self, order: Any) -> Any:
        return await workflow.execute_activity(
            RUN, order, start_to_close_timeout=timedelta(days=365), heartbeat_timeout=3 * HEARTBEAT, retry_policy=_AGAIN
        )

    @workflow.signal(unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON)
    async def stop(self) -> None:
        """Not a cancellation: the job still has its work and its outcome to deliver."""
        await workflow.execute_activity(STOP, start_to_close_timeout=3 * HEARTBEAT, retry_policy=_AGAIN)


@workflow.defn(name=DESK)
class PresenceWorkflow:
    """Open for as long as its worker serves. Listing the desks finds the workers, and an answer shows one is up."""

    answer: ClassVar[Callable[[object], Message]]  # set by the one worker of this process

    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: False)

    @workflow.query
    def ask(self, question: Any) -> Any:
        # A query is never recorded or replayed, so it may look at the world.
        return PresenceWorkflow.answer(question)
