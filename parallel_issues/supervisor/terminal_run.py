"""A step that a person works in. It gets a terminal of its own, so that even from a sandbox it never has theirs."""

import math
import os
import select
import sys
import termios
import threading
import tty
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from parallel_issues.supervisor.console import KEYBOARD, SCREEN, write_to_screen
from parallel_issues.supervisor.steps import TICK, ProgramRun, StepRunner

_END_OF_INPUT = b"\x04"
# A step starts with its terminal as its input alone. Python ignores the two signals, which exec would pass on.
_TAKE_TERMINAL = """\
import os, signal, sys
os.login_tty(os.dup(0))
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
try:
    os.execvp(sys.argv[1], sys.argv[1:])
except OSError as error:
    sys.exit(f"{sys.argv[1]}: {error.strerror}")
"""


class TerminalRun(ProgramRun):
    """It has no time limit."""

    def __init__(self, steps: StepRunner) -> None:
        super().__init__(steps.console, math.inf)
        self._steps = steps
        self._ours, self._theirs = os.openpty()
        self._ended = threading.Event()

    def open_stdin(self) -> IO[bytes]:
        return os.fdopen(os.dup(self._theirs), "rb")

    def run(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        with ExitStack() as undo:
            undo.callback(os.close, self._ours)
            undo.callback(os.close, self._theirs)
            with suppress(termios.error):
                modes = termios.tcgetattr(KEYBOARD)
                termios.tcsetattr(self._theirs, termios.TCSANOW, modes)
                undo.callback(_restore, modes)
                tty.setraw(KEYBOARD, termios.TCSANOW)
            self._copy_size()
            relay = threading.Thread(target=self._relay, daemon=True)
            relay.start()
            undo.callback(relay.join, 2)
            undo.callback(self._ended.set)
            self._steps.run([sys.executable, "-ISB", "-c", _TAKE_TERMINAL, *argv], cwd, env, self)

    def _relay(self) -> None:
        os.set_blocking(self._ours, False)
        typed, has_input = b"", True
        with suppress(OSError):
            while True:
                has_ended = self._ended.is_set()
                self._copy_size()
                sources = [self._ours, *([KEYBOARD] if has_input and not (typed or has_ended) else [])]
                ready = select.select(sources, [], [], 0 if has_ended else TICK)[0]
                if self._ours in ready:
                    write_to_screen(os.read(self._ours, 1 << 16))
                elif has_ended:
                    return
                if KEYBOARD in ready:
                    has_input = bool(typed := os.read(KEYBOARD, 1024))
                elif not (has_input or ready or typed):  # again and again, as one is lost when a shell changes modes
                    typed = _END_OF_INPUT
                with suppress(BlockingIOError):
                    typed = typed[os.write(self._ours, typed) :] if typed else typed

    def _copy_size(self) -> None:
        with suppress(termios.error, OSError):
            termios.tcsetwinsize(self._ours, termios.tcgetwinsize(SCREEN))


def _restore(modes: list[object]) -> None:
    with suppress(termios.error):  # the terminal may have closed
        termios.tcsetattr(KEYBOARD, termios.TCSANOW, modes)  # type: ignore[arg-type]
