"""`parallel-issues status`."""

from typing import Annotated

from parallel_issues.cli import options as o


def status(
    run: o.RunName = None,
    watch: Annotated[bool, o.option("--watch", None, "Keep it up to date until the run stops.")] = False,
    json: o.Json = False,
) -> None:
    """Show where each task of a run stands."""
    import time

    from parallel_issues.cli.wiring import Wiring, here
    from parallel_issues.model.run import RunState, Snapshot
    from parallel_issues.runs import query

    git, store = here()
    run_id = query.find_run(store, run)
    wiring = Wiring(git, store.run(run_id).settings, run_id)

    def look() -> Snapshot:
        snapshot = query.load(store, run_id)
        return query.with_progress(snapshot, wiring.runner) if any(s.job for s in snapshot.tasks) else snapshot

    snapshot = look()
    if watch:
        from parallel_issues.cli.terminal import Terminal
        from parallel_issues.cli.views.live import LiveView

        with LiveView(Terminal(json)) as view:
            while snapshot.run.state is RunState.RUNNING:
                view.update(snapshot)
                time.sleep(1)
                snapshot = look()
    if json:
        from parallel_issues.cli.output import print_json
        from parallel_issues.render.run_json import run_json

        print_json(run_json(snapshot))
    else:
        from parallel_issues.cli.terminal import Terminal
        from parallel_issues.cli.views.status import status_table

        Terminal().console.print(status_table(snapshot))
