"""`logs`: what a task's jobs printed, and its events."""

import sys
from functools import partial
from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.runs import query
from parallel_issues.runs.jobs import RunJobs


def logs(
    task: o.TaskName,
    run: o.RunOfTask = None,
    follow: Annotated[bool, o.switch("--follow", "Keep printing until the task settles.")] = False,
    why: Annotated[bool, o.switch("--why", "Print only the events that brought the task where it is.")] = False,
) -> None:
    """Print what a task's agents and checks did, and why it is where it is."""
    git, store = query.open_repository(Terminal().warn)
    run_id = query.find_run_of_task(store, run, task)
    if not why:
        for part in RunJobs(git, store, run_id).log(task, partial(print, file=sys.stderr), follow=follow):
            typer.echo(part, nl=False)
    print(query.task_events(store, run_id, task), file=sys.stdout if why else sys.stderr)
