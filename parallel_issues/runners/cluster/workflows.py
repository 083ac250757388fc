"""The two workflows. Both run on a worker's own task queue, so a retry never moves to another machine."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, ClassVar

from temporalio import workflow
from temporalio.common import RetryPolicy

from parallel_issues.runners.cluster.wire import JOB_WORKFLOW, PRESENCE_WORKFLOW, RUN_ACTIVITY, STOP_ACTIVITY, Message

HEARTBEAT = timedelta(seconds=2)
_RETRY = RetryPolicy(maximum_interval=timedelta(seconds=2))


@workflow.defn(name=JOB_WORKFLOW)
class JobWorkflow:
    """One job, under the job's id. The job's own limits and the orchestrator end it, so it has no time limit here."""

    @workflow.run
    async def run(self, request: Any) -> Any:
        return await workflow.execute_activity(
            RUN_ACTIVITY,
            request,
            start_to_close_timeout=timedelta(days=365),
            heartbeat_timeout=3 * HEARTBEAT,
            retry_policy=_RETRY,
        )

    @workflow.signal(unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON)
    async def stop(self) -> None:
        """Not a cancellation: the job still has its work and its outcome to deliver."""
        await workflow.execute_activity(STOP_ACTIVITY, start_to_close_timeout=3 * HEARTBEAT, retry_policy=_RETRY)


@workflow.defn(name=PRESENCE_WORKFLOW)
class PresenceWorkflow:
    """Open while its worker serves. Listing these finds the workers, and an answer to `ask` shows that one is up."""

    answer: ClassVar[Callable[[object], Message]]  # set by the one worker of this process

    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: False)

    @workflow.query
    def ask(self, query: Any) -> Any:
        # A query is never recorded or replayed, so it may read the worker's present state.
        return PresenceWorkflow.answer(query)
