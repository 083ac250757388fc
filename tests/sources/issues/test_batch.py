"""Choosing, skipping and linking, which GitHub and exports share. Fed through an export, as that needs no server."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.export import collect_export
from parallel_issues.sources.issues.query import IssueQuery

READER = Reader(["src/cart.py"], "acme/shop")


def issue(number, body="", **fields):
    return {"number": number, "title": f"Work {number}", "body": body, "state": "OPEN", **fields}


def collect(*issues, **choice):
    return collect_export(json.dumps(issues), READER, IssueQuery(**choice))


def waits(batch):
    return {task.issue: sorted(map(int, task.depends_on)) for task in batch.tasks}


def reasons(batch):
    return {int(entry.key): entry.reason for entry in batch.skipped}


def test_dependencies_in_both_directions_carry_their_evidence():
    batch = collect(issue(1, "Intro.\n\nBlocks #2"), issue(2), issue(3, "Depends on #2 and #3"))
    assert waits(batch) == {1: [], 2: [1], 3: [2]}
    (evidence,) = batch.tasks[1].dependency_evidence
    assert (evidence.subject, evidence.found_in, evidence.line, evidence.title) == ("1", "1", 3, "Work 1")


def test_an_open_blocker_outside_the_run_skips_all_that_wait():
    issues = [issue(1, title="Rate table"), issue(2, "Blocked by #1"), issue(3, "Depends on #2"), issue(4)]
    batch = collect(*issues, numbers=[2, 3, 4, 5])
    assert waits(batch) == {4: []}
    assert reasons(batch) == {2: "dep-blocked", 3: "dep-blocked", 5: "missing"}
    assert "#1 (Rate table), which is open" in batch.skipped[1].detail
    assert "#2 (Work 2)" in batch.skipped[2].detail


def test_an_issue_outside_the_run_can_block_unless_a_stranger_wrote_it():
    assert reasons(collect(issue(1, "Blocks #2"), issue(2), numbers=[2])) == {2: "dep-blocked"}
    assert waits(collect(issue(1, "Blocks #2", authorAssociation="NONE"), issue(2), numbers=[2])) == {2: []}


def test_a_completed_dependency_is_met_and_a_doubtful_one_is_shown():
    done, dropped = issue(1, state="CLOSED"), issue(2, state="CLOSED", stateReason="NOT_PLANNED")
    batch = collect(done, dropped, issue(3, "Depends on #1, #2, #99 and other/lib#1"))
    assert waits(batch) == {3: []}
    assert [warning.split()[3].rstrip(",") for warning in batch.warnings] == ["#2", "#99", "other/lib#1"]
    assert len(batch.tasks[0].doubts) >= 3


def test_dependencies_by_title_or_plan_id():
    batch = collect(
        issue(1, title="M1-01: Rate table"),
        issue(2, title="Country picker"),
        issue(3, "Depends on: M1-01"),
        issue(4, "## Blocked by\n- **Country picker**\n- M9-09"),
    )
    assert waits(batch) == {1: [], 2: [], 3: [1], 4: [2]}
    assert any("M9-09" in doubt for doubt in batch.tasks[3].doubts)


def test_an_ambiguous_name_sets_no_order_and_is_shown():
    batch = collect(issue(1, title="T1 Cart"), issue(2, title="T1 Tax"), issue(3, "Depends on: T1"))
    assert waits(batch)[3] == []
    assert "could mean #1 and #2" in batch.warnings[0]


def test_the_parent_groups_and_never_blocks():
    batch = collect(
        issue(9, "Blocks #2"), issue(1, "Parent: #9\nDepends on #9"), issue(2, "Parent: #9"), numbers=[1, 2]
    )
    assert waits(batch) == {1: [], 2: []}
    assert [task.parent for task in batch.tasks] == [9, 9]


def test_parent_follows_task_lists_and_native_children_to_any_depth():
    batch = collect(
        issue(9, "- [ ] #1\n- [x] #2\n- [ ] #8\n- [ ] other/lib#5\n\n#3 depends on #1."),
        issue(8, subIssues=[{"number": 3}, {"number": 9}]),
        issue(1), issue(2, state="CLOSED"), issue(3), issue(4, parent={"number": 8}), issue(5),
        parent=9,
    )  # fmt: skip
    assert waits(batch) == {1: [], 3: [1], 4: []}
    assert reasons(batch) == {2: "closed", 8: "epic"}
    assert {task.parent for task in batch.tasks} == {9}
    assert "other/lib#5, a child of #9" in batch.warnings[0]


def test_a_parent_that_cannot_be_used_is_refused():
    with pytest.raises(UserError, match="no sub-issues"):
        collect(issue(1), parent=1)
    with pytest.raises(UserError, match="no issue with that number"):
        collect(issue(1), parent=2)
    with pytest.raises(UserError, match="nest deeper"):
        collect(*(issue(number, subIssues=[number + 1]) for number in range(1, 30)), parent=1)


def test_waiting_for_an_epic_is_waiting_for_its_children_and_an_epic_passes_its_order_on():
    first, second = issue(8, subIssues=[1, 2]), issue(9, "Depends on #8", subIssues=[3])
    issues = [first, second, issue(1), issue(2), issue(3), issue(4, "Depends on #9")]
    assert waits(collect(*issues)) == {1: [], 2: [], 3: [1, 2], 4: [3]}
    assert reasons(collect(*issues, numbers=[4])) == {4: "dep-blocked"}
    assert "The epic #9 waits for #8" in collect(*issues, numbers=[3]).warnings[0]


def test_all_ready_takes_what_can_start_now():
    issues = [issue(1), issue(2, "Depends on #1"), issue(3, labels=["needs-triage"]), issue(4, state="CLOSED")]
    batch = collect(*issues, issue(5, "Depends on #4"), all_ready=True)
    assert waits(batch) == {1: [], 5: []}
    assert reasons(batch) == {2: "dep-blocked"}
    assert '#3 is labelled "needs-triage"' in batch.warnings[0]


def test_an_issue_named_by_number_runs_whatever_its_label():
    batch = collect(issue(3, labels=["needs-triage"]), numbers=[3])
    assert waits(batch) == {3: []}
    assert "needs-triage" in batch.warnings[0]


def test_issues_are_always_built_and_take_their_risk_from_title_and_labels():
    titles = ["Research caching options", "Review the parser", "Fix the login redirect", "Add an author page"]
    batch = collect(*(issue(n, title=title) for n, title in enumerate(titles, 1)), issue(5, labels=["payments"]))
    assert {task.kind for task in batch.tasks} <= {"dev", "debug", "docs", "quick", "complex"}
    assert [task.risk for task in batch.tasks] == ["low", "low", "high", "low", "high"]


def test_a_cycle_is_reported_with_its_lines():
    batch = collect(issue(1, "Depends on #2"), issue(2, "Intro.\n\nDepends on #1"))
    with pytest.raises(UserError, match=r"#1 line 1.*#2 line 3|#2 line 3.*#1 line 1"):
        make_plan(batch, Settings(), "")


@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.sets(st.integers(1, 8), max_size=2)), min_size=1, max_size=7)
)
def test_no_task_runs_ahead_of_an_open_blocker_and_none_is_lost(rows):
    issues = [
        issue(number, "\n\n".join(f"Depends on #{other}" for other in blockers), state="OPEN" if is_open else "CLOSED")
        for number, (is_open, _, blockers) in enumerate(rows, 1)
    ]
    chosen = [number for number, row in enumerate(rows, 1) if row[1]] or [1]
    batch = collect(*issues, numbers=chosen)
    assert sorted([*waits(batch), *reasons(batch)]) == chosen
    still_open = {number for number, row in enumerate(rows, 1) if row[0]}
    for number in still_open.intersection(chosen):
        blockers = (rows[number - 1][2] & still_open) - {number}
        assert waits(batch).get(number) == (sorted(blockers) if blockers <= waits(batch).keys() else None)


def test_the_opening_of_a_body_counts_for_the_risk_and_the_rest_does_not():
    bodies = ["## Problem\n\n**Size:** S\nAnyone can guess a\npassword.", "Sort the cart.\n\nTo see it, log in."]
    assert [task.risk for task in collect(issue(1, bodies[0]), issue(2, bodies[1])).tasks] == ["high", "low"]
