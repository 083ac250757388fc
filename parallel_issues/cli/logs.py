"""`parallel-issues logs`."""

from typing import Annotated

import typer

from parallel_issues.cli import options as o


def logs(
    task: Annotated[str, typer.Argument(metavar="TASK", help="An issue number, or a task's key.")],
    run: Annotated[str | None, o.option("--run", "RUN", "By default, the latest run that has the task.")] = None,
    follow: Annotated[bool, o.option("--follow", None, "Keep printing until the task settles.")] = False,
) -> None:
    """Print what a task's agents and checks did."""
    import sys
    import time

    from parallel_issues.cli.wiring import Wiring, here
    from parallel_issues.model.stages import SETTLED
    from parallel_issues.runs.query import find_run, find_task, load

    git, store = here()
    having = (run_id for run_id in store.ids() if task.removeprefix("#") in store.plan(run_id).by_key)
    run_id = find_run(store, run or next(having, None))
    wiring = Wiring(git, store.run(run_id).settings, run_id)
    runner = wiring.inspector if wiring.settings.temporal else wiring.local_runner
    shown: dict[str, int] = {}
    complete: set[str] = set()
    while True:
        state = find_task(load(store, run_id), task)
        # With no orchestrator, the state does not learn that a job has ended.
        moving = store.is_live(run_id) or bool(state.job and runner.is_running(state.job.id))
        for attempt in (each for each in state.history if each.id not in complete):
            if attempt.id not in shown:
                where = f" on {attempt.host}" if attempt.host else ""
                print(f"== {attempt.member or 'check'} ({attempt.cause}), job {attempt.id}{where} ==", flush=True)
            if attempt.ending:
                complete.add(attempt.id)
            news = runner.read_log(attempt.id, shown.setdefault(attempt.id, 0))
            shown[attempt.id] += len(news)
            sys.stdout.buffer.write(news)
            sys.stdout.buffer.flush()
        if not (follow and moving) or state.phase in SETTLED:
            break
        time.sleep(0.3)
    for name in sorted(wiring.inspector.unread) if wiring.settings.temporal else ():
        print(f"Part of the log may be missing: it is on the worker {name}, which did not answer.", file=sys.stderr)
    if not state.history:
        print(f"Task {state.key} has not started, so it has no log. It is {state.phase}.", file=sys.stderr)
