"""scripts/setup and scripts/test on a bare machine, whose installers are stand-ins that log their calls."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BASICS = ("bash", "env", "cat", "cksum", "dirname", "basename", "grep", "mkdir", "rm", "cp", "ln", "git")
UV = f"""
[ "$1" = venv ] && mkdir -p .venv/bin && ln -s '{Path(sys.executable).resolve()}' .venv/bin/python
[ "$1" = venv ] && echo "$PWD/.venv" > .venv/bin/activate
[ "$1" = pip ] && cp "$0" .venv/bin/parallel-issues
exit 0"""


class Machine:
    def __init__(self, folder):
        self.bin, self.log, self.clone = folder / "bin", folder / "log", folder / "a clone"
        self.bin.mkdir()
        self.log.touch()
        for part in ("scripts", "tests/tools"):
            shutil.copytree(ROOT / part, self.clone / part)
        (self.clone / "parallel_issues").mkdir()
        for name in ("pyproject.toml", "requirements.lock"):
            shutil.copy(ROOT / name, self.clone)
        for name in BASICS:
            (self.bin / name).symlink_to(shutil.which(name))
        (self.bin / "python3").symlink_to(Path(sys.executable).resolve())
        self.has("uv", UV)
        self.has("id", "echo 1000")

    def has(self, name, body=""):
        (self.bin / name).write_text(f'#!/bin/sh\necho "${{0##*/}} $*" >> "{self.log}"\n{body}\n')
        (self.bin / name).chmod(0o755)

    def run(self, script, *arguments):
        self.log.write_text("")
        argv = [self.clone / "scripts" / script, *arguments]
        return subprocess.run(argv, cwd="/", env={"PATH": str(self.bin)}, capture_output=True, text=True)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(("user", "sudo"), [(0, ""), (1000, "sudo ")])
def test_the_demo_installs_tmux_and_says_so_and_is_quiet_the_next_time(machine, user, sudo):
    machine.has("id", f"echo {user}")
    machine.has("sudo", 'exec "$@"')
    machine.has("dnf", f'cp "$0" "{machine.bin}/tmux"')
    first = machine.run("demo", "--agent", "claude")
    assert first.returncode == 0
    assert f"package manager: {sudo}dnf install -y tmux" in first.stderr
    assert ("sudo" in machine.log.read_text()) == bool(sudo)

    again = machine.run("demo", "--agent", "claude")
    assert (again.stderr, machine.log.read_text()) == ("", "parallel-issues demo --agent claude\n")


def test_without_sudo_it_names_the_command_for_root(machine):
    machine.has("apk")
    done = machine.run("setup")
    assert done.returncode == 2
    assert "Run `apk add tmux` as root" in done.stderr


def test_a_changed_lock_is_installed_and_a_failed_install_is_tried_again(machine):
    machine.has("tmux")
    assert machine.run("setup").returncode == 0
    (machine.clone / "requirements.lock").write_text("rich==14\n")
    machine.has("uv", "exit 1")
    for _ in range(2):
        assert "could not install the packages" in machine.run("setup").stderr


def test_the_benchmarks_packages_are_installed_only_on_request(machine):
    machine.has("tmux")
    for arguments in (), ("--benchmarks",):
        assert machine.run("setup", *arguments).returncode == 0
        assert ("--group benchmarks" in machine.log.read_text()) == bool(arguments)


def test_a_failing_step_fails_the_tests_but_the_others_still_run(machine):
    for name in ("tmux", "git-lfs", "git-crypt", "ssh-keygen", "bwrap", "ruff", "lint-imports", "pytest"):
        machine.has(name)
    machine.has("npm", 'mkdir -p "$3/node_modules"')
    machine.has("mypy", "exit 1")
    machine.has("node", "echo v18.19.0")
    done = machine.run("test")
    assert (done.returncode, done.stderr.splitlines()[-2:]) == (1, ["Failed:", "  mypy --strict"])
    assert "-m not full" in machine.log.read_text()

    assert "Node.js 20 or later" in machine.run("test", "--all").stderr
    machine.has("node", "echo v22.1.0")
    machine.has("mypy")
    assert "install micromamba, mamba or conda" in machine.run("test", "--all").stderr
    machine.has("conda")
    assert machine.run("test", "--all").returncode == 0
    assert "-c conda-forge temporalio-cli" in machine.log.read_text()
    assert "-c conda-forge gitea=1.25.5" in machine.log.read_text()
    assert "--prefix .tools/agents" in machine.log.read_text()
    assert "not full" not in machine.log.read_text()
