"""Scouts under the real runner, in tmux. The agent is `sh`, and each task's body is its script."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import pytest

from parallel_issues.config.settings import AgentSettings, Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.model.task import Batch, Origin, Task
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.runners.local import LocalRunner
from parallel_issues.sources.read_only_jobs import ReadOnlyJobs, run_jobs
from parallel_issues.sources.scouting import scout
from parallel_issues.system.git import Git

SETTINGS = Settings(panes=2, agent="sh", agents={"sh": AgentSettings(("sh",))}, timeout=60)


@pytest.fixture
def git(tmp_path, monkeypatch):
    sockets = tempfile.mkdtemp(prefix="pi-", dir="/tmp")  # a socket's path must be short
    for name in [name for name in os.environ if name != "PATH" and not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in {"HOME": tmp_path, "OUT": tmp_path, "TMUX_TMPDIR": sockets, "LANG": "C.UTF-8"}.items():
        monkeypatch.setenv(name, str(value))
    script = """git config --global user.name Test; git config --global user.email test@example.invalid
    git init -qb main repo; cd repo; mkdir src; touch src/cart.py src/tax.py; git add .; git commit -qm Start"""
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    yield Git(tmp_path.resolve() / "repo")
    shutil.rmtree(sockets)


@pytest.fixture
def scouted(git):
    runs = count(1)

    def scouted(*tasks, runner=None):
        run, base = f"r{next(runs)}", git.resolve("HEAD")
        runner = runner or LocalRunner(git, SETTINGS, run)

        def prompt(task):
            return f'echo "$PARALLEL_ISSUES_ROLE {task.key}" >> "$OUT/starts"\n{task.body}\n'

        try:
            jobs = ReadOnlyJobs(git, base, SETTINGS, Reader(git.files(base)), runner, run, [])
            return scout(Batch(Origin.EXPORT, tasks), jobs, prompt)
        finally:
            runner.close()

    return scouted


def answer(*files):
    listed = ", ".join(f'"{file}"' for file in files)
    return f'cat > "$PARALLEL_ISSUES_RESULT" <<END\n{{"files": [{listed}]}}\nEND'


def starts():
    return sorted(Path(os.environ["OUT"], "starts").read_text().splitlines())


def test_scouts_work_side_by_side_and_their_answers_are_validated(scouted):
    def meet(own, other):
        return f'touch "$OUT/{own}"; until [ -e "$OUT/{other}" ]; do sleep 0.02; done\n'

    batch = scouted(
        Task("1", "A", body=meet(1, 2) + answer("./src/cart.py", "src/new.py", "../outside.py", "/etc/hosts")),
        Task("2", "B", body=meet(2, 1) + answer("$PWD/src/tax.py")),
        Task("3", "Names its file", files=("src/tax.py",)),
    )
    assert [task.predicted_files for task in batch.tasks] == [("src/cart.py", "src/new.py"), ("src/tax.py",), ()]
    assert (starts(), batch.warnings) == (["scout 1", "scout 2"], ())


def test_only_good_answers_are_cached_and_only_for_the_same_text_and_commit(git, scouted):
    good, bad = Task("1", "A", body=answer("src/tax.py")), Task("2", "B", body=answer("src/tax.py") + "\nexit 1")
    first = scouted(good, bad)
    assert [task.predicted_files for task in first.tasks] == [("src/tax.py",), ()]
    assert "task 2 ended as crashed" in first.warnings[0]
    assert scouted(good, bad).tasks == first.tasks
    assert starts() == ["scout 1", "scout 2", "scout 2"]

    scouted(Task("1", "Edited", body=good.body))
    git.run("commit", "--allow-empty", "-m", "Later")
    scouted(good)
    assert starts().count("scout 1") == 3


def test_a_failed_login_stops_further_starts_and_is_an_error(git, scouted):
    class LoggedOut(LocalRunner):
        def observe(self, job_id):
            seen = super().observe(job_id)
            return Outcome(Ending.NO_LOGIN, "Invalid API key") if isinstance(seen, Outcome) else seen

    with pytest.raises(UserError, match=r"could not log in.*Invalid API key"):
        scouted(*(Task(key, key) for key in "1234"), runner=LoggedOut(git, SETTINGS, "r1"))
    assert starts() == ["scout 1", "scout 2"]


def test_ctrl_c_stops_the_jobs_that_have_started(git):
    class Interrupted(LocalRunner):
        pressed = False

        def wait(self, seconds):
            if not self.pressed:
                self.pressed = True
                raise KeyboardInterrupt
            super().wait(seconds)

    runner = Interrupted(git, SETTINGS, "r1")
    jobs = [Job(key, "r1", key, key, git.resolve("HEAD"), Role.SCOUT, "sh", prompt="sleep 60\n") for key in "ab"]
    with pytest.raises(KeyboardInterrupt):
        run_jobs(runner, jobs, 1)
    assert (runner.observe("a").ending, runner.observe("b")) == (Ending.STOPPED, None)
    runner.close()
