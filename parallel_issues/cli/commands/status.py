"""`parallel-issues status`."""

import time
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.output import print_json
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.live import LiveView
from parallel_issues.cli.views.runs import damage_note
from parallel_issues.cli.views.status import status_table
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.runs import query
from parallel_issues.runs.jobs import RunJobs
from parallel_issues.runs.orchestrators import stopped_notice


def status(
    run: o.RunName = None,
    watch: Annotated[bool, o.option("--watch", None, "Keep it up to date until the run stops.")] = False,
    json: o.Json = False,
) -> None:
    """Show where each task of a run stands."""
    terminal = Terminal(json)
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run(store, run)
    if notice := stopped_notice(store, run_id):
        terminal.warn(notice)
    found = query.load_or_describe(store, run_id)
    if isinstance(found, Snapshot):
        jobs = RunJobs(git, store, run_id)
        found = _watch(jobs, terminal) if watch else jobs.snapshot()
    if json:
        print_json(query.as_json(found))
    else:
        terminal.console.print(status_table(found) if isinstance(found, Snapshot) else damage_note(found))


def _watch(jobs: RunJobs, terminal: Terminal) -> Snapshot:
    with LiveView(terminal) as view:
        while (snapshot := jobs.snapshot()).run.state is RunState.RUNNING:
            view.update(snapshot)
            time.sleep(1)
    return snapshot
