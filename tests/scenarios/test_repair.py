"""Failing checks, conflicts with people, and changes that only break together."""

import re

import pytest

from tests.support.fake_github import Job

AUTO = ("--merge", "auto")
NOT_BOTH = "! test -e left -a -e right || { echo 'left and right clash'; exit 1; }"


def test_a_failing_gate_goes_back_to_the_agent_with_its_output(project):
    project.configure(check={"lint": "true", "tests": "grep mended a.py || { echo 'not mended yet'; exit 1; }"})
    project.configure(check_base=False)
    project.issue(1, does=["echo draft >> a.py", "echo mended >> a.py"])

    result = project.run()

    assert (result.status, project.landed("a.py")) == (0, ["a", "draft", "mended"])
    assert "the check failed (tests)" in project.prompt(1, start=2)


@pytest.mark.full
def test_a_check_that_keeps_failing_holds_the_task_and_accept_takes_only_a_real_fix(project):
    project.configure(check_base=False)
    project.issue(1, does="echo draft >> a.py")
    held = project.run("--check", "grep mended a.py").tasks["1"]
    assert (held["phase"], held["attempts"]) == ("held", 3)
    assert project.resume("--accept", "1").phases == {"1": "held"}

    project.git("switch", "-q", held["branch"])
    project.commit({"a.py": "mended\n"})

    assert project.resume("--accept", "1").phases == {"1": "landed"}
    assert (project.landed("a.py"), project.starts(1)) == (["mended"], 3)


def test_changes_that_break_only_together_never_both_land(project):
    project.configure(repairs=0)
    project.issue(1, does="echo > left")
    project.issue(2, does="echo > right")

    result = project.run("--check", NOT_BOTH)

    assert result.phases == {"1": "landed", "2": "held"}
    assert "merged with" in result.tasks["2"]["reason"]


def test_a_combined_failure_is_repaired_on_the_merged_result(project, github):
    project.issue(1, does="echo > left")
    project.issue(2, does=["echo > right", "test -e left && mv right middle"])

    result = project.run(*AUTO, "--check", NOT_BOTH)

    assert (result.status, result.tasks["2"]["changed_files"]) == (0, ["middle"])


@pytest.mark.full
def test_retest_waits_for_ci_on_the_updated_pull_request(project, github):
    project.configure(retest=True, repairs=0)
    github.ci = lambda commit: [Job("test", "failure" if {"left", "right"} <= set(commit.files) else "success")]
    project.issue(1, does="echo > left")
    project.issue(2, does="echo > right")

    assert project.run(*AUTO).phases == {"1": "landed", "2": "held"}


@pytest.mark.full
def test_a_repository_that_wants_branches_up_to_date_gets_them_so(project, github):
    github.protect(checks=["test"], strict=True)
    for number in (1, 2, 3):
        project.issue(number)

    result = project.run(*AUTO, "--rolling")

    assert (result.status, set(result.each("attempts").values())) == (0, {1})
    assert len([write for write in github.writes if "merge" in write]) == 3


def test_a_persons_commit_to_the_same_file_is_ordinary_while_it_merges(project):
    lines = "".join(f"line {n}\n" for n in range(20))
    project.commit({"long.py": lines})
    project.issue(1, does="release begun; await edited; echo last >> long.py")
    running = project.start("--into", "trunk", *AUTO)
    project.released("begun")
    project.commit({"long.py": "first\n" + lines})
    project.release("edited")

    assert running.wait().each("attempts") == {"1": 1}
    assert {"first", "last"} <= set(project.landed("long.py"))


def test_a_conflict_with_a_person_goes_back_to_the_agent_and_no_marker_lands(project, github):
    project.issue(1, does=["release begun; await edited; echo 1 >> a.py; echo 1 >> b.py", "true", "echo 1 >> a.py"])
    running = project.start(*AUTO)
    project.released("begun")
    github.push("trunk", {"a.py": "a\ntheirs\n"})
    project.release("edited")

    result = running.wait()

    assert (result.status, result.tasks["1"]["attempts"]) == (0, 3)
    assert (project.landed("a.py"), project.landed("b.py")) == (["a", "theirs", "1"], ["b", "1"])


def test_a_timeout_gets_one_retry_and_the_work_is_kept(project):
    project.issue(1, does="echo partial >> a.py; await never")

    task = project.run("--timeout", "1s").tasks["1"]

    assert (task["phase"], task["attempts"]) == ("failed", 2)
    assert "timed out" in task["reason"]
    assert project.git("show", f"{task['branch']}:a.py").split() == ["a", "partial", "partial"]


def test_a_stalled_agent_is_told_from_a_slow_one(project):
    project.issue(1, does=["await never", "echo 1 >> a.py"])

    assert project.run("--stall", "1s").each("attempts") == {"1": 2}
    assert "stalled" in project.prompt(1, start=2)


def test_an_agent_that_says_it_is_blocked_is_held_and_retry_keeps_its_earlier_commits(project):
    project.issue(1, does=["""echo 1 >> a.py; result '{"status": "blocked", "summary": "I need a key."}'""", "true"])
    project.issue(2, "After #1")

    held = project.run()
    assert held.phases == {"1": "held", "2": "blocked"}
    assert "I need a key." in held.tasks["1"]["reason"]

    assert project.resume("--retry", "#1").status == 0
    assert project.landed("a.py") == ["a", "1"]


@pytest.mark.full
def test_retry_reaches_the_agent_even_where_no_repairs_are_allowed(project, github):
    project.configure(repairs=0)
    github.ci = lambda commit: [Job("test", "failure" if "bug" in commit.read("a.py") else "success")]
    project.issue(1, does=["echo bug > a.py", "echo mended > a.py"])
    assert project.run("--merge", "auto").phases == {"1": "held"}

    assert (project.resume("--retry", "1").phases, project.starts(1)) == ({"1": "landed"}, 2)


def test_logs_say_why_a_task_is_where_it_is(project):
    project.configure(check="false", check_base=False, repairs=1)
    project.issue(1, does="echo working; echo 1 >> a.py")
    project.run()

    why, both = project.cli("logs", "1", "--why").out, project.cli("logs", "1")

    steps = [
        "#1, now held",
        "running +the builder started\n",
        "queued +the builder's job ended; the check failed",
        "running +the builder started for a repair",
        "held +the builder's job ended; the check failed, after 1 repair",
        "Next:",
    ]
    assert re.search(".*".join(steps), why, re.DOTALL)
    assert ("working" in why, "working" in both.out, both.err) == (False, True, why)
