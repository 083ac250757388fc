"""`tell`: a message to a task's agent."""

import sys
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.errors import ATTENTION
from parallel_issues.runs import query


def tell(
    task: o.TaskName,
    words: Annotated[list[str], o.argument("TEXT|-", "The message, or - to read it from stdin.")],
    run: o.RunOfTask = None,
) -> int:
    """Send a task's agent a message, or answer its question."""
    from parallel_issues.runs import steering
    from parallel_issues.runs.control import RunControl

    terminal = TerminalOperator()
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run_of_task(store, run, task)
    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if sys.stdin else ""
    return 0 if steering.tell(RunControl(git, store, run_id, terminal, terminal.say), task, text) else ATTENTION
