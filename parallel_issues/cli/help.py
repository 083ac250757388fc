"""`--help`: examples first, then options by group. Typer's own grouping loads rich, which doubles the wait."""

import inspect
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

PROGRAM = "parallel-issues"
OWN_OPTIONS = (
    ("--help", "This page. After a command, that command's."),
    ("--version", "Print the version."),
    ("--install-completion", "Set up Tab in bash, zsh or fish."),
    ("--show-completion", "Only print the script for that."),
)
_WIDEST = 110
_LEAST_TEXT = 24  # with less room than this beside a term, its text goes below it
_OTHER = "Other options"
_EXAMPLES = {
    "run": (
        ("732-743 --panes 3", "Twelve issues, three at a time."),
        ("--parent 700 --dry-run", "Only see the plan for an epic."),
        ("--label ready --yes --merge auto", "Merge all that turns green, unattended."),
        ("--list todo.txt --check 'make test'", "Work from a list, without GitHub."),
    ),
    "status": (("status --watch", "Follow the latest run."),),
    "list": (("list --json", "Every run, for a script."),),
    "attach": (("attach 734", "Open the panes, at issue 734."),),
    "logs": (("logs 734 --follow", "Read along with its agent."),),
    "resume": (("resume", "Go on with the latest run."), ("resume --retry 734", "Give a failed task another go.")),
    "cancel": (("cancel --task 734", "End one task of the latest run."),),
    "clean": (("clean --older-than 7d --dry-run", "See what would go."),),
    "doctor": (("doctor --agent codex", "See whether a run with Codex could start."),),
    "init": (("init", "Then look over .parallel-issues.toml."),),
    "demo": (("demo", "Try it on a sample project."), ("demo --agent claude", "The same, with a real agent.")),
    "worker": (("worker --temporal host:7233 --name mini", "Lend this clone's panes to a cluster."),),
}

Rows = Sequence[tuple[str, str]]


class GroupedHelp(TyperCommand):
    def get_usage(self, ctx: Any) -> str:
        return " ".join(["Usage:", PROGRAM, str(self.name), *(term for term, _ in self._arguments()), "[OPTIONS]"])

    def get_help(self, ctx: Any) -> str:
        arguments = [(term.strip("[]."), text) for term, text in self._arguments()]
        return _page(
            _examples(_EXAMPLES.get(str(self.name), ())),
            _paragraph(self.get_usage(ctx), indent="  "),
            _page(*map(_paragraph, inspect.cleandoc(self.help or "").split("\n\n"))),
            _tables({"Arguments": arguments, **_groups(self)}),
        )

    def _arguments(self) -> Rows:
        arguments = (param for param in self.params if isinstance(param, TyperArgument))
        return [(argument.metavar or str(argument.name).upper(), argument.help or "") for argument in arguments]


def overview(commands: Mapping[str, TyperCommand]) -> str:
    groups = _groups(commands["run"])
    groups[_OTHER] = [*groups.get(_OTHER, ()), *OWN_OPTIONS]
    return _page(
        _examples([_EXAMPLES["demo"][0], *_EXAMPLES["run"]]),
        f"Usage: {PROGRAM} [run] [ISSUES]... [OPTIONS]\n       {PROGRAM} COMMAND [ARGUMENTS]",
        _paragraph("Turn issues into merged, green pull requests, with coding agents working side by side."),
        _tables({"Commands": [(name, summary(command)) for name, command in commands.items()]}),
        _tables(groups),
        _paragraph("Settings can also go in .parallel-issues.toml. A TIME is such as 90s, 10m, 2h or 30d."),
    )


def summary(command: TyperCommand) -> str:
    return " ".join((command.help or "").partition("\n\n")[0].split())


def options(command: TyperCommand) -> list[TyperOption]:
    return [param for param in command.params if isinstance(param, TyperOption) and not param.hidden]


def _groups(command: TyperCommand) -> dict[str, list[tuple[str, str]]]:
    groups: dict[str, list[tuple[str, str]]] = {}
    for option in sorted(options(command), key=lambda option: option.rich_help_panel is None):
        term = " ".join(filter(None, [", ".join(option.opts), option.metavar]))
        # A handful of options reads better as one list.
        group = (option.rich_help_panel or _OTHER) if len(command.params) > 10 else "Options"
        groups.setdefault(group, []).append((term, option.help or ""))
    return groups


def _examples(examples: Rows) -> str:
    """Commands stay on one line, so that they can be copied."""
    rows = [(f"{PROGRAM} {command}", f"# {purpose}") for command, purpose in examples]
    column = max((len(command) for command, _ in rows), default=0)
    if all(column + len(purpose) + 4 <= _width() for _, purpose in rows):
        lines = [f"  {command:<{column}}  {purpose}" for command, purpose in rows]
    else:
        lines = [f"  {purpose}\n  {command}" for command, purpose in rows]
    return "\n".join(["Examples:", *lines]) if lines else ""


def _tables(tables: Mapping[str, Rows]) -> str:
    """All with their text in the same column."""
    column = max((len(term) for rows in tables.values() for term, _ in rows), default=0) + 4

    def entry(term: str, text: str) -> str:
        if _width() - column < _LEAST_TEXT:
            return f"  {term}\n{_paragraph(' ' * 6 + text, ' ' * 6)}"
        return _paragraph(f"  {term}".ljust(column) + text, " " * column)

    return _page(*("\n".join([f"{title}:", *(entry(*row) for row in rows)]) for title, rows in tables.items() if rows))


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _width(), subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def _page(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _width() -> int:
    return max(20, min(shutil.get_terminal_size((100, 0)).columns, _WIDEST))
