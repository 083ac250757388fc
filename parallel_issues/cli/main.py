"""The entry point, and the one place where errors become exit statuses."""

import gc
import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

from parallel_issues.errors import DamagedStore, Outage, UserError
from parallel_issues.text import printable

ATTENTION, USAGE, BUG, INTERRUPTED = 1, 2, 3, 130


def main() -> NoReturn:
    gc.set_threshold(100_000)  # importing makes no garbage, only work for the collector
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # under nohup, a hang-up stays ignored
            signal.signal(number, signal.default_int_handler)
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # A thread may still be waiting for an answer on the terminal, and would hold up an ordinary exit.
        os._exit(status)


def execute(arguments: Sequence[str]) -> int:
    try:
        from parallel_issues.cli.app import dispatch

        dispatch(arguments)
    except SystemExit as leaving:
        return leaving.code if isinstance(leaving.code, int) else 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except (UserError, Outage) as error:
        again = " Try again when it is back." if isinstance(error, Outage) else ""
        _complain(f"Error: {str(error).rstrip('.') + '.' if again else error}{again}")
        return USAGE
    except DamagedStore as error:
        _complain(f"Error: {error}")
        return ATTENTION
    except BrokenPipeError:
        return ATTENTION
    except Exception as error:
        if _is_machine_fault(error):
            _complain(f"Error: {error}\nPut that right. A run that had begun goes on with `parallel-issues resume`.")
            return ATTENTION
        _complain(f"A bug in parallel-issues: {type(error).__name__}: {error}\n{_log_traceback()}")
        _complain("A run that had begun has lost nothing, and goes on with `parallel-issues resume`.")
        return BUG
    return 0


def _is_machine_fault(error: Exception) -> bool:
    import errno

    codes = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EACCES, errno.EFBIG, errno.ENOMEM, None)
    return (isinstance(error, OSError) and error.errno in codes) or "No space left on device" in str(error)


def _log_traceback() -> str:
    import traceback

    from platformdirs import user_log_path

    file = user_log_path("parallel-issues") / f"crash-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(traceback.format_exc(), errors="replace")
    except OSError:
        return traceback.format_exc()
    return f"The traceback is in {file}. Please send it with your report."


def _complain(text: str) -> None:
    print(printable(text), file=sys.stderr)
