import os
import sys

import pytest

from parallel_issues.cli.approval import TerminalPrompter


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("COLUMNS", "LINES", "FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")


@pytest.fixture
def typing(monkeypatch):
    """A Terminal whose stdin is a real pseudo-terminal, on which these lines and then Ctrl-D have been typed."""
    keyboard, device = os.openpty()

    def terminal(*lines):
        os.write(keyboard, "".join(f"{line}\n" for line in lines).encode() + b"\x04")
        monkeypatch.setattr(sys, "stdin", stdin)
        return TerminalPrompter(json=False)

    with os.fdopen(device) as stdin:
        yield terminal
    os.close(keyboard)
