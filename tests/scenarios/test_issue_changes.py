"""People close, take over and fix issues while a run goes on."""

import pytest

pytestmark = pytest.mark.full


def test_an_issue_is_read_again_before_its_agent_starts_and_before_its_merge(project, github):
    project.issue(1, does="release started; await go; echo 1 >> a.py")
    for number in (2, 3, 4, 5, 6):
        project.issue(number, "Depends on #1" if number < 5 else "")
    project.script(5, "release five; await go; echo 5 > five.txt")
    github.issues[6].labels = ["DO NOT MERGE"]
    running = project.start("--merge", "auto", "--panes", "5")
    project.released("five")
    github.close(2)
    github.issues[3].assignees = ["colleague"]
    github.issues[4].assignees = [github.login]
    theirs = github.add_pull({"theirs.txt": "5\n"}, "Fixes #5")
    project.release("go")

    result = running.wait()

    assert result.phases == {"1": "landed", "2": "cancelled", "3": "held", "4": "landed", "5": "held", "6": "held"}
    assert [project.starts(key) for key in "235"] == [0, 0, 1]
    assert "assigned to colleague" in result.tasks["3"]["reason"]
    assert f"#{theirs.number}" in result.tasks["5"]["reason"]
    assert "Pull requests were last read" in project.cli("status").out
    assert project.resume().phases == result.phases

    github.issues[6].labels = []
    accepted = project.resume("--accept", "3", "--accept", "5")

    assert [accepted.phases[key] for key in "2356"] == ["cancelled", "landed", "landed", "landed"]
    assert [project.starts(key) for key in "235"] == [0, 1, 1]


def test_work_that_lands_locally_is_not_merged_once_its_issue_is_closed(project, github):
    project.issue(1, does="release started; await go; echo 1 >> a.py")
    running = project.start("--land", "local")
    project.released("started")
    github.close(1, "not_planned")
    project.release("go")

    task = running.wait().tasks["1"]

    assert (task["phase"], project.git("show", f"{task['branch']}:a.py")) == ("cancelled", "a\n1")
