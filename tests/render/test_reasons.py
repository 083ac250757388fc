import pytest

from parallel_issues.model import stages
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, Wait
from parallel_issues.model.state import TaskState
from parallel_issues.render.reasons import advice, reason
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
