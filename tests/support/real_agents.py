"""The pinned Claude Code, Codex and Gemini CLI, cut off from this machine's own accounts and settings.

    env = agent_environment(tmp_path / "agents", model.url)

is a whole environment, not an addition to ours: give it to the product as it is, or enter it with `enter`.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

AGENTS = ("claude", "codex", "gemini")
PINNED = Path(__file__).parents[2] / ".tools/agents/node_modules/.bin"
MADE_UP_KEY = "made-up-key-for-the-scripted-model"
_TOOLS = ("node", "git", "tmux", "git-lfs")

_CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
daemon_auto_start = false
plugins = false

# Tests live under /tmp, which the sandbox would otherwise leave open.
[sandbox_workspace_write]
exclude_slash_tmp = true
"""
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
    "model": {"name": "gemini-2.5-pro"},  # or it first asks a model which model to ask
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "telemetry": {"enabled": False},
}
_GIT_CONFIG = "[user]\nname = Test\nemail = test@example.com\n"


def agent_environment(folder, model_url, *, subscription=False):
    """With `subscription`, Claude Code signs in as a plan does, and so reports usage limits with their reset time."""
    for agent in AGENTS:
        if not (PINNED / agent).exists():
            pytest.fail(f"{PINNED / agent} is missing. Run scripts/setup --all.")
    home, temporary, tools = folder / "home", folder / "tmp", folder / "bin"
    for path in (home / ".codex", home / ".gemini", temporary, tools):
        path.mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=model_url))
    (home / ".gemini/settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    for tool in _TOOLS:
        if not (tools / tool).exists() and (found := shutil.which(tool)):
            (tools / tool).symlink_to(found)
    return {
        # The pinned copies come first, so that an agent installed on this machine is never the one that runs.
        "PATH": os.pathsep.join(map(str, (PINNED, tools, Path(sys.executable).parent, "/usr/bin", "/bin"))),
        "HOME": str(home),
        "TMPDIR": str(temporary),  # Codex will not keep its programs in a home under the temporary folder
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "ANTHROPIC_BASE_URL": model_url,
        "CLAUDE_CODE_OAUTH_TOKEN" if subscription else "ANTHROPIC_API_KEY": MADE_UP_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
        "SCRIPTED_MODEL_KEY": MADE_UP_KEY,
        "GEMINI_API_KEY": MADE_UP_KEY,
        "GOOGLE_GEMINI_BASE_URL": model_url,
    }


def enter(monkeypatch, env):
    """Make `env` this process's whole environment until the test ends."""
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
