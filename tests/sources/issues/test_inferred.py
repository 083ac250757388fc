"""A guess orders tasks, and never refuses a batch or skips a task."""

import json

import pytest

from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.errors import UserError
from parallel_issues.planning import adjust
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.render.plan_facts import link_basis
from parallel_issues.sources.saved_plan.load import load_plan
from tests.sources.issues.test_batch import collect, issue, reasons, waits

PHASES = "## Phase 1\n- [ ] #1\n## Phase 2\n- [ ] #2\n## Phase 3\n- [ ] #3"


def plan(*issues, settings=None, **choice):
    return make_plan(collect(*issues, **choice), settings or Settings(), "")


def said(text):
    return [{"author": {"login": "keeper"}, "authorAssociation": "OWNER", "body": text}]


@pytest.mark.parametrize(
    ("body", "basis"),
    [
        ("Depends on #1", "stated"),
        ("## Blocked by\n- Rate table (#1)", "stated"),
        ("Start this after #1 lands.", "stated"),
        ("Builds on #1. Blocked by #1.", "stated"),
        ("Depends on: Rate table for exports", "stated"),
        ("Depends on: Rate table", "inferred"),
        ("Builds on #1.", "inferred"),
        ("#1 → #2", "inferred"),
        ("Phase 1: #1\nPhase 2: #2", "inferred"),
    ],
)
def test_a_link_is_stated_or_inferred(body, basis):
    found = plan(issue(1, title="Rate table for exports"), issue(2, f"Intro.\n\n{body}"))
    (evidence,) = found.by_key["2"].dependency_evidence
    assert (link_basis(evidence), evidence.line) == (basis, 3 + body.count("\n"))


def test_a_cycle_loses_its_weakest_inferred_link():
    found = plan(issue(9, "Phase 1: #1\nPhase 2: #2"), issue(1, "Depends on #3"), issue(2), issue(3, "Builds on #2"))
    assert waits(found) == {9: [], 1: [3], 2: [], 3: [2]}
    assert found.warnings == (
        "#2 does not wait for #1: that would make a cycle, and the link is only inferred, "
        'from #9 line 2 ("Phase 2: #2").',
    )


def test_a_stated_cycle_is_an_error_whatever_is_inferred_beside_it():
    with pytest.raises(UserError, match="#1 and #2 depend on each other"):
        plan(issue(1, "Depends on #2. Builds on #3."), issue(2, "Depends on #1"), issue(3, "Builds on #1"))


def test_a_dependency_added_by_hand_beats_an_inferred_one():
    assert waits(adjust.add_dependency(plan(issue(1), issue(2, "Builds on #1")), "1", "2")) == {1: [2], 2: []}


def test_a_phase_outside_the_run_skips_nothing_and_the_rest_keep_their_order():
    found = plan(issue(9, PHASES), issue(1), issue(2), issue(3), numbers=[1, 3, 9])
    assert waits(found) == {1: [], 3: [1]}
    assert "#3 does not wait for #2: that one is open and not in this run" in found.warnings[0]


def test_a_skip_does_not_pass_along_an_inferred_link():
    issues = [issue(1, "Depends on #7"), issue(2, "Builds on #1. Edit src/cart.py"), issue(7)]
    blocked = plan(*issues, numbers=[1, 2])
    opaque = plan(*issues, settings=Settings(unknown=Unknown.SKIP))
    for found in (blocked, opaque):
        assert waits(found) == {2: []}
        assert "#2 does not wait for #1: that one is left out" in found.warnings[0]


def test_all_ready_orders_by_an_inferred_link():
    found = plan(issue(1), issue(2, "Builds on #1"), issue(3, "Depends on #1"), all_ready=True)
    assert (waits(found), reasons(found)) == ({1: [], 2: [1]}, {3: "dep-blocked"})


@pytest.mark.parametrize(
    ("most", "waves"), [(2, [["1", "4"]]), (3, [["1", "4"], ["2"]]), (9, [["1", "4", "5"], ["2"]])]
)
def test_take_fills_its_room_with_tasks_that_wait_only_by_a_guess(most, waves):
    bodies = ["", "Builds on #1.", "Depends on #1.", "", "Builds on #3."]
    issues = [issue(number, f"{body} Create `{number}.py`.") for number, body in enumerate(bodies, 1)]
    found = plan(*issues, settings=Settings(take=most))
    assert (list(map(list, found.waves)), reasons(found)) == (waves, {3: "dep-blocked"})
    assert ("#5 does not wait for #3" in found.warnings[0]) == (most == 9)


@pytest.mark.parametrize("form", ["E3-T{}", "S2.T{}", "EPIC-3-STORY-{}"])
def test_an_absent_plan_id_does_not_mean_its_siblings(form):
    body = f"## Dependencies\n- {form.format(1)} (suggestions field must exist)"
    siblings = [issue(n, body, title=f"[{form.format(n)}] Curate suggestions for {n}") for n in (5, 6)]
    found = plan(*siblings)
    assert waits(found) == {5: [], 6: []}
    assert all(form.format(1) in warning for warning in found.warnings)
    assert len(found.warnings) == 2
    assert waits(plan(*siblings, issue(1, title=f"[{form.format(1)}] Add the field"))) == {1: [], 5: [1], 6: [1]}


def test_a_retraction_lifts_what_another_text_says_but_no_native_link():
    lifted = said("This no longer depends on #1")
    assert waits(plan(issue(1, "Blocks #2"), issue(2, comments=lifted)))[2] == []
    assert waits(plan(issue(1), issue(2, comments=lifted, blockedBy=[{"number": 1, "state": "OPEN"}])))[2] == [1]
    assert waits(plan(issue(1), issue(2, comments=[*lifted, *said("Sorry, blocked by #1")])))[2] == [1]
    assert waits(plan(issue(1), issue(2, "Depends on #1", comments=said("This doesn't block #1"))))[2] == [1]


def test_a_task_taken_out_of_a_saved_plan_leaves_the_one_that_only_a_guess_ties_to_it():
    link = {"subject": "1", "quote": "Builds on #1", "line": 1, "inferred": True}
    tasks = [{"key": 1, "title": "A"}, {"key": 2, "title": "B", "depends_on": [1], "dependency_evidence": [link]}]
    loaded = load_plan(json.dumps({"waves": [[2]], "tasks": tasks}), Reader([]))
    assert (loaded.waves, loaded.by_key["2"].depends_on) == ((("2",),), ())
    assert "only inferred" in loaded.warnings[-1]
