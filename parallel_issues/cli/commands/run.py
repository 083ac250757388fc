"""`parallel-issues [run]`: plan the work, and see it through."""

from typing import Annotated

import typer

from parallel_issues.cli import completion
from parallel_issues.cli import options as o
from parallel_issues.cli.options import AGENTS, LANDING, LIMITS, PLAN, WORK, option
from parallel_issues.config.settings import Unknown

Text = str | None
CLUSTER = "Several machines"


def run(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="ISSUES", help="Numbers, ranges, URLs, or names of task files.")
    ] = None,
    parent: Annotated[Text, option("--parent", "N", "An issue's sub-issues and task list.", WORK)] = None,
    labels: Annotated[list[str] | None, option("--label", "L", "Open issues with this label.", WORK)] = None,
    milestone: Annotated[Text, option("--milestone", "M", "Open issues in this milestone.", WORK)] = None,
    all_ready: Annotated[bool, option("--all-ready", None, "All that have no unmet dependency.", WORK)] = False,
    issues: Annotated[Text, option("--issues", "FILE|-", "Issues from `gh issue list --json`.", WORK)] = None,
    tasks: Annotated[Text, option("--tasks", "DIR", "Markdown task files.", WORK)] = None,
    punch_list: Annotated[Text, option("--list", "FILE|-", "A pasted list.", WORK)] = None,
    describe: Annotated[Text, option("--describe", "TEXT", "A job for an agent to split up.", WORK)] = None,
    plan: Annotated[Text, option("--plan", "FILE", "A plan saved by --dry-run --json.", WORK)] = None,
    repo: o.Repo = None,
    no_route: Annotated[bool, option("--no-route", None, "Keep list items that look too big.", WORK)] = False,
    file_issues: Annotated[bool, option("--file-issues", None, "File the units of --describe.", WORK)] = False,
    panes: Annotated[Text, option("--panes", "N", "Agents at a time (4).", PLAN)] = None,
    rolling: Annotated[bool, option("--rolling", None, "Start each task as soon as it can.", PLAN)] = False,
    max: Annotated[Text, option("--max", "N", "The same as --rolling --panes N.", PLAN)] = None,
    take: Annotated[Text, option("--take", "N", "Only N ready tasks with no file in common.", PLAN)] = None,
    unknown: Annotated[
        Text, option("--unknown", "HOW", "No file named: predict, scout, alone, skip.", PLAN, lambda: list(Unknown))
    ] = None,
    owned: Annotated[list[str] | None, option("--owned", "PATH", "A shared file with one owner.", PLAN)] = None,
    dry_run: Annotated[bool, option("--dry-run", None, "Write and show the plan, then stop.", PLAN)] = False,
    yes: Annotated[bool, option("--yes -y", None, "Approve the plan. This merges nothing by itself.", PLAN)] = False,
    base: Annotated[Text, option("--base", "BRANCH", "Where work starts (the default branch).", LANDING)] = None,
    into: Annotated[Text, option("--into", "BRANCH", "Where work lands; created if missing.", LANDING)] = None,
    land: o.Landing = None,
    merge: o.Merge = None,
    check: Annotated[Text, option("--check", "CMD", "Must pass, alone and on the merged result.", LANDING)] = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    reviewer: Annotated[
        Text, option("--reviewer", "NAME", "The agent for second opinions.", AGENTS, completion.agents)
    ] = None,
    skill: Annotated[Text, option("--skill", "NAME", "A skill for the agent to use.", AGENTS)] = None,
    no_auto_approve: Annotated[bool, option("--no-auto-approve", None, "Agents ask in their panes.", AGENTS)] = False,
    full_power: Annotated[bool, option("--full-power", None, "A full crew on every task.", AGENTS)] = False,
    timeout: Annotated[Text, option("--timeout", "TIME", "For each attempt (60m).", LIMITS)] = None,
    stall: Annotated[Text, option("--stall", "TIME", "For an agent with no sign of life (10m).", LIMITS)] = None,
    ci_timeout: Annotated[Text, option("--ci-timeout", "TIME", "For each wait on GitHub (60m).", LIMITS)] = None,
    budget: o.Budget = None,
    temporal: Annotated[Text, option("--temporal", "HOST:PORT", "Run agents on a cluster's workers.", CLUSTER)] = None,
    temporal_insecure: Annotated[
        bool, option("--temporal-insecure", None, "Allow plain text beyond loopback.", CLUSTER)
    ] = False,
    lease: Annotated[Text, option("--lease", "TIME", "How long a worker may stay away (30s).", CLUSTER)] = None,
    json: o.Json = False,
) -> None:
    """Plan issues into waves, run an agent on each, and land the results."""
    from parallel_issues.cli.foreground import start
    from parallel_issues.runs.chosen_work import ChosenWork

    given = o.given(**context.params)
    work = {name: given.pop(name) for name in ChosenWork.__struct_fields__ if name in given}
    raise typer.Exit(start(ChosenWork(**work, sets_panes=bool(panes or max)), given))
