"""Commits that people have dropped from the target or the base by rewriting it. None may be pushed or landed again."""

from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Context
from parallel_issues.errors import Refusal
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.render.pauses import TARGET_HAS_DROPPED


def dropped_under(ctx: Context, task: TaskState, work: Work) -> str | None:
    """The newest commit under the work that its base branch once had, and has no more."""
    if ctx.tasks[task.key].stack.layers:  # restacking sees to that
        return None
    # An agent or a person may have merged in a later commit than `work.base`.
    return _dropped(ctx, ctx.base_branch(task), ctx.base(task), work.head, work.base)


def dropped_in(ctx: Context, commit: str) -> str | None:
    """The newest commit in its history that the target once had, and has no more."""
    return _dropped(ctx, ctx.run.target.branch, ctx.tip(ctx.run.target.branch), commit)


def must_not_reach_workers(ctx: Context, commit: str) -> bool:
    """A cluster's job pushes the commit that it starts from, which may have been put on record long before."""
    if not ctx.settings.temporal or ctx.run.cancelling:
        return False
    return bool(dropped_in(ctx, commit) or dropped_from_base(ctx))


def start_of_target(ctx: Context) -> str:
    """Where a target that the run creates begins: where it was planned, unless the base has lost that commit."""
    tip = _base_tip(ctx) if _plan_is_from_base(ctx) else None
    return tip if tip and not ctx.git.contains(tip, ctx.plan.base) else ctx.plan.base


def dropped_from_base(ctx: Context) -> str | None:
    """The newest commit that a separate target still has, although the base has dropped it."""
    target = ctx.run.target
    tip = _base_tip(ctx) if target.branch != target.base else None
    if tip is None:
        return None
    if target.created and _plan_is_from_base(ctx) and target.base not in ctx.run.seen_tips:
        ctx.note_tip(target.base, ctx.plan.base)
    ctx.note_tip(target.base, tip)
    return _dropped(ctx, target.base, tip, ctx.tip(target.branch))


def refuse_to_push_dropped(ctx: Context) -> None:
    """All that builds on such a target has its commits. Only a person may rewrite it."""
    is_first_look = ctx.run.target.base not in ctx.run.seen_tips  # which a local run needs too, for its report
    dropped = dropped_from_base(ctx) if _pushes(ctx) or is_first_look else None
    if dropped and _pushes(ctx):
        raise Refusal(TARGET_HAS_DROPPED.format(target=ctx.run.target, dropped=dropped[:10]))


def _dropped(ctx: Context, branch: str, tip: str, head: str, base: str | None = None) -> str | None:
    git, newest = ctx.git, None
    for fork in [base, *(git.merge_base(seen, head) for seen in ctx.run.seen_tips[branch] if seen != tip)]:
        if fork and not git.contains(tip, fork) and not (newest and git.contains(newest, fork)):
            newest = fork
    return newest


def _pushes(ctx: Context) -> bool:
    return ctx.settings.land is Land.PR or bool(ctx.settings.temporal)


def _plan_is_from_base(ctx: Context) -> bool:
    """A local run with a remote may have been planned on the remote's branch, or on the user's own."""
    return ctx.settings.land is Land.PR or ctx.run.target.remote is None


def _base_tip(ctx: Context) -> str | None:
    base, remote = ctx.run.target.base, ctx.ports.remote
    if base not in ctx.tips and (tip := remote.fetch(base) if remote and _pushes(ctx) else ctx.git.tip(base)):
        ctx.tips[base] = tip
    return ctx.tips.get(base)
