"""The commands. Each is a function of the same name in its own file, loaded only when it is needed."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import cast

import typer
from typer.core import TyperCommand

from parallel_issues.cli.help import PROGRAM, GroupedHelp, overview
from parallel_issues.errors import UserError

COMMANDS = ("run", "status", "list", "attach", "logs", "resume", "cancel", "clean", "doctor", "init", "demo", "worker")
_OTHER_NAMES = {"ls": "list", "stop": "cancel", "abort": "cancel", "kill": "cancel", "continue": "resume"}
_PASTED_OPTION = re.compile(r"[–—]-?([a-z][a-z-]*)")  # a word processor makes a dash of two hyphens


def dispatch(arguments: Sequence[str]) -> None:
    match [f"--{pasted[1]}" if (pasted := _PASTED_OPTION.fullmatch(word)) else word for word in arguments]:
        case ["help" | "--help" | "-h", name, *_] if name in COMMANDS:
            _invoke(name, ["--help"])
        case [] | ["help" | "--help" | "-h" | "-help" | "-?", *_]:
            print(overview({name: load(name) for name in COMMANDS}))
        case ["--version", *_] | ["version" | "-V" | "-v"]:
            from importlib.metadata import version

            print(f"{PROGRAM} {version(PROGRAM)}")
        case ["--show-completion" | "--install-completion" as flag, *shell]:
            from parallel_issues.cli import completion

            print(completion.script(shell) if flag == "--show-completion" else completion.install(shell))
        case ["--complete", *words]:
            from parallel_issues.cli import completion

            print(completion.complete(words or [""], COMMANDS, load), end="")
        case [name, *rest] if name in COMMANDS:
            _invoke(name, rest)
        case ["--json", name, *rest] if name in COMMANDS and not _names_task_files(rest):
            _invoke(name, ["--json", *rest])
        case words:
            _refuse_unknown_command(words)
            _invoke("run", words)


def load(name: str) -> TyperCommand:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    function = getattr(import_module(f"parallel_issues.cli.{name}"), "list_" if name == "list" else name)
    app.command(name, cls=GroupedHelp, context_settings={"help_option_names": ["--help", "-h"]})(function)
    return cast(TyperCommand, typer.main.get_command(app))


def _invoke(name: str, arguments: list[str]) -> None:
    load(name).main(arguments, prog_name=f"{PROGRAM} {name}")


def _names_task_files(words: Sequence[str]) -> bool:
    return any(word.partition("=")[0] == "--tasks" for word in words)


def _refuse_unknown_command(words: Sequence[str]) -> None:
    if not words[0].isalpha() or _names_task_files(words):
        return
    from difflib import get_close_matches

    typed = words[0].lower()
    if near := _OTHER_NAMES.get(typed) or next(iter(get_close_matches(typed, (*COMMANDS, "help"), 1, 0.65)), None):
        raise UserError(f"There is no command `{words[0]}`. Did you mean `{PROGRAM} {near}`?")
    raise UserError(
        f"`{words[0][:60]}` is neither a command nor an issue's number. The commands are {', '.join(COMMANDS)}. "
        'To hand over a job in words, give --describe "TEXT".'
    )
