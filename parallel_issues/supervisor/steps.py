"""Running a job's programs one after another, each within its limits, while listening for the order to stop."""

import os
import select
import signal
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.model.job import STOP_DETAILS, Ending, Outcome, StoppedBy
from parallel_issues.structs import Struct, replace
from parallel_issues.supervisor.console import Console
from parallel_issues.system.children import MARK, Child, Family, Stream
from parallel_issues.system.process import NOT_STARTED, TIMED_OUT
from parallel_issues.text import duration, printable

TICK = 0.1
INTERRUPT_GRACE = 3.0  # for an agent to report its cost after SIGINT
TERM_GRACE = 2.0
_CENSUS_INTERVAL = 5.0
_TAIL_LINES, _TAIL_CHARACTERS = 200, 12_000


class Cut(Struct, frozen=True):
    """Why something was ended before its time."""

    ending: Ending
    detail: str
    stopped_by: StoppedBy | None = None

    @classmethod
    def by(cls, cause: StoppedBy) -> "Cut":
        return cls(Ending.LOST if cause is StoppedBy.LEASE else Ending.STOPPED, STOP_DETAILS[cause], cause)

    def applied_to(self, outcome: Outcome) -> Outcome:
        return replace(outcome, ending=self.ending, detail=self.detail, stopped_by=self.stopped_by)

    def before_agent(self) -> Outcome:
        return Outcome(self.ending, self.detail, agent_started=False, stopped_by=self.stopped_by)


class Ran(Struct, frozen=True):
    status: int
    output: str  # the end of it
    cut: Cut | None = None


class Tail:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_TAIL_LINES)

    def add(self, lines: Sequence[str]) -> None:
        self._lines.extend(line[-_TAIL_CHARACTERS:] for line in lines[-_TAIL_LINES:])

    def text(self) -> str:
        return printable("\n".join(self._lines))[-_TAIL_CHARACTERS:].strip()


class Listener:
    """Follows one program. This one shows its output and holds it to a time limit."""

    def __init__(self, console: Console, timeout: float) -> None:
        self.console = console
        self.timeout = timeout
        self.began = time.monotonic()
        self.tail = Tail()

    def heard(self, lines: Sequence[str], *, stderr: bool) -> None:
        """Called for any output, even if it completes no line."""
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in lines]  # a progress bar's last state
        self.tail.add(lines)
        self.console.say(*lines)

    def descriptors(self) -> list[int]:
        """Others to wake up for."""
        return []

    def tick(self, ready: Sequence[int]) -> Cut | None:
        if time.monotonic() - self.began > self.timeout:
            return Cut(Ending.TIMED_OUT, f"no end after {duration(self.timeout)}")
        return None


class Steps:
    def __init__(
        self,
        console: Console,
        family: Family,
        interruption: Callable[[], Cut | None] = lambda: None,
        on_processes: Callable[[], None] = lambda: None,
    ) -> None:
        self.console = console
        self.family = family
        self.interruption = interruption
        self._on_processes = on_processes
        self._spared: dict[int, str] = {}
        self._lingering: list[Child] = []
        self._alarm: list[int] = []
        self._next_census = time.monotonic() + _CENSUS_INTERVAL

    def wake_on_signals(self) -> None:
        """So that an exit is seen at once. Only for a process of our own."""
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._alarm = [reader]

    def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        listener: Listener,
        *,
        stdin: Path | None = None,
        linger: bool = False,
        patience: float = 0,
    ) -> Ran:
        """With `linger`, what it leaves running stays until `finish`. An interruption waits for `patience`."""
        try:
            child = Child(argv, cwd, {**env, MARK: self.family.lasting_mark} if linger else env, stdin)
        except (OSError, ValueError) as error:
            return Ran(NOT_STARTED, str(error), Cut(Ending.NO_WORKTREE, f"`{argv[0]}` could not be started: {error}"))
        self.family.add(child.pid)
        self._on_processes()
        cut = self._follow(child, listener, patience)
        if cut:
            child.signal(signal.SIGINT)
            deadline = time.monotonic() + INTERRUPT_GRACE
            while child.status() is None and time.monotonic() < deadline:
                self._pump(child, listener, TICK)
        if linger and not cut:
            self._spared = self.family.members()
            self._on_processes()
        else:
            self.family.end(TERM_GRACE, self._spared, lambda seconds: self._pause(child, listener, seconds))
            child.signal(signal.SIGKILL)  # where orphans are not adopted, one without the mark is still in the group
        self._drain(child, listener)
        if linger:
            self._lingering.append(child)  # closing its pipes would kill a server with its next line
        else:
            child.close()
        status = child.status()
        return Ran(-signal.SIGKILL if status is None else status, listener.tail.text(), cut)

    def patient(
        self, timeout: float, patience: float = 0
    ) -> Callable[[Sequence[str], Path, Mapping[str, str]], tuple[int, str]]:
        """For git's slow commands."""

        def run(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> tuple[int, str]:
            ran = self.run(argv, cwd, env, Listener(self.console, timeout), patience=patience)
            return (TIMED_OUT, f"{ran.output}\n{ran.cut.detail}".strip()) if ran.cut else (ran.status, ran.output)

        return run

    def note_processes(self) -> None:
        """Now and then record who belongs. After our death nothing else finds one that has dropped the mark."""
        if time.monotonic() >= self._next_census:
            before = self.family.known
            if self.family.members() != before:
                self._on_processes()
            self._next_census = time.monotonic() + _CENSUS_INTERVAL

    def finish(self) -> None:
        """End every process of the job."""
        self._spared = {}
        self.family.end(TERM_GRACE)
        self.family.reap()

    def _follow(self, child: Child, listener: Listener, patience: float) -> Cut | None:
        deadline = None
        while child.status() is None:
            ready = self._pump(child, listener, TICK if self._alarm else 0.01, listener.descriptors())
            if child.status() is not None:
                break
            if interrupted := self.interruption():
                deadline = deadline or time.monotonic() + patience
                if time.monotonic() >= deadline:
                    return interrupted
            if cut := listener.tick(ready):
                return cut
        return None

    def _pump(self, child: Child, listener: Listener, seconds: float, others: Sequence[int] = ()) -> list[int]:
        streams = [end for each in (child, *self._lingering) for end in (each.stdout, each.stderr) if end.is_open]
        poll = select.select([*(end.descriptor for end in streams), *self._alarm, *others], [], [], seconds)
        ready: list[int] = poll[0]
        for stream in streams:
            if stream.descriptor in ready:
                self._read(stream, child, listener)
        if self._alarm and self._alarm[0] in ready:
            with suppress(OSError):
                os.read(self._alarm[0], 4096)
            child.status()
            self.family.reap(but=child.pid)
        return ready

    def _pause(self, child: Child, listener: Listener, seconds: float) -> None:
        self._pump(child, listener, seconds)
        child.status()

    def _read(self, stream: Stream, child: Child, listener: Listener) -> bool:
        came, lines = stream.read()
        if stream not in (child.stdout, child.stderr):
            self.console.log.write("".join(printable(line) + "\n" for line in lines).encode())
        elif came:
            listener.heard(lines, stderr=stream is child.stderr)
        return came

    def _drain(self, child: Child, listener: Listener) -> None:
        """Take what is in the pipes, without waiting for their end: something may still hold them."""
        for stream in (child.stdout, child.stderr):
            for _ in range(32):
                if not self._read(stream, child, listener):
                    break
            if rest := stream.rest():
                listener.heard(rest, stderr=stream is child.stderr)
