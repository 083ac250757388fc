"""An agent whose work the Iron Rule would have done again is stopped early."""

import pytest

from tests.support.project import until

pytestmark = pytest.mark.full


def test_the_later_agent_gives_its_pane_to_another_task_and_starts_again_with_its_patch(project):
    project.issue(1, "Edit `b.py`.", does="echo one >> a.py; await third", labels=["P0"])
    project.issue(
        2, "Edit `c.py`.", does=["echo half >> a.py; await never", "exit 1", "echo two >> a.py"], labels=["P1"]
    )
    project.issue(3, "Edit `README.md`.", does="echo three >> README.md; release third", labels=["P3"])

    result = project.run("--panes", "2")

    assert (result.status, result.each("wave")) == (0, {"1": 1, "3": 1, "2": 2})
    assert result.each("attempts") == {"1": 1, "3": 1, "2": 3}  # so it still had its retry
    assert project.landed("a.py") == ["a", "one", "two"]
    assert "+half" in project.prompt(2, start=2)
    assert "stopped half way" in project.prompt(2, start=2)


@pytest.mark.parametrize("first_ends", ["git checkout -q a.py; echo one >> b.py", 'result \'{"status": "blocked"}\''])
def test_it_continues_where_it_was_if_the_other_ends_without_that_file_or_never_lands(project, first_ends):
    project.issue(1, "Edit `b.py`.", does=f"echo one >> a.py; await stopped; {first_ends}")
    project.issue(2, "Edit `c.py`.", does=["echo half >> a.py; await never", "echo rest >> a.py"])
    running = project.start("--rolling", "--merge", "never")
    until(lambda: project.starts(2))
    running.said("#2 queued: ")
    running.kill()
    project.release("stopped")

    task = project.resume().tasks["2"]

    assert (task["phase"], task["attempts"]) == ("ready", 2)
    assert project.git("show", f"{task['branch']}:a.py").split() == ["a", "half", "rest"]
