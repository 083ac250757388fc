"""The terminal closes, or the reader of a pipe goes away."""

import json
import os
import select
import signal
import subprocess
import sys

import pytest

from tests.support.project import PROGRAM, until

pytestmark = pytest.mark.full

TAKE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execv(sys.argv[1], sys.argv[1:])"
)


def close_at(project, text, *arguments, kind="controlling", then=lambda process: None):
    """Close the command's terminal or pipe once it has shown `text`, and give its exit status."""
    project.configure()
    (project.stage / "issues.json").write_text(json.dumps(project.issues))
    ours, theirs = os.pipe() if kind == "pipe" else os.openpty()
    # Only the loss of a controlling terminal sends SIGHUP.
    prefix = [sys.executable, "-c", TAKE_TERMINAL] if kind == "controlling" else []
    process = subprocess.Popen(
        [*prefix, PROGRAM, "--issues", project.stage / "issues.json", *arguments],
        cwd=project.root,
        env=project.env | {"TERM": "xterm"},
        stdin=subprocess.DEVNULL if kind == "pipe" else theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    os.close(theirs)
    shown = bytearray()

    def has_shown():
        while select.select([ours], [], [], 0)[0] and (more := os.read(ours, 65536)):
            shown.extend(more)
        return text.encode() in shown

    until(has_shown, repr(text))
    os.close(ours)
    then(process)
    return process.wait(120)


@pytest.mark.parametrize("kind", ["controlling", "other", "pipe"])
def test_a_run_detaches_and_can_be_resumed(project, kind):
    project.issue(1, does="await go; echo 1 >> a.py")

    assert close_at(project, "running", "--yes", kind=kind, then=lambda _: project.release("go")) == 130

    assert project.resume().phases == {"1": "landed"}
    assert project.starts(1) == 1


@pytest.mark.parametrize("kind", ["controlling", "other"])
@pytest.mark.parametrize(("question", "flags"), [("Run this plan?", ()), ("green task", ("--yes", "--merge", "ask"))])
def test_a_question_is_left_unanswered(project, kind, question, flags):
    project.issue(1)

    assert close_at(project, question, "--into", "trunk", *flags, kind=kind) == 130
    assert project.log("trunk") == []


def test_a_hang_up_alone_detaches_and_says_so(project):
    project.issue(1, does="await go")
    running = project.start()
    running.said("#1 running")

    running.process.send_signal(signal.SIGHUP)

    result = running.wait()
    assert (result.status, result.json["state"], result.json["reason"]) == (130, "paused", "detached")


@pytest.mark.parametrize("command", ["--help", "list", "list --json", "stauts", "logs 1", "--list todo.txt --yes"])
def test_outside_a_run_a_reader_that_has_gone_gives_status_1(project, command):
    project.issue(1)
    project.run()
    (project.root / "todo.txt").write_text("- Add a line to `a.py`\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, *command.split()], cwd=project.root, env=project.env, stdout=writer, stderr=writer)
    os.close(writer)

    assert (done.returncode, len(project.cli("list", "--json").json["runs"])) == (1, 1)
