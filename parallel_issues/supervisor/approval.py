"""An agent's questions to a person. The asker leaves a file in the job's folder, and waits for the answer beside it."""

import json
import os
import select
import shlex
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

from parallel_issues.supervisor.console import KEYBOARD, LONGEST_LINE, PaneConsole
from parallel_issues.system.atomic_write import write_atomically
from parallel_issues.system.process import python_command
from parallel_issues.system.process_tree import identity_of, is_alive
from parallel_issues.text import printable

_BACKSPACE = "\x7f"
_REMARKS = {".yes": "Allowed.", ".no": "Refused.", ".withdrawn": "The agent no longer waits for an answer."}


def main(folder: str, supervisor_pid: str, *words: str) -> None:
    """The asker, which is $PARALLEL_ISSUES_ASK. It exits with 0 for yes, and whatever goes wrong is a no."""
    text = " ".join(words)
    if not words:
        text = sys.stdin.read()
        with suppress(ValueError, AttributeError):
            text = "\n".join(f"{key}: {value}" for key, value in json.loads(text).items())
    question = Path(folder, f"{time.monotonic_ns():020}-{os.getpid()}.question")  # names sort by age
    supervisor = int(supervisor_pid)
    identity = identity_of(supervisor)
    with suppress(OSError):
        write_atomically(question, (text.strip() or "The agent asks for approval.").encode(errors="replace"))
        while question.exists() and is_alive(supervisor, identity):
            time.sleep(0.1)
    sys.exit(0 if question.with_suffix(".yes").exists() else 1)


class Questions:
    """The supervisor's side. It puts one question at a time, the oldest first."""

    def __init__(self, console: PaneConsole) -> None:
        self._folder = folder = console.folder.questions
        self._console = console
        self._current: Path | None = None
        self._text = ""
        self._typed = ""  # on the current line
        folder.mkdir(exist_ok=True)
        self.program = folder / "ask"
        self.command = tuple(python_command(__name__, str(folder), str(os.getpid())))
        self.program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(self.command)} "$@"\n'))
        self.program.chmod(0o700)

    def poll(self) -> str:
        """Take an answer if one was typed, and put the next question. Gives the open question, or an empty string."""
        if self._current and (ending := self._ending(self._current)):
            self._current.replace(self._current.with_suffix(ending))
            self._current, self._text = None, ""
            self._console.say(_REMARKS[ending])
        if not self._current and (oldest := min(self._folder.glob("*.question"), default=None)):
            self._current, self._text, self._typed = oldest, oldest.read_text(errors="replace"), ""
            with suppress(termios.error):  # keys that were typed before the question showed do not answer it
                termios.tcflush(KEYBOARD, termios.TCIFLUSH)
            lines = printable(self._text).splitlines()  # whole, since what is cut off would be allowed unseen
            pieces = (line[at : at + LONGEST_LINE] for line in lines for at in range(0, len(line), LONGEST_LINE))
            self._console.say("", *pieces, "Allow this? [y/n]")
            self._console.draw("\a")
        return self._text

    def _ending(self, question: Path) -> str | None:
        """The question's new suffix, if it is settled. Only a line's first key counts, so a word allows nothing."""
        if not identity_of(int(question.stem.partition("-")[2])):
            return ".withdrawn"
        if select.select([KEYBOARD], [], [], 0)[0]:
            with suppress(OSError):
                for key in os.read(KEYBOARD, 1024).decode(errors="replace").lower():
                    if not self._typed and key in "yn":
                        return ".yes" if key == "y" else ".no"
                    self._typed = self._typed[:-1] if key == _BACKSPACE else self._typed + key
                    if key in "\r\n":
                        self._typed = ""
        return None
