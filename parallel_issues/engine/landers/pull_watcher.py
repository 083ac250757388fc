"""What the forge last said of the run's pull requests, which are all read in one request."""

from collections.abc import Iterable

from parallel_issues.engine.context import Context
from parallel_issues.engine.faults import POLL
from parallel_issues.engine.pace import FIRST_PAUSE, LONGEST_PAUSE, Pace
from parallel_issues.lifecycle.ci_gate import without_ignored
from parallel_issues.lifecycle.events import TimeLost
from parallel_issues.model.forge import Pull, Rules
from parallel_issues.model.state import TaskState
from parallel_issues.ports import Forge
from parallel_issues.structs import replace

SHORTEST_PAUSE = 0.2
LATE = 5  # seconds past its time, from which a poll shows that the run was away
RULES_LAST = 300  # seconds


class PullWatcher:
    def __init__(self, ctx: Context, forge: Forge) -> None:
        self.ctx, self.forge = ctx, forge
        self.latest: dict[int, Pull] = {}
        self.polled_at = 0.0
        self.pace = Pace()
        self._checks_changed_at: dict[int, float] = {}
        self._rules: tuple[float, Rules] | None = None

    def pull_of(self, task: TaskState) -> Pull | None:
        return self.latest.get(task.pr) if task.pr else None

    def poll(self, numbers: Iterable[int]) -> list[Pull]:
        """The pause until the next poll grows while nothing changes."""
        before, began = dict(self.latest), self.ctx.now()
        pulls = self.read(numbers)
        is_watching, late = self.ctx.settings.watch, began - self.pace.next_look
        if is_watching and self.polled_at and late > LATE:
            for task in self.ctx.ordered():
                self.ctx.send(task.key, TimeLost(late))
        self.polled_at = self.ctx.now()
        self.pace.looked(self.polled_at, has_changed=self.latest != before, is_watching=is_watching)
        self.ctx.put_run(replace(self.ctx.run, polled_at=self.polled_at))
        return pulls

    def read(self, numbers: Iterable[int]) -> list[Pull]:
        pulls = list(self.forge.pulls(numbers).values())
        if patterns := self.ctx.settings.ignore_checks:
            pulls = [without_ignored(pull, patterns, self.rules().required_checks) for pull in pulls]
        for pull in pulls:
            last = self.latest.get(pull.number)
            if last is None or (last.checked, last.checks) != (pull.checked, pull.checks):
                self._checks_changed_at[pull.number] = self.ctx.now()
            self.latest[pull.number] = pull
        return pulls

    def poll_within(self, seconds: float = LONGEST_PAUSE) -> None:
        """Also keeps the run going until then."""
        due = self.ctx.now() + min(seconds, LONGEST_PAUSE)
        self.pace.look_by(max(due, self.polled_at + SHORTEST_PAUSE))
        self._wake_for_poll()

    def keep_watch(self) -> None:
        """Whatever has just happened here, such as a request, shows that a person is about."""
        if self.ctx.changed and self.pace.pause > LONGEST_PAUSE:
            self.pace.reset()
            self.poll_within(FIRST_PAUSE)
        self._wake_for_poll()

    def _wake_for_poll(self) -> None:
        now = self.ctx.now()
        if (pause := self.ctx.faults.pause(POLL, now)) is not None:
            self.ctx.wake_in(max(self.pace.next_look - now, pause))

    def expect_change(self, number: int) -> None:
        """We have just changed it, so what is known of it is out of date."""
        self.latest.pop(number, None)
        self.pace.reset()
        self.poll_within(min(FIRST_PAUSE, self.ctx.settings.ci_settle))

    def steady_for(self, pull: Pull) -> float:
        return max(self.polled_at - self._checks_changed_at[pull.number], 0)

    def rules(self) -> Rules:
        if self._rules is None or self.ctx.now() - self._rules[0] > RULES_LAST:
            self._rules = self.ctx.now(), self.forge.rules(self.ctx.run.target.branch)
        return self._rules[1]
