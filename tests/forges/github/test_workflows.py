"""Workflows as GitHub reports them, read through GraphQL and by a token that cannot read check runs."""

import time

import pytest

from parallel_issues.model.forge import RerunState
from tests.support.fake_github import NEVER, Job, WorkflowRun

by_either_token = pytest.mark.parametrize("fine_grained", [False, True])
CANCELLED = Job("test", "cancelled", event="push")


def poll(forge, pull):
    return forge.pulls([pull.number])[pull.number].checks


def states(checks):
    return sorted(f"{check.name} {'cancelled' if check.cancelled else check.state}" for check in checks)


@by_either_token
def test_what_the_jobs_of_a_commit_leave_unsaid_or_overstate(github, forge, pull, fine_grained):
    github.fine_grained = fine_grained
    for place, (given, expected) in enumerate([
        ([], []),
        ([WorkflowRun("CI", "startup_failure")], ["CI failed"]),
        ([Job("lint"), WorkflowRun("Tests", "failure")], ["Tests failed", "lint passed"]),
        ([Job("lint"), WorkflowRun("Tests", "action_required")], ["Tests unapproved", "lint passed"]),
        ([Job("lint"), WorkflowRun("CI", "pending")], ["CI pending", "lint passed"]),
        ([WorkflowRun("CI", "startup_failure"), Job(run=2)], ["test passed"]),
        ([Job(run=2), CANCELLED, Job("all", "failure", event="push"), WorkflowRun("CI", "cancelled", "push")],
         ["test passed"]),
        ([CANCELLED, WorkflowRun("CI", "pending", run=2)], ["CI pending"]),
        ([CANCELLED, Job("docs", workflow="Docs", run=2)], ["docs passed", "test cancelled"]),
        ([Job("test", "failure", event="push"), Job(run=2)], ["test failed", "test passed"]),
    ]):  # fmt: skip
        github.ci = lambda commit, given=given: given
        github.push(pull.number, {"change": str(place)})
        assert states(poll(forge, pull)) == expected, given
        assert not given or states(forge.checks(pull.head)) == expected, given


@by_either_token
def test_a_rerun_waits_for_its_workflow_and_is_made_once(github, forge, pull, fine_grained):
    github.fine_grained = fine_grained
    github.ci = lambda commit: [Job("test", "failure"), Job("slow", pending_for=NEVER)]
    failed = poll(forge, pull)[0]
    assert forge.rerun(failed.run) is RerunState.TOO_EARLY
    github.finish_ci()
    github.may_rerun = False
    assert forge.rerun(failed.run) is RerunState.REFUSED

    github.may_rerun = True
    assert forge.rerun(failed.run) is RerunState.STARTED
    github.finish_ci()

    assert failed.job not in {check.job for check in poll(forge, pull)}
    assert (forge.rerun(failed.run), len(github.reruns)) == (RerunState.REFUSED, 1)


def test_a_fine_grained_token_stays_far_below_the_hourly_limit_and_sees_the_end_at_once(github, forge):
    github.fine_grained = True
    github.ci = lambda commit: [Job(name, workflow=name, pending_for=NEVER) for name in "abcd"]
    numbers = [github.add_pull({str(n): "1"}).number for n in range(8)]
    forge.pulls(numbers)
    github.requests.clear()

    for _ in range(12):
        time.sleep(10)  # which only moves the clock
        forge.pulls(numbers)
    an_hour = 30 * sum(request.verb == "GET" for request in github.requests)
    github.finish_ci()

    assert an_hour <= 1920
    assert {check.state for pull in forge.pulls(numbers).values() for check in pull.checks} == {"passed"}
