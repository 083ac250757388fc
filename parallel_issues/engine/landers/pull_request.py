"""Landing each task by a pull request: push, open, follow CI and reviews, merge."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from parallel_issues.engine import rewrites, target
from parallel_issues.engine import work as works
from parallel_issues.engine.context import Context
from parallel_issues.engine.effects import adopt_push
from parallel_issues.engine.faults import POLL
from parallel_issues.engine.lander import Lander
from parallel_issues.engine.landers.ci_failure import read_ci_failure, rerun_jobs
from parallel_issues.engine.landers.ci_forecast import CiForecast
from parallel_issues.engine.landers.held_pulls import HeldPulls
from parallel_issues.engine.landers.open_issues import close_those_left_open
from parallel_issues.engine.landers.publisher import Publisher
from parallel_issues.engine.landers.pull_merger import PullMerger
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.engine.landers.replies import post_replies
from parallel_issues.engine.landers.stacked_pulls import StackedPulls
from parallel_issues.engine.pace import FIRST_PAUSE, LONGEST_IDLE_PAUSE
from parallel_issues.errors import LoginNeeded, Outage, Refusal
from parallel_issues.lifecycle import drafts, effects, events, pull_requests, review_rounds, time_limits
from parallel_issues.lifecycle.branches import target_ref
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, Wait
from parallel_issues.model.stages import AwaitingCi, Failed, Held, InMergeQueue, Phase, Ready, Work
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge, RemoteRepository


class PullRequestLander(Lander):
    is_instant = False

    def __init__(self, ctx: Context, forge: Forge, remote: RemoteRepository) -> None:
        self.ctx, self.forge, self.remote = ctx, forge, remote
        self.target = ctx.run.target.branch
        self.watcher = PullWatcher(ctx, forge)
        self.push_remote = ctx.ports.push_remote or remote
        self.stacked = StackedPulls(ctx, remote, self.watcher)
        self.publisher = Publisher(ctx, self.push_remote, self.stacked, self._refresh)
        self.merger = PullMerger(ctx, forge, self.watcher)
        self.forecast = CiForecast(ctx, self.watcher)
        self.held = HeldPulls(ctx, self.watcher)
        self._last_fetched: str | None = None
        self._followed: dict[str, tuple[float, type]] = {}  # by task: the poll that was last acted on, and its stage

    def read_tip(self, branch: str) -> str:
        tip = self.remote.fetch(branch) or self._create_target()
        if tip != self._last_fetched:
            self.ctx.git.set_ref(target_ref(self.ctx.run.id), tip)
            self._last_fetched = tip
        return tip

    def catch_up(self) -> None:
        numbers = self._unmerged()
        if numbers and self.ctx.now() >= self.watcher.pace.next_look:
            self.ctx.attempt(POLL, partial(self._poll, numbers))

    def follow_base(self, commit: str) -> None:
        tip = self.remote.fetch(self.ctx.run.target.base)
        if tip and tip != commit and self.ctx.git.contains(tip, commit):
            self.remote.push(tip, f"refs/heads/{self.target}", expect=commit)

    def observe(self) -> None:
        self.catch_up()
        self.held.look_again_at_changed()
        close_those_left_open(self.ctx, self.forge)
        if self.ctx.settings.stack:
            self.stacked.observe()
        for task in self.ctx.ordered():
            if not self._is_followed(task):
                continue
            is_news = self._followed.get(task.key) != (self.watcher.polled_at, type(task.stage))
            action = f"follow {task.key} on {self.ctx.settings.forge.label}"
            if is_news and not self.ctx.attempt(action, partial(self._follow, task), task.key):
                continue
            self._poll_in_time_for(self.ctx.tasks[task.key])

    def keep_watch(self) -> None:
        if self._unmerged():
            self.watcher.keep_watch()
        else:
            self.ctx.wake_in(LONGEST_IDLE_PAUSE)

    def confirm_ready(self, task: TaskState) -> bool:
        if self.merger.awaits_next_poll(task):
            if not self._has_no_limit(task):
                self.watcher.poll_within()
            return False
        # What the last poll showed is enough to go on waiting. A merge takes a fresh look at everything.
        if task.pr and (task.pr not in self.watcher.latest or not self._awaited(task)):
            self.forge.forget_discussion(task.pr)
            self._follow(self._refresh(task))
            task = self.ctx.tasks[task.key]
        if not isinstance(task.stage, Ready) or task.hearing.unheard:
            return False
        wait = self._awaited(task)
        if drafts.is_ours(task) and (wait is None or wait.on is Awaited.REQUIRED_REVIEW):  # nobody reviews a draft
            self.publisher.end_draft(task, self._pull(task))
            return False
        if wait:
            self.merger.delay(task, wait)
            return False
        if is_blocked := self.merger.is_blocked(task):  # before any proof is spent on it
            self.merger.name_the_rule(task)
        return not (is_blocked or (self.ctx.settings.stack and self.stacked.is_in_native_stack(task)))

    def may_follow(self, task: TaskState) -> bool:
        obstacle = task.stage.obstacle if isinstance(task.stage, Ready) else None
        was_refused = obstacle and obstacle.wait.on is Awaited.MERGE_ALLOWED and not obstacle.passing
        return not (was_refused or task.hearing.unheard or self._awaited(task) or self.merger.is_blocked(task))

    def must_update(self, task: TaskState) -> bool:
        pull = self._pull(task)
        return self.ctx.settings.retest or (not pull.has_queue and (pull.behind or self.watcher.rules().up_to_date))

    def carry_out(self, task: TaskState, effect: effects.LanderEffect) -> None:
        match effect:
            case effects.Publish(work):
                self.publisher.publish(task, work)
            case effects.ReadCiFailure():
                read_ci_failure(self.ctx, self.forge, task, effect)
            case effects.RerunJobs():
                self.watcher.poll_within(FIRST_PAUSE)
                rerun_jobs(self.ctx, self.forge, task, effect)
            case effects.LookForPush():
                self._look_for_push(task)
            case effects.LandWork(work):
                self.merger.merge(task, work)
            case effects.ConfirmLanded(work, tip):
                self._refresh(task)  # a person may have merged it this moment
                if self.ctx.git.contains(tip, work.head):
                    self.ctx.send(task.key, events.WorkLanded(work.head))
                else:
                    self.ctx.send(task.key, events.ProblemFound(Problem(ProblemKind.NOTHING_LEFT)))
            case effects.Dequeue(pr):
                self.forge.dequeue(pr)
                self._refresh(task)
                self.ctx.send(task.key, events.Dequeued())

    def finish(self) -> None:
        """With `--into`, open the pull request from the target to the base. A person merges it."""
        run = self.ctx.run
        has_landed = any(task.commit for task in self.ctx.ordered())
        if has_landed and self.target != run.target.base and (run.final_pr is None or not run.reported):
            self.ctx.attempt("open the final pull request", self.publisher.open_final_pull)

    def tidy(self) -> None:
        ctx = self.ctx
        ctx.git.set_ref(target_ref(ctx.run.id), None)
        pushed = {f"refs/heads/{task.branch}": task.publication.pushed for task in ctx.ordered() if task.commit}
        if (pushed or ctx.settings.stack) and not ctx.faults.open:
            with suppress(Outage, Refusal):
                there = self.push_remote.refs("refs/heads/*")
                landed = {ref: commit for ref, commit in there.items() if pushed.get(ref) == commit}
                self.push_remote.delete(self.stacked.to_delete(landed, there) if ctx.settings.stack else landed)

    def _create_target(self) -> str:
        tip = None
        if self.ctx.may_create_target():
            try:
                with self.ctx.store.landing():  # another run may be creating it too
                    self.remote.push(rewrites.start_of_target(self.ctx), f"refs/heads/{self.target}", expect=None)
            except Refusal:
                if self.remote.fetch(self.target) is None:  # or else another clone was first
                    raise
            tip = self.remote.fetch(self.target)
        if tip is None:
            raise Refusal(f"the target branch {self.target} is gone from {self.remote.name}")
        return tip

    def _poll(self, numbers: list[int]) -> None:
        try:
            self._record(self.watcher.poll(numbers))
        except Refusal as error:
            # Access that the watch had and has lost, as when single sign-on lapses, is for a person to give back.
            if self.ctx.settings.watch and self.watcher.polled_at:
                raise LoginNeeded(str(error)) from error
            raise

    def _poll_in_time_for(self, task: TaskState) -> None:
        """Its remarks fall due, and its waits end, even if the forge says nothing new."""
        stage, now = task.stage, self.ctx.now()
        if review_rounds.is_called_for(task):
            self.watcher.poll_within(task.hearing.due_at - now)
        if isinstance(stage, AwaitingCi | InMergeQueue) and not self._has_no_limit(task):
            self.watcher.poll_within(stage.since + self.ctx.settings.ci_timeout - now)
        if isinstance(stage, AwaitingCi) and stage.settles_at is not None:
            self.watcher.poll_within(stage.settles_at - now)
        if isinstance(stage, InMergeQueue) and stage.missing_since is not None:
            self.watcher.poll_within(FIRST_PAUSE)

    def _unmerged(self) -> list[int]:
        return [task.pr for task in self.ctx.ordered() if task.pr and task.phase is not Phase.LANDED]

    def _has_no_limit(self, task: TaskState) -> bool:
        """Then the watch keeps the run going, at its own pace."""
        stage = task.stage
        why = stage.obstacle.wait if isinstance(stage, Ready) and stage.obstacle else stage.why
        return isinstance(why, Wait) and time_limits.has_no_limit(why, self.ctx.settings)

    def _pull(self, task: TaskState) -> Pull:
        return self.watcher.latest[task.pr or 0]

    def _refresh(self, task: TaskState) -> TaskState:
        """Read one pull request again, just before acting on it."""
        if task.pr:
            self._record(self.watcher.read([task.pr]))
        return self.ctx.tasks[task.key]

    def _record(self, pulls: Iterable[Pull]) -> None:
        tasks = {task.pr: task for task in self.ctx.ordered()}
        for shown in pulls:
            task = self.ctx.tasks[tasks[shown.number].key]
            if (pull := self.stacked.reopened_if_base_was_deleted(task, shown)) is None:
                continue
            pull = self.stacked.with_rules_of_target(task, pull)
            self.ctx.send(task.key, events.PullChanged(pull, self.stacked.expected_base(task, pull)))
            if pull.state is PullState.MERGED and pull.target == self.target:
                self.ctx.tips.clear()
                commit = pull.merge_commit or self.read_tip(self.target)
                self.stacked.note_landed(task, pull, commit)
                self.ctx.send(task.key, events.WorkLanded(commit))
            elif pull.state is PullState.MERGED and self.ctx.settings.stack:
                self.stacked.note_merged(task, pull)

    def _is_followed(self, task: TaskState) -> bool:
        """A task that has stopped still posts its replies, and a person's remark can take it up again."""
        if isinstance(task.stage, pull_requests.OnForge):
            return True
        pull = self.watcher.pull_of(task)
        if not (isinstance(task.stage, Held | Failed) and pull and pull.state is PullState.OPEN):
            return False
        return not self.ctx.run.cancelling and bool(task.hearing.replies or review_rounds.is_called_for(task))

    def _follow(self, task: TaskState) -> None:
        """Once per poll, since a verdict changes only with what the forge says."""
        pull, polled_at = self.watcher.pull_of(task), self.watcher.polled_at
        if not self._is_followed(task):
            return
        if isinstance(task.stage, InMergeQueue) and not target.may_go_on(self.ctx, task):
            return  # the queue would have merged it without asking again
        if pull is None:
            self.ctx.send(task.key, events.PullMissing(polled_at))
        else:
            try:
                task = post_replies(self.ctx, self.forge, task, pull.number)
            except Refusal:  # which cannot hold a task that has stopped already, so that one would try in every tick
                self._followed[task.key] = polled_at, type(task.stage)
                raise
            self._act_on(task, pull, polled_at)
        self._followed[task.key] = polled_at, type(self.ctx.tasks[task.key].stage)

    def _act_on(self, task: TaskState, pull: Pull, polled_at: float) -> None:
        """A person's push comes first, then remarks, then CI."""
        if not (isinstance(task.stage, pull_requests.OnForge) or review_rounds.is_called_for(task)):
            return
        if pull.head != task.publication.pushed and self._look_for_push(task):
            return
        if task.hearing.unheard and polled_at >= task.hearing.due_at:
            task = self.ctx.send(task.key, events.RemarksDue(pull.discussion))
        if isinstance(task.stage, pull_requests.OnForge):
            self._judge(task, task.stage.work, pull)

    def _judge(self, task: TaskState, work: Work, pull: Pull) -> None:
        ctx, watcher = self.ctx, self.watcher
        comparison = works.compare(ctx, task, work) if pull.conflicting else None
        expected = self.forecast.expected(task, work, pull)
        polled = events.PullPolled(pull, watcher.polled_at, watcher.steady_for(pull), expected, comparison)
        after = ctx.send(task.key, polled)
        if isinstance(after.stage, Ready):
            self.forecast.note_green(pull)

    def _look_for_push(self, task: TaskState) -> bool:
        there = self.push_remote.fetch(str(task.branch))
        if there is None or there == task.publication.pushed or task.work is None:
            return False
        adopt_push(self.ctx, task, task.work, there)
        return True

    def _awaited(self, task: TaskState) -> Wait | None:
        return pull_requests.awaited_before_merge(task, self.watcher.pull_of(task))
