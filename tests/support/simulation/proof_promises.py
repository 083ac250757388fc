"""What must hold of proofs and of the base, judged by the jobs that the runner saw."""

from itertools import combinations

from parallel_issues.config.settings import MergeMode
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.stages import Phase, Ready

CHECK_FAILURES = {ProblemKind.CHECK_FAILED, ProblemKind.FRESH_CHECK_FAILED, ProblemKind.MERGE_CHECK_FAILED}


class ProofPromises:
    def __init__(self, history):
        self.history = history
        self.checks = {}  # by job
        self.was_told_of_red_base = self.goes_on_regardless = False

    def heard(self, warning):
        if "on the base before any work" in warning:
            failed = [outcome for outcome in self._base_outcomes() if any(not gate.passed for gate in outcome.gates)]
            assert len(failed) == 2, "the base is called red without two failures"
            self.was_told_of_red_base = True

    def orchestrator_starts(self):
        self.goes_on_regardless = self.was_told_of_red_base

    def starting(self, job):
        history, settings = self.history, self.history.settings
        run = history.store.current
        self.checks[job.id] = run.settings.check
        if any(proof.job == job.id for proof in run.proofs):
            assert settings.check and not job.role, f"{job.id} has nothing to check, or has an agent"
            assert job.task != "base" or settings.check_base, "the base is checked against the user's wish"
            twins = [each for each in history.runner.live() if self._counts(each) and "proof" in each.job.id]
            twins = [each for each in twins if each.job.task != "base"]
            assert job.task == "base" or not twins, "effect twice: two batches are proved at once"
        elif job.role and self._doubts_base():
            why = history.store.states[job.task].brief.why
            assert not (isinstance(why, Problem) and why.kind in CHECK_FAILURES), f"red base: {job.id} is a repair"
            is_first_wave = settings.panes > 1 and (settings.rolling or run.wave == 1)
            assert is_first_wave or not job.branch, f"red base: {job.id} is of a further wave"

    def entering_phase(self, task):
        """Ready work has passed CI, or a job with no agent on a tree that holds all of it."""
        history, git = self.history, self.history.git
        if not (history.settings.check and task.phase is Phase.READY and isinstance(task.stage, Ready)):
            return
        run = history.forge and history.forge.has_ci and history.forge.ci.get(task.head)
        if run and history.forge.ci_state(task.head) is not None and run.passes:
            return
        before, after = git.lines(task.work.base), git.lines(task.head)
        trees = map(git.lines, self._passed())
        assert any(after - before <= tree and not (before - after) & tree for tree in trees), (
            f"unproved: {task.key} is called ready"
        )

    def merging(self, task, tree):
        """The target moves to a tree that has passed. Pull requests merge one by one, so there the rest may follow."""
        history, git = self.history, self.history.git
        if not history.settings.check:
            return
        others = [other for other in history.store.states.values() if history.forge and other.key != task.key]
        rest = [other.work for other in others if isinstance(other.stage, Ready) and self._may_land(other)]
        results = set()
        for works in (works for count in range(len(rest) + 1) for works in combinations(rest, count)):
            lines = git.lines(tree)
            for before, after in ((git.lines(work.base), git.lines(work.head)) for work in works):
                lines = (lines | (after - before)) - (before - after)
            results.add(git.write_tree(lines))
        assert results & self._passed(), f"unproved: {task.key} by check"

    def _may_land(self, task):
        history = self.history
        return history.store.current.settings.merge is MergeMode.AUTO or task.key in history.promises.approved

    def _passed(self):
        """The trees on which a job with no agent has passed."""
        ended = [each for each in self.history.runner.jobs.values() if each.outcome and not each.job.role]
        ended = [each for each in ended if self._counts(each)]
        passed = [each for each in ended if each.outcome.gates and each.outcome.gates[0].passed]
        return {self.history.git.tree(each.job.start) for each in passed}

    def _base_outcomes(self):
        jobs = filter(self._counts, self.history.runner.jobs.values())
        return [each.outcome for each in jobs if each.job.task == "base" and each.outcome]

    def _counts(self, started):
        """Whether the job ran the check that the run has now."""
        return self.checks[started.job.id] == self.history.store.current.settings.check

    def _doubts_base(self):
        """No run of its check has passed or broken off, and nothing has made it moot."""
        history = self.history
        has_landed = any(task.commit or task.earlier_rounds for task in history.store.states.values())
        has_landed = has_landed or history.promises.landings  # and was reverted since
        is_moot = self.goes_on_regardless or has_landed or history.store.current.has_new_check
        only_failed = all(outcome.gates and not outcome.gates[0].passed for outcome in self._base_outcomes())
        return history.settings.check and history.settings.check_base and only_failed and not is_moot
