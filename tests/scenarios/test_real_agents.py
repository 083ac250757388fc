"""The whole product with the pinned Claude Code and Codex. Only their models and GitHub are stand-ins."""

import json
import shlex
from contextlib import suppress

import psutil
import pytest

from parallel_issues.demo.project import load_sample
from tests.support.model_server import Fail, ModelServer, Say, Shell, Tool, Write
from tests.support.project import until
from tests.support.real_agents import agent_environment

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

ORIGIN = "https://github.com/acme/shop.git"
# By issue: its text, and what the model has the agent run.
TWELVE = {
    732: ("Edit `a.py`.", "echo 732 >> a.py"),
    733: ("Edit `a.py` too.", "echo 733 >> a.py"),
    734: ("Edit `b.py`.", "echo 734 >> b.py"),
    735: ("Add `copy.py`.\n\nDepends on #734.", "cp b.py copy.py"),
    736: ("Add `both.py`.\n\nBlocked by #733 and #735.", "cat a.py copy.py > both.py"),
    737: ("Edit `c.py`.", "echo 737 >> c.py"),
    **{number: (f"Add `m{number}.py`.", f"echo {number} > m{number}.py") for number in range(738, 743)},
    743: ("Add `last.py`.", "cp m742.py last.py"),
}


@pytest.fixture
def model(project):
    with ModelServer() as server:
        project.env |= agent_environment(project.folder, server.url)
        project.configure(agent="claude")
        yield server


def test_twelve_issues_become_merged_pull_requests_three_agents_at_a_time(project, github, model):
    project.git("remote", "set-url", "origin", ORIGIN)
    project.git("config", f"url.{project.bare}.insteadOf", ORIGIN)
    del project.settings["repo"]
    github.add_issue(700, "The spring release")
    for number, (body, command) in TWELVE.items():
        title = f"Piece {number} of the release"
        github.add_issue(number, title, body, parent=700, blocked_by=[742] if number == 743 else [])
        model.script(f"step-{number}", Shell(command), Say(f"Did {number}."))
        github.comment(number, f"Call it step-{number}.")

    running, agents = project.spawn("732-743", "--panes", "3", "--yes", "--merge", "auto"), []
    until(lambda: agents.append(_agents(project)) or running.process.poll() is not None, "the run", seconds=500)

    assert running.wait().status == 0
    assert max(agents) == 3
    assert sorted(pull.closes for pull in github.merges) == [[number] for number in TWELVE]
    assert {pull.state for pull in github.pulls.values()} == {"merged"}
    assert {github.issues[number].state for number in TWELVE} == {"closed"}
    assert sorted(project.landed("both.py")) == ["732", "733", "734", "a", "b"]
    assert project.landed("last.py") == ["742"]
    (report,) = github.comments(700)
    assert "12/12 landed" in report.body
    assert not any(github.token in request.text for request in model.requests)
    assert project.worktrees() == 0


def test_an_overload_pauses_starts_and_a_spending_cap_halts_the_run(project, model):
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    for number in 1, 2:
        project.issue(number, "Do the chore.")
    model.script("Do the chore.", Fail(529, "Overloaded"))
    running = project.start("--panes", "1")
    running.said("an overloaded model pauses all starts")
    model.script("Do the chore.", Fail(400, "You have reached your specified API usage limits."))

    result = running.wait()

    assert (result.status, result.json["state"], result.each("attempts")) == (1, "paused", {"1": 2, "2": 0})
    assert (set(result.phases.values()), "Raise the cap" in result.err) == ({"queued"}, True)


def _agents(project):
    """How many Claude Codes run now. A fork of one has its command line for a moment, but the same job."""
    jobs = set()
    for process in project.processes():
        with suppress(psutil.Error):
            if "stream-json" in process.cmdline():
                jobs.add(process.environ()["PARALLEL_ISSUES_JOB"])
    return len(jobs)


def test_claude_builds_codex_finds_a_fault_and_claude_repairs_it(project, model):
    def review(*findings):
        return Say(f"```json\n{json.dumps({'summary': 'I read the patch.', 'findings': findings})}\n```")

    fault = "The rate is 2, and the task says 0.2."
    model.script("tax rate", Write("tax.py", "RATE = 2\n"), Say("Added the rate."))
    model.script(("tax rate", "# Your part:"), review())
    model.script(
        ("tax rate", "# Your part: second-opinion", "+RATE = 2\n"), review({"severity": "high", "text": fault})
    )
    model.script((fault, "says 0.2"), Shell("echo 'RATE = 0.2' > tax.py"), Say("Mended the rate."))

    result = project.cli(
        "--list", "-", "--reviewer", "codex", "--yes", "--json", stdin="1. Add a tax rate of 0.2 in `tax.py` !max\n"
    )

    task = result.tasks["1"]
    assert (result.status, task["phase"], task["verdict"], task["attempts"]) == (0, "landed", "consensus", 2)
    assert project.landed("tax.py") == ["RATE = 0.2"]
    by_codex = [request.prompt for request in model.requests if request.cues and request.path.endswith("/responses")]
    assert [("+RATE = 0.2" in prompt, "second-opinion" in prompt) for prompt in by_codex] == [
        (False, True),
        (True, True),
    ]
    assert {request.path for request in model.asked(fault)} == {"/v1/messages"}


def test_the_demo_with_claude(project, model):
    for issue in load_sample().issues:
        steps = [
            step
            for edit in issue.edits
            for step in (
                [
                    Tool("Read", {"file_path": edit.file}),
                    Tool("Edit", {"file_path": edit.file, "old_string": edit.old, "new_string": edit.new}),
                ]
                if edit.old
                else [Shell(f"printf %s {shlex.quote(edit.new)} >> {edit.file}")]
            )
        ]
        model.script(issue.body.splitlines()[0], *steps, Say(issue.summary))

    result = project.cli("demo", "--agent", "claude", "--json")

    assert (result.status, list(result.phases.values())) == (0, ["landed"] * 8)
    assert result.tasks["2"]["attempts"] == 2
    assert result.json["cost_usd"] > 0
    assert "The agent is claude" in result.err
    assert "is scripted" not in result.err


def test_a_refused_key_stops_the_run_at_once_and_resume_takes_the_new_one(project, model):
    for number in (1, 2, 3):
        project.issue(number, f"Call it step-{number}.")
        model.script(f"step-{number}", Fail(401))

    stopped = project.run("--max", "1")
    assert (stopped.status, stopped.json["state"]) == (1, "paused")
    assert (set(stopped.phases.values()), sum(stopped.each("attempts").values())) == ({"queued"}, 1)

    for number in (1, 2, 3):
        model.script(f"step-{number}", Write(f"{number}.txt", "done\n"))
    assert project.resume().status == 0


def test_a_repair_resumes_the_conversation_and_its_cost_is_counted_once(project, model):
    project.issue(1, "Call it step-1.")
    model.script("step-1", Write("draft.txt", "draft\n"), Say("My first words."))
    model.script(("step-1", "the check failed"), Write("mended.txt", "yes\n"))

    project.configure(check_base=False)
    task = project.run("--check", "test -e mended.txt").tasks["1"]

    assert (task["phase"], task["attempts"]) == ("landed", 2)
    assert "My first words." in model.asked("the check failed")[0].text
    outcomes = project.root.glob(".git/parallel-issues/runs/*/jobs/*-1-?/outcome.json")
    sessions = [json.loads(file.read_text())["data"]["session"] for file in outcomes]
    total = max(session["cost_usd"] for session in sessions if session)  # the proof has none
    assert task["cost_usd"] == pytest.approx(total)
