"""The first process in a sandbox. It starts a job's programs there, so that they share its loopback and /tmp.

It runs as a script on the standard library alone. Its standard input is a socket to the supervisor, and when that
closes it exits, which on Linux ends all else in the sandbox. It has no rights that its children lack.
"""

import ctypes
import marshal
import os
import select
import signal
import socket
import sys
from contextlib import suppress

WORD = 4  # bytes in each number that is sent
_PR_SET_DUMPABLE = 4


def send_number(channel: socket.socket, number: int) -> None:
    channel.sendall(number.to_bytes(WORD, signed=True))


def receive_number(channel: socket.socket) -> int:
    return int.from_bytes(_receive(channel, WORD), signed=True)


def send_request(channel: socket.socket, *request: object) -> None:
    """Only towards the launcher: nothing that comes out of a sandbox is unmarshalled."""
    data = marshal.dumps(request)  # type: ignore[arg-type]
    send_number(channel, len(data))
    channel.sendall(data)


def _receive(channel: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := channel.recv(size - len(data))):
            raise ConnectionError("the sandbox has ended")
        data += more
    return data


def _set_up(control: socket.socket) -> None:
    """Fill the home, which is done in here because an earlier job may have left links in it. Then open the ports."""
    files, addresses = marshal.loads(_receive(control, receive_number(control)))
    for path, content in files.items():
        with suppress(OSError):  # the task has put a folder of its own there
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if os.path.lexists(path):
                os.unlink(path)
            if isinstance(content, str):
                os.symlink(content, path)
            else:
                with open(path, "wb") as file:
                    file.write(content)
    for address in addresses:
        try:
            family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
            with socket.create_server(address, family=family, backlog=512) as listener:
                socket.send_fds(control, [b"+"], [listener.fileno()])
        except OSError:
            control.sendall(b"-")
    send_number(control, 0)


def _spawn(channel: socket.socket, streams: list[int]) -> int | None:
    """Answers with 0, or with the number of the error."""
    argv, cwd, env = marshal.loads(_receive(channel, receive_number(channel)))
    try:
        os.chdir(cwd)
        os.environ["PATH"] = env.get("PATH", os.defpath)
        actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        pid = os.posix_spawnp(argv[0], argv, env, file_actions=actions, setsid=True, setsigdef=ignored_by_python)
    except (OSError, ValueError) as error:
        send_number(channel, getattr(error, "errno", None) or 22)
        return None
    send_number(channel, 0)
    return pid


def _serve(control: socket.socket) -> None:
    """Each program has a channel of its own, which takes signals for its group and gives its status."""
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    pids: dict[socket.socket, int] = {}
    while True:
        for ready in select.select([control, woken, *pids], [], [])[0]:
            if ready is woken:
                woken.recv(4096)
                _report_exits(pids)
            elif ready is control:
                if not (received := socket.recv_fds(control, 1, 4)[1]):
                    return
                for descriptor in received:
                    os.set_inheritable(descriptor, False)
                channel = socket.socket(fileno=received.pop(0))
                with suppress(OSError):
                    if pid := _spawn(channel, received):
                        pids[channel] = pid
                for descriptor in received:
                    os.close(descriptor)
            else:
                try:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(pids[ready], receive_number(ready))
                except ConnectionError:
                    del pids[ready]


def _report_exits(pids: dict[socket.socket, int]) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            for channel in (channel for channel, pid in pids.items() if pid == ended[0]):
                with suppress(OSError):
                    send_number(channel, os.waitstatus_to_exitcode(ended[1]))


def main() -> None:
    # Process 1 gets only the signals that it handles, so a careless `pkill python` leaves it running.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":  # or a child could take over its sockets, and report a check as passed
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    control = socket.socket(fileno=0)
    control.setblocking(True)
    _set_up(control)
    _serve(control)


if __name__ == "__main__":
    main()
