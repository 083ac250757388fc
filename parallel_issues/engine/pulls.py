"""Watching the run's pull requests, all in one request, and noticing what people did to them."""

import time
from collections.abc import Mapping

from parallel_issues.engine.context import Context
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.ci import Expectation
from parallel_issues.lifecycle.ci_files import SERVICE_FILES, is_workflow, may_run_on_pulls
from parallel_issues.model.forge import Pull, PullState, Review, Rules
from parallel_issues.model.run import Phase, Step, TaskState
from parallel_issues.ports import Forge
from parallel_issues.structs import replace

FIRST_PAUSE, LONGEST_PAUSE, GROWTH = 2, 30, 1.5
RULES_LAST = 300
POLL = "poll"


class Pulls:
    def __init__(self, ctx: Context, forge: Forge) -> None:
        self.ctx, self.forge = ctx, forge
        self.latest: dict[int, Pull] = {}
        self.polled_at = 0.0
        self.judged: dict[str, tuple[float, Step]] = {}  # by task: the poll that was last acted on
        self._next, self._pause = 0.0, float(FIRST_PAUSE)
        self._steady: dict[int, float] = {}
        self._reviews: dict[int, tuple[Review, ...]] = {}
        self._rules: tuple[float, Rules] | None = None
        self._usual: frozenset[str] | None = None
        self._has_ci: dict[str, bool] = {}

    def poll_if_due(self) -> None:
        if time.time() >= self._next and self._watched():
            self.ctx.attempt(POLL, self.poll)

    def poll(self) -> None:
        fresh = self.forge.pulls([state.pr for state in self._watched() if state.pr])
        now = self.polled_at = time.time()
        moved = any(self.latest.get(number) != pull for number, pull in fresh.items())
        self._pause = FIRST_PAUSE if moved else min(self._pause * GROWTH, LONGEST_PAUSE)
        self._next = now + self._pause
        self._take_in(fresh)

    def refresh(self, state: TaskState) -> TaskState:
        """One last look at a task's pull request before acting on it."""
        assert state.pr
        self._take_in(self.forge.pulls([state.pr]))
        return self.ctx.states[state.key]

    def wait(self, at_most: float = LONGEST_PAUSE) -> None:
        """Keep the run going until the next poll."""
        now = time.time()
        self._next = min(self._next, max(now + at_most, self.polled_at + 0.2))
        if (pause := self.ctx.faults.pause(POLL, now)) is not None:
            self.ctx.wake_in(max(self._next - now, pause))

    def pushed(self, number: int) -> None:
        self.latest.pop(number, None)
        self._pause = FIRST_PAUSE
        self.wait(min(FIRST_PAUSE, self.ctx.settings.ci_settle))

    def of(self, state: TaskState) -> Pull | None:
        return self.latest.get(state.pr or 0)

    def steady_for(self, pull: Pull) -> float:
        return max(self.polled_at - self._steady[pull.number], 0)

    def reviews(self, pull: Pull) -> tuple[Review, ...]:
        if pull.changes_requested and pull.number not in self._reviews:
            self._reviews[pull.number] = self.forge.requested_changes(pull.number)
        return self._reviews.get(pull.number, ())

    def rules(self) -> Rules:
        if self._rules is None or time.time() - self._rules[0] > RULES_LAST:
            self._rules = time.time(), self.forge.rules(self.ctx.target.name)
        return self._rules[1]

    def expectation(self, state: TaskState, pull: Pull) -> Expectation:
        has_ci = not pull.checks and self._expects_ci(state)
        return Expectation(self.rules().required_checks, self._usual or frozenset(), has_ci)

    def passed(self, pull: Pull) -> None:
        """The checks that every green pull request has had are expected of the next."""
        names = frozenset(check.name for check in pull.checks)
        self._usual = names if self._usual is None else self._usual & names

    def _expects_ci(self, state: TaskState) -> bool:
        if self._usual or any(pull.checks for pull in self.latest.values()):
            return True
        for commit in filter(None, (state.base, state.head)):
            if commit not in self._has_ci:
                self._has_ci[commit] = self._configures_ci(commit) or (
                    commit == state.base and self.forge.has_run_ci(self.ctx.run.target.base)
                )
            if self._has_ci[commit]:
                return True
        return False

    def _configures_ci(self, commit: str) -> bool:
        git = self.ctx.git
        found = git.names("ls-tree", "-rz", "--name-only", "--full-tree", commit, ".github/workflows", *SERVICE_FILES)
        return any(
            path in SERVICE_FILES or (is_workflow(path) and may_run_on_pulls(git.read(commit, path) or ""))
            for path in found
        )

    def _watched(self) -> list[TaskState]:
        return [state for state in self.ctx.ordered() if state.pr and state.phase is not Phase.LANDED]

    def _take_in(self, fresh: Mapping[int, Pull]) -> None:
        for number, pull in fresh.items():
            last = self.latest.get(number)
            if last is None or (last.checked, last.checks) != (pull.checked, pull.checks):
                self._steady[number] = time.time()
            self.latest[number] = pull
            self._reviews.pop(number, None)
        for state in self._watched():
            if state.pr and state.pr in fresh:
                self._take_news(state, fresh[state.pr])

    def _take_news(self, state: TaskState, pull: Pull) -> None:
        ctx = self.ctx
        state = replace(state, pr_url=pull.url)
        if pull.state is PullState.MERGED and pull.target == ctx.target.name:
            ctx.target.forget()
            state = to.land(state, pull.merge_commit or ctx.target.tip(), time.time())
        elif pull.state is PullState.CLOSED and (state.admitted or state.phase is Phase.QUEUED):
            advice = f"Reopen it and run {to.RESUME}, or have a new one opened with {to.RETRY}."
            state = replace(to.hold(state, f"pull request #{pull.number} was closed", advice), closed_pr=pull.number)
        elif pull.target != ctx.target.name and state.admitted:
            reason = f"pull request #{pull.number} now goes into {pull.target}, not {ctx.target.name}"
            state = to.hold(state, reason, f"Change its base back, then run {to.RESUME}.")
        elif pull.state is PullState.OPEN and state.closed_pr == pull.number:
            state = replace(state, closed_pr=None)
        ctx.put(state)
