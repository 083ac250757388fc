"""Running programs: argv only, with a time limit, and an error that shows what happened."""

import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Protocol

from parallel_issues.structs import Struct

TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN")
# Set when we are started from a git hook or alias. They would point every git command at that one checkout.
_REPOSITORY_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)  # fmt: skip
NOT_STARTED, TIMED_OUT = 127, 124  # the statuses that a shell and `timeout` give
SHORTEST_SECRET = 8  # a shorter value, such as a test's `x`, would turn up in unrelated text
_LONGEST_LINE = 16 << 20


class Completed(Struct, frozen=True):
    argv: Sequence[str]
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="surrogateescape")

    @property
    def complaint(self) -> str:
        return (self.stderr.strip() or self.stdout.strip()).decode(errors="replace")


class CommandError(Exception):
    def __init__(self, done: Completed) -> None:
        super().__init__(f"`{shlex.join(done.argv)[:300]}` ended with status {done.status}: {done.complaint[-2000:]}")
        self.done = done


class StartedProgram(Protocol):
    """A `Child`, or a program in a sandbox."""

    pid: int
    stdout: IO[bytes]
    stderr: IO[bytes]

    def poll(self) -> int | None: ...
    def wait_up_to(self, seconds: float) -> None: ...
    def signal_group(self, number: int) -> None: ...


class Child(subprocess.Popen[bytes]):
    """It has a session of its own: Ctrl-C cannot cut it short, and it has no terminal to ask on."""

    stdout: IO[bytes]
    stderr: IO[bytes]

    def __init__(self, argv: Sequence[str], cwd: Path | None, env: Mapping[str, str], stdin: IO[bytes] | int) -> None:
        pipe = subprocess.PIPE
        super().__init__(argv, cwd=cwd, env=env, stdin=stdin, stdout=pipe, stderr=pipe, start_new_session=True)

    def wait_up_to(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(seconds)

    def signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)


class LinePipe:
    """One of a child's pipes, read as lines without ever blocking."""

    def __init__(self, file: IO[bytes]) -> None:
        os.set_blocking(file.fileno(), False)
        self.file = file
        self._pending = bytearray()

    def read(self, chunks: int = 1) -> list[str]:
        """The lines that have been completed. The pipe is closed at its end."""
        with suppress(BlockingIOError):
            while chunks and not self.file.closed:
                chunks -= 1
                if not (chunk := os.read(self.file.fileno(), 1 << 16)):
                    self.file.close()
                self._pending += chunk
        if len(self._pending) > _LONGEST_LINE and b"\n" not in self._pending:
            return self.rest()
        end = self._pending.rfind(b"\n") + 1
        lines = self._pending[:end].decode(errors="replace").split("\n")[:-1]
        del self._pending[:end]
        return lines

    def rest(self) -> list[str]:
        text, self._pending = self._pending.decode(errors="replace"), bytearray()
        return [text] if text else []


def own_packages() -> list[Path]:
    """The folders of the packages that our programs in a pane or a sandbox import."""
    specs = map(find_spec, ("parallel_issues", "msgspec", "psutil"))
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]


def python_command(module: str, *args: str) -> list[str]:
    """Runs `main(*args)` of one of our modules, in an interpreter that ignores the user's project and PYTHONPATH.

    It is told where our packages are, as it would not look in the user's own site-packages either.
    """
    folders = dict.fromkeys(str(package.parent) for package in own_packages())
    find_packages = f"import sys; sys.path[:0] = [folder for folder in {[*folders]!a} if folder not in sys.path]"
    collect_less = "import gc; gc.set_threshold(50_000)"  # for a faster start
    script = f"{find_packages}; {collect_less}; from {module} import main; main(*sys.argv[1:])"
    return [sys.executable, "-I", "-X", "utf8", "-c", script, *args]


def environment(*, token: bool = False) -> dict[str, str]:
    """Our environment for a child. Without `token`, less every variable that holds a forge's token."""
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    return env if token else without_secrets(env, [env.get(name, "") for name in TOKEN_VARIABLES])


def without_secrets(env: Mapping[str, str], secrets: Sequence[str]) -> dict[str, str]:
    long_enough = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
    return {
        name: value
        for name, value in env.items()
        if name not in TOKEN_VARIABLES and not any(secret in value for secret in long_enough)
    }


@contextmanager
def stream(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes = b"", timeout: float = 600
) -> Iterator[IO[bytes]]:
    """A program's output, for reading in pieces. It is ended if the reader stops early, and then has not failed."""
    with TemporaryFile() as given:  # a pipe would fill up while nobody reads the output
        given.write(stdin)
        given.seek(0)
        child = Child(argv, cwd, env, given)
    with child:
        time_limit = threading.Timer(timeout, child.signal_group, [signal.SIGKILL])
        time_limit.start()
        try:
            yield child.stdout
            if not child.stdout.read(1) and child.wait():
                raise CommandError(Completed(argv, child.returncode, b"", child.stderr.read()))
        finally:
            time_limit.cancel()
            if child.returncode is None:
                child.signal_group(signal.SIGKILL)


def run_on_terminal(argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], to_stderr: bool = False) -> None:
    """For a pager: the program has our own streams, and as long as the person likes."""
    subprocess.run(argv, cwd=cwd, env=env, stdout=sys.stderr if to_stderr else None, check=False)


def run(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 600,
    check: bool = True,
) -> Completed:
    try:
        child = Child(argv, cwd, environment() if env is None else env, subprocess.PIPE)
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        done = Completed(argv, NOT_STARTED, b"", str(error).encode(errors="replace"))
    else:
        with child:
            try:
                stdout, stderr = child.communicate(stdin, timeout)
                done = Completed(argv, child.returncode, stdout, stderr)
            except subprocess.TimeoutExpired:
                child.signal_group(signal.SIGKILL)
                done = Completed(argv, TIMED_OUT, b"", f"no end after {timeout:g} s".encode())
    if check and done.status:
        raise CommandError(done)
    return done
