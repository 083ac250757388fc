import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.errors import UserError
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.task_files.batch import collect_task_files


def collect(folder, files, *names, all_ready=False):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return collect_task_files(folder, names, Reader(["src/a.py", "src/b.py"]), all_ready=all_ready)


def order(batch):
    return {task.key: task.depends_on for task in batch.tasks}


def reasons(batch):
    return {entry.key: entry.reason for entry in batch.skipped}


WISHES = {
    "planned/wish-2.md": "# Review the login form\n**Files:** src/a.py, new.txt\n**Dependencies:** wish-1\n"
    "**Priority:** P1\n**Estimate:** 2h",
    "planned/wish-10.md": "# Restructure the export module\n**Depends:** wish-2",
    "planned/README.md": "How we work",
    "done/wish-1.md": "# One",
}


def test_every_planned_task_is_read_and_built_whatever_its_title(tmp_path):
    batch = collect(tmp_path, WISHES)
    assert list(order(batch).items()) == [("wish-2", ()), ("wish-10", ("wish-2",))]
    task = batch.tasks[0]
    assert (task.title, task.kind, task.risk) == ("Review the login form", "dev", "high")
    assert (task.files, task.source_file) == (("new.txt", "src/a.py"), str(tmp_path / "planned/wish-2.md"))
    assert (task.priority, task.estimate, batch.skipped) == ("high", "2h", ())


def test_all_ready_takes_only_what_can_start_now(tmp_path):
    batch = collect(tmp_path, WISHES, all_ready=True)
    assert (order(batch), reasons(batch)) == ({"wish-2": ()}, {"wish-10": "dep-blocked"})


@pytest.mark.parametrize("name", ["wish-2", "WISH-2", "wish-2.md", "tasks/planned/wish-2.md", "wish-2*", "wish-2,"])
def test_a_task_is_chosen_by_name_or_glob(tmp_path, name):
    assert order(collect(tmp_path, WISHES, name)) == {"wish-2": ()}


@pytest.mark.parametrize(("name", "problem"), [("wsh-10", "is named"), ("whish-10*", "matches")])
def test_an_unknown_name_is_an_error_with_the_nearest(tmp_path, name, problem):
    with pytest.raises(UserError, match=f"{problem} .* nearest name is wish-10"):
        collect(tmp_path, WISHES, "wish-2", name)


def test_what_cannot_run_is_skipped_with_its_reason(tmp_path):
    files = {
        **WISHES,
        "in-progress/busy.md": "**Files:** src/b.py",
        "planned/clash.md": "**Files:** src/b.py",
        "planned/later.md": "**Depends:** clash",
        "planned/lost.md": "**Depends:** wish-99",
    }
    batch = collect(tmp_path, files, "wish-1*", "busy", "clash", "later", "lost")
    assert batch.tasks == ()
    assert {entry.key: (entry.reason, entry.detail) for entry in batch.skipped} == {
        "wish-1": ("closed", "It is already done."),
        "busy": ("file-conflict", "It is in progress."),
        "wish-10": (
            "dep-blocked",
            "It waits for wish-2 (Review the login form), which is not done and not in this run.",
        ),
        "clash": ("file-conflict", "It shares src/b.py with busy, which is in progress."),
        "later": ("dep-blocked", "It waits for clash (clash), which is skipped as file-conflict."),
        "lost": (
            "dep-blocked",
            'It depends on "wish-99", which matches no task file. Name a task file there, or remove it.',
        ),
    }


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("**Status:** DONE", True),
        ("- **status**: ✅ Complete (last week)", True),
        ("**Priority:** P1 | **Status:** Completed", True),
        ("---\nstatus: 'done' # at last\n---", True),
        ("## Status\n\nDone", True),
        ("| Status | done |", True),
        ("**Status:** not done", False),
        ("**Status:** incomplete", False),
        ("```\nStatus: done\n```\n<!--\nStatus: done\n-->\nStatus: todo", False),
    ],
)
def test_a_status_meets_a_dependency_in_a_flat_folder(tmp_path, text, met):
    batch = collect(tmp_path, {"a.md": text, "b.md": "**Status:** todo\n**Depends:** a"}, "b")
    assert reasons(batch) == ({} if met else {"b": "dep-blocked"})


@pytest.mark.parametrize(
    "text",
    [
        "**Dependencies:** 001-api, 002-ui",
        "**Depends on:** `001-api.md` and 002-UI (for the form)",
        "**Depends:** #1 & #2",
        "**Depends:** 001-api 002-ui",
        "**Dependencies:**\n- [the API](001-api.md)\n- 002-ui: the form\n\n**Estimate:** 2h",
        "---\ndepends_on: [001, '002-ui']\n---",
        "---\ndependencies:\n  - 001-api\n  - 002-ui\n---",
        "## Dependencies\n\n- 001-api\n- Search and filter form",
        "This depends on #1 and #2.",
    ],
)
def test_dependencies_as_people_write_them(tmp_path, text):
    files = {"001-api.md": "**Depends:** None", "002-ui.md": "# Search and filter form\n**Depends:** -", "c.md": text}
    assert order(collect(tmp_path, files)) == {"001-api": (), "002-ui": (), "c": ("001-api", "002-ui")}


def test_prose_among_the_dependencies_is_a_doubt_and_blocks_nothing(tmp_path):
    (task,) = collect(tmp_path, {"a.md": "**Dependencies:** jq must be installed"}).tasks
    assert "jq must be installed" in task.doubts[0]


def test_in_a_flat_folder_notes_and_drafts_are_left_out_aloud(tmp_path):
    batch = collect(tmp_path, {"a.md": "Status: Ready", "b.md": "Status: draft", "notes.md": "Ideas"})
    assert (order(batch), reasons(batch)) == ({"a": ()}, {"b": "closed"})
    assert "notes" in batch.warnings[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no task files"),
        ({"a.md": b"# Title\ncaf\xe9"}, r"a\.md: line 2"),
        ({"a.md": "", "a.markdown": ""}, "both the task a"),
        ({"a.md": "x" * 2**21}, "limit of 1 MB"),
    ],
)
def test_bad_folders(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        collect(tmp_path, files)


@settings(max_examples=60)
@given(
    label=st.sampled_from(["**{}:** ", "**{}**: ", "{}: ", "- **{}:**   ", " __{}:__\t"]),
    case=st.sampled_from([str.title, str.lower, str.upper]),
    gap=st.sampled_from(["\n", "  \n", "\n\n"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    codec=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
)
def test_however_it_is_saved_the_task_is_the_same(tmp_path_factory, label, case, gap, newline, codec):
    def saved(**fields):
        lines = ["# Café", *(label.format(case(name)) + value for name, value in fields.items())]
        return gap.join(lines).replace("\n", newline).encode(codec)

    files = {"a.md": saved(status="Done"), "b.md": saved(status="Todo")}
    files["é c.md"] = saved(status="Todo", files="src/a.py, src/b.py", depends="a, b")
    task = collect(tmp_path_factory.mktemp("tasks"), files).tasks[-1]
    assert (task.key, task.title, task.files, task.depends_on) == ("é c", "Café", ("src/a.py", "src/b.py"), ("b",))


def test_the_opening_paragraph_counts_for_the_risk(tmp_path):
    files = {
        "planned/a.md": "---\npriority: low\n---\n# A\n\n**Files:** src/a.py\n\nAdd OAuth login.",
        "planned/b.md": "# B\n\nAdd a button.\n\nTo see it, log in.",
    }
    assert [task.risk for task in collect(tmp_path, files).tasks] == ["high", "low"]


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("---\ndepnds: a\n---", "depends"),
        ("---\ndepends a\n---", "depends"),
        ('---\n"files": [src/a.py]\n---', "files"),
        ('+++\nstatus = "done"\n+++', "status"),
        ("# B\ndepends_on = a", "depends"),
        ("# B\n**Priorty:** P1", "priority"),
    ],
)
def test_a_mistyped_field_is_named_in_a_warning(tmp_path, text, field):
    (warning,) = collect(tmp_path, {"a.md": "# A", "b.md": text}).warnings
    assert warning.startswith("Line 2 of b.md")
    assert f"`{field}: VALUE`" in warning


def test_other_front_matter_and_prose_get_no_warning(tmp_path):
    text = "---\nauthor: me\nfiles:\n  - src/a.py\n---\n# A\n\nFiles are read once.\n**Note:** x\n```\nstatus = 1\n```"
    assert collect(tmp_path, {"a.md": text}).warnings == ()
