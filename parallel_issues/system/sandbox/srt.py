"""A policy as settings for `@anthropic-ai/sandbox-runtime`, which uses Seatbelt on macOS. It is untried there."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from parallel_issues.system.sandbox.policy import Policy

PROGRAM = "srt"
INSTALL = "Install it with `npm install -g @anthropic-ai/sandbox-runtime`"
REMEDY = "srt needs Node.js 22.12 or newer, and is untried on macOS. Get `srt true` to work"
# It can read all that is not denied, so these stand for everything but the system.
_PEOPLES_FILES = ("/Users", "/Volumes", "/private/tmp", "/private/var/folders", "/private/var/root")


def arguments(policy: Policy, proxy_port: int | None = None) -> list[str]:
    """The settings are written beside the temporary folder, where the sandbox cannot change them."""
    writable = _real((*policy.writable, policy.home, policy.temporary))
    readable = _real(policy.readable)
    settings = {
        "network": {
            "allowedDomains": [],  # its own SOCKS proxy lets nothing through
            "deniedDomains": [],
            **({"httpProxyPort": proxy_port} if proxy_port else {}),
            "allowLocalBinding": True,
            "allowUnixSockets": [*writable, *readable],
        },
        "filesystem": {
            "denyRead": [*_PEOPLES_FILES, *_real(policy.hidden)],
            "allowRead": [*writable, *readable],
            "allowWrite": writable,
            "denyWrite": [],
            "allowGitConfig": True,
        },
    }
    file = policy.temporary.with_name(f"{policy.temporary.name}-{'online' if proxy_port else 'offline'}.json")
    file.write_text(json.dumps(settings))
    return ["--settings", str(file), "--"]


def _real(paths: Iterable[Path]) -> list[str]:
    return list(dict.fromkeys(map(os.path.realpath, paths)))
