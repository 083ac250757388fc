"""A run that the last release began, and was killed in, is finished by this code."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from parallel_issues.system.locks import locked
from tests.support.fake_github import Job
from tests.support.project import PROGRAM, until

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]
ROOT = Path(__file__).parents[2]
RELEASE = "2f581fc"
STOPPED_AT = {"1": "landed", "2": "held", "3": "checking", "4": "running", "5": "queued"}


@pytest.fixture(scope="session")
def release():
    """Its command, installed from this clone's history with the packages that it had pinned."""
    venv = ROOT / ".tools" / f"release-{RELEASE}"
    venv.parent.mkdir(exist_ok=True)
    with locked(venv.with_suffix(".lock")), TemporaryDirectory() as source:
        if not (venv / "bin/parallel-issues").exists():
            archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
            assert archive.returncode == 0, f"This clone lacks {RELEASE}. Run `git fetch --unshallow`."
            subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            subprocess.run([venv / "bin/pip", "install", "-q", "-c", f"{source}/requirements.lock", source], check=True)
    return str(venv / "bin/parallel-issues")


@pytest.mark.parametrize("flags", [[], ["--rolling"]], ids=["waves", "rolling"])
@pytest.mark.parametrize("by_pull_request", [False, True], ids=["local", "pull-request"])
def test_a_killed_run_of_the_last_release_is_finished_with_no_second_start(project, release, by_pull_request, flags):
    released = project.stage / "released"
    if by_pull_request:
        github = project.on_github()
        github.ci = lambda commit: [Job("test", "pending" if commit.read("file-3.txt") else "success")]
    else:  # with no CI, the third task is held up in its check
        project.configure(check=f"until [ ! -e file-3.txt ] || [ -e {released}/go ]; do sleep 0.05; done")
    project.issue(1)
    project.issue(2, does="""echo 2 > b.py; result '{"status": "blocked", "summary": "No key"}'""")
    project.issue(3, "After #1")
    project.issue(4, "After #1", does="release begun; await go; echo 4 >> a.py")
    project.issue(5, "After #4")
    project.program = [release]
    running = project.start("--merge", "auto", *flags)
    project.released("begun")
    running.said("waiting for CI (test)" if by_pull_request else "#3 checking")
    until(lambda: project.status().phases == STOPPED_AT)
    running.kill()
    before = project.status()

    project.program = [PROGRAM]
    after = project.status()
    for key in ("phase", "attempts", "branch", "commit", "pr", "changed_files", "wave", "advice"):
        assert after.each(key) == before.each(key)
    assert after.tasks["2"]["reason"] == before.tasks["2"]["reason"]

    resumed = project.spawn("resume", "--json", "--accept", "2")
    resumed.said("#4 running")
    if by_pull_request:
        github.ci = lambda commit: [Job("test")]
        github.finish_ci()
    project.release("go")
    result = resumed.wait()

    assert (result.status, set(result.phases.values())) == (0, {"landed"})
    assert [project.starts(key) for key in STOPPED_AT] == [1] * 5
    assert (len(project.log()), project.worktrees()) == (5, 0)
    assert not by_pull_request or len(github.pulls) == len(github.merges) == 5
    until(lambda: not project.processes(), "every process to end")
