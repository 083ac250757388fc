"""A run's private tmux server. It has one session: a window of agents, and a window of jobs in their checks."""

import json
import os
import re
import select
import shutil
import signal
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from parallel_issues.errors import UserError
from parallel_issues.structs import Struct, asdict
from parallel_issues.system import process
from parallel_issues.system.children import birth, send
from parallel_issues.system.locks import locked

OLDEST = (3, 2)
SESSION = "parallel-issues"
_CHECKS, _AGENTS = 0, 1  # window indexes. Agents that do not fit go on in the following windows.
_LONGEST_SOCKET = 100  # bytes; macOS allows 103
_PATIENCE = 30  # seconds, for tmux and for the keeper
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "TERMINFO_DIRS")
_OPTIONS = {
    "default-size": "240x80",
    "pane-border-status": "top",
    "pane-border-format": " #{q/eh:pane_title} ",  # quoted, or `#[...]` in a title would be a style
    "status-left": "",
    "status-right": "Ctrl-b d detaches ",
    "update-environment": "",
    "mouse": "on",
}
# Both scripts read a named pipe, to learn at once of the death of whoever holds its other end. Each first opens it
# for writing too, because otherwise opening it would wait for ever for a holder that is dead already.
_KEEPER = (
    'trap "" INT QUIT TSTP; exec 3<>"$0" <"$0" 3>&-; '
    r'printf "\033]2;parallel-issues\007Jobs come here for their checks.\n"; exec "$@"'
)
# `sleep` holds the pipe until the pane is taken. Ctrl-C makes the file $1.typed, and then $1.
_SEAT = """exec 3<>"$0" <"$0"; trap ': >"$1.typed"; : >"$1"; cut=1' INT; trap "" QUIT TSTP; sleep 30 & exec 3>&-
while cut=; read -r _ || [ -n "$cut" ]; do :; done"""


class TmuxError(Exception):
    pass


def version() -> str | None:
    """Such as `3.3a`. None where tmux does not run."""
    done = process.run(["tmux", "-V"], check=False, timeout=20)
    return None if done.status else done.text.strip().removeprefix("tmux ")


def problem(found: str | None) -> str | None:
    """What is wrong with this version."""
    how = "`brew install tmux`" if sys.platform == "darwin" else "your package manager, such as `apt install tmux`"
    if found is None:
        return f"tmux is not installed, or not on PATH. Install it with {how}."
    number = re.search(r"(\d+)\.(\d+)", found)  # builds from source and OpenBSD's have no such number
    if number and (int(number[1]), int(number[2])) < OLDEST:
        return f"tmux {found} is too old. Install {OLDEST[0]}.{OLDEST[1]} or newer with {how}."
    return None


def socket_for(name: str) -> Path:
    """In tmux's own folder, so that `tmux -L NAME` finds it, unless that path is too long for a socket."""
    for parent in filter(None, (os.environ.get("TMUX_TMPDIR"), "/tmp")):
        path = Path(parent).resolve() / f"tmux-{os.getuid()}" / name
        if len(os.fsencode(path)) <= _LONGEST_SOCKET and os.access(parent, os.W_OK):
            return path
    raise UserError("There is no place for tmux's socket. Set TMUX_TMPDIR to a writable folder with a short path.")


class Seat(Struct, frozen=True):
    """A pane that waits for a process to take it."""

    name: str
    pane: str
    pid: int
    born: str | None
    tty: str

    def is_there(self) -> bool:
        return self.born is not None and birth(self.pid) == self.born


class _Keeper(Struct, frozen=True):
    pid: int
    born: str
    pipe: int


class Tmux:
    def __init__(self, socket: Path, program: str | None = None) -> None:
        self.socket = socket
        self.program = program or shutil.which("tmux") or "tmux"
        self._held = ExitStack()
        self._keeper: _Keeper | None = None

    def pipe(self, purpose: str) -> Path:
        """The path of a named pipe that goes with this server."""
        return self.socket.parent.with_name(f"parallel-issues-{os.getuid()}") / f"{self.socket.name}.{purpose}"

    def open_pipe(self, purpose: str) -> int:
        path = self.pipe(purpose)
        _make_private(path.parent)
        with suppress(FileExistsError):
            os.mkfifo(path, 0o600)
        return os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def launch(self, keeper: Sequence[str], parcel: bytes, interrupt: Path) -> Seat:
        """Open a pane, and send it with the parcel to the program `keeper`, which reads them with `requests`.

        That program is started once, in a pane that keeps the session open between waves. The parcel goes through a
        pipe, so it is in no command line and on no disk. Ctrl-C in the pane makes the file `interrupt`, after one
        beside it that ends in `.typed`.
        """
        name, complaint = os.urandom(8).hex(), ""
        os.close(self.open_pipe(name))
        command = ["/bin/sh", "-c", _SEAT, str(self.pipe(name)), str(interrupt)]
        for attempt in range(6):
            try:
                if attempt or not self._is_kept():
                    self._keep(keeper)
                pane, pid, tty = self._open(_AGENTS, "agents", command)
                seat = Seat(name, pane, pid, birth(pid), tty)
                self._send(seat, parcel)
            except TmuxError as error:  # the server was killed, or was just leaving with its last pane
                complaint = str(error)
                time.sleep(0.02 * attempt**2)
            else:
                return seat
        raise UserError(problem(version()) or f"tmux could not open a pane on {self.socket}: {complaint}")

    def warm_up(self, keeper: Sequence[str]) -> None:
        """Start the server and `keeper` ahead of the first `launch`, which reports any fault."""
        with suppress(TmuxError):
            if not self._is_kept():
                self._keep(keeper)

    @contextmanager
    def take(self, seat: Seat) -> Iterator[None]:
        """Make the pane this process's terminal. The pane closes with the block or the process."""
        try:
            self.open_pipe(seat.name)
            terminal = os.open(seat.tty, os.O_RDWR | os.O_NOCTTY)
            if not seat.is_there():  # its terminal's name may be somebody else's by now
                raise TmuxError("the pane has been closed")
            for descriptor in range(3):
                os.dup2(terminal, descriptor)
            yield
        finally:
            close_pane(seat.pid, seat.born)
            self.pipe(seat.name).unlink(missing_ok=True)

    def set_aside(self, pane: str) -> None:
        """Move a pane out of the agents' window, if there is room for it."""
        with suppress(TmuxError):
            checks = _window(_CHECKS)
            self._run("join-pane", "-d", "-s", pane, "-t", checks, ";", *_tile(checks), ";", *_tile(_window(_AGENTS)))

    def attach_command(self, pane: str | None = None) -> list[str] | None:
        """None if the server, or the pane, is gone."""
        from libtmux import Server
        from libtmux.exc import LibTmuxException

        try:
            server = Server(socket_path=self.socket, config_file=os.devnull, tmux_bin=self.program)
            panes = server.cmd("list-panes", "-a", "-F", "#{pane_id}").stdout
        except LibTmuxException:
            return None
        if not panes or (pane and pane not in panes):
            return None
        # tmux refuses to nest only within one server, so this also works from inside the user's own.
        return [self.program, "-S", str(self.socket), "attach-session", "-t", pane or f"={SESSION}"]

    def release(self) -> None:
        """Let the server end with its last job."""
        self._held.close()
        self._keeper = None

    def end(self) -> None:
        """End the server now, unless another process keeps it."""
        claim = self.pipe("kept")
        with suppress(FileNotFoundError), locked(claim, wait=False) as unkept:
            if not unkept:
                return
        if self.socket.exists():
            with suppress(TmuxError):
                # With their session gone first, attached clients leave as usual, and not with an error.
                self._run("kill-session", "-t", f"={SESSION}", ";", "kill-server")
        for path in (self.socket, *claim.parent.glob(f"{self.socket.name}.*")):
            path.unlink(missing_ok=True)

    def _keep(self, program: Sequence[str]) -> None:
        self.release()
        _make_private(self.socket.parent)
        name = os.urandom(8).hex()
        pipe = self.open_pipe(name)
        self._held.callback(os.close, pipe)
        self._held.enter_context(locked(self.pipe("kept"), shared=True))
        keeper = ["/bin/sh", "-c", _KEEPER, str(self.pipe(name)), *program]
        options = [word for option in _OPTIONS.items() for word in ("set-option", "-g", *option, ";")]
        session = ["new-session", "-dP", "-F", "#{pane_pid}", "-s", SESSION, "-n", "checks", *map(_literal, keeper)]
        try:
            pid = int(self._run(*options, *session).text or 0)
        except TmuxError as error:
            if "duplicate session" not in str(error):
                raise
            pid = self._open(_CHECKS, "checks", keeper)[1]
        if not pid or not (born := birth(pid)):
            raise TmuxError("its first pane ended at once")
        self._keeper = _Keeper(pid, born, pipe)

    def _is_kept(self) -> bool:
        return self._keeper is not None and birth(self._keeper.pid) == self._keeper.born

    def _send(self, seat: Seat, parcel: bytes) -> None:
        assert self._keeper
        left = memoryview(json.dumps([asdict(seat), len(parcel)]).encode() + b"\n" + parcel)
        deadline = time.monotonic() + _PATIENCE
        while left:
            if select.select([], [self._keeper.pipe], [], 0.1)[1]:
                with suppress(BlockingIOError):
                    left = left[os.write(self._keeper.pipe, left) :]
            elif not self._is_kept() or time.monotonic() > deadline:
                close_pane(seat.pid, seat.born)
                raise TmuxError("its first pane takes no more jobs")

    def _open(self, index: int, title: str, argv: Sequence[str]) -> tuple[str, int, str]:
        """The new pane's id, process and terminal."""
        command = ["-P", "-F", "#{pane_id} #{pane_pid} #{pane_tty}", "-c", "/", *map(_literal, argv)]
        while True:
            window = _window(index)
            # -d, so that the focus stays with a person who is answering a question.
            done = self._try(*_tile(window), ";", "split-window", "-d", "-t", window, *command, ";", *_tile(window))
            if not done.stdout and "can't find" in done.complaint:
                behind = [] if index == _AGENTS else ["-d"]
                done = self._try("new-window", *behind, "-t", window, "-n", title, *command)
            if done.stdout:
                pane, pid, tty = done.text.split()
                return pane, int(pid), tty
            if "no space" not in done.complaint:
                raise TmuxError(done.complaint)
            index += 1

    def _run(self, *args: str) -> process.Completed:
        if (done := self._try(*args)).status:
            raise TmuxError(done.complaint)
        return done

    def _try(self, *args: str) -> process.Completed:
        """Not through libtmux, which would give the server our secrets, has no time limit, and is slow to import."""
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        argv = [self.program, "-S", str(self.socket), "-f", os.devnull, *args]
        return process.run(argv, cwd=Path("/"), env=env, timeout=_PATIENCE, check=False)


def requests(stream: BinaryIO) -> Iterator[tuple[Seat, bytes]]:
    """What `Tmux.launch` sends to the keeper. One that the sender's death cut short is dropped."""
    while (header := stream.readline()).endswith(b"\n"):
        seat, size = json.loads(header)
        if len(parcel := stream.read(size)) == size:
            yield Seat(**seat), parcel


def close_pane(pid: int, born: str | None) -> None:
    """By its process, since a new server gives the ids of old panes to others."""
    if born:
        send(pid, born, signal.SIGHUP)


def _window(index: int) -> str:
    return f"={SESSION}:{index}"


def _tile(window: str) -> tuple[str, ...]:
    return ("select-layout", "-t", window, "tiled")


def _literal(word: str) -> str:
    """tmux takes a `;` that ends an argument for the end of the command."""
    return word[:-1] + r"\;" if word.endswith(";") else word


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise UserError(f"{folder} is not yours alone. Remove it, or set TMUX_TMPDIR to a folder of your own.")
