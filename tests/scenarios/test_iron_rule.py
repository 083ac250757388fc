"""Two tasks that change the same file never land from the same wave, whatever their issues said."""

import pytest

from tests.support.fake_github import Job
from tests.support.project import until


def test_a_hidden_overlap_reruns_the_later_task_on_the_new_base_with_its_patch(project):
    project.issue(1, does="await second; echo one >> a.py")
    project.issue(2, does="echo two >> a.py; release second")

    result = project.run()

    assert (result.status, result.each("wave"), result.each("attempts")) == (0, {"1": 1, "2": 2}, {"1": 1, "2": 2})
    assert project.landed("a.py") == ["a", "one", "two"]
    assert "+two" in project.prompt(2, start=2)
    assert project.worktrees() == 0


def test_an_overlap_that_git_could_merge_is_not_merged_and_opens_no_early_pull_request(project, github):
    github.push("trunk", {"long.py": "".join(f"line {n}\n" for n in range(40))})
    project.issue(1, does="sed -i.old 's/line 1$/first/' long.py; rm *.old")
    project.issue(2, does="sed -i.old 's/line 38$/last/' long.py; rm *.old")

    result = project.run("--merge", "auto")

    assert result.each("attempts") == {"1": 1, "2": 2}
    assert [write.split()[0] for write in github.writes] == ["POST", "PUT", "POST", "PUT"]
    assert {"first", "last"} <= set(project.landed("long.py"))


@pytest.mark.full
def test_the_saved_patch_goes_on_as_it_is_when_the_first_never_lands(project, github):
    project.configure(repairs=0)
    github.ci = lambda commit: [Job("test", "failure" if "bug" in commit.read("a.py") else "success")]
    project.issue(1, does="echo bug >> a.py")
    project.issue(2, does="echo fine >> a.py")

    result = project.run("--merge", "auto")

    assert (result.phases, result.each("attempts")) == ({"1": "held", "2": "landed"}, {"1": 1, "2": 1})
    assert project.landed("a.py") == ["a", "fine"]


@pytest.mark.parametrize(
    "second",
    ["echo 2 > NOTES.txt", "rm -f notes.txt; mkdir notes.txt; echo 2 > notes.txt/x", "git mv -f b.py notes.txt"],
)
def test_letter_case_folders_and_renames_collide(project, second):
    project.issue(1, does="echo 1 > notes.txt")
    project.issue(2, does=second)

    assert project.run().each("attempts") == {"1": 1, "2": 2}


def test_a_rerun_uses_up_no_retry(project):
    project.issue(1, does="echo 1 >> a.py")
    project.issue(2, does=["echo 2 >> a.py", "exit 1", "echo 2 >> a.py"])

    result = project.run()

    assert (result.status, result.tasks["2"]["attempts"]) == (0, 3)


@pytest.mark.full
def test_a_repair_that_strays_into_another_change_steps_aside(project, github):
    github.ci = lambda commit: [Job("test", "failure" if "bug" in commit.read("a.py") else "success")]
    project.issue(1, does=["echo bug > a.py", "echo fixed > a.py; echo 1 >> b.py"])
    project.issue(2, does="echo 2 >> b.py")

    result = project.run("--merge", "auto")

    assert (result.status, result.each("wave")) == (0, {"2": 1, "1": 2})
    assert project.landed("b.py") == ["b", "2", "1"]
    assert len(github.pulls) == 2


def test_under_rolling_the_first_to_finish_goes_on(project):
    project.issue(1, does="await landed; echo 1 >> a.py")
    project.issue(2, does="echo 2 >> a.py")
    running = project.start("--rolling")
    running.said("#2 landed")
    project.release("landed")

    result = running.wait()

    assert result.each("attempts") == {"1": 2, "2": 1}
    assert result.tasks["1"]["wave"] > result.tasks["2"]["wave"]
    assert project.landed("a.py") == ["a", "2", "1"]


def test_no_task_starts_into_a_file_that_a_running_agent_has_changed(project):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> c.py; await free; await seen")
    project.issue(2, "Edit `b.py`.", does="await free; echo 2 >> b.py")
    project.issue(3, "Edit `c.py`.", does="echo 3 >> c.py", labels=["P3"])
    running = project.start("--max", "2")
    running.said("#3 queued: waiting for #1, which holds c.py")
    project.release("free")
    until(lambda: project.status().phases["2"] == "landed")
    assert project.starts(3) == 0
    project.release("seen")

    assert running.wait().each("attempts") == {"1": 1, "2": 1, "3": 1}


@pytest.mark.parametrize("first", ["exit 1", "echo 2 >> a.py; touch broken"])
def test_a_retry_or_repair_that_builds_on_its_own_wave_lands_in_a_later_one(project, first):
    project.issue(1, does="echo 1 >> a.py")
    project.issue(2, does=[f"await go; {first}", "rm -f broken; echo 2 >> a.py"])
    hook = project.root / ".git/hooks/pre-commit"  # with a check, the first would wait for the rest of its wave
    hook.write_text("#!/bin/sh\ntest ! -e broken\n")
    hook.chmod(0o755)
    running = project.start()
    running.said("#1 landed")
    project.release("go")

    result = running.wait()

    assert (result.status, result.each("wave"), result.tasks["2"]["attempts"]) == (0, {"1": 1, "2": 2}, 2)


def test_a_file_name_that_is_not_utf_8_still_collides_after_a_resume(project):
    name = "\"$(printf 'caf\\351.txt')\""
    project.issue(1, "Edit `a.py`.", does=f"echo 1 > {name}")
    project.issue(2, "Edit `b.py`.", does=f"await go; echo 1 > {name}; echo 2 >> b.py")
    running = project.start("--merge", "auto")
    running.said("#1 landed")
    running.kill()
    project.release("go")

    result = project.resume()

    assert (result.status, result.each("wave"), project.starts(2)) == (0, {"1": 1, "2": 2}, 2)
