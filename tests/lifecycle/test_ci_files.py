import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.lifecycle.ci_files import PullTrigger, may_run_on_pulls

CHANGE = PullTrigger("parallel-issues/run-1", "main", ("src/shop/a.py", "README.md"))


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
        ("on: {push: {branches: [main]}}", False),
        ("on: {push: {branches: main}, pull_request: null}", True),
        ("on: {push: {branches: ['*']}}", False),
        ("on: {push: {branches: ['parallel-issues/*']}}", True),
        ("on: {push: {branches: ['**', '!parallel-*/**']}}", False),
        ("on: {push: {branches: ['parallel-issues/run-[0-9]+']}}", True),
        ("on: {push: {branches-ignore: ['parallel-issues/**']}}", False),
        ("on: {push: {branches-ignore: [main]}}", True),
        ("on: {push: {tags-ignore: ['v*']}}", False),
        ("on: {push: {branches: [1.0]}}", True),
        ("on: {push: {branches: ['+']}}", True),
        ("on: {pull_request: {branches: [main]}}", True),
        ("on: {pull_request: {branches: ['release/**']}}", False),
        ("on: {pull_request: {types: [labeled, synchronize]}}", True),
        ("on: {pull_request: {types: labeled}}", False),
        ("on: {pull_request_target: {types: [closed]}}", False),
        ("on: {pull_request: {paths: ['docs/**']}}", False),
        ("on: {pull_request: {paths: ['**/README.md']}}", True),
        ("on: {pull_request: {paths-ignore: ['**.md']}}", True),
        ("on: {pull_request: {paths-ignore: ['**.md', 'src/**']}}", False),
    ],
)
def test_which_workflows_may_run_on_a_pull_request(workflow, runs):
    assert may_run_on_pulls(workflow, CHANGE) is runs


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
    assert may_run_on_pulls(text.replace("\n", newline), CHANGE) is runs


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
    assert may_run_on_pulls(f"on:\n  pull_request:\nenv: {rest}", CHANGE) is True
