"""One more try for a failed job, before a repair is spent on what may be a flaky test."""

from collections import defaultdict
from collections.abc import Sequence

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.effects import RerunJobs
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model.forge import Check, CheckState, Pull, Rerun, RerunState
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.model.stages import AwaitingCi
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

RERUN_LAG = 15  # seconds for which the forge may go on showing the old failure


def before_repair(
    task: TaskState, pull: Pull, failed: Sequence[Check], waited: float, at: float, facts: Facts
) -> RerunJobs | Wait | None:
    """None once any failure is final, since the repair that it needs brings a new run of the others too."""
    by_run: dict[int, list[Check]] = defaultdict(list)
    for check in failed:
        if check.run is None or not (check.job or check.cancelled):  # another service's, or it never started
            return None
        by_run[check.run].append(check)
    half_the_limit = facts.settings.ci_timeout / 2
    earlier = {rerun.run: rerun for rerun in task.publication.reruns if rerun.head == pull.head}
    due = []
    for run, checks in by_run.items():
        jobs = frozenset(check.job for check in checks if check.job)
        rerun, last = Rerun(pull.head, run, jobs, tuple(check.name for check in checks), at), earlier.get(run)
        is_running = any(check.run == run and check.state is CheckState.PENDING for check in pull.checks)
        if last is None:
            due.append(rerun)
        elif last.state is RerunState.TOO_EARLY:
            waits_for_ignored = any(check.run == run and check.state is CheckState.PENDING for check in pull.ignored)
            if waits_for_ignored or waited >= half_the_limit:
                return None
            if not is_running and at > last.at:
                due.append(rerun)
        elif last.state is RerunState.REFUSED or not jobs <= last.jobs:
            return None
        elif not is_running and at - last.at >= min(RERUN_LAG, half_the_limit):
            if last.state is RerunState.STARTED:
                return None
            due.append(replace(rerun, state=RerunState.STARTED))  # so that an unclear answer is not met a third time
    return RerunJobs(tuple(due)) if due else Wait(Awaited.RERUN, tuple(check.name for check in failed))


def changed(task: TaskState, stage: AwaitingCi, rerun: Rerun, facts: Facts) -> TaskState:
    """A rerun is a new wait, with a time limit of its own."""
    others = [each for each in task.publication.reruns if each.head == rerun.head and each.run != rerun.run]
    task = replace(task, publication=replace(task.publication, reruns=(*others, rerun)))
    since = facts.now if rerun.state is RerunState.STARTED else stage.since
    settles_at = facts.now if rerun.state is RerunState.REFUSED else None
    return to.enter(task, replace(stage, since=since, why=Wait(Awaited.RERUN, rerun.names), settles_at=settles_at))


def with_flaky_checks_noted(task: TaskState) -> TaskState:
    """For work that has turned green."""
    reruns = [each for each in task.publication.reruns if each.head == task.head and each.state is RerunState.STARTED]
    names = tuple(name for rerun in reruns for name in rerun.names)
    return to.notice(task, Notice(NoticeKind.FLAKY_CHECK, names)) if names else task
