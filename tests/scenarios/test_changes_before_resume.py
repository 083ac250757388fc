"""Runs that stop half way, and what people then do before they resume."""

import pytest

from tests.support.fake_github import NEVER, Job
from tests.support.project import until

pytestmark = pytest.mark.full

AUTO = ("--merge", "auto")
BLOCKED = """result '{"status": "blocked"}'"""


def red_on_bugs(commit):
    return [Job("test", "failure" if "bug" in commit.read("a.py") else "success")]


def silent_on_pulls(commit):
    return [Job("test", appears_after=NEVER if commit.pull else 0)]


def test_accept_waives_ci_only_for_a_task_that_was_held_for_its_absence(project, github):
    github.ci = silent_on_pulls
    project.issue(1, does=f"echo 1 >> a.py; {BLOCKED}")
    project.run(*AUTO, "--ci-timeout", "1s")

    assert "no check" in project.resume("--accept", "1").tasks["1"]["reason"]
    assert github.merges == []
    assert project.resume("--accept", "1").phases == {"1": "landed"}


def test_the_final_pull_request_is_opened_when_the_last_task_is_cancelled(project, github):
    project.issue(1, does="""echo 1 >> a.py; result '{"cost_usd": 2}'""")
    project.issue(2, "After #1")
    assert project.run("--into", "batch", "--budget", "1").json["final_pr"] is None

    project.cli("cancel", "--task", "2")

    assert github.pulls[project.status().json["final_pr"]].closes == [1]


@pytest.mark.parametrize("how", ["merge", "cherry-pick"])
def test_a_local_branch_that_a_person_merged_has_landed(project, how):
    project.issue(1)
    project.issue(2, "After #1")
    branch = project.run("--into", "trunk").tasks["1"]["branch"]
    project.commit({"b.py": "mine\n"})
    project.git(how, "--no-edit", branch)

    assert project.resume().phases == {"1": "landed", "2": "ready"}


def test_a_fix_that_a_person_pushes_to_a_held_pull_request_lands(project, github):
    project.configure(check="test ! -e broken", repairs=1)
    github.ci = red_on_bugs
    project.issue(1, does=["echo bug > a.py", "touch broken"])
    assert project.run(*AUTO).phases == {"1": "held"}

    github.push(github.pull_for(1).number, {"a.py": "fixed\n"})

    assert (project.resume().phases, project.starts(1)) == ({"1": "landed"}, 2)


def test_a_pull_request_that_is_closed_during_a_repair_goes_on_when_reopened(project, github):
    github.ci = red_on_bugs
    project.issue(1, does=["echo bug > a.py", "release begun; await never", "echo mended > a.py"])
    running = project.start(*AUTO)
    project.released("begun")
    github.close(github.pull_for(1).number)
    assert running.wait().phases == {"1": "held"}

    github.pull_for(1).state = "open"

    assert project.resume().phases == {"1": "landed"}


def test_a_persons_fix_may_include_a_merge_of_the_target(project):
    project.configure(check="test ! -e broken", repairs=0)
    project.issue(1, does="echo 1 >> a.py")
    project.issue(2, does="echo 2 >> b.py; touch broken")
    project.git("switch", "-q", project.run("--into", "out").tasks["2"]["branch"])
    project.git("merge", "--no-edit", "out")
    project.git("rm", "-q", "broken")
    project.git("commit", "-qm", "Mend it")

    assert (project.resume("--accept", "2").phases["2"], project.starts(2)) == ("landed", 1)


def test_half_a_change_never_lands_after_a_conflict(project):
    project.issue(1, does=["release begun; await go; echo mine > a.py; echo 1 >> b.py", BLOCKED, "true"])
    running = project.start("--into", "trunk", *AUTO)
    project.released("begun")
    project.commit({"a.py": "theirs\n"})
    project.release("go")
    running.wait()

    assert project.resume("--accept", "1").phases == project.resume("--retry", "1").phases == {"1": "held"}
    assert "+mine" in project.prompt(1, start=3)


def test_a_commit_that_a_person_takes_off_the_target_stays_off(project):
    project.commit({"oops.txt": "secret\n"}, "Oops")
    project.issue(1, does="release begun; await go; echo 1 >> a.py")
    running = project.start("--into", "trunk", *AUTO)
    project.released("begun")
    project.git("reset", "-q", "--hard", "HEAD~1")
    project.release("go")

    assert (running.wait().status, project.log("trunk")) == (0, ["Issue 1"])


def test_a_cancelled_task_leaves_the_merge_queue(project, github):
    github.protect(queue=True)
    project.issue(1)
    running = project.start(*AUTO)
    running.said("waiting for the merge queue")

    project.cli("cancel")

    assert (running.wait().phases, github.queue) == ({"1": "cancelled"}, [])


def test_a_push_that_empties_the_pull_request_lands_nothing(project, github):
    github.ci = lambda commit: [Job("test", "pending" if "1" in commit.read("a.py") else "success")]
    project.issue(1, does="echo 1 >> a.py")
    running = project.start(*AUTO)
    running.said("waiting for CI (test)")

    github.push(github.pull_for(1).number, {"a.py": "a\n"})

    assert (running.wait().phases, github.merges) == ({"1": "held"}, [])


def test_a_fault_stops_counting_once_a_person_has_merged(project, github):
    github.rate_limit("secondary", seconds=30, match="PUT /pulls")
    project.issue(1)
    running = project.start(*AUTO)
    running.said("after a fault")

    github.merge(github.pull_for(1).number)

    assert running.wait().status == 0


def test_green_work_that_a_finished_run_left_holds_its_files_until_it_is_merged(project, github):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `a.py`.", does="echo 2 >> a.py")
    first = project.run(only=[1]).json
    assert first["run"] in project.run(*AUTO, only=[2]).json["reason"]

    github.merge(first["tasks"][0]["pr"])

    assert (project.resume().status, project.landed("a.py")) == (0, ["a", "1", "2"])


def test_unmerged_work_without_notes_leaves_no_closing_task_waiting(project):
    project.issue(1, "Edit `a.py` and `README.md`.", does="echo 1 >> a.py")

    result = project.run("--owned", "README.md", "--merge", "never")

    assert (result.status, result.phases) == (0, {"1": "ready"})


def test_a_job_that_cannot_be_started_pauses_the_run(project):
    project.issue(1, does="release begun; await go; echo 1 >> a.py")
    project.issue(2, "After #1")
    running = project.start()
    project.released("begun")
    (jobs,) = project.root.glob(".git/parallel-issues/runs/*/jobs")
    (obstacle := jobs / f"{jobs.parent.name}-2-1").touch()
    project.release("go")
    paused = running.wait()
    assert (paused.status, paused.json["state"]) == (1, "paused")

    obstacle.unlink()

    assert project.resume().each("attempts") == {"1": 1, "2": 1}
    until(lambda: not project.processes(), "every process to end")
