"""The simulation's promises have teeth: with any one rule of the engine broken, a history soon fails."""

import re

import pytest

from parallel_issues.config.settings import Gate, Land, MergeMode
from parallel_issues.engine import prover
from parallel_issues.lifecycle.ci_gate import Green
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model import stages
from tests.support.simulation.history import Focus, simulate

MOST_HISTORIES = 500
CHECK = (Gate("check", "test"),)


def focus(forge=None, *, agent=0, people=0, reviewers=0, network=0, crash=0, watch=False, **settings):
    """Only what is named goes wrong. Work lands by itself, and locally unless there is a `forge`."""
    plain = {"merge": MergeMode.AUTO, "stack": False, "budget": None, "panes": 4, "repairs": 2}
    land = {"land": Land.LOCAL if forge is None else Land.PR}
    odds = {"agent": agent, "people": people, "reviewers": reviewers, "network": network, "crash": crash}
    return Focus(odds, plain | land | settings, forge or {}, watch)


def land_whatever_is_ready(ctx, batch):
    """As if a proof still held once the target has moved."""
    if batch[0].phase is stages.Phase.READY:
        return {batch[0].key: ""}
    prover.to_be_ready(ctx, batch)
    return {}


WITH_CI, REVIEWED = {"has_ci": True}, {"needs_review": True}
# The rule, what takes its place, the complaint that must follow, and where to look for it.
BROKEN_RULES = [
    ("lifecycle.iron_rule.overlap", lambda *_: None, "Iron Rule", focus(agent=1)),
    ("lifecycle.collisions.Queued", stages.Deferred, "goes on without its agent", focus(agent=2)),
    ("lifecycle.time_limits.has_no_limit", lambda *_: False, "the watch gives up", focus(REVIEWED, watch=True)),
    ("engine.watch.Watch._waiting", lambda _: [], "the watch ends", focus(watch=True, merge=MergeMode.NEVER)),
    ("lifecycle.merge_gate.has_consent", lambda *_: True, "merged unasked", focus(merge=MergeMode.NEVER)),
    ("lifecycle.ci_gate.judge", lambda *_, **__: Green(), "unproved: . by CI", focus(WITH_CI, check=())),
    (
        "lifecycle.jobs.check_failure",
        lambda _: None,
        "unproved: . (by check|is called ready)",
        focus(agent=2, check=CHECK),
    ),
    (
        "lifecycle.proof_gate.green",
        lambda work, *_, **__: stages.Ready(work, 0),
        "unproved: . is called ready",
        focus(check=CHECK),
    ),
    ("engine.prover.to_land", land_whatever_is_ready, "unproved: . by check", focus(WITH_CI, check=CHECK)),
    (
        "lifecycle.base_check.holds_up_admission",
        lambda *_: False,
        "red base: .* further wave",
        focus(check=CHECK, check_base=True, panes=1),
    ),
    (
        "engine.context.Context.facts",
        lambda self: Facts(self.settings, self.now()),
        "red base: .* is a repair",
        focus(agent=1, check=CHECK, check_base=True),
    ),
    ("lifecycle.ci_reruns.before_repair", lambda *_: None, "spent on a flaky job", focus(WITH_CI, network=3)),
    ("lifecycle.pull_requests.QUEUE_LAG", -1, "the queue has merged it", focus({"has_queue": True}, network=3)),
    ("lifecycle.pull_requests.changed", lambda task, *_: task, "effect twice", focus(REVIEWED, people=6)),
    ("lifecycle.control.retry", lambda task, *_: task, "tasks are stuck", focus(agent=3, repairs=0)),
    ("engine.context.Context.now", lambda self: self.ports.clock.wall(), "does not stop", focus(WITH_CI, network=3)),
    ("engine.loop.Engine._sleep", lambda self: self.ctx.changed, "ends while a job goes on", focus()),
    ("lifecycle.hearing._gathered", lambda hearing, *_: hearing, "person's word.*unheard", focus({}, reviewers=4)),
    (
        "lifecycle.hearing._still_awaiting",
        lambda *_: (),
        "person's word.*no second word",
        focus({}, reviewers=1, check=()),
    ),
    ("lifecycle.hearing.is_hold_label", lambda *_: False, "person's word.*label", focus({}, reviewers=4)),
    ("lifecycle.review_rounds._is_same", lambda *_: True, "claims a change", focus({}, agent=2, reviewers=4)),
    ("lifecycle.diff_guard.leave.hold_for_leave", lambda task: task, "no leave", focus({}, agent=2)),
    ("lifecycle.diff_guard.leave.is_due", lambda _: False, "a secret|no leave", focus(agent=2)),
    ("engine.jobs.Jobs._note_limit", lambda *_: False, "the model is overloaded", focus(agent=6)),
    ("engine.jobs.LASTING_REFUSALS", (), "past a spending cap", focus(agent=6)),
    ("lifecycle.jobs.FAULTS", set(), "unfinished: task", focus(agent=2, check=())),
    ("engine.job_request.notice_text", lambda _: "", "not told of its ignored sources", focus(agent=3, check=CHECK)),
    ("engine.rewrites.dropped_under", lambda *_: None, "dropped commits come back", focus(people=10)),
    (
        "engine.target._check_landings",
        lambda _: None,
        "calls task . landed|lacks task|lands without",
        focus(people=10),
    ),
    ("lifecycle.steering.with_messages_first", lambda task: task, "not told: .* lands", focus(people=6)),
    ("render.prompt.messages_part", lambda _: "", "not told: .* lacks a message", focus(people=6)),
    ("lifecycle.migrations.rivals", lambda *_: [], "takes a migration's number", focus(agent=2, check=())),
    ("engine.work.archive", lambda *_: "nowhere", "work lost", focus(agent=1)),
]


def failures(where):
    for seed in range(MOST_HISTORIES):
        try:
            simulate(seed, focus=where)
        except AssertionError as error:
            yield str(error)


@pytest.mark.parametrize(
    ("rule", "broken", "complaint", "where"), BROKEN_RULES, ids=[rule for rule, *_ in BROKEN_RULES]
)
def test_a_broken_rule_is_caught_and_told_with_its_seed_and_events(monkeypatch, rule, broken, complaint, where):
    monkeypatch.setattr(f"parallel_issues.{rule}", broken)

    told = next((each for each in failures(where) if re.search(complaint, each.partition("\n")[0])), "")

    assert re.search(r"Seed \d+.*task \d: ClaimsTaken", told, re.DOTALL)
