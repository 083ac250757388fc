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


def test_claude_takes_messages_on_its_input_and_a_long_command_is_interrupted_for_one(project, model):
    project.configure(agent="claude")
    started, go = project.stage / "released/started", project.stage / "released/go"
    model.script("step-1", Shell(f"echo 1 > one.txt; touch {started}; until test -e {go}; do sleep 0.1; done"))
    model.script("second-word", Shell(f"echo 2 > two.txt; touch {started}-again; sleep 600"))
    model.script("third-word", Shell("echo 3 > three.txt"))
    running = project.start("--merge", "auto")
    project.released("started")

    assert "goes on working" in project.cli("tell", "1", "/second-word").out
    until(lambda: "< /second-word" in project.cli("logs", "1").out, "the message in its log")
    project.release("go")
    project.released("started-again")
    running.kill()
    assert "goes on working" in project.cli("tell", "1", "third-word").out

    result = project.resume()
    assert (result.status, result.tasks["1"]["attempts"]) == (0, 1)
    assert result.tasks["1"]["changed_files"] == ["one.txt", "three.txt", "two.txt"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_person_takes_over_the_conversation_hands_it_back_and_answers_a_question(project, model, agent):
    project.configure(agent=agent, sandbox=agent == "claude" and sys.platform == "linux")
    model.script("step-1", Shell("echo 1 > one.txt"), Hang())
    model.script("my-own-words", Say("Heard the person."))
    model.script(("step-1", "hands it back"), ASK)
    model.script(("step-1", "Which colour?", "Make it teal."), Shell("echo teal > colour.txt"))
    running = project.start("--merge", "auto")
    until(lambda: len(model.asked("step-1")) > 1, "its second request")
    answer_first_dialogs(project)

    with screen(project.env, project.root) as terminal:
        terminal.keys(f"{PROGRAM} open 1; echo status $?", "Enter")
        terminal.shows("Call it step-1.")
        terminal.shows(READY[agent])
        enter(terminal, "my-own-words", until_shown="Heard the person.")
        enter(terminal, "/quit" if agent == "gemini" else "/exit", until_shown="What next?")
        terminal.keys("h", "Enter")
        print(terminal.shows("status 0"))

    assert running.wait().tasks["1"]["question"] == "Which colour?"
    assert "Heard the person." in model.asked("hands it back")[0].text
    project.cli("tell", "1", "Make it teal.")
    assert project.resume().tasks["1"]["changed_files"] == ["colour.txt", "one.txt"]


def enter(terminal, text, until_shown):
    """The agents take an Enter that follows other keys too fast for part of a paste, so this types as a person does."""
    terminal.keys(text)
    terminal.shows(text)
    time.sleep(PAUSE_BEFORE_ENTER)
    terminal.keys("Enter")
    terminal.shows(until_shown)
