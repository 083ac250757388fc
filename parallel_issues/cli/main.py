"""The entry point, and the one place where errors become exit statuses."""

import errno
import gc
import os
import sys
import time
import traceback
from contextlib import suppress
from typing import NoReturn

from platformdirs import user_log_path

from parallel_issues.cli import hang_up
from parallel_issues.errors import ATTENTION, BUG, INTERRUPTED, USAGE, DamagedStore, Outage, Unresponsive, UserError
from parallel_issues.system import limits
from parallel_issues.text import one_line, printable

_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EACCES, errno.EFBIG, None)
_RESUME = "A run that had begun goes on with `parallel-issues resume`."


def main() -> NoReturn:
    gc.set_threshold(50_000)  # by default, loading the libraries sets off hundreds of collections that find nothing
    hang_up.interrupt_on_hang_up()
    status = INTERRUPTED
    with suppress(KeyboardInterrupt, OSError):  # the latter from an output that takes nothing, as on a full disk
        status = execute(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    # A thread may still be waiting for an answer on the terminal, and would hold up an ordinary exit.
    os._exit(hang_up.exit_status(status))


def execute(arguments: list[str]) -> int:
    try:
        # Here, so that Ctrl-C or a low limit while the libraries load is handled like any other.
        from parallel_issues.cli.app import dispatch

        return dispatch(arguments)
    except SystemExit as leaving:
        return leaving.code if isinstance(leaving.code, int) else 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        status, message = _explain(error)
    with suppress(OSError):
        print(printable(message), file=sys.stderr)
    return status


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, Outage):
        return USAGE, f"Error: {str(error).rstrip('.')}. Try again when it is back."
    if limit := limits.explain(error):
        return ATTENTION, f"Error: {limit}\nIt showed as: {one_line(str(error) or repr(error), 400)}\n{_RESUME}"
    if isinstance(error, UserError):
        return USAGE, f"Error: {error}"
    if isinstance(error, DamagedStore | Unresponsive):
        return ATTENTION, f"Error: {error}"
    if (isinstance(error, OSError) and error.errno in _MACHINE_FAULTS) or "No space left on device" in str(error):
        return ATTENTION, f"Error: {error}\nPut that right. {_RESUME}"
    return BUG, (
        f"A bug in parallel-issues: {type(error).__name__}: {error}\n{_log_traceback()}\n"
        "A run that had begun has lost nothing, and goes on with `parallel-issues resume`."
    )


def _log_traceback() -> str:
    file = user_log_path("parallel-issues") / f"crash-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(traceback.format_exc(), errors="replace")
    except OSError:
        return traceback.format_exc()
    return f"The traceback is in {file}. Please send it with your report."
