"""`list`: this repository's runs."""

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.status import runs_table
from parallel_issues.runs import query


def list_runs(json: o.Json = False) -> None:
    """List this repository's runs, the newest first."""
    terminal = Terminal(json)
    _, store = query.open_repository(terminal.warn)
    runs = list(query.all_runs(store))
    if json:
        terminal.print_json({"schema": 1, "runs": [query.as_json(found) for found in runs]})
    else:
        terminal.console.print(runs_table(runs))
