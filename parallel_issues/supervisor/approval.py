"""An agent's questions to a person. The asker leaves a file in the job's folder, and waits for the answer beside it."""

import json
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

from parallel_issues.supervisor.console import PaneConsole
from parallel_issues.system.process import python_command
from parallel_issues.system.process_tree import identity_of, is_alive


def main(folder: str, supervisor_pid: str, *words: str) -> None:
    """The asker, which is $PARALLEL_ISSUES_ASK. It exits with 0 for yes, and whatever goes wrong is a no."""
    text = " ".join(words) if words else _from_json(sys.stdin.read())
    question = Path(folder, f"{time.monotonic_ns():020}-{os.getpid()}.question")  # names sort by age
    supervisor = int(supervisor_pid)
    identity = identity_of(supervisor)
    with suppress(OSError):
        draft = question.with_suffix(".draft")
        draft.write_text(text.strip() or "The agent asks for approval.", errors="replace")
        draft.replace(question)
        while question.exists() and is_alive(supervisor, identity):
            time.sleep(0.1)
    sys.exit(0 if question.with_suffix(".yes").exists() else 1)


def _from_json(text: str) -> str:
    with suppress(ValueError, AttributeError):
        return "\n".join(f"{key}: {value}" for key, value in json.loads(text).items())
    return text


class Questions:
    """The supervisor's side. It puts one question at a time, the oldest first."""

    def __init__(self, folder: Path, console: PaneConsole) -> None:
        self._folder = folder
        self._console = console
        self._current: Path | None = None
        self._text = ""
        folder.mkdir(exist_ok=True)
        self.program = folder / "ask"
        self.command = tuple(python_command(__name__, str(folder), str(os.getpid())))
        self.program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(self.command)} "$@"\n'))
        self.program.chmod(0o700)

    def poll(self) -> str:
        """Take an answer if one was typed, and put the next question. Gives the open question, or an empty string."""
        if self._current and not identity_of(int(self._current.stem.partition("-")[2])):
            self._close(self._current, ".withdrawn", "The agent no longer waits for an answer.")
        if self._current:
            answer = self._console.answer()
            if answer:
                self._close(self._current, ".yes", "Allowed.")
            elif answer is False:
                self._close(self._current, ".no", "Refused.")
        if not self._current and (oldest := min(self._folder.glob("*.question"), default=None)):
            self._current, self._text = oldest, oldest.read_text(errors="replace")
            self._console.ask(self._text)
        return self._text

    def _close(self, question: Path, suffix: str, remark: str) -> None:
        question.replace(question.with_suffix(suffix))
        self._current, self._text = None, ""
        self._console.say(remark)
