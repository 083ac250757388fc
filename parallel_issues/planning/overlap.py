"""The conflict graph: which tasks claim a common file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

import networkx

from parallel_issues.model.task import Task
from parallel_issues.paths import fold, folders, matches, patterns_overlap, starting_with

_Claimants = Mapping[str, frozenset[int]]  # a folded path or pattern, to the positions of the tasks that claim it


def conflict_graph(tasks: Sequence[Task]) -> "networkx.Graph[int]":
    """A node for each task's position, and an edge between two whose claims collide."""
    by_file = _claimants([task.claims.files for task in tasks])
    by_pattern = _claimants([task.claims.patterns for task in tasks])
    graph: networkx.Graph[int] = networkx.empty_graph(len(tasks))
    for group in set(by_file.values()):
        graph.add_edges_from(combinations(group, 2))
    for some, others in {*_folder_conflicts(by_file), *_pattern_conflicts(by_pattern, by_file)}:
        graph.add_edges_from((one, other) for one, other in product(some, others) if one != other)
    return graph


def overlaps(tasks: Sequence[Task]) -> dict[tuple[str, str], tuple[str, ...]]:
    """The common files of each colliding pair. Pairs, and the keys within one, are in the order of `tasks`."""
    pairs = sorted(map(sorted, conflict_graph(tasks).edges))
    return {(tasks[one].key, tasks[other].key): tasks[one].claims.common(tasks[other].claims) for one, other in pairs}


def _claimants(claims: Sequence[frozenset[str]]) -> _Claimants:
    found = defaultdict(list)
    for position, paths in enumerate(claims):
        for path in paths:
            found[fold(path)].append(position)
    return {path: frozenset(positions) for path, positions in found.items()}


def _folder_conflicts(by_file: _Claimants) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
    """Where one task's file is a folder of another's."""
    for path, claimants in by_file.items():
        for folder in by_file.keys() & folders(path):
            yield claimants, by_file[folder]


def _pattern_conflicts(by_pattern: _Claimants, by_file: _Claimants) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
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
