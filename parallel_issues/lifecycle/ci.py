"""The CI gate: whether a pull request is green on exactly the commit that we pushed."""

from parallel_issues.config.settings import Settings
from parallel_issues.model.forge import Check, CheckState, Pull
from parallel_issues.structs import Struct
from parallel_issues.text import listing


class Expectation(Struct, frozen=True):
    required: frozenset[str] = frozenset()  # must pass, however long they take to appear
    usual: frozenset[str] = frozenset()  # seen on this run's other pull requests, so worth a short wait
    has_ci: bool = False


class Green(Struct, frozen=True):
    pass


class NoCI(Struct, frozen=True):
    pass


class Red(Struct, frozen=True):
    failed: tuple[Check, ...]


class Pending(Struct, frozen=True):
    reason: str
    settles_in: float | None = None  # it turns out well after this long, if nothing changes


def judge(
    pull: Pull, head: str, expected: Expectation, settings: Settings, *, waited: float, steady: float
) -> Green | NoCI | Red | Pending:
    """`waited` counts from the push, and `steady` from the last change in the checks."""
    if pull.head != head or pull.checked not in (head, None) or (pull.checks and pull.checked is None):
        return Pending("GitHub to show the pushed commit")
    if failed := tuple(check for check in pull.checks if check.state is CheckState.FAILED):
        return Red(failed)
    if running := [check.name for check in pull.checks if check.state is CheckState.PENDING]:
        return Pending(f"CI ({listing(running, 3)})")
    names = {check.name for check in pull.checks}
    if missing := (expected.required | pull.required_checks) - names:
        return Pending(f"required checks that have not appeared ({listing(sorted(missing), 3)})")
    if pull.workflows_pending:
        return Pending("a workflow that has not finished")

    # Both pauses end within the time limit, so that a short limit cannot turn a good result into a hold.
    grace = min(settings.ci_grace, settings.ci_timeout / 2) - waited
    if not names:
        if expected.has_ci:
            return Pending("CI, which has reported no check")
        return Pending("any CI to appear", grace) if grace > 0 else NoCI()
    settle = min(settings.ci_settle, settings.ci_timeout / 2) - steady
    left = max(settle, grace if expected.usual - names else 0)
    return Pending("slower checks to appear", left) if left > 0 else Green()
