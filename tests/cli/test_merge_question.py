import os
import sys

from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.model.run import Answer, Decision
from tests.support.project import until
from tests.support.sample_run import ordinary_run

RUN = ordinary_run()
KEYS = [task.key for task in RUN.tasks[:2]]


def test_tasks_are_picked_one_by_one_with_a_look_at_the_diff(typing, monkeypatch):
    shown = []
    monkeypatch.setattr("parallel_issues.cli.operator.show_diff", lambda git, run, task, **_: shown.append(task.key))
    typing("pick", "yes", "diff", "no")
    operator = TerminalOperator()
    assert until(lambda: operator.decide(RUN, KEYS, False)) == Decision(Answer.MERGE, left_out=(KEYS[1],))
    assert shown == [KEYS[1]]


def test_a_withdrawn_question_gives_no_answer_to_the_next(monkeypatch, capsys):
    keyboard, device = os.openpty()
    with os.fdopen(device) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        operator = TerminalOperator()
        assert operator.decide(RUN, KEYS, False) is None
        operator.withdraw_question()
        until(lambda: operator.decide(RUN, KEYS[:1], False) is None and not operator.is_withdrawn)
        os.write(keyboard, b"yes\n")
        assert until(lambda: operator.decide(RUN, KEYS[:1], False)) == Decision(Answer.MERGE)
    os.close(keyboard)
    assert "Merge 1 green task " in capsys.readouterr().err
