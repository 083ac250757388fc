import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.encoding import decode
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.task import Origin, Plan
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.export import collect_export
from parallel_issues.sources.issues.query import IssueQuery
from parallel_issues.sources.saved_plan.load import load_plan, saved_origin
from parallel_issues.structs import replace
from tests.support.saved_text import as_saved, json_values

READER = Reader(["src/cart.py", "src/tax.py", "app/[id]/page.tsx", "docs/a.md"], "acme/shop")
BODIES = ["Edit `src/cart.py` and `app/[id]/page.tsx`.", "Depends on #1\n\nEdit `src/tax.py`.", "Edit `docs/*.md`."]
ISSUES = [{"number": number, "title": f"Café {number}", "body": body} for number, body in enumerate(BODIES, 1)]
PLAN = make_plan(collect_export(json.dumps(ISSUES), READER), Settings(owned=("NEWS",)), "abc")
SAVED = json.dumps(msgspec.to_builtins(PLAN), indent=1, ensure_ascii=False)


def minimal(waves, *tasks, fetch=None, **top):
    return load_plan(json.dumps({"schema": 1, "waves": waves, "tasks": tasks, **top}), READER, fetch)


def github(*issues):
    return lambda numbers: collect_export(json.dumps(issues), READER, IssueQuery(numbers))


def test_an_estimate_without_a_cost_reads_back():
    estimate = {"seconds": 4, "cost_usd": None, "tasks": 1, "runs": 1}
    assert minimal([["a"]], {"key": "a", "title": "Add a"}, estimate=estimate).estimate.cost_usd is None


def test_a_saved_plan_reads_back_field_for_field_with_its_waves_pinned():
    tasks = tuple(replace(task, not_before=PLAN.wave_of[task.key]) for task in PLAN.tasks)
    assert replace(load_plan(SAVED, READER, None), placement={}) == replace(PLAN, tasks=tasks, placement={})
    assert saved_origin(SAVED) == (Origin.EXPORT, "acme/shop")


@given(as_saved(SAVED, ("", "Plan for Friday")))
def test_it_reads_the_same_however_it_was_saved(data):
    assert load_plan(decode(data, "the plan"), READER, None) == load_plan(SAVED, READER, None)


def test_a_plan_written_by_hand():
    plan = minimal(
        [[2], [], ["#1"]],
        {"Key": 1, "dependsOn": 2, "files": ["./src/*.py", "new file.txt"], "Risk": " HIGH ", "colour": "red"},
        {"key": " 2", "title": None},
    )
    assert plan.waves == (("2",), ("1",))
    task = plan.by_key["1"]
    assert (task.depends_on, task.risk, task.not_before, task.patterns) == (("2",), "high", 2, ("src/*.py",))
    assert set(task.files) == {"src/cart.py", "src/tax.py", "new file.txt"}
    assert plan.warnings[0] == "Unknown keys in the plan are ignored: `colour`."


def test_a_task_taken_out_of_the_waves_is_dropped_with_a_warning():
    plan = minimal([[1]], {"key": 1}, {"key": 2})
    assert list(plan.by_key) == ["1"]
    assert "left out: #2" in plan.warnings[0]


def test_commas_left_behind_by_an_edit_are_forgiven():
    plan = load_plan('{"waves": [[1, ],\n], "tasks": [{"key": 1, "title": "a,]",},],}', READER, None)
    assert (plan.waves, plan.tasks[0].title) == ((("1",),), "a,]")


def test_more_panes_allow_a_wider_wave():
    text = json.dumps({"panes": 1, "waves": [[1, 2]], "tasks": [{"key": 1}, {"key": 2}]})
    assert load_plan(text, READER, None, panes=2).panes == 2
    with pytest.raises(UserError, match="--panes is 1"):
        load_plan(text, READER, None)


@pytest.mark.parametrize(
    ("waves", "tasks", "message"),
    [
        ([[1, 2]], [{"key": 1, "files": ["src/*.py"]}, {"key": 2, "files": ["src/new.py"]}], "both change src/new.py"),
        ([[1, 2]], [{"key": 1, "files": ["./A.py"]}, {"key": 2, "predicted_files": "a.py"}], "both change"),
        ([[1, 2]], [{"key": 1, "files": ["src"]}, {"key": 2, "files": ["src\\tax.py"]}], "both change"),
        ([[2], [1]], [{"key": 1}, {"key": 2, "depends_on": [1]}], "#2 in wave 1 depends on #1"),
        ([[2]], [{"key": 1}, {"key": 2, "depends_on": [1]}], "#1, which is not in the plan"),
        ([[1, 3]], [{"key": 1}], "#3, which is not among the tasks"),
        ([[1], [1]], [{"key": 1}], "2 times"),
        ([1, 2], [{"key": 1}, {"key": 2}], r"Expected `array`.* at `waves\[0\]`"),
        ([[1]], [{"title": "x"}], r"field `key` at `tasks\[0\]`"),
        ([[1]], [{"key": 1, "depend_on": [2]}], "Did you mean `depends_on`"),
        ([[1]], [{"key": 1, "kind": "devv"}], "Did you mean `dev`"),
        ([[1]], [{"key": 1, "files": ["../x"]}], "inside the repository"),
    ],
)
def test_a_broken_plan_is_refused(waves, tasks, message):
    with pytest.raises(UserError, match=message):
        minimal(waves, *tasks)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema": 2, "stages": []}', "schema 2.*Upgrade"),
        ('{"schema": 1, "run": "x", "tasks": []}', "no `waves`"),
        (json.dumps(ISSUES), "--issues"),
        ('{\n"waves": [[1] [2]]\n}', "line 2"),
        (SAVED + "\n" + SAVED, "second JSON value"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_plan_of_ours_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        load_plan(text, READER, None)


def test_tasks_overtaken_on_github_are_skipped():
    fetch = github(
        {"number": 1, "state": "CLOSED"},
        {"number": 2, "body": "Edited since."},
        {"number": 3, "closedByPullRequestsReferences": [{"number": 9}]},
        {"number": 4},
        {"number": 5, "title": "Five", "body": "Its text."},
    )
    tasks = [{"key": 1}, {"key": 2, "depends_on": [1], "body": "As approved."}, {"key": 3}]
    plan = minimal([[1, 3], [2, 4], [5]], *tasks, {"key": 4, "depends_on": [1, 3]}, {"key": 5}, fetch=fetch)
    assert [warning[:2] for warning in plan.warnings if "no longer waits" in warning] == ["#2"]
    assert plan.waves == (("2",), ("5",))
    assert {entry.key: entry.reason for entry in plan.skipped} == {"1": "closed", "3": "has-pr", "4": "dep-blocked"}
    assert [(task.issue, task.body, task.not_before) for task in plan.tasks] == [
        (2, "As approved.", 1),
        (5, "Its text.", 2),
    ]
    assert plan.origin is Origin.GITHUB


def test_a_plan_for_another_repository_is_refused():
    with pytest.raises(UserError, match="for acme/other"):
        minimal([[1]], {"key": 1}, repo="acme/other", fetch=github({"number": 1}))


@given(st.data())
def test_any_edit_gives_a_plan_that_can_be_stored_or_a_user_error(data):
    edited = json.loads(SAVED)
    record = data.draw(st.sampled_from([edited, *edited["tasks"]]))
    record[data.draw(st.sampled_from(sorted(record)))] = data.draw(json_values)
    try:
        plan = load_plan(json.dumps(edited), READER, None)
    except UserError as error:
        assert "plan" in str(error)
    else:
        assert msgspec.json.decode(msgspec.json.encode(plan), type=Plan) == plan


@pytest.mark.parametrize("line", ["panes: 3", "Panes 3", "panes = 3", "--panes 3", "waves: [[1], [2]]", "verify x"])
def test_a_setting_above_the_json_is_named_in_a_warning(line):
    (warning,) = load_plan(f"Plan for Friday\n{line}\n{SAVED}", READER).warnings[len(PLAN.warnings) :]
    assert warning.startswith(f"Ignored above the JSON: line 2 (`{line}`).")
