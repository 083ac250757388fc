"""Which checks a pull request should be waited on for, by the workflow files, the rules and what has run before."""

from functools import cache, cached_property

from parallel_issues.engine.context import Context
from parallel_issues.engine.conventions import workflow_files
from parallel_issues.engine.landers.pull_watcher import PullWatcher
from parallel_issues.lifecycle.ci_files import SERVICE_FILES, PullTrigger, is_workflow, may_run_on_pulls
from parallel_issues.lifecycle.ci_gate import is_ignored
from parallel_issues.lifecycle.events import ExpectedCi
from parallel_issues.model.forge import Check, Pull
from parallel_issues.model.stages import Work
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace


class CiForecast:
    def __init__(self, ctx: Context, watcher: PullWatcher) -> None:
        self.ctx, self.watcher = ctx, watcher
        self._usual_checks: frozenset[str] | None = None
        self._ci_files = cache(self._read_ci_files)

    def expected(self, task: TaskState, work: Work, pull: Pull) -> ExpectedCi:
        if task.stack.layers:
            return self._for_stacked(task, work, pull)
        has_ci = not pull.checks and self._expects_ci(task, work, pull)
        return ExpectedCi(self.watcher.rules().required_checks, self._usual_checks or frozenset(), has_ci)

    def note_green(self, pull: Pull) -> None:
        """The checks that every green pull request has had are expected of the next."""
        names = frozenset(check.name for check in pull.checks)
        if names and pull.target == self.ctx.run.target.branch:
            self._usual_checks = names if self._usual_checks is None else self._usual_checks & names

    def _for_stacked(self, task: TaskState, work: Work, pull: Pull) -> ExpectedCi:
        """The target's rules do not hold for it yet, and much CI runs only for pull requests into the target."""
        rules = self.watcher.rules
        if pull.checks:
            usual = self._usual_checks or frozenset()
            lacking = (usual | rules().required_checks) - {check.name for check in pull.checks}
            return ExpectedCi(usual=usual, is_deferred=bool(lacking))
        if self._service_checks_stacks(work) or self._starts_workflow(task, work, pull):
            return ExpectedCi(has_ci=True)
        retargeted = replace(pull, target=self.ctx.run.target.branch)
        is_known = any(other.publication.ci_is_deferred for other in self.ctx.ordered())
        is_ruled_out = is_known or self._starts_workflow(task, work, retargeted)
        is_deferred = is_ruled_out or bool(rules().required_checks) or self._expects_ci(task, work, retargeted)
        return ExpectedCi(is_deferred=is_deferred, is_ruled_out=is_ruled_out)

    def _service_checks_stacks(self, work: Work) -> bool:
        """Whether a stacked pull request has had a check that no workflow file explains."""
        has_workflows = any(map(is_workflow, self._ci_files(work.head)))
        stacked = (pull for pull in self.watcher.latest.values() if pull.target != self.ctx.run.target.branch)
        return any(not (has_workflows and check.is_from_workflow) for pull in stacked for check in pull.checks)

    def _starts_workflow(self, task: TaskState, work: Work, pull: Pull) -> bool:
        # Workflows all start together. If some have, and are ignored, no other is still to come.
        if any(check.is_from_workflow for check in pull.ignored):
            return False
        change = PullTrigger(str(task.branch), pull.target, work.files)
        return any(may_run_on_pulls(text, change) for text in self._workflows(work))

    def _expects_ci(self, task: TaskState, work: Work, pull: Pull) -> bool:
        """Where there are workflow files, they alone say whether a workflow will run. Other services go by the past."""
        paths = *self._ci_files(work.base), *self._ci_files(work.head)
        if self._starts_workflow(task, work, pull) or any(path in SERVICE_FILES for path in paths):
            return True
        has_workflows = any(map(is_workflow, paths))

        def is_evidence(check: Check) -> bool:
            is_explained = has_workflows and check.is_from_workflow
            return not is_explained and not is_ignored(check, self.ctx.settings.ignore_checks)

        seen = (check for other in self.watcher.latest.values() for check in other.checks)
        return any(map(is_evidence, seen)) or any(map(is_evidence, self._recent_checks))

    def _workflows(self, work: Work) -> set[str]:
        """Their texts, before and after the change."""
        files = [*self._ci_files(work.base).items(), *self._ci_files(work.head).items()]
        return {text for path, text in files if is_workflow(path)}

    @cached_property
    def _recent_checks(self) -> tuple[Check, ...]:
        return self.watcher.forge.recent_checks(self.ctx.run.target.base)

    def _read_ci_files(self, commit: str) -> dict[str, str]:
        git = self.ctx.git
        paths = *workflow_files(git, commit, self.ctx.settings), *git.files(commit, *SERVICE_FILES)
        return {path: git.read(commit, path) or "" for path in paths}
