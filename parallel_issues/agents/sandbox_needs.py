"""What each agent needs in a sandbox: its model's hosts, and a part of its own folder in the user's home."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from parallel_issues.agents.base import Agent
from parallel_issues.config.hosts import HostPort
from parallel_issues.structs import Struct
from parallel_issues.system.sandbox.registries import hosts_in

_BASE_URL = re.compile(r"^[^#\n]*?base_url\W+(https?://[^\s\"']+)", re.IGNORECASE | re.MULTILINE)
# Using one replaces it, which would sign the user's own copy out.
_REFRESH_TOKEN = re.compile(rb'("refresh_?token"\s*:\s*")[^"]*', re.IGNORECASE)


class AgentNeeds(Struct, frozen=True):
    url_variables: tuple[str, ...]
    vendor_hosts: tuple[str, ...] = ()
    folder: str = ""  # in the home
    folder_variable: str = ""  # which moves it
    copied: tuple[str, ...] = ()  # settings and logins. A copy, since the real ones could be given hooks.
    shared: tuple[str, ...] = ()  # read-only

    def hosts(self, home: Path, env: Mapping[str, str]) -> Iterator[HostPort]:
        yield from (HostPort(name, 443) for name in self.vendor_hosts)
        settings = b"\n".join(self.files(home, env).values()).decode(errors="replace")
        yield from hosts_in(" ".join([*_BASE_URL.findall(settings), *(env.get(n, "") for n in self.url_variables)]))

    def files(self, home: Path, env: Mapping[str, str]) -> dict[str, bytes]:
        """By their paths in the sandbox's home."""
        found = {}
        for name in self.copied:
            with suppress(OSError):
                data = (self._users_folder(home, env) / name).read_bytes()
                found[f"{self.folder}/{name}"] = _REFRESH_TOKEN.sub(rb"\1", data)
        return found

    def links(self, home: Path, env: Mapping[str, str]) -> dict[str, Path]:
        paths = {f"{self.folder}/{name}": self._users_folder(home, env) / name for name in self.shared}
        return {name: path for name, path in paths.items() if path.exists()}

    def _users_folder(self, home: Path, env: Mapping[str, str]) -> Path:
        if not (moved := env.get(self.folder_variable)):
            return home / self.folder
        return Path(moved, self.folder) if self.folder_variable == "GEMINI_CLI_HOME" else Path(moved)


_BUILT_IN = {
    "claude": AgentNeeds(
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL"),
        ("api.anthropic.com",),
        ".claude",
        "CLAUDE_CONFIG_DIR",
        copied=("settings.json", ".credentials.json"),
        shared=("CLAUDE.md", "rules", "skills", "commands", "agents"),
    ),
    "codex": AgentNeeds(
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("api.openai.com", "chatgpt.com"),
        ".codex",
        "CODEX_HOME",
        copied=("config.toml", "auth.json"),
        shared=("AGENTS.md", "rules", "skills", "prompts"),
    ),
    "gemini": AgentNeeds(
        ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"),
        ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
        ".gemini",
        "GEMINI_CLI_HOME",
        copied=("settings.json", ".env", "oauth_creds.json"),
        shared=("GEMINI.md", "policies", "skills", "commands"),
    ),
}
# Nothing is known of a custom agent's vendor, but an address that the user has set is meant for it.
_CUSTOM = AgentNeeds(tuple(name for needs in _BUILT_IN.values() for name in needs.url_variables))
FOLDER_VARIABLES = tuple(needs.folder_variable for needs in _BUILT_IN.values())


def needs_of(agent: Agent | None) -> AgentNeeds:
    return _BUILT_IN.get(agent.name, _CUSTOM) if agent else AgentNeeds(())
