"""What a job shows in its pane and keeps in its log, and the keys that a person types there."""

import os
import termios
import tty
from contextlib import suppress
from pathlib import Path

from parallel_issues.text import one_line, printable

KEYBOARD, _SCREEN = 0, 1
_LONGEST_LINE = 4000
_LARGEST_LOG = 64 << 20


class Log:
    """Losing lines is better than losing the job, to a full disk or by filling it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._size = 0

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            if self._descriptor is not None and self._size > _LARGEST_LOG:
                self._path.replace(self._path.with_suffix(".old"))
                self.close()
            if self._descriptor is None:
                self._descriptor, self._size = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), 0
            self._size += os.write(self._descriptor, data)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class Console:
    """Without `in_pane` it only logs."""

    def __init__(self, log: Path, *, in_pane: bool) -> None:
        self.log = Log(log)
        self._in_pane = in_pane
        self._typed = ""
        if in_pane:
            with suppress(termios.error):
                tty.setcbreak(KEYBOARD)
                modes = termios.tcgetattr(KEYBOARD)
                modes[0] &= ~termios.IXON  # Ctrl-S would block our output, and with it the time limits
                termios.tcsetattr(KEYBOARD, termios.TCSANOW, modes)

    def title(self, text: str) -> None:
        """By an escape sequence, since tmux would expand formats in a title given as a command."""
        self._draw(f"\x1b]2;{one_line(text, 120)}\x07".encode())

    def say(self, *lines: str) -> None:
        if data := "".join(printable(line[:_LONGEST_LINE]) + "\n" for line in lines).encode():
            self.log.write(data)
            self._draw(data)

    def ask(self, question: str) -> None:
        """Keys that were typed before the question showed do not answer it."""
        with suppress(termios.error):
            termios.tcflush(KEYBOARD, termios.TCIFLUSH)
        self._typed = ""
        lines = printable(question).splitlines()  # whole, since what is cut off would be allowed unseen
        pieces = (line[at : at + _LONGEST_LINE] for line in lines for at in range(0, len(line), _LONGEST_LINE))
        self.say("", *pieces, "Allow this? [y/n]")
        self._draw(b"\a")

    def answer(self) -> bool | None:
        """Read the waiting keys. Only the first of a line counts, so that a stray word allows nothing."""
        with suppress(OSError):
            for key in os.read(KEYBOARD, 1024).decode(errors="replace").lower():
                if not self._typed and key in "yn":
                    return key == "y"
                self._typed = "" if key in "\r\n" else self._typed[:-1] if key == "\x7f" else self._typed + key
        return None

    def _draw(self, data: bytes) -> None:
        with suppress(OSError):  # the pane may be gone
            while data and self._in_pane:
                data = data[os.write(_SCREEN, data) :]
