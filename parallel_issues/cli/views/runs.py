"""Every run of a repository, for `list`."""

import time
from collections.abc import Iterable

from rich.console import RenderableType
from rich.text import Text

from parallel_issues.cli.views.layout import STATE_STYLES, Column, Grid, plain
from parallel_issues.model.run import Snapshot
from parallel_issues.render.progress import Cost, progress_line, run_seconds
from parallel_issues.text import duration

_COLUMNS = (
    Column("Run"),
    Column("State"),
    Column("Started", spare=3),
    Column("Progress", 20),
    Column("Target", 16, spare=4),
    Column("Time", spare=2, right=True),
    Column("Cost", spare=1, right=True),
)


def runs_table(snapshots: Iterable[Snapshot]) -> RenderableType:
    rows = [
        [
            Text(snapshot.run.id, "bold"),
            Text(snapshot.run.state.value, STATE_STYLES[snapshot.run.state]),
            Text(time.strftime("%Y-%m-%d %H:%M", time.localtime(snapshot.run.started_at))),
            Text(progress_line(snapshot)),
            plain(snapshot.run.target.branch),
            Text(duration(run_seconds(snapshot))),
            Text(str(Cost.of_run(snapshot))),
        ]
        for snapshot in snapshots
    ]
    return Grid(_COLUMNS, rows) if rows else Text("No runs yet in this repository.")
