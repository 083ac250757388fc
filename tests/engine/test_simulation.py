"""Seeded histories of the real engine. `python -m tests.support.simulation SEED` prints one."""

import re
from functools import cache
from itertools import count
from pathlib import Path
from typing import get_args

import pytest

from parallel_issues.model import stages
from tests.support.simulation.history import simulate

BATCH = 50
PLAIN_HISTORIES, ALL_HISTORIES = 200, 4000
FEATURE_CYCLE = 12  # so many seeds in a row have each mix of stacks and revisions
ARCHITECTURE = Path(__file__).parents[2] / "docs/architecture.md"


def diagram():
    """The diagram's arrows, each as the moves between stages that it stands for."""
    (text,) = re.findall(r"```mermaid\n(.*?)```", ARCHITECTURE.read_text(), re.DOTALL)
    arrows, members, inside = [], {}, []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("state "):
            inside.append(line.split()[1])
        elif line == "}":
            inside.pop()
        elif arrow := re.match(r"(\w+) --> (\w+)", line):
            arrows.append(arrow.groups())
        elif line.isalpha():
            for group in [*inside, line]:
                members.setdefault(group, set()).add(line)
    return {(a, b): {(x, y) for x in members[a] for y in members[b]} for a, b in arrows}


@cache
def moves_in(seed):
    return simulate(seed).store.transitions


def undrawn(histories):
    drawn = set().union(*diagram().values())
    return {(old, new) for moves in histories for old, new in moves if old != new} - drawn


def plain_and_full(plain, full):
    return [*plain, *(pytest.param(value, marks=pytest.mark.full) for value in full)]


@pytest.mark.parametrize(
    "first", plain_and_full(range(0, PLAIN_HISTORIES, BATCH), range(PLAIN_HISTORIES, ALL_HISTORIES, BATCH))
)
def test_the_promises_hold_and_tasks_move_only_as_the_diagram_shows(first):
    assert not undrawn(map(moves_in, range(first, first + BATCH)))


@pytest.mark.full
@pytest.mark.parametrize("first", range(FEATURE_CYCLE))
def test_a_crash_before_and_after_every_effect(first):
    """Of a short history, since the cost grows with the square of its length."""
    worlds = (simulate(seed, crash_at=(0, "never")).world for seed in count(first, FEATURE_CYCLE))
    world = next(world for world in worlds if 60 <= len(world.crash_points) <= 130)

    for point in world.crash_points:
        assert f"CRASH {point[1]}" in simulate(world.seed, crash_at=point).story()


def test_the_diagram_has_every_stage():
    named = {name for moves in diagram().values() for move in moves for name in move}

    assert named == {stage.__name__ for stage in get_args(stages.Stage)}


@pytest.mark.full
def test_every_arrow_of_the_diagram_is_taken():
    arrows, seeds = diagram(), iter(range(ALL_HISTORIES))
    while arrows and (seed := next(seeds, None)) is not None:
        arrows = {arrow: moves for arrow, moves in arrows.items() if not moves & moves_in(seed)}

    assert not list(arrows)
