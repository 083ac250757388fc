"""`cancel`: ending a run or a task."""

from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.options import Texts
from parallel_issues.errors import ATTENTION
from parallel_issues.runs import query


def cancel(
    run: o.RunName = None, task: Annotated[Texts, o.task_option("--task", "Only this task; the others go on.")] = None
) -> int:
    """End a run or a task. Its work is kept on a branch."""
    from parallel_issues.runs.control import RunControl

    terminal = TerminalOperator()
    git, store = query.open_repository(terminal.warn)
    control = RunControl(git, store, query.find_run(store, run), terminal, terminal.say)
    return 0 if control.cancel(task or ()) else ATTENTION
