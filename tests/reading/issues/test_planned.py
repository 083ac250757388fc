"""Model-written, model-labelled bodies of issue 50 in town/market, from an export through to the plan."""

import json
from pathlib import Path

import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.export import collect_export

CASES = Path(__file__).with_name("cases")
READER = Reader((CASES / "market-tree.txt").read_text().splitlines(), "town/market")
ERRANDS = [{"number": n, "title": f"Errand {n}", "body": "", "state": "OPEN"} for n in range(1, 21)]


def cases():
    for number, line in enumerate((CASES / "market.jsonl").read_text(encoding="utf-8").splitlines(), 1):
        yield pytest.param(json.loads(line), id=f"line-{number}")


def planned(body):
    export = json.dumps([*ERRANDS, {"number": 50, "title": "Some work", "body": body, "state": "OPEN"}])
    return {task.key: task for task in make_plan(collect_export(export, READER), Settings(), "main").tasks}


@pytest.mark.parametrize("case", list(cases()))
def test_plans_what_was_meant(case):
    tasks = planned(case["body"])
    assert sorted(map(int, tasks["50"].depends_on)) == case.get("depends_on", [])
    assert sorted(int(key) for key, task in tasks.items() if "50" in task.depends_on) == case.get("blocks", [])
    assert set(case.get("files", [])) <= set(tasks["50"].files)
    assert set(case.get("not_files", [])).isdisjoint(tasks["50"].files)


def test_words_that_only_look_like_a_title_raise_no_doubt():
    assert planned("This depends on Python 3 being installed.")["50"].doubts == ()


@pytest.mark.parametrize(("body", "numbers"), [("The border needs #333.", []), ("Blocked by #333 (borders)", [333])])
def test_a_colour_is_no_issue(body, numbers):
    assert [each.target.number for each in READER.read("", body).waits_for] == numbers
