"""What a job shows of itself: its pane, its log and its progress. None of it raises, even on a full disk."""

import os
import termios
import time
import tty
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from parallel_issues.model.job import JobStage, Progress
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.text import one_line, printable

KEYBOARD, SCREEN = 0, 1
LONGEST_LINE = 4000
_LARGEST_LOG = 64 << 20
_WRITE_INTERVAL = 0.25
_REWRITE_INTERVAL = 5.0  # mends a damaged progress file, which would hide that the agent waits for an answer


def append_to_log(log: Path, lines: Iterable[str]) -> None:
    with suppress(OSError):
        if log.exists() and log.stat().st_size > _LARGEST_LOG:
            log.replace(log.with_suffix(".old"))
        with log.open("ab") as file:
            file.writelines(f"{line}\n".encode() for line in lines)


def write_to_screen(data: bytes) -> None:
    while data:
        data = data[os.write(SCREEN, data) :]


class PaneConsole:
    """It only logs until `take_pane` is called."""

    def __init__(self, folder: records.JobFolder, worktree: str | None = None) -> None:
        self.folder = folder
        self.progress = Progress(JobStage.PREPARING, pane=os.environ.get("TMUX_PANE"), worktree=worktree)
        self._written: Progress | None = None
        self._written_at = 0.0
        self._in_pane = False

    def take_pane(self, title: str) -> None:
        self._in_pane = True
        with suppress(termios.error):
            tty.setcbreak(KEYBOARD)
            modes = termios.tcgetattr(KEYBOARD)
            modes[0] &= ~termios.IXON  # Ctrl-S would block our output, and with it the time limits
            termios.tcsetattr(KEYBOARD, termios.TCSANOW, modes)
        self.draw(f"\x1b]2;{one_line(title, 120)}\x07")  # tmux would expand formats in a title given as a command

    def take_terminal(self) -> None:
        """A person's own, which is no pane of the run."""
        self._in_pane = True
        self.progress = replace(self.progress, pane=None)

    def say(self, *lines: str) -> None:
        shown = [printable(line[:LONGEST_LINE]) for line in lines]
        append_to_log(self.folder.log, shown)
        self.draw("".join(f"{line}\n" for line in shown))

    def draw(self, text: str) -> None:
        if self._in_pane:
            with suppress(OSError):  # the pane may be gone
                write_to_screen(text.encode())

    def enter(self, stage: JobStage, activity: str) -> None:
        self.progress = replace(self.progress, stage=stage, activity=one_line(activity, 500), active_at=time.time())
        self.write_progress(at_once=True)

    def write_progress(self, *, at_once: bool = False) -> None:
        interval = _REWRITE_INTERVAL if self.progress == self._written else _WRITE_INTERVAL
        if at_once or time.monotonic() - self._written_at > interval:
            self._written_at = time.monotonic()
            with suppress(OSError):
                records.write(self.folder.progress, self.progress)
                self._written = self.progress
