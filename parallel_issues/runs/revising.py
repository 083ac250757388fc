"""Handing a change of its plan or settings to a run."""

from parallel_issues.config.file import with_flags
from parallel_issues.errors import UserError
from parallel_issues.model.run import Ask, Request, Revision, Run, RunState
from parallel_issues.runs.control import RunControl


def apply(run: RunControl, revision: Revision | None = None) -> None:
    """Returns once it is part of the run, as is whatever a killed command left. This starts nothing."""

    def take_over() -> None:
        engine = run.services(run.store.run(run.run_id)).engine(run.store, run.operator, needs_forge=False)
        engine.apply_requests()
        if engine.ctx.is_outdated:  # only an engine that knows the run's task folder can claim its files
            take_over()

    requests = [Request(Ask.REVISE, revision=revision)] if revision else []
    if requests or any(request.revision for _, request in run.store.requests(run.run_id)):
        run.ask(requests, lambda: False, take_over, run.operator.warn)


def new_check(run: Run, command: str) -> Revision:
    """For `resume --check`, which from then on counts as one of the run's flags."""
    refuse_if_cancelled(run)
    if run.settings.temporal:
        raise UserError("On a cluster the check cannot be replaced yet, as each worker runs the one of its own clone.")
    flags = {"check": command}
    return Revision(settings=with_flags(run.settings, flags), changed=("check",), flags=flags)


def refuse_if_cancelled(run: Run) -> None:
    if run.cancelling or run.state is RunState.CANCELLED:
        raise UserError(f"Run {run.id} is cancelled. Take a task up again with `resume --retry TASK` first.")
