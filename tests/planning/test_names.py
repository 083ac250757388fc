"""On GitHub, `#2` for the second item of a list would link to an unrelated issue."""

import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.task import Batch, Evidence, Origin
from parallel_issues.planning.adjust import drop, move
from parallel_issues.planning.planner import make_plan
from parallel_issues.planning.verify import violations
from parallel_issues.structs import replace
from tests.support.planned import task

ITEMS = (task(1, "a"), task(2, "a"), task(3, "b", after=[1]), task(4, "c"), task(5, "d"))


def listed(*items, **settings):
    return make_plan(Batch(Origin.LIST, items), Settings(**settings), "abc")


def test_placement_names_items_as_tasks():
    placement = listed(*ITEMS).placement
    assert [placement[key] for key in "123"] == [
        "Goes first, to unblock task 3.",
        "Follows task 1, which also changes a.",
        "Waits for task 1.",
    ]


def test_take_names_items_as_tasks():
    plan = listed(*ITEMS, take=2)
    assert [entry.detail for entry in plan.skipped] == ["Shares a with task 1.", "Waits for task 1."]
    assert plan.warnings == ("Also ready, but beyond --take 2: task 5.",)


def test_a_dropped_item_keeps_its_name():
    plan = drop(listed(*ITEMS), "1")
    assert plan.warnings == ("Task 1 was dropped by hand.",)
    assert plan.skipped[0].detail == "Waits for task 1, which is left out."


def test_refusals_name_items_as_tasks():
    plan = listed(*ITEMS)
    with pytest.raises(UserError, match=r"^Task 3 cannot move to wave 1\. Task 3 in wave 1 depends on task 1 "):
        move(plan, "3", 1)
    assert violations(replace(plan, waves=(("1", "2"), ("3", "4", "5")))) == [
        "Task 1 and task 2 both change a in wave 1."
    ]


def test_a_cycle_names_items_as_tasks():
    first = task(1, after=[2], dependency_evidence=(Evidence("2", "before 1", 4, found_in="2"),))
    with pytest.raises(UserError, match=r"^Task 1 and task 2 depend on each other \(task 2 line 4\)"):
        listed(first, task(2, after=[1]))


def test_a_key_that_opens_a_sentence_keeps_its_case():
    assert drop(listed(task("task-list", "a"), task("b", "b")), "task-list").warnings[0].startswith("task-list was")
