from parallel_issues.planning.overlap import conflict_graph, overlaps
from tests.support.planned import task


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


def test_the_conflict_graph_has_every_task_and_no_task_conflicts_with_itself():
    graph = conflict_graph([task(1, "a", "a/b", "a/*"), task(2, "c"), task(3, "A/d")])
    assert (list(graph), list(graph.edges)) == ([0, 1, 2], [(0, 2)])
