"""An agent's standard input, kept open so that a person's messages reach it while it works."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from parallel_issues.agents.base import EventReader, Listening
from parallel_issues.supervisor import records

INTERRUPT_AFTER = 10  # seconds that a message may wait for a command or the model to finish
_SILENT_START = 30  # seconds. A compiled wrapper cannot be told from the agent, and may read its input to the end.


class AgentInput:
    def __init__(self, protocol: Listening, reader: EventReader, prompt: str, messages_file: Path) -> None:
        self._protocol, self._reader, self._file = protocol, reader, messages_file
        theirs, ours = os.pipe()
        os.set_blocking(ours, False)
        self.source: IO[bytes] = os.fdopen(theirs, "rb")
        self._pipe = os.fdopen(ours, "wb", buffering=0)
        self._unwritten = prompt.encode(errors="replace")
        self._sent = 0
        self._began = time.monotonic()
        self._interrupt_at: float | None = None

    @property
    def is_open(self) -> bool:
        return not self._pipe.closed

    def poll(self, *, has_printed: bool) -> list[str]:
        """Gives the messages that it has newly sent."""
        if not self.is_open:
            return []
        news = (records.read(self._file, list[str]) or [])[self._sent :]
        for text in news:
            self._sent += 1
            self._unwritten += self._protocol.message(text, self._sent).encode(errors="replace")
            self._interrupt_at = self._interrupt_at or time.monotonic() + INTERRUPT_AFTER
        all_heard = self._reader.messages >= self._sent
        if all_heard:
            self._interrupt_at = None
        elif self._interrupt_at and time.monotonic() > self._interrupt_at:
            self._unwritten += self._protocol.interruption().encode()
            self._interrupt_at = None
        self._write()
        never_began = not has_printed and time.monotonic() - self._began > _SILENT_START
        if not self._unwritten and (never_began or (self._reader.is_idle and all_heard)):
            self.close()  # or it would wait for more
        return news

    def close(self) -> None:
        with suppress(OSError):
            self._pipe.close()

    def _write(self) -> None:
        try:
            while self._unwritten and (written := self._pipe.write(self._unwritten)):
                self._unwritten = self._unwritten[written:]
        except OSError:  # it no longer reads
            self.close()
