"""Running a job's programs one after another, each within its limits, until the job is told to stop."""

import select
import signal
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from parallel_issues.model.job import Ending
from parallel_issues.structs import Struct
from parallel_issues.supervisor.console import PaneConsole
from parallel_issues.supervisor.interruptions import Interruption
from parallel_issues.system.children import Child, LinePipe
from parallel_issues.system.process import NOT_STARTED, TIMED_OUT
from parallel_issues.system.process_tree import MARK, ProcessTree
from parallel_issues.system.worktree import RunStep
from parallel_issues.text import duration, printable

TICK = 0.1
INTERRUPT_GRACE = 3.0  # for an agent to report its cost after SIGINT
TERM_GRACE = 2.0
_PROCESS_SCAN_INTERVAL = 5.0
_TAIL_LINES, _TAIL_CHARACTERS = 200, 12_000


class StepResult(Struct, frozen=True):
    status: int
    output: str  # the end of it
    interruption: Interruption | None = None

    @property
    def succeeded(self) -> bool:
        return not self.status and not self.interruption

    @property
    def output_with_reason(self) -> str:
        return f"{self.output}\n{self.interruption.detail}".strip() if self.interruption else self.output


class OutputTail:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_TAIL_LINES)

    def add(self, lines: Sequence[str]) -> None:
        self._lines.extend(line[-_TAIL_CHARACTERS:] for line in lines[-_TAIL_LINES:])

    def text(self) -> str:
        return printable("\n".join(self._lines))[-_TAIL_CHARACTERS:].strip()


class OutputMonitor:
    """Shows one program's output, and holds it to a time limit."""

    def __init__(self, console: PaneConsole, timeout: float) -> None:
        self.console = console
        self.timeout = timeout
        self.began = time.monotonic()
        self.tail = OutputTail()

    def on_output(self, lines: Sequence[str], *, stderr: bool) -> None:
        """Called for any output, even if it completes no line."""
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in lines]  # a progress bar's last state
        self.tail.add(lines)
        self.console.say(*lines)

    def tick(self) -> Interruption | None:
        """Called at least every TICK. Gives the reason to end the program, if there is one."""
        if time.monotonic() - self.began > self.timeout:
            return Interruption(Ending.TIMED_OUT, f"no end after {duration(self.timeout)}")
        return None


class StepRunner:
    def __init__(
        self,
        console: PaneConsole,
        processes: ProcessTree,
        check_stop: Callable[[], Interruption | None] = lambda: None,
        on_new_processes: Callable[[], None] = lambda: None,
    ) -> None:
        self.console = console
        self._processes = processes
        self._check_stop = check_stop
        self._on_new_processes = on_new_processes
        self._spared: dict[int, str] = {}
        self._lingering: list[Child] = []
        self._next_scan = time.monotonic() + _PROCESS_SCAN_INTERVAL

    def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        monitor: OutputMonitor,
        *,
        stdin: Path | None = None,
        linger: bool = False,
        stop_delay: float = 0,
    ) -> StepResult:
        """With `linger`, what it leaves running stays until `end_all`. A stop takes effect after `stop_delay`."""
        try:
            child = Child(argv, cwd, {**env, MARK: self._processes.lasting_mark} if linger else env, stdin)
        except (OSError, ValueError) as error:
            failure = Interruption(Ending.NO_WORKTREE, f"`{argv[0]}` could not be started: {error}")
            return StepResult(NOT_STARTED, str(error), failure)
        self._processes.add(child.pid)
        self._on_new_processes()
        interruption = self._follow(child, monitor, stop_delay)
        if interruption:
            child.signal(signal.SIGINT)
            deadline = time.monotonic() + INTERRUPT_GRACE
            while child.status() is None and time.monotonic() < deadline:
                self._wait_for_output(child, monitor, TICK)
        if linger and not interruption:
            self._spared = self._processes.members()
            self._on_new_processes()
        else:
            self._processes.end(TERM_GRACE, self._spared, lambda pause: self._wait_for_output(child, monitor, pause))
            child.signal(signal.SIGKILL)  # where orphans are not adopted, one without the mark is still in the group
        self._drain(child, monitor)
        if linger:
            self._lingering.append(child)  # closing its pipes would kill a server with its next line
        else:
            child.close()
        status = child.status()
        return StepResult(-signal.SIGKILL if status is None else status, monitor.tail.text(), interruption)

    def with_limits(self, timeout: float, stop_delay: float = 0) -> RunStep:
        """For git commands that may take long, such as those that run hooks."""

        def run(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> tuple[int, str]:
            result = self.run(argv, cwd, env, OutputMonitor(self.console, timeout), stop_delay=stop_delay)
            return TIMED_OUT if result.interruption else result.status, result.output_with_reason

        return run

    def scan_processes(self) -> None:
        """Now and then record the job's processes. If we die, nothing else finds one that has dropped the mark."""
        if time.monotonic() >= self._next_scan:
            before = self._processes.known
            if self._processes.members() != before:
                self._on_new_processes()
            self._next_scan = time.monotonic() + _PROCESS_SCAN_INTERVAL

    def end_all(self) -> None:
        self._spared = {}
        self._processes.end(TERM_GRACE)
        self._processes.reap()

    def _follow(self, child: Child, monitor: OutputMonitor, stop_delay: float) -> Interruption | None:
        deadline = None
        while True:
            self._wait_for_output(child, monitor, TICK)
            if child.status() is not None:
                return None
            if stop := self._check_stop():
                deadline = deadline or time.monotonic() + stop_delay
                if time.monotonic() >= deadline:
                    return stop
            if interruption := monitor.tick():
                return interruption

    def _wait_for_output(self, child: Child, monitor: OutputMonitor, seconds: float) -> None:
        """Returns after `seconds`, or sooner if there was output or the child has exited."""
        if not (child.stdout.is_open or child.stderr.is_open) and child.status() is None:
            child.wait(seconds)
            seconds = 0
        pipes = [pipe for each in (child, *self._lingering) for pipe in (each.stdout, each.stderr) if pipe.is_open]
        for pipe in select.select(pipes, [], [], seconds)[0]:
            self._read(pipe, child, monitor)
        child.status()
        self._processes.reap(but=child.pid)

    def _read(self, pipe: LinePipe, child: Child, monitor: OutputMonitor) -> bool:
        """Whether anything came. What lingering programs print goes only to the log."""
        came, lines = pipe.read()
        if pipe not in (child.stdout, child.stderr):
            self.console.log.write("".join(printable(line) + "\n" for line in lines).encode())
        elif came:
            monitor.on_output(lines, stderr=pipe is child.stderr)
        return came

    def _drain(self, child: Child, monitor: OutputMonitor) -> None:
        """Take what is in the pipes, without waiting for their end: something may still hold them."""
        for pipe in (child.stdout, child.stderr):
            for _ in range(32):
                if not self._read(pipe, child, monitor):
                    break
            if rest := pipe.rest():
                monitor.on_output(rest, stderr=pipe is child.stderr)
