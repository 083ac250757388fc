import pytest

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.stages import AwaitingCi, Building, Held, Obstacle, Ready, Step, Work
from parallel_issues.model.state import TaskState

WORK = Work("base", "head", "tree", ("a.py",))
REVIEW = Wait(Awaited.REQUIRED_REVIEW)


@pytest.mark.parametrize(
    ("stage", "merge", "expected"),
    [
        (Held(WORK, Step.CHECK, Problem(ProblemKind.NEEDS_LEAVE)), MergeMode.AUTO, "leave"),
        (Held(WORK, Step.BUILD, Problem(ProblemKind.AGENT_BLOCKED)), MergeMode.AUTO, "answer"),
        (Building(why=Wait(Awaited.APPROVAL)), MergeMode.AUTO, "answer"),
        (Ready(WORK, 0, obstacle=Obstacle(REVIEW, 0)), MergeMode.AUTO, "review"),
        (Held(WORK, Step.DELIVER, TimedOut(REVIEW)), MergeMode.AUTO, "review"),
        (Held(WORK, Step.DELIVER, TimedOut(Wait(Awaited.END_OF_DRAFT))), MergeMode.AUTO, "review"),
        (Ready(WORK, 0), MergeMode.NEVER, "merge"),
        (Ready(WORK, 0), MergeMode.AUTO, None),
        (AwaitingCi(WORK, 1, 0, Wait(Awaited.CI)), MergeMode.NEVER, None),
        (Held(WORK, Step.DELIVER, Problem(ProblemKind.BASE_RED)), MergeMode.AUTO, None),
    ],
)
def test_what_a_task_needs_from_a_person(stage, merge, expected):
    assert waits_for(TaskState("1", 1, stage=stage), Settings(merge=merge)) == expected
