"""An agent's questions to a person. The asker leaves a file in the job's folder, and waits for the answer beside it."""

import json
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

from parallel_issues.supervisor import entry
from parallel_issues.supervisor.console import Console
from parallel_issues.system.children import birth


def ask(folder: str, supervisor: str, *words: str) -> bool:
    """Whatever goes wrong is a no."""
    text = " ".join(words) if words else _from_json(sys.stdin.read())
    question = Path(folder, f"{time.time_ns()}-{os.getpid()}.question")
    born = birth(int(supervisor))
    with suppress(OSError):
        draft = question.with_suffix(".draft")
        draft.write_text(text.strip() or "The agent asks for approval.", errors="replace")
        draft.replace(question)
        while question.exists() and born and birth(int(supervisor)) == born:
            time.sleep(0.1)
    return question.with_suffix(".yes").exists()


def _from_json(text: str) -> str:
    with suppress(ValueError, AttributeError):
        return "\n".join(f"{key}: {value}" for key, value in json.loads(text).items())
    return text


class Questions:
    """The supervisor's side. It puts one question at a time, the oldest first."""

    def __init__(self, folder: Path, console: Console) -> None:
        self._folder = folder
        self._console = console
        self._current: Path | None = None
        self.text = ""  # of the question that is being put
        folder.mkdir(exist_ok=True)
        self.program = folder / "ask"
        argv = entry.command("ask", str(folder), str(os.getpid()))
        self.program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n'))
        self.program.chmod(0o700)
        self.command = tuple(argv)

    def attend(self, keys_waiting: bool) -> None:
        if self._current and not birth(int(self._current.stem.partition("-")[2])):
            self._settle(".withdrawn", "The agent no longer waits for an answer.")
        if self._current and keys_waiting and (answer := self._console.answer()) is not None:
            self._settle(*((".yes", "Allowed.") if answer else (".no", "Refused.")))
        if not self._current and (oldest := min(self._folder.glob("*.question"), default=None)):
            self._current, self.text = oldest, oldest.read_text(errors="replace")
            self._console.ask(self.text)

    def _settle(self, suffix: str, remark: str) -> None:
        assert self._current
        self._current.replace(self._current.with_suffix(suffix))
        self._current, self.text = None, ""
        self._console.say(remark)
