"""`parallel-issues demo`: a whole run on a sample project."""


def demo() -> None:
    """See a whole run on a sample project, with no account or network."""
