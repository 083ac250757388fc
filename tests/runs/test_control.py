import sqlite3
from contextlib import closing

import psutil
import pytest

from parallel_issues.errors import DamagedRun, Unresponsive, UserError
from parallel_issues.runs import control, query
from parallel_issues.system.store import Store
from tests.support.project import until
from tests.support.stored_runs import damage


def resume(commands, run_id, **asked):
    return commands.control(run_id).resume(commands.drive, **asked)


def phases(commands, run_id):
    return {task.key: task.phase for task in commands.store.tasks(run_id)}


@pytest.fixture
def live(commands, project):
    """A run in another process, whose two agents are at work. Gives the run's id and that process."""
    for number in 1, 2:
        project.script(number, f"echo $$ > $stage/pid-{number}; echo x > f{number}; release at-{number}; await go")
    running = project.start()
    for number in 1, 2:
        project.released(f"at-{number}")
    return commands.store.ids()[0], running


def agent_is_alive(project, number):
    return psutil.pid_exists(int((project.stage / f"pid-{number}").read_text()))


def stop(commands, running):
    """As Ctrl-Z does, at a moment when the orchestrator is not writing."""
    process = psutil.Process(running.process.pid)
    with commands.store.transaction():
        process.suspend()
        until(lambda: process.status() == psutil.STATUS_STOPPED)
    return process


def test_a_cancelled_task_can_be_retried_and_a_landed_one_cannot(commands):
    run_id = commands.create(1, 2)

    assert commands.cancel(run_id, "#2")
    assert phases(commands, run_id) == {"1": "queued", "2": "cancelled"}
    with pytest.raises(UserError, match="Task 2 has no change to accept"):
        resume(commands, run_id, accept=["2"])

    assert query.went_well(resume(commands, run_id, retry=["2"]))
    with pytest.raises(UserError, match="Task 2 is landed, and --retry is for"):
        resume(commands, run_id, retry=["2"])
    with pytest.raises(UserError, match="Task 2 has already landed"):
        commands.cancel(run_id, "2")


def test_cancel_stops_the_agents_of_a_stopped_orchestrator_and_says_how_to_wake_it(commands, project, live):
    run_id, running = live
    process = stop(commands, running)

    with pytest.raises(Unresponsive, match=f"`fg`.*`kill -CONT {process.pid}`.*on record"):
        commands.cancel(run_id, "1")
    until(lambda: not agent_is_alive(project, 1))
    assert agent_is_alive(project, 2)
    for ask in {}, {"merge": "auto"}:
        with pytest.raises((Unresponsive, UserError), match=f"kill -CONT {process.pid}"):
            resume(commands, run_id, **ask)
    assert f"kill -CONT {process.pid}" in project.status().err
    assert project.cli("cancel").status == 1
    until(lambda: not agent_is_alive(project, 2))

    process.resume()
    result = running.wait()
    assert (result.json["state"], result.each("attempts")) == ("cancelled", {"1": 1, "2": 1})
    assert project.git("show", f"{result.tasks['1']['branch']}:f1") == "x"


def test_nobody_waits_in_silence_for_a_stopped_orchestrator_that_has_the_database_locked(commands, project, live):
    run_id, running = live
    process = stop(commands, running)
    project.issue(3)

    with closing(sqlite3.connect(commands.store.file, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with pytest.raises(Unresponsive, match=f"kill -CONT {process.pid}.*could not be recorded"):
            commands.cancel(run_id)
        until(lambda: not (agent_is_alive(project, 1) or agent_is_alive(project, 2)))
        another = project.start(only=[3])
        another.said(f"kill -CONT {process.pid}")

    assert another.wait().phases == {"3": "landed"}


def test_cancel_names_an_orchestrator_that_hangs_and_takes_over_when_it_ends(commands, project, live, monkeypatch):
    run_id, running = live
    running.kill()
    monkeypatch.setattr(control, "QUIET_SECONDS", 0)
    hung = Store(commands.store.home).orchestrating(run_id)
    assert hung.__enter__()

    def say(text):
        if text.startswith("Stopping 2 jobs"):
            hung.__exit__(None, None, None)

    commands.person.say = say
    assert commands.cancel(run_id)

    assert commands.person.was_told(f"`kill -9 {psutil.Process().pid}`")
    assert phases(commands, run_id) == {"1": "cancelled", "2": "cancelled"}


def test_cancel_stops_the_agents_of_a_damaged_run(commands, project, live):
    run_id, running = live
    running.kill()
    damage(commands.store, run_id, "tasks: cut short")

    with pytest.raises(DamagedRun):
        commands.cancel(run_id)

    until(lambda: not (agent_is_alive(project, 1) or agent_is_alive(project, 2)), "the agents to end")
