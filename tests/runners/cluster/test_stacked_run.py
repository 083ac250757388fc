"""Workers build on commits that no branch of the remote has."""

import pytest

pytestmark = pytest.mark.full


def test_a_task_with_two_unmerged_parents_is_built_on_a_worker(project, cluster):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "Edit `b.py`.", does="echo 2 >> b.py")
    project.issue(3, "Edit `c.py`. Depends on #1 and #2", does="cat a.py b.py > c.py")
    cluster.worker("w1", panes=2)

    night = project.run(*cluster.flags, "--stack", "--merge", "never")
    done = project.resume("--merge", "auto")

    assert (night.status, night.tasks["3"]["stacked_on"], night.tasks["3"]["host"]) == (0, ["1", "2"], "w1")
    assert (done.status, project.starts(3), project.landed("c.py")) == (0, 1, ["a", "1", "b", "2"])
