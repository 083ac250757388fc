"""How often the check runs when nothing goes wrong, under each way to land and each of the forge's rules."""

from itertools import product

import pytest

from parallel_issues.config.settings import Gate, Land, MergeMode, Settings
from parallel_issues.model.run import Answer, Decision
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import Kind, Task
from parallel_issues.structs import replace
from tests.support.simulation.history import History
from tests.support.simulation.world import World

SETTINGS = Settings(land=Land.LOCAL, merge=MergeMode.AUTO, check=(Gate("check", "test"),), ci_settle=2, ci_grace=4)
TASKS = tuple(Task(str(number), f"Task {number}", files=(f"{number}.py",)) for number in range(1, 13))


def calm(tasks=TASKS, **settings):
    world = World(0)
    world.is_calm = True
    return History(world, replace(SETTINGS, **settings), tasks)


def checks_in(history):
    history.orchestrate()
    return sum(bool(started.outcome.gates) for started in history.runner.jobs.values())


def phases(history):
    return {task.phase for task in history.store.states.values()}


@pytest.mark.parametrize(("merge", "phase"), [(MergeMode.AUTO, Phase.LANDED), (MergeMode.NEVER, Phase.READY)])
def test_locally(merge, phase):
    history = calm(merge=merge)

    assert (checks_in(history), phases(history)) == (16, {phase})


@pytest.mark.parametrize(("has_ci", "has_queue", "needs_review", "up_to_date"), [*product([False, True], repeat=4)])
def test_by_pull_request(has_ci, has_queue, needs_review, up_to_date):
    history = calm(land=Land.PR)
    forge = history.forge
    forge.has_ci, forge.has_queue, forge.needs_review, forge.up_to_date = has_ci, has_queue, needs_review, up_to_date

    assert (checks_in(history), phases(history)) == (16, {Phase.LANDED})


def test_green_ci_is_proof_enough_for_work_that_is_left_ready():
    history = calm(land=Land.PR, merge=MergeMode.NEVER)
    history.forge.has_ci = True

    assert (checks_in(history), phases(history)) == (13, {Phase.READY})


def test_a_yes_to_a_whole_wave_lands_it_on_the_proof_that_it_has():
    history = calm(merge=MergeMode.ASK)

    def say_yes(snapshot, keys, may_wait):
        history.promises.approved |= {task.key: task.head for task in snapshot.tasks if task.key in keys}
        return Decision(Answer.MERGE)

    history.people.decide = say_yes

    assert (checks_in(history), phases(history)) == (16, {Phase.LANDED})


@pytest.mark.parametrize(
    "history",
    [lambda: calm(check=()), lambda: calm(tuple(replace(task, kind=Kind.RESEARCH) for task in TASKS), panes=1)],
    ids=["no check", "nothing builds"],
)
def test_no_job_runs_without_an_agent(history):
    history = history()

    assert checks_in(history) == 0
    assert [bool(started.job.role) for started in history.runner.jobs.values()] == [True] * 12
