"""Giving a task the branch that `branch_name` asks for. Such a name may be taken, and then it gets a number."""

from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Context
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle import branches
from parallel_issues.lifecycle.events import BranchNamed
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState


def name_before_first_build(ctx: Context, task: TaskState) -> None:
    """Until now it has had the default name, which nobody else can have."""
    is_unused = task.work is None and task.publication.pushed is None
    if ctx.settings.branch_name and task.branch and task.branch != task.named_branch and is_unused:
        _name(ctx, task)


def rename_if_taken(ctx: Context, task: TaskState, work: Work) -> TaskState:
    """Before the first push, as somebody may have used the name on the remote since it was chosen."""
    old, forge, remote = task.named_branch, ctx.ports.forge, ctx.ports.push_remote
    if not (old and forge and remote and ctx.settings.branch_name) or task.publication.pushed:
        return task
    there = remote.fetch(old)
    is_ours = ctx.git.contains(there, work.head) if there else forge.find_pull(old) is None
    if is_ours:
        return task
    task = _name(ctx, task)
    ctx.git.set_branch(str(task.branch), work.head)
    ctx.git.delete_branches({old: work.head})
    return task


def _name(ctx: Context, task: TaskState) -> TaskState:
    by_pull = ctx.settings.land is Land.PR
    forge, remote = (ctx.ports.forge, ctx.ports.push_remote) if by_pull else (None, None)
    wanted = branches.wanted_branch(ctx.settings, ctx.run.id, ctx.plan.by_key[task.key])
    taken = {ref.removeprefix("refs/heads/") for ref in (remote.refs("refs/heads/*") if remote else ())}
    taken |= {ctx.run.target.branch, *(str(earlier.branch) for earlier in task.earlier_rounds)}
    with ctx.store.landing():  # another run may be choosing too
        taken |= {*ctx.git.branches(), *ctx.store.named_branches()}
        if obstacle := branches.folder_obstacle(wanted, taken):
            raise Refusal(f"git cannot have a branch {wanted} beside the branch {obstacle}")
        # A pull request is found by its branch, so an old one from a deleted branch of that name would pass for ours.
        name = next(name for name in branches.free_names(wanted, taken) if not (forge and forge.find_pull(name)))
        return ctx.send(task.key, BranchNamed(name))
