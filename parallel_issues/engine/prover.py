"""Proving a batch of green tasks together on the target, and finding the task that breaks one.

Each call takes one step, which follows from the run's stored proofs alone. So a crash loses nothing.
"""

from collections.abc import Sequence

from parallel_issues.engine import proof_jobs, target
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import proofs
from parallel_issues.lifecycle.events import ProofBrokeOff, ProofFailed, ProofPassed, ProofStarted, TargetCompared
from parallel_issues.model.proof import CheckFailure
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Ready
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Merge
from parallel_issues.structs import Struct


class _Link(Struct, frozen=True):
    """A task of a batch, and what the target would hold with it and those before it."""

    task: TaskState
    head: str
    merge: Merge
    parent: str  # the commit that it is merged into


def to_land(ctx: Context, batch: Sequence[TaskState]) -> dict[str, str]:
    """The first tasks of the batch whose exact result has passed, each with the tree that landing it gives."""
    links = [link for link in _combine(ctx, batch) if not link.merge.conflicts]
    count = _note_passed(ctx, links)
    if links and not count:
        _go_on(ctx, links, [link.task for link in links])
    return {link.task.key: link.merge.tree for link in links[:count]}


def to_be_ready(ctx: Context, batch: Sequence[TaskState]) -> None:
    """For tasks that are not about to land. Those among them that are ready already stay so unless they fail."""
    links = _combine(ctx, batch)
    if links and (conflicts := links[-1].merge.conflicts):
        _blame(ctx, links, CheckFailure(Problem(ProblemKind.CONFLICT, conflicts)))
    elif _note_passed(ctx, links) < len(links):
        _go_on(ctx, links, [link.task for link in links if proofs.is_unproved(ctx.tasks[link.task.key])])


def _combine(ctx: Context, batch: Sequence[TaskState]) -> list[_Link]:
    """It ends at a task that conflicts with those before it, and is empty if one cannot go on the target at all."""
    links: list[_Link] = []
    for task in batch:
        if not (task.work and target.may_go_on(ctx, task)):
            return []
        if not target.may_go_on(ctx, ctx.tasks[task.key]):
            return []
        comparison = works.compare(ctx, task, task.work)
        if comparison.is_unmergeable or comparison.adds_nothing:
            ctx.send(task.key, TargetCompared(comparison))
            return []
        if links:
            parent = _commit(ctx, links[-1])
            links.append(_Link(task, task.work.head, ctx.git.merge(parent, task.work.head), parent))
        else:
            links.append(_Link(task, task.work.head, Merge(comparison.tree, ()), comparison.tip))
        if links[-1].merge.conflicts:
            break
    return links


def _commit(ctx: Context, link: _Link) -> str:
    """It is on no branch."""
    if link.task.work and link.task.work.base == link.parent:
        return link.head
    message = f"Merge {link.task.branch} into {ctx.base_branch(link.task)}"
    return ctx.git.commit(link.merge.tree, [link.parent, link.head], message)


def _note_passed(ctx: Context, links: Sequence[_Link]) -> int:
    count = proofs.passed_count([link.merge.tree for link in links], ctx.run.proofs)
    for link in links[:count]:
        ctx.send(link.task.key, ProofPassed())
    return count


def _go_on(ctx: Context, links: Sequence[_Link], waiting: Sequence[TaskState]) -> None:
    """`waiting` are the tasks that depend on the result."""
    step = proofs.next_step([link.merge.tree for link in links], ctx.run.proofs)
    if isinstance(step, proofs.Blame):
        _blame(ctx, links[: step.index + 1], step.failure)
        return
    links, tip = links[: step.count], links[0].parent
    heads = {link.task.key: link.head for link in links}
    if fault := proofs.lasting_fault(proofs.earlier_tries(links[-1].merge.tree, ctx.run.proofs)):
        for key in [task.key for task in waiting if task.key in heads] or heads:
            ctx.send(key, ProofBrokeOff(fault))
        return
    is_our_tip = any(task.commit == tip for task in ctx.ordered())
    told = [ctx.send(task.key, ProofStarted(None if is_our_tip else tip, tuple(heads))) for task in waiting]
    if all(isinstance(task.stage, Ready) for task in told):
        proof_jobs.start(ctx, tip, _commit(ctx, links[-1]), heads)


def _blame(ctx: Context, links: Sequence[_Link], failure: CheckFailure) -> None:
    *before, last = links
    ctx.send(last.task.key, ProofFailed(failure, last.merge.tree, tuple(link.task.key for link in before)))
