"""Keeping a task's branch fit for a rebase merge."""

from parallel_issues.config.settings import MergeMethod
from parallel_issues.engine import recommit
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.lifecycle import events
from parallel_issues.lifecycle.merge_rules import merge_method
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.render.message import landing_message


def prepare_for_rebase(ctx: Context, watcher: PullWatcher, task: TaskState, work: Work) -> bool:
    """Whether its commits had to be made again."""
    if merge_method(watcher.rules(), ctx.settings) is not MergeMethod.REBASE:
        return False
    prepared = _squashed(ctx, task, work) or recommit.with_trailers(ctx, task, work)
    if prepared:
        ctx.send(task.key, events.CommitsRemade(prepared))
    return prepared is not None


def _squashed(ctx: Context, task: TaskState, work: Work) -> Work | None:
    """Where the base has been merged into the branch, put one commit with the same files on the base instead.

    A rebase merge drops that merge and replays the commits before it, which meet the repaired conflict again.
    A person's commits are never rewritten.
    """
    git = ctx.git
    is_linear = all(git.contains(commit, work.base) for commit in git.commits(work.base, work.head))
    message = landing_message(ctx.plan.by_key[task.key], task)
    if task.publication.has_human_commits or (is_linear and not _has_old_title(ctx, task, work, message)):
        return None
    head = git.commit(git.tree(work.head), [work.base], message)
    return works.move_to(ctx, task, head, work.base)


def _has_old_title(ctx: Context, task: TaskState, work: Work, message: str) -> bool:
    """A commit that we squashed got the title of that moment, which the commit-msg hook may have refused since."""
    commits = ctx.git.headers(work.head, [work.base]) if task.wording.has_hook else []
    subjects = {commit.message.partition("\n")[0] for commit in commits} - {message.partition("\n")[0]}
    return any(subject.endswith(f"(#{task.pr})") for subject in subjects)
