"""Task files and descriptions, all the way to pull requests."""

import json

import pytest

from tests.support.project import until


@pytest.mark.full
def test_task_files_move_with_their_tasks_through_failure_retry_and_cancel(project, github):
    names = ("one", "two", "three")
    project.commit({f"tasks/planned/{name}.md": f"# {name}\n\n**Files:** `{name}.py`\n" for name in names})
    project.script("one", "echo 1 > one.py")
    project.script("two", ["true", "echo 2 > two.py"])
    project.script("three", "release begun; await never")
    running = project.spawn("--tasks", "tasks", "--max", "3", "--yes", "--json", "--land", "pr", "--merge", "auto")
    until((project.root / "tasks/done/one.md").exists)
    running.said("two failed")
    project.released("begun")
    project.cli("cancel", "--task", "three")
    assert running.wait().phases == {"one": "landed", "two": "failed", "three": "cancelled"}
    assert "blocked" in (project.root / "tasks/in-progress/two.md").read_text()
    assert project.git("status", "--porcelain", "tasks/planned/three.md") == ""

    project.resume("--retry", "two")

    assert (project.root / "tasks/done/two.md").exists()
    assert [pull.closes for pull in github.merges] == [[], []]


def test_a_description_is_filed_as_issues_that_land_and_report_to_their_new_parent(project, github):
    units = [
        {"key": "model", "title": "Add the model", "body": "A model.", "files": ["a.py"]},
        {"key": "view", "title": "Add the view", "body": "A view.", "files": ["b.py"], "depends_on": ["model"]},
    ]
    project.script("plan", f"result '{json.dumps({'tasks': units, 'cost_usd': 0.25})}'", "plan")
    project.script(2, "echo model >> a.py")
    project.script(3, "cp a.py b.py")

    result = project.cli("--describe", "Add a shop", "--file-issues", "--yes", "--json", "--merge", "auto")

    assert (result.status, [pull.closes for pull in github.merges]) == (0, [[2], [3]])
    assert (github.issues[3].parent, github.issues[3].blocked_by, len(github.comments(1))) == (1, [2], 1)
    assert result.json["cost_usd"] == 0.25


def test_take_widens_the_wave_unless_panes_is_given(project):
    for number in range(1, 7):
        project.issue(number, f"Create `file-{number}.txt`.")

    assert [len(wave) for wave in project.run("--dry-run", "--take", "5").json["waves"]] == [5]
    assert [len(wave) for wave in project.run("--dry-run", "--take", "5", "--panes", "3").json["waves"]] == [3, 2]
