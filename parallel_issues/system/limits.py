"""Recognising errors that come from the system's limits on open files, processes, threads and memory."""

import errno
import os
import resource

FEWEST_FILES = 32  # below this, a run or its jobs fail part of the way through
# By their words, because they also reach us through git's output, the dynamic loader and other errors' messages.
_OUT_OF_PROCESSES = (os.strerror(errno.EAGAIN), "can't start new thread")
_OUT_OF_MEMORY = (os.strerror(errno.ENOMEM), "failed to map segment", "Out of memory")


def too_few_files() -> str | None:
    return _files_message() if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] < FEWEST_FILES else None


def explain(error: BaseException) -> str | None:
    """Names the limit that caused the error, and how to raise it. None if no limit did."""
    words = str(error)
    if os.strerror(errno.ENFILE) in words:
        return "The system has reached its limit on open files. Close some programs, or raise that limit."
    # SQLite does not say why it could not open a file.
    if os.strerror(errno.EMFILE) in words or ("unable to open database" in words and too_few_files()):
        return _files_message()
    if any(sign in words for sign in _OUT_OF_PROCESSES):
        return "The limit on processes and threads is reached. End some, or raise it: see `ulimit -u`."
    if isinstance(error, MemoryError) or any(sign in words for sign in _OUT_OF_MEMORY):
        return "The limit on memory is reached. Close some programs, or raise it: see `ulimit -v`."
    return explain(error.__cause__) if error.__cause__ else None


def _files_message() -> str:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return f"The limit of {limit} open files is too low. Raise it, as with `ulimit -n {max(1024, 2 * limit)}`."
