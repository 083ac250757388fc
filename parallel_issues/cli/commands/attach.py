"""`attach`: the agents' panes."""

import os
import shlex
import sys
from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.runs import query
from parallel_issues.runs.jobs import RunJobs


def _runs_and_tasks(context: typer.Context) -> list[str]:
    return [*o.run_ids(), *o.task_keys(context)]


def attach(
    run: Annotated[o.Text, o.argument("RUN", "Any part of its id. The latest by default.", _runs_and_tasks)] = None,
    task: Annotated[o.Text, o.argument("TASK", "The task whose pane to select.", o.task_keys)] = None,
) -> None:
    """Show the agents' panes. Ctrl-b d leaves them running. For a worker's, print the ssh command."""
    git, store = query.open_repository(Terminal().warn)
    if run and not task and query.run_with_task(store, run, store.ids()[:1]):
        run, task = None, run
    for worker, command in RunJobs(git, store, query.find_run(store, run)).attach_commands(task).items():
        if worker:
            print(f"On the worker {worker}:", file=sys.stderr)
        elif sys.stdin.isatty() and sys.stdout.isatty():
            # tmux refuses to nest while TMUX is set, though this is another server.
            os.execvpe(command[0], command, {name: value for name, value in os.environ.items() if name != "TMUX"})
        print(shlex.join(command))
