"""`worker`: lend this machine's panes to runs on a Temporal cluster."""

from parallel_issues.errors import UserError


def worker() -> None:
    """Run attempts for a Temporal cluster on this machine."""
    raise UserError("Workers are not available yet.")
