"""Checklists and boards, in the shapes that spec-kit, Kiro, OpenSpec, BMAD and TODO.md give them."""

import pytest

from parallel_issues.errors import UserError
from tests.sources.lists.test_batch import collect, numbered, order

SPEC_KIT = """---
description: "Tasks for receipts"
---
# Tasks: Receipts

## Format
- **[P]**: may run beside others

## Phase 1: Setup
- [x] T001 Add the receipts folder
- [ ] T002 [P] Add a linter
- [ ] T003 [P] Add a formatter

**Checkpoint**: the tools run

## Phase 2: Model
- [X] T004 Add the table

## Phase 3: Printing
**Goal**: a receipt on paper
### Tests
- [ ] T005 [P] [US1] Add a test in src/a.py
### Code
- [ ] T006 [P] [US1] Add the printer in src/b.py (depends on T005)
- [ ] T007 [US1] Add the button

## Dependencies
1. Finish the setup
2. Add the rest
"""


def titles(text):
    return [task.title for task in collect(text).tasks]


def reasons(batch):
    return {entry.key: entry.reason for entry in batch.skipped}


def test_open_boxes_run_phase_after_phase_and_notes_are_named():
    batch = collect(SPEC_KIT)
    assert {key: sorted(keys) for key, keys in order(batch).items()} == {
        "2": [],
        "3": [],
        "5": ["2", "3"],
        "6": ["2", "3", "5"],
        "7": ["2", "3", "5", "6"],
    }
    assert reasons(batch) == {"1": "closed", "4": "closed"}
    assert {task.kind for task in batch.tasks} == {"dev"}
    evidence = batch.tasks[2].dependency_evidence[0]
    assert (evidence.inferred, evidence.line, evidence.quote) == (True, 19, "## Phase 3: Printing")
    (warning,) = batch.warnings
    assert '28 ("Finish the setup")' in warning


@pytest.mark.parametrize("label", ["## Phase {}: Work", "**Wave {}**", "Stage {}:", "## {}. Work", "### 🚀 Step {}"])
def test_phases_in_many_hands(label):
    text = f"{label.format(1)}\n- [ ] Add a\n- [ ] Add b\n\n{label.format(2)}\n- [ ] Add c"
    assert order(collect(text)) == {"1": (), "2": (), "3": ("1", "2")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- Phase 1\n  - [ ] Add a\n- Phase 2\n  - [ ] Add b", {"1": (), "2": ("1",)}),
        ("## Phase 10\n- [ ] Add b\n## Phase 9\n- [ ] Add a", {"1": ("2",), "2": ()}),
        ("## Phase 1\n- [ ] Add a\n## Definition of done\n- [ ] Add b", {"1": (), "2": ("1",)}),
        ("- [x] Task 1: Add a\n  - [ ] Add b\n- [ ] Task 2: Add c\n- [ ] Task 3: Add d after Task 2", {"4": ("3",)}),
        ("- [ ] T7 Add a\n- [ ] T8 Add b\n- [ ] T9 Add c, after T7-T8", {"3": ("1", "2")}),
        ("- [ ] 1.1 Add a\n- [ ] 1.2 Add b after 1.1\n- [ ] 1.3 Retry after 1.1 seconds", {"2": ("1",), "3": ()}),
    ],
)
def test_order_by_labels_and_ids(text, expected):
    found = order(collect(text))
    assert {key: found[key] for key in expected} == expected


def test_a_spec_tools_items_are_built_as_they_are():
    text = "- [ ] T001 Security headers\n- [ ] T002 Restructure the export module\n- [ ] T003 Review the parser"
    assert [task.kind for task in collect(text).tasks] == ["dev", "dev", "review"]


def test_kiros_numbers_set_no_order_and_the_plan_says_so():
    batch = collect("- [ ] 1. Add a\n  - _Requirements: 2_\n- [ ] 2. Add b\n  - _Requirements: 1.1_")
    assert (order(batch), "set no order" in batch.warnings[0]) == ({"1": (), "2": ()}, True)


def test_topics_are_no_phases_and_a_routed_phase_skips_nothing():
    assert order(collect("## Web\n- [ ] Add a\n## Review\n- [ ] Add b")) == {"1": (), "2": ()}
    batch = collect("# Phase 1\n- Add a\n# Phase 2\n- Restructure the export module\n# Phase 3\n- Add b")
    assert order(batch) == {"1": (), "3": ("1",)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## 1. Totals\n- [x] 1.1 Add a\n- [x] 1.2 Add b", []),
        ("- [x] 1. Add a\n  - [x] 1.1 Add b\n    - [ ] Add c\n  - [ ]* 1.2 Add d\n    - fast", ["Add c", "1.2 Add d"]),
        ("- [x] 1. Add a\n- [x] 1.1 Add b\n  - note\n- [ ] 1.2 Add c\n- [ ] 2. Add d", ["1.2 Add c", "Add d"]),
        ("- [-] 1. Add a\n  - [-] 1.1 Add b\n  - [ ] 1.2 Add c", ["1.2 Add c"]),
        ("- [ ] 1. Add a\n- [ ] 1.1 Add b", ["Add a"]),
        ("- [ ] Add a\n  - [ ] short\n- Add b\n\n- Add c", ["Add a", "Add b", "Add c"]),
        ("1. Add a\n   - [ ] short\n2. Add b", ["Add a", "Add b"]),
        ("- [ ] Add a\n\nKeep in mind:\n\n- Use tabs", ["Add a"]),
        ("- [ ] Add a\nNotes:\n- Use tabs", ["Add a"]),
        ("- [ ] Add a\n\n---\n- Use tabs", ["Add a"]),
        ("# TODO\n- Use tabs\n## Web\n- [ ] Add a\n## Notes\n- Keep it short", ["Add a"]),
        ("## Todo\n- [ ] Add a\n\nThese apply throughout.\n\n- Use tabs", ["Add a"]),
        ("## Web\n- [ ] Add a\n## Ready for review\n- [ ] Add b", ["Add a"]),
        ("1. Read the spec\n\n- [ ] Add a", ["Add a"]),
        ("### [x] Add a\n- short\n### [ ] Add b\n- long", ["Add b"]),
        ("Shipped last week\n✅ Add a\n\n## More\n- Add b", ["Add b"]),
        ("- Add a\n```\n- [ ] sample\n```\n## More\n- Add b", ["Add a", "Add b"]),
        ("- **Web**\n  - [ ] Add a\n- Done:\n  - [ ] Add b", ["Add a"]),
        ("- Web\n  - [x] Add a\n- Login page\n  - [ ] has a button", ["Login page"]),
        ("---\ntitle: Friday\nlabels:\n- ui\n---\n- Add a", ["Add a"]),
        ("---\n- Add a\n---\n- Add b", ["Add a", "Add b"]),
        ("- [ ] ~~Add a~~ (dropped)\n- [ ] Add b (WIP)\n- [ ] ~~Add c~~ Add d", ["~~Add c~~ Add d"]),
        ("## Done when\n- [ ] Add a\n## Blocked / waiting\n- [ ] Add b\n## Shipped in v1.2\n- [ ] Add c", ["Add a"]),
        ("## Fixed / sticky header\n- Add a\n## Review - security\n- Add b", ["Add a", "Add b"]),
        ("# Story\n## Status\nReady for Review\n## Tasks\n- [ ] Add a", []),
        ("# Plan\n**Status:** In progress\n\n- [x] Add a\n- [ ] Add b", ["Add b"]),
    ],
)
def test_which_lines_are_tasks(text, expected):
    assert titles(text) == expected


def test_boxes_that_are_criteria_get_a_warning():
    (warning,) = collect("## Tasks\n- [ ] Add a\n## Success criteria\n### Speed\n- [ ] It is fast").warnings
    assert "criteria, and yet planned as work: item 2." in warning


def test_a_bold_line_under_a_box_is_its_detail():
    (task,) = collect("- [ ] Add a\n\n  **Files:**\n  - `src/a.py`").tasks
    assert task.files == ("src/a.py",)


@pytest.mark.parametrize("box", ["[ ] ", ""])
def test_a_boards_columns_say_what_runs(box):
    columns = ["Todo", "🚧 In Progress (1)", "Review", "Icebox", "Spring ✓", "Testing"]
    text = "".join(f"### {name}\n- {box}Add o{number}\n" for number, name in enumerate(columns, 1))
    batch = collect(f"{text}### Backlog\n- Add x after 5\n- Add y after 2")
    assert list(order(batch)) == ["1", "6", "7"]
    assert reasons(batch) == {
        "2": "file-conflict",
        "3": "file-conflict",
        "4": "closed",
        "5": "closed",
        "8": "dep-blocked",
    }
    assert batch.skipped[1].detail == 'It is in review, under "Review".'


def test_the_limit_counts_only_what_would_run():
    text = numbered(3) + "4. Restructure the export module\n5. Add x after 4\n6. [x] Add y\n7. [-] Add z"
    assert len(collect(text, list_max=3, list_warn=3).tasks) == 3


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{\n  "stories": [{"id": "US-1"}]\n}', "--issues for .* --plan for"),
        ('[{"number": 1, "title": "Add a"}]', "to --issues"),
        ('```json\n{"schema": 1, "waves": [["1"]],', "to --plan"),
        ('["Add a", "Add b"]', "one a line"),
    ],
)
def test_json_is_refused_with_the_option_that_reads_it(text, advice):
    with pytest.raises(UserError, match=f"is JSON.*{advice}"):
        collect(text)


@pytest.mark.parametrize("text", ["[ ] Add a", "[1] Add a", "{name} is empty", '- Add a\n  ```\n  {"a": 1}\n  ```'])
def test_brackets_are_not_json(text):
    assert len(titles(text)) == 1
