"""`kill -9` before and after every kind of effect, then at a seeded write of the state, and then a plain `resume`."""

import os
import random
import signal
import sys

import pytest

from tests.support import die_at
from tests.support.project import PROGRAM, until

pytestmark = pytest.mark.full

SEED = os.environ.get("KILL_SEED", "1")
WRITE = "forges.github.api:Api.write"
# The call, what its arguments look like, and how many such calls a run makes at least.
EFFECTS = {
    "agent-start": ("runners.local:LocalRunner.start", "Role.BUILD", 4),
    "pane": ("system.tmux_server:TmuxServer.launch", "", 4),
    "check-start": ("runners.local:LocalRunner.start", "role=None", 3),
    "task-state": ("system.store:Store.save_task", "stage=(Building|OverlapCheck|Publishing|Ready|Landed)", 12),
    "run-state": ("system.store:Store.save_run", "", 3),
    "saved-patch": ("system.git:Git.set_branch", "attempt", 1),
    "tidy": ("system.git:Git.run", "update-ref --stdin", 1),
    "report": ("engine.report:Reporter.write", "", 1),
}
ON_GITHUB = {
    "push": ("system.remote:Remote.push", "", 3),
    "pull-request": (WRITE, r"^POST \S*/pulls ", 3),
    "merge": (WRITE, r"^PUT \S*/merge ", 3),
    "progress-comment": (WRITE, "^POST .*:progress", 1),
    "report-comment": (WRITE, "^POST .*:report", 1),
    "comment-removal": (WRITE, "^DELETE", 1),
    "branch-removal": ("system.remote:Remote.delete", "", 1),
}
LOCAL = {
    "target-creation": ("system.git:Git.set_branch", "^out ", 1),
    "commit": ("system.checkout:UserCheckout.fast_forward", "", 2),
    "task-state": EFFECTS["task-state"],
}
MOMENTS = pytest.mark.parametrize("moment", ["before", "after"])


def survive(project, effect, moment, name, *flags):
    target, pattern, calls = effect
    chance = random.Random(f"{SEED} {name} {moment}")
    parent = {"parent": 9} if project.github else {}
    project.issue(1, does="echo 1 >> a.py", **parent)
    project.issue(2, does="echo 2 >> b.py", **parent)
    project.issue(3, does="echo 3 >> a.py", **parent)
    project.program = [sys.executable, die_at.__file__, target, pattern, moment, str(chance.randint(1, calls))]
    assert project.run("--merge", "auto", "--check", "true", *flags).status == -signal.SIGKILL

    project.program[2:] = [EFFECTS["task-state"][0], "", chance.choice(["before", "after"]), str(chance.randint(1, 20))]
    assert project.resume().status in (0, -signal.SIGKILL)
    project.program = [PROGRAM]
    result = project.resume()

    assert (result.status, set(result.phases.values())) == (0, {"landed"})
    # The third collides with the first, so its one rerun is meant.
    assert [project.starts(key) for key in (1, 2, 3)] == [1, 1, 2]
    assert (len(project.log()), project.landed("a.py"), project.worktrees()) == (3, ["a", "1", "3"], 0)
    assert (project.root / result.json["document"]).read_text().count("## Execution Results") == 1
    until(lambda: not project.processes(), "every process to end")


@MOMENTS
@pytest.mark.parametrize("name", EFFECTS | ON_GITHUB)
def test_on_github(project, github, name, moment):
    github.add_issue(9, "The epic")

    survive(project, (EFFECTS | ON_GITHUB)[name], moment, name)

    assert [pull.closes for pull in github.pulls.values()] == [pull.closes for pull in github.merges] == [[1], [2], [3]]
    assert len([write for write in github.writes if write.endswith("/merge")]) == 3
    (report,) = github.comments(9)
    assert "3/3 landed" in report.body
    assert github.writes.count("POST /issues/9/comments") == 2


@MOMENTS
@pytest.mark.parametrize("name", LOCAL)
def test_locally(project, name, moment):
    survive(project, LOCAL[name], moment, name, "--into", "out")
