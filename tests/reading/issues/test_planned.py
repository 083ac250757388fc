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


def cases(key):
    for name in ("market", "wordings"):
        for number, line in enumerate((CASES / f"{name}.jsonl").read_text(encoding="utf-8").splitlines(), 1):
            if key in (case := json.loads(line)):
                yield pytest.param(case, id=f"{name}-{number}")


def plan(body, others=ERRANDS, comments=()):
    said = [{"author": {"login": "keeper"}, "authorAssociation": "OWNER", "body": text} for text in comments]
    export = json.dumps([*others, {"number": 50, "title": "Some work", "body": body, "comments": said}])
    return make_plan(collect_export(export, READER), Settings(), "main")


@pytest.mark.parametrize("case", list(cases("parent_body")))
def test_a_parent_orders_its_children(case):
    found = plan(case["parent_body"], [{**child, "parent": {"number": 50}} for child in ERRANDS[:4]])
    wave = {int(key): number for key, number in found.wave_of.items()}
    assert all(wave[earlier] < wave[later] for earlier, later in case["earlier_later"])
    assert all(wave[one] == wave[other] for one, other in case.get("together", []))
    assert case["earlier_later"] or len(found.waves) == 1


@pytest.mark.parametrize("case", list(cases("body")))
def test_plans_what_was_meant(case):
    tasks = plan(case["body"], comments=case.get("comments", ())).by_key
    assert sorted(map(int, tasks["50"].depends_on)) == case.get("depends_on", [])
    assert sorted(int(key) for key, task in tasks.items() if "50" in task.depends_on) == case.get("blocks", [])
    assert set(case.get("files", [])) <= set(tasks["50"].files)
    assert set(case.get("not_files", [])).isdisjoint(tasks["50"].files)


def test_words_that_only_look_like_a_title_raise_no_doubt():
    assert plan("This depends on Python 3 being installed.").by_key["50"].doubts == ()


@pytest.mark.parametrize(("body", "numbers"), [("The border needs #333.", []), ("Blocked by #333 (borders)", [333])])
def test_a_colour_is_no_issue(body, numbers):
    assert [each.target.number for each in READER.read("", body).waits_for] == numbers
