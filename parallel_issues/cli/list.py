"""`parallel-issues list`."""

from parallel_issues.cli import options as o


def list_(json: o.Json = False) -> None:
    """List this repository's runs, the newest first."""
    from parallel_issues.cli.wiring import here
    from parallel_issues.runs.query import load

    _, store = here()
    runs = [load(store, run_id) for run_id in store.ids()]
    if json:
        from parallel_issues.cli.output import print_json
        from parallel_issues.render.run_json import run_json

        print_json({"schema": 1, "runs": [run_json(snapshot) for snapshot in runs]})
    else:
        from parallel_issues.cli.terminal import Terminal
        from parallel_issues.cli.views.runs import runs_table

        Terminal().console.print(runs_table(runs))
