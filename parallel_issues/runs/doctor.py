"""`doctor`: every check that a run makes before it starts, and some that only warn."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Land
from parallel_issues.errors import Outage, UserError
from parallel_issues.forges.drivers import DRIVERS
from parallel_issues.model.task import Task
from parallel_issues.runs import conventions, forks, plan_warnings, preflight, query
from parallel_issues.runs.merge_rules import rule_warnings
from parallel_issues.runs.preflight import OK, WARNING, Diagnosis
from parallel_issues.runs.services import Services
from parallel_issues.structs import replace
from parallel_issues.system.git import Git
from parallel_issues.system.references import load_crews
from parallel_issues.system.store import Store
from parallel_issues.text import counted


def diagnose(git: Git, store: Store, flags: Mapping[str, object]) -> Iterator[Diagnosis]:
    settings = load_settings(git.root, flags)
    land = settings.land or (Land.PR if DRIVERS[settings.forge].locate(git, settings.repo) else Land.LOCAL)
    # A server that is down is a finding here, and not worth a long wait.
    services = Services(git, replace(settings, land=land, ci_timeout=5), "doctor")
    if land is Land.PR:
        with suppress(Outage):  # the check of the token reports it
            services = Services(git, forks.with_upstream(services), "doctor")
    load_crews(git.root)
    yield from preflight.machine(services)
    if not settings.sandbox:
        yield from preflight.sandbox(git, settings)
    overrides = [f"with your own {name}" for name in services.references.overrides]
    yield Diagnosis("settings", OK, ", ".join(["valid", *overrides]))
    yield from preflight.configuration(git)
    yield from (Diagnosis("environment", WARNING, text) for text in plan_warnings.of_environment(git, settings))
    yield from preflight.branch_names(services)
    yield from _example_branch(services)
    yield from preflight.guarded("store", _store(store), OSError)
    if settings.reviewer:
        yield preflight.agent(services, "reviewer", settings.reviewer)
    yield from _forge(services, land_was_set=settings.land is not None)


def _forge(services: Services, *, land_was_set: bool) -> Iterator[Diagnosis]:
    settings = services.settings
    if settings.land is Land.PR:
        yield from preflight.forge(services)
        with suppress(UserError, Outage):  # the check of the token reports these
            branch = settings.into or settings.base or services.tracker.repository().default_branch
            yield from (Diagnosis("rules", WARNING, text) for text in rule_warnings(services, branch).lines)
    elif not land_was_set and (mistake := preflight.wrong_forge(services)):
        yield Diagnosis("forge", WARNING, mistake)
    else:
        yield Diagnosis(settings.forge.label, OK, "not used: work lands locally")


def _example_branch(services: Services) -> Iterator[Diagnosis]:
    """Only a warning, since a real task's key and title may pass where these do not."""
    with suppress(Outage, UserError):  # the checks of the token and of push rights report these
        if problem := conventions.branch_problem(services, Task("1", "An example")):
            yield Diagnosis("branches", WARNING, problem)


def _store(store: Store) -> Iterator[Diagnosis]:
    yield from (Diagnosis("store", WARNING, notice) for notice in query.stopped_notices(store))
    store.verify_file()
    runs = list(query.all_runs(store))
    damaged = [Diagnosis("store", WARNING, str(found.error)) for found in runs if isinstance(found, query.Unreadable)]
    yield from damaged or [Diagnosis("store", OK, counted(len(runs), "run"))]
