"""Changing a run from this terminal: adding work, and reading its settings and text again."""

from collections.abc import Collection, Mapping

import typer
from rich.text import Text

from parallel_issues.cli.approval import TerminalPrompter
from parallel_issues.cli.operator import TerminalOperator
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.layout import heading
from parallel_issues.cli.views.plan import show_plan
from parallel_issues.config.file import with_flags
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.run import Revision, Run
from parallel_issues.model.task import Plan
from parallel_issues.planning.names import key_names
from parallel_issues.render.changes import settings_changes, task_changes
from parallel_issues.render.plan import plan_json
from parallel_issues.runs import query, revising
from parallel_issues.runs.add import Addition
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.control import RunControl
from parallel_issues.runs.reload import reloaded
from parallel_issues.structs import replace
from parallel_issues.text import printable

_STYLES = {"+": "green", "-": "red"}


class _AdditionPrompter(TerminalPrompter):
    earlier: Collection[str] = ()

    def show_plan(self, plan: Plan, settings: Settings) -> None:
        show_plan(self, plan, settings, self.earlier)


def add_work(work: ChosenWork, run: str | None, flags: Mapping[str, object]) -> None:
    operator = TerminalOperator(bool(flags.get("json")))
    git, store = query.open_repository(operator.warn)
    run_id = query.find_run(store, run)
    control = RunControl(git, store, run_id, operator, operator.say)
    revising.apply(control)
    stored = store.run(run_id)
    settings = with_flags(replace(stored.settings, yes=_is_always_yes(stored), take=None), flags)
    terminal = _AdditionPrompter(operator.json, git.root)
    addition = Addition(control, work, settings, terminal)
    terminal.earlier = addition.snapshot.plan.by_key
    if addition.propose():
        addition.record()
        names = key_names(addition.plan, [task.key for task in addition.tasks], 20)
        after = (
            "It takes them up in turn." if store.is_live(run_id) else f"Go on with `parallel-issues resume {run_id}`."
        )
        terminal.say(f"Added {names} to run {run_id}. {after}")
    elif not settings.dry_run:
        terminal.say("Cancelled. Nothing was added." if addition.tasks else "There is nothing to add.")
    terminal.print_json(plan_json(addition.plan) if settings.dry_run else query.as_json(query.load(store, run_id)))


def approved_reload(control: RunControl, terminal: Terminal, check: str | None, *, yes: bool) -> Revision:
    """Shows what has changed. Ends the command if the answer is no."""
    revising.apply(control)
    snapshot = query.load(control.store, control.run_id)
    revision = reloaded(control.services(snapshot.run), snapshot, check, terminal.warn)
    if not (revision.changed or revision.tasks):
        terminal.say("Nothing has changed in the settings or in the tasks' text.")
        return revision
    for title, lines in [*settings_changes(snapshot.run.settings, revision), *task_changes(snapshot, revision)]:
        terminal.console.print(heading(printable(title)))
        for line in lines:
            terminal.console.print(Text(f"  {printable(line)}", _STYLES.get(line[:1], "")), soft_wrap=True)
    terminal.say("")
    yes = yes or _is_always_yes(snapshot.run)
    if not (yes or terminal.interactive):
        raise UserError("There is no terminal on which to approve these changes. Give --yes to approve them.")
    if yes or terminal.confirm("Go on with these changes?"):
        return revision
    terminal.say("Cancelled. Nothing was changed.")
    terminal.print_json(query.as_json(snapshot))
    raise typer.Exit


def _is_always_yes(run: Run) -> bool:
    """The run's --yes approved only its own plan, where `yes = true` in the file is for every plan."""
    return run.settings.yes and run.flags is not None and "yes" not in run.flags
