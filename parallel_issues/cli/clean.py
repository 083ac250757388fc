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
    from parallel_issues.errors import Outage, Refusal
    from parallel_issues.runners.cluster import refs
    from parallel_issues.runners.cluster.job_folder import cluster_folder
    from parallel_issues.runs.clean import clean_runs

    git, store = here()
    cutoff = time.time() - parse_duration(older_than, "--older-than")
    known = set(store.ids())

    def sweep(run_id: str) -> list[str]:
        wiring = Wiring(git, store.run(run_id).settings if run_id in known else Settings(), run_id)
        if not dry_run and cluster_folder(git, run_id).exists() and wiring.remote:
            try:
                refs.sweep(wiring.remote, run_id)
            except (Outage, Refusal) as error:
                Terminal().warn(f"Refs of run {run_id} may be left under {refs.PREFIX}/: {error}.")
        return [str(path) for path in wiring.local_runner.remove_leftovers(dry_run)]

    lines = list(clean_runs(git, store, cutoff, sweep, dry_run=dry_run))
    Terminal().say("\n".join(lines) or f"No run ended more than {older_than} ago.")
