"""Telling processes apart, and finding and ending all that a job has started."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

MARK = "PARALLEL_ISSUES_JOB"  # the variable that every process of a job inherits
# Started on demand by whoever signs a commit first, and from then on shared with the user's other programs.
_SHARED_DAEMONS = ("gpg-agent", "dirmngr", "keyboxd", "scdaemon")
_PR_SET_CHILD_SUBREAPER = 36
Processes = Mapping[int, str]  # pid to identity


def identity_of(pid: int) -> str | None:
    """What tells a live process from any other that had or will have its pid. None if there is no such process.

    It is not psutil's `create_time`, which moves when the clock is set.
    """
    if sys.platform != "linux":
        return _identity_from_psutil(pid)
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    if not fields or fields[0] in b"ZX":  # it has ended, and not been waited for
        return None
    return f"{_boot_id()}/{int(fields[19])}"  # the clock ticks from the boot to its start


def is_alive(pid: int, identity: str | None) -> bool:
    if identity is None or (current := identity_of(pid)) is None:
        return False
    if current != identity and sys.platform != "linux":
        with suppress(psutil.Error):
            return identity == str(psutil.Process(pid).create_time())  # as the first release recorded it
    return current == identity


def send_signal(pid: int, identity: str | None, number: int) -> None:
    if is_alive(pid, identity):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def find_mark(variable: str, folder: Path) -> str | None:
    """The mark of a job whose record of it is lost, from any process in which `variable` is a path in `folder`."""
    for found in psutil.process_iter(["environ"]):
        env = found.info["environ"] or {}
        if MARK in env and Path(env.get(variable, "")).is_relative_to(folder):
            return str(env[MARK]).removesuffix(".lasting")
    return None


class ProcessTree:
    """The processes of one job, even those that have detached themselves.

    A process belongs if it carries the job's mark in its environment, is already known, descends from one that
    belongs, or is in a session that a known one leads. On Linux the supervisor also adopts the job's orphans.
    """

    def __init__(self, mark: str, known: Processes | None = None) -> None:
        self.mark = mark
        self.lasting_mark = f"{mark}.lasting"  # for programs that are to outlast the step that started them
        self.known = dict(known or {})
        self.exempt: set[int] = set()  # a sandbox's own processes, which outlast those that descend from them
        self._adopts = False

    def adopt_orphans(self) -> None:
        """Only for a process that exists for this job: from here on, all that descend from it belong."""
        if sys.platform == "linux":
            with suppress(OSError, AttributeError):
                self._adopts = ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0

    def add(self, pid: int) -> None:
        if identity := identity_of(pid):
            self.known[pid] = identity

    def members(self, spare: Processes | None = None) -> dict[int, str]:
        """The live ones. Given `spare`, less those, the ones with the lasting mark, and the descendants of both."""
        if self._adopts and (not _has_children() or self._has_only_exempt_ones()):
            return {}
        leaders = _living(self.known)
        roots = leaders | ({os.getpid()} if self._adopts else set())
        spared = _living(spare or {})
        parents: dict[int, int] = {}
        for found in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError, PermissionError, FileNotFoundError):
                parents[found.pid] = found.ppid()
                if found.name() in _SHARED_DAEMONS:
                    spared.add(found.pid)
                elif os.getsid(found.pid) in leaders:
                    roots.add(found.pid)
                mark = found.environ().get(MARK) if spare or not self._adopts else None
                if spare and mark == self.lasting_mark:
                    spared.add(found.pid)
                elif mark in (self.mark, self.lasting_mark):
                    roots.add(found.pid)
        pids = _with_descendants(roots, parents) - _with_descendants(spared, parents) - {os.getpid(), *self.exempt}
        members = {pid: identity for pid in pids if (identity := identity_of(pid))}
        self.known = {pid: self.known[pid] for pid in leaders} | members
        return members

    def end(self, spare: Processes | None = None, pause: Callable[[float], object] = time.sleep) -> None:
        """SIGTERM, and soon after SIGKILL, also for those that are forked meanwhile."""
        for number, seconds in ((signal.SIGTERM, 2), (signal.SIGKILL, 5)):
            deadline = time.monotonic() + seconds
            signalled: set[int] = set()
            while (members := self.members(spare)) and time.monotonic() < deadline:
                for pid in members.keys() - signalled:
                    send_signal(pid, members[pid], number)
                    send_signal(pid, members[pid], signal.SIGCONT)
                signalled = set(members)
                pause(0.03)
            if not members:
                return

    def reap(self, but: int | None = None) -> None:
        """Clear away adopted processes that have ended. A zombie looks alive to whoever waits for its end."""
        if sys.platform == "linux" and self._adopts:
            with suppress(ChildProcessError):
                while (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and ended.si_pid != but:
                    os.waitpid(ended.si_pid, 0)

    def _has_only_exempt_ones(self) -> bool:
        """Much cheaper than a look at every process, which each step in a sandbox would otherwise end with."""
        with suppress(OSError):  # not every kernel lists children
            lists = (Path(f"/proc/{pid}/task/{pid}/children").read_text() for pid in (os.getpid(), *self.exempt))
            return bool(self.exempt) and set(map(int, " ".join(lists).split())) == self.exempt
        return False


def _identity_from_psutil(pid: int) -> str | None:
    """A Process hashes its pid and the kernel's unadjusted start time, which psutil offers in no other public way."""
    try:
        found = psutil.Process(pid)
        return None if found.status() == psutil.STATUS_ZOMBIE else str(hash(found))
    except (psutil.Error, ValueError):
        return None


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except (FileNotFoundError, PermissionError):
        return ""


def _has_children() -> bool:
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return True
    return False


def _living(known: Processes) -> set[int]:
    return {pid for pid, identity in known.items() if is_alive(pid, identity)}


def _with_descendants(roots: set[int], parents: Mapping[int, int]) -> set[int]:
    while more := {pid for pid, parent in parents.items() if parent in roots} - roots:
        roots = roots | more
    return roots
