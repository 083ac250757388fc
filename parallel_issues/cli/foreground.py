"""Starting, following and cancelling a run from this terminal."""

from collections.abc import Mapping, Sequence

from parallel_issues.cli.approval import TerminalPrompter
from parallel_issues.cli.exit_status import ATTENTION, INTERRUPTED
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.output import print_json
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.live import LiveView
from parallel_issues.cli.views.report import show_report
from parallel_issues.config.file import load_settings
from parallel_issues.model.run import RunState
from parallel_issues.render.plan import plan_json
from parallel_issues.runs import control, query
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.create import create, propose
from parallel_issues.runs.drive import drive
from parallel_issues.runs.services import Services
from parallel_issues.system.store import Store


def start(work: ChosenWork, flags: Mapping[str, object]) -> int:
    """Plan the work and see it through. Gives the exit status."""
    git, store = query.open_repository(Terminal().warn)
    settings = load_settings(git.root, flags, hands_out_jobs=True)
    terminal = TerminalPrompter(settings.json, git.root)
    proposal = propose(git, store, work, settings, flags, terminal)
    if proposal.approved:
        with create(proposal) as services:
            return follow(services, store, json=settings.json)
    plan = proposal.plan
    if settings.dry_run:
        result: object = plan_json(plan)
    else:
        terminal.say("Cancelled. Nothing was started." if plan.tasks else "There is nothing to run.")
        state = RunState.CANCELLED if plan.tasks else RunState.FINISHED
        result = {"schema": 1, "run": None, "state": state, "tasks": [], "skipped": plan.skipped}
    if settings.json:
        print_json(result)
    return 0


def follow(services: Services, store: Store, *, json: bool) -> int:
    """Drive the run until it ends or the user detaches, and give the exit status. The caller holds the run's lock."""
    run_id, terminal = services.run_id, Terminal(json, services.git.root)
    try:
        with LiveView(terminal) as view:
            snapshot = drive(services, store, TerminalOperator(terminal, view))
    except KeyboardInterrupt:
        terminal.say(
            "\nDetached. Running agents carry on, but nothing starts or lands until you resume.\n"
            f"  Go on:  parallel-issues resume {run_id}\n"
            f"  End it: parallel-issues cancel {run_id}"
        )
        if json:
            print_json(query.as_json(query.load(store, run_id)) | {"state": RunState.PAUSED, "reason": "detached"})
        return INTERRUPTED
    show_report(terminal, snapshot)
    if json:
        print_json(query.as_json(snapshot))
    return 0 if query.went_well(snapshot) else ATTENTION


def cancel(run: str | None, tasks: Sequence[str], terminal: Terminal) -> int:
    """Gives the exit status."""
    git, store = query.open_repository(terminal.warn)
    operator = TerminalOperator(terminal, LiveView(terminal))
    return 0 if control.cancel(git, store, query.find_run(store, run), tasks, operator, terminal.say) else ATTENTION
