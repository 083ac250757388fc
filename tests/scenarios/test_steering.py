"""`tell`, questions, `open` and `--fresh`, with an agent that has no conversation."""

import json
import signal
import sys

import psutil
import pytest

from tests.support import die_at
from tests.support.project import PROGRAM, until
from tests.support.screen import screen

pytestmark = pytest.mark.full

ASKS = """echo half >> b.py; result '{"status": "blocked", "question": "Tabs or [bold]spaces?"}'"""


def open_and_edit(project, task, file):
    """Gives the command, whose shell stays open."""
    shell = project.stage / "shell"
    shell.write_text(f"#!/bin/sh\necho person >> {file}; touch {project.stage}/released/edited; exec sleep 600\n")
    shell.chmod(0o755)
    project.env["SHELL"] = str(shell)
    opened = project.spawn("open", task)
    project.released("edited")
    return opened


def test_running_asking_and_queued_tasks_get_their_messages_while_another_agent_works_on(project, github):
    notified = project.stage / "notified"
    project.configure(notify=f"cat >> {notified}", repairs=0)
    github.add_issue(9, "The release")
    project.issue(1, "Edit `a.py`.", does=["echo one >> a.py; release 1; await never", "echo two >> a.py"], parent=9)
    project.issue(2, "Edit `b.py`.", does=[ASKS, "echo whole >> b.py; release answered"], parent=9)
    project.issue(3, "Edit `c.py`.", does="await end; echo 3 >> c.py", parent=9)
    project.issue(4, "Add `d.py`.\n\nDepends on #3.", parent=9)
    running = project.start("--merge", "auto")
    project.released("1")
    running.said("the agent asks: Tabs or [bold]spaces? → parallel-issues tell 2 --run")

    asking = project.status().tasks["2"]
    assert (asking["phase"], asking["waits_for"], asking["question"]) == ("held", "answer", "Tabs or [bold]spaces?")
    until(lambda: any("Tabs or" in comment.body for comment in github.comments(9)), "the parent's comment")
    assert "with the work so far" in project.cli("tell", "1", "Call it two.").out
    assert "when its turn comes" in project.cli("tell", "#4", "-", stdin="Keep it\nshort.\n").out
    assert "goes back to its agent" in project.cli("tell", "2", "Spaces,", "please.").out
    project.released("answered")
    until(lambda: project.starts(1) == 2, "the second start")
    project.release("end")

    result = running.wait()
    assert (result.status, result.each("attempts")) == (0, {"1": 2, "2": 2, "3": 1, "4": 1})
    assert (project.landed("a.py"), project.landed("b.py")) == (["a", "one", "two"], ["b", "half", "whole"])
    assert "Call it two." in project.prompt(1, 2) and "Keep it\nshort." in project.prompt(4)
    assert "Tabs or [bold]spaces?" in project.prompt(2, 2) and "Spaces, please." in project.prompt(2, 2)
    assert "Tabs or [bold]spaces?" in [json.loads(line).get("question") for line in notified.read_text().splitlines()]
    late = project.cli("tell", "1", "Too late.")
    assert (late.status, late.err.strip()) == (2, "Error: Task 1 is landed, so no agent can be told.")


def test_without_an_orchestrator_a_running_agent_is_told_at_once_and_a_ready_task_at_resume(project):
    project.issue(1, "Edit `a.py`.", does="echo $PARALLEL_ISSUES_ATTEMPT >> a.py")
    project.issue(2, "Edit `b.py`.", does=["echo one >> b.py; release 2; await never", "echo two >> b.py"])
    running = project.start("--merge", "never", "--rolling")
    project.released("2")
    running.said("#1 ready")
    running.kill()

    assert "was stopped" in project.cli("tell", "2", "Call it two.").out
    until(lambda: project.starts(2) == 2, "the second start")
    assert "at the next `parallel-issues resume" in project.cli("tell", "1", "Once more.").out
    assert "not sent twice" in project.cli("tell", "1", "Once more.").out
    assert (project.status().json["state"], project.starts(1), project.cli("tell", "1", " ").status) == ("paused", 1, 2)

    assert project.resume("--merge", "auto").each("attempts") == {"1": 2, "2": 2}
    assert (project.landed("a.py"), project.landed("b.py")) == (["a", "1", "2"], ["b", "one", "two"])
    assert project.prompt(1, 2).count("Once more.") == 1


def test_a_person_opens_a_running_task_keeps_its_files_and_sends_it_to_the_gates(project):
    project.issue(1, "Edit `a.py`.", does="echo agent >> a.py; release 1; while :; do echo busy; sleep 0.2; done")
    project.issue(2, "Edit `a.py`.", does="echo later >> a.py")
    running = project.start("--merge", "auto", "--check", "! grep agent a.py || grep person a.py")
    project.released("1")

    with screen(project.env, project.root) as terminal:
        terminal.keys(f"{PROGRAM} open 1; echo status $?", "Enter")
        terminal.shows("Leave the shell")
        running.said("#2 queued: waiting for #1, which holds a.py")
        assert project.status().tasks["1"]["reason"] == "a person has it open"
        assert "already open" in project.cli("open", "1").err
        assert "is open in a terminal" in project.cli("resume", "--retry", "1").err
        terminal.keys("echo $((6 * 7)); sleep 600", "Enter")
        terminal.shows("42")
        terminal.keys("C-c")
        terminal.keys("echo person >> a.py; exit", "Enter")
        terminal.shows("What next?")
        terminal.keys("s", "Enter")
        print(terminal.shows("status 0"))

    assert running.wait().each("attempts") == {"1": 1, "2": 1}
    assert (project.landed("a.py"), project.worktrees()) == (["a", "agent", "person", "later"], 0)


def test_a_killed_open_loses_nothing_and_fresh_keeps_that_work_on_a_branch(project):
    project.issue(1, "Edit `b.py`.", does=[ASKS, "echo anew >> b.py"])
    assert project.run("--merge", "auto").phases == {"1": "held"}
    opened = open_and_edit(project, "1", "b.py")
    left_behind = psutil.Process(opened.process.pid).children()
    opened.kill()

    assert project.resume("--fresh").status == 2
    result = project.resume("--retry", "1", "--fresh")

    assert (result.status, project.landed("b.py")) == (0, ["b", "anew"])
    kept = f"{result.tasks['1']['branch']}-attempt-1"
    assert (project.landed("b.py", kept), kept in result.tasks["1"]["notices"][0]) == (["b", "half", "person"], True)
    assert "half" not in project.prompt(1, 2)
    assert not [each for each in left_behind if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]


def test_a_retry_is_heard_after_an_open_that_was_killed_while_the_agent_stopped(project):
    project.issue(1, "Edit `a.py`.", does=["echo one >> a.py; release 1; await never", "echo two >> a.py"])
    running = project.start("--merge", "auto")
    project.released("1")
    running.kill()
    project.program = [sys.executable, die_at.__file__, "runners.local:LocalRunner.stop", "", "before", "1"]
    assert project.cli("open", "1").status == -signal.SIGKILL
    project.program = [PROGRAM]

    assert project.resume("--retry", "1").phases == {"1": "landed"}
    assert "one\ntwo" in project.cli("diff", "1").out.replace("+", "")


def test_a_stack_under_watch_is_told_looked_at_and_merged_even_while_a_task_is_open(project, github):
    project.issue(1, "Edit `a.py`.", does="echo $PARALLEL_ISSUES_ATTEMPT >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1.", does="echo two >> b.py")
    running = project.start("--stack", "--watch", "--merge", "never")
    running.said("#2 ready")
    assert "merge 1 2" in project.cli("merge", "2").out
    project.cli("tell", "1", "Once more.")
    until(lambda: project.starts(1) == 2 and set(project.status().phases.values()) == {"ready"})
    assert "a.py" not in project.cli("diff", "2").out
    assert project.cli("merge", "1").status == 0
    until(lambda: github.pull_for(2).base == "trunk" and project.status().phases["2"] == "ready")

    opened = open_and_edit(project, "2", "b.py")
    github.merge(github.pull_for(2).number, "squash")

    said, result = opened.wait().out, running.wait()
    branch = result.tasks["2"]["branch"]
    assert f"was merged while you had it open. What you wrote is not part of that: it is on {branch}." in said
    assert project.git("show", f"{branch}:b.py").split() == ["b", "two", "person"]
    assert (result.each("attempts"), project.landed("a.py")) == ({"1": 2, "2": 1}, ["a", "1", "2"])


def test_a_wrapper_of_claude_code_gets_its_prompt_as_text_and_then_the_end_of_its_input(project):
    wrapper = project.folder / "bin/claude"
    wrapper.write_text(f"""#!/bin/sh
        echo '{{"type":"system","subtype":"init","session_id":"s"}}'
        cat > {project.stage}/prompt; echo 1 >> a.py
        echo '{{"type":"result","subtype":"success","is_error":false,"result":"Done."}}'""")
    wrapper.chmod(0o755)
    project.issue(1, "One line.\nAnother.")

    assert project.run("--agent", "claude").phases == {"1": "landed"}
    assert "One line.\nAnother." in (project.stage / "prompt").read_text()
