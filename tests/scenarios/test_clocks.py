"""A clock that jumps changes no wait, no order and no result."""

import sys

import pytest

from tests.support import skewed_clock
from tests.support.fake_github import Job

pytestmark = pytest.mark.full

AUTO = ("--merge", "auto")


@pytest.fixture
def set_clock(project):
    skew = project.stage / "skew"
    skew.touch()
    project.program = [sys.executable, skewed_clock.__file__, str(skew)]
    return lambda seconds: skew.write_text(str(seconds))


@pytest.mark.parametrize("jump", [-3600, 7200])
def test_a_jump_while_ci_runs_neither_stops_the_polls_nor_ends_the_wait(project, github, set_clock, jump):
    github.ci = lambda commit: [Job("test", "pending" if commit.pull else "success")]
    project.issue(1, does=["echo 1 >> a.py", "echo 2 >> a.py; release heard"])
    running = project.start(*AUTO)
    running.said("waiting for CI (test)")

    set_clock(jump)
    github.review(github.pull_for(1).number, "CHANGES_REQUESTED", "Once more.")
    project.released("heard")
    github.ci = lambda commit: [Job("test")]
    github.review(github.pull_for(1).number)
    github.finish_ci()

    result = running.wait()
    assert result.phases == {"1": "landed"}
    assert 0 < result.json["ended_at"] - result.json["started_at"] < 3600


def test_work_that_a_run_with_an_earlier_clock_has_landed_still_collides(project, set_clock):
    project.issue(1, does=["release begun; await go; (echo 1; cat a.py) > x; mv x a.py", "echo 1 >> a.py"])
    project.issue(2, does="echo 2 >> a.py")
    project.commit({"a.py": "a\nb\nc\nd\n"})
    first = project.start("--into", "out", *AUTO, only=[1])
    project.released("begun")
    set_clock(-3600)
    assert project.run("--into", "out", *AUTO, only=[2]).status == 0
    project.release("go")

    assert (first.wait().status, project.starts(1)) == (0, 2)
    assert project.landed("a.py", "out")[-2:] == ["2", "1"]
