"""`clean`: removing old runs."""

from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.config.values import parse_duration
from parallel_issues.errors import UserError
from parallel_issues.runs import query


def clean(
    run: Annotated[o.Text, o.argument("RUN", "A whole id: only that run, whatever its age.", o.run_ids)] = None,
    older_than: Annotated[str, o.option("--older-than", "TIME", "Runs that ended this long ago (30d).")] = "30d",
    dry_run: Annotated[bool, o.switch("--dry-run", "Only say what would go.")] = False,
) -> None:
    """Remove old runs. Unfinished runs and work that has not landed stay."""
    from parallel_issues.runs.clean import Cleaner

    terminal = Terminal()
    git, store = query.open_repository(terminal.warn)
    cleaner = Cleaner(git, store, terminal.warn, dry_run)
    seconds = parse_duration(older_than, "--older-than")
    if run is None:
        terminal.say("\n".join(cleaner.older_than(seconds)) or f"No run ended more than {older_than} ago.")
    elif run in store.ids():
        terminal.say(cleaner.remove(run))
    else:  # not by a part of its id, or `clean 7d` could remove a run
        raise UserError(f"There is no run {run!r}. Give a whole id from `parallel-issues list`, or --older-than TIME.")
