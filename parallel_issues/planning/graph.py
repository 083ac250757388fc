"""The dependency graph. Dependencies on keys outside the given tasks count as met."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import networkx

from parallel_issues.errors import UserError
from parallel_issues.model.task import Task
from parallel_issues.planning.names import capitalised, name_among, task_name
from parallel_issues.text import listing


def dependency_graph(tasks: Sequence[Task]) -> "networkx.DiGraph[int]":
    """A node for each task's position, and an edge to each task that waits for it. A cycle is a UserError."""
    position = {task.key: number for number, task in enumerate(tasks)}
    graph: networkx.DiGraph[int] = networkx.empty_graph(len(tasks), networkx.DiGraph)
    for waiter, task in enumerate(tasks):
        graph.add_edges_from((position[key], waiter) for key in task.depends_on if key in position)
    if not networkx.is_directed_acyclic_graph(graph):
        cycle = [tasks[edge[0]] for edge in networkx.find_cycle(graph.reverse())]
        raise UserError(_describe_cycle(cycle, tasks))
    return graph


def topological_order(tasks: Sequence[Task]) -> list[Task]:
    """Each task after those it waits for, and otherwise as given. A cycle is a UserError."""
    return [tasks[position] for position in networkx.lexicographical_topological_sort(dependency_graph(tasks))]


def chain_lengths(graph: "networkx.DiGraph[int]") -> dict[int, int]:
    """For each task of a dependency graph, how many must run one after another once it has landed."""
    generations = networkx.topological_generations(graph.reverse(copy=False))
    return {task: length for length, generation in enumerate(generations) for task in generation}


def blocked_by(tasks: Sequence[Task], absent: Iterable[str]) -> dict[str, str]:
    """The tasks that cannot run without those `absent`, each with the one that it waits for directly."""
    root = object()  # one start for the search from all the absent keys
    graph: networkx.DiGraph[Any] = networkx.empty_graph([root], networkx.DiGraph)
    graph.add_edges_from((root, key) for key in absent)
    graph.add_edges_from((key, task.key) for task in tasks for key in task.depends_on)
    return {waiter: blocker for blocker, waiter in networkx.bfs_edges(graph, root) if blocker is not root}


def _describe_cycle(cycle: Sequence[Task], tasks: Sequence[Task]) -> str:
    """Each task of `cycle` waits for the next, and the last for the first."""
    by_key = {task.key: task for task in tasks}
    links = list(zip(cycle, [*cycle[1:], cycle[0]], strict=True))
    sources = ", ".join(filter(None, (_where_stated(task, blocker.key, by_key) for task, blocker in links)))
    where = f" ({sources})" if sources else ""
    names = capitalised(listing(map(task_name, cycle), most=len(cycle)))
    if len(cycle) == 1:
        return f"{names} depends on itself{where}. Remove that dependency."
    if len(cycle) == 2:
        return f"{names} depend on each other{where}. Remove one of the two."
    return f"{names} depend on each other in a circle, each on the next{where}. Remove one of these dependencies."


def _where_stated(task: Task, blocker: str, by_key: Mapping[str, Task]) -> str | None:
    for evidence in task.dependency_evidence:
        if evidence.subject == blocker:
            name = name_among(by_key, evidence.found_in or task.key)
            return f"{name}: {evidence.quote}" if evidence.line is None else f"{name} line {evidence.line}"
    return None
