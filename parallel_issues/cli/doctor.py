"""`parallel-issues doctor`."""

from collections.abc import Iterable
from typing import Annotated

from parallel_issues.cli import options as o


def doctor(
    repo: o.Repo = None,
    land: o.Landing = None,
    agent: o.Agent = None,
    agent_command: o.AgentCommand = None,
    temporal: Annotated[str | None, o.option("--temporal", "HOST:PORT", "Check a cluster and its workers.")] = None,
    insecure: Annotated[bool, o.option("--temporal-insecure", None, "Allow plain text beyond loopback.")] = False,
    json: o.Json = False,
) -> None:
    """Check git, tmux, the agent, the token and push rights."""
    from rich.text import Text

    from parallel_issues.cli import preflight
    from parallel_issues.cli.output import print_json
    from parallel_issues.cli.preflight import Level, Remark
    from parallel_issues.cli.terminal import Terminal
    from parallel_issues.cli.wiring import Wiring, here
    from parallel_issues.config.file import load_settings
    from parallel_issues.config.settings import Land
    from parallel_issues.structs import replace
    from parallel_issues.system.crews import load_crews
    from parallel_issues.text import printable

    git, _ = here()
    flags = o.given(repo=repo, land=land, agent=agent, agent_command=agent_command)
    settings = load_settings(git.root, flags | o.given(temporal=temporal, temporal_insecure=insecure))
    uses_github = settings.land is Land.PR or (not settings.land and Wiring(git, settings, "").known_address)
    # A server that is down is a finding here, and not worth a long wait.
    wiring = Wiring(git, replace(settings, land=Land.PR if uses_github else Land.LOCAL, ci_timeout=5), "doctor")
    load_crews(git.root)
    remarks = [*preflight.machine(wiring), Remark("settings", Level.OK, _overrides(wiring.references.overrides))]
    remarks += preflight.configuration(git)
    if settings.reviewer:
        remarks.append(preflight.agent(wiring, "reviewer", settings.reviewer))
    remarks += preflight.github(wiring) if uses_github else [Remark("GitHub", Level.OK, "not used: work lands locally")]

    styles = {Level.OK: "green", Level.WARNING: "yellow", Level.PROBLEM: "bold red"}
    console = Terminal(json).console
    for remark in remarks:
        level = f"{remark.level:<9}", styles[remark.level]
        console.print(Text.assemble(level, (f"{remark.subject:<10}", "bold"), printable(remark.text)), soft_wrap=True)
    if json:
        print_json({"schema": 1, "checks": remarks})
    raise SystemExit(2 if any(remark.level is Level.PROBLEM for remark in remarks) else 0)


def _overrides(names: Iterable[str]) -> str:
    return ", ".join(["valid", *(f"with your own {name}" for name in names)])
