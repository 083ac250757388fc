"""Running a job's programs one after another, each within its limits, until the job is told to stop."""

import os
import select
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Protocol

from parallel_issues.model.job import Ending, Outcome, StoppedBy
from parallel_issues.structs import replace
from parallel_issues.supervisor.console import PaneConsole, append_to_log
from parallel_issues.supervisor.records import JobFolder, stopped
from parallel_issues.system.process import NOT_STARTED, TIMED_OUT, Child, LinePipe, StartedProgram
from parallel_issues.system.process_tree import MARK, ProcessTree
from parallel_issues.system.worktree import RunStep
from parallel_issues.text import duration, printable

TICK = 0.1
_INTERRUPT_GRACE = 3.0  # for an agent to report its cost after SIGINT
_TAIL_LINES, _TAIL_CHARACTERS = 200, 12_000


def cut_short(outcome: Outcome, interruption: Outcome) -> Outcome:
    """What the job has achieved, with the ending of what interrupted it."""
    return replace(outcome, ending=interruption.ending, detail=interruption.detail, stopped_by=interruption.stopped_by)


class StopWatcher:
    """Watches for what ends a whole job: a request, Ctrl-C, the loss of its pane, or its lease."""

    def __init__(self, folder: JobFolder, lease: float | None) -> None:
        self._folder = folder
        self._lease = lease
        self._lease_stamp = 0
        self._renewed_at = time.monotonic()
        self._found: Outcome | None = None

    def handle_signals(self) -> None:
        signal.signal(signal.SIGINT, self._on_ctrl_c)
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, self._on_termination)
        for number in (signal.SIGQUIT, signal.SIGTSTP):
            signal.signal(number, lambda *_: None)  # not SIG_IGN, which the agent would inherit

    def check(self) -> Outcome | None:
        if not self._found and (cause := self._folder.stopped_by()):
            self._found = stopped(cause)
        if not self._found and self._lease_ran_out():
            self._found = stopped(StoppedBy.LEASE)
        return self._found

    def _lease_ran_out(self) -> bool:
        """The file's time only shows that it was touched again. It is never compared with the clock."""
        if self._lease is None:
            return False
        with suppress(OSError):
            stamp = self._folder.lease.stat().st_mtime_ns
            if stamp != self._lease_stamp:
                self._lease_stamp, self._renewed_at = stamp, time.monotonic()
        return time.monotonic() - self._renewed_at > self._lease

    def _on_ctrl_c(self, *_: object) -> None:
        self._found = self._found or stopped(StoppedBy.CTRL_C)
        with suppress(OSError):  # on disk too, so that the runner ends this process if it is stuck
            self._folder.ctrl_c.touch()
            self._folder.stop.touch()

    def _on_termination(self, number: int, _frame: object) -> None:
        detail = "its pane or tmux server went away" if number == signal.SIGHUP else "its supervisor was told to end"
        self._found = self._found or Outcome(Ending.LOST, detail, agent_started=False)


def extend_tail(tail: str, lines: Sequence[str]) -> str:
    """The end of some output, after these lines."""
    added = (printable(line[-_TAIL_CHARACTERS:]) for line in lines[-_TAIL_LINES:])
    return "\n".join([*tail.split("\n"), *added][-_TAIL_LINES:])[-_TAIL_CHARACTERS:]


class ProgramRun:
    """Shows one program's output, holds it to a time limit, and keeps how it ended."""

    def __init__(self, console: PaneConsole, timeout: float, *, linger: bool = False, stop_delay: float = 0) -> None:
        self.console = console
        self.timeout = timeout
        self.linger = linger  # whether what it leaves running stays until the job ends
        self.stop_delay = stop_delay  # seconds that it may go on once the job has been told to stop
        self.stdin = Path(os.devnull)
        self.stop_signal: int = signal.SIGINT
        self.began = time.monotonic()
        self.tail = ""
        self.status = NOT_STARTED
        self.interruption: Outcome | None = None

    def open_stdin(self) -> IO[bytes]:
        return self.stdin.open("rb")

    def on_output(self, lines: Sequence[str], *, stderr: bool) -> None:
        """Called for any output, even if it completes no line."""
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in lines]  # a progress bar's last state
        self.tail = extend_tail(self.tail, lines)
        self.console.say(*lines)

    def tick(self) -> Outcome | None:
        """Called at least every TICK. Gives the reason to end the program, if there is one."""
        if time.monotonic() - self.began > self.timeout:
            return Outcome(Ending.TIMED_OUT, f"no end after {duration(self.timeout)}")
        return None

    def result(self) -> tuple[int, str]:
        """Its status and the end of its output. Both show an interruption."""
        if self.interruption:
            return TIMED_OUT, f"{self.tail.strip()}\n{self.interruption.detail}".strip()
        return self.status, self.tail.strip()


class Confining(Protocol):
    """A job's sandbox, through which every step then starts."""

    home: Path

    def spawn(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes]) -> StartedProgram: ...
    def finish(self, outcome: Outcome) -> Outcome: ...


class StepRunner:
    def __init__(
        self,
        console: PaneConsole,
        processes: ProcessTree,
        check_stop: Callable[[], Outcome | None] = lambda: None,
        record_processes: Callable[[], None] = lambda: None,
    ) -> None:
        self.console = console
        self.processes = processes
        self.record_processes = record_processes
        self.confinement: Confining | None = None
        self._check_stop = check_stop
        self._spared: dict[int, str] = {}
        self._lingering: list[LinePipe] = []  # kept open, or a server would be killed by its next line

    def run(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], run: ProgramRun) -> ProgramRun:
        try:
            with run.open_stdin() as source:
                start = self.confinement.spawn if self.confinement else Child
                child = start(argv, cwd, {**env, MARK: self.processes.lasting_mark} if run.linger else env, source)
        except (OSError, ValueError) as error:
            run.tail = str(error)
            run.interruption = Outcome(Ending.NO_WORKTREE, f"`{argv[0]}` could not be started: {error}")
            return run
        pipes = LinePipe(child.stdout), LinePipe(child.stderr)
        self.processes.add(child.pid)
        self.record_processes()

        has_exited = partial(self._wait_for_exit, child, pipes, run)
        self._follow(child, run, has_exited)
        if run.linger and not run.interruption:
            self._spared = self.processes.members()
            self.record_processes()
        else:
            self.processes.end(self._spared, has_exited)
            child.signal_group(signal.SIGKILL)  # where orphans are not adopted, one without the mark is in the group
        for pipe in pipes:
            # Not to its end, since something may still hold it.
            run.on_output([*pipe.read(chunks=32), *pipe.rest()], stderr=pipe.file is child.stderr)
            if run.linger:
                self._lingering.append(pipe)
            else:
                pipe.file.close()
        run.status = -signal.SIGKILL if (status := child.poll()) is None else status
        self.processes.reap(but=child.pid)  # or the next step could take the last to end for alive
        return run

    def with_limits(self, timeout: float, stop_delay: float = 0) -> RunStep:
        """For git commands that may take long, such as those that run hooks."""

        def run_step(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> tuple[int, str]:
            return self.run(argv, cwd, env, ProgramRun(self.console, timeout, stop_delay=stop_delay)).result()

        return run_step

    def _follow(self, child: StartedProgram, run: ProgramRun, has_exited: Callable[[float], bool]) -> None:
        """Until the program exits, or has had its time to do so after an interruption."""
        stop_at = None
        while not run.interruption and not has_exited(TICK):
            if stop := self._check_stop():
                stop_at = stop_at or time.monotonic() + run.stop_delay
            run.interruption = stop if stop_at and time.monotonic() >= stop_at else run.tick()
        if run.interruption:
            child.signal_group(run.stop_signal)
            deadline = time.monotonic() + _INTERRUPT_GRACE
            while child.poll() is None and time.monotonic() < deadline:
                has_exited(TICK)

    def _wait_for_exit(self, child: StartedProgram, pipes: Sequence[LinePipe], run: ProgramRun, seconds: float) -> bool:
        """Whether it has exited. Returns after `seconds`, or sooner if it has or if there was output."""
        if child.stdout.closed and child.stderr.closed and child.poll() is None:
            child.wait_up_to(seconds)
            seconds = 0
        still_open = {pipe.file: pipe for pipe in (*pipes, *self._lingering) if not pipe.file.closed}
        for file in select.select(list(still_open), [], [], seconds)[0]:
            lines = still_open[file].read()
            if still_open[file] in pipes:
                run.on_output(lines, stderr=file is child.stderr)
            else:
                append_to_log(self.console.folder.log, map(printable, lines))
        child.poll()
        self.processes.reap(but=child.pid)
        return child.poll() is not None
