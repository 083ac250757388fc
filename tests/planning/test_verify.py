import pytest

from parallel_issues.errors import UserError
from parallel_issues.model.task import Plan
from parallel_issues.planning.verify import verify, violations
from parallel_issues.structs import replace
from tests.support.planned import issue, plan_of


@pytest.mark.parametrize(
    ("waves", "complaint"),
    [
        ([["1", "2"], ["3"]], "#1 and #2 both change a in wave 1."),
        ([["1", "3"], ["2"]], "#3 in wave 1 depends on #1 in wave 1."),
        ([["1"], ["2"]], "#3 is in no wave."),
        ([["1"], ["2", "3"], ["2"]], "#2 is in the waves 2 times."),
        ([["1", "9"], ["2", "3"]], "Wave 1 holds #9, which is not among the tasks."),
    ],
)
def test_the_zero_conflict_check_finds_each_fault(waves, complaint):
    plan = Plan(tasks=(issue(1, "a"), issue(2, "a"), issue(3, after=[1])), waves=waves)
    assert violations(plan) == [complaint]
    with pytest.raises(UserError, match=complaint):
        verify(plan)


def test_the_check_holds_a_plan_to_its_panes_and_its_own_tasks():
    plan = plan_of(issue(1), issue(2))
    assert violations(replace(plan, panes=1)) == ["Wave 1 holds 2 tasks, but --panes is 1."]
    assert violations(replace(plan, tasks=(issue(1), issue(2, after=[7])))) == [
        "#2 depends on #7, which is not in the plan."
    ]
