"""Pushing a task's branch, and opening pull requests."""

from collections.abc import Callable

from parallel_issues.engine.context import Context
from parallel_issues.engine.effects import adopt_push
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.lifecycle import events
from parallel_issues.model.forge import PullState
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Publishing, Work
from parallel_issues.model.state import TaskState
from parallel_issues.ports import RemoteRepository
from parallel_issues.render.pull import commit_title, final_pull, pull_body
from parallel_issues.structs import replace


class Publisher:
    def __init__(
        self, ctx: Context, remote: RemoteRepository, watcher: PullWatcher, refresh: Callable[[TaskState], TaskState]
    ) -> None:
        """`refresh` reads a task's pull request again, and gives the task as it then stands."""
        self.ctx, self.forge, self.remote, self.watcher = ctx, watcher.forge, remote, watcher
        self._refresh = refresh

    def publish(self, task: TaskState, work: Work) -> None:
        """A person's commits on the branch are never overwritten."""
        ctx, branch = self.ctx, str(task.branch)
        found = None if task.pr else self.forge.find_pull(branch)
        if found and not self._is_left_closed(task, found):
            task = ctx.send(task.key, events.PullFound(found))
        if not isinstance(self._refresh(task).stage, Publishing):
            return
        there = self.remote.fetch(branch)
        if there and not ctx.git.contains(work.head, there):
            if there != task.publication.pushed:
                adopt_push(ctx, task, work, there)
                return
            if task.publication.has_human_commits:
                ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.DIVERGED)))
                return
        if there != work.head and not self.remote.push(work.head, f"refs/heads/{branch}", expect=there):
            ctx.wake_in(1)
            return
        task, planned = ctx.send(task.key, events.Pushed(work.head)), ctx.plan.by_key[task.key]
        title, body = commit_title(planned), pull_body(planned, task, ctx.run.id)
        number = self.forge.open_pull(branch, ctx.base_branch(task), title, body)
        self.watcher.expect_change(number)
        ctx.send(task.key, events.Published(number))

    def _is_left_closed(self, task: TaskState, number: int) -> bool:
        """A person has asked for a new one in place of this, and has not reopened or merged it since."""
        was_closed = number == task.publication.closed_pr
        return was_closed and all(pull.state is PullState.CLOSED for pull in self.watcher.read([number]))

    def open_final_pull(self) -> None:
        """Other runs may have landed on the same branch, and their issues would stay open without their keywords."""
        ctx, base, target = self.ctx, self.ctx.run.target.base, self.ctx.run.target.branch
        with ctx.store.landing():
            commits = ctx.git.commits(self.remote.fetch(base) or ctx.plan.base, ctx.lander.read_tip(target))
            others = [ctx.store.plan(run_id).by_key[task.key] for run_id, task in ctx.store.landed(commits, ctx.run.id)]
            number = self.forge.open_pull(target, base, *final_pull(ctx.snapshot(), others))
        pull = self.forge.pulls([number]).get(number)
        ctx.mark_report_stale()
        ctx.put_run(replace(ctx.run, final_pr=number, final_pr_url=pull.url if pull else None))
