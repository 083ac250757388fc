"""How a run ends: why it stopped, what it tidies away, and whom it tells."""

from contextlib import suppress

from tenacity import Retrying, retry_if_not_result, wait_fixed

from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Context
from parallel_issues.engine.faults import POLL
from parallel_issues.engine.report import Reporter, notify
from parallel_issues.lifecycle.branches import has_landed_whole, replaced_attempts, replaced_ref
from parallel_issues.lifecycle.merge_gate import has_consent
from parallel_issues.model.proof import BaseCheck
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import DONE, SETTLED, Phase
from parallel_issues.render import pauses
from parallel_issues.render.base_check import red_base_pause
from parallel_issues.structs import replace
from parallel_issues.system.process import CommandError
from parallel_issues.text import counted, listing

REPORT_SECONDS = 120  # how long a finished run tries to post its report


def end(ctx: Context, reporter: Reporter, *, is_partial: bool = False) -> Snapshot:
    """`is_partial` after `cancel` or `merge` with no orchestrator, which move only the tasks that they name."""
    ctx.put_run(replace(ctx.run, ended_at=ctx.run.ended_at or ctx.now()))
    if ctx.run.cancelling and not ctx.has_jobs:
        _stop(ctx, RunState.CANCELLED)
    else:
        pause = _why_paused(ctx, is_partial=is_partial)
        _stop(ctx, RunState.PAUSED if pause else RunState.FINISHED, pause)
    ctx.ports.close()
    _tidy(ctx)

    if ctx.run.state is not RunState.FINISHED:
        reporter.tell_parents()
    elif not _post_report(ctx, reporter):
        _stop(ctx, RunState.PAUSED, pauses.REPORT_NOT_POSTED.fill(ctx.run))
    reporter.write()
    notify(ctx, f"run_{ctx.run.state}")
    return reporter.snapshot()


def _stop(ctx: Context, state: RunState, pause: pauses.Pause | None = None) -> None:
    reason, advice = (pause.reason, pause.advice) if pause else (None, None)
    ctx.put_run(replace(ctx.run, state=state, reason=reason, advice=advice, reported=True, waits_for=()))


def _why_paused(ctx: Context, *, is_partial: bool) -> pauses.Pause | None:
    if ctx.halt:
        return ctx.halt
    ready = [task for task in ctx.ordered() if task.phase is Phase.READY]
    names = listing((task.pr_url or ctx.name(task.key) for task in ready), 10)
    left = sum(task.phase not in SETTLED for task in ctx.ordered()) - len(ready)
    needs_polls = left or any(has_consent(task, ctx.settings) for task in ready)
    if faults := [fault for name, fault in ctx.faults.open.items() if fault.vital and (name != POLL or needs_polls)]:
        return pauses.LASTING_FAULT.fill(ctx.run, fault=faults[-1].message)
    if ctx.run.base_check is BaseCheck.RED and any(task.phase not in DONE | {Phase.READY} for task in ctx.ordered()):
        return red_base_pause(ctx.run, mended_by=names)
    if not left:
        return None
    if is_partial:
        return pauses.NO_ORCHESTRATOR.fill(ctx.run)
    if ctx.capacity().out_of_budget():
        return pauses.OUT_OF_BUDGET.fill(ctx.run, budget=ctx.settings.budget, spent=ctx.capacity().spent())
    tasks = counted(left, "task")
    if others := ctx.run.waits_for:
        return pauses.OTHER_RUNS.fill(ctx.run, tasks=tasks, others=listing(others), other=others[0])
    unmerged = pauses.UNMERGED_PULLS if ctx.settings.land is Land.PR else pauses.UNMERGED
    if ctx.run.target.read_only:
        unmerged = pauses.UNMERGED_UPSTREAM
    if not (ctx.settings.stack or ctx.settings.push_to):
        unmerged = replace(unmerged, advice=unmerged.advice + pauses.OR_STACK)
    return unmerged.fill(ctx.run, tasks=tasks, ready=names)


def _tidy(ctx: Context) -> None:
    """Remove the branches whose work has landed. A failure here never turns a landing into anything else."""
    tasks = [task for task in ctx.ordered() if has_landed_whole(task)]
    landed = {task.branch: task.head for task in tasks if task.branch and task.head}
    with suppress(CommandError):
        replaced = {name: tip for task in tasks for name in replaced_attempts(task) if (tip := ctx.git.tip(name))}
        for name, commit in replaced.items():  # it never landed, so it stays within reach until `clean`
            ctx.git.set_ref(replaced_ref(ctx.run.id, name), commit)
        ctx.git.delete_branches(landed | replaced)
        ctx.lander.tidy()


def _post_report(ctx: Context, reporter: Reporter) -> bool:
    deadline = ctx.now() + min(ctx.settings.ci_timeout, REPORT_SECONDS)
    retrying = Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_fixed(2),
        stop=lambda _: ctx.now() >= deadline,
        sleep=ctx.ports.clock.sleep,
        retry_error_callback=lambda _: False,
    )
    return retrying(reporter.tell_parents)
