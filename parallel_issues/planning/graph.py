"""The dependency graph and the conflict graph. In both, a task is named by its position among the given tasks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import networkx

from parallel_issues.errors import UserError
from parallel_issues.model.task import Task
from parallel_issues.paths import fold, folders, matches, patterns_overlap, starting_with
from parallel_issues.planning.inferred import stated_blockers
from parallel_issues.planning.names import capitalised, name_among, task_name
from parallel_issues.text import listing

TaskSet = frozenset[int]  # positions
_Claimants = Mapping[str, TaskSet]  # by folded path or pattern


def dependency_graph(tasks: Sequence[Task]) -> "networkx.DiGraph[int]":
    """An edge leads from a task to each that waits for it. Unknown keys count as met. A cycle is a UserError."""
    position = {task.key: number for number, task in enumerate(tasks)}
    graph: networkx.DiGraph[int] = networkx.empty_graph(len(tasks), networkx.DiGraph)
    for waiter, task in enumerate(tasks):
        graph.add_edges_from((position[key], waiter) for key in task.depends_on if key in position)
    if not networkx.is_directed_acyclic_graph(graph):
        cycle = [tasks[edge[0]] for edge in networkx.find_cycle(graph.reverse())]
        raise UserError(_describe_cycle(cycle, {task.key: task for task in tasks}))
    return graph


def topological_order(tasks: Sequence[Task]) -> list[Task]:
    """Each task after those it waits for, and otherwise as given. A cycle is a UserError."""
    return [tasks[position] for position in networkx.lexicographical_topological_sort(dependency_graph(tasks))]


def chain_lengths(graph: "networkx.DiGraph[int]") -> dict[int, int]:
    """For each task of a dependency graph, how many must run one after another once it has landed."""
    generations = networkx.topological_generations(graph.reverse(copy=False))
    return {task: length for length, generation in enumerate(generations) for task in generation}


def blocked_by(tasks: Sequence[Task], absent: Iterable[str]) -> dict[str, str]:
    """The tasks that cannot run without those `absent`, each with the one that it is stated to wait for."""
    root = object()  # one start for the search from all the absent keys
    graph: networkx.DiGraph[Any] = networkx.empty_graph([root], networkx.DiGraph)
    graph.add_edges_from((root, key) for key in absent)
    graph.add_edges_from((key, task.key) for task in tasks for key in stated_blockers(task))
    return {waiter: blocker for blocker, waiter in networkx.bfs_edges(graph, root) if blocker is not root}


class ConflictGraph:
    """Which tasks claim a common file.

    An edge leads from a task to the set of all that collide with one of its claims. With edges between tasks, one
    file that a thousand of them claim would take half a million.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        by_file = _claimants(task.claims.files for task in tasks)
        by_pattern = _claimants(task.claims.patterns for task in tasks)
        collisions = set(_pattern_collisions(by_pattern, by_file))
        for path, claimants in by_file.items():
            collisions.update((claimants, by_file[other]) for other in by_file.keys() & [path, *folders(path)])
        self._graph: networkx.DiGraph[Any] = networkx.empty_graph(len(tasks), networkx.DiGraph)
        for some, others in collisions:
            self._graph.add_edges_from((task, others) for task in some)
            self._graph.add_edges_from((task, some) for task in others)

    def colliding_with(self, *group: int) -> TaskSet:
        """The other tasks that collide with any of these."""
        return TaskSet().union(*networkx.node_boundary(self._graph, group)).difference(group)


def overlaps(tasks: Sequence[Task]) -> dict[tuple[str, str], tuple[str, ...]]:
    """The common files of each colliding pair. Pairs, and the keys within one, are in the order of `tasks`."""
    graph = ConflictGraph(tasks)
    return {
        (task.key, tasks[other].key): task.claims.common(tasks[other].claims)
        for position, task in enumerate(tasks)
        for other in sorted(graph.colliding_with(position))
        if other > position
    }


def _claimants(claims: Iterable[frozenset[str]]) -> _Claimants:
    found = defaultdict(list)
    for position, paths in enumerate(claims):
        for path in paths:
            found[fold(path)].append(position)
    return {path: frozenset(positions) for path, positions in found.items()}


def _pattern_collisions(by_pattern: _Claimants, by_file: _Claimants) -> Iterator[tuple[TaskSet, TaskSet]]:
    """A pattern can only collide with what starts as it does, up to the folder that holds its first wildcard."""
    files, patterns = sorted(by_file), sorted(by_pattern)
    for pattern, claimants in by_pattern.items():
        start = re.split(r"[*?]", pattern)[0].rpartition("/")[0]
        others: set[int] = set()
        for path in starting_with(start, files):
            if by_file[path] - others and matches(pattern, path):
                others |= by_file[path]
        for other in starting_with(start, patterns):
            if by_pattern[other] - others and patterns_overlap(pattern, other):
                others |= by_pattern[other]
        yield claimants, frozenset(others)


def _describe_cycle(cycle: Sequence[Task], by_key: Mapping[str, Task]) -> str:
    """Each task of `cycle` waits for the next, and the last for the first."""
    sources = []
    for task, blocker in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        if evidence := next((item for item in task.dependency_evidence if item.subject == blocker.key), None):
            name = name_among(by_key, evidence.found_in or task.key)
            sources.append(f"{name}: {evidence.quote}" if evidence.line is None else f"{name} line {evidence.line}")
    where = f" ({', '.join(sources)})" if sources else ""
    names = capitalised(listing(map(task_name, cycle), most=len(cycle)))
    if len(cycle) == 1:
        return f"{names} depends on itself{where}. Remove that dependency."
    if len(cycle) == 2:
        return f"{names} depend on each other{where}. Remove one of the two."
    return f"{names} depend on each other in a circle, each on the next{where}. Remove one of these dependencies."
