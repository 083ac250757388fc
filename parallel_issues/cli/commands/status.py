"""`status`: where each task of a run stands."""

import time
from contextlib import nullcontext
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.views.live import LiveView
from parallel_issues.cli.views.status import status_table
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
