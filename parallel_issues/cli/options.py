"""Options that several commands share. Values arrive as typed, and the configuration's own parsers read them."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from parallel_issues.cli import completion
from parallel_issues.config.settings import Land, MergeMode

WORK, PLAN, LANDING, AGENTS, LIMITS = "What to work on", "Planning", "Landing", "Agents", "Limits"
Completer = Callable[..., Sequence[str]]


def option(
    flags: str, metavar: str | None, text: str, group: str | None = None, complete: Completer | None = None
) -> Any:
    return typer.Option(
        *flags.split(),
        metavar=metavar or "",
        help=text,
        rich_help_panel=group,
        autocompletion=complete,
        show_default=False,
    )


def argument(metavar: str, text: str, complete: Completer) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False, autocompletion=complete)


def task_option(flag: str, text: str) -> Any:
    return option(flag, "TASK", text, complete=completion.task_keys)


def given(**flags: Any) -> dict[str, Any]:
    """Those that are on the command line."""
    return {name: value for name, value in flags.items() if value not in (None, False, [], ())}


Text = str | None
Json = Annotated[bool, option("--json", None, "Print one JSON object; all else goes to stderr.")]
RunName = Annotated[Text, argument("RUN", "Any part of its id. The latest by default.", completion.run_ids)]
Repo = Annotated[Text, option("--repo", "OWNER/NAME", "The repository. That of origin by default.", WORK)]
Landing = Annotated[
    Text, option("--land", "pr|local", "A pull request or a local commit per task.", LANDING, lambda: list(Land))
]
Merge = Annotated[
    Text, option("--merge", "ask|auto|never", "Whether green work is merged.", LANDING, lambda: list(MergeMode))
]
Agent = Annotated[
    Text, option("--agent", "NAME", "claude (default), codex, gemini or your own.", AGENTS, completion.agents)
]
AgentCommand = Annotated[Text, option("--agent-command", "CMD", "Any program that reads a prompt.", AGENTS)]
Budget = Annotated[Text, option("--budget", "USD", "Start no agent once this much is spent.", LIMITS)]
Insecure = Annotated[bool, option("--temporal-insecure", None, "Allow plain text beyond loopback.")]
