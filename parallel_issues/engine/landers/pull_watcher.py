"""What the forge last said of the run's pull requests, which are all read in one request."""

from collections.abc import Iterable
from functools import cache, cached_property

from parallel_issues.engine.context import Context
from parallel_issues.engine.conventions import workflow_files
from parallel_issues.engine.faults import POLL
from parallel_issues.engine.pace import FIRST_PAUSE, LONGEST_PAUSE, longer
from parallel_issues.lifecycle.ci_files import SERVICE_FILES, PullTrigger, is_workflow, may_run_on_pulls
from parallel_issues.lifecycle.ci_gate import is_ignored, without_ignored
from parallel_issues.lifecycle.events import ExpectedCi, TimeLost
from parallel_issues.model.forge import Check, Pull, Rules
from parallel_issues.model.stages import Work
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
        self.next_poll, self._pause = 0.0, float(FIRST_PAUSE)
        self._checks_changed_at: dict[int, float] = {}
        self._rules: tuple[float, Rules] | None = None
        self._usual_checks: frozenset[str] | None = None
        self._ci_files = cache(self._read_ci_files)

    def poll(self, numbers: Iterable[int]) -> list[Pull]:
        """The pause until the next poll grows while nothing changes."""
        before, began = dict(self.latest), self.ctx.now()
        pulls = self.read(numbers)
        is_watching, late = self.ctx.settings.watch, began - self.next_poll
        if is_watching and self.polled_at and late > LATE:
            for task in self.ctx.ordered():
                self.ctx.send(task.key, TimeLost(late))
        self._pause = FIRST_PAUSE if self.latest != before else longer(self._pause, is_watching=is_watching)
        self.polled_at = self.ctx.now()
        self.next_poll = self.polled_at + self._pause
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
        self.next_poll = min(self.next_poll, max(due, self.polled_at + SHORTEST_PAUSE))
        self.wake_for_poll()

    def keep_watch(self) -> None:
        """Whatever has just happened here, such as a request, shows that a person is about."""
        if self.ctx.changed and self._pause > LONGEST_PAUSE:
            self._pause = FIRST_PAUSE
            self.poll_within(FIRST_PAUSE)
        self.wake_for_poll()

    def wake_for_poll(self) -> None:
        now = self.ctx.now()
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

    def expectation(self, task: TaskState, work: Work, pull: Pull) -> ExpectedCi:
        if task.stack.layers:
            return self._stacked_expectation(task, work, pull)
        has_ci = not pull.checks and self._expects_ci(task, work, pull)
        return ExpectedCi(self.rules().required_checks, self._usual_checks or frozenset(), has_ci)

    def note_green(self, pull: Pull) -> None:
        """The checks that every green pull request has had are expected of the next."""
        names = frozenset(check.name for check in pull.checks)
        if names and pull.target == self.ctx.run.target.branch:
            self._usual_checks = names if self._usual_checks is None else self._usual_checks & names

    def _stacked_expectation(self, task: TaskState, work: Work, pull: Pull) -> ExpectedCi:
        """The target's rules do not hold for it yet, and much CI runs only for pull requests into the target."""
        if pull.checks:
            usual = self._usual_checks or frozenset()
            lacking = (usual | self.rules().required_checks) - {check.name for check in pull.checks}
            return ExpectedCi(usual=usual, is_deferred=bool(lacking))
        target = self.ctx.run.target.branch
        stacked = (other for other in self.latest.values() if other.target != target)
        has_workflows = any(map(is_workflow, self._ci_files(work.head)))
        seen = (check for other in stacked for check in other.checks)
        if any(not (has_workflows and check.is_from_workflow) for check in seen) or self._starts_workflow(
            task, work, pull
        ):
            return ExpectedCi(has_ci=True)
        retargeted = replace(pull, target=target)
        is_known = any(other.publication.ci_is_deferred for other in self.ctx.ordered())
        is_ruled_out = is_known or self._starts_workflow(task, work, retargeted)
        is_deferred = is_ruled_out or bool(self.rules().required_checks) or self._expects_ci(task, work, retargeted)
        return ExpectedCi(is_deferred=is_deferred, is_ruled_out=is_ruled_out)

    def _starts_workflow(self, task: TaskState, work: Work, pull: Pull) -> bool:
        files = [*self._ci_files(work.base).items(), *self._ci_files(work.head).items()]
        change = PullTrigger(str(task.branch), pull.target, work.files)
        # Workflows all start together. If some have, and are ignored, no other is still to come.
        have_started = any(check.is_from_workflow for check in pull.ignored)
        workflows = {text for path, text in files if is_workflow(path)}
        return not have_started and any(may_run_on_pulls(text, change) for text in workflows)

    def _expects_ci(self, task: TaskState, work: Work, pull: Pull) -> bool:
        """Where there are workflow files, they alone say whether a workflow will run. Other services go by the past."""
        files = [*self._ci_files(work.base).items(), *self._ci_files(work.head).items()]
        workflows = {text for path, text in files if is_workflow(path)}
        if self._starts_workflow(task, work, pull):
            return True
        if any(path in SERVICE_FILES for path, _ in files):
            return True

        def is_evidence(check: Check) -> bool:
            is_explained = bool(workflows) and check.is_from_workflow
            return not is_explained and not is_ignored(check, self.ctx.settings.ignore_checks)

        seen = (check for other in self.latest.values() for check in other.checks)
        return any(map(is_evidence, seen)) or any(map(is_evidence, self._recent_checks))

    @cached_property
    def _recent_checks(self) -> tuple[Check, ...]:
        return self.forge.recent_checks(self.ctx.run.target.base)

    def _read_ci_files(self, commit: str) -> dict[str, str]:
        git = self.ctx.git
        paths = *workflow_files(git, commit, self.ctx.settings), *git.files(commit, *SERVICE_FILES)
        return {path: git.read(commit, path) or "" for path in paths}
