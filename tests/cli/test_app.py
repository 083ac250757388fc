"""Help, completion, and the ways in which a command may be typed."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import typer

from parallel_issues.cli.app import app
from parallel_issues.cli.main import execute
from tests.support.conda_tools import program
from tests.support.project import PROGRAM
from tests.support.screen import screen

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture
def typed(capsys):
    def run(line):
        return execute(line.split()), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("columns", [60, 100])
def test_help_has_every_command_and_option_within_the_width(project, columns):
    project.env["COLUMNS"] = str(columns)
    overview = project.cli("--help").out

    assert max(map(len, overview.splitlines())) <= columns
    assert "parallel-issues 732-743 --panes 3" in overview
    assert all(f" {name} " in overview for name in COMMANDS)
    options = [flag for param in COMMANDS["run"].params for flag in param.opts if flag.startswith("-")]
    assert [flag for flag in options if f" {flag} " not in overview] == []
    assert re.findall(r"<\w\S*>", overview) == []
    assert re.search(r"Landing .*\n(│.*\n)*│ --merge ", overview)


def test_every_way_to_ask_for_help_or_the_version(typed):
    for line in ("", "-h", "help", "-help", "-?", "—help", "help nonsense"):
        assert typed(line) == (0, typed("--help")[1])
    for name in COMMANDS:
        status, page = typed(f"{name} --help")
        assert (status, f"Usage: parallel-issues {name} " in page) == (0, True)
        assert typed(f"help {name}") == typed(f"{name} -h") == typed(f"--help {name}") == (0, page)
    for line in ("--version", "version", "-V", "-v"):
        assert re.fullmatch(r"parallel-issues \d\S+\n", typed(line)[1])


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_load_no_heavy_library(project, command):
    project.issue(1)
    project.run()
    project.program = [sys.executable, "-X", "importtime", PROGRAM]

    loaded = {line.rpartition("|")[2].strip() for line in project.cli(command).err.splitlines()}

    assert "typer" in loaded
    assert not loaded & {"github", "networkx", "jinja2", "temporalio", "requests"}


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("stauts", "`parallel-issues status`?"), ("Resume", "`parallel-issues resume`?"),
        ("stop", "`parallel-issues cancel`?"), ("fix the bug", "--describe"), ("1 --pane 3", "--panes"),
        ("1 —merge sometimes", "ask, auto, never"), ("logs", "Usage: parallel-issues logs"),
        ("--json status", "no runs yet"), ("status --tasks x", "No such option"), ("--show-completion csh", "zsh"),
        ("--all-ready --parent=", "--parent is empty"), ("--all-ready --milestone=", "--milestone is empty"),
        ("--tasks nope --agent none -y", "nope does not exist"), ("--list nope --agent none -y", "no such file"),
        ("--json status --tasks nope -y", "nope does not exist"), ("clean 7d", "--older-than"),
    ],
)  # fmt: skip
def test_a_slip_gets_status_2_and_a_way_on(project, monkeypatch, typed, line, answer):
    monkeypatch.chdir(project.root)
    status, said = typed(line)
    assert (status, answer in said) == (2, True), said


def test_json_for_a_list_is_refused_before_the_agent_is_looked_for(project, monkeypatch, typed):
    monkeypatch.chdir(project.root)
    (project.root / "prd.json").write_text('{"stories": []}')
    status, said = typed("--list prd.json --agent none -y")
    assert (status, "is JSON" in said) == (2, True), said


def test_an_argument_need_not_be_utf_8(project):
    name = os.fsdecode(b"caf\xe9.txt")
    (project.root / name).write_text("- Add a line to `a.py`\n")

    assert project.cli("--list", name, "--dry-run", "--json").json["waves"] == [["1"]]


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.full) for name in ("zsh", "fish"))])
def test_tab_completes_commands_options_values_files_runs_and_tasks(project, shell):
    project.issue(734)
    run_id = project.run().json["run"]
    project.env["PATH"] += f":{Path(PROGRAM).parent}"
    project.env["SHELL"] = shutil.which("bash") if shell == "bash" else program(shell)
    assert project.cli("--install-completion").status == project.cli("--install-completion", shell).status == 0
    assert project.cli("--show-completion").out == project.cli("--show-completion", shell).out != ""
    steps = {
        "resu": "resume", "--all-r": "--all-ready", "12 14 --ci-": "12 14 --ci-timeout",
        "resume --ret": "resume --retry", "12 --merge ne": "12 --merge never", "--land lo": "--land local",
        "demo --agent gem": "demo --agent gemini", "--list READ": "--list README.md",
        "status 2": f"status {run_id}", "logs 7": "logs 734", "attach 7": "attach 734",
        f"cancel {run_id} --task 7": f"cancel {run_id} --task 734",
    }  # fmt: skip
    with screen(project.env, project.root, [project.env["SHELL"], "-i"], columns=150) as user:
        user.keys("echo ready-$HOME", "Enter")
        user.shows("ready-/")
        if shell == "zsh":  # the first Tab only loads typer's script
            user.keys("parallel-issues x", "Tab")
        for typed, completed in steps.items():
            user.keys("C-u", f"parallel-issues {typed}", "Tab")
            user.shows(f"parallel-issues {completed}")


def test_the_completion_script_of_the_first_release_still_gets_answers(project):
    assert project.cli("--complete", "resu").out.split() == ["resume"]
    assert project.cli("--complete", "12", "--yes", "--merge", "").out.split() == ["ask", "auto", "never"]
    assert project.cli("--complete", "--list", "READ").out.split() == []


def test_completion_is_silent_outside_a_checkout(project):
    result = project.cli("--complete", "logs", "", cwd=project.folder)
    assert (result.status, result.out.strip(), result.err) == (0, "", "")


def test_a_start_up_file_that_is_not_utf_8_is_left_alone(project):
    (startup := project.folder / "home/.bashrc").write_bytes(b"# caf\xe9\n")

    result = project.cli("--install-completion", "bash")

    assert (result.status, startup.read_bytes()) == (2, b"# caf\xe9\n")
    assert "--show-completion bash" in result.err
