"""Every check of a checkout's set-up."""

from collections.abc import Iterator, Mapping

from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Land
from parallel_issues.errors import UserError
from parallel_issues.forges.github.address import locate
from parallel_issues.runs import preflight
from parallel_issues.runs.orchestrators import stopped_notices
from parallel_issues.runs.preflight import Diagnosis, Health
from parallel_issues.runs.query import Unreadable, all_runs
from parallel_issues.runs.services import Services
from parallel_issues.structs import replace
from parallel_issues.system.crews import load_crews
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import counted


def diagnose(git: Git, store: Store, flags: Mapping[str, object]) -> Iterator[Diagnosis]:
    settings = load_settings(git.root, flags)
    land = settings.land or (Land.PR if locate(git, settings.repo) else Land.LOCAL)
    # A server that is down is a finding here, and not worth a long wait.
    services = Services(git, replace(settings, land=land, ci_timeout=5), "doctor")
    load_crews(git.root)
    yield from preflight.machine(services)
    overrides = [f"with your own {name}" for name in services.references.overrides]
    yield Diagnosis("settings", Health.OK, ", ".join(["valid", *overrides]))
    yield from preflight.configuration(git)
    yield from preflight.branch_names(services)
    yield from _store(store)
    if settings.reviewer:
        yield preflight.agent(services, "reviewer", settings.reviewer)
    if land is Land.PR:
        yield from preflight.github(services)
    else:
        yield Diagnosis("GitHub", Health.OK, "not used: work lands locally")


def _store(store: Store) -> Iterator[Diagnosis]:
    for notice in stopped_notices(store):
        yield Diagnosis("store", Health.WARNING, notice)
    try:
        store.verify_file()
        runs = list(all_runs(store))
    except (OSError, UserError) as error:
        yield Diagnosis("store", Health.PROBLEM, str(error))
        return
    damaged = [found for found in runs if isinstance(found, Unreadable)]
    for found in damaged:
        yield Diagnosis("store", Health.WARNING, str(found.error))
    if not damaged:
        yield Diagnosis("store", Health.OK, counted(len(runs), "run"))
