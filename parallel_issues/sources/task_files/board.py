"""Claims task files for a run, and keeps them in step with it."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.model.run import DONE, GIVEN_UP, Phase
from parallel_issues.sources.task_files.claim_block import with_claim, without_claim
from parallel_issues.sources.task_files.folder import FileStatus, TaskFile, TaskFolder

_LOCK_SECONDS = 30
_BLOCKED = "blocked"


class TaskBoard:
    """Each change is a rewrite and a move, both atomic, in an order that calling again after a crash completes."""

    def __init__(self, folder: Path, run_id: str) -> None:
        self._path = folder
        self._run = run_id

    def claim(self, keys: Iterable[str]) -> None:
        """Take all of the tasks, or none."""
        with self._locked() as folder:
            files = folder.files()
            wanted = [self._claimable(folder, files, key) for key in dict.fromkeys(keys)]
            new = [file for file in wanted if not self._owns(file) or file.stage is FileStatus.PLANNED]
            try:
                for file in new:
                    self._put(folder, file, FileStatus.IN_PROGRESS, FileStatus.IN_PROGRESS)
            except OSError:
                for file in new:
                    with suppress(OSError):
                        self._release(folder, self._find(folder.files(), file.key))
                raise

    def record(self, key: str, phase: Phase, note: str = "") -> None:
        """A key without a file, such as that of the task which closes the owned files, changes nothing."""
        with self._locked() as folder:
            files = folder.files()
            file = self._find(files, key)
            if file is None or file.folder is FileStatus.DONE:
                return
            mine = self._owns(file)
            if phase is Phase.CANCELLED:
                self._release(folder, file)
            elif phase in DONE:
                if mine or file.stage is FileStatus.PLANNED:
                    self._put(folder, file, FileStatus.DONE, FileStatus.DONE, note)
            elif file.stage is FileStatus.DONE:
                return
            elif phase not in GIVEN_UP:
                self._put(folder, self._claimable(folder, files, key), FileStatus.IN_PROGRESS, FileStatus.IN_PROGRESS)
            elif mine:
                self._put(folder, file, FileStatus.IN_PROGRESS, _BLOCKED, note or f"The task ended as {phase}.")

    def _owns(self, file: TaskFile) -> bool:
        return file.claim is not None and file.claim.run == self._run

    def _find(self, files: Sequence[TaskFile], key: str) -> TaskFile | None:
        """Our own copy, if a name is in more than one folder."""
        copies = [file for file in files if file.key == key]
        return next(filter(self._owns, copies), copies[0]) if len(copies) > 1 else next(iter(copies), None)

    def _claimable(self, folder: TaskFolder, files: Sequence[TaskFile], key: str) -> TaskFile:
        file = self._find(files, key)
        if file is None:
            raise UserError(f"The task file for {key} is no longer in {folder.path}. Put it back, or plan again.")
        if self._owns(file) or file.stage is FileStatus.PLANNED:
            return file
        if file.stage is FileStatus.IN_PROGRESS:
            taker = f"run {file.claim.run}" if file.claim else "someone else"
            raise UserError(f"The task {key} has been claimed by {taker} ({file.path}). Plan again without it.")
        state = "already done" if file.stage is FileStatus.DONE else f'marked "{file.status}"'
        raise UserError(f"The task {key} is {state} ({file.path}). Plan again without it.")

    def _put(self, folder: TaskFolder, file: TaskFile, stage: FileStatus, status: str, note: str = "") -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        started = file.claim.started if file.claim and self._owns(file) else now
        _rewrite(file.path, file, with_claim(file.text, self._run, started, str(status), note))
        _move(folder, file, stage)

    def _release(self, folder: TaskFolder, file: TaskFile | None) -> None:
        if file and self._owns(file) and file.stage is not FileStatus.DONE:
            _rewrite(_move(folder, file, FileStatus.PLANNED), file, without_claim(file.text))

    @contextmanager
    def _locked(self) -> Iterator[TaskFolder]:
        """The lock is on the folder itself. filelock would leave a file among the user's own."""
        folder = TaskFolder(self._path)
        try:
            descriptor = os.open(folder.path, os.O_RDONLY)
            try:
                _lock(descriptor, folder.path)
                yield folder
            finally:
                os.close(descriptor)
        except OSError as error:
            raise UserError(
                f"Cannot update the task files in {folder.path}: {error}. Put that right, then try again."
            ) from None


def _lock(descriptor: int, path: Path) -> None:
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.01)
    raise UserError(f"Another process has held {path} for {_LOCK_SECONDS} s. End it or let it finish, then try again.")


def _rewrite(path: Path, file: TaskFile, text: str) -> None:
    if text == file.text:
        return
    path = path.resolve()  # a link stays a link
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".parallel-issues-")
    try:
        with os.fdopen(descriptor, "wb") as draft:
            draft.write(text.encode(file.codec))
            draft.flush()
            os.fsync(descriptor)
        shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _move(folder: TaskFolder, file: TaskFile, stage: FileStatus) -> Path:
    if file.folder in (None, stage):
        return file.path
    home = folder.folder_for(stage)
    home.mkdir(exist_ok=True)
    names = (f"{file.key}.{number}{file.path.suffix}" if number > 1 else file.path.name for number in count(1))
    return file.path.rename(next(home / name for name in names if not os.path.lexists(home / name)))
