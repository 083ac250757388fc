"""`parallel-issues resume`."""

from functools import partial
from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.output import print_json
from parallel_issues.cli.terminal import Terminal
from parallel_issues.runs import query

Tasks = list[str] | None


def resume(
    run: o.RunName = None,
    retry: Annotated[Tasks, o.task_option("--retry", "Give a failed, held or cancelled task a new try.")] = None,
    accept: Annotated[
        Tasks, o.task_option("--accept", "Go on with a held task's branch as it is. The check and CI still apply.")
    ] = None,
    merge: o.Merge = None,
    budget: o.Budget = None,
    json: o.Json = False,
) -> None:
    """Go on with a run, with the options that it had."""
    from parallel_issues.cli.foreground import follow
    from parallel_issues.runs import control

    terminal = Terminal(json)
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run(store, run)
    snapshot = query.load(store, run_id)
    requests = control.resume_requests(snapshot, retry or (), accept or (), merge, budget)
    status = control.resume(git, store, snapshot, requests, partial(follow, store=store, json=json), terminal.warn)
    if status is not None:
        raise typer.Exit(status)
    terminal.say(f"Run {run_id} has taken that up. Follow it with `parallel-issues status {run_id} --watch`.")
    if json:
        print_json(query.as_json(query.load(store, run_id)))
