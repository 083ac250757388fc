import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.ci_reruns import before_repair
from parallel_issues.lifecycle.effects import RerunJobs
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model.forge import Check, CheckState, Pull, PullState, Rerun, RerunState
from parallel_issues.model.reasons import Wait
from parallel_issues.model.state import Publication, TaskState
from parallel_issues.structs import replace

FAILED = Check("test", CheckState.FAILED, job=1, run=7)
RUNNING = Check("slow", CheckState.PENDING, job=2, run=7)
ASKED, STARTED, TOO_EARLY, REFUSED = RerunState
REPAIR = type(None)


def next_step(checks, state=None, seconds=1, head="new", ignored=()):
    reruns = (Rerun(head, 7, frozenset({1}), ("test",), 0, state),) if state else ()
    task = TaskState("1", 1, publication=Publication(reruns=reruns))
    pull = Pull(1, "url", PullState.OPEN, "new", "main", "new", tuple(checks), ignored=ignored)
    failed = [check for check in checks if check.state is CheckState.FAILED]
    return type(before_repair(task, pull, failed, seconds, seconds, Facts(Settings(), seconds)))


@pytest.mark.parametrize(
    ("checks", "state", "seconds", "expected"),
    [
        ([FAILED], None, 1, RerunJobs),
        ([FAILED, Check("other service", CheckState.FAILED)], None, 1, REPAIR),
        ([replace(FAILED, job=None)], None, 1, REPAIR),
        ([FAILED], REFUSED, 1, REPAIR),
        ([FAILED], STARTED, 1, Wait),
        ([FAILED, RUNNING], STARTED, 99, Wait),
        ([FAILED], STARTED, 99, REPAIR),
        ([replace(FAILED, job=3)], STARTED, 1, REPAIR),
        ([replace(FAILED, job=3)], ASKED, 1, REPAIR),
        ([FAILED], ASKED, 1, Wait),
        ([FAILED], ASKED, 99, RerunJobs),
        ([FAILED, RUNNING], TOO_EARLY, 99, Wait),
        ([FAILED, RUNNING], TOO_EARLY, 1800, REPAIR),
        ([FAILED], TOO_EARLY, 99, RerunJobs),
    ],
)
def test_what_comes_before_a_repair(checks, state, seconds, expected):
    assert next_step(checks, state, seconds) is expected


def test_each_head_has_its_own_rerun_and_none_waits_for_an_ignored_job():
    assert next_step([FAILED], REFUSED, head="old") is RerunJobs
    assert next_step([FAILED], TOO_EARLY, ignored=(RUNNING,)) is REPAIR
