"""`parallel-issues demo`: a whole run on a sample project."""

from typing import Annotated

from parallel_issues.cli import options as o

_PAUSE, _UNWATCHED_PAUSE = 0.9, 0.05  # seconds between the scripted agent's steps


def demo(
    agent: Annotated[
        str | None, o.option("--agent", "NAME", "A real agent, such as claude, at its usual cost.")
    ] = None,
    agent_command: o.AgentCommand = None,
    yes: Annotated[bool, o.option("--yes", None, "Approve the plan without asking.")] = False,
    json: o.Json = False,
) -> None:
    """Watch a run on a sample project. It needs no account."""
    import os
    import shutil
    import tempfile
    from pathlib import Path

    from parallel_issues.cli.cancel import cancel
    from parallel_issues.cli.choice import Choice
    from parallel_issues.cli.launch import launch
    from parallel_issues.cli.terminal import Terminal
    from parallel_issues.cli.views.demo import show_closing, show_opening
    from parallel_issues.demo.project import BRANCH, ISSUES, create_project
    from parallel_issues.demo.sample import load_sample
    from parallel_issues.engine import snapshots
    from parallel_issues.model.run import RunState
    from parallel_issues.system.store import Store

    terminal, sample = Terminal(json), load_sample()
    flags = o.given(
        agent=agent, agent_command=agent_command, yes=yes or not terminal.interactive, json=json, into=BRANCH,
        merge="auto",
    )  # fmt: skip
    folder, store = Path(tempfile.mkdtemp(prefix="parallel-issues-demo-")).resolve(), None
    try:
        git = create_project(folder, sample, _PAUSE if terminal.console.is_terminal else _UNWATCHED_PAUSE)
        store = Store(git.home)
        os.chdir(folder)
        show_opening(terminal, folder, len(sample.issues), agent or agent_command)
        status = launch(Choice(issues=ISSUES), flags)
    except BaseException:
        if not (store and store.ids()):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    finally:
        # A real run outlives Ctrl-C. Nobody would come back for this one.
        if store and (runs := store.ids() if folder.exists() else ()) and store.run(runs[0]).state is RunState.RUNNING:
            terminal.say("The demo leaves nothing running, so its run is cancelled instead.")
            cancel(runs[0])
    show_closing(terminal, folder, next((snapshots.load(store, run_id) for run_id in store.ids()), None))
    raise SystemExit(status)
