import pytest

from parallel_issues.lifecycle import events
from parallel_issues.model import stages
from parallel_issues.model.job import Ending, GateResult, Outcome, Role
from parallel_issues.model.reasons import OutOfRepairs, Problem, ProblemKind
from parallel_issues.model.state import Attempt, Brief, Cause, TaskState, Tries
from parallel_issues.structs import replace
from tests.lifecycle.test_machine import READY, WORK, after

RED = Problem(ProblemKind.CHECK_FAILED)
BUILD = Attempt("job", Role.BUILD, Cause.FIRST, "base", 0)
TURNED_DOWN = TaskState(
    "1", 1, history=(replace(BUILD, ending=Ending.DONE),), brief=Brief(Cause.REPAIR, RED), tries=Tries(repairs=2)
)


@pytest.mark.parametrize(
    ("stage", "following"),
    [
        (stages.Held(WORK, stages.Step.BUILD, OutOfRepairs(RED, 2)), stages.Deferred),
        (stages.AwaitingAgent(WORK), stages.Verifying),
        (stages.Queued(WORK), stages.Deferred),
    ],
)
def test_work_that_the_old_check_turned_down_meets_the_new_one_with_its_repairs_back(stage, following):
    task = after(replace(TURNED_DOWN, stage=stage), events.CheckReplaced())
    assert (type(task.stage), task.tries.repairs, task.brief) == (following, 0, Brief())


def test_half_a_repair_goes_back_to_its_agent():
    stopped = replace(TURNED_DOWN, stage=stages.Queued(WORK), history=(replace(BUILD, ending=Ending.STOPPED),))
    assert after(stopped, events.CheckReplaced()) == stopped


def test_a_task_that_a_person_keeps_held_stays_so():
    kept = replace(TURNED_DOWN, stage=stages.Held(WORK, stages.Step.BUILD, Problem(ProblemKind.OPENED)))
    assert after(kept, events.CheckReplaced()) == kept


def test_a_pass_of_the_old_check_no_longer_counts():
    task = after(replace(READY, tested=WORK.tree), events.CheckReplaced())
    assert (type(task.stage), task.tested) == (stages.Verifying, None)


@pytest.mark.parametrize("passed", [True, False])
def test_the_verdict_of_a_job_that_was_under_way_is_not_used(passed):
    ended = events.JobEnded(Outcome(Ending.DONE, gates=(GateResult("check", passed),)), WORK)
    task = after(TaskState("1", 1, stage=stages.Building(), history=(BUILD,)), events.CheckReplaced(), ended)
    assert (type(task.stage), task.tested, task.tries) == (stages.Verifying, None, Tries())
