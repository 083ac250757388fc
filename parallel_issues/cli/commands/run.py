"""`run`: planning work, and seeing it through."""

from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.options import AGENTS, LANDING, LIMITS, PLAN, WORK, Text, Texts, option, switch

CLUSTER = "Several machines"


def run(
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
    repo: o.Repo = None,
    no_route: o.NoRoute = False,
    file_issues: Annotated[bool, switch("--file-issues", "File the units of --describe.", WORK)] = False,
    panes: Annotated[Text, option("--panes", "N", "Agents at a time (4).", PLAN)] = None,
    rolling: Annotated[bool, switch("--rolling", "Start each task as soon as it can.", PLAN)] = False,
    max: Annotated[Text, option("--max", "N", "The same as --rolling --panes N.", PLAN)] = None,
    take: o.Take = None,
    unknown: o.IfUnknown = None,
    owned: Annotated[Texts, option("--owned", "PATH", "A shared file with one owner.", PLAN)] = None,
    plan_dir: Annotated[Text, option("--plan-dir", "DIR", "For the plan document (docs/plans).", PLAN)] = None,
    dry_run: Annotated[bool, switch("--dry-run", "Write and show the plan, then stop.", PLAN)] = False,
    yes: o.Yes = False,
    base: Annotated[Text, option("--base", "BRANCH", "Where work starts (the default branch).", LANDING)] = None,
    into: Annotated[Text, option("--into", "BRANCH", "Where work lands; created if missing.", LANDING)] = None,
    land: o.Landing = None,
    push_to: o.PushTo = None,
    draft: Annotated[bool, switch("--draft", "Pull requests are drafts until they are merged.", LANDING)] = False,
    merge: o.Merge = None,
    watch: o.Watch = False,
    stack: o.Stacked = False,
    check: Annotated[Text, option("--check", "CMD", "Must pass, alone and on the merged result.", LANDING)] = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    model: Annotated[Text, option("--model", "NAME", "The model that builds every task.", AGENTS)] = None,
    reviewer: Annotated[Text, option("--reviewer", "NAME", "The agent for second opinions.", AGENTS, o.agents)] = None,
    skill: Annotated[Text, option("--skill", "NAME", "A skill for the agent to use.", AGENTS)] = None,
    no_auto_approve: Annotated[bool, switch("--no-auto-approve", "Agents ask in their panes.", AGENTS)] = False,
    sandbox: o.Sandbox = False,
    full_power: Annotated[bool, switch("--full-power", "A full crew on every task.", AGENTS)] = False,
    timeout: Annotated[Text, option("--timeout", "TIME", "For each attempt (60m).", LIMITS)] = None,
    stall: Annotated[Text, option("--stall", "TIME", "For an agent with no sign of life (10m).", LIMITS)] = None,
    ci_timeout: Annotated[Text, option("--ci-timeout", "TIME", "For each wait on the forge (60m).", LIMITS)] = None,
    budget: o.Budget = None,
    temporal: Annotated[Text, option("--temporal", "HOST:PORT", "Run agents on a cluster's workers.", CLUSTER)] = None,
    temporal_insecure: Annotated[
        bool, switch("--temporal-insecure", "Allow plain text beyond loopback.", CLUSTER)
    ] = False,
    lease: Annotated[Text, option("--lease", "TIME", "How long a worker may stay away (30s).", CLUSTER)] = None,
    json: o.Json = False,
) -> int:
    """Plan issues into waves, run an agent on each, and land the results."""
    from parallel_issues.cli.foreground import start
    from parallel_issues.runs.chosen_work import split_options

    work, given = split_options(o.given(**context.params), sets_panes=bool(panes or max))
    return start(work, given)
