"""Proving a batch of green tasks together on the target, and finding the task that breaks one.

Each call takes one step, which follows from the run's stored proofs alone. So a crash loses nothing.
"""

from collections.abc import Sequence

from parallel_issues.engine import proof_jobs, target
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import proofs
from parallel_issues.lifecycle.events import ProofBrokeOff, ProofFailed, ProofPassed, ProofStarted, TargetCompared
from parallel_issues.model.commit import Merge
from parallel_issues.model.proof import CheckFailure
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Ready
from parallel_issues.model.state import TaskState
from parallel_issues.structs import Struct


class _BatchEntry(Struct, frozen=True):
    """A task of a batch, and what the target would hold with it and those before it."""

    task: TaskState
    head: str
    merge: Merge
    parent: str  # the commit that it is merged into


def to_land(ctx: Context, batch: Sequence[TaskState]) -> dict[str, str]:
    """The first tasks of the batch whose exact result has passed, each with the tree that landing it gives."""
    entries = [entry for entry in _combine(ctx, batch) if not entry.merge.conflicts]
    count = _note_passed(ctx, entries)
    if entries and not count:
        _go_on(ctx, entries, [entry.task for entry in entries])
    return {entry.task.key: entry.merge.tree for entry in entries[:count]}


def to_be_ready(ctx: Context, batch: Sequence[TaskState]) -> None:
    """For tasks that are not about to land. Those among them that are ready already stay so unless they fail."""
    entries = _combine(ctx, batch)
    if entries and (conflicts := entries[-1].merge.conflicts):
        _blame(ctx, entries, CheckFailure(Problem(ProblemKind.CONFLICT, conflicts)))
    elif _note_passed(ctx, entries) < len(entries):
        _go_on(ctx, entries, [entry.task for entry in entries if proofs.is_unproved(ctx.tasks[entry.task.key])])


def _combine(ctx: Context, batch: Sequence[TaskState]) -> list[_BatchEntry]:
    """It ends at a task that conflicts with those before it, and is empty if one cannot go on the target at all."""
    entries: list[_BatchEntry] = []
    for task in batch:
        if not (task.work and target.may_go_on(ctx, task)):
            return []
        comparison = works.compare(ctx, task, task.work)
        if comparison.is_unmergeable or comparison.adds_nothing:
            ctx.send(task.key, TargetCompared(comparison))
            return []
        if entries:
            parent = _commit(ctx, entries[-1])
            entries.append(_BatchEntry(task, task.work.head, ctx.git.merge(parent, task.work.head), parent))
        else:
            entries.append(_BatchEntry(task, task.work.head, Merge(comparison.tree, ()), comparison.tip))
        if entries[-1].merge.conflicts:
            break
    return entries


def _commit(ctx: Context, entry: _BatchEntry) -> str:
    """A commit, on no branch, of the target with this task and those before it."""
    if entry.task.work and entry.task.work.base == entry.parent:
        return entry.head
    message = f"Merge {entry.task.branch} into {ctx.base_branch(entry.task)}"
    return ctx.git.commit(entry.merge.tree, [entry.parent, entry.head], message)


def _note_passed(ctx: Context, entries: Sequence[_BatchEntry]) -> int:
    count = proofs.passed_count([entry.merge.tree for entry in entries], ctx.run.proofs)
    for entry in entries[:count]:
        ctx.send(entry.task.key, ProofPassed())
    return count


def _go_on(ctx: Context, entries: Sequence[_BatchEntry], waiting: Sequence[TaskState]) -> None:
    """`waiting` are the tasks that depend on the result."""
    step = proofs.next_step([entry.merge.tree for entry in entries], ctx.run.proofs)
    if isinstance(step, proofs.Blame):
        _blame(ctx, entries[: step.index + 1], step.failure)
        return
    entries, tip = entries[: step.count], entries[0].parent
    heads = {entry.task.key: entry.head for entry in entries}
    if fault := proofs.lasting_fault(proofs.earlier_tries(entries[-1].merge.tree, ctx.run.proofs)):
        for key in [task.key for task in waiting if task.key in heads] or heads:
            ctx.send(key, ProofBrokeOff(fault))
        return
    is_our_tip = any(task.commit == tip for task in ctx.ordered())
    told = [ctx.send(task.key, ProofStarted(None if is_our_tip else tip, tuple(heads))) for task in waiting]
    if all(isinstance(task.stage, Ready) for task in told):
        proof_jobs.start(ctx, tip, _commit(ctx, entries[-1]), heads)


def _blame(ctx: Context, entries: Sequence[_BatchEntry], failure: CheckFailure) -> None:
    *before, last = entries
    ctx.send(last.task.key, ProofFailed(failure, last.merge.tree, tuple(entry.task.key for entry in before)))
