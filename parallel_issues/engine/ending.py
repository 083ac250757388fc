"""How a run ends: why it stopped, what it tidies away, and whom it tells."""

import time
from contextlib import suppress

from parallel_issues.config.settings import MergeMode
from parallel_issues.engine import capacity
from parallel_issues.engine.context import Context
from parallel_issues.engine.notify import notify
from parallel_issues.engine.pulls import POLL
from parallel_issues.engine.reporting import Reporter
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.states import has_landed_whole
from parallel_issues.model.run import SETTLED, Phase, RunState, Snapshot, Step
from parallel_issues.structs import replace
from parallel_issues.text import counted, listing

REPORT_PATIENCE = 120


def end(ctx: Context, reporter: Reporter, *, steered: bool) -> Snapshot:
    """`steered` is false where only a cancellation was carried out, and the rest of the run was not moved on."""
    pause = _why_paused(ctx, steered=steered)
    cancelled = ctx.run.cancelling and not any(task.job for task in ctx.states.values())
    state = RunState.CANCELLED if cancelled else RunState.PAUSED if pause else RunState.FINISHED
    reason, advice = pause if pause and state is RunState.PAUSED else (None, None)
    for task in ctx.ordered():
        if task.phase is Phase.READY and task.step is Step.LAND and not task.advice:
            how = f"Merge {task.pr_url}, or" if task.pr_url else "To land it,"
            ctx.put(replace(task, advice=f"{how} run `parallel-issues resume {{run}} --merge auto`."))
    ended = replace(ctx.run, state=state, reason=reason, advice=advice and ctx.fill(advice), told=True, waits_for=())
    ctx.put_run(replace(ended, ended_at=ctx.run.ended_at or time.time()))
    ctx.parts.runner.close()
    _tidy(ctx)

    deadline = time.time() + (min(ctx.settings.ci_timeout, REPORT_PATIENCE) if state is RunState.FINISHED else 0)
    while not (told := reporter.tell_parents()) and time.time() < deadline:
        time.sleep(2)
    if not told and state is RunState.FINISHED:
        reason, advice = "GitHub could not be reached to post the report", ctx.fill(f"Post it with {to.RESUME}.")
        ctx.put_run(replace(ctx.run, state=RunState.PAUSED, reason=reason, advice=advice))
    reporter.write()
    notify(ctx.parts.operator, ctx.git.root, ctx.snapshot(), f"run_{ctx.run.state}")
    return ctx.snapshot()


def _why_paused(ctx: Context, *, steered: bool) -> tuple[str, str] | None:
    left = [state for state in ctx.ordered() if state.phase not in SETTLED]
    ready = [state for state in left if state.phase is Phase.READY]
    wanted = ctx.settings.merge is MergeMode.AUTO or any(state.approved for state in ready)
    needs_polls = len(left) > len(ready) or (ready and wanted)
    faults = [fault for name, fault in ctx.faults.open.items() if fault.vital and (name != POLL or needs_polls)]
    if ctx.halt:
        return ctx.halt
    if faults:
        return (
            f"a fault did not pass in time: {faults[-1].message}",
            f"Run {to.RESUME} once that works again.",
        )
    if len(left) == len(ready):
        return None
    if not steered:
        return "nothing is steering it", f"Go on with {to.RESUME}."
    if capacity.out_of_budget(ctx):
        reason = f"the budget of ${ctx.settings.budget:.2f} is used up (${capacity.spent(ctx):.2f} spent)"
        return reason, "Raise it with `parallel-issues resume {run} --budget USD`."
    queued = counted(len(left) - len(ready), "task")
    if others := ctx.run.waits_for:
        advice = f"Land its work (`parallel-issues resume {others[0]}`) or cancel it, then run {to.RESUME}."
        return f"{queued} cannot start: run {listing(others)} holds files and is not moving", advice
    names = listing((state.pr_url or ctx.name(state.key) for state in ready), 10)
    by_hand = f"Merge {names}, then run {to.RESUME}. Or" if ctx.target.remote else f"To land {names} and go on,"
    advice = f"{by_hand} run `parallel-issues resume {{run}} --merge auto`."
    return f"{queued} cannot start until green work is merged", advice


def _tidy(ctx: Context) -> None:
    """Remove the branches whose work has landed. A failure here never turns a landing into anything else."""
    landed = [state for state in ctx.states.values() if state.phase is Phase.LANDED and state.branch and state.head]
    checkouts = ctx.git.checkouts() if landed else {}
    listed = ctx.git.line("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/parallel-issues/")
    heads = dict(map(str.split, listed.splitlines()))
    gone = [
        f"delete {ref} {state.head}\n"
        for state in landed
        if heads.get(ref := f"refs/heads/{state.branch}") == state.head
        and state.branch not in checkouts
        and has_landed_whole(state)
    ]
    ctx.git.run("update-ref", "--stdin", stdin="".join([*gone, f"delete {ctx.target.pin}\n"]).encode(), check=False)
    if ctx.target.remote and landed and not ctx.faults.open:
        with suppress(Outage, Refusal):
            there = ctx.target.remote.refs(f"refs/heads/parallel-issues/{ctx.run.id}-*")
            ctx.target.remote.delete(
                {ref: there[ref] for s in landed if there.get(ref := f"refs/heads/{s.branch}", "") == s.pushed}
            )
