"""Every run of a repository, for `list`."""

import time
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from parallel_issues.cli.views.layout import STATE_STYLES, Column, Grid, Hanging, plain, sentence
from parallel_issues.model.run import Snapshot
from parallel_issues.render.progress import Cost, progress_line, run_seconds
from parallel_issues.runs.query import Unreadable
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


def runs_table(runs: Sequence[Snapshot | Unreadable]) -> RenderableType:
    if not runs:
        return Text("No runs yet in this repository.")
    rows = [_row(found) if isinstance(found, Snapshot) else _damaged_row(found) for found in runs]
    notes = [damage_note(found) for found in runs if isinstance(found, Unreadable)]
    return Group(Grid(_COLUMNS, rows), *notes)


def damage_note(found: Unreadable) -> RenderableType:
    return Hanging("", sentence(str(found.error)))


def _row(snapshot: Snapshot) -> list[Text]:
    run = snapshot.run
    return [
        Text(run.id, "bold"),
        Text(run.state.value, STATE_STYLES[run.state]),
        Text(time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started_at))),
        Text(progress_line(snapshot)),
        plain(run.target.branch),
        Text(duration(run_seconds(snapshot))),
        Text(str(Cost.of_run(snapshot))),
    ]


def _damaged_row(found: Unreadable) -> list[Text]:
    return [Text(found.run.id, "bold"), Text("damaged", "bold red"), *(Text() for _ in _COLUMNS[2:])]
