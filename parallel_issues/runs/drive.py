"""Putting the engine to work on a stored run. The caller holds the run's lock."""

from collections.abc import Callable
from pathlib import Path

from parallel_issues.config.settings import Land
from parallel_issues.engine.context import Ports
from parallel_issues.engine.loop import Engine
from parallel_issues.errors import UserError
from parallel_issues.model.run import Run, Snapshot
from parallel_issues.model.task import Origin
from parallel_issues.ports import Operator
from parallel_issues.runs.services import Services
from parallel_issues.sources.task_files.board import TaskBoard
from parallel_issues.system import limits
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.clock import SystemClock
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store

Drive = Callable[[Services], int]  # sees a run through, and gives the exit status


def services_of(git: Git, run: Run) -> Services:
    """The run's own checkout has its templates and the files to copy, wherever it is resumed from."""
    checkout = Path(run.checkout)
    return Services(Git(checkout) if (checkout / ".git").exists() else git, run.settings, run.id)


def drive(services: Services, store: Store, operator: Operator) -> Snapshot:
    """Until nothing more can happen without a person."""
    engine = _engine(services, store, operator, needs_forge=True)
    try:
        return engine.drive()
    except (UserError, OSError) as error:
        limit = limits.explain(error)
        return engine.break_off(UserError(limit) if limit else error)


def wind_down(services: Services, store: Store, operator: Operator) -> Snapshot:
    """Carry out cancellations. They need no token, though parent issues hear of them only with one."""
    return _engine(services, store, operator, needs_forge=False).wind_down()


def _engine(services: Services, store: Store, operator: Operator, *, needs_forge: bool) -> Engine:
    run, plan = store.run(services.run_id), store.plan(services.run_id)
    has_parents = plan.origin in (Origin.GITHUB, Origin.DESCRIPTION) and any(task.parent for task in plan.tasks)
    try:
        forge = services.forge if run.settings.land is Land.PR or has_parents else None
    except UserError as error:
        if needs_forge and run.settings.land is Land.PR:
            raise
        operator.warn(f"GitHub will not be told: {error}")
        forge = None
    checkout = UserCheckout(services.git.root)
    ports = Ports(
        git=checkout,
        checkout=checkout,
        store=store,
        runner=services.runner,
        operator=operator,
        clock=SystemClock(),
        references=services.references,
        forge=forge,
        remote=services.remote,
        board=TaskBoard(Path(run.task_folder), run.id) if run.task_folder else None,
    )
    return Engine(ports, run.id)
