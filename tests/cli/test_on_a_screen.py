"""What only a real terminal shows."""

import shlex
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

LIVE = """
import sys
from parallel_issues.cli.views.live import LiveView
from tests.support.sample_run import large_run, running_run

issues = sys.stdin.read()
with LiveView() as terminal:
    terminal.show(large_run(100))
    terminal.show(running_run())
    terminal.warn("look out")
    terminal.ask("")
    with terminal.suspended():
        terminal.say(f"{issues.strip()} gave {terminal.confirm('Merge?')}")
    terminal.ask("")
"""


@pytest.fixture
def tmux():
    server = ["tmux", "-u", "-f", "/dev/null", "-L", f"views-{uuid.uuid4().hex}"]
    yield lambda *words: subprocess.run([*server, *words], capture_output=True, encoding="utf-8", check=True).stdout
    subprocess.run([*server, "kill-server"], capture_output=True)


def screen_with(tmux, *texts):
    deadline = time.monotonic() + 30
    while not all(text in (screen := tmux("capture-pane", "-p", "-S", "-")) for text in texts):
        assert time.monotonic() < deadline, screen
        time.sleep(0.05)
    return screen


def test_the_live_table_catches_up_and_makes_way_for_a_question_after_piped_issues(tmux, tmp_path):
    (tmp_path / "live.py").write_text(LIVE)
    root = Path(__file__).parents[2]
    python = shlex.join(
        ["env", "-u", "COLUMNS", "-u", "LINES", f"PYTHONPATH={root}", sys.executable, str(tmp_path / "live.py")]
    )
    tmux("new-session", "-d", "-x", "60", "-y", "16", f"echo piped | {python}; cat")

    screen = screen_with(tmux, "Warning: look out", "1/6 landed")
    assert screen.count("Run 0115") == 1
    assert "100/100" not in screen

    tmux("send-keys", "Enter")
    assert "#736" not in screen_with(tmux, "Merge?")
    tmux("send-keys", "y", "Enter")
    screen = screen_with(tmux, "piped gave True", "1/6 landed")
    assert "Merge? yes / no (no): y" in screen
