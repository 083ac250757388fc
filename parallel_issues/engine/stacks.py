"""Following what has become of each stacked task's parents, once a tick."""

from collections.abc import Collection
from functools import partial

from parallel_issues.engine import replay, restack, target
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import events
from parallel_issues.lifecycle.stacks import Stacks
from parallel_issues.model.commit import Merge
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.stages import DONE, InParent, Ready
from parallel_issues.model.state import TaskState


def reconcile(ctx: Context) -> None:
    if not ctx.settings.stack or ctx.run.cancelling:
        return
    for task in ctx.ordered():
        if (left := task.publication.left_parent) and not _is_given_up(ctx, left.stage.parent):
            ctx.send(task.key, events.ParentReturned())
    for task in ctx.ordered():
        if isinstance(task.stage, InParent):
            ctx.attempt(f"look for {task.key} in its parent", partial(_follow_parent, ctx, task, task.stage))
    target.check_dependencies(ctx)
    stacks = Stacks(ctx.snapshot())
    for task in ctx.ordered():
        if stacks.is_stranded(task):
            ctx.send(task.key, events.ParentsAwaited())
        elif restack.is_due(stacks, task):
            ctx.attempt(f"restack {task.key}", partial(target.may_go_on, ctx, ctx.tasks[task.key]), task.key)


def withdraw_from_cancelled(ctx: Context) -> None:
    """With no orchestrator to build it again, what holds a cancelled task's work must not go on looking ready."""
    for task in filter(Stacks(ctx.snapshot()).has_lost_layer, ctx.ordered()):
        ctx.send(task.key, events.ParentsAwaited())


def land_those_below(ctx: Context, task: TaskState, head: str, commit: str, but_for: Collection[str] = ()) -> None:
    """A person has merged `head` of the task into the target, and with it what it stands on."""
    for lower in (ctx.tasks[key] for key in task.stack.keys if key not in but_for):
        if lower.phase not in DONE and lower.head and ctx.git.contains(head, lower.head):
            ctx.send(lower.key, events.Noticed(Notice(NoticeKind.LANDED_WITH_CHILD, detail=ctx.name(task.key))))
            ctx.send(lower.key, events.LandedWithOther(commit))


def _follow_parent(ctx: Context, task: TaskState, stage: InParent) -> None:
    """It lands with its parent, unless that was merged first or is given up."""
    stacks = Stacks(ctx.snapshot())
    carrier = stacks.carrier(task.key)
    merged_head = carrier.publication.pushed or carrier.head
    has_its_files = set(carrier.changed_files).issuperset(task.changed_files)  # its agent may have redone its part
    if carrier.commit:
        tip = ctx.tip(ctx.run.target.branch)  # fetches that commit
        if (has_its_files and _has_merge(ctx, merged_head, stage)) or _has_change(ctx, carrier.commit, stage):
            ctx.send(task.key, events.LandedWithOther(carrier.commit))
        elif _has_merge(ctx, tip, stage) and not _has_merge(ctx, merged_head, stage):
            # As when a native stack is merged from its top.
            ctx.send(task.key, events.LandedWithOther(stage.commit))
        else:
            ctx.send(task.key, events.LeftBehind())
    elif stacks.is_gone(carrier.key) or isinstance(carrier.stage, InParent):
        ctx.send(task.key, events.LeftBehind(may_return=stacks.is_gone(carrier.key)))
    elif carrier.head and carrier.head != stage.found_in:
        has_merge = _has_merge(ctx, carrier.head, stage)
        if (has_merge and has_its_files) or _has_change(ctx, carrier.head, stage):
            ctx.send(task.key, events.FoundInParent(carrier.head))
        elif (has_merge or stage.found_in) and isinstance(carrier.stage, Ready):
            ctx.send(task.key, events.LeftBehind())


def _is_given_up(ctx: Context, key: str) -> bool:
    stacks = Stacks(ctx.snapshot())
    return stacks.is_gone(stacks.carrier(key).key)


def _has_merge(ctx: Context, head: str | None, stage: InParent) -> bool:
    return head is not None and ctx.git.contains(head, stage.commit)


def _has_change(ctx: Context, commit: str, stage: InParent) -> bool:
    """People may have merged both pull requests, and deleted their branches, before we could look."""
    work, tree = stage.work, ctx.git.tree(commit)
    return bool(work and work.files and replay.applied(ctx.git, work.base, work.head, tree) == Merge(tree, ()))
