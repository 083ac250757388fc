import pytest

from parallel_issues.errors import UserError
from parallel_issues.model.task import Evidence
from parallel_issues.planning.graph import (
    ConflictGraph,
    blocked_by,
    chain_lengths,
    dependency_graph,
    overlaps,
    topological_order,
)
from parallel_issues.planning.scheduler import waves
from tests.support.planned import issue, task


def test_a_chain_is_the_longest_way_through_the_dependants():
    tasks = [task(1), task(2, after=[1]), task(3, after=[2]), task(4, after=[1, 3]), task(5, after=[99])]
    assert chain_lengths(dependency_graph(tasks)) == {0: 3, 1: 2, 2: 1, 3: 0, 4: 0}


def test_a_blocked_task_names_its_blocker_that_is_nearest_to_an_absent_one():
    tasks = [task(1, after=[9]), task(2, after=[1]), task(3, after=[2, 8]), task(4), task(8, after=[9])]
    assert blocked_by(tasks, ["9", "8"]) == {"1": "9", "3": "8", "2": "1"}
    assert blocked_by(tasks, []) == {}


def test_topological_order_keeps_the_given_order_where_it_can():
    assert [t.key for t in topological_order([task(1, after=[3]), task(2, after=[99]), task(3)])] == ["2", "3", "1"]


def test_a_cycle_names_its_issues_and_lines():
    one = issue(734, after=[736], dependency_evidence=(Evidence("736", "After #736", 3),))
    other = issue(736, after=[734], dependency_evidence=(Evidence("734", "After #734", 1),))
    with pytest.raises(UserError) as error:
        waves([one, other, task(1)], 4)
    assert str(error.value) == "#734 and #736 depend on each other (#734 line 3, #736 line 1). Remove one of the two."


def test_a_longer_cycle_cites_the_text_that_says_so():
    blocked = issue(1, after=[2], dependency_evidence=(Evidence("2", "Blocks #1", 7, found_in="2"),))
    with pytest.raises(UserError, match=r"#1, #2 and #3 .* \(#2 line 7\)"):
        topological_order([blocked, issue(2, after=[3]), issue(3, after=[1]), issue(4, after=[1])])


def test_overlaps_follow_case_folders_and_patterns():
    tasks = [
        task(1, "src/A.py"),
        task(2, "src/a.py"),
        task(3, "docs/"),
        task(4, "docs/*.md"),
        task(5, "x"),
        task(6, "x/y"),
    ]
    assert overlaps(tasks) == {("1", "2"): ("src/A.py",), ("3", "4"): ("docs/",), ("5", "6"): ("x", "x/y")}


def test_no_task_conflicts_with_itself():
    graph = ConflictGraph([task(1, "a", "a/b", "a/*"), task(2, "c"), task(3, "A/d")])
    assert [graph.colliding_with(position) for position in range(3)] == [{2}, set(), {0}]
    assert graph.colliding_with(0, 2) == set()
