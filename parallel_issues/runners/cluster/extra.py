"""Whether the libraries that the rest of this package imports are installed."""

from importlib.util import find_spec

from parallel_issues.errors import UserError


def require_cluster_extra() -> None:
    if not find_spec("temporalio"):
        raise UserError(
            "Running on several machines needs the extra `cluster`. Install it: pip install 'parallel-issues[cluster]'"
        )
