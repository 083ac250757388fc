"""A user's own tmux, with one pane in which to type."""

import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.project import until


@dataclass(frozen=True)
class Screen:
    socket: str
    env: dict

    def tmux(self, *words, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-L", self.socket, *map(str, words)]
        return subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8", check=check).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", "-S", "-", *options)

    def shows(self, text):
        try:
            until(lambda: text in self.text("-J"), repr(text), seconds=90)
        except AssertionError:
            print(self.text())
            raise
        return self.text()


@contextmanager
def screen(env, cwd, command=("sh",), columns=100):
    # The socket goes in the default folder, as a test's own may have too long a name.
    outer = {name: value for name, value in env.items() if name != "TMUX_TMPDIR"}
    opened = Screen(f"screen-{uuid.uuid4().hex[:12]}", outer)
    opened.tmux(
        "new-session", "-d", "-x", columns, "-y", 40, "-c", cwd, "env", *(f"{k}={v}" for k, v in env.items()), *command
    )
    try:
        yield opened
    finally:
        opened.tmux("kill-server", check=False)
