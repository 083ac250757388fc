"""The pinned agents in the sandbox, with the scripted model on this machine's loopback."""

import json

import pytest

from tests.support.model_server import Hang, ModelServer, Say, Shell, Write
from tests.support.project import until
from tests.support.real_agents import AGENTS, agent_environment

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


@pytest.fixture
def model(confined):
    with ModelServer() as server:
        confined.env |= agent_environment(confined.folder, server.url)
        confined.configure(sandbox=True, sandbox_write=[])
        yield server


@pytest.mark.parametrize("agent", AGENTS)
def test_it_commits_cannot_read_the_home_and_resumes_its_conversation_for_a_repair(project, model, agent):
    diary = project.folder / "home/diary"
    diary.write_text("a made-up secret")
    project.configure(agent=agent)
    project.issue(1, "Call it step-1.")
    commit = Shell(f"cat {diary} > draft.txt; git add draft.txt && git commit -qm 'By the agent'")
    model.script("step-1", commit, Say("My first words."))
    hand_in = Shell("""echo '{"summary": "Handed in."}' > "$PARALLEL_ISSUES_RESULT\"""")
    model.script(("step-1", "the check failed"), Write("mended.txt", "yes\n"), hand_in)

    result = project.run("--merge", "never", "--check", "test -e mended.txt || ! test -e draft.txt")

    task = result.tasks["1"]
    assert (task["phase"], task["attempts"], project.landed("draft.txt", task["branch"])) == ("ready", 2, [])
    assert "By the agent" in project.git("log", "--format=%s", task["branch"])
    assert "My first words." in model.asked("the check failed")[0].text
    assert bool(task["cost_usd"]) == (agent == "claude")
    assert "sandbox refused" not in result.err
    outcomes = project.root.glob(".git/parallel-issues/runs/*/jobs/*/outcome.json")
    summaries = [json.loads(file.read_text())["data"]["result"]["summary"] for file in outcomes]
    assert "Handed in." in summaries or agent == "claude"  # which is told to use its Write tool


def test_claude_asks_a_person_and_gives_its_cost_when_it_is_stopped(project, model, allow):
    project.configure(agent="claude")
    project.issue(1, "Call it step-1.")
    model.script("step-1", Write("draft.txt", "draft\n"), Hang())
    running = project.start("--no-auto-approve")
    allow("Write: draft.txt")
    until(lambda: len(model.asked("step-1")) > 1, "its second request")

    project.cli("cancel")

    task = running.wait().tasks["1"]
    assert (task["phase"], task["cost_usd"] > 0) == ("cancelled", True)
    assert project.git("show", f"{task['branch']}:draft.txt") == "draft"
