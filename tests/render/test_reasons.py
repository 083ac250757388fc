import pytest

from parallel_issues.config.settings import MergeMode
from parallel_issues.model import stages
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, Wait
from parallel_issues.model.remarks import Hearing
from parallel_issues.model.run import RunState
from parallel_issues.model.state import TaskState
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import reason
from parallel_issues.render.run_json import run_json
from parallel_issues.structs import replace
from tests.support.sample_run import held, ordinary_run

KINDS = list(ProblemKind)
HOLDS = KINDS[KINDS.index(ProblemKind.AGENT_BLOCKED) : KINDS.index(ProblemKind.REFUSED) + 1]


def test_each_reason_has_a_sentence_of_its_own():
    whys = [Wait(on, ("a",), ("732",), detail=on) for on in Awaited] + [Problem(kind, ("a",), kind) for kind in KINDS]

    sentences = [reason(ordinary_run(), TaskState("734", 1, stage=stages.Queued(why=why))) for why in whys]

    assert len(set(filter(None, sentences))) == len(whys)


@pytest.mark.parametrize("kind", HOLDS)
def test_each_hold_has_advice_and_other_peoples_braces_stay_text(kind):
    task = TaskState("a b", 1, stage=held(Problem(kind, ("{run}",), "{0} {run}")))

    assert advice(ordinary_run(), task).endswith(".")
    assert "0115-a1b2" not in reason(ordinary_run(), task)
    assert "--retry a b" not in advice(ordinary_run(), task)


@pytest.mark.parametrize(
    ("merge", "wait", "next_step"),
    [
        (MergeMode.NEVER, None, "Have its pull request approved."),
        (MergeMode.AUTO, Awaited.REQUIRED_REVIEW, "Have its pull request approved."),
        (MergeMode.AUTO, Awaited.END_OF_DRAFT, "Mark its pull request ready"),
    ],
)
def test_work_that_the_forge_would_not_merge_is_not_called_ready_to_merge(merge, wait, next_step):
    obstacle = wait and stages.Obstacle(Wait(wait), 0)
    stage = stages.Ready(stages.Work("base", "head", "tree", ("a.py",)), 0, obstacle=obstacle)
    task = TaskState("734", 1, stage=stage, hearing=Hearing(lacks_approval=True))
    run = ordinary_run().run
    run = replace(run, state=RunState.PAUSED, settings=replace(run.settings, merge=merge))

    shown = run_json(replace(ordinary_run(), run=run, tasks=(task,)))

    assert (shown["progress"], shown["tasks"][0]["waits_for"]) == ("0/1 landed, 1 waiting for reviewers", "review")
    assert shown["tasks"][0]["advice"].startswith(next_step)
