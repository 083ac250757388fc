"""A sandbox that lasts for a job, and the programs that run in it."""

import os
import select
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import psutil

from parallel_issues.config.hosts import HostPort
from parallel_issues.errors import SandboxError, UserError
from parallel_issues.system.process import NOT_STARTED, TIMED_OUT, Child, Completed
from parallel_issues.system.sandbox import bubblewrap, launcher, srt
from parallel_issues.system.sandbox.launcher import receive_number, send_number, send_request
from parallel_issues.system.sandbox.policy import Policy
from parallel_issues.system.sandbox.proxy import Proxy
from parallel_issues.text import one_line

_ANSWER_SECONDS = 60
_BACK_END = bubblewrap if sys.platform == "linux" else srt
_LOOPBACK = "127.0.0.1"
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "npm_config_proxy", "npm_config_https_proxy")


class ConfinedChild:
    """A program in a sandbox. The launcher signals it for us, and tells us its status."""

    def __init__(self, pid: int, channel: socket.socket, stdout: IO[bytes], stderr: IO[bytes]) -> None:
        self.pid = pid  # the sandbox's, from which it descends. Its own has no meaning out here.
        self.stdout, self.stderr = stdout, stderr
        self._channel = channel
        self._status: int | None = None

    def poll(self) -> int | None:
        self.wait_up_to(0)
        return self._status

    def wait_up_to(self, seconds: float) -> None:
        if self._status is None and select.select([self._channel], [], [], seconds)[0]:
            self._status = -signal.SIGKILL  # if the sandbox is gone
            with suppress(OSError):
                self._status = receive_number(self._channel)

    def signal_group(self, number: int) -> None:
        with suppress(OSError):
            send_number(self._channel, number)

    def __del__(self) -> None:
        self._channel.close()


class Sandbox(ExitStack):
    """Closing it ends all that runs in it."""

    def __init__(self, policy: Policy, env: Mapping[str, str], on_refusal: Callable[[str], None]) -> None:
        """`env` is the user's, for finding the back end and the user's own proxy."""
        super().__init__()
        self._policy = policy
        try:
            self._start(env, on_refusal)
        except (OSError, UserError) as error:
            self.close()
            raise SandboxError(f"The sandbox cannot start: {error}") from error

    @property
    def is_alive(self) -> bool:
        return not select.select([self._control], [], [], 0)[0]

    def spawn(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: IO[bytes]) -> ConfinedChild:
        ours, theirs = socket.socketpair()
        (stdout, out), (stderr, err) = os.pipe(), os.pipe()
        child = ConfinedChild(self._wrapper.pid, ours, os.fdopen(stdout, "rb"), os.fdopen(stderr, "rb"))
        with theirs, os.fdopen(out, "wb"), os.fdopen(err, "wb"):
            socket.send_fds(self._control, [b"+"], [theirs.fileno(), stdin.fileno(), out, err])
        ours.settimeout(_ANSWER_SECONDS)
        variables = {name: str(value) for name, value in self._inside(env).items()}  # marshal takes no StrEnum
        send_request(ours, list(map(str, argv)), str(cwd), variables)
        if number := receive_number(ours):
            child.stdout.close()
            child.stderr.close()
            raise OSError(number, f"{os.strerror(number)} in the sandbox", argv[0])
        return child

    def run(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes, timeout: float) -> Completed:
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            try:
                child = self.spawn(argv, cwd, env, source)
            except OSError as error:
                return Completed(argv, NOT_STARTED, b"", str(error).encode(errors="replace"))
        deadline = time.monotonic() + timeout
        output = {child.stdout: bytearray(), child.stderr: bytearray()}
        with child.stdout, child.stderr:
            while (pipes := [pipe for pipe in output if not pipe.closed]) and (left := deadline - time.monotonic()) > 0:
                for pipe in select.select(pipes, [], [], left)[0]:
                    output[pipe] += (data := os.read(pipe.fileno(), 1 << 16))
                    if not data:
                        pipe.close()
        child.wait_up_to(max(deadline - time.monotonic(), 0))
        if (status := child.poll()) is None:
            child.signal_group(signal.SIGKILL)
            return Completed(argv, TIMED_OUT, b"", f"no end after {timeout:g} s".encode())
        return Completed(argv, status, bytes(output[child.stdout]), bytes(output[child.stderr]))

    def _inside(self, env: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in env.items() if name.lower() not in _PROXY_VARIABLES}
        proxy = {"http_proxy": self._proxy_url, "https_proxy": self._proxy_url, "no_proxy": "localhost,127.0.0.1,::1"}
        proxy |= {name.upper(): value for name, value in proxy.items()}
        return {**kept, **proxy, "NODE_USE_ENV_PROXY": "1", **_own_folders(self._policy)}

    def _start(self, env: Mapping[str, str], on_refusal: Callable[[str], None]) -> None:
        policy, program = self._policy, _program(env)
        proxy = Proxy(policy.hosts, env, on_refusal)
        self.callback(proxy.close)
        listeners: dict[socket.socket, HostPort | None] = {}
        if _BACK_END is bubblewrap:
            arguments, wanted = bubblewrap.arguments(policy), {**_forwarded(policy.hosts), (_LOOPBACK, 0): None}
        else:  # which shares this machine's loopback
            listeners[outside := socket.create_server((_LOOPBACK, 0))] = None
            arguments, wanted = srt.arguments(policy, outside.getsockname()[1]), {}
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_ANSWER_SECONDS)
        with theirs:
            argv = [program, *arguments, sys.executable, "-ISB", "-X", "utf8", launcher.__file__]
            given = {name: env[name] for name in ("PATH", "HOME", "LD_LIBRARY_PATH") if name in env}
            self._wrapper = Child(argv, policy.temporary, given, theirs.fileno())
        self.callback(self._end)
        try:
            files = {str(policy.home / name): content for name, content in policy.home_files.items()}
            send_request(self._control, files, list(wanted))
            for forward_to in wanted.values():
                opened = socket.recv_fds(self._control, 1, 1)[1]
                listeners |= {socket.socket(fileno=descriptor): forward_to for descriptor in opened}
            receive_number(self._control)
        except OSError as error:
            self._wrapper.wait_up_to(2)
            self._wrapper.signal_group(signal.SIGKILL)
            said = one_line(self._wrapper.stderr.read().decode(errors="replace"), 300).rstrip(".") or str(error)
            raise OSError(f"{said}. {_BACK_END.REMEDY}, or run without --sandbox.") from error
        finally:
            proxy.serve(listeners)
        ports = [listener.getsockname()[1] for listener, forward_to in listeners.items() if not forward_to]
        if not ports:
            raise OSError("it has no loopback address. Run without --sandbox.")
        self._proxy_url = f"http://{_LOOPBACK}:{ports[0]}"
        self.own_pids = {self._wrapper.pid, *(each.pid for each in psutil.Process(self._wrapper.pid).children(True))}

    def _end(self) -> None:
        self._control.close()
        with self._wrapper:
            self._wrapper.wait_up_to(5)
            self._wrapper.kill()


def wrapper_command(policy: Policy, env: Mapping[str, str]) -> list[str]:
    """Starts a sandbox with no network for one program. The arguments of `env` follow it."""
    arguments = bubblewrap.arguments(policy) if _BACK_END is bubblewrap else srt.arguments(policy)
    own = (f"{name}={value}" for name, value in _own_folders(policy).items())
    return [_program(env), *arguments, "/usr/bin/env", *own, "/usr/bin/env"]


def _program(env: Mapping[str, str]) -> str:
    if not (found := shutil.which(_BACK_END.PROGRAM, path=env.get("PATH"))):
        raise OSError(f"`{_BACK_END.PROGRAM}` is not on PATH. {_BACK_END.INSTALL}, or run without --sandbox.")
    return str(Path(found).absolute())


def _own_folders(policy: Policy) -> dict[str, str]:
    return {"HOME": str(policy.home), "TMPDIR": bubblewrap.TMPDIR if _BACK_END is bubblewrap else str(policy.temporary)}


def _forwarded(rules: Sequence[HostPort]) -> dict[tuple[str, int], HostPort | None]:
    """The allowed ports of this machine's loopback, by the addresses that stand for them in the sandbox."""
    found: dict[tuple[str, int], HostPort | None] = {}
    for rule in (rule for rule in rules if rule.is_loopback):
        for port in [rule.port] if rule.port else _listening_ports():
            for address in (_LOOPBACK, "::1") if rule.host == "localhost" else (rule.host,):
                found[address, port] = HostPort(rule.host, port)
    return found


def _listening_ports() -> set[int]:
    return {each.laddr[1] for each in psutil.net_connections("tcp") if each.laddr and each.status == psutil.CONN_LISTEN}
