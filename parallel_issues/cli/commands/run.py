"""`run`, `resume` and `cancel`: the commands that steer a run."""

from functools import partial
from typing import Annotated

import typer

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.options import AGENTS, LANDING, LIMITS, PLAN, WORK, Text, Texts, option, switch
from parallel_issues.errors import ATTENTION, UserError
from parallel_issues.runs import query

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


def resume(
    run: o.RunName = None,
    retry: Annotated[Texts, o.task_option("--retry", "Give a failed, held or cancelled task a new try.")] = None,
    fresh: Annotated[bool, switch("--fresh", "With --retry: start from the base, in a new conversation.")] = False,
    accept: Annotated[
        Texts, o.task_option("--accept", "Give a held task leave to go on as it is. The check and CI still apply.")
    ] = None,
    merge: o.Merge = None,
    watch: o.Watch = False,
    no_watch: Annotated[bool, switch("--no-watch", "End when only people are waited for.", LANDING)] = False,
    stack: o.Stacked = False,
    budget: o.Budget = None,
    check: Annotated[Text, option("--check", "CMD", "Replace the check, and prove finished work again.")] = None,
    reload: Annotated[bool, switch("--reload", "Read the settings and the issues' text again.")] = False,
    yes: Annotated[bool, switch("--yes -y", "Approve what --reload finds.")] = False,
    json: o.Json = False,
) -> int | None:
    """Go on with a run, with the options that it had."""
    from parallel_issues.cli.foreground import follow
    from parallel_issues.cli.revising import approved_reload
    from parallel_issues.runs.control import RunControl
    from parallel_issues.runs.revising import new_check
    from parallel_issues.runs.steering import close_killed_open

    if watch and no_watch:
        raise UserError("--watch and --no-watch disagree. Keep one of the two.")
    terminal = TerminalOperator(json)
    git, store = query.open_repository(terminal.warn)
    run_id = query.find_run(store, run)
    control = RunControl(git, store, run_id, terminal, terminal.say)
    revision = new_check(store.run(run_id), check) if check is not None else None
    if reload:
        revision = approved_reload(control, terminal, check, yes=yes)
    for name in (*(retry or ()), *(accept or ())):
        close_killed_open(control, name)
    status = control.resume(
        partial(follow, store=store, json=json),
        retry or (),
        accept or (),
        merge,
        budget,
        watch=watch or (False if no_watch else None),
        fresh=fresh,
        stack=stack,
        revision=revision,
    )
    if status is None:
        terminal.say(f"Run {run_id} has taken that up. Follow it with `parallel-issues status {run_id} --watch`.")
        terminal.print_json(query.as_json(query.load(store, run_id)))
    return status


def cancel(
    run: o.RunName = None, task: Annotated[Texts, o.task_option("--task", "Only this task; the others go on.")] = None
) -> int:
    """End a run or a task. Its work is kept on a branch."""
    from parallel_issues.runs.control import RunControl

    terminal = TerminalOperator()
    git, store = query.open_repository(terminal.warn)
    control = RunControl(git, store, query.find_run(store, run), terminal, terminal.say)
    return 0 if control.cancel(task or ()) else ATTENTION
