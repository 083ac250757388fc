"""Options that commands share, and what Tab offers. Values arrive as typed, for the configuration's parsers."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

import typer

from parallel_issues.agents.registry import BUILT_IN
from parallel_issues.config.settings import Land, MergeMode, Unknown
from parallel_issues.errors import UserError
from parallel_issues.runs import query

WORK, PLAN, LANDING, AGENTS, LIMITS = "What to work on", "Planning", "Landing", "Agents", "Limits"
Completer = Callable[..., Iterable[str]]


def option(flag: str, metavar: str, text: str, group: str | None = None, tab: Completer | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel=group, autocompletion=tab, show_default=False)


def switch(flags: str, text: str, group: str | None = None) -> Any:
    return typer.Option(*flags.split(), help=text, rich_help_panel=group, show_default=False)


def argument(metavar: str, text: str, tab: Completer | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=text, autocompletion=tab)


def task_option(flag: str, text: str) -> Any:
    return option(flag, "TASK", text, tab=task_keys)


def agents() -> list[str]:
    return list(BUILT_IN)


def run_ids() -> Iterable[str]:
    with suppress(UserError, OSError):  # there may be no checkout, or no sound store
        yield from query.open_repository(lambda warning: None)[1].ids()


def task_keys(context: typer.Context) -> Iterable[str]:
    """Of the run that the command line names so far, or else of the latest."""
    with suppress(UserError, OSError):
        _, store = query.open_repository(lambda warning: None)
        yield from store.plan(query.find_run(store, context.params.get("run"))).by_key


def given(**flags: Any) -> dict[str, Any]:
    """Those that are on the command line."""
    return {name: value for name, value in flags.items() if value not in (None, False, [], ())}


Text = str | None
Texts = list[str] | None
Json = Annotated[bool, switch("--json", "Print one JSON object; all else goes to stderr.")]
RunName = Annotated[Text, argument("RUN", "Any part of its id. The latest by default.", run_ids)]
TaskName = Annotated[str, argument("TASK", "An issue number, or a task's key.", task_keys)]
RunOfTask = Annotated[Text, option("--run", "RUN", "By default, the latest run that has the task.", tab=run_ids)]
Repo = Annotated[Text, option("--repo", "OWNER/NAME", "The repository. That of origin by default.", WORK)]
Landing = Annotated[
    Text, option("--land", "pr|local", "A pull request or a local commit per task.", LANDING, lambda: Land)
]
PushTo = Annotated[Text, option("--push-to", "REMOTE", "Push to your fork; open pull requests upstream.", LANDING)]
Merge = Annotated[
    Text, option("--merge", "ask|auto|never", "Whether green work is merged.", LANDING, lambda: MergeMode)
]
Watch = Annotated[bool, switch("--watch", "Stay for reviews and merges, however long.", LANDING)]
Agent = Annotated[Text, option("--agent", "NAME", "claude (default), codex, gemini or your own.", AGENTS, agents)]
Stacked = Annotated[bool, switch("--stack", "Build on green work that is not merged yet.", LANDING)]
AgentCommand = Annotated[Text, option("--agent-command", "CMD", "Any program that reads a prompt.", AGENTS)]
Sandbox = Annotated[bool, switch("--sandbox", "Confine agents, setup, check and hooks.", AGENTS)]
Budget = Annotated[Text, option("--budget", "USD", "Start no agent once this much is spent.", LIMITS)]
Insecure = Annotated[bool, switch("--temporal-insecure", "Allow plain text beyond loopback.")]
Words = Annotated[Texts, argument("ISSUES", "Numbers, ranges, URLs, or names of task files.")]
Parent = Annotated[Text, option("--parent", "N", "An issue's sub-issues and task list.", WORK)]
Labels = Annotated[Texts, option("--label", "L", "Open issues with this label.", WORK)]
Milestone = Annotated[Text, option("--milestone", "M", "Open issues in this milestone.", WORK)]
AllReady = Annotated[bool, switch("--all-ready", "All that have no unmet dependency.", WORK)]
Issues = Annotated[Text, option("--issues", "FILE|-", "Issues from `gh issue list --json`.", WORK)]
TaskFiles = Annotated[Text, option("--tasks", "DIR", "Markdown task files.", WORK)]
PunchList = Annotated[Text, option("--list", "FILE|-", "A pasted list.", WORK)]
Describe = Annotated[Text, option("--describe", "TEXT", "A job for an agent to split up.", WORK)]
SavedPlan = Annotated[Text, option("--plan", "FILE", "A plan saved by --dry-run --json.", WORK)]
NoRoute = Annotated[bool, switch("--no-route", "Keep list items that look too big.", WORK)]
Take = Annotated[Text, option("--take", "N", "Only N ready tasks with no file in common.", PLAN)]
IfUnknown = Annotated[
    Text, option("--unknown", "HOW", "No file named: predict, scout, alone, skip.", PLAN, lambda: Unknown)
]
Yes = Annotated[bool, switch("--yes -y", "Approve the plan. This merges nothing by itself.", PLAN)]
