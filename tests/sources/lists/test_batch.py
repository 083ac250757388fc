import shlex

import pytest

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.task import Kind
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.lists.batch import collect_list, first_batch, with_kind


def collect(text, **settings):
    return collect_list(text, Reader(["src/a.py", "src/b.py", "README.md"]), Settings(**settings))


def numbered(count):
    return "".join(f"{number}. Add option o{number}\n" for number in range(1, count + 1))


def order(batch):
    return {task.key: task.depends_on for task in batch.tasks}


def test_items_become_tasks_keyed_by_position():
    batch = collect("Friday !max\n- Add a flag\n  - in `src/a.py`\n- Review `src/b.py` for the login flow\n- sidebar")
    assert [(task.key, task.title, task.kind, task.risk, task.files) for task in batch.tasks] == [
        ("1", "Add a flag", "dev", "low", ("src/a.py",)),
        ("2", "Review `src/b.py` for the login flow", "review", "high", ()),
        ("3", "sidebar", "ambiguous", "low", ()),
    ]
    assert "in `src/a.py`" in batch.tasks[0].body
    assert batch.full_power
    assert batch.warnings == ()


def test_numbers_mean_the_lists_own_items_as_they_are_written():
    batch = collect("5. Add x\n6. Add y, after 5\n7. Add z (depends on #6, before 8)\n8. Add w, depends on #732")
    assert order(batch) == {"1": (), "2": ("1",), "3": ("2",), "4": ("3",)}
    assert batch.warnings == ("Item 4 names item 732, which is not in the list, so it sets no order.",)


def test_a_ticked_item_keeps_its_place_and_counts_as_done():
    batch = collect("- [x] Add x\n- [ ] Add y after 1")
    assert order(batch) == {"2": ()}
    assert [(entry.key, entry.reason) for entry in batch.skipped] == [("1", "closed")]


def test_a_big_item_is_routed_with_a_command_that_is_safe_to_paste():
    item = "Restructure the user's $(export) module"
    batch = collect(f"1. {item}\n2. Add tests after 1\n3. Add a flag")
    assert [(entry.key, entry.reason) for entry in batch.skipped] == [("1", "routed"), ("2", "dep-blocked")]
    assert shlex.split(batch.skipped[0].detail.partition("run: ")[2]) == ["parallel-issues", "--describe", item]
    assert list(order(collect(f"1. {item}", route=False))) == ["1"]


def test_it_warns_of_complex_items_and_when_over_half_are_routed():
    routed = "- Roll back the last deploy\n"
    assert collect(routed + "- Add a flag").warnings == ()
    complex_item, half = collect(routed * 2 + "- Add a flag, remove the old one and write tests").warnings
    assert "Item 3 is complex" in complex_item
    assert "2 of 3 items" in half


def test_limits():
    assert collect(numbered(10)).warnings == ()
    assert "11 items" in collect(numbered(11)).warnings[0]
    assert len(collect(numbered(20)).tasks) == 20
    assert collect(numbered(21), list_max=30, list_warn=25).warnings == ()
    for text, message in [
        (numbered(21), "21 items, and the limit is 20"),
        ("# Friday\n", "no items"),
        ("x" * 10**6, "limit"),
    ]:
        with pytest.raises(UserError, match=message):
            collect(text)


def test_a_first_batch_holds_what_its_tasks_wait_for():
    batch = first_batch(collect("1. Add x after 4\n2. Add y\n3. Add z\n4. Add w"), 3)
    assert list(order(batch)) == ["1", "2", "4"]
    assert "item 3" in batch.warnings[-1]


def test_a_new_kind_changes_risk_and_claims():
    (task,) = collect("- login things in `src/a.py`").tasks
    assert (task.kind, task.risk) == ("ambiguous", "low")
    research = with_kind(task, Kind.RESEARCH)
    assert (research.risk, research.files) == ("low", ())
    for build in (with_kind(task, Kind.DEV), with_kind(research, Kind.DEV)):
        assert (build.kind, build.risk, build.files) == ("dev", "high", ("src/a.py",))


def test_a_file_is_shown_with_its_items_line_in_the_list():
    batch = collect("Friday\n\n1. Add a flag to `src/a.py`\n2. Add a flag to `src/b.py`")
    assert [evidence.line for task in batch.tasks for evidence in task.file_evidence] == [3, 4]


@pytest.mark.parametrize("line", ["check: pytest -q", "--panes 3", "CHECK=make", "Skip: the tests"])
def test_a_first_line_that_is_no_title_gets_a_warning(line):
    (warning,) = collect(f"{line}\n\n{numbered(2)}").warnings
    assert warning.startswith(f'No item holds line 1 ("{line}")')


@pytest.mark.parametrize("title", ["Before the release", "todo:", "# for friday", "Friday --full-power", "```text"])
def test_a_title_gets_no_warning(title):
    closing = "```" if title.startswith("```") else ""
    assert collect(f"{title}\n{numbered(2)}{closing}").warnings == ()
