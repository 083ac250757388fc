"""Pushing a task's branch, and opening pull requests."""

import re
from collections.abc import Callable
from contextlib import suppress

from parallel_issues.engine import branch_names, rewrites, target
from parallel_issues.engine.context import Context
from parallel_issues.engine.conventions import workflow_files
from parallel_issues.engine.effects import adopt_push
from parallel_issues.engine.job_request import job_without_agent
from parallel_issues.engine.landers.linear_history import prepare_for_rebase
from parallel_issues.engine.landers.stacked_pulls import StackedPulls
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle import events
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Publishing, Work
from parallel_issues.model.state import Draft, TaskState
from parallel_issues.ports import RemoteRepository
from parallel_issues.render.message import title_of
from parallel_issues.render.notices import notice_text
from parallel_issues.render.pull import final_pull, pull_body
from parallel_issues.render.stacks import stack_note
from parallel_issues.structs import replace
from parallel_issues.text import one_line

HOOK_POLL = 0.5
_ABOUT_DRAFTS = re.compile(r"ready_for_review|pull_request\.draft")


class Publisher:
    def __init__(
        self, ctx: Context, remote: RemoteRepository, stacked: StackedPulls, refresh: Callable[[TaskState], TaskState]
    ) -> None:
        """`refresh` reads a task's pull request again, and gives the task as it then stands."""
        self.ctx, self.forge, self.remote, self.watcher = ctx, stacked.forge, remote, stacked.watcher
        self._stacked, self._refresh = stacked, refresh
        self._in_hook: dict[str, str | None] = {}  # by task whose `pre-push` runs: the commit that is on the remote

    def publish(self, task: TaskState, work: Work) -> None:
        """A person's commits on the branch are never overwritten."""
        task = branch_names.rename_if_taken(self.ctx, task, work)
        ctx, branch = self.ctx, str(task.branch)
        if task.key in self._in_hook and not self._passes_hook(task, work, self._in_hook.pop(task.key)):
            return  # while the hook runs, the forge is not asked again
        found = None if task.pr else self.forge.find_pull(branch)
        if found and not self._is_left_closed(task, found):
            task = ctx.send(task.key, events.PullFound(found))
        if not isinstance(self._refresh(task).stage, Publishing):
            return
        if not target.may_go_on(ctx, ctx.tasks[task.key]):
            return
        there = self.remote.fetch(branch)
        if there and not ctx.git.contains(work.head, there):
            if there != task.publication.pushed:
                adopt_push(ctx, task, work, there)
                return
            if task.publication.has_human_commits:
                ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.DIVERGED)))
                return
        if prepare_for_rebase(ctx, self.watcher, task, work):
            return
        if there != work.head and not self._passes_hook(task, work, there):
            return
        title = self._send_title(task.key)
        self._stacked.prepare_base(ctx.tasks[task.key])
        if task.needs_leave:
            self._draft_for_leave(task)
        if there != work.head and not self.remote.push(work.head, f"refs/heads/{branch}", expect=there):
            ctx.wake_in(1)
            return
        self._open_pull(ctx.send(task.key, events.Pushed(work.head)), work, title)

    def end_draft(self, task: TaskState, pull: Pull) -> None:
        self.forge.mark_ready(pull.number)
        self.ctx.send(task.key, events.PullChanged(replace(pull, draft=False), self.ctx.base_branch(task)))
        self.watcher.expect_change(pull.number)

    def _open_pull(self, task: TaskState, work: Work, title: str) -> None:
        ctx, branch = self.ctx, str(task.branch)
        text = pull_body(ctx.snapshot(), task, ctx.conventions.template)
        is_draft = ctx.settings.draft or bool(task.needs_leave)
        number = self.forge.open_pull(branch, ctx.base_branch(task), title, *text, draft=is_draft)
        ctx.send(task.key, events.StackDescribed(stack_note(ctx.snapshot(), task)))
        if number != task.publication.prepared_pr:
            self._prepare(task, work, number)
        if task.publication.drafted_for_leave and not task.needs_leave:
            self._end_draft_for_leave(task, work, number)
        self.watcher.expect_change(number)
        ctx.send(task.key, events.Published(number))

    def _draft_for_leave(self, task: TaskState) -> None:
        """Before the push, so that nobody merges those lines unawares. A person's own draft stays theirs."""
        pull = self.watcher.pull_of(task)
        if not (pull and pull.draft):
            self.ctx.send(task.key, events.DraftedForLeave(True))
        if pull and not pull.draft:
            with suppress(Refusal):  # some repositories have no drafts, and the task is held all the same
                self.forge.mark_draft(pull.number)

    def _end_draft_for_leave(self, task: TaskState, work: Work, number: int) -> None:
        for pull in self.watcher.read([number]):
            if pull.draft:
                self.ctx.send(task.key, events.PullPrepared(number, self._draft(work)))
            if pull.draft and not self.ctx.settings.draft:
                self.end_draft(task, pull)
        self.ctx.send(task.key, events.DraftedForLeave(False))

    def _draft(self, work: Work) -> Draft:
        git = self.ctx.git
        workflows = (git.read(work.head, path) or "" for path in workflow_files(git, work.head, self.ctx.settings))
        return Draft(defers_ci=any(map(_ABOUT_DRAFTS.search, workflows)))

    def _passes_hook(self, task: TaskState, work: Work, there: str | None) -> bool:
        ctx, hook = self.ctx, self.ctx.ports.push_hook
        if hook is None:
            return True
        outcome = hook.verdict(job_without_agent(ctx, task, "", work.head), f"refs/heads/{task.branch}", there)
        if outcome is None:
            self._in_hook[task.key] = there
            ctx.wake_in(HOOK_POLL)
            return False
        return isinstance(ctx.send(task.key, events.PushHookEnded(outcome)).stage, Publishing)

    def _send_title(self, key: str) -> str:
        """Before the push, so that a check which that starts sees the new title."""
        task = self.ctx.tasks[key]
        title = title_of(self.ctx.plan.by_key[key], task)
        self.ctx.send(key, events.TitleSending(title))
        pull = self.watcher.pull_of(task)
        if pull and one_line(pull.title, 256) not in (title, ""):
            self.forge.set_title(pull.number, title)
        return title

    def _prepare(self, task: TaskState, work: Work, number: int) -> None:
        """Only once, so that what a person takes off again stays off."""
        ctx, draft = self.ctx, None
        notices = self._add_people_and_labels(str(task.branch), number)
        if ctx.settings.draft and all(pull.draft for pull in self.watcher.read([number])):
            draft = self._draft(work)
        elif ctx.settings.draft:
            notices.append(Notice(NoticeKind.NO_DRAFTS))
        for notice in notices:
            ctx.send(task.key, events.Noticed(notice))
        ctx.send(task.key, events.PullPrepared(number, draft))

    def _add_people_and_labels(self, branch: str, number: int) -> list[Notice]:
        wanted = self.ctx.settings.pr
        if not (wanted.labels or wanted.reviewers or wanted.assignees):
            return []
        refused = self.forge.add_people_and_labels(branch, number, wanted)
        return [Notice(NoticeKind.NOT_ADDED, (name,), why.rstrip(".")) for name, why in refused.items()]

    def _is_left_closed(self, task: TaskState, number: int) -> bool:
        """A person has asked for a new one in place of this, and has not reopened or merged it since."""
        was_closed = number == task.publication.closed_pr
        return was_closed and all(
            pull.state is PullState.CLOSED
            or (pull.state is PullState.MERGED and pull.target != self.ctx.run.target.branch)
            for pull in self.watcher.read([number])
        )

    def open_final_pull(self) -> None:
        """Other runs may have landed on the same branch, and their issues would stay open without their keywords."""
        ctx, base, into = self.ctx, self.ctx.run.target.base, self.ctx.run.target.branch
        rewrites.refuse_to_push_dropped(ctx)
        with ctx.store.landing():
            commits = ctx.git.commits(self.remote.fetch(base) or ctx.plan.base, ctx.lander.read_tip(into))
            others = [ctx.store.plan(run_id).by_key[task.key] for run_id, task in ctx.store.landed(commits, ctx.run.id)]
            title, body = final_pull(ctx.snapshot(), others)
            # In two parts, so that the closing keywords are kept up to date below a person's own opening.
            number = self.forge.open_pull(into, base, title, *body.split("\n\n", 1), draft=ctx.settings.draft)
        if number != ctx.run.final_pr:
            for notice in self._add_people_and_labels(into, number):
                ctx.ports.operator.warn(notice_text(notice))
        pull = self.forge.pulls([number]).get(number)
        ctx.mark_report_stale()
        ctx.put_run(replace(ctx.run, final_pr=number, final_pr_url=pull.url if pull else None))
