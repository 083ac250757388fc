"""What a job shows in its pane and keeps in its log, and the keys that a person types there."""

import os
import select
import termios
import tty
from contextlib import suppress
from pathlib import Path

from parallel_issues.text import one_line, printable

_KEYBOARD, _SCREEN = 0, 1
_BACKSPACE = "\x7f"
_LONGEST_LINE = 4000
_LARGEST_LOG = 64 << 20


class LogFile:
    """A log of bounded size that never raises: losing lines to a full disk is better than losing the job."""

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


class PaneConsole:
    """Without `in_pane` it only logs."""

    def __init__(self, log: Path, *, in_pane: bool) -> None:
        self.log = LogFile(log)
        self._in_pane = in_pane
        self._typed = ""
        if in_pane:
            with suppress(termios.error):
                tty.setcbreak(_KEYBOARD)
                modes = termios.tcgetattr(_KEYBOARD)
                modes[0] &= ~termios.IXON  # Ctrl-S would block our output, and with it the time limits
                termios.tcsetattr(_KEYBOARD, termios.TCSANOW, modes)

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
            termios.tcflush(_KEYBOARD, termios.TCIFLUSH)
        self._typed = ""
        lines = printable(question).splitlines()  # whole, since what is cut off would be allowed unseen
        pieces = (line[at : at + _LONGEST_LINE] for line in lines for at in range(0, len(line), _LONGEST_LINE))
        self.say("", *pieces, "Allow this? [y/n]")
        self._draw(b"\a")

    def answer(self) -> bool | None:
        """Yes, no, or None for neither yet. Only a line's first key counts, so a stray word allows nothing."""
        if not select.select([_KEYBOARD], [], [], 0)[0]:
            return None
        with suppress(OSError):
            for key in os.read(_KEYBOARD, 1024).decode(errors="replace").lower():
                if not self._typed and key in "yn":
                    return key == "y"
                if key in "\r\n":
                    self._typed = ""
                elif key == _BACKSPACE:
                    self._typed = self._typed[:-1]
                else:
                    self._typed += key
        return None

    def _draw(self, data: bytes) -> None:
        with suppress(OSError):  # the pane may be gone
            while data and self._in_pane:
                data = data[os.write(_SCREEN, data) :]
