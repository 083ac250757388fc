"""The supervisor with the pinned Claude Code and a scripted model."""

import os
import signal

import pytest

from parallel_issues.model.job import Ending, JobStage, Session
from tests.support.model_server import Hang, ModelServer, Say, Shell
from tests.support.real_agents import agent_environment, enter

pytestmark = pytest.mark.full


@pytest.fixture
def model(bench, tmp_path, monkeypatch):
    with ModelServer() as server:
        enter(
            monkeypatch,
            {**agent_environment(tmp_path / "agents", server.url), "TMUX_TMPDIR": os.environ["TMUX_TMPDIR"]},
        )
        yield server


def test_pitfall_no_trust_dialog_holds_it_up_and_a_later_job_takes_up_the_conversation(bench, model):
    model.script("first task", Shell("echo one > x"), Say("Wrote it."))
    model.script("now repair", Shell("echo two > y"))
    first = bench.run("first task", agent="claude")
    assert (first.ending, first.result.summary, bench.changed(first)) == (Ending.DONE, "Wrote it.", ("x",))
    second = bench.run("now repair", agent="claude", id="j2", start=first.head, session=first.session)
    assert (second.session.id, bench.changed(second)) == (first.session.id, ("x", "y"))
    assert "first task" in model.asked("now repair")[0].text


def test_a_conversation_that_is_gone_is_begun_again_in_the_same_job(bench, model):
    model.script("the task", Shell("touch x"))
    outcome = bench.run("the task", agent="claude", session=Session("11111111-2222-4333-8444-555555555555"))
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("x",))


def test_its_question_is_answered_in_the_pane(bench, model):
    model.script("the task", Shell("touch x"))
    runner = bench.runner()
    bench.start(runner, bench.job("the task", agent="claude", auto_approve=False))
    asked = bench.progress(runner, lambda seen: seen.stage is JobStage.WAITING)
    assert "touch x" in asked.activity
    bench.tmux(runner, "send-keys", "-t", asked.pane, "y")
    assert bench.changed(bench.outcome(runner)) == ("x",)


@pytest.mark.parametrize("ending", [Ending.STOPPED, Ending.LOST])
def test_an_interrupted_agent_keeps_its_work_and_conversation_and_if_stopped_its_cost(bench, model, ending):
    model.script("the task", Shell("touch x"), Hang())
    runner = bench.runner()
    bench.start(runner, bench.job("the task", agent="claude"))
    bench.until(lambda: len(model.asked("the task")) == 2)
    bench.progress(runner, lambda seen: seen.changed_files)
    if ending is Ending.STOPPED:
        runner.stop("j1")
    else:
        os.kill(bench.supervisor(runner), signal.SIGKILL)
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome)) == (ending, ("x",))
    assert outcome.session and (ending is Ending.LOST or outcome.cost_usd > 0)
