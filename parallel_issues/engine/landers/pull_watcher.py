"""What the forge last said of the run's pull requests, which are all read in one request."""

from collections.abc import Iterable
from functools import cache, cached_property

from parallel_issues.engine.context import Context
from parallel_issues.engine.faults import POLL
from parallel_issues.lifecycle.ci_files import SERVICE_FILES, is_workflow, may_run_on_pulls
from parallel_issues.lifecycle.events import Expectation
from parallel_issues.model.forge import Pull, Rules
from parallel_issues.model.stages import Work
from parallel_issues.ports import Forge

FIRST_PAUSE, LONGEST_PAUSE, GROWTH = 2, 30, 1.5
SHORTEST_PAUSE = 0.2
RULES_LAST = 300  # seconds


class PullWatcher:
    def __init__(self, ctx: Context, forge: Forge) -> None:
        self.ctx, self.forge = ctx, forge
        self.latest: dict[int, Pull] = {}
        self.polled_at = 0.0
        self.next_poll, self._pause = 0.0, float(FIRST_PAUSE)
        self._checks_changed_at: dict[int, float] = {}
        self._rules: tuple[float, Rules] | None = None
        self._usual_checks: frozenset[str] | None = None
        self._configures_ci = cache(self._read_ci_files)

    def poll(self, numbers: Iterable[int]) -> list[Pull]:
        """The pause until the next poll grows while nothing changes."""
        before = dict(self.latest)
        pulls = self.read(numbers)
        self._pause = FIRST_PAUSE if self.latest != before else min(self._pause * GROWTH, LONGEST_PAUSE)
        self.polled_at = self.ctx.now()
        self.next_poll = self.polled_at + self._pause
        return pulls

    def read(self, numbers: Iterable[int]) -> list[Pull]:
        pulls = list(self.forge.pulls(numbers).values())
        for pull in pulls:
            last = self.latest.get(pull.number)
            if last is None or (last.checked, last.checks) != (pull.checked, pull.checks):
                self._checks_changed_at[pull.number] = self.ctx.now()
            self.latest[pull.number] = pull
        return pulls

    def poll_within(self, seconds: float = LONGEST_PAUSE) -> None:
        """Also keeps the run going until then."""
        now = self.ctx.now()
        self.next_poll = min(self.next_poll, max(now + seconds, self.polled_at + SHORTEST_PAUSE))
        if (pause := self.ctx.faults.pause(POLL, now)) is not None:
            self.ctx.wake_in(max(self.next_poll - now, pause))

    def expect_change(self, number: int) -> None:
        """We have just changed it, so what is known of it is out of date."""
        self.latest.pop(number, None)
        self._pause = FIRST_PAUSE
        self.poll_within(min(FIRST_PAUSE, self.ctx.settings.ci_settle))

    def steady_for(self, pull: Pull) -> float:
        return max(self.polled_at - self._checks_changed_at[pull.number], 0)

    def rules(self) -> Rules:
        if self._rules is None or self.ctx.now() - self._rules[0] > RULES_LAST:
            self._rules = self.ctx.now(), self.forge.rules(self.ctx.run.target.branch)
        return self._rules[1]

    def expectation(self, work: Work, pull: Pull) -> Expectation:
        has_ci = not pull.checks and self._expects_ci(work)
        return Expectation(self.rules().required_checks, self._usual_checks or frozenset(), has_ci)

    def note_green(self, pull: Pull) -> None:
        """The checks that every green pull request has had are expected of the next."""
        if names := frozenset(check.name for check in pull.checks):
            self._usual_checks = names if self._usual_checks is None else self._usual_checks & names

    def _expects_ci(self, work: Work) -> bool:
        if self._usual_checks or any(pull.checks for pull in self.latest.values()):
            return True
        return self._configures_ci(work.base) or self._configures_ci(work.head) or self._has_run_ci

    @cached_property
    def _has_run_ci(self) -> bool:
        return self.forge.has_run_ci(self.ctx.run.target.base)

    def _read_ci_files(self, commit: str) -> bool:
        git = self.ctx.git
        return any(
            path in SERVICE_FILES or (is_workflow(path) and may_run_on_pulls(git.read(commit, path) or ""))
            for path in git.files(commit, ".github/workflows", *SERVICE_FILES)
        )
