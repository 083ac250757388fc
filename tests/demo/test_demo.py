"""The demo, as someone meets it who has set up nothing."""

import subprocess
import sys

import pytest

from tests.support.project import PROGRAM, Project, until
from tests.support.screen import screen

EVERY_ISSUE = [str(number) for number in range(1, 9)]


@pytest.fixture
def newcomer(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("d")) as project:
        (project.folder / "home/.gitconfig").unlink()
        (project.folder / "tmp é").mkdir()
        project.env["TMPDIR"] = str(project.folder / "tmp é")
        yield project


def samples(newcomer):
    return list((newcomer.folder / "tmp é").glob("parallel-issues-demo-*"))


def test_it_lands_everything_and_the_diff_check_catches_the_hidden_overlap(newcomer):
    hook = newcomer.folder / "hooks/pre-commit"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (newcomer.folder / "home/.gitconfig").write_text(f"[commit]\ngpgSign = true\n[core]\nhooksPath = {hook.parent}\n")

    result = newcomer.cli("demo", "--json", cwd=newcomer.stage)

    assert (result.status, result.phases) == (0, dict.fromkeys(EVERY_ISSUE, "landed"))
    assert result.each("attempts") == dict.fromkeys(EVERY_ISSUE, 1) | {"2": 2}
    waves = result.each("wave")
    assert waves["1"] < waves["2"] and waves["3"] < waves["4"] and waves["5"] < waves["6"]
    (sample,) = samples(newcomer)
    for told in ("The agent is scripted", "A hidden overlap: #1 and #2", "A named overlap: #3 and #4", str(sample)):
        assert told in result.err
    tested = subprocess.run([sys.executable, "-m", "unittest"], cwd=sample, capture_output=True, text=True)
    assert (tested.returncode, "Ran 8 tests" in tested.stderr) == (0, True)
    assert "only prepared edits" in newcomer.cli("logs", "2", cwd=sample).out
    until(lambda: not newcomer.processes(), "its processes to end", seconds=10)


@pytest.mark.full
def test_a_night_leaves_everything_ready_in_stacks_and_the_morning_lands_it_with_no_agent(newcomer):
    result = newcomer.cli("demo", "--night", "--json", cwd=newcomer.stage)

    assert (result.status, result.phases) == (0, dict.fromkeys(EVERY_ISSUE, "landed"))
    said = " ".join(result.err.split())
    for told in ("8 of 8 issues were ready", "Stacks, in the order to review them", "no further agent start"):
        assert told in said


def test_on_a_terminal_it_asks_first_and_ctrl_c_leaves_nothing_running(newcomer):
    with screen(newcomer.env, newcomer.root) as user:
        user.keys(f"{PROGRAM} demo; echo status $?", "Enter")
        user.shows("Run this plan?")
        user.keys("y", "Enter")
        user.shows("scripted: ")
        user.keys("C-c")
        user.shows("Look around")
    (sample,) = samples(newcomer)
    assert newcomer.cli("status", "--json", cwd=sample).json["state"] == "cancelled"
    until(lambda: not newcomer.processes(), "its processes to end", seconds=10)


def test_an_agent_that_cannot_start_is_named_and_no_folder_is_left(newcomer):
    result = newcomer.cli("demo", "--agent", "cluade")
    assert (result.status, samples(newcomer)) == (2, [])
    assert 'Did you mean "claude"?' in result.err


def test_it_does_not_claim_a_success_that_it_did_not_have(newcomer):
    result = newcomer.cli("demo", "--agent-command", "true")
    assert result.status == 1
    assert "0 of 8 issues landed" in result.out
    assert "overlap:" not in result.out
