"""The CI gate: whether a pull request is green on exactly the commit that we pushed."""

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.events import Expectation
from parallel_issues.model.forge import Check, CheckState, Pull
from parallel_issues.model.reasons import Awaited, Wait
from parallel_issues.structs import Struct


class Green(Struct, frozen=True):
    """Every check has passed, or there is none and none is expected."""


class Red(Struct, frozen=True):
    failed: tuple[Check, ...]


class Pending(Struct, frozen=True):
    wait: Wait
    settles_in: float | None = None  # it turns out well after this long, if nothing changes


def judge(
    pull: Pull, head: str, expected: Expectation, settings: Settings, *, waited: float, steady: float
) -> Green | Red | Pending:
    """`waited` counts from the push, and `steady` from the last change in the checks."""
    if pull.head != head or pull.checked not in (head, None) or (pull.checks and pull.checked is None):
        return Pending(Wait(Awaited.PUSHED_COMMIT))
    if failed := tuple(check for check in pull.checks if check.state is CheckState.FAILED):
        return Red(failed)
    if running := tuple(check.name for check in pull.checks if check.state is CheckState.PENDING):
        return Pending(Wait(Awaited.RUNNING_CHECKS, running))
    names = {check.name for check in pull.checks}
    if missing := (expected.required | pull.required_checks) - names:
        return Pending(Wait(Awaited.REQUIRED_CHECKS, tuple(sorted(missing))))
    if pull.workflows_pending:
        return Pending(Wait(Awaited.WORKFLOW))

    # Both pauses end within the time limit, so that a short limit cannot turn a good result into a hold.
    grace = min(settings.ci_grace, settings.ci_timeout / 2) - waited
    if not names:
        if expected.has_ci:
            return Pending(Wait(Awaited.FIRST_CHECK))
        return Pending(Wait(Awaited.ANY_CI), grace) if grace > 0 else Green()
    settle = min(settings.ci_settle, settings.ci_timeout / 2) - steady
    left = max(settle, grace if expected.usual - names else 0)
    return Pending(Wait(Awaited.SLOWER_CHECKS), left) if left > 0 else Green()
