import json
import re

import msgspec

from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.model.task import Origin, Plan, Task
from parallel_issues.render.plan import plan_document, plan_json
from parallel_issues.structs import replace
from tests.support.planned import plan_of, task
from tests.support.sample_run import SETTINGS, large_run, ordinary_plan


def test_it_has_its_sections_and_the_reasons_behind_the_plan():
    document = plan_document(ordinary_plan(), SETTINGS)
    headings = ["Warnings", "Wave Summary", "Dependency Graph", "File Overlap Matrix", "Wave Details", "Skipped Issues"]
    assert re.findall(r"^## (.*)", document, re.MULTILINE) == headings
    for expected in (
        "Depends on #732 “Round totals half to even” (stated), from line 3: `Depends on #732`",
        "`src/cart.py`, from line 1",
        "Why this wave: Follows #732",
        "**Ambiguous:** `util.py` fits 2 files.",
        "**Outsider:** drive-by",
        "Expected reruns: 0.4",
        "`CHANGES` is in 83% of recent changes: owning it saves 7 waves",
        "### dep-blocked",
        "| `src/cart.py` | 2 | #732 (1), #736 (2) |",
    ):
        assert expected in document


def test_unknown_files_are_never_shown_as_free_of_conflict():
    unknown = plan_document(plan_of(task(1, "a"), task(2, predicted_files=("b",))), SETTINGS)
    known = plan_document(plan_of(task(1, "a"), task(2, "b")), SETTINGS)
    assert "| **task 1** | — | ? |" in unknown
    assert "With files unknown, task 2 may still collide" in unknown
    assert "| **task 1** | — | · |" in known
    assert "files unknown" not in known


def test_the_matrix_shows_collisions_by_case_folder_and_glob():
    plan = plan_of(task(1, "README.md", "src/a.py"), task(2, "readme.md"), task(3, "src/"), task(4, "src/"))
    rows = re.findall(r"^\| `(.*)` \| (\d) \|", plan_document(plan, SETTINGS), re.MULTILINE)
    assert {(file.lower(), count) for file, count in rows} == {("src/a.py", "3"), ("src/", "2"), ("readme.md", "2")}


def test_it_says_when_nothing_tests_the_combined_result():
    untested = ["combined result is untested" in plan_document(ordinary_plan(), settings)
                for settings in (Settings(), Settings(retest=True), SETTINGS)]  # fmt: skip
    assert untested == [True, False, False]


def test_take_says_how_many_were_chosen():
    plan = plan_of(task(1, "a", estimate="2h"), task(2, "a"), task(3), take=3, unknown=Unknown.SKIP)
    document = plan_document(plan, Settings(take=3))
    assert "chosen 1 / requested 3" in document
    assert "### file-conflict" in document
    assert "### opaque" in document


def test_an_empty_plan_still_has_a_document():
    assert "There is nothing to run." in plan_document(Plan(origin=Origin.LIST), SETTINGS)


def test_a_thousand_issues_that_share_a_file_stay_readable():
    plan = large_run(1000).plan
    plan = replace(plan, tasks=tuple(replace(one, files=(*one.files, "CHANGES")) for one in plan.tasks))
    document = plan_document(plan, SETTINGS)
    unfolded = re.sub(r"<details>.*?</details>|```mermaid.*?```", "", document, flags=re.DOTALL)
    assert len([line for line in unfolded.splitlines() if line]) < 130
    assert "| `CHANGES` | 1000 |" in document
    assert document.count("\n#### #") == 1000


def test_the_json_reads_back_as_the_same_plan():
    plan = ordinary_plan()
    assert plan.by_key["732"].claims  # what is cached must not be written
    assert msgspec.json.decode(plan_json(plan), type=Plan) == plan
    assert not {"by_key", "claims"} & {*json.loads(plan_json(plan)), *json.loads(plan_json(plan))["tasks"][0]}


def test_the_json_keeps_a_file_name_that_is_not_utf8():
    plan = Plan(tasks=(Task("1", "t", files=("caf\udce9",)),))
    assert json.loads(plan_json(plan))["tasks"][0]["files"] == ["caf\udce9"]
