"""The values that Tab offers. Where there is no checkout or no sound store, it offers none."""

from contextlib import suppress

import typer

from parallel_issues.agents.registry import BUILT_IN
from parallel_issues.errors import UserError
from parallel_issues.runs.query import find_run, open_repository
from parallel_issues.system.store import Store


def agents() -> list[str]:
    return list(BUILT_IN)


def run_ids() -> list[str]:
    with suppress(UserError, OSError):
        return _store().ids()
    return []


def task_keys(context: typer.Context) -> list[str]:
    """Of the run that the command line names so far, or else of the latest."""
    with suppress(UserError, OSError):
        store = _store()
        return list(store.plan(find_run(store, context.params.get("run"))).by_key)
    return []


def runs_and_tasks(context: typer.Context) -> list[str]:
    return run_ids() + task_keys(context)


def _store() -> Store:
    return open_repository(lambda warning: None)[1]
