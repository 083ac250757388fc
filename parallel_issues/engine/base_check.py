"""Checking the base beside the first wave, and telling the tasks and the user what was found."""

from functools import partial

from parallel_issues.engine import proof_jobs, rewrites
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import base_check, proofs
from parallel_issues.lifecycle.events import BaseChecked, Resumed
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.stages import AwaitingBase
from parallel_issues.model.state import TaskState
from parallel_issues.render.base_check import red_base_warning
from parallel_issues.structs import replace


def go_on_regardless(ctx: Context) -> None:
    """For `resume`: whoever gives it has been told that the base is red."""
    if ctx.run.base_check is BaseCheck.RED:
        red = base_check.red_proof(ctx.run)
        if red and ctx.run.target.created:  # people mend the base, and not the branch that the run made of it
            ctx.attempt("take in the mended base", partial(ctx.lander.follow_base, red.commit), vital=False)
        _conclude(ctx, BaseCheck.IN_DOUBT)


def advance(ctx: Context) -> None:
    state = base_check.state_of(ctx.run)
    if state is BaseCheck.PENDING:
        _seek_verdict(ctx)
    elif state is BaseCheck.RED and _has_landed_work(ctx):
        with ctx.store.transaction():
            _conclude(ctx, BaseCheck.IN_DOUBT)
            for task in filter(base_check.is_held_by_it, ctx.ordered()):
                ctx.send(task.key, Resumed())
    for task in ctx.ordered():
        if isinstance(task.stage, AwaitingBase):
            ctx.attempt(f"compare {task.key} with the base", partial(_tell, ctx, task), task.key)


def _seek_verdict(ctx: Context) -> None:
    tries = base_check.tries(ctx.run)
    if base_check.red_proof(ctx.run):
        # Said first, so that no crash lets `resume` go on past a verdict that nobody has heard.
        ctx.ports.operator.warn(red_base_warning(replace(ctx.run, base_check=BaseCheck.RED)))
        _conclude(ctx, BaseCheck.RED)
    elif any(proof.passed for proof in tries) or proofs.lasting_fault(tries):
        _conclude(ctx, BaseCheck.CLEAR)
    elif _has_landed_work(ctx):
        _conclude(ctx, BaseCheck.IN_DOUBT if tries else BaseCheck.CLEAR)
    elif proof_jobs.is_base_check_wanted(ctx) and not any(proof.is_running for proof in tries) and ctx.runner.panes():
        ctx.attempt("check the base", partial(_start, ctx))


def _start(ctx: Context) -> None:
    tries = base_check.tries(ctx.run)
    commit = tries[0].commit if tries else ctx.tip(ctx.run.target.branch)
    if rewrites.must_not_reach_workers(ctx, commit):
        rewrites.refuse_to_push_dropped(ctx)
        commit = ctx.tip(ctx.run.target.branch)
    if rewrites.must_not_reach_workers(ctx, commit):
        _conclude(ctx, BaseCheck.CLEAR)
    else:
        proof_jobs.start(ctx, commit, commit, {})


def _tell(ctx: Context, task: TaskState) -> None:
    ctx.send(task.key, BaseChecked(has_newer_base=works.newer_base(ctx, task) is not None))


def _has_landed_work(ctx: Context) -> bool:
    """What we land has passed the check, so no verdict on the base is needed any more."""
    return any(task.commit for task in ctx.ordered())


def _conclude(ctx: Context, state: BaseCheck) -> None:
    ctx.put_run(replace(ctx.run, base_check=state))
    ctx.changed = True
