"""Asking whether a plan may run, and changing it on request."""

import shlex
from itertools import dropwhile

from rich.text import Text

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.layout import Hanging, sentence
from parallel_issues.cli.views.plan import show_plan
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.task import Plan
from parallel_issues.planning import adjust
from parallel_issues.planning.names import key_names
from parallel_issues.runs.plan_maker import Complete, Replan, Resolve

_COMMANDS = {
    "drop": ("drop TASK...", "leave tasks out"),
    "move": ("move TASK WAVE", "put a task in another wave"),
    "file": ("file TASK PATH...", "add files, folders or globs"),
    "depends": ("depends TASK OTHER...", "make a task wait for others"),
}
_ALIASES = {"files": "file", "depend": "depends"}
_FILLERS = {"move": ("to", "wave"), "depends": ("on", "and"), "drop": ("and",)}


class _NotACommand(UserError):
    """The line may be feedback in words, such as "move the tests into their own task"."""


class TerminalPrompter(Terminal):
    def show_plan(self, plan: Plan, settings: Settings) -> None:
        show_plan(self, plan, settings)

    def approve(
        self, plan: Plan, settings: Settings, resolve: Resolve, revise: Replan | None, complete: Complete
    ) -> Plan | None:
        entries = [*_COMMANDS.values(), ("help", "show this again"), ("done", "go back to the question")]
        if revise:
            entries.append(("anything else", "feedback, to plan again"))
        help_text = "\n".join(f"  {usage:<23}{meaning}" for usage, meaning in entries)
        while (answer := self.choose("Run this plan?", ("Yes", "Adjust", "Cancel"), "Cancel", insist=True)) == "Adjust":
            self.say(help_text)
            while (line := self.ask("adjust>")).casefold() not in ("", "done"):
                if line.casefold() in ("help", "?"):
                    self.say(help_text)
                    continue
                try:
                    plan = complete(_adjusted(plan, line, resolve, revise))
                except UserError as error:
                    self.console.print(Hanging(Text("Not changed. ", "bold yellow"), sentence(str(error))))
                else:
                    self.show_plan(plan, settings)
        return plan if answer == "Yes" else None


def _adjusted(plan: Plan, line: str, resolve: Resolve, revise: Replan | None) -> Plan:
    try:
        changed = _apply_command(plan, line, resolve)
    except _NotACommand:
        if revise is None:
            raise
        changed = revise(plan, line)
    if not changed.tasks:
        raise UserError("That would leave nothing to run. Answer done, then Cancel, to stop.")
    return changed


def _apply_command(plan: Plan, line: str, resolve: Resolve) -> Plan:
    verb, *rest = line.split(maxsplit=1)
    verb = _ALIASES.get(verb.casefold(), verb.casefold())
    if verb not in _COMMANDS:
        raise _NotACommand(f"'{verb}' is no command. Use {', '.join(_COMMANDS)}, help or done.")
    usage = _NotACommand(f"Write it as: {_COMMANDS[verb][0]}. Put quotes round a name with spaces.")
    try:
        words = _without_fillers(plan, verb, _split("".join(rest), "" if verb == "file" else ","))
    except ValueError:
        raise usage from None
    match verb, words:
        case "drop", [_, *_]:
            for key in [_key(plan, word) for word in words]:
                # Dropping a task may have taken its dependants along.
                plan = adjust.drop(plan, key) if key in plan.by_key else plan
        case "move", [task, wave] if wave.isdecimal() and len(wave) < 10:
            plan = adjust.move(plan, _key(plan, task), int(wave))
        case "file", [task, _, *_]:
            plan = adjust.add_claims(plan, _key(plan, task), resolve(words[1:]))
        case "depends", [task, _, *_]:
            for other in [_key(plan, word) for word in words[1:]]:
                plan = adjust.add_dependency(plan, _key(plan, task), other)
        case _:
            raise usage
    return plan


def _split(text: str, separators: str) -> list[str]:
    """As a shell would, and also at `separators` and at any other kind of space outside quotes."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace = separators + "".join(set(filter(str.isspace, text)))
    lexer.whitespace_split, lexer.commenters = True, ""
    return list(lexer)


def _without_fillers(plan: Plan, verb: str, words: list[str]) -> list[str]:
    """A task or a file may have a filler's name. Its place in the command tells them apart."""
    fillers = {"task", *_FILLERS.get(verb, ())}
    idle = fillers - {key.casefold() for key in plan.by_key}
    words = list(dropwhile(lambda word: word.casefold() in idle, words))
    if verb == "file":
        return words
    if verb == "depends" and len(words) > 2 and words[1].casefold() == "on":
        del words[1]
    return words[:1] + [word for word in words[1:] if word.casefold() not in (fillers if verb == "move" else idle)]


def _key(plan: Plan, word: str) -> str:
    if word in plan.by_key:
        return word
    for task in plan.tasks:
        if word.casefold().removeprefix("#") in (task.key.casefold(), str(task.issue or task.key)):
            return task.key
    # A wrong number is a slip, and not worth an agent's time.
    error = UserError if word.removeprefix("#").isdigit() else _NotACommand
    raise error(f"'{word}' is not in this plan, which has {key_names(plan, plan.by_key, 12)}.")
