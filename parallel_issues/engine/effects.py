"""Carrying out what `step` asks for. What concerns the target is left to the lander."""

from parallel_issues.engine import replay, rewrites
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.guard import excuse_commits
from parallel_issues.engine.job_request import job_for
from parallel_issues.lifecycle import effects, events
from parallel_issues.lifecycle.events import Comparison
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Held, Work
from parallel_issues.model.state import TaskState
from parallel_issues.render.message import carried, joined
from parallel_issues.render.steering import message_to_agent
from parallel_issues.structs import replace


def carry_out(ctx: Context, task: TaskState, effect: effects.Effect) -> None:
    match effect:
        case effects.StartJob():
            ctx.runner.start(job_for(ctx, task))
        case effects.StopJob(job):
            ctx.runner.stop(job)
        case effects.SendMessages(job, texts):
            ctx.runner.tell(job, [message_to_agent(text) for text in texts])
        case effects.SetWorkAside(work, Problem(ProblemKind.STARTED_FRESH) as why):
            kept = works.archive(ctx, task, work)
            ctx.git.delete_branches({str(task.branch): work.head})  # or a job that fails to start would give it back
            ctx.send(task.key, events.WorkSetAside(why, "", kept))
        case effects.SetWorkAside(work, why):
            patch = ctx.git.patch(_start_of_own_change(ctx, task, work), work.head)
            ctx.send(task.key, events.WorkSetAside(why, patch, works.archive(ctx, task, work)))
        case effects.MergeBaseIn(work, comparison, retest):
            merged = _merge_base_in(ctx, task, work, comparison.tip, comparison.tree)
            ctx.send(task.key, events.BaseMergedIn(merged, retest))
        case effects.AddEmptyCommit(work):
            message = joined(task.wording.shown_title, trailers=carried(work.trailers))
            head = ctx.git.commit(ctx.git.tree(work.head), [work.head], f"{message}\n")
            works.move_branch(ctx, task, head)
            ctx.send(task.key, events.EmptyCommitAdded(replace(work, head=head)))
        case effects.PrepareConflict(work, comparison):
            ctx.send(task.key, _prepare_conflict(ctx, task, work, comparison))
        case _:
            ctx.lander.carry_out(task, effect)


def adopt_push(ctx: Context, task: TaskState, work: Work, theirs: str) -> None:
    """Take in a commit that a person has pushed to the task's branch, together with the agent's unpushed ones."""
    git, ours, pushed = ctx.git, work.head, task.publication.pushed
    head = theirs
    if not git.contains(theirs, ours):
        # A person mends a held task as they see it on the forge, without the repair that failed.
        if ours == pushed or isinstance(task.stage, Held):
            works.archive(ctx, task, work)
        else:
            merge = None
            if pushed and git.contains(ours, pushed):
                merge = git.merge(ours, theirs)
            elif pushed and git.contains(theirs, pushed) and works.follows_pushed(git, task, ours):
                merge = replay.applied(git, pushed, theirs, git.tree(ours))
            if merge is None or merge.conflicts:
                ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.DIVERGED)))
                return
            head = git.commit(merge.tree, [ours, theirs], f"Merge what was pushed into {task.branch}")
    adopted = works.read(git, head, ctx.base(task))
    excuse_commits(ctx, task, adopted)
    works.move_branch(ctx, task, head)
    ctx.send(task.key, events.PushAdopted(theirs, adopted))


def _start_of_own_change(ctx: Context, task: TaskState, work: Work) -> str:
    """The next agent is not shown dropped commits as if they were part of its earlier work."""
    dropped = rewrites.dropped_under(ctx, task, work)
    return dropped if dropped and dropped != work.head else work.base


def _merge_base_in(ctx: Context, task: TaskState, work: Work, base: str, tree: str) -> Work:
    commit = ctx.git.commit(tree, [work.head, base], f"Merge {ctx.base_branch(task)} into {task.branch}")
    return works.move_to(ctx, task, commit, base)


def _prepare_conflict(ctx: Context, task: TaskState, work: Work, comparison: Comparison) -> events.ConflictPrepared:
    """The agent gets the merged result with people's side of each conflicting file, and its own side as a patch.

    No conflict marker is ever committed, and the branch only moves forward.
    """
    git, tip, conflicts = ctx.git, comparison.tip, comparison.conflicts
    # Where a file met a folder or a rename, the conflict is reported under a name that one side lacks.
    paths = conflicts if set(conflicts) <= set(work.files) else ()
    patch = git.patch(work.base, work.head, paths)
    kept = works.archive(ctx, task, work)
    merged = _merge_base_in(ctx, task, work, tip, git.overlay(comparison.tree, tip, paths) if paths else git.tree(tip))
    return events.ConflictPrepared(merged, conflicts, patch, kept)
