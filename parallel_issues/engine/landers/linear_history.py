"""Keeping a task's branch fit for a rebase merge."""

from parallel_issues.config.settings import MergeMethod
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.lifecycle import events
from parallel_issues.lifecycle.merge_rules import merge_method
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.render.message import landing_message


def squash_for_rebase(ctx: Context, watcher: PullWatcher, task: TaskState, work: Work) -> bool:
    """Where the base has been merged into the branch, put one commit with the same files on the base instead.

    A rebase merge drops that merge and replays the commits before it, which meet the repaired conflict again.
    False if nothing was done. A person's commits are never rewritten.
    """
    git = ctx.git
    is_linear = all(git.contains(commit, work.base) for commit in git.commits(work.base, work.head))
    if is_linear or task.publication.has_human_commits:
        return False
    if merge_method(watcher.rules(), ctx.settings) is not MergeMethod.REBASE:
        return False
    head = git.commit(git.tree(work.head), [work.base], landing_message(ctx.plan.by_key[task.key], task))
    if task.branch and task.branch not in git.checkouts():
        git.set_branch(task.branch, head)
    ctx.send(task.key, events.BranchSquashed(works.read(git, head, work.base)))
    return True
