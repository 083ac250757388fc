"""`doctor`: whether a run could start here."""

from typing import Annotated

from rich.text import Text

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.errors import USAGE
from parallel_issues.runs import query
from parallel_issues.text import printable


def doctor(
    repo: o.Repo = None,
    land: o.Landing = None,
    push_to: o.PushTo = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    sandbox: o.Sandbox = False,
    temporal: Annotated[o.Text, o.option("--temporal", "HOST:PORT", "Check a cluster and its workers.")] = None,
    insecure: o.Insecure = False,
    json: o.Json = False,
) -> int:
    """Check git, tmux, the agent, the sandbox, the stored runs, the token and push rights."""
    from parallel_issues.runs.doctor import diagnose
    from parallel_issues.runs.preflight import OK, PROBLEM, WARNING

    terminal = Terminal(json)
    flags = o.given(repo=repo, land=land, agent=agent, agent_command=agent_command, sandbox=sandbox)
    flags |= o.given(push_to=push_to, temporal=temporal, temporal_insecure=insecure)
    diagnoses = list(diagnose(*query.open_repository(terminal.warn), flags))
    styles = {OK: "green", WARNING: "yellow", PROBLEM: "bold red"}
    for each in diagnoses:
        line = Text.assemble((f"{each.level:<9}", styles[each.level]), (f"{each.subject:<10}", "bold"))
        terminal.console.print(line.append(printable(each.text)), soft_wrap=True)
    terminal.print_json({"schema": 1, "checks": diagnoses})
    return USAGE if any(each.level is PROBLEM for each in diagnoses) else 0
