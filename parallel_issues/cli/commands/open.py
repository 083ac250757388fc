"""`open`: taking over a task's conversation and worktree."""

from functools import partial

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.terminal import Terminal
from parallel_issues.errors import ATTENTION
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.model.steering import Handback
from parallel_issues.render.notices import notice_text
from parallel_issues.runs import query

_CHOICES = {
    "hand it back": Handback.AGENT,
    "send it to the gates": Handback.GATES,
    "keep it held": Handback.HOLD,
}


def open_task(task: o.TaskName, run: o.RunOfTask = None) -> int:
    """Stop a task's agent, and take over its conversation or a shell in its worktree."""
    from parallel_issues.runs import steering
    from parallel_issues.runs.control import RunControl

    terminal = TerminalOperator()
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run_of_task(store, run, task)
    control = RunControl(git, store, run_id, terminal, terminal.say)
    outcome = steering.open_task(control, task, partial(_choose, terminal))
    if outcome.handback is None:
        kept = f" The work is still in {outcome.kept_worktree}." if outcome.kept_worktree else ""
        terminal.warn(f"The session did not end as usual: {outcome.detail}.{kept}")
    return ATTENTION if outcome.handback is None else 0


def _choose(terminal: Terminal, outcome: Outcome) -> Handback:
    for notice in outcome.notices:
        terminal.warn(notice_text(notice))
    choices = list(_CHOICES)
    if outcome.ending is Ending.HOOK_REFUSED:
        terminal.warn("A commit hook refused the change. It is saved, but cannot go to the gates as it stands.")
        choices = [choice for choice in choices if _CHOICES[choice] is not Handback.GATES]
    return _CHOICES[terminal.choose("What next?", choices, choices[-1])]
