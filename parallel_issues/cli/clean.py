"""`parallel-issues clean`."""

from typing import Annotated

from parallel_issues.cli import options as o


def clean(
    older_than: Annotated[str, o.option("--older-than", "TIME", "Runs that ended this long ago (30d).")] = "30d",
    dry_run: Annotated[bool, o.option("--dry-run", None, "Only say what would go.")] = False,
) -> None:
    """Remove old runs. Unfinished runs and work that has not landed stay."""
    import time

    from parallel_issues.cli.terminal import Terminal
    from parallel_issues.cli.wiring import Wiring, here
    from parallel_issues.config.settings import Settings
    from parallel_issues.config.values import parse_duration
    from parallel_issues.engine.cleaning import clean_runs

    git, store = here()
    cutoff = time.time() - parse_duration(older_than, "--older-than")

    def sweep(run_id: str) -> list[str]:
        return [str(path) for path in Wiring(git, Settings(), run_id).runner.remove_leftovers(dry_run)]

    lines = list(clean_runs(git, store, cutoff, sweep, dry_run=dry_run))
    Terminal().say("\n".join(lines) or f"No run ended more than {older_than} ago.")
