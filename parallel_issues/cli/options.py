"""Options that several commands share. Values arrive as typed, and the configuration's own parsers read them."""

from typing import Annotated, Any

import typer

WORK, PLAN, LANDING, AGENTS, LIMITS = "What to work on", "Planning", "Landing", "Agents", "Limits"


def option(flags: str, metavar: str | None, text: str, group: str | None = None) -> Any:
    return typer.Option(*flags.split(), metavar=metavar, help=text, rich_help_panel=group, show_default=False)


Json = Annotated[bool, option("--json", None, "Print one JSON object; all else goes to stderr.")]
RunName = Annotated[str | None, typer.Argument(metavar="[RUN]", help="Any part of its id. The latest by default.")]
Repo = Annotated[str | None, option("--repo", "OWNER/NAME", "The repository. That of origin by default.", WORK)]
Landing = Annotated[str | None, option("--land", "pr|local", "A pull request or a local commit per task.", LANDING)]
Merge = Annotated[str | None, option("--merge", "ask|auto|never", "Whether green work is merged.", LANDING)]
Agent = Annotated[str | None, option("--agent", "NAME", "claude (default), codex, gemini or your own.", AGENTS)]
AgentCommand = Annotated[str | None, option("--agent-command", "CMD", "Any program that reads a prompt.", AGENTS)]
Budget = Annotated[str | None, option("--budget", "USD", "Start no agent once this much is spent.", LIMITS)]


def given(**flags: object) -> dict[str, object]:
    return {name: value for name, value in flags.items() if value is not None and value is not False and value != []}
