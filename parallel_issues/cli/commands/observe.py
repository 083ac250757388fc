"""`status`, `list`, `attach` and `logs`: the commands that only look at runs."""

import os
import shlex
import sys
import time
from contextlib import nullcontext
from functools import partial
from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.status import LiveView, runs_table, status_table
from parallel_issues.model.run import RunState
from parallel_issues.runs import query
from parallel_issues.runs.jobs import RunJobs


def status(
    run: o.RunName = None,
    watch: Annotated[bool, o.switch("--watch", "Keep it up to date until the run stops.")] = False,
    json: o.Json = False,
) -> None:
    """Show where each task of a run stands."""
    terminal = LiveView(json)
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run(store, run)
    if notice := query.stopped_notice(store, run_id):
        terminal.warn(notice)
    snapshot = query.load_or_describe(store, run_id)
    if not isinstance(snapshot, query.Unreadable):
        jobs = RunJobs(git, store, run_id)
        with terminal if watch else nullcontext():
            while (snapshot := jobs.snapshot()).run.state is RunState.RUNNING and watch:
                terminal.show(snapshot)
                time.sleep(1)
    if json:
        terminal.print_json(query.as_json(snapshot))
    else:
        terminal.console.print(status_table(snapshot))


def list_runs(json: o.Json = False) -> None:
    """List this repository's runs, the newest first."""
    terminal = Terminal(json)
    _, store = query.open_repository(terminal.warn)
    runs = list(query.all_runs(store))
    if json:
        terminal.print_json({"schema": 1, "runs": [query.as_json(found) for found in runs]})
    else:
        terminal.console.print(runs_table(runs))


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


def logs(
    task: o.TaskName,
    run: o.RunOfTask = None,
    follow: Annotated[bool, o.switch("--follow", "Keep printing until the task settles.")] = False,
    why: Annotated[bool, o.switch("--why", "Print only the events that brought the task where it is.")] = False,
) -> None:
    """Print what a task's agents and checks did, and why it is where it is."""
    git, store = query.open_repository(Terminal().warn)
    run_id = query.find_run(store, run or query.run_with_task(store, task, store.ids()))
    if not why:
        for part in RunJobs(git, store, run_id).log(task, partial(print, file=sys.stderr), follow=follow):
            typer.echo(part, nl=False)
    print(query.task_events(store, run_id, task), file=sys.stdout if why else sys.stderr)
