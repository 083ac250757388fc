"""Seeded histories of the real engine. `python -m tests.support.simulation SEED` prints one."""

import re
from pathlib import Path
from typing import get_args

import pytest

from parallel_issues.engine import prover
from parallel_issues.lifecycle.ci_gate import Green
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model import stages
from tests.support.simulation.history import simulate

BATCH = 100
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


def undrawn(histories):
    drawn = set().union(*diagram().values())
    return {(old, new) for moves in histories for old, new in moves if old != new} - drawn


def land_whatever_is_ready(ctx, batch):
    """As if a proof still held once the target has moved."""
    if batch[0].phase is stages.Phase.READY:
        return {batch[0].key: ""}
    prover.to_be_ready(ctx, batch)
    return {}


def plain_and_full(plain, full):
    return [*plain, *(pytest.param(value, marks=pytest.mark.full) for value in full)]


@pytest.mark.parametrize("first", plain_and_full(range(0, 300, BATCH), range(300, 10_000, BATCH)))
def test_the_promises_hold_and_tasks_move_only_as_the_diagram_shows(first):
    assert not undrawn(simulate(seed).store.transitions for seed in range(first, first + BATCH))


@pytest.mark.parametrize("first", plain_and_full([0], range(25, 150, 25)))
def test_the_promises_hold_when_tasks_are_merged_by_name_and_the_check_is_replaced(first):
    histories = (simulate(seed, stack=seed % 3 == 0, revising=True) for seed in range(first, first + 25))
    assert not undrawn(history.store.transitions for history in histories)


@pytest.mark.parametrize("seed", plain_and_full([0], range(1, 21)))
def test_a_crash_before_and_after_every_effect(seed):
    effects = simulate(seed, crash_at=(0, "never")).world.effects

    for number in range(1, effects + 1):
        assert "CRASH before" in simulate(seed, crash_at=(number, "before")).story()
        simulate(seed, crash_at=(number, "after"))  # an effect that meets an outage has no after


def test_the_diagram_has_every_stage():
    named = {name for moves in diagram().values() for move in moves for name in move}

    assert named == {stage.__name__ for stage in get_args(stages.Stage)}


@pytest.mark.full
def test_every_arrow_of_the_diagram_is_taken():
    arrows, seeds = diagram(), iter(range(5000))
    while arrows and (seed := next(seeds, None)) is not None:
        taken = simulate(seed, revising=seed % 4 == 3, stack=seed % 4 == 1).store.transitions
        arrows = {arrow: moves for arrow, moves in arrows.items() if not moves & taken}

    assert not list(arrows)


@pytest.mark.parametrize(
    ("rule", "broken", "complaint"),
    [
        ("lifecycle.iron_rule.overlap", lambda *_: None, "Iron Rule"),
        ("lifecycle.collisions.Queued", stages.Deferred, "goes on without its agent"),
        pytest.param(
            "lifecycle.time_limits.has_no_limit", lambda *_: False, "the watch gives up", marks=pytest.mark.full
        ),
        ("engine.watch.Watch._waiting", lambda _: [], "the watch ends"),
        ("lifecycle.merge_gate.has_consent", lambda *_: True, "merged unasked"),
        ("lifecycle.ci_gate.judge", lambda *_, **__: Green(), "unproved: . by CI"),
        ("lifecycle.jobs.check_failure", lambda _: None, "unproved: . (by check|is called ready)"),
        ("lifecycle.proof_gate.green", lambda work, *_, **__: stages.Ready(work, 0), "unproved: . is called ready"),
        ("engine.prover.to_land", land_whatever_is_ready, "unproved: . by check"),
        ("lifecycle.base_check.holds_up_admission", lambda *_: False, "red base: .* further wave"),
        ("engine.context.Context.facts", lambda self: Facts(self.settings, self.now()), "red base: .* is a repair"),
        ("lifecycle.ci_reruns.before_repair", lambda *_: None, "a repair is spent on a flaky job"),
        ("lifecycle.pull_requests.QUEUE_LAG", -1, "held though the queue has merged it"),
        ("lifecycle.pull_requests.changed", lambda task, *_: task, "effect twice"),
        ("lifecycle.control.retry", lambda task, *_: task, "tasks are stuck"),
        ("engine.context.Context.now", lambda self: self.ports.clock.wall(), "does not stop"),
        ("engine.loop.Engine._sleep", lambda self: self.ctx.changed, "ends while a job goes on"),
        ("lifecycle.hearing._gathered", lambda hearing, *_: hearing, "over a person's word.*unheard"),
        pytest.param(
            "lifecycle.hearing._still_awaiting",
            lambda *_: (),
            "over a person's word.*no second word",
            marks=pytest.mark.full,
        ),
        pytest.param(
            "lifecycle.hearing.is_hold_label", lambda *_: False, "over a person's word.*label", marks=pytest.mark.full
        ),
        pytest.param("lifecycle.review_rounds._is_same", lambda *_: True, "claims a change", marks=pytest.mark.full),
        ("lifecycle.diff_guard.leave.hold_for_leave", lambda task: task, "no leave"),
        ("lifecycle.diff_guard.leave.is_due", lambda _: False, "a secret|no leave"),
        pytest.param(
            "engine.jobs.Jobs._note_limit", lambda *_: False, "the model is overloaded", marks=pytest.mark.full
        ),
        pytest.param("engine.jobs.LASTING_REFUSALS", (), "past a spending cap", marks=pytest.mark.full),
        pytest.param("lifecycle.jobs.FAULTS", set(), "unfinished: task", marks=pytest.mark.full),
        pytest.param(
            "engine.job_request.notice_text", lambda _: "", "not told of its ignored sources", marks=pytest.mark.full
        ),
        ("engine.rewrites.dropped_under", lambda *_: None, "dropped commits come back"),
        ("engine.target._check_landings", lambda _: None, "calls task . landed|lacks task|lands without"),
        ("lifecycle.steering.with_messages_first", lambda task: task, "not told: .* lands"),
        ("render.prompt.messages_part", lambda _: "", "not told: .* lacks a message"),
        ("lifecycle.migrations.rivals", lambda *_: [], "takes a migration's number"),
        ("engine.work.archive", lambda *_: "nowhere", "work lost"),
    ],
)
def test_a_broken_rule_is_caught_and_told_with_its_seed_and_events(monkeypatch, rule, broken, complaint):
    monkeypatch.setattr(f"parallel_issues.{rule}", broken)

    with pytest.raises(AssertionError, match=complaint) as caught:
        for seed in range(2000):
            simulate(seed)

    assert re.search(r"Seed \d+.*task \d: ClaimsTaken", str(caught.value), re.DOTALL)
