"""Which tasks claim a common file. A set of tasks is an integer with a bit for each one's position."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from parallel_issues.model.task import Task
from parallel_issues.paths import Claims, fold, folders, matches

_WILDCARD = re.compile(r"[*?]")


def overlaps(tasks: Sequence[Task]) -> dict[tuple[str, str], tuple[str, ...]]:
    """The common files of each colliding pair. Pairs, and the keys within one, are in the order of `tasks`."""
    return {
        (task.key, tasks[later].key): task.claims.common(tasks[later].claims)
        for position, (task, others) in enumerate(zip(tasks, colliders(tasks), strict=True))
        for later in positions(others >> position << position)
    }


def colliders(tasks: Sequence[Task]) -> list[int]:
    """For each task, the others whose claims meet its own."""
    by_file: dict[str, int] = defaultdict(int)
    by_pattern: dict[str, int] = defaultdict(int)
    for position, task in enumerate(tasks):
        for path in task.claims.files:
            by_file[fold(path)] |= 1 << position
        for pattern in task.claims.patterns:
            by_pattern[fold(pattern)] |= 1 << position

    meetings = {(holders, holders) for holders in by_file.values()}
    meetings.update(
        (holders, by_file[folder]) for path, holders in by_file.items() for folder in folders(path) if folder in by_file
    )
    meetings.update(_pattern_meetings(by_pattern, by_file))

    found = [0] * len(tasks)
    for one, other in meetings:
        for position in positions(one):
            found[position] |= other
        for position in positions(other):
            found[position] |= one
    return [others & ~(1 << position) for position, others in enumerate(found)]


def positions(tasks: int) -> Iterator[int]:
    while tasks:
        lowest = tasks & -tasks
        yield lowest.bit_length() - 1
        tasks ^= lowest


def _pattern_meetings(by_pattern: dict[str, int], by_file: dict[str, int]) -> Iterator[tuple[int, int]]:
    """A pattern can only meet what starts as it does, up to the folder that holds its first wildcard."""
    if not by_pattern:
        return
    files, patterns = sorted(by_file), sorted(by_pattern)
    for pattern, holders in by_pattern.items():
        start = _WILDCARD.split(pattern, 1)[0].rpartition("/")[0]
        claim = Claims(patterns=frozenset([pattern]))
        met = 0
        for path in _starting_with(start, files):
            if by_file[path] & ~met and matches(pattern, path):
                met |= by_file[path]
        for other in _starting_with(start, patterns):
            if by_pattern[other] & ~met and claim.meets(Claims(patterns=frozenset([other]))):
                met |= by_pattern[other]
        yield holders, met


def _starting_with(start: str, ordered: list[str]) -> Iterator[str]:
    return takewhile(lambda path: path.startswith(start), islice(ordered, bisect_left(ordered, start), None))
