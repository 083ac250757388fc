"""`resume`: going on with a run."""

from functools import partial
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.options import LANDING, Text, Texts, option, switch
from parallel_issues.errors import UserError
from parallel_issues.runs import query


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
