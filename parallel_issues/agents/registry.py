"""Agents by name, and whether one can run here."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress

from parallel_issues.agents.base import Agent
from parallel_issues.agents.claude import ClaudeCode
from parallel_issues.agents.codex import Codex
from parallel_issues.agents.gemini import GeminiCli
from parallel_issues.config.settings import AgentSettings, Settings
from parallel_issues.config.values import nearest
from parallel_issues.errors import UserError
from parallel_issues.structs import replace
from parallel_issues.text import listing

BUILT_IN: dict[str, type[Agent]] = {"claude": ClaudeCode, "codex": Codex, "gemini": GeminiCli}


def agent_for(name: str, agents: Mapping[str, AgentSettings]) -> Agent:
    if name not in agents:
        name = next((known for known in (*agents, *BUILT_IN) if known.casefold() == name.strip().casefold()), name)
    if name in BUILT_IN:
        return BUILT_IN[name](name, agents.get(name, AgentSettings()))
    if name not in agents:
        names = sorted({*BUILT_IN, *agents})
        guess = f' Did you mean "{match}"?' if (match := nearest(name, names)) else ""
        advice = "add your own under [agents.NAME] in .parallel-issues.toml"
        raise UserError(f'There is no agent "{name}".{guess} The agents are {listing(names, most=10)}; {advice}.')
    if not agents[name].command:
        raise UserError(f'The agent "{name}" has no command. Add `command = ["program", ...]` under [agents.{name}].')
    return Agent(name, agents[name])


def installed(name: str, settings: Settings) -> bool:
    try:
        return _found(agent_for(name, settings.agents).command[0])
    except UserError:
        return False


def problem(name: str, settings: Settings) -> str | None:
    """Why this agent cannot run with these settings, and what to do about it."""
    try:
        agent = agent_for(name, settings.agents)
    except UserError as error:
        return str(error)
    program = agent.command[0]
    if not _found(program):
        where = "is not an executable file" if os.sep in program else "is not on PATH"
        remedy = f"Install it with `{agent.install_command}`" if agent.install_command else "Install it"
        return f'The agent "{name}" cannot start: `{program}` {where}. {remedy}, or choose another with --agent.'
    # Only the builder is ever asked about: the other roles change nothing.
    if not settings.auto_approve and name == settings.agent and not agent.asks_approval:
        advice = "Leave out --no-auto-approve, or use --agent claude."
        return f'The agent "{name}" cannot ask for approval when it runs headless. {advice}'
    return None


def with_agent_found(settings: Settings, name: str, env: Mapping[str, str]) -> Settings:
    """An agent that lives in a virtual environment which its job does not get is started by its full path."""
    with suppress(UserError):  # the job says that there is no such agent
        agent = agent_for(name, settings.agents)
        program, *arguments = agent.command
        if not shutil.which(program, path=env.get("PATH")) and (found := shutil.which(program)):
            own = replace(agent.settings, command=(found, *arguments))
            return replace(settings, agents={**settings.agents, agent.name: own})
    return settings


def _found(program: str) -> bool:
    # A relative path is looked up in the job's worktree, which does not exist yet.
    return (os.sep in program and not program.startswith(os.sep)) or shutil.which(program) is not None
