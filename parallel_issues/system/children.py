"""A program that runs for long, and its output as it comes."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_LONGEST_LINE = 16 << 20


class LinePipe:
    """One of a child's pipes, read as lines without ever blocking."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor = descriptor
        self.is_open = True
        self._pending = bytearray()

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> tuple[bool, list[str]]:
        """Whether anything came, and the lines that it completed."""
        try:
            chunk = os.read(self._descriptor, 1 << 16)
        except BlockingIOError:
            return False, []
        self.is_open = bool(chunk)
        self._pending += chunk
        if len(self._pending) > _LONGEST_LINE:
            return True, self.rest()
        if b"\n" not in chunk:
            return bool(chunk), []
        *lines, self._pending = self._pending.split(b"\n")
        return True, [line.decode(errors="replace") for line in lines]

    def rest(self) -> list[str]:
        text, self._pending = self._pending.decode(errors="replace"), bytearray()
        return [text] if text else []


class Child:
    """It has a session of its own, so it has no terminal to ask on and leads its own process group."""

    def __init__(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: Path | None = None) -> None:
        with (stdin or Path(os.devnull)).open("rb") as source:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=source, stdout=pipe, stderr=pipe, start_new_session=True
            )
        assert self._process.stdout and self._process.stderr
        self._pipes = (self._process.stdout, self._process.stderr)
        self.stdout, self.stderr = (LinePipe(end.fileno()) for end in self._pipes)
        self.pid = self._process.pid

    def status(self) -> int | None:
        return self._process.poll()

    def wait(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
