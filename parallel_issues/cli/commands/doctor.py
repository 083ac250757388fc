"""`parallel-issues doctor`."""

from typing import Annotated

import typer
from rich.text import Text

from parallel_issues.cli import options as o
from parallel_issues.cli.exit_status import USAGE
from parallel_issues.cli.output import print_json
from parallel_issues.cli.terminal import Terminal
from parallel_issues.runs.query import open_repository
from parallel_issues.text import printable


def doctor(
    repo: o.Repo = None,
    land: o.Landing = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    temporal: Annotated[o.Text, o.option("--temporal", "HOST:PORT", "Check a cluster and its workers.")] = None,
    insecure: o.Insecure = False,
    json: o.Json = False,
) -> None:
    """Check git, tmux, the agent, the stored runs, the token and push rights."""
    from parallel_issues.runs.doctor import diagnose
    from parallel_issues.runs.preflight import Health

    terminal = Terminal(json)
    flags = o.given(repo=repo, land=land, agent=agent, agent_command=agent_command)
    flags |= o.given(temporal=temporal, temporal_insecure=insecure)
    diagnoses = list(diagnose(*open_repository(terminal.warn), flags))
    styles = {Health.OK: "green", Health.WARNING: "yellow", Health.PROBLEM: "bold red"}
    for each in diagnoses:
        line = Text.assemble((f"{each.level:<9}", styles[each.level]), (f"{each.subject:<10}", "bold"))
        terminal.console.print(line.append(printable(each.text)), soft_wrap=True)
    if json:
        print_json({"schema": 1, "checks": diagnoses})
    if any(each.level is Health.PROBLEM for each in diagnoses):
        raise typer.Exit(USAGE)
