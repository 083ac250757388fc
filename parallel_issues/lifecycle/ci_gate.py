"""The CI gate: whether a pull request is green on exactly the commit that we pushed."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.events import ExpectedCi
from parallel_issues.model.forge import Check, CheckState, Pull
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.structs import Struct, replace

NEWER_RUN_LAG = 15  # seconds between the cancelling of a run and the sight of the one that replaces it


class Green(Struct, frozen=True):
    """Every check has passed, or there is none and none is expected."""


class Red(Struct, frozen=True):
    failed: tuple[Check, ...]  # cancelled ones only if nothing else has failed


class Pending(Struct, frozen=True):
    wait: Wait
    settles_in: float | None = None  # the verdict changes after this long, even if the checks do not


def is_ignored(check: Check, patterns: Sequence[str]) -> bool:
    """A pattern names a job, or `workflow / job` as GitHub shows it. Brackets in a name need no escaping."""
    names = (check.name, f"{check.workflow} / {check.name}")
    return any(
        name == pattern or fnmatchcase(name, pattern)
        for pattern in patterns
        for name in (names if " / " in pattern else names[:1])
    )


def without_ignored(pull: Pull, patterns: Sequence[str], required: Collection[str]) -> Pull:
    needed = {*required, *pull.required_checks}
    ignored = tuple(check for check in pull.checks if check.name not in needed and is_ignored(check, patterns))
    return replace(pull, checks=tuple(check for check in pull.checks if check not in ignored), ignored=ignored)


def judge(
    pull: Pull, head: str, expected: ExpectedCi, settings: Settings, *, waited: float, steady: float
) -> Green | Red | Pending:
    """`waited` counts from the push, and `steady` from the last change in the checks."""
    if pull.head != head or pull.checked not in (head, None) or (pull.checks and pull.checked is None):
        return Pending(Wait(Awaited.PUSHED_COMMIT))
    failed = tuple(check for check in pull.checks if check.state is CheckState.FAILED)
    # `fail-fast` cancels the rest of a matrix, whose logs then say nothing of the cause.
    if causes := tuple(check for check in failed if not check.cancelled):
        return Red(causes)
    if unapproved := tuple(check.name for check in pull.checks if check.state is CheckState.UNAPPROVED):
        return Pending(Wait(Awaited.WORKFLOW_APPROVAL, unapproved))
    if running := tuple(check.name for check in pull.checks if check.state is CheckState.PENDING):
        return Pending(Wait(Awaited.RUNNING_CHECKS, running))
    if failed:
        left = min(NEWER_RUN_LAG, settings.ci_timeout / 4) - steady
        wait = Wait(Awaited.NEWER_RUN, tuple(check.name for check in failed))
        return Pending(wait, left) if left > 0 else Red(failed)
    names = {check.name for check in pull.checks}
    if missing := (expected.required | pull.required_checks) - names:
        return Pending(Wait(Awaited.REQUIRED_CHECKS, tuple(sorted(missing))))

    grace_left = grace(settings) - waited
    if not names:
        if expected.has_ci:
            return Pending(Wait(Awaited.FIRST_CHECK))
        return Pending(Wait(Awaited.ANY_CI), grace_left) if grace_left > 0 and not expected.is_ruled_out else Green()
    settle = min(settings.ci_settle, settings.ci_timeout / 2) - steady
    left = max(settle, grace_left if expected.usual - names else 0)
    return Pending(Wait(Awaited.SLOWER_CHECKS), left) if left > 0 else Green()


def grace(settings: Settings, at_least: float = 0) -> float:
    """How long a check may take to appear. It ends within the time limit, so that it cannot cause a hold."""
    return min(max(at_least, settings.ci_grace), settings.ci_timeout / 2)
