"""The typer app, in which `run` is the command when none is named."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.completion import install_callback, show_callback
from typer.core import TyperArgument, TyperCommand, TyperGroup

from parallel_issues.cli.commands.add import add
from parallel_issues.cli.commands.attach import attach
from parallel_issues.cli.commands.cancel import cancel
from parallel_issues.cli.commands.clean import clean
from parallel_issues.cli.commands.demo import demo
from parallel_issues.cli.commands.diff import diff
from parallel_issues.cli.commands.doctor import doctor
from parallel_issues.cli.commands.init import init
from parallel_issues.cli.commands.list import list_runs
from parallel_issues.cli.commands.logs import logs
from parallel_issues.cli.commands.merge import merge
from parallel_issues.cli.commands.open import open_task
from parallel_issues.cli.commands.resume import resume
from parallel_issues.cli.commands.run import run
from parallel_issues.cli.commands.status import status
from parallel_issues.cli.commands.tell import tell
from parallel_issues.cli.commands.worker import worker
from parallel_issues.config.values import nearest
from parallel_issues.errors import UserError

PROGRAM = "parallel-issues"
_COMPLETION_FLAGS = {"--install-completion": install_callback, "--show-completion": show_callback}
_OTHER_NAMES = {"ls": "list", "stop": "cancel", "abort": "cancel", "kill": "cancel", "continue": "resume"}
_PASTED_OPTION = re.compile(r"[–—]-?([a-z][a-z-]*)")  # a word processor makes a dash of two hyphens


def _hide_types(params: Iterable[Any]) -> None:
    """typer shows Python's types, such as `<bool>`, beside its own flags and beside arguments, and has no setting."""
    for param in params:
        if isinstance(param, TyperArgument) or param.metavar is None:
            param.display_type_rich = lambda ctx: None


class _Subcommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types(self.get_params(ctx))
        super().format_help(ctx, formatter)


class _CommandGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [f"--{pasted[1]}" if (pasted := _PASTED_OPTION.fullmatch(word)) else word for word in args]
        if not ctx.resilient_parsing:  # as it is during completion
            words = self._usual_form(ctx, words)
        if words and words[0] not in (*self.commands, *_COMPLETION_FLAGS, "--help"):
            words = ["run", *words]
        return super().parse_args(ctx, words)

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        offers = super().shell_complete(ctx, incomplete) + self.commands["run"].shell_complete(ctx, incomplete)
        return list({offer.value: offer for offer in offers}.values())

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """With the help of `run` below, as most people never name that command."""
        _hide_types(self.get_params(ctx))
        super().format_help(ctx, formatter)
        command = self.commands["run"]
        command.format_help(typer.Context(command, ctx, "[run]"), formatter)

    def _usual_form(self, ctx: Any, words: list[str]) -> list[str]:
        """Rewrite the other ways to ask for help or JSON, answer for the version, and refuse a mistyped command."""
        names_task_files = any(word.partition("=")[0] == "--tasks" for word in words)
        match words:
            case ["help" | "--help" | "-h", name, *_] if name in self.commands:
                return [name, "--help"]
            case [] | ["help" | "--help" | "-h" | "-help" | "-?", *_]:
                return ["--help"]
            case ["--version", *_] | ["version" | "-V" | "-v"]:
                print(f"{PROGRAM} {version(PROGRAM)}")
                raise typer.Exit
            case [flag, *shell] if flag in _COMPLETION_FLAGS:
                self._set_up_completion(ctx, flag, shell[0] if shell else os.environ.get("SHELL", ""))
            case ["--json", name, *rest] if name in self.commands and not names_task_files:
                return [name, "--json", *rest]
            case [word, *_] if word.isalpha() and word not in self.commands and not names_task_files:
                raise self._unknown_command(word)
        return words

    def _set_up_completion(self, ctx: Any, flag: str, shell: str) -> None:
        """typer's flags take no shell's name, though the functions behind them do."""
        shell = Path(shell).name.lower()
        if shell not in ("bash", "zsh", "fish"):
            raise UserError(f"Completion is for bash, zsh and fish. Name one, as in `{PROGRAM} {flag} zsh`.")
        by_hand = f"Have your shell load what `{PROGRAM} --show-completion {shell}` prints."
        variable = {"zsh": "ZDOTDIR", "fish": "XDG_CONFIG_HOME"}.get(shell, "")
        if flag == "--install-completion" and os.environ.get(variable):
            typer.echo(f"Warning: this ignores {variable}. If Tab does nothing: {by_hand}", err=True)
        try:
            _COMPLETION_FLAGS[flag](ctx, self.params[0], shell)
        except UnicodeDecodeError:
            raise UserError(f"Your shell's start-up file is not UTF-8, so it is left as it is. {by_hand}") from None

    def _unknown_command(self, word: str) -> UserError:
        if near := _OTHER_NAMES.get(word.lower()) or nearest(word, (*self.commands, "help"), 0.65):
            return UserError(f"There is no command `{word}`. Did you mean `{PROGRAM} {near}`?")
        return UserError(
            f"`{word[:60]}` is neither a command nor an issue's number. The commands are {', '.join(self.commands)}. "
            'To hand over a job in words, give --describe "TEXT".'
        )


app = typer.Typer(cls=_CommandGroup, context_settings={"help_option_names": ["--help", "-h"]})


@app.callback()
def _program(_: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Turn issues into merged, green pull requests, with coding agents working side by side.

    \b
    parallel-issues demo
    parallel-issues 732-743 --panes 3
    parallel-issues --parent 700 --dry-run
    parallel-issues --label ready --yes --merge auto
    parallel-issues --list todo.txt --check 'make test'
    """


def _add_command(name: str, function: Callable[..., object], example: str) -> None:
    app.command(name, cls=_Subcommand, epilog=f"Example: {PROGRAM} {name} {example}")(function)


_RUN_EPILOG = "Settings can also go in .parallel-issues.toml. A TIME is such as 90s, 10m, 2h or 30d."
app.command(cls=_Subcommand, epilog=_RUN_EPILOG)(run)
_add_command("status", status, "--watch")
_add_command("list", list_runs, "--json")
_add_command("attach", attach, "734")
_add_command("logs", logs, "734 --follow")
_add_command("tell", tell, "734 'Use the v2 API.'")
_add_command("open", open_task, "734")
_add_command("resume", resume, "--retry 734")
_add_command("cancel", cancel, "--task 734")
_add_command("diff", diff, "734")
_add_command("merge", merge, "732 734")
_add_command("add", add, "744 745")
_add_command("clean", clean, "--older-than 7d --dry-run")
_add_command("doctor", doctor, "--agent codex")
app.command(cls=_Subcommand)(init)
_add_command("demo", demo, "--agent claude")
_add_command("worker", worker, "--temporal host:7233 --name mini")


def dispatch(arguments: list[str]) -> int:
    """Gives the exit status."""
    if arguments[:1] == ["--complete"]:
        # The scripts that release 0.1.0 installed ask in this way, and take a word a line, as typer's does for bash.
        words = arguments[1:] or [""]
        os.environ["_PARALLEL_ISSUES_COMPLETE"] = "complete_bash"
        os.environ.update(COMP_WORDS=shlex.join([PROGRAM, *words]), COMP_CWORD=str(len(words)))
    try:
        return typer.main.get_command(app).main(arguments, PROGRAM, standalone_mode=False) or 0
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]  # plain, like every other error, where typer would draw a box
        return error.exit_code
