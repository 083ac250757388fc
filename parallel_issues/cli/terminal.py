"""Talking to the person at the terminal, if there is one."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from select import select
from typing import TextIO

import msgspec
import typer
from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.text import Text

from parallel_issues.system.store import encode
from parallel_issues.text import printable

_PIPE_WIDTH = 160  # a log has no edge, and rich's 80 would cut its lines short


class Terminal:
    def __init__(self, json: bool = False, checkout: Path = Path()) -> None:
        self.json = json
        self.checkout = checkout
        self.console = _console(stderr=json)
        self.at_end = False  # the input has ended, so no question gets an answer any more
        self.is_withdrawn = False  # another thread has taken back the question that is being asked
        self.live: Live | None = None  # a table that redraws itself
        self._errors = self.console if json else _console(stderr=True)

    @property
    def interactive(self) -> bool:
        """Whether a person can be asked."""
        return self._keyboard is not None

    def path(self, in_checkout: str) -> str:
        """As it is opened from the folder that the user is in."""
        return os.path.relpath(self.checkout / in_checkout)

    def say(self, text: str) -> None:
        """Lines are left unbroken, so that a command in them can be copied."""
        self.console.print(Segments([Segment(printable(text)), Segment.line()]), crop=False)

    def warn(self, text: str) -> None:
        # Only the console that draws the live table can write above it without tearing it.
        console = self.console if self.live and self.live.is_started and self._errors.is_terminal else self._errors
        console.print(Text.assemble(("Warning: ", "bold yellow"), printable(text)), soft_wrap=True)

    def print_json(self, value: object) -> None:
        """The one object of `--json`, if that was asked for."""
        if self.json:
            typer.echo(value.rstrip() if isinstance(value, bytes) else msgspec.json.format(encode(value).encode()))

    def choose(self, question: str, options: Sequence[str], default: str, *, insist: bool = False) -> str:
        """`default` is the safe answer: it is taken when nobody answers, and on a bare Enter unless `insist`."""
        menu = Text(" / ").join(_underlined(option, options) for option in options)
        prompt = Text.assemble((printable(question), "bold"), " ", menu)
        prompt.append(": " if insist else f" ({default}): ")
        while (answer := self._read(prompt)) is not None and (answer or insist):
            typed = " ".join(answer.casefold().split())
            exact = [option for option in options if option.casefold() == typed]
            fitting = exact or [option for option in options if typed and option.casefold().startswith(typed)]
            if len(fitting) == 1:
                return fitting[0]
            self._asker.print(f"Please answer {' or '.join(fitting or options)}.")
        return default

    def confirm(self, question: str) -> bool:
        return self.choose(question, ("yes", "no"), "no") == "yes"

    def ask(self, question: str, default: str = "") -> str:
        hint = f" ({printable(default)})" if default else ""
        return self._read(Text.assemble((printable(question), "bold"), hint, " ")) or default

    def ring(self) -> None:
        self._asker.bell()

    def _read(self, prompt: Text) -> str | None:
        if self._keyboard is None or self.at_end or self.is_withdrawn:
            return None
        self._asker.print(prompt, end="", soft_wrap=True)
        with suppress(OSError):  # the terminal has hung up
            while not select([self._keyboard], [], [], 0.1)[0]:
                if self.is_withdrawn:
                    self._asker.print("(no longer asked)")
                    return None
            if line := self._keyboard.readline():
                return printable(line).strip()
        self.at_end = True
        self._asker.print()
        return None

    @property
    def _asker(self) -> Console:
        """A question must be seen even where the output goes to a file."""
        return self.console if self.console.is_terminal else self._errors

    @cached_property
    def _keyboard(self) -> TextIO | None:
        with suppress(AttributeError, OSError, ValueError):  # no stdin at all, or no controlling terminal
            if sys.stdin.isatty():
                return open(sys.stdin.fileno(), errors="replace", closefd=False)
            mode = os.fstat(sys.stdin.fileno()).st_mode
            if (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)) and self.console.file.isatty():
                return open("/dev/tty", errors="replace")  # noqa: PTH123
        return None


def _console(*, stderr: bool) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = _PIPE_WIDTH
    return console


def _underlined(option: str, options: Sequence[str]) -> Text:
    """In the letters that tell it from the others."""
    size = 1
    while size < len(option) and sum(each.casefold().startswith(option[:size].casefold()) for each in options) > 1:
        size += 1
    return Text.assemble((option[:size], "bold underline cyan"), option[size:])
