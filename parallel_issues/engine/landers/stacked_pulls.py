"""What stacked pull requests need of the forge: a base branch, a change of base, and a word on their neighbours."""

from collections.abc import Mapping
from functools import partial

from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import events
from parallel_issues.lifecycle.branches import is_base_branch
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.stages import DONE, InParent
from parallel_issues.model.state import TaskState
from parallel_issues.ports import RemoteRepository
from parallel_issues.render.pull import pull_body
from parallel_issues.render.stacks import stack_note


class StackedPulls:
    def __init__(self, ctx: Context, remote: RemoteRepository, watcher: PullWatcher) -> None:
        self.ctx, self.forge, self.remote, self.watcher = ctx, watcher.forge, remote, watcher
        self._asked: set[int] = set()  # whether they are in a native stack

    def expected_base(self, task: TaskState, pull: Pull) -> str:
        """Its own, unless we have yet to change that, or GitHub has as it deleted a merged parent's branch."""
        ctx, known = self.ctx, task.publication
        fitting = set(known.earlier_bases)
        below = [ctx.tasks[key] for key in task.stack.keys]
        if known.earlier_bases or any(self._is_merged(each) for each in below):
            fitting |= {ctx.run.target.branch, *(str(each.branch) for each in ctx.ordered() if each is not task)}
            fitting |= {str(each.stack.branch) for each in below}
        return pull.target if pull.target in fitting else ctx.base_branch(task)

    def note_merged(self, task: TaskState, pull: Pull) -> None:
        """For one that was merged into another branch than the target."""
        tasks = self.ctx.ordered()
        parent = next((each.key for each in tasks if each.branch == pull.target and each.key != task.key), None)
        is_our_base = any(each.branch and is_base_branch(pull.target, each.branch) for each in tasks)
        if parent or is_our_base:
            self.ctx.send(task.key, events.MergedIntoBase(parent, pull.merge_commit or pull.head))

    def note_landed(self, task: TaskState, pull: Pull, commit: str) -> None:
        """A person may have pointed it at the target and merged it, with all that it stands on."""
        ctx = self.ctx
        for lower in (ctx.tasks[key] for key in task.stack.keys):
            is_open = lower.phase not in DONE and not self._is_merged(lower)
            if is_open and lower.head and ctx.git.contains(pull.head, lower.head):
                ctx.send(lower.key, events.Noticed(Notice(NoticeKind.LANDED_WITH_CHILD, detail=str(pull.number))))
                ctx.send(lower.key, events.LandedWithOther(commit))

    def prepare_base(self, task: TaskState) -> None:
        """Before the push, so that the workflows which that starts see the new base."""
        stack, base = task.stack, self.ctx.base_branch(task)
        is_missing = stack.base and self.remote.fetch(base) is None
        if is_missing and not self.remote.push(str(stack.base), f"refs/heads/{base}", expect=None):
            raise Outage(f"{base} changed while it was being pushed")
        pull = self.watcher.latest.get(task.pr or 0)
        if pull and pull.target != base:
            self.forge.set_base(pull.number, base)

    def is_in_native_stack(self, task: TaskState) -> bool:
        if task.pr:
            self.ctx.send(task.key, events.NativeStackSeen(self.forge.is_in_native_stack(task.pr)))
            self._asked.add(task.pr)
        return self.ctx.tasks[task.key].publication.in_native_stack

    def observe(self) -> None:
        ctx = self.ctx
        stacked = {key for task in ctx.ordered() if task.stack.layers for key in (task.key, *task.stack.keys)}
        for task in ctx.ordered():
            if task.commit and task.publication.issue_is_left_open:
                ctx.attempt(f"close the issue of {task.key}", partial(self._close_issue, task))
            pull = self.watcher.latest.get(task.pr or 0)
            if not (pull and pull.state is PullState.OPEN) or task.phase in DONE or ctx.run.cancelling:
                continue
            if pull.number not in self._asked and (task.key in stacked or task.publication.in_native_stack):
                ctx.attempt(f"read #{pull.number}", partial(self.is_in_native_stack, task), vital=False)
            if task.work and (note := stack_note(ctx.snapshot(), task)) != task.publication.stack_note:
                ctx.attempt(f"edit #{pull.number}", partial(self._describe, task, pull.number, note), vital=False)

    def to_delete(self, landed: Mapping[str, str], there: Mapping[str, str]) -> dict[str, str]:
        """Deleting a branch closes the pull requests into it, so one that any may still have as its base stays."""
        tasks = [task for task in self.ctx.ordered() if task.branch]
        is_open = [task for task in tasks if not task.commit and not isinstance(task.stage, InParent)]
        in_use = {name for task in is_open for name in (task.stack.branch, *task.publication.earlier_bases)}
        in_use |= {pull.target for pull in self.watcher.latest.values() if pull.state is PullState.OPEN}
        names = {ref: ref.removeprefix("refs/heads/") for ref in there}
        bases = {ref for ref, name in names.items() if any(is_base_branch(name, str(task.branch)) for task in tasks)}
        return {ref: there[ref] for ref in (*landed, *bases) if names[ref] not in in_use}

    def _is_merged(self, task: TaskState) -> bool:
        pull = self.watcher.latest.get(task.pr or 0)
        return bool(task.commit or isinstance(task.stage, InParent) or (pull and pull.state is PullState.MERGED))

    def _describe(self, task: TaskState, number: int, note: str) -> None:
        ctx = self.ctx
        self.forge.set_body(number, *pull_body(ctx.snapshot(), task, ctx.conventions.template))
        ctx.send(task.key, events.StackDescribed(note))

    def _close_issue(self, task: TaskState) -> None:
        """Its own keyword did nothing, as its pull request was merged into another branch than the default one."""
        ctx, issue = self.ctx, self.ctx.plan.by_key[task.key].issue
        try:
            if issue:
                self.forge.close_issue(issue, landed_on=ctx.run.target.branch)
        except Refusal as error:
            ctx.ports.operator.warn(f"#{issue} has landed, and is left for you to close: {error}")
        ctx.send(task.key, events.IssueClosed())
