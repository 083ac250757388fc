"""`parallel-issues attach`."""

from typing import Annotated

import typer

from parallel_issues.cli import options as o


def attach(
    run: o.RunName = None,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="The task whose pane to select.")] = None,
) -> None:
    """Show the agents' panes. Ctrl-b d leaves them running. For a worker's, print the ssh command."""
    import os
    import shlex
    import sys

    from parallel_issues.cli.wiring import Wiring, here
    from parallel_issues.errors import UserError
    from parallel_issues.runs.query import find_run, find_task, load

    git, store = here()
    if run and not task and run.removeprefix("#") in store.plan(find_run(store, None)).by_key:
        run, task = None, run
    snapshot = load(store, run_id := find_run(store, run))
    chosen = find_task(snapshot, task) if task else None
    job = chosen.job if chosen else None
    wiring, job_id = Wiring(git, snapshot.run.settings, run_id), job.id if job else None
    has_panes = bool(job or not task)
    if has_panes and wiring.settings.temporal and (commands := wiring.inspector.ssh_commands(job_id)):
        for name, ssh in commands.items():
            print(f"On the worker {name}:", file=sys.stderr, flush=True)
            print(shlex.join(ssh), flush=True)
        return
    command = wiring.local_runner.attach_command(job_id) if has_panes else None
    if command is None and not any(state.history for state in ([chosen] if chosen else snapshot.tasks)):
        what = f"Task {task} has not started" if task else f"Run {run_id} has started nothing"
        raise UserError(f"{what}, so there is no pane. `parallel-issues status {run_id}` says why.")
    if command is None:
        what = f"Task {task} has no pane" if task else f"Run {run_id} has no panes"
        raise UserError(f"{what} now. `parallel-issues logs {task or 'TASK'} --run {run_id}` shows what was in them.")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(shlex.join(command))
        return
    # tmux refuses to nest while TMUX is set, though this is another server.
    os.execvpe(command[0], command, {name: value for name, value in os.environ.items() if name != "TMUX"})
