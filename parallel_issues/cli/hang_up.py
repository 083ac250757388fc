"""What happens when the terminal closes, or the reader of a pipe goes away."""

import errno
import io
import os
import signal
import stat
import sys
import threading
from typing import Any, TextIO

from parallel_issues.errors import ATTENTION, INTERRUPTED

detached = threading.Event()  # an interruption has left a run in progress
_interrupted = threading.Event()
_losses: set[int] = set()  # what interrupted us: EIO from a closed terminal, or EPIPE from a pipe with no reader


class _Stream(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EPIPE) or stat.S_ISREG(os.fstat(self.fileno()).st_mode):
                raise
            if not _losses and not _interrupted.is_set():
                _losses.add(error.errno)
                # A signal, because this may be a thread that draws or asks.
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        return len(data)


def interrupt_on_hang_up() -> None:
    """Make SIGTERM, SIGHUP and the loss of an output act as Ctrl-C does. Output that has nowhere to go is dropped."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # under nohup, a hang-up stays ignored
            signal.signal(number, _interrupt)
    sys.stdout, sys.stderr = _guarded(sys.stdout), _guarded(sys.stderr)


def exit_status(usual: int) -> int:
    if errno.EIO in _losses or detached.is_set():
        return INTERRUPTED
    return ATTENTION if _losses else usual


def _interrupt(number: int, _: object) -> None:
    # A closing terminal sends SIGHUP more than once, which must not cut short the cleaning up.
    if number != signal.SIGHUP or not _interrupted.is_set():
        _interrupted.set()
        raise KeyboardInterrupt


def _guarded(stream: TextIO | None) -> TextIO:
    raw = _Stream(stream.fileno(), "w", closefd=False) if stream else _Stream(os.devnull, "w")
    encoding = stream.encoding if stream else None
    # A character that the locale lacks must not end a run.
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, errors="replace", line_buffering=True)
