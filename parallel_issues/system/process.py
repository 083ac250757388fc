"""Running a program to its end: argv only, with a time limit, and an error that shows what happened."""

import io
import os
import select
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.structs import Struct

TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
# Set when we are started from a git hook or alias. They would point every git command at that one checkout.
_REPOSITORY_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)  # fmt: skip
NOT_STARTED, TIMED_OUT = 127, 124  # the statuses that a shell and `timeout` give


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


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """Given a time limit, Popen sleeps between its looks, for about as long as most git commands take."""
        if sys.platform == "linux" and timeout and self.returncode is None:
            with suppress(OSError, AttributeError), io.FileIO(os.pidfd_open(self.pid)) as ended:  # Linux 5.3
                watch = select.poll()
                watch.register(ended, select.POLLIN)
                timeout = timeout if watch.poll(max(timeout, 0) * 1000) else 0
        return super().wait(timeout)


def environment(*, token: bool = False) -> dict[str, str]:
    """Our environment for a child. Without `token`, less every variable that holds the GitHub token."""
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    return env if token else without_secrets(env, [env.get(name, "") for name in TOKEN_VARIABLES])


def without_secrets(env: Mapping[str, str], secrets: Sequence[str]) -> dict[str, str]:
    # A short value, such as a test's `x`, would turn up inside unrelated variables.
    telling = [secret for secret in secrets if len(secret) >= 8]
    return {
        name: value
        for name, value in env.items()
        if name not in TOKEN_VARIABLES and not any(secret in value for secret in telling)
    }


def run(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 600,
    check: bool = True,
) -> Completed:
    """The child gets a session of its own: Ctrl-C cannot cut it short, and it cannot ask on the terminal."""
    pipe = subprocess.PIPE
    try:
        child = _Process(
            argv, cwd=cwd, env=environment() if env is None else env, stdin=pipe, stdout=pipe, stderr=pipe,
            start_new_session=True,
        )  # fmt: skip
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        done = Completed(argv, NOT_STARTED, b"", str(error).encode(errors="replace"))
    else:
        with child:
            try:
                stdout, stderr = child.communicate(stdin, timeout)
                done = Completed(argv, child.returncode, stdout, stderr)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
                done = Completed(argv, TIMED_OUT, b"", f"no end after {timeout:g} s".encode())
    if check and done.status:
        raise CommandError(done)
    return done
