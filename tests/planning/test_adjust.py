import pytest

from parallel_issues.errors import UserError
from parallel_issues.paths import Claims
from parallel_issues.planning.adjust import add_claims, add_dependency, drop, move
from tests.support.planned import issue, layout, plan_of, task


@pytest.fixture
def plan():
    return plan_of(issue(1, "a"), issue(2, "a"), issue(3, "b", after=[1]), issue(4, "c"))


def test_dropping_a_task_skips_its_dependants_and_closes_up(plan):
    plan = drop(plan, "1")
    assert layout(plan.waves) == "2 4"
    assert [(entry.key, entry.reason) for entry in plan.skipped] == [("3", "dep-blocked")]


def test_a_move_survives_later_changes(plan):
    plan = move(plan, "4", 3)
    assert layout(plan.waves) == "1 | 2 3 | 4"
    assert layout(drop(plan, "2").waves) == "1 | 3 | 4"
    assert layout(add_claims(plan, "3", Claims.of(["a"])).waves) == "1 | 2 | 4 3"


@pytest.mark.parametrize(
    ("key", "wave", "why"),
    [("2", 1, "both change a.*Iron Rule"), ("3", 1, "depends on #1"), ("1", 3, "depends on #1"), ("4", 4, "no wave 4"),
     ("4", 0, "no wave 0"), ("9", 1, "not in the plan")],
)  # fmt: skip
def test_a_move_that_breaks_a_rule_is_refused(plan, key, wave, why):
    with pytest.raises(UserError, match=why):
        move(plan, key, wave)


def test_a_full_wave_makes_room_but_not_at_the_cost_of_an_earlier_move():
    plan = move(plan_of(*(task(key, str(key)) for key in range(1, 5)), panes=2), "3", 1)
    assert layout(plan.waves) == "1 3 | 2 4"
    plan = move(plan, "4", 1)
    assert layout(plan.waves) == "3 4 | 1 2"
    with pytest.raises(UserError, match="full"):
        move(plan, "1", 1)


def test_the_closing_task_stays_last_and_goes_with_the_last_builder():
    plan = plan_of(issue(1, "a"), issue(2, "b"), owned=("CHANGES",))
    assert layout(move(plan, "1", 3).waves) == "2 | 1 | owned-files"
    assert drop(drop(plan, "1"), "2").waves == ()
    with pytest.raises(UserError, match="always runs last"):
        move(plan, "owned-files", 1)


def test_an_added_file_or_dependency_parts_two_tasks(plan):
    claimed = add_claims(plan, "4", Claims.of(["*"]))
    assert claimed.waves[claimed.wave_of["4"] - 1] == ("4",)
    ordered = add_dependency(plan, "1", "4")
    assert ordered.wave_of["4"] < ordered.wave_of["1"] < ordered.wave_of["3"]


def test_a_dependency_that_closes_a_cycle_is_refused(plan):
    with pytest.raises(UserError, match="depend on each other"):
        add_dependency(plan, "1", "3")
    with pytest.raises(UserError, match="depends on itself"):
        add_dependency(plan, "1", "1")
