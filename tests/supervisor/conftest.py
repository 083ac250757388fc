import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from parallel_issues.config.settings import AgentSettings, Settings
from parallel_issues.model.job import Job, Outcome, Progress, Role
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.system.git import Git
from parallel_issues.system.process_tree import identity_of


class Bench:
    """A repository, and runners whose agent is `sh` reading its prompt. `$OUT` is a folder that outlives worktrees."""

    def __init__(self, folder):
        self.root, self.out = folder / "my répo", folder / "out"
        self.root.mkdir()
        self.out.mkdir()
        self.runners, self.started, self.settings = [], [], {"agents": {"sh": AgentSettings(("sh", "-e"))}}
        self.sh("git init -qb trunk; seq 20 > a.txt; echo b > b.txt; printf '.env\\nbuild/\\n' > .gitignore")
        self.base = self.commit("first")
        self.git = Git(self.root)

    def sh(self, script, cwd=None):
        done = subprocess.run(["sh", "-ec", script], cwd=cwd or self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message):
        self.base = self.sh(f"git add -A; git commit -qm '{message}'; git rev-parse HEAD")
        return self.base

    def hook(self, name, script):
        file = self.root / ".git/hooks" / name
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def confine(self):
        if sys.platform != "linux":
            pytest.skip("this test uses bubblewrap")
        self.settings |= {"sandbox": True, "sandbox_write": (str(self.out),)}

    def runner(self, run="r1", lease=None, **settings):
        settings = Settings(**self.settings | settings)
        self.runners.append(LocalRunner(self.git, settings, run, lease))
        return self.runners[-1]

    def job(self, script, id="j1", task="1", **changes):
        job = Job(id, "r1", task, "A title", self.base, Role.BUILD, "sh", prompt=script + "\n", base_names=("trunk",))
        return replace(job, **{"branch": f"work/{task}", "base": self.base, "message": "Do the task", **changes})

    def start(self, runner, job):
        self.started.append((runner, job.id))
        runner.start(job)

    def run(self, script, runner=None, **changes):
        runner, job = runner or self.runner(), self.job(script, **changes)
        self.start(runner, job)
        return self.outcome(runner, job.id)

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.02)
        return value

    def outcome(self, runner, id="j1"):
        self.until(lambda: isinstance(runner.observe(id), Outcome))
        assert "The supervisor failed" not in runner.log_file(id).read_text(), runner.log_file(id).read_text()
        return runner.observe(id)

    def progress(self, runner, condition, id="j1"):
        def reached():
            seen = runner.observe(id)
            assert isinstance(seen, Progress), seen
            return condition(seen) and seen

        return self.until(reached)

    def said(self, name):
        """What the agent wrote to `$OUT/name`, once it has."""
        file = self.out / name
        return self.until(lambda: file.exists() and file.read_text().endswith("\n") and file.read_text()).strip()

    def alive(self, name):
        return identity_of(int(self.said(name))) is not None

    def supervisor(self, runner, id="j1"):
        return records.read(runner.log_file(id).with_name("journal.json"), records.Journal).pid

    def tmux(self, runner, *args):
        command = [*runner.attach_command(None)[:3], *args]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def changed(self, outcome):
        return tuple(self.sh(f"git diff --name-only --no-renames {self.base} {outcome.head}").splitlines())

    def users_git(self):
        """Their refs, stash, settings and hooks."""
        refs = [
            ref for ref in self.sh("git for-each-ref; git stash list").splitlines() if "refs/heads/work/" not in ref
        ]
        files = [self.root / ".git/config", Path.home() / ".gitconfig", *(self.root / ".git/hooks").iterdir()]
        return refs, {file: file.read_bytes() for file in files}

    def worktrees(self):
        return self.sh("git worktree list").splitlines()[1:]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    sockets = tempfile.mkdtemp(prefix="pi-", dir="/tmp")
    # Only these programs, so that the machine's own gh and git-lfs play no part.
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in TOOLS.split():
        if found := shutil.which(name):
            (tools / name).symlink_to(found)
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    variables = {"HOME": home, "PATH": tools, "TMUX_TMPDIR": sockets, "OUT": tmp_path / "out", "LANG": "C.UTF-8"}
    for name, value in {**variables, "GIT_CONFIG_NOSYSTEM": 1}.items():
        monkeypatch.setenv(name, str(value))
    made = Bench(Path(tmp_path).resolve())
    yield made
    for runner, id in made.started:
        runner.stop(id)
    for runner, id in made.started:
        made.until(lambda runner=runner, id=id: not isinstance(runner.observe(id), Progress))
    for runner in made.runners:
        runner.close()
    shutil.rmtree(sockets)


TOOLS = """git tmux sh cat env sleep seq rm mkdir touch sed grep mv ln ls chmod tr wc nohup ssh-keygen basename dirname
bwrap uname expr sort head tail cut"""
