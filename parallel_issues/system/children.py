"""Programs that run for long: their output as it comes, and the end of everything that they started."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

MARK = "PARALLEL_ISSUES_JOB"
# Started on demand by whoever signs a commit first, and from then on shared with the user's other programs.
_SHARED_DAEMONS = ("gpg-agent", "dirmngr", "keyboxd", "scdaemon")
_LONGEST_LINE = 16 << 20
_PR_SET_CHILD_SUBREAPER = 36


class Stream:
    """One of a child's pipes, read as lines without ever blocking."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.is_open = True
        self._pending = bytearray()

    def read(self) -> tuple[bool, list[str]]:
        """Whether anything came, and the lines that it completed."""
        try:
            chunk = os.read(self.descriptor, 1 << 16)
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
        self.stdout, self.stderr = (Stream(end.fileno()) for end in self._pipes)
        self.pid = self._process.pid

    def status(self) -> int | None:
        return self._process.poll()

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()


def birth(pid: int) -> str | None:
    """What tells a live process from any other that had or will have its pid. None if there is no such process."""
    if sys.platform == "linux":  # psutil's start time is shifted whenever the clock is set
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:  # noqa: PTH123 - it is asked very often
                fields = file.read().rpartition(b")")[2].split()
        except OSError:
            return None
        return None if not fields or fields[0] in b"ZX" else f"{_boot()}/{int(fields[19])}"
    import psutil

    try:
        found = psutil.Process(pid)
        return None if found.status() == psutil.STATUS_ZOMBIE else str(found.create_time())
    except psutil.Error:
        return None


@cache
def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""


def send(pid: int, born: str, number: int) -> None:
    if birth(pid) == born:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


class Family:
    """The processes of one job, wherever they have gone.

    A process belongs if it carries the job's mark in its environment, is known by pid and birth, descends from one
    that belongs, or is in a session that a known one leads. On Linux the supervisor also adopts the job's orphans.
    """

    def __init__(self, mark: str, known: Mapping[int, str] | None = None) -> None:
        self.mark = mark
        self.known = dict(known or {})
        self._adopts = False

    def adopt_orphans(self) -> None:
        """Only for a process that exists for this job: from here on, all that descend from it belong."""
        if sys.platform == "linux":
            with suppress(ImportError, OSError, AttributeError):
                import ctypes

                self._adopts = ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0

    def add(self, pid: int) -> None:
        if born := birth(pid):
            self.known[pid] = born

    @property
    def lasting_mark(self) -> str:
        """For programs that are to outlast the step that started them."""
        return f"{self.mark}.lasting"

    def members(self, spare: Mapping[int, str] | None = None) -> dict[int, str]:
        """The live ones. Given `spare`, less those, the ones with the lasting mark, and the descendants of both."""
        if self._adopts and not _has_children():
            return {}  # the usual case, settled without reading the process table
        import psutil

        children: dict[int, list[int]] = {}
        roots, spared = set(), _living(spare or {})
        leaders = _living(self.known)
        for found in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                children.setdefault(found.ppid(), []).append(found.pid)
                if found.name() in _SHARED_DAEMONS:
                    spared.add(found.pid)
                elif os.getsid(found.pid) in leaders:
                    roots.add(found.pid)
                mark = found.environ().get(MARK) if spare or not self._adopts else None
                if mark in (self.mark, self.lasting_mark):
                    (spared if spare and mark == self.lasting_mark else roots).add(found.pid)
        roots |= leaders | ({os.getpid()} if self._adopts else set())
        pids = _with_descendants(roots, children) - _with_descendants(spared, children) - {os.getpid()}
        members = {pid: born for pid in pids if (born := birth(pid))}
        self.known = {pid: self.known[pid] for pid in leaders} | members
        return members

    def end(
        self, grace: float, spare: Mapping[int, str] | None = None, pause: Callable[[float], object] = time.sleep
    ) -> None:
        """SIGTERM, and after `grace` SIGKILL, again and again for those that fork meanwhile."""
        for number, patience in ((signal.SIGTERM, grace), (signal.SIGKILL, 5)):
            deadline = time.monotonic() + patience
            told: set[int] = set()
            while (members := self.members(spare)) and time.monotonic() < deadline:
                for pid in members.keys() - told:
                    send(pid, members[pid], number)
                    send(pid, members[pid], signal.SIGCONT)
                told = set(members)
                pause(0.03)
            if not members:
                return

    def reap(self, but: int | None = None) -> None:
        """Clear away adopted processes that have ended. A zombie looks alive to whoever waits for its end."""
        if sys.platform == "linux" and self._adopts:
            with suppress(ChildProcessError):
                while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid != but:
                    os.waitpid(ended.si_pid, 0)


def _has_children() -> bool:
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
    return True


def _living(known: Mapping[int, str]) -> set[int]:
    return {pid for pid, born in known.items() if birth(pid) == born}


def _with_descendants(roots: Collection[int], children: Mapping[int, Sequence[int]]) -> set[int]:
    found, pending = set(), list(roots)
    while pending:
        if (pid := pending.pop()) not in found:
            found.add(pid)
            pending += children.get(pid, ())
    return found
