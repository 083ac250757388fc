"""What stacked pull requests need of the forge: a base branch, a change of base, and a word on their neighbours."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import chain

from parallel_issues.engine import rewrites
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.engine.stacks import land_those_below
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle import events
from parallel_issues.lifecycle.branches import is_base_branch
from parallel_issues.lifecycle.pull_requests import OnForge
from parallel_issues.model.forge import MergeRule, Pull, PullState
from parallel_issues.model.stages import DONE, InParent
from parallel_issues.model.state import TaskState
from parallel_issues.ports import RemoteRepository
from parallel_issues.render.pull import pull_body
from parallel_issues.render.stacks import stack_note
from parallel_issues.structs import replace

ASK_AGAIN = 300  # seconds


class StackedPulls:
    def __init__(self, ctx: Context, remote: RemoteRepository, watcher: PullWatcher) -> None:
        self.ctx, self.forge, self.remote, self.watcher = ctx, watcher.forge, remote, watcher
        self._asked_at: dict[int, float] = {}  # whether it is in a native stack
        self._described: tuple[TaskState, ...] = ()  # as they were when every pull request's text was up to date
        self._bases: set[str] = set()  # the branches that have merged several parents

    def expected_base(self, task: TaskState, pull: Pull) -> str:
        """The base that it may have now: we may be yet to change it, and the forge may after a parent's merge."""
        ctx, known = self.ctx, task.publication
        fitting = set(known.earlier_bases)
        below = [ctx.tasks[key] for key in task.stack.keys]
        if known.earlier_bases or any(self._is_merged(each) for each in below):
            fitting |= {ctx.run.target.branch, *(str(each.branch) for each in ctx.ordered() if each is not task)}
            fitting |= {str(each.stack.branch) for each in below}
        if not isinstance(task.stage, OnForge) and self._is_base_of_ours(pull.target):
            return pull.target  # it is retargeted as it is published
        return pull.target if pull.target in fitting else ctx.base_branch(task)

    def with_rules_of_target(self, task: TaskState, pull: Pull) -> Pull:
        """The forge asks for no review until it is retargeted, but people can give theirs now."""
        is_stacked = task.stack.layers and pull.state is PullState.OPEN and pull.target != self.ctx.run.target.branch
        if is_stacked and not pull.discussion.approvers and MergeRule.REVIEWS in self.watcher.rules().demands:
            return replace(pull, needs_review=True)
        return pull

    def note_merged(self, task: TaskState, pull: Pull) -> None:
        """For one that was merged into another branch than the target."""
        tasks = self.ctx.ordered()
        parent = next((each.key for each in tasks if each.branch == pull.target and each.key != task.key), None)
        if parent or self._is_base_of_ours(pull.target):
            self.ctx.send(task.key, events.MergedIntoBase(parent, pull.merge_commit or pull.head))

    def note_landed(self, task: TaskState, pull: Pull, commit: str) -> None:
        """A person may have pointed it at the target and merged it, with all that it stands on."""
        merged = [key for key in task.stack.keys if self._is_merged(self.ctx.tasks[key])]
        land_those_below(self.ctx, task, pull.head, commit, but_for=merged)

    def reopened_if_base_was_deleted(self, task: TaskState, pull: Pull) -> Pull | None:
        """GitHub closes a pull request whose base is deleted by a push or the API, as `gh pr merge -d` does.

        Gives it as it then stands, or None if the task is to get another.
        """
        ctx, is_new = self.ctx, pull.state is PullState.CLOSED and task.publication.closed_pr != pull.number
        if not (is_new and ctx.settings.stack) or task.phase in DONE or pull.target == ctx.run.target.branch:
            return pull
        with suppress(Refusal):  # then it is held like any that was closed
            if not self.forge.was_closed_with_base(pull.number):
                return pull
            parent = next((each for each in ctx.ordered() if each.branch == pull.target), None)
            commit = parent.publication.pushed if parent else task.stack.base
            if not commit or (parent and not self._is_merged(parent)) or rewrites.dropped_in(ctx, commit):
                ctx.send(task.key, events.ClosedWithBase())
                return None
            self.remote.push(commit, f"refs/heads/{pull.target}", expect=None)  # it cannot be opened without
            self.forge.reopen(pull.number)
            return next(iter(self.watcher.read([pull.number])), pull)
        return pull

    def prepare_base(self, task: TaskState) -> None:
        """Before the push, so that the workflows which that starts see the new base."""
        stack, base = task.stack, self.ctx.base_branch(task)
        if stack.base and self.remote.fetch(base) is None:
            if any(layer.branch == base for layer in stack.layers):  # the next poll shows its parent merged or closed
                self.watcher.poll_within(0)
                raise Outage(f"its base branch {base} is gone")
            if not self.remote.push(stack.base, f"refs/heads/{base}", expect=None):
                raise Outage(f"{base} changed while it was being pushed")
        pull = self.watcher.pull_of(task)
        if pull and pull.target != base:
            self.forge.set_base(pull.number, base)

    def is_in_native_stack(self, task: TaskState) -> bool:
        if task.pr:
            self.ctx.send(task.key, events.NativeStackSeen(self.forge.is_in_native_stack(task.pr)))
            self._asked_at[task.pr] = self.ctx.now()
        return self.ctx.tasks[task.key].publication.in_native_stack

    def observe(self) -> None:
        ctx, tasks = self.ctx, self.ctx.ordered()
        stacked = {key for task in tasks if task.stack.layers for key in (task.key, *task.stack.keys)}
        is_described = True
        for task in tasks:
            pull = self.watcher.pull_of(task)
            if not (pull and pull.state is PullState.OPEN) or task.phase in DONE or ctx.run.cancelling:
                continue
            if self._is_time_to_ask(task, pull.number) and (task.key in stacked or task.publication.in_native_stack):
                ctx.attempt(f"read #{pull.number}", partial(self.is_in_native_stack, task), vital=False)
            if task.work and tasks is not self._described:
                is_described &= ctx.attempt(f"edit #{pull.number}", partial(self._describe, task), vital=False)
        self._described = tasks if is_described and self.watcher.latest else ()
        self._bases |= {
            name for task in tasks if (name := task.stack.branch) and is_base_branch(name, str(task.branch))
        }
        if unused := self._bases - self._in_use():
            ctx.attempt("delete a base branch", partial(self._delete, unused), vital=False)

    def to_delete(self, landed: Mapping[str, str], there: Mapping[str, str]) -> dict[str, str]:
        """Deleting a branch closes the pull requests into it, so one that any may still have as its base stays."""
        in_use = self._in_use()
        names = {ref: ref.removeprefix("refs/heads/") for ref in there}
        bases = {ref for ref, name in names.items() if self._is_base_of_ours(name)}
        of_landed = {task.branch for task in self.ctx.ordered() if task.commit} - in_use
        moved = [ref for ref, name in names.items() if name in of_landed and ref not in landed]
        tip = self.remote.fetch(self.ctx.run.target.branch) if moved else None
        whole = [ref for ref in moved if tip and self._has_all_landed(names[ref], there[ref], tip)]
        return {ref: there[ref] for ref in (*landed, *bases, *whole) if names[ref] not in in_use}

    def _has_all_landed(self, branch: str, commit: str, tip: str) -> bool:
        """For a branch that has moved since we pushed it, as when a person merges a child into it."""
        git = self.ctx.git
        if self.remote.fetch(branch) != commit:
            return False
        # Later changes to the same lines hide it at the tip.
        landings = (task.commit for task in self.ctx.ordered() if task.commit and git.contains(tip, task.commit))
        return any(works.is_within(git, commit, landing) for landing in chain([tip], landings))

    def _is_base_of_ours(self, name: str) -> bool:
        rounds = (each for task in self.ctx.ordered() for each in task.rounds)
        return self.ctx.settings.stack and any(each.branch and is_base_branch(name, each.branch) for each in rounds)

    def _in_use(self) -> set[str | None]:
        is_open = [task for task in self.ctx.ordered() if not task.commit and not isinstance(task.stage, InParent)]
        names = {name for task in is_open for name in (task.stack.branch, *task.publication.earlier_bases)}
        pulls = filter(None, (self.watcher.pull_of(task) for task in is_open))
        return names | {pull.target for pull in pulls if pull.state is PullState.OPEN}

    def _delete(self, names: set[str]) -> None:
        self.remote.delete(
            {ref: commit for name in names for ref, commit in self.remote.refs(f"refs/heads/{name}").items()}
        )
        self._bases -= names

    def _is_time_to_ask(self, task: TaskState, number: int) -> bool:
        """It takes a request for each. So it is asked once, again before a merge, and now and then while it is so."""
        last = self._asked_at.get(number)
        return last is None or (task.publication.in_native_stack and self.ctx.now() - last >= ASK_AGAIN)

    def _is_merged(self, task: TaskState) -> bool:
        pull = self.watcher.pull_of(task)
        return bool(task.commit or isinstance(task.stage, InParent) or (pull and pull.state is PullState.MERGED))

    def _describe(self, task: TaskState) -> None:
        ctx = self.ctx
        if task.pr and (note := stack_note(ctx.snapshot(), task)) != task.publication.stack_note:
            self.forge.set_body(task.pr, *pull_body(ctx.snapshot(), task, ctx.conventions.template))
            ctx.send(task.key, events.StackDescribed(note))
