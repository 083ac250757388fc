"""What CI, reviewers and other people's changes to a pull request mean for its task."""

import math

from parallel_issues.lifecycle import (
    ci_gate,
    ci_reruns,
    drafts,
    hearing,
    merge_gate,
    proof_gate,
    review_rounds,
    time_limits,
    title_checks,
    wording,
)
from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.effects import AddEmptyCommit, Effect, MergeBaseIn, ReadCiFailure
from parallel_issues.lifecycle.events import CiFailureRead, Facts, Published, PullPolled, PushAdopted
from parallel_issues.lifecycle.stacks import is_held_green
from parallel_issues.model import stages
from parallel_issues.model.forge import Check, CheckState, Pull, PullState
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.stages import AwaitingCi, InMergeQueue, Ready, Work
from parallel_issues.model.state import Brief, TaskState
from parallel_issues.structs import replace
from parallel_issues.text import one_line

QUEUE_LAG = 10  # seconds; the entry shows a moment after enqueueing, and goes a moment before the merge shows

OnForge = AwaitingCi | Ready | InMergeQueue


def after_push_hook(task: TaskState, outcome: Outcome, facts: Facts) -> TaskState:
    task = to.notice(task, *outcome.notices)
    if outcome.setup_failed:
        return to.repair(task, Problem(ProblemKind.SETUP_FAILED), facts, outcome.output)
    if outcome.ending is not Ending.DONE:
        return to.hold(task, Problem(ProblemKind.PUSH_HOOK_NOT_RUN, detail=outcome.detail))
    if refusal := next((gate for gate in outcome.gates if not gate.passed), None):
        refused = Problem(ProblemKind.PUSH_REFUSED, detail=one_line(refusal.output[-300:], 300))
        return to.repair(task, refused, facts, refusal.output)
    return task


def published(task: TaskState, stage: stages.Publishing, event: Published, facts: Facts) -> TaskState:
    if event.pr is None:
        return to.enter(task, proof_gate.green(stage.work, facts))
    known = replace(task.publication, pr=event.pr, earlier_bases=())
    task = review_rounds.conclude(replace(task, publication=known), stage.work)
    return to.enter(task, AwaitingCi(stage.work, event.pr, facts.now, Wait(Awaited.CI), stage.exclusive))


def changed(task: TaskState, pull: Pull, base_branch: str) -> TaskState:
    """A person may have closed, reopened or retargeted it."""
    known = replace(task.publication, url=pull.url)
    if pull.queued and task.holds_claims:
        known = replace(known, enqueued=True)
    is_on_its_way = task.holds_claims or isinstance(task.stage, stages.Unadmitted) or is_held_green(task)
    if pull.state is PullState.CLOSED and is_on_its_way:
        task = replace(task, publication=replace(known, closed_pr=pull.number))
        return to.hold(task, Problem(ProblemKind.PULL_CLOSED, detail=str(pull.number)))
    if pull.state is PullState.MERGED and pull.head not in (known.pushed, task.head):
        known = replace(known, merged_unseen=True)
    if pull.state is PullState.OPEN and known.closed_pr == pull.number:
        known = replace(known, closed_pr=None)
    task = replace(task, publication=known)
    if pull.target != base_branch and task.holds_claims:
        return to.hold(task, Problem(ProblemKind.RETARGETED, (pull.target,), str(pull.number)))
    return task


def polled(task: TaskState, stage: OnForge, event: PullPolled, facts: Facts) -> TaskState | Effect:
    pull = event.pull
    if isinstance(stage, InMergeQueue):
        if pull.queued:
            stage = replace(stage, missing_since=None)
            return wait(to.enter(task, stage), stage, stage.why, event.at, facts)
        if stage.missing_since is None:
            return to.enter(task, replace(stage, missing_since=facts.now))
        is_out = event.at - stage.missing_since >= QUEUE_LAG
        return to.hold(task, Problem(ProblemKind.LEFT_QUEUE)) if is_out else task
    if task.hearing.unheard:
        return task
    is_let_run = not any(check.state is CheckState.UNAPPROVED for check in pull.checks)
    if isinstance(stage, AwaitingCi) and time_limits.has_no_limit(stage.why, facts.settings) and is_let_run:
        return to.enter(task, replace(stage, since=facts.now, why=Wait(Awaited.CI), settles_at=facts.now))
    if pull.queued and not hearing.must_leave_queue(task):
        return to.enter(task, InMergeQueue(stage.work, pull.number, facts.now, exclusive=stage.exclusive))
    awaited = hearing.merge_wait(task)
    # With consent it waits for the author like any other. Without, it would end as if it were ready to merge.
    if awaited and awaited.on is Awaited.IGNORED_REMARK and not merge_gate.has_consent(task, facts.settings):
        return to.hold(task, Problem(ProblemKind.REMARK_IGNORED, awaited.names))
    # The forge starts no workflow on a pull request that conflicts, so waiting for CI would be in vain.
    if event.comparison and (decided := merge_gate.if_unmergeable(task, stage.work, event.comparison, facts)):
        return decided
    return _judge(task, stage, event, facts)


def wait(
    task: TaskState, stage: AwaitingCi | InMergeQueue, why: Wait, at: float, facts: Facts, *, no_checks: bool = False
) -> TaskState:
    """`at` is when the forge was last asked, so that time alone, as in an outage, never holds a task."""
    if time_limits.has_run_out(why, at - stage.since, facts.settings):
        return to.hold(replace(task, lacks_ci=no_checks), TimedOut(why))
    return to.enter(task, replace(stage, why=why, settles_at=None)) if isinstance(stage, AwaitingCi) else task


def awaited_before_merge(task: TaskState, pull: Pull | None) -> Wait | None:
    """What a green task has to wait for, by the last that was seen of its pull request."""
    if pull is None:
        return Wait(Awaited.PULL_REQUEST)
    if awaited := hearing.merge_wait(task):
        return awaited
    if pull.draft and not drafts.is_ours(task):
        return Wait(Awaited.END_OF_DRAFT)
    if pull.needs_review:
        return Wait(Awaited.REQUIRED_REVIEW)
    last = task.stage.why if isinstance(task.stage, Ready) else None
    is_for_rule = last and last.on in (Awaited.BRANCH_RULE, Awaited.NAMED_RULE)
    return last if is_for_rule and pull.blocked else None


def ci_failed(task: TaskState, work: Work, event: CiFailureRead, facts: Facts) -> TaskState | Effect:
    if event.of_title and not event.own:
        return wording.title_check_failed(task, event.of_title, event.output, of_commits=event.of_commits)
    if event.own:
        return to.repair(task, Problem(ProblemKind.CI_FAILED, event.own), facts, event.output)
    if newer := event.mended_base:
        return merge_gate.if_unmergeable(task, work, newer, facts) or MergeBaseIn(work, newer)
    return to.hold(task, Problem(ProblemKind.BASE_RED, event.failed))


def adopted(task: TaskState, event: PushAdopted, facts: Facts) -> TaskState:
    """A person's commits pass the check, the Iron Rule and CI like any other change."""
    known = replace(task.publication, pushed=event.commit, has_human_commits=True, rebased=None)
    task = replace(to.without_approval(task), publication=known)
    if isinstance(task.stage, stages.Held):
        return to.requeue(replace(review_rounds.abandon(task), brief=Brief()), event.work, facts, needs_agent=False)
    task = to.enter(task, stages.Verifying(event.work, goes_first=True))
    return task if event.work.files else to.hold(task, Problem(ProblemKind.CHANGES_UNDONE))


def _verdict(
    task: TaskState, stage: AwaitingCi | Ready, event: PullPolled, facts: Facts
) -> ci_gate.Green | ci_gate.Red | ci_gate.Pending:
    expected = event.expected
    if task.permissions.ci_waived or (isinstance(stage, Ready) and task.lacks_ci):
        expected = replace(expected, has_ci=False)
    waited = steady = math.inf  # work that is ready has already waited for checks to appear and to settle
    if isinstance(stage, AwaitingCi):
        waited, steady = event.at - stage.since, event.steady_for
    found = ci_gate.judge(event.pull, stage.work.head, expected, facts.settings, waited=waited, steady=steady)
    return drafts.verdict(task, found, event, waited, facts.settings)


def _judge(task: TaskState, stage: AwaitingCi | Ready, event: PullPolled, facts: Facts) -> TaskState | Effect:
    match _verdict(task, stage, event, facts), stage:
        case ci_gate.Red(failed), _:
            return _on_red(task, stage, failed, event, facts)
        case ci_gate.Pending(why), Ready():
            return to.enter(task, AwaitingCi(stage.work, event.pull.number, facts.now, why, stage.exclusive))
        case ci_gate.Pending(why, settles_in=None), AwaitingCi() as awaiting:
            return wait(task, awaiting, why, event.at, facts, no_checks=not event.pull.checks)
        case ci_gate.Pending(why, settles_in), AwaitingCi() as awaiting if settles_in is not None:
            return to.enter(task, replace(awaiting, why=why, settles_at=event.at + settles_in))
        case _, AwaitingCi():
            task = ci_reruns.with_flaky_checks_noted(task)
            task = replace(task, lacks_ci=not (event.pull.checks or facts.settings.check))
            task = replace(task, publication=replace(task.publication, ci_is_deferred=event.expected.is_deferred))
            ready = proof_gate.green(
                stage.work, facts, has_passed_ci=bool(event.pull.checks) and not event.expected.is_deferred
            )
            return to.enter(task, replace(ready, exclusive=stage.exclusive))
    return task


def _on_red(
    task: TaskState, stage: AwaitingCi | Ready, failed: tuple[Check, ...], event: PullPolled, facts: Facts
) -> TaskState | Effect:
    if isinstance(stage, Ready):
        awaiting = AwaitingCi(stage.work, event.pull.number, facts.now, Wait(Awaited.CI), stage.exclusive)
        return to.enter(task, replace(awaiting, settles_at=facts.now))
    if title_checks.are_stale(task, failed):
        due = stage.since + ci_gate.grace(facts.settings, title_checks.RUNS_AGAIN_WITHIN)
        why = Wait(Awaited.TITLE_CHECK, tuple(check.name for check in failed))
        return to.enter(task, replace(stage, why=why, settles_at=due)) if event.at < due else AddEmptyCommit(stage.work)
    of_code = tuple(check for check in failed if not title_checks.is_title_check(check))
    if not of_code:  # running such a check again would give it the same title
        return ReadCiFailure(stage.work, failed, with_logs=True)
    first = ci_reruns.before_repair(task, event.pull, of_code, event.at - stage.since, event.at, facts)
    if isinstance(first, Wait):
        return wait(task, stage, first, event.at, facts)
    return first or ReadCiFailure(stage.work, failed, with_logs=to.can_repair(task, facts))
