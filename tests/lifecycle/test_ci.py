import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.settings import Settings
from parallel_issues.forges.log_excerpt import excerpt
from parallel_issues.lifecycle.ci_files import may_run_on_pulls
from parallel_issues.lifecycle.ci_gate import Green, NoCI, Pending, Red, judge
from parallel_issues.lifecycle.events import Expectation
from parallel_issues.model.forge import Check, CheckState, Pull, PullState
from parallel_issues.structs import replace
from parallel_issues.text import printable

GREEN = Pull(1, "url", PullState.OPEN, "new", "main", checked="new", checks=(Check("test", CheckState.PASSED),))
EMPTY = replace(GREEN, checks=())
NOTHING_KNOWN = Expectation()


def verdict(pull, expected=NOTHING_KNOWN, waited=999, steady=999, **settings):
    return type(judge(pull, "new", expected, Settings(**settings), waited=waited, steady=steady))


def test_green_needs_a_settled_set_of_checks_on_the_pushed_commit():
    assert verdict(GREEN) is Green
    assert verdict(GREEN, steady=1) is Pending
    assert verdict(replace(GREEN, checked="old")) is Pending
    assert verdict(replace(GREEN, head="theirs", checked="theirs")) is Pending
    assert verdict(replace(GREEN, workflows_pending=True)) is Pending


def test_a_red_check_of_an_earlier_commit_is_not_red():
    red = replace(GREEN, checks=(Check("test", CheckState.FAILED),))
    assert (verdict(red), verdict(replace(red, checked="old"))) == (Red, Pending)


def test_a_usual_check_gets_a_short_wait_and_a_required_one_all_the_time():
    usual = Expectation(usual=frozenset({"slow"}))
    assert (verdict(GREEN, usual, waited=5), verdict(GREEN, usual)) == (Pending, Green)
    assert verdict(GREEN, Expectation(required=frozenset({"slow"}))) is Pending


def test_no_checks_is_no_ci_only_where_none_is_expected_and_after_a_wait():
    assert (verdict(EMPTY, waited=1), verdict(EMPTY)) == (Pending, NoCI)
    assert verdict(EMPTY, Expectation(has_ci=True)) is Pending


def test_a_short_time_limit_shortens_the_pauses():
    assert verdict(GREEN, steady=2, ci_timeout=4) is Green


names, commits = st.sampled_from("abc"), st.sampled_from(["new", "old"])
checks = st.lists(st.builds(Check, names, st.sampled_from(CheckState), summary=st.just("")), max_size=3).map(tuple)


@given(checks, st.frozensets(names), commits, st.none() | commits, st.booleans())
def test_nothing_but_passed_checks_on_the_exact_head_is_ever_green(checks, required, head, checked, has_ci):
    pull = replace(GREEN, head=head, checked=checked, checks=checks)
    passed = {check.name for check in checks if check.state is CheckState.PASSED}
    proved = head == checked == "new" and checks and required <= passed
    proved = proved and all(check.state is CheckState.PASSED for check in checks)

    assert (verdict(pull, Expectation(required, has_ci=has_ci)) is Green) == bool(proved)


@pytest.mark.parametrize(
    ("workflow", "runs"),
    [
        ("on: push", True),
        ("on: [workflow_dispatch, pull_request]", True),
        ("on:\n  pull_request:\n    paths: ['src/**']", True),
        ("on:\n  push:\n    branches: ['**']\n    tags: ['v*']", True),
        ("not: [valid", True),
        *[(f"on: push\nenv: !!{tag} ''", True) for tag in ("bool", "int", "timestamp")],
        ("on:\n  push:\n    tags: ['v*']", False),
        ("on:\n  schedule:\n    - cron: '0 0 * * *'\njobs: {push: {}}", False),
        ("on: workflow_dispatch", False),
    ],
)
def test_which_workflows_may_run_on_a_pull_request(workflow, runs):
    assert may_run_on_pulls(workflow) is runs


@given(
    st.lists(st.sampled_from(["push", "pull_request", "pull_request_target", "pull_request_review", "schedule"]),
             min_size=1, max_size=2, unique=True),
    st.sampled_from([(" [", "{}, ", "]"), ("", "\n  - {}", ""), ("", "\n  {}: # push", ""), (" {", "{}: {{}}, ", "}")]),
    st.sampled_from(["on", '"on"', "'on'", "\ufeffon", "---\nname: push\non"]),
    st.sampled_from(["\n", "\r\n", "  \n\n"]),
)  # fmt: skip
def test_triggers_mean_the_same_in_every_style_of_yaml(events, style, key, newline):
    opening, entry, closing = style
    text = f"{key}:{opening}{''.join(map(entry.format, events))}{closing}\njobs: {{push: {{}}}}\n"
    runs = not {"push", "pull_request", "pull_request_target"}.isdisjoint(events)
    assert may_run_on_pulls(text.replace("\n", newline)) is runs


YAML = [
    "!!bool ",
    "!!int ",
    "!!timestamp ",
    "!!set ",
    "&a ",
    "*a",
    "x",
    "''",
    "[",
    "]",
    "{",
    "}",
    "? ",
    "2026-13-45",
    "\0",
]


@given(st.lists(st.sampled_from(YAML), max_size=3).map("".join))
def test_whatever_else_a_workflow_holds_its_pull_request_trigger_counts(rest):
    assert may_run_on_pulls(f"on:\n  pull_request:\nenv: {rest}") is True


LINES = ["ok", "", "Error: é", "not ok 3", "##[error]exit 1", "x" * 500, "a\x1b[2J\x00\u202eb"]
runs_of_lines = st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([1, 20, 50])), min_size=1, max_size=5)
logs = runs_of_lines.map(lambda runs: [line for line, times in runs for _ in range(times)])


@given(logs, st.integers(410, 900))
def test_an_excerpt_keeps_to_its_limit_and_to_the_order_of_the_log_and_has_the_last_error(lines, limit):
    lines = [f"{number} {line}" for number, line in enumerate(lines)]
    found = excerpt("\n".join(lines), limit)
    assert len(found) <= limit
    numbers = [int(line.split()[0]) for line in found.splitlines() if line != "…"]
    assert numbers == sorted(set(numbers))
    assert found.replace("…\n", "") == "\n".join(printable(lines[number])[:400] for number in numbers)
    errors = [number for number, line in enumerate(lines) if "##[error]" in line]
    assert numbers[-1:] == (errors or [len(lines) - 1])[-1:]
    assert found.count("…") == sum(number - 1 not in (-1, *numbers) for number in numbers)


@given(logs, st.sampled_from(["{}", "\x1b[31m{}\x1b[0m"]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_timestamps_colours_and_line_endings_change_no_excerpt(lines, colour, newline, marked):
    log = "".join(f"2026-01-02T03:04:05.6789012Z {colour.format(line)}{newline}" for line in lines)
    assert excerpt("\ufeff" * marked + log, 600) == excerpt("".join(f"{line}\n" for line in lines), 600)


def test_a_long_log_is_cut_to_the_failure_and_the_end_of_its_step():
    lines = [*["ok"] * 9000, "AssertionError: 2 != 3", *["ok"] * 9000, "##[error]exit 1", "Cleaning up"]

    found = excerpt("\n".join(f"2026-01-02T03:04:05.678Z {line}" for line in lines)).splitlines()

    assert ("AssertionError: 2 != 3" in found, found[-1]) == (True, "##[error]exit 1")
    assert len(found) < 100


def test_the_marks_of_gaps_count_towards_the_limit():
    assert len(excerpt("\n".join(["ok"] * 100), limit=30)) <= 30
