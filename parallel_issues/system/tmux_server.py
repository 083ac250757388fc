"""A run's private tmux server. It has one session: a window of agents, and a window of jobs in their checks."""

import errno
import os
import shlex
import shutil
import signal
import stat
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from parallel_issues.errors import UserError
from parallel_issues.system import process, tmux
from parallel_issues.system.locks import locked
from parallel_issues.system.process_tree import identity_of, is_alive, send_signal
from parallel_issues.system.tmux import Pane

# libtmux reads this when it is imported. Its own separator is not ASCII, so tmux garbles it outside a UTF-8 locale,
# and it could be part of a pane's title, which comes from an issue.
os.environ["LIBTMUX_TMUX_FORMAT_SEPARATOR"] = f"<{os.urandom(4).hex()}>"
import libtmux
from libtmux.exc import LibTmuxException

del os.environ["LIBTMUX_TMUX_FORMAT_SEPARATOR"]

SESSION = "parallel-issues"
_CHECKS, _AGENTS = 0, 1  # window indexes. Agents that do not fit go on in the following windows.
_TIMEOUT = 30
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "TERMINFO_DIRS")
_OPTIONS = {
    "default-shell": "/bin/sh",
    "default-size": "240x80",
    "pane-border-status": "top",
    "pane-border-format": " #{q/eh:pane_title} ",  # quoted, or `#[...]` in a title would be a style
    "status-left": "",
    "status-right": "Ctrl-b d detaches ",
    "update-environment": "",
    "mouse": "on",
}
# Opening the pipe for writing first keeps the shell from waiting for ever if the sender has died.
_WITH_INPUT = "exec 4<>{pipe} 3<{pipe} 4>&- && command -p rm -f {pipe} && exec {command}"
_T = TypeVar("_T")


class _ListedPane(libtmux.Pane):
    """Knows its window and session from the listing. libtmux asks tmux for them six times in one `split`."""

    @property
    def window(self) -> libtmux.Window:
        return libtmux.Window(self.server, window_id=self.window_id)

    @property
    def session(self) -> libtmux.Session:
        return libtmux.Session(self.server, session_id=self.session_id)


class TmuxServer:
    def __init__(self, socket: Path) -> None:
        self._socket = socket
        self._program = shutil.which("tmux") or "tmux"
        self._server = libtmux.Server(socket_path=socket, config_file=os.devnull, tmux_bin=self._program)
        self._files = socket.parent.with_name(f"parallel-issues-{os.getuid()}")  # pipes and a lock
        self._in_use = self._files / f"{socket.name}.kept"  # locked, shared, by each process that launches jobs
        self._held = ExitStack()
        self._keepalive: Pane | None = None

    def launch(self, argv: Sequence[str], private_input: bytes) -> Pane:
        """Run a program in a new pane of the agents' window, starting the server if need be.

        The program reads `private_input` from descriptor 3. That is a pipe, so the input is on no command line
        and no disk, and is cut short if this process dies while sending it.
        """
        # The server may have been killed, or be just ending with its last pane.
        retrying = Retrying(
            retry=retry_if_exception_type((LibTmuxException, BrokenPipeError)),
            stop=stop_after_attempt(6),
            wait=wait_exponential(0.02),
            reraise=True,
        )
        try:
            return retrying(self._launch_once, argv, private_input)
        except (LibTmuxException, BrokenPipeError) as error:
            if os.strerror(errno.EMFILE) in str(error):
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from error
            problem = tmux.problem(tmux.version()) or f"tmux could not open a pane on {self._socket}: {error}"
            raise UserError(problem) from error

    def move_to_checks(self, pid: int) -> None:
        """Move the pane of this process out of the agents' window, if there is room for it."""
        with suppress(LibTmuxException, TimeoutError):
            panes = self._panes()
            pane = next((pane for pane in panes if pane.pane_pid == str(pid)), None)
            neighbour = _tallest(panes, _CHECKS)
            if pane and neighbour and pane.window_id != neighbour.window_id:
                _in_time(pane.join, neighbour)
                for window in (neighbour.window, pane.window):
                    _in_time(window.select_layout, "tiled")

    def attach_command(self, pane: str | None = None) -> list[str] | None:
        """None if the server, or the pane, is gone."""
        ids = []
        with suppress(LibTmuxException, TimeoutError):
            ids = [found.pane_id for found in self._panes()]
        if not ids or (pane and pane not in ids):
            return None
        # tmux refuses to nest only within one server, so this also works from inside the user's own.
        return [self._program, "-S", str(self._socket), "attach-session", "-t", pane or f"={SESSION}"]

    def release(self) -> None:
        """Let the server end with its last job."""
        if self._keepalive:
            send_signal(self._keepalive.pid, self._keepalive.identity, signal.SIGTERM)
            self._keepalive = None
        self._held.close()

    def end(self) -> None:
        """End the server now, unless another process launches jobs on it."""
        with suppress(FileNotFoundError), locked(self._in_use, wait=False) as unused:
            if not unused:
                return
        # With their session gone first, attached clients leave as usual, and not with an error.
        with suppress(LibTmuxException, TimeoutError):
            for pane in self._panes()[:1]:
                _in_time(pane.session.kill)
            _in_time(self._server.kill)
        for path in (self._socket, *self._files.glob(f"{self._socket.name}.*")):
            path.unlink(missing_ok=True)

    def _launch_once(self, argv: Sequence[str], private_input: bytes) -> Pane:
        panes = self._panes() if self._keepalive else []
        if not self._keepalive or self._keepalive.pid not in [int(pane.pane_pid or 0) for pane in panes]:
            self._keep_alive()
            panes = self._panes()
        pipe = self._files / f"{self._socket.name}.{os.urandom(8).hex()}"
        command = _WITH_INPUT.format(pipe=shlex.quote(str(pipe)), command=shlex.join(argv))
        os.mkfifo(pipe, 0o600)
        try:
            # A pipe opens for writing only while it has a reader, so be one until the pane is.
            with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader, pipe.open("wb") as writer:
                pane = _in_time(_open_pane, panes, _AGENTS, command)
                _wait_until_opened(pipe, pane)
                reader.close()
                writer.write(private_input)
        finally:
            pipe.unlink(missing_ok=True)
        return pane

    def _keep_alive(self) -> None:
        """Open the pane that keeps the session, and whoever is attached to it, between waves."""
        self.release()
        _make_private(self._socket.parent)
        _make_private(self._files)
        self._held.enter_context(locked(self._in_use, shared=True))
        command = "exec " + shlex.join(process.python_command("parallel_issues.system.keepalive", str(os.getpid())))
        options = [word for option in _OPTIONS.items() for word in ("set-option", "-g", *option, ";")]
        session = ["new-session", "-dP", "-F", "#{pane_id} #{pane_pid}", "-s", SESSION, "-n", "checks", command]
        # Not through libtmux: a server keeps the environment that it was started in, and ours holds secrets.
        # The session is part of the same call, because a server without one exits at once.
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        argv = [self._program, "-S", str(self._socket), "-f", os.devnull, *options, *session]
        done = process.run(argv, cwd=Path("/"), env=env, timeout=_TIMEOUT, check=False)
        if done.stdout:
            pane, pid = done.text.split()
            self._keepalive = Pane(int(pid), identity_of(int(pid)), pane)
        elif "duplicate session" in done.complaint:
            self._keepalive = _in_time(_open_pane, self._panes(), _CHECKS, command)
        else:
            raise LibTmuxException(done.complaint)

    def _panes(self) -> list[_ListedPane]:
        listed = _in_time(lambda: self._server.panes.filter(session_name=SESSION))
        return [_ListedPane(**vars(pane)) for pane in listed]


def _in_time(call: Callable[..., _T], *args: object) -> _T:
    """libtmux has no time limit, so a call to a frozen server is left behind in its thread."""
    result: Future[_T] = Future()

    def run() -> None:
        try:
            result.set_result(call(*args))
        except Exception as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    if not wait([result], _TIMEOUT).done:
        raise TimeoutError(f"the run's tmux server gave no answer in {_TIMEOUT} s")
    return result.result()


def _open_pane(panes: Sequence[libtmux.Pane], window: int, command: str) -> Pane:
    """In the first window from that one on that has room."""
    if not panes:
        raise LibTmuxException("the server has ended")
    if neighbour := _tallest(panes, window):
        try:
            opened = neighbour.split(shell=command, start_directory="/")
        except LibTmuxException as error:
            if "no space" not in str(error):
                raise
            return _open_pane(panes, window + 1, command)
        neighbour.window.select_layout("tiled")
    else:
        session = panes[0].session
        opened = session.new_window(
            "checks" if window == _CHECKS else "agents",
            window_index=str(window),
            window_shell=command,
            start_directory="/",
            attach=window == _AGENTS,  # otherwise the focus stays with a person who may be answering a question
        ).panes[0]
    pid = int(opened.pane_pid or 0)
    return Pane(pid, identity_of(pid), str(opened.pane_id))


def _tallest(panes: Sequence[libtmux.Pane], window: int) -> libtmux.Pane | None:
    inside = [pane for pane in panes if pane.window_index == str(window)]
    return max(inside, key=lambda pane: int(pane.pane_height or 0), default=None)


def _wait_until_opened(pipe: Path, pane: Pane) -> None:
    """The pane removes the pipe's name once it has it open."""
    deadline = time.monotonic() + _TIMEOUT
    while pipe.exists():
        if time.monotonic() > deadline or not is_alive(pane.pid, pane.identity):
            raise LibTmuxException("the pane did not start")
        time.sleep(0.005)


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise UserError(f"{folder} is not yours alone. Remove it, or set TMUX_TMPDIR to a folder of your own.")
