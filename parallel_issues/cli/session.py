"""Steering a run from this terminal, until it ends or the user detaches."""

from pathlib import Path

from parallel_issues.cli.main import ATTENTION, INTERRUPTED
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.output import print_json
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.live import LiveView
from parallel_issues.cli.views.report import show_report
from parallel_issues.cli.wiring import Wiring
from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Ports
from parallel_issues.engine.loop import Engine
from parallel_issues.errors import UserError
from parallel_issues.model.run import Run, RunState, Snapshot
from parallel_issues.model.task import Origin
from parallel_issues.ports import Board, Operator
from parallel_issues.render.run_json import run_json
from parallel_issues.runs import query
from parallel_issues.structs import replace
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.clock import SystemClock
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store


def wiring_of(git: Git, run: Run) -> Wiring:
    """The run's own checkout has its templates and the files to copy, wherever it is resumed from."""
    return Wiring(Git(Path(run.checkout)) if Path(run.checkout, ".git").exists() else git, run.settings, run.id)


def steer(wiring: Wiring, store: Store, terminal: Terminal) -> int:
    """The caller holds the run's lock."""
    run_id = wiring.run_id
    try:
        with LiveView(terminal) as view:
            engine = Engine(_parts(wiring, store, TerminalOperator(terminal, view)), run_id)
            try:
                snapshot = engine.drive()
            except (UserError, OSError) as error:
                snapshot = engine.break_off(error)
    except KeyboardInterrupt:
        _detach(store, run_id, terminal)
        return INTERRUPTED
    show_report(terminal, snapshot)
    if terminal.json:
        print_json(run_json(snapshot))
    return 0 if query.went_well(snapshot) else ATTENTION


def wind_down(wiring: Wiring, store: Store, terminal: Terminal) -> Snapshot:
    """Carry out cancellations. They need no token, though the parents hear of them only with one."""
    operator = TerminalOperator(terminal, LiveView(terminal))
    return Engine(_parts(wiring, store, operator, needs_forge=False), wiring.run_id).wind_down()


def _parts(wiring: Wiring, store: Store, operator: Operator, *, needs_forge: bool = True) -> Ports:
    run, plan = store.run(wiring.run_id), store.plan(wiring.run_id)
    has_parents = plan.origin in (Origin.GITHUB, Origin.DESCRIPTION) and any(task.parent for task in plan.tasks)
    try:
        forge = wiring.forge if run.settings.land is Land.PR or has_parents else None
    except UserError as error:
        if needs_forge and run.settings.land is Land.PR:
            raise
        operator.warn(f"GitHub will not be told: {error}")
        forge = None
    checkout = UserCheckout(wiring.git.root)
    return Ports(
        git=checkout,
        checkout=checkout,
        store=store,
        runner=wiring.runner,
        operator=operator,
        clock=SystemClock(),
        references=wiring.references,
        forge=forge,
        remote=wiring.remote,
        board=_board(run),
    )


def _board(run: Run) -> Board | None:
    if run.task_folder is None:
        return None
    from parallel_issues.sources.task_files.board import TaskBoard

    return TaskBoard(Path(run.task_folder), run.id)


def _detach(store: Store, run_id: str, terminal: Terminal) -> None:
    terminal.say(
        "\nDetached. Running agents carry on, but nothing starts or lands until you resume.\n"
        f"  Go on:  parallel-issues resume {run_id}\n"
        f"  End it: parallel-issues cancel {run_id}"
    )
    if terminal.json:
        snapshot = query.load(store, run_id)
        print_json(run_json(replace(snapshot, run=replace(snapshot.run, state=RunState.PAUSED, reason="detached"))))
