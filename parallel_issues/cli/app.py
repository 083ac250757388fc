"""The commands. Each is a function of the same name in its own file, loaded only when it is needed."""

import os
from collections.abc import Sequence
from importlib import import_module

import typer

PROGRAM = "parallel-issues"
COMMANDS = ("run", "status", "list", "attach", "logs", "resume", "cancel", "clean", "doctor", "init", "demo", "worker")
_OWN_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")


def dispatch(arguments: Sequence[str]) -> None:
    first = arguments[0] if arguments else "--help"
    if first == "--version":
        from importlib.metadata import version

        print(f"{PROGRAM} {version(PROGRAM)}")
        return
    whole = first in _OWN_OPTIONS or "_PARALLEL_ISSUES_COMPLETE" in os.environ
    if not whole and first not in COMMANDS:
        arguments = ["run", *arguments]
    app = typer.Typer(
        add_completion=whole,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )
    app.callback()(lambda: None)
    for name in COMMANDS if whole else arguments[:1]:
        app.command(name)(getattr(import_module(f"parallel_issues.cli.{name}"), "list_" if name == "list" else name))
    app(args=list(arguments or ["--help"]), prog_name=PROGRAM)
