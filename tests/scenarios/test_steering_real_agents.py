"""Telling and opening the pinned agents, on the scripted model."""

import json
import sys
import time

import pytest

from tests.support.model_server import Hang, ModelServer, Say, Shell
from tests.support.project import PROGRAM, until
from tests.support.real_agents import AGENTS, MADE_UP_KEY, agent_environment
from tests.support.screen import screen

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

PAUSE_BEFORE_ENTER = 1
READY = {"claude": "shift+tab", "codex": "scripted", "gemini": "Type your message"}
ASK = Say('```json\n{"status": "blocked", "question": "Which colour?"}\n```')


@pytest.fixture
def model(project):
    with ModelServer() as server:
        project.env |= agent_environment(project.folder, server.url)
        project.issue(1, "Call it step-1.")
        yield server


def answer_first_dialogs(project):
    """A person meets these once."""
    home, trusted = project.folder / "home", {"hasTrustDialogAccepted": True}
    (worktree,) = home.glob(".local/state/parallel-issues/worktrees/*/*-????/task-1-*")
    answers = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [MADE_UP_KEY[-20:]]}}
    for each in (home, *worktree.parents[1].glob(f"*.homes/{worktree.name}")):
        (each / ".claude.json").write_text(json.dumps({**answers, "projects": {str(worktree): trusted}}))
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{worktree}"]\ntrust_level = "trusted"\n')


@pytest.mark.parametrize("agent", AGENTS)
def test_it_is_told_at_work_taken_over_and_handed_back_and_then_asks_a_question(project, model, agent):
    project.configure(agent=agent, sandbox=agent == "claude" and sys.platform == "linux")
    model.script("step-1", Shell("echo 1 > one.txt"), Hang())
    model.script("second-word", Shell("echo 2 > two.txt"), Hang())
    model.script("my-own-words", Say("Heard the person."))
    model.script(("second-word", "hands it back"), ASK)
    running = project.start("--merge", "auto")
    until(lambda: len(model.asked("step-1")) > 1, "its second request")

    told = project.cli("tell", "1", "/second-word")
    assert ("goes on working" if agent == "claude" else "with the work so far") in told.out
    until(lambda: len(model.asked("second-word")) > 1, "its second request after the message")
    answer_first_dialogs(project)

    with screen(project.env, project.root) as terminal:
        terminal.keys(f"{PROGRAM} open 1; echo status $?", "Enter")
        terminal.shows("second-word")
        terminal.shows(READY[agent])
        enter(terminal, "my-own-words", until_shown="Heard the person.")
        enter(terminal, "/quit" if agent == "gemini" else "/exit", until_shown="What next?")
        terminal.keys("h", "Enter")
        print(terminal.shows("status 0"))

    task = running.wait().tasks["1"]
    assert (task["question"], task["changed_files"]) == ("Which colour?", ["one.txt", "two.txt"])
    assert task["attempts"] == (2 if agent == "claude" else 3)
    assert all(said in model.asked("hands it back")[0].text for said in ("echo 1 > one.txt", "Heard the person."))


def enter(terminal, text, until_shown):
    """The agents take an Enter that follows other keys too fast for part of a paste, so this types as a person does."""
    terminal.keys(text)
    terminal.shows(text)
    time.sleep(PAUSE_BEFORE_ENTER)
    terminal.keys("Enter")
    terminal.shows(until_shown)
