"""Whether tmux can run here, and where its socket goes."""

import os
import re
import sys
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.structs import Struct, field
from parallel_issues.system import process

OLDEST = (3, 2)
_LONGEST_SOCKET = 100  # bytes; macOS allows 103


class Pane(Struct, frozen=True):
    """A pane and its process, as a job's records hold it. A new server reuses pane ids."""

    pid: int
    identity: str | None = field(name="born")
    id: str = field(name="pane")


def version() -> str | None:
    """Such as `3.3a`. None where tmux does not run."""
    done = process.run(["tmux", "-V"], check=False, timeout=20)
    return None if done.status else done.text.strip().removeprefix("tmux ")


def problem(found: str | None) -> str | None:
    """What is wrong with this version."""
    how = "`brew install tmux`" if sys.platform == "darwin" else "your package manager, such as `apt install tmux`"
    if found is None:
        return f"tmux is not installed, or not on PATH. Install it with {how}."
    number = re.search(r"(\d+)\.(\d+)", found)  # builds from source and OpenBSD's have no such number
    if number and (int(number[1]), int(number[2])) < OLDEST:
        return f"tmux {found} is too old. Install {OLDEST[0]}.{OLDEST[1]} or newer with {how}."
    return None


def socket_for(name: str) -> Path:
    """In tmux's own folder, so that `tmux -L NAME` finds it, unless that path is too long for a socket."""
    for parent in filter(None, (os.environ.get("TMUX_TMPDIR"), "/tmp")):
        path = Path(parent).resolve() / f"tmux-{os.getuid()}" / name
        if len(os.fsencode(path)) <= _LONGEST_SOCKET and os.access(parent, os.W_OK):
            return path
    raise UserError("There is no place for tmux's socket. Set TMUX_TMPDIR to a writable folder with a short path.")
