"""An agent's questions to a person. The asker sends one to a socket in the job's folder, and waits for the answer.

It is no file, which an agent in a sandbox could turn into a link, and needs no process id, which means nothing there.
"""

import json
import os
import select
import shlex
import socket
import sys
import termios
from contextlib import chdir, suppress

from parallel_issues.supervisor.console import KEYBOARD, LONGEST_LINE, PaneConsole
from parallel_issues.system.process import python_command
from parallel_issues.text import printable

_BACKSPACE = "\x7f"
_SOCKET = "socket"  # used from its folder, as a socket's path may have only about 100 bytes
_LONGEST_QUESTION = 1 << 20
_YES, _NO, _WITHDRAWN = b"y", b"n", b"-"
_REMARKS = {_YES: "Allowed.", _NO: "Refused.", _WITHDRAWN: "The agent no longer waits for an answer."}


def main(folder: str, *words: str) -> None:
    """The asker, which is $PARALLEL_ISSUES_ASK. It exits with 0 for yes, and whatever goes wrong is a no."""
    text = " ".join(words)
    if not words:
        text = sys.stdin.read()
        with suppress(ValueError, AttributeError):
            text = "\n".join(f"{key}: {value}" for key, value in json.loads(text).items())
    question = text.replace("\0", "").strip() or "The agent asks for approval."
    with suppress(OSError), chdir(folder), socket.socket(socket.AF_UNIX) as supervisor:
        supervisor.connect(_SOCKET)
        supervisor.sendall(question.encode(errors="replace") + b"\0")
        if supervisor.recv(1) == _YES:
            sys.exit(0)
    sys.exit(1)


class ApprovalQueue:
    """The supervisor's side. It puts one question at a time, the oldest first."""

    def __init__(self, console: PaneConsole) -> None:
        folder = console.folder.questions
        self._console = console
        self._asker: socket.socket | None = None
        self._received = b""
        self._text = ""
        self._typed = ""  # on the current line
        folder.mkdir(exist_ok=True)
        (folder / _SOCKET).unlink(missing_ok=True)
        with chdir(folder):
            self._listener = socket.create_server(_SOCKET, family=socket.AF_UNIX)
        self.program = folder / "ask"
        self.command = tuple(python_command(__name__, str(folder)))
        self.program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(self.command)} "$@"\n'))
        self.program.chmod(0o700)

    def poll(self) -> str:
        """Take an answer if one was typed, and put the next question. Gives the open question, or an empty string."""
        if self._asker and self._text and (answer := _WITHDRAWN if _has_input(self._asker) else self._typed_answer()):
            self._answer(self._asker, answer)
            self._console.say(_REMARKS[answer])
        if not self._asker and _has_input(self._listener):
            self._asker = self._listener.accept()[0]
        while self._asker and not self._text and _has_input(self._asker):
            self._received += (more := self._asker.recv(_LONGEST_QUESTION))
            if not more or len(self._received) > _LONGEST_QUESTION:
                self._answer(self._asker, _NO)
            elif more.endswith(b"\0"):
                self._put(self._received[:-1].decode(errors="replace"))
        return self._text

    def _put(self, text: str) -> None:
        self._text, self._typed = text, ""
        with suppress(termios.error):  # keys that were typed before the question showed do not answer it
            termios.tcflush(KEYBOARD, termios.TCIFLUSH)
        lines = printable(text).splitlines()  # whole, since what is cut off would be allowed unseen
        pieces = (line[at : at + LONGEST_LINE] for line in lines for at in range(0, len(line), LONGEST_LINE))
        self._console.say("", *pieces, "Allow this? [y/n]")
        self._console.draw("\a")

    def _answer(self, asker: socket.socket, answer: bytes) -> None:
        with suppress(OSError), asker:
            asker.sendall(answer)
        self._asker, self._received, self._text = None, b"", ""

    def _typed_answer(self) -> bytes | None:
        """Only a line's first key counts, so a word allows nothing."""
        if _has_input(KEYBOARD):
            with suppress(OSError):
                for key in os.read(KEYBOARD, 1024).decode(errors="replace").lower():
                    if not self._typed and key in "yn":
                        return _YES if key == "y" else _NO
                    self._typed = self._typed[:-1] if key == _BACKSPACE else self._typed + key
                    if key in "\r\n":
                        self._typed = ""
        return None


def _has_input(source: socket.socket | int) -> bool:
    return bool(select.select([source], [], [], 0)[0])
