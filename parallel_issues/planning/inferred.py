"""An inferred dependency orders tasks, but gives way where it would refuse a batch or skip a task."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import networkx

from parallel_issues.model.task import Evidence, Task
from parallel_issues.planning.names import capitalised, link_origin, name_among
from parallel_issues.structs import replace

_Dropped = Mapping[tuple[str, str], str]  # the reason, by waiter and blocker


def stated_blockers(task: Task) -> list[str]:
    return [key for key in task.depends_on if key not in task.inferred_links]


def without_inferred_cycles(tasks: Sequence[Task]) -> tuple[tuple[Task, ...], list[str]]:
    """The tasks without the weakest inferred link of each cycle, and a warning for each. Stated cycles stay."""
    if not any(task.inferred_links for task in tasks):
        return tuple(tasks), []
    graph: networkx.DiGraph[str] = networkx.DiGraph((task.key, key) for task in tasks for key in task.depends_on)
    tangle = {key: number for number, keys in enumerate(networkx.strongly_connected_components(graph)) for key in keys}
    suspects = [(task.key, link) for task in tasks for link in task.inferred_links.values()]
    suspects = [(key, link) for key, link in suspects if tangle[key] == tangle[link.subject]]
    graph.remove_edges_from((key, link.subject) for key, link in suspects)
    dropped = {}
    # Put back from the strongest, a link that closes a cycle is its weakest. A task's own text beats another's.
    for key, link in sorted(suspects, key=lambda pair: (-pair[1].strength, pair[1].found_in is not None)):
        if networkx.has_path(graph, link.subject, key):
            dropped[key, link.subject] = "that would make a cycle"
        else:
            graph.add_edge(key, link.subject)
    return _without(tasks, dropped, {task.key: task for task in tasks})


def without_inferred_on(
    tasks: Sequence[Task], absent: Collection[str], known: Iterable[Task]
) -> tuple[tuple[Task, ...], list[str]]:
    """The tasks without their inferred links to `absent` keys, and a warning for each. `known` gives the names."""
    links = ((task.key, key) for task in tasks for key in task.inferred_links if key in absent)
    return _without(tasks, dict.fromkeys(links, "that one is left out"), {task.key: task for task in known})


def not_waiting(waiter: str, link: Evidence, reason: str, tasks: Mapping[str, Task]) -> str:
    """The warning for an inferred link that is dropped."""
    return capitalised(
        f"{name_among(tasks, waiter)} does not wait for {name_among(tasks, link.subject)}: {reason}, and the link is "
        f"only inferred, from {link_origin(waiter, link, tasks)}."
    )


def _without(tasks: Sequence[Task], dropped: _Dropped, known: Mapping[str, Task]) -> tuple[tuple[Task, ...], list[str]]:
    kept, warnings = [], []
    for task in tasks:
        if gone := {key: link for key, link in task.inferred_links.items() if (task.key, key) in dropped}:
            warnings += [not_waiting(task.key, link, dropped[task.key, key], known) for key, link in gone.items()]
            evidence = tuple(link for link in task.dependency_evidence if link.subject not in gone)
            depends_on = tuple(key for key in task.depends_on if key not in gone)
            task = replace(task, depends_on=depends_on, dependency_evidence=evidence)
        kept.append(task)
    return tuple(kept), warnings
