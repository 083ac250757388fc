"""Starting and following a run from this terminal. Each gives the exit status."""

from collections.abc import Mapping
from pathlib import Path

from parallel_issues.cli import hang_up
from parallel_issues.cli.approval import TerminalPrompter
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.report import show_report
from parallel_issues.config.file import load_settings
from parallel_issues.errors import ATTENTION, INTERRUPTED
from parallel_issues.model.run import RunState
from parallel_issues.render.plan import plan_json
from parallel_issues.runs import control, create, query
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.services import Services
from parallel_issues.structs import replace
from parallel_issues.system.store import Store


def start(work: ChosenWork, flags: Mapping[str, object]) -> int:
    git, store = query.open_repository(Terminal().warn)
    settings = load_settings(git.root, flags, hands_out_jobs=True)
    if "plan_dir" in flags:  # typed in the current folder, where the key counts from the checkout
        folder = Path(settings.plan_dir).resolve()
        folder = folder.relative_to(git.root) if folder.is_relative_to(git.root) else folder
        settings = replace(settings, plan_dir=str(folder))
    terminal = TerminalPrompter(settings.json, git.root)
    run = create.NewRun(git, store, work, settings, flags, terminal)
    if run.propose():
        with run.create() as services:
            return follow(services, store, json=settings.json)
    if settings.dry_run:
        terminal.print_json(plan_json(run.plan))
    else:
        terminal.say("Cancelled. Nothing was started." if run.plan.tasks else "There is nothing to run.")
        state = RunState.CANCELLED if run.plan.tasks else RunState.FINISHED
        terminal.print_json({"schema": 1, "run": None, "state": state, "tasks": [], "skipped": run.plan.skipped})
    return 0


def follow(services: Services, store: Store, *, json: bool) -> int:
    """Drive the run until it ends or the user detaches. The caller holds the run's lock."""
    run_id, terminal = services.run_id, TerminalOperator(json, services.git.root)
    try:
        with terminal:
            snapshot = control.drive(services, store, terminal)
    except KeyboardInterrupt:
        hang_up.detached.set()
        terminal.say(
            "\nDetached. Running agents carry on, but nothing starts or lands until you resume.\n"
            f"  Go on:  parallel-issues resume {run_id}\n"
            f"  End it: parallel-issues cancel {run_id}"
        )
        paused = {"state": RunState.PAUSED, "reason": "detached"}
        terminal.print_json(query.as_json(query.load(store, run_id)) | paused)
        return INTERRUPTED
    show_report(terminal, snapshot)
    terminal.print_json(query.as_json(snapshot))
    return 0 if query.went_well(snapshot) else ATTENTION
