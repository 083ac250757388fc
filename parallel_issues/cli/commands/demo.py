"""`demo`: a whole run on a sample project."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.views.demo import show_closing, show_opening
from parallel_issues.demo.project import BRANCH, ISSUES, create_project, load_sample
from parallel_issues.errors import INTERRUPTED
from parallel_issues.runs import query
from parallel_issues.system.store import Store

_PAUSE, _UNWATCHED_PAUSE = 0.9, 0.05  # seconds between the scripted agent's steps


def demo(
    agent: Annotated[
        o.Text, o.option("--agent", "NAME", "A real agent, such as claude, at its usual cost.", o.AGENTS, o.agents)
    ] = None,
    agent_command: o.AgentCommand = None,
    night: Annotated[bool, o.switch("--night", "A night in which nothing is merged, and its morning.")] = False,
    yes: Annotated[bool, o.switch("--yes -y", "Approve the plan without asking.")] = False,
    json: o.Json = False,
) -> int:
    """Watch a run on a sample project. It needs no account."""
    from parallel_issues.cli import demo_night, foreground
    from parallel_issues.runs import chosen_work, control

    terminal, sample = TerminalOperator(json), load_sample()
    yes = yes or not terminal.interactive
    flags = o.given(agent=agent, agent_command=agent_command, yes=yes, json=json, into=BRANCH, merge="auto")
    folder = Path(tempfile.mkdtemp(prefix="parallel-issues-demo-")).resolve()
    store, status, night_snapshot = None, None, None
    try:
        git = create_project(folder, sample, _PAUSE if terminal.console.is_terminal else _UNWATCHED_PAUSE)
        store = Store(git.home)
        os.chdir(folder)
        show_opening(terminal, folder, len(sample.issues), agent or agent_command)
        work = chosen_work.ChosenWork(issues=ISSUES)
        if night:
            status, night_snapshot = demo_night.play(terminal, git, store, work, flags)
        else:
            status = foreground.start(work, flags)
    finally:
        run_id = next(iter(store.ids()), None) if store else None
        if store and run_id and status in (None, INTERRUPTED):
            # A real run outlives Ctrl-C. Nobody would come back for this one.
            terminal.say("\nThe demo leaves nothing running, so it ends this run for you.")
            control.RunControl(git, store, run_id, terminal, terminal.say).cancel()
        elif status is None:
            shutil.rmtree(folder, ignore_errors=True)
    show_closing(terminal, folder, query.load(store, run_id) if run_id else None, night_snapshot)
    return status
