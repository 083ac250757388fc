"""CI, rules and faults as GitHub really reports them."""

import pytest

from tests.support.fake_github import DROP, NEVER, Job, WorkflowRun
from tests.support.project import until

pytestmark = pytest.mark.full
AUTO = ("--merge", "auto")


def test_a_flaky_job_is_run_again_and_only_a_real_failure_costs_a_repair(project, github):
    project.configure(ignore_checks=["preview*"])
    ignored = [Job("preview-a", "failure", workflow="Site"), Job("preview-b", pending_for=NEVER, workflow="Site")]
    matrix = [
        *(Job(f"test ({n})", "cancelled", "Cancelled.") for n in range(3)),
        Job("test (3)", "failure", "Sum is 3"),
    ]

    def ci(commit):
        if commit.pull and commit.pull.closes == [1]:
            return [Job("test", "failure", on_rerun="success"), *ignored]
        return matrix if "bug" in commit.read("b.py") else [Job("test"), *ignored]

    github.ci = ci
    project.issue(1)
    project.issue(2, does=["echo bug > b.py", "echo mended > b.py"])

    result = project.run(*AUTO)

    assert (result.status, result.each("attempts"), len(github.reruns)) == (0, {"1": 1, "2": 2}, 2)
    assert "passed when it was run again" in result.err + result.out
    assert "Sum is 3" in project.prompt(2, start=2)
    assert "Cancelled." not in project.prompt(2, start=2)


def test_a_rerun_is_made_once_across_a_crash_and_not_waited_for_where_the_token_may_not(project, github):
    github.ci = lambda commit: [Job("test", "failure" if "bug" in commit.read("a.py") else "success")]
    github.fail(r"GET /actions/runs/\d+$", 404, times=NEVER)  # so that only our own record can prevent a second
    project.issue(1, does=["echo bug > a.py", "echo bug >> a.py", "echo mended > a.py"])
    running = project.start(*AUTO)

    def crash(request):
        if "rerun" in str(request) and github.may_rerun:
            running.process.kill()
            github.may_rerun = False
            return DROP
        return None

    github.after_write = crash
    running.wait()

    assert (project.resume().phases, project.starts(1)) == ({"1": "landed"}, 3)
    assert len([write for write in github.writes if "rerun" in write]) == 2  # one for each red head


def test_a_workflow_without_jobs_is_red_or_waits_for_a_person(project, github):
    project.configure(repairs=0)
    endings = {1: "startup_failure", 2: "action_required"}
    github.ci = lambda commit: [Job("lint"), WorkflowRun("Tests", commit.pull and endings[commit.pull.closes[0]])]
    project.issue(1)
    project.issue(2)

    reasons = project.run(*AUTO, "--ci-timeout", "3s").each("reason")

    assert reasons["1"] == "CI failed (Tests)"
    assert "a maintainer to approve its workflow on GitHub (Tests)" in reasons["2"]
    assert github.merges == []


def test_rules_are_named_first_and_an_admin_does_not_pass_them_while_the_state_is_unknown(project, github):
    github.admins_bypass, github.unknown_polls = True, 5
    github.protect(signatures=True, deployments=["staging"])
    github.after_write = lambda request: str(request) == "POST /pulls" and github.push("trunk", {"other.py": "1"})
    project.issue(1)

    plan = project.cli("1", "--dry-run")
    assert len(github.requests) <= 5
    result = project.run(*AUTO)

    for said in (plan.out + plan.err, result.err.partition("lands on trunk")[0]):
        assert "requires signed commits" in said
        assert "deployment to staging" in said
    assert "a rule of trunk requires signed commits" in result.tasks["1"]["reason"]
    assert (result.phases, github.merges) == ({"1": "held"}, [])


def test_a_repaired_conflict_lands_where_only_rebase_merges_are_allowed(project, github):
    github.merge_methods = ["rebase"]
    project.issue(1, does=["release started; await pushed; echo ours > a.py", "echo both > a.py"])
    running = project.start(*AUTO)
    project.released("started")
    github.push("trunk", {"a.py": "theirs\n"})
    project.release("pushed")

    assert running.wait().phases == {"1": "landed"}
    assert (project.landed("a.py"), len(project.log())) == (["both"], 2)


def test_no_ci_for_pull_requests_a_failed_push_and_a_lagging_queue_hold_nothing_up(project, github):
    github.push("trunk", {".github/workflows/ci.yml": "on:\n  push:\n    branches: [trunk]\n"})
    github.ci = lambda commit: [] if commit.pull else [Job(event="push")]
    github.protect(queue=True)
    hook = project.bare / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\nrm "$0"\necho Internal Server Error >&2\nexit 1\n')
    hook.chmod(0o755)
    project.issue(1)
    running = project.start(*AUTO, "--check", "true")
    until(lambda: github.queue)

    github.drain_queue(lag=2)

    assert (running.wait().phases, hook.exists()) == ({"1": "landed"}, False)
