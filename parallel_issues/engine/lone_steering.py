"""Carrying out `tell` or `open` for a run that has no orchestrator. Only an agent that was stopped starts again."""

from collections.abc import Callable
from functools import partial

from parallel_issues.config.settings import Land
from parallel_issues.engine import requests
from parallel_issues.engine.loop import CANCEL_SECONDS, Engine
from parallel_issues.engine.report import announce
from parallel_issues.lifecycle.events import ActionDue
from parallel_issues.model.run import Run, RunState
from parallel_issues.model.stages import AwaitingAgent
from parallel_issues.model.state import TaskState
from parallel_issues.render import pauses
from parallel_issues.structs import replace

LOOK_EVERY = 0.2


def steer(engine: Engine, before: Run, key: str, is_done: Callable[[TaskState], bool]) -> None:
    """The caller holds the run's lock. `before` is the run as it stood until then."""
    ctx, jobs = engine.ctx, engine.jobs
    ctx.faults.time_limit = min(ctx.faults.time_limit, CANCEL_SECONDS)
    can_start = ctx.settings.land is not Land.PR or ctx.ports.forge
    goes_on = can_start and ctx.tasks[key].job and ctx.tasks[key].holds_claims
    jobs.follow(ctx.tasks[key])  # what a request means depends on how far the job has come
    while True:
        ctx.begin_tick()
        requests.take_requests(ctx)
        jobs.follow(ctx.tasks[key])
        if goes_on and isinstance(ctx.tasks[key].stage, AwaitingAgent):
            jobs.start_one(ctx.tasks[key])
        if ctx.tasks[key].publication.enqueued:
            ctx.attempt(f"take {key} out of the merge queue", partial(ctx.send, key, ActionDue()))
        announce(ctx)
        if is_done(ctx.tasks[key]) or not ctx.tasks[key].job or ctx.is_idle:
            break
        ctx.runner.wait(LOOK_EVERY)
    engine.close()
    if ctx.run.reported and before.state is not RunState.RUNNING and not ctx.halt:  # no task has changed its phase
        ctx.put_run(replace(ctx.run, state=before.state, reason=before.reason, advice=before.advice))
    else:
        ctx.pause(ctx.halt or pauses.NO_ORCHESTRATOR.fill(ctx.run))
