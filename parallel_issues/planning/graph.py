"""The dependency graph. Dependencies on keys outside the given tasks count as met."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from parallel_issues.errors import UserError
from parallel_issues.model.task import Task
from parallel_issues.planning.names import capitalised, name_among, task_name
from parallel_issues.text import listing


def topological_order(tasks: Sequence[Task]) -> list[Task]:
    """Each task after those it waits for, and otherwise as given. A cycle is a UserError."""
    position = {task.key: number for number, task in enumerate(tasks)}
    edges = [(key, task.key) for task in tasks for key in task.depends_on if key in position]
    if all(position[before] < position[after] for before, after in edges):
        return list(tasks)

    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(position)
    graph.add_edges_from(edges)
    try:
        keys = list(networkx.lexicographical_topological_sort(graph, key=position.__getitem__))
    except networkx.NetworkXUnfeasible:
        cycle = [tasks[position[edge[0]]] for edge in networkx.find_cycle(graph.reverse())]
        raise UserError(_describe(cycle, tasks)) from None
    return [tasks[position[key]] for key in keys]


def chain_lengths(tasks: Sequence[Task]) -> dict[str, int]:
    """How many tasks must run, one after another, once each has landed. Tasks in a cycle count nothing for it.

    The engine needs this on every tick, so it does without networkx and its import.
    """
    by_key = {task.key: task for task in tasks}
    waiting = {key: len(keys) for key, keys in _dependants(tasks).items()}
    length = dict.fromkeys(by_key, 0)
    settled = [key for key in by_key if key not in waiting]
    for key in settled:
        for before in by_key.keys() & by_key[key].depends_on:
            length[before] = max(length[before], length[key] + 1)
            waiting[before] -= 1
            if not waiting[before]:
                settled.append(before)
    return length


def blocked_by(tasks: Sequence[Task], absent: Iterable[str]) -> dict[str, str]:
    """The tasks that cannot run without those `absent`, each with the one that it waits for directly."""
    dependants = _dependants(tasks)
    pending = list(absent)
    gone, found = set(pending), {}
    for blocker in pending:
        for key in dependants.get(blocker, ()):
            if key not in gone:
                gone.add(key)
                found[key] = blocker
                pending.append(key)
    return found


def _dependants(tasks: Sequence[Task]) -> Mapping[str, list[str]]:
    found = defaultdict(list)
    for task in tasks:
        for key in dict.fromkeys(task.depends_on):
            found[key].append(task.key)
    return found


def _describe(cycle: Sequence[Task], tasks: Sequence[Task]) -> str:
    """Each task of `cycle` waits for the next, and the last for the first."""
    by_key = {task.key: task for task in tasks}
    links = list(zip(cycle, [*cycle[1:], cycle[0]], strict=True))
    sources = ", ".join(filter(None, (_source(task, blocker.key, by_key) for task, blocker in links)))
    where = f" ({sources})" if sources else ""
    names = capitalised(listing(map(task_name, cycle), most=len(cycle)))
    if len(cycle) == 1:
        return f"{names} depends on itself{where}. Remove that dependency."
    if len(cycle) == 2:
        return f"{names} depend on each other{where}. Remove one of the two."
    return f"{names} depend on each other in a circle, each on the next{where}. Remove one of these dependencies."


def _source(task: Task, blocker: str, by_key: Mapping[str, Task]) -> str | None:
    for evidence in task.dependency_evidence:
        if evidence.subject == blocker:
            name = name_among(by_key, evidence.found_in or task.key)
            return f"{name}: {evidence.quote}" if evidence.line is None else f"{name} line {evidence.line}"
    return None
