"""`add`: more work for a run."""

from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.options import Text, option, switch


def add(
    context: typer.Context,
    words: o.Words = None,
    parent: o.Parent = None,
    labels: o.Labels = None,
    milestone: o.Milestone = None,
    all_ready: o.AllReady = False,
    issues: o.Issues = None,
    tasks: o.TaskFiles = None,
    punch_list: o.PunchList = None,
    describe: o.Describe = None,
    plan: o.SavedPlan = None,
    no_route: o.NoRoute = False,
    take: o.Take = None,
    unknown: o.IfUnknown = None,
    run: Annotated[Text, option("--run", "RUN", "The latest run by default.", tab=o.run_ids)] = None,
    dry_run: Annotated[bool, switch("--dry-run", "Show the plan, then stop.", o.PLAN)] = False,
    yes: o.Yes = False,
    json: o.Json = False,
) -> None:
    """Plan more work into a run, live or paused."""
    from parallel_issues.cli.revising import add_work
    from parallel_issues.runs.chosen_work import split_options

    work, given = split_options(o.given(**context.params))
    add_work(work, given.pop("run", None), given)
