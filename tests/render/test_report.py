import re

import pytest

from parallel_issues.model import stages
from parallel_issues.model.job import Finding, Severity
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, StoredText, Wait
from parallel_issues.model.run import RunState
from parallel_issues.model.state import Opinion, Publication, TaskState, Verdict
from parallel_issues.model.task import Origin, Plan, Task
from parallel_issues.render.report import progress_comment, report, report_comment
from parallel_issues.render.run_facts import progress_line
from parallel_issues.render.run_json import run_json
from parallel_issues.structs import replace
from tests.support.sample_run import (
    DOCUMENT,
    attempt,
    held,
    landed,
    large_run,
    ordinary_plan,
    ordinary_run,
    running_run,
    snapshot_of,
    state_in,
    work,
)


def test_it_tells_what_happened_and_what_to_do():
    text = report(ordinary_run())
    for expected in (
        "finished: **3/6 landed, 1 reported, 1 held, 1 blocked**",
        "Duration: 25m 00s",
        "after 2 repairs",
        "Next: Give the agent more rounds with `parallel-issues resume 0115-a1b2 --retry 734`, or push a fix",
        "| 2 | #736 Add discount codes | landed | PR #753 | 2 | 16m 10s | $1.05 |",
        "#732 → #733 → #736",
        "The export reads each order twice.",
        "**Edits to CI configuration**\n\n- #736 changed `.github/workflows/ci.yml`",
        "**Files changed outside the plan**\n\n- #736 changed `.github/workflows/ci.yml`\n\n",
        "`babel` was added by #732 and #736",
        "Reruns after a collision: 1 start for #733, 4m 30s, cost $0.30",
        "| #738 Drop Python 3.8 | closed |",
        "```mermaid\ngantt",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("history", "cost"),
    [
        ([attempt(0, 1)], "unknown"),
        ([attempt(0, 1, 0.0)], "$0.00"),
        ([attempt(0, 1, 0.004)], "$0.0040"),
        ([attempt(0, 1, 1.5), attempt(1, 2)], "$1.50 + unknown"),
        ([attempt(0, 1, 1.5), attempt(1, 2, role=None), attempt(2, 3, agent_started=False)], "$1.50"),
    ],
)
def test_unknown_cost_shows_as_unknown(history, cost):
    assert f"- Cost: {cost}\n" in report(snapshot_of(ordinary_plan(), TaskState("732", 1, history=tuple(history))))


def test_a_paused_run_says_what_to_merge():
    ready = TaskState("732", 1, stage=stages.Ready(work("a.py"), 0), publication=Publication(pr=750, url="PR #750"))
    text = report(snapshot_of(ordinary_plan(), ready, state=RunState.PAUSED, reason="Unmerged work", advice="Merge it"))
    assert "- **The run**\n  - Unmerged work\n  - Next: Merge it" in text
    assert "Next: Merge PR #750" in text


def test_a_dispute_shows_both_views_side_by_side():
    opinion = Opinion("review", "codex", 1, "Unsafe", (Finding(Severity.HIGH, "No escaping"),))
    state = TaskState(
        "732", 1, stage=held(Problem(ProblemKind.DISAGREEMENT)), history=(attempt(0, 1),), summary="Safe",
        verdict=Verdict.DIVERGENT, opinions=(replace(opinion, round=0, summary="Outdated"), opinion),
    )  # fmt: skip
    text = report(snapshot_of(ordinary_plan(), state))
    assert "| builder | review (codex) |\n| --- | --- |\n| Safe | Unsafe<br><br>High: No escaping |" in text
    assert "| divergent" in text


def test_list_items_do_not_link_to_issues_but_pull_requests_do():
    plan = Plan(waves=(("1",), ("2",)), tasks=(Task("1", "A"), Task("2", "B")), origin=Origin.LIST)
    closed = state_in(held(Problem(ProblemKind.PULL_CLOSED, detail="2")), "1", 1)
    text = report_comment(snapshot_of(plan, closed, state_in(stages.Blocked(StoredText("#1 is held")), "2", 2)))
    assert re.findall(r"(?:pull request )?#\d", text) == ["pull request #2"]


@pytest.mark.parametrize("comment", [report_comment, progress_comment])
@pytest.mark.parametrize("failing", [[999], range(1, 1001)], ids=["one", "all"])
def test_a_long_comment_is_shortened_and_keeps_what_needs_attention(comment, failing):
    text = comment(large_run(1000, failing))
    attention = text.split("### Needs attention")[1].split("\n###")[0]
    assert len(text.encode("utf-16-le")) // 2 <= 65_536
    assert DOCUMENT in text
    assert set(map(int, re.findall(r"#(\d+)", attention))) == set(failing)
    assert f"broke at step {failing[0]} " in attention


def test_a_short_comment_is_the_whole_report():
    assert report(ordinary_run()) in report_comment(ordinary_run())


def test_progress_changes_with_phases_and_not_with_time():
    early, late = running_run(600), running_run(9000)
    busier = {**late.progress, "736": replace(late.progress["736"], activity="Bash pytest", cost_usd=9.0)}
    assert progress_comment(early) == progress_comment(replace(late, progress=busier))
    assert progress_comment(early) != progress_comment(replace(early, tasks=ordinary_run().tasks))


def test_the_progress_line():
    states = [landed("732", 1, None, 0), state_in(stages.Building(why=Wait(Awaited.APPROVAL)), "733", 1)]
    assert progress_line(snapshot_of(ordinary_plan(), *states)) == "1/2 landed, 1 waiting for approval"


def test_the_json_of_a_run():
    data = run_json(running_run())
    assert (data["schema"], data["run"], data["state"], data["cost_complete"]) == (1, "0115-a1b2", "running", False)
    assert data["damaged"] is False
    assert data["tasks"][2] == {
        "key": "736", "title": "Add discount codes", "phase": "running", "wave": 2, "attempts": 1, "branch": None,
        "commit": None, "pr": None, "changed_files": [], "cost_usd": 0.31, "verdict": None, "host": None,
        "reason": None, "advice": None, "notices": [], "waits_for": None, "objections": [],
        "worktree": None,
        "pane": "%3", "activity": "Edit src/cart.py", "model": None, "question": None, "messages": [], "stacked_on": [],
    }  # fmt: skip
    assert [task["attempts"] for task in run_json(ordinary_run())["tasks"]] == [1, 0, 2, 2, 1, 0]
