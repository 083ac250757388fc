"""Working out the commit and the branch that a task stands on under `--stack`."""

from collections.abc import Collection, Sequence

from parallel_issues.engine import replay
from parallel_issues.engine.context import Context
from parallel_issues.lifecycle.branches import base_branch_name, task_branch
from parallel_issues.lifecycle.stacks import Stacks, layer_of
from parallel_issues.model.reasons import Overlap, Problem, ProblemKind
from parallel_issues.model.stack import Layer, Stack
from parallel_issues.model.state import TaskState
from parallel_issues.text import listing


def wanted_stack(ctx: Context, stacks: Stacks, task: TaskState) -> Stack | Problem:
    """Its one parent's head, unless it has several, or needs something from the target that the parent lacks."""
    git, below = ctx.git, stacks.layers_for(task)
    if not below:
        return Stack()
    tip, layers = ctx.tip(ctx.run.target.branch), tuple(filter(None, map(layer_of, below)))
    parents = [each for each in below if not any(each.key in other.stack.keys for other in below)]
    keys, heads = tuple(each.key for each in parents), [str(each.head) for each in parents]

    def has_all(commit: str, inherited: Sequence[Layer]) -> bool:
        needed = _needed_from_target(ctx, stacks, task, parents, tip, {layer.key for layer in inherited})
        return all(git.contains(commit, each) for each in needed)

    if len(parents) == 1 and has_all(heads[0], parents[0].stack.layers):
        return Stack((*parents[0].stack.layers, layers[-1]), keys, parents[0].branch, heads[0])

    forks = [git.merge_base(head, tip) or tip for head in heads]
    root = next((fork for fork in forks if all(git.contains(fork, each) for each in forks) and has_all(fork, ())), tip)
    tree = git.tree(root)
    for layer in layers:
        merge = replay.applied(git, layer.base, layer.head, tree)
        if merge.conflicts:
            return Problem(ProblemKind.PARENTS_CONFLICT, (layer.key,), listing(merge.conflicts, 3))
        tree = merge.tree
    heads += [] if any(git.contains(head, root) for head in heads) else [root]
    commit = git.commit(tree, heads, f"Merge {listing(str(each.branch) for each in parents)}\n")
    return Stack(layers, keys, base_branch_name(task.branch or task_branch(ctx.run.id, task.key), commit), commit)


def _needed_from_target(
    ctx: Context, stacks: Stacks, task: TaskState, parents: Sequence[TaskState], tip: str, inherited: set[str]
) -> list[str]:
    """The target's commits that its base must have. `inherited` tasks come with a parent, as they were unmerged."""
    keys = {task.key, *stacks.needed_by(task.key), *task.stack.keys, *stacks.sharing_files(task, stacks.tasks)}
    keys.update(*(parent.stack.keys for parent in parents))
    landed = [each for key in keys - inherited for each in ctx.tasks[key].rounds]
    start = task.work.base if task.work else task.stack.base
    collided = collided_with(ctx, task, {*inherited, *(each.key for each in stacks.layers_for(task))})
    return list(filter(None, [start and ctx.git.merge_base(start, tip), *collided, *(each.commit for each in landed)]))


def collided_with(ctx: Context, task: TaskState, stacked: Collection[str]) -> list[str]:
    """The target's commits that an agent which starts over has to see, or it would only collide again."""
    why = task.brief.why
    if task.work or not isinstance(why, Overlap):
        return []
    commits = [ctx.tasks[key].commit for key in why.tasks if key not in stacked]
    if why.tasks_of_other_runs or not all(commits):
        return [ctx.tip(ctx.run.target.branch)]
    return list(filter(None, commits))
