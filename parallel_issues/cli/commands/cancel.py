"""`parallel-issues cancel`."""

from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal


def cancel(
    run: o.RunName = None,
    task: Annotated[list[str] | None, o.task_option("--task", "Only this task; the others go on.")] = None,
) -> None:
    """End a run or a task. Its work is kept on a branch."""
    from parallel_issues.cli import foreground

    raise typer.Exit(foreground.cancel(run, task or (), Terminal()))
