import pytest

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Refusal
from parallel_issues.forges.github.checks import UNREADABLE
from parallel_issues.model.forge import Rules
from tests.support.fake_github import NEVER, Job


def poll(forge, pull):
    return forge.pulls([pull.number])[pull.number]


def states(checks):
    return sorted((check.name, check.state) for check in checks)


def test_runs_and_statuses_read_the_same_by_either_api(github, forge, pull):
    github.ci = lambda commit: [
        Job("rerun", "failure"), Job("rerun"), Job("twin", "failure", workflow="A"), Job("twin", workflow="B"),
        Job("skip", "skipped"), Job("ask", "action_required"), Job("slow", "pending"),
        Job("deploy", "error", status=True), Job("scan", "pending", status=True),
    ]  # fmt: skip
    expected = [
        ("ask", "failed"), ("deploy", "failed"), ("rerun", "passed"), ("scan", "pending"), ("skip", "passed"),
        ("slow", "pending"), ("twin", "failed"), ("twin", "passed"),
    ]  # fmt: skip
    assert states(poll(forge, pull).checks) == states(forge.checks(pull.head)) == expected


def test_a_check_run_without_a_suite_is_read(github, forge, pull):
    run = {"id": 1, "name": "test", "status": "completed", "conclusion": "failure", "check_suite": None}
    github.fail("/check-runs", 200, body={"total_count": 1, "check_runs": [run]})
    assert states(forge.checks(pull.head)) == [("test", "failed")]


def test_late_then_slow_checks(github, forge, pull):
    github.ci = lambda commit: [Job(appears_after=1, pending_for=NEVER)]
    seen = [poll(forge, pull), poll(forge, pull)]
    github.finish_ci()
    seen.append(poll(forge, pull))
    assert [states(each.checks) for each in seen] == [[], [("test", "pending")], [("test", "passed")]]


def test_stale_checks_name_the_commit_that_they_belong_to(github, forge, pull):
    github.ci = lambda commit: [Job("test", "failure" if commit.read("bug") else "success")]
    github.stale_polls, old = 1, pull.head
    new = github.push(pull.number, {"bug": "yes"})
    stale, fresh = poll(forge, pull), poll(forge, pull)
    assert (stale.head, stale.checked, states(stale.checks)) == (new, old, [("test", "passed")])
    assert (fresh.checked, states(fresh.checks)) == (new, [("test", "failed")])


def test_a_failure_beyond_the_first_hundred_checks_is_seen(github, forge, pull):
    github.ci = lambda commit: [*(Job(f"job{n}") for n in range(120)), Job("last", "failure")]
    assert [check.name for check in poll(forge, pull).checks if check.state == "failed"] == ["last"]


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        ([Job("test"), Job("scan", status=True)], [("scan", "passed"), ("test", "passed")]),
        ([Job("test", "failure")], [("test", "failed")]),
        ([Job("test"), Job("other", "failure", workflow=None)], [(UNREADABLE, "failed"), ("test", "passed")]),
        ([Job("other", "pending", workflow=None)], [(UNREADABLE, "pending")]),
    ],
)
def test_unreadable_check_runs_are_never_no_checks(github, forge, pull, jobs, expected):
    github.fine_grained, github.ci = True, lambda commit: jobs
    assert states(poll(forge, pull).checks) == expected
    assert forge.checks(pull.head)
    assert forge.recent_checks("trunk")


def test_a_token_that_can_read_no_ci_at_all_is_told_so(github, forge, pull):
    github.fine_grained = True
    github.fail("/actions/runs", 403)
    with pytest.raises(Refusal, match="read access to Actions"):
        forge.checks(pull.head)


@pytest.mark.parametrize("broken", [set(), {"target"}])
def test_whether_ci_has_ever_run(github, forge, broken):
    github.ci, github.broken_fields = None, broken
    assert not forge.recent_checks("trunk")
    assert forge.checks(github.branches["trunk"]) == ()
    github.ci = lambda commit: [Job()]
    assert forge.recent_checks("trunk")


@pytest.mark.parametrize("broken", [set(), {"pullRequests"}])
def test_ci_that_runs_only_on_pull_requests_counts(github, forge, pull, broken):
    github.broken_fields = broken
    github.ci = lambda commit: [Job()] if commit.pull else []
    assert forge.recent_checks("trunk")


def test_a_log_ends_at_its_error_and_is_fetched_without_the_token(github, forge, pull):
    log = "noise\n" * 9000 + f"\x1b[31mtest_hats failed {github.token}\n##[error]exit code 1\nPost job cleanup."
    github.ci = lambda commit: [Job("a", "failure", log, "short"), Job("b", "failure", summary="3 errors")]
    with_log, without = poll(forge, pull).checks

    text = forge.log(with_log)

    assert text.endswith("noise\ntest_hats failed ***\n##[error]exit code 1")
    assert len(text) <= 20_000
    assert github.requests[-1].authorization is None
    assert forge.log(without) == "3 errors"
    github.fail("/logs", 500, times=NEVER)
    assert forge.log(with_log) == "short"


@pytest.mark.parametrize(
    ("classic", "permission", "strict"), [(False, "write", True), (True, "admin", True), (True, "write", False)]
)
def test_rules_come_from_rulesets_and_classic_protection(github, forge, classic, permission, strict):
    github.add_person("maintainer", permission)
    github.merge_methods = ["merge", "rebase"]
    github.push("release/1", {"a": "1"})
    github.protect("release/1", checks=["test"], strict=True, methods=["squash", "rebase"], classic=classic)
    assert forge.rules("release/1") == Rules(frozenset({"test"}), strict, (MergeMethod.REBASE,))


@pytest.mark.parametrize("classic", [False, True])
def test_what_stops_merges_comes_with_the_issues_at_no_request(github, tracker, forge, classic):
    github.add_person("maintainer", "admin")
    github.add_issue(1)
    github.protect(signatures=True, conversations=True, deployments=["qa"], locked=True, reviews=1, classic=classic)
    tracker.expect_rules("trunk")
    tracker.issues([1])

    rules = tracker.rules("trunk", in_full=False)

    assert len(github.requests) == 1
    assert rules.demands == ("signatures", "lock", "deployments", "conversations", "reviews")
    assert rules.environments == ("qa",)
    assert forge.rules("trunk") == rules


@pytest.mark.parametrize("field", ["rules", "branchProtectionRule", "refUpdateRule", "ref"])
def test_rules_that_cannot_come_with_the_issues_cost_nothing(github, tracker, field):
    github.broken_fields = {field}
    github.add_issue(1, "Hats")
    tracker.expect_rules("trunk")
    assert (tracker.issues([1])[1].title, tracker.rules("trunk", in_full=False)) == ("Hats", Rules())
    assert len(github.requests) == 1


def test_rules_that_cannot_be_asked_for_are_no_rules(github, forge, pauses):
    github.free_plan = True
    github.fail("query Protection", 501)
    assert forge.rules("trunk") == Rules()
    assert pauses == []


def test_a_poll_shows_what_stands_in_the_way(github, forge, pull):
    github.protect(checks=["absent"], strict=True, reviews=1, classic=True)
    seen = poll(forge, pull)
    assert (seen.required_checks, seen.blocked, seen.needs_review, seen.behind) == ({"absent"}, True, True, False)
    github.push("trunk", {"other.py": "1"})
    assert poll(forge, pull).behind
    github.push("trunk", {"hats.py": "caps\n"})
    assert poll(forge, pull).conflicting
