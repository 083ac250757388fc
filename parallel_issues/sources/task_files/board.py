"""Claims task files for a run, and updates their status as it goes."""

import fcntl
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from tenacity import RetryError, Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from parallel_issues.config.encoding import encode_like
from parallel_issues.errors import UserError
from parallel_issues.model.stages import DONE, GIVEN_UP, Phase
from parallel_issues.sources.task_files.claim_block import with_claim, without_claim
from parallel_issues.sources.task_files.folder import FileStatus, TaskFile, TaskFolder
from parallel_issues.system.files import write_atomically

_LOCK_SECONDS = 30
_WHILE_LOCKED = retry_if_exception_type(BlockingIOError)


class TaskBoard:
    """A change is an atomic rewrite and an atomic move. After a crash between them, the same call finishes it."""

    def __init__(self, folder: Path, run_id: str) -> None:
        self._path = folder
        self._run = run_id

    def claim(self, keys: Iterable[str]) -> None:
        """Take all of the tasks, or none."""
        with self._locked() as folder:
            files = folder.files()
            wanted = [self._claimable(folder, files, key) for key in dict.fromkeys(keys)]
            new = [file for file in wanted if not self._owns(file) or file.status is FileStatus.PLANNED]
            try:
                for file in new:
                    self._update(folder, file, FileStatus.IN_PROGRESS)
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
            if phase is Phase.CANCELLED:
                self._release(folder, file)
            elif phase in DONE:
                if self._owns(file) or file.status is FileStatus.PLANNED:
                    self._update(folder, file, FileStatus.DONE, note)
            elif file.status is FileStatus.DONE:
                return
            elif phase not in GIVEN_UP:
                self._update(folder, self._claimable(folder, files, key), FileStatus.IN_PROGRESS)
            elif self._owns(file):
                self._update(folder, file, FileStatus.IN_PROGRESS, note or f"The task ended as {phase}.", "blocked")

    def _owns(self, file: TaskFile) -> bool:
        return file.claim is not None and file.claim.run == self._run

    def _find(self, files: Sequence[TaskFile], key: str) -> TaskFile | None:
        """Our own copy, if a name is in more than one folder."""
        copies = [file for file in files if file.key == key]
        if len(copies) > 1:
            return next(filter(self._owns, copies), copies[0])
        return copies[0] if copies else None

    def _claimable(self, folder: TaskFolder, files: Sequence[TaskFile], key: str) -> TaskFile:
        file = self._find(files, key)
        if file is None:
            raise UserError(f"The task file for {key} is no longer in {folder.path}. Put it back, or plan again.")
        if self._owns(file) or file.status is FileStatus.PLANNED:
            return file
        if file.status is FileStatus.IN_PROGRESS:
            owner = f"run {file.claim.run}" if file.claim else "someone else"
            raise UserError(f"The task {key} has been claimed by {owner} ({file.path}). Plan again without it.")
        state = "already done" if file.status is FileStatus.DONE else f'marked "{file.written_status}"'
        raise UserError(f"The task {key} is {state} ({file.path}). Plan again without it.")

    def _update(self, folder: TaskFolder, file: TaskFile, status: FileStatus, note: str = "", word: str = "") -> None:
        """Write the claim and move the file. `word` is written in place of the status's own name."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        started = file.claim.started if file.claim and self._owns(file) else now
        text = with_claim(file.text, self._run, started, word or status.value, note)
        if text != file.text:
            write_atomically(file.path, encode_like(file.data, text))
        folder.move(file, status)

    def _release(self, folder: TaskFolder, file: TaskFile | None) -> None:
        if file and self._owns(file) and file.status is not FileStatus.DONE:
            write_atomically(folder.move(file, FileStatus.PLANNED), encode_like(file.data, without_claim(file.text)))

    @contextmanager
    def _locked(self) -> Iterator[TaskFolder]:
        """Locks the folder itself, so that no lock file is left among the user's own."""
        folder = TaskFolder(self._path)
        retrying = Retrying(stop=stop_after_delay(_LOCK_SECONDS), wait=wait_fixed(0.01), retry=_WHILE_LOCKED)
        try:
            with ExitStack() as stack:
                descriptor = os.open(folder.path, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                retrying(fcntl.flock, descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                yield folder
        except RetryError:
            problem = f"Another process has held {folder.path} for {_LOCK_SECONDS} s"
            raise UserError(f"{problem}. End it or let it finish, then try again.") from None
        except OSError as error:
            problem = f"Cannot update the task files in {folder.path}: {error}"
            raise UserError(f"{problem}. Put that right, then try again.") from None
