"""`diff`: a look at a task's change."""

import sys
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.runs import query
from parallel_issues.runs.diff import show_diff
from parallel_issues.text import printable


def diff(
    task: o.TaskName,
    run: o.RunOfTask = None,
    stat: Annotated[bool, o.switch("--stat", "Only the files, and how much of each.")] = False,
) -> None:
    """Show a task's own change, also while its agent works."""
    git, store = query.open_repository(Terminal().warn)
    snapshot = query.load(store, query.find_run_of_task(store, run, task))
    state = query.find_task(snapshot, task)
    if not show_diff(git, snapshot, state, stat=stat):
        earlier = f" Its earlier work is on {state.brief.patch_branch}." if state.brief.patch_branch else ""
        print(printable(f"Task {state.key} has no change to show. It is {state.phase}.{earlier}"), file=sys.stderr)
