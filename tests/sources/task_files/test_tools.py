"""Task files in the shapes that Backlog.md, BMAD, ccpm, genie, Kiro and OpenSpec give them."""

import pytest
import yaml

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import Plan
from parallel_issues.planning.planner import make_plan
from parallel_issues.planning.scheduler import admit, waves
from parallel_issues.planning.verify import violations
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.task_files.batch import collect_task_files
from parallel_issues.sources.task_files.board import TaskBoard
from parallel_issues.sources.task_files.claim_block import without_claim
from tests.sources.task_files.test_batch import collect, order, reasons


def front(*lines, body=""):
    return "\n".join(["---", *lines, "---", body])


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("title: >-\n  Print the\n  receipt", "Print the receipt"),
        ("title: |\n  Print it", "Print it"),
        ("title: Print the\n  receipt", "Print the receipt"),
        ("title: 'Print ''it'' | #4'", "Print 'it' | #4"),
        ("title: >-\n\tPrint \x1b[1mit\x1b[0m", "Print it"),
        ("title: Fix: x", "Fix: x"),
        ("title: [WIP] no", "[WIP] no"),
        ("title: 1.10", "1.10"),
        ("notes: |\n  ---\n  ```\n  title: Wrong\nsteps:\n- title: Wrong\nname: Right", "Right"),
    ],
)
def test_titles_in_front_matter(tmp_path, written, title):
    assert collect(tmp_path, {"a.md": front(written)}).tasks[0].title == title


@pytest.mark.parametrize(
    "written",
    [
        "depends_on: #4, #10",
        "depends_on: [4, 010]",
        "depends_on:\n  - #4\n  - #10",
        "depends_on: >-\n  4,\n  010",
        "depends_on: [\n  4,\n  010\n]",
        "depends_on: # both\n- 4\n- '010' # the form",
        "dependencies:\n  - id: 4\n    reason: the table\n  - {id: 010}",
        "dependencies:\n  requires: [4, 010]\n  related: [8]",
        "title: Fix: x\nsteps:\n  - name: x\n    depends_on: [8]\ndepends_on:\n  - 004-a: the table\n  - 010-b",
    ],
)
def test_dependencies_in_front_matter(tmp_path, written):
    batch = collect(tmp_path, {"004-a.md": "", "008-x.md": "", "010-b.md": "", "c.md": front(written)})
    assert (order(batch)["c"], batch.warnings) == (("004-a", "010-b"), ())


def test_nested_files_are_claimed(tmp_path):
    text = front("files:", "  create: [new.txt]", "  modify:", "    - path: src/a.py")
    assert collect(tmp_path, {"a.md": text}).tasks[0].files == ("new.txt", "src/a.py")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "status", [">-\n  To\n  Do", "|\n  todo", "\n  To Do", "\n  - todo", "\n  by: me\n  state: todo", '"To\n  Do" # x']
)
def test_a_claim_keeps_the_front_matter_whole(tmp_path, status, newline):
    others = ["title: >-", "  status: is shown", "steps:", "- status: done", "notes: |", "  ---", "  status: done"]
    text = front(*others, f"status: {status}", "labels: [a]").replace("\n", newline)
    assert list(order(collect(tmp_path, {"a.md": text}))) == ["a"]
    board = TaskBoard(tmp_path, "run-1")
    board.claim(["a"])
    before, after = (yaml.safe_load(each.split("\n---")[0]) for each in (text, (tmp_path / "a.md").read_text()))
    assert type(before.pop("status")) is type(after["status"])
    assert "in-progress" in str(after.pop("status"))
    assert before == after
    board.record("a", Phase.CANCELLED)
    assert (tmp_path / "a.md").read_bytes() == text.encode()


def test_a_claim_written_above_a_folded_status_is_still_undone():
    block = '<!-- parallel-issues {"run": "r", "started": "", "status": "in-progress", "was": ">-"} -->'
    claimed = front("status: in-progress", "  To Do") + f"\n{block}\n<!-- /parallel-issues -->\n"
    assert without_claim(claimed) == front("status: >-", "  To Do")


@pytest.mark.parametrize(
    ("statuses", "reason", "detail"),
    [
        (["Ready for Review", "review", "Pending QA", "**Ready for Done**", "- In Review"], "file-conflict", "review"),
        (["InProgress", "IN_PROGRESS", "🚧 In development"], "file-conflict", "in progress"),
        (["SHIPPED — last week", "closed", "Merged", "Implemented"], "closed", "already done"),
        (["Draft", "Closed (won't fix)"], "closed", "has the status"),
    ],
)
def test_work_under_way_or_finished_is_skipped_aloud(tmp_path, statuses, reason, detail):
    for status in statuses:
        files = {"1.1.story.md": f"# Story 1.1: A\n## Status\n{status}\n"}
        files["1.2.story.md"] = "# Story 1.2: B\nStatus: ready-for-dev\nDepends on: Story 1.1"
        batch = collect(tmp_path, files)
        assert (batch.skipped[0].reason, detail in batch.skipped[0].detail) == (reason, True), status
        assert bool(batch.tasks) == (detail == "already done")


@pytest.mark.parametrize("given", ["backlog", "backlog/tasks"])
def test_a_finished_dependency_is_met_wherever_it_is_filed(tmp_path, given):
    def task(number, status, *needs):
        return front(f"id: SHOP-{number}", f"status: {status}", f"dependencies: [{', '.join(needs)}]")

    files = {
        "backlog/config.yml": "",
        "backlog/priorities.md": "",
        "backlog/completed/shop-1 - A.md": task(1, "Done"),
        "backlog/completed/damaged.md": b"\xe9",
        "backlog/archive/tasks/shop-2 - B.md": task(2, "Done"),
        "backlog/archive/tasks/shop-3 - C.md": task(3, "To Do"),
        "backlog/tasks/shop-10 - D.md": task(10, "To Do", "SHOP-1", "task-2"),
        "backlog/tasks/shop-11 - E.md": task(11, "To Do", "shop-3"),
    }
    collect(tmp_path, files | {"a.md": ""})
    batch = collect_task_files(tmp_path / given, [], Reader([]))
    assert order(batch) == {"shop-10 - D": ()}
    assert [entry.detail for entry in batch.skipped] == [
        "It waits for shop-3 - C (shop-3 - C), which is in archive/, and not done."
    ]


EPIC = {
    "epic.md": front("name: receipts", "status: in-progress", body="Change `src/a.py`."),
    "001.md": front("status: open", "conflicts_with: [002]", "parallel: true", "files: src/a.py"),
    "002.md": front("status: open", "depends_on: []", body="## Dependencies\n- [ ] Node.js"),
    "003.md": front("status: open", "parallel: false"),
    "004.md": front("status: open", "conflicts_with:", "  - 005"),
    "005.md": front("status: in-progress"),
}


def test_an_epic_is_left_out_and_declared_conflicts_keep_tasks_apart(tmp_path):
    batch = collect(tmp_path, EPIC)
    assert reasons(batch) == {"epic": "epic", "004": "file-conflict", "005": "file-conflict"}
    assert order(batch) == {"001": (), "002": (), "003": ()} == order(collect(tmp_path, EPIC, "epic"))
    assert sorted(waves(batch.tasks, 4)) == [("001",), ("002",), ("003",)]
    assert admit(batch.tasks[1:2], [], batch.tasks[:1], 4) == ()
    (violation,) = violations(Plan(waves=(("001", "002"), ("003",)), tasks=batch.tasks))
    assert "declared to conflict" in violation
    assert "not parallel" in make_plan(batch, Settings(), "base", {}).placement["003"]


def test_a_task_of_another_epic_meets_no_dependency(tmp_path):
    files = {".archived/tills/epic.md": "", ".archived/tills/001.md": front("status: closed")}
    collect(tmp_path, files | {"a.md": "", "receipts/002.md": front("depends_on: [001]")})
    assert reasons(collect(tmp_path / "receipts", {})) == {"002": "dep-blocked"}


def test_a_renamed_file_is_known_by_the_number_in_its_title(tmp_path):
    files = {"79.md": "# Task 001: A", "80.md": front("depends_on: [001]", body="# Task 002: B")}
    assert order(collect(tmp_path, files)) == {"79": (), "80": ("79",)}


def test_notes_and_remarks_beside_an_epic_block_nothing(tmp_path):
    body = "## Dependencies\n- Task 001 must be finished\n- Can run in parallel with Tasks 003, 005"
    files = {"001-analysis.md": "# Task 001 analysis", "002.md": front("status: open", "depends_on: []", body=body)}
    batch = collect(tmp_path, EPIC | files)
    assert order(batch)["002"] == ("001",)
    assert "analysis" not in batch.skipped[-1].detail


def test_a_parent_hands_its_dependencies_to_its_tasks(tmp_path):
    files = {
        "t-1.md": "",
        "t-2.md": front("dependencies: [t-1]"),
        "t-2.1.md": front("parent_task_id: t-2"),
        "t-3.md": front("dependencies: [t-2]"),
        "epic-view.md": "# Add a view of epics",
    }
    batch = collect(tmp_path, files)
    assert order(batch) == {"epic-view": (), "t-1": (), "t-2.1": ("t-1",), "t-3": ("t-2.1",)}
    assert reasons(batch) == {"t-2": "epic"}


WISH = """# Wish: Receipts

| **Status** | APPROVED |

**depends-on:** {}

### Group 1: Model
**depends-on:** none
### Group B: Printer
**depends-on:** Group 1
### Group 3: Button
**depends-on:** group-b, 1
"""


def test_a_folder_per_wish_whose_groups_block_nothing_outside(tmp_path):
    files = {"receipts/WISH.md": WISH.format("tills"), "receipts/DESIGN.md": "", "tills/WISH.md": WISH.format("none")}
    batch = collect(tmp_path, files | {"group-1/WISH.md": "Status: DRAFT", "INDEX.md": ""})
    assert (order(batch), batch.warnings) == ({"receipts": ("tills",), "tills": ()}, ())
    assert batch.tasks[0].doubts == ()
    assert batch.tasks[0].body.endswith("/receipts/: DESIGN.md.")
    assert reasons(collect(tmp_path / "receipts", {})) == {"receipts": "dep-blocked"}
    TaskBoard(tmp_path, "run-1").record("tills", Phase.LANDED)
    assert "| **Status** | done |" in (tmp_path / "tills/WISH.md").read_text()
    assert order(collect(tmp_path / "receipts", {})) == {"receipts": ()}


def test_a_folder_per_spec_is_as_far_as_its_boxes(tmp_path):
    files = {
        "ORDER.md": "Notes",
        "add-tax/tasks.md": "# Tasks\nDepends on: add-prices\n- [x] T1 Add a\n- [ ] T2 Add b (depends on T1)",
        "add-totals/tasks.md": "## 1. Totals\n- [x] Add a\n\n- [P] means parallel",
        "add-tips/tasks.md": "- [-] Add a\n- [ ] Add b",
        "archive/2025-01-31-add-prices/tasks.md": "- [ ] Add a",
    }
    batch = collect(tmp_path, files)
    assert [task.title for task in batch.tasks] == ["add-tax"]
    assert (batch.tasks[0].doubts, len(batch.warnings)) == ((), 1)
    assert reasons(batch) == {"add-tips": "file-conflict", "add-totals": "closed"}


def test_a_folder_of_epics_is_refused_with_their_names(tmp_path):
    with pytest.raises(UserError, match="one of its folders: receipts"):
        collect(tmp_path, {f"receipts/{name}": text for name, text in EPIC.items()})


@pytest.mark.parametrize(
    ("text", "is_done"),
    [
        ("# A\n## Group 1\n**Status:** done\n## Group 2\n**Status:** done", False),
        ("# A\n- [x] Add a\n  - Status: done\n- [ ] Add b", False),
        ("# A\n## Status\n- [x] Planned\n- [ ] Done", False),
        ("# A\n## Status\n- [x] Planned\n- [x] Done", True),
        ("# A\n## Step 1\n## Step 2\n\nStatus: done", True),
        ("## Task 4: A\nStatus: done\n### Notes", True),
        ("# A\n## Story Status\nDone", True),
    ],
)
def test_only_the_whole_tasks_status_counts(tmp_path, text, is_done):
    assert reasons(collect(tmp_path, {"a.md": text})) == ({"a": "closed"} if is_done else {})
    if not is_done:
        board = TaskBoard(tmp_path, "run-1")
        board.claim(["a"])
        assert reasons(collect(tmp_path, {})) == {"a": "file-conflict"}
        board.record("a", Phase.CANCELLED)
        assert (tmp_path / "a.md").read_text() == text


@pytest.mark.parametrize(
    ("text", "is_blocked"),
    [
        (front("depends_on: [003]", body="## Dependencies\n- [ ] 003 - the routes"), True),
        ("## Dependencies\n- Story 1.9", True),
        ("## Dependencies\n- Redis\n- Node 18", False),
    ],
)
def test_only_what_names_a_task_blocks(tmp_path, text, is_blocked):
    files = {"01-a.md": front("status: draft"), "02-b.md": text + "\n\nStatus: todo"}
    assert ("02-b" in reasons(collect(tmp_path, files))) == is_blocked


def test_a_link_is_quoted_as_written(tmp_path):
    batch = collect(tmp_path, {"a.md": "", "b.md": "# B\n**Depends:** a", "c.md": front("depends_on:", "- a")})
    found = [(link.line, link.quote) for task in batch.tasks for link in task.dependency_evidence]
    assert found == [(2, "**Depends:** a"), (2, "depends_on: a")]


def test_a_change_has_its_proposals_dependencies_and_is_done_by_its_boxes(tmp_path):
    files = {
        "add-tax/proposal.md": "**Dependencies:** add-prices, add-mail-template, numpy",
        "add-tax/tasks.md": "- [ ] Add a",
        "add-mail-template/tasks.md": "- [ ] Add b",
        "add-prices/tasks.md": "**Status**: Ready\n- [x] Add c",
    }
    batch = collect(tmp_path, files)
    assert order(batch) == {"add-mail-template": (), "add-tax": ("add-mail-template",)}
    assert reasons(batch) == {"add-prices": "closed"}


def test_forms_and_a_tools_own_notes_are_no_tasks(tmp_path):
    names = ["epic", "github-mapping", "tasks/00-task-template", "tasks/bug-report-template", "tasks/1-mail-template"]
    assert list(order(collect(tmp_path, {f"{name}.md": "" for name in names}))) == ["1-mail-template"]


def test_the_plan_names_what_lies_in_done_and_in_a_folder_that_is_not_read(tmp_path):
    first, second = collect(tmp_path, {"done/a.md": "", "todo/b.md": ""}).warnings
    assert "those in todo/" in first
    assert second == "Done, so not built again: a."
