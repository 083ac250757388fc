"""A folder of task files, flat or with planned/, in-progress/ and done/, and the status of each file."""

import os
import re
from enum import StrEnum
from functools import cached_property
from itertools import count
from pathlib import Path

from parallel_issues.config.encoding import MEGABYTE, decode_exactly, plain_lines, read_bytes
from parallel_issues.errors import UserError
from parallel_issues.paths import fold
from parallel_issues.sources.task_files.claim_block import ClaimBlock, parse_claim, without_claim
from parallel_issues.sources.task_files.fields import status_field
from parallel_issues.structs import Struct

_SUFFIXES = (".md", ".markdown")
_NO_TASK = re.compile(r"(?:readme|index|template|_.*|.*[._-]template)$", re.IGNORECASE)


class FileStatus(StrEnum):
    """The first three are also the names of the folders."""

    PLANNED = "planned"
    IN_PROGRESS = "in-progress"
    DONE = "done"
    SET_ASIDE = "set-aside"  # a draft, or on hold, or dropped


_FOLDERS = {"planned": FileStatus.PLANNED, "inprogress": FileStatus.IN_PROGRESS, "done": FileStatus.DONE}
_STATUSES = {
    FileStatus.DONE: re.compile(r"(?:done|completed?|finished)\b"),
    FileStatus.IN_PROGRESS: re.compile(r"(?:in ?progress|wip|doing|active|started|running|claimed|in review)\b"),
    FileStatus.PLANNED: re.compile(
        r"(?:planned|to ?do|ready|open|pending|new|backlog|not started|queued|approved)\b|$"
    ),
    FileStatus.SET_ASIDE: re.compile(
        r"(?:draft|blocked|on hold|deferred|cancell?ed|dropped|abandoned|won ?t ?(?:fix|do))\b"
    ),
}


class TaskFile(Struct, frozen=True, dict=True):
    path: Path
    folder: FileStatus | None  # None in a flat folder

    @property
    def key(self) -> str:
        return self.path.stem

    @property
    def is_task(self) -> bool:
        """False for a README or a template, which runs only when it is named."""
        return not _NO_TASK.match(self.key)

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path, f"the task file {self.path}", MEGABYTE)

    @cached_property
    def text(self) -> str:
        """With the line endings as saved, so that a rewrite keeps them."""
        return decode_exactly(self.data, f"the task file {self.path}")

    @cached_property
    def body(self) -> str:
        return plain_lines(without_claim(self.text))

    @cached_property
    def claim(self) -> ClaimBlock | None:
        return parse_claim(self.text)

    @cached_property
    def written_status(self) -> str | None:
        """The value of the status field. A file that was moved back to planned/ has the one from before its claim."""
        field = status_field(without_claim(self.text) if self.folder is FileStatus.PLANNED else self.text)
        if field is None:  # a code fence that was left open hides the field that the claim added
            return self.claim.status if self.claim and self.folder is not FileStatus.PLANNED else None
        return field.value or "".join(field.items[:1])

    @cached_property
    def status(self) -> FileStatus:
        if self.folder is FileStatus.DONE:
            return FileStatus.DONE
        words = " ".join(re.findall(r"[^\W_]+", (self.written_status or "").lower()))
        written = next((status for status, pattern in _STATUSES.items() if pattern.match(words)), None)
        if self.folder is FileStatus.IN_PROGRESS:
            return FileStatus.DONE if written is FileStatus.DONE else FileStatus.IN_PROGRESS
        if self.folder is FileStatus.PLANNED:
            return written if written in (FileStatus.DONE, FileStatus.SET_ASIDE) else FileStatus.PLANNED
        if self.claim and words == "blocked":  # its run may still try again
            return FileStatus.IN_PROGRESS
        return written or FileStatus.SET_ASIDE


class TaskFolder:
    def __init__(self, path: Path) -> None:
        path = path.absolute()
        if not path.is_dir():
            problem = "is not a folder" if path.exists() else "does not exist"
            raise UserError(f"The task folder {path} {problem}. Give --tasks the folder that holds the task files.")
        self.path = path.parent if _status_of_folder(path) is FileStatus.PLANNED else path

    def files(self) -> list[TaskFile]:
        """The files that are there now. Each is read on first use."""
        folders = self._folders()
        # git keeps no empty folder, so planned/ may be missing.
        found = [] if FileStatus.PLANNED in folders else _task_files(self.path, None)
        for status in (FileStatus.IN_PROGRESS, FileStatus.PLANNED, FileStatus.DONE):
            found += _task_files(folders[status], status) if status in folders else []
        return found

    def move(self, file: TaskFile, status: FileStatus) -> Path:
        """Move the file to the folder of that status, under a name that is free. In a flat folder it stays."""
        if file.folder in (None, status):
            return file.path
        target = self._folders().get(status, self.path / status.value)
        target.mkdir(exist_ok=True)
        names = (f"{file.key}.{number}{file.path.suffix}" if number > 1 else file.path.name for number in count(1))
        return file.path.rename(next(target / name for name in names if not os.path.lexists(target / name)))

    def _folders(self) -> dict[FileStatus, Path]:
        return {status: path for path in _entries(self.path) if (status := _status_of_folder(path)) and path.is_dir()}


def _status_of_folder(path: Path) -> FileStatus | None:
    return _FOLDERS.get(re.sub(r"[ _-]", "", path.name.lower()))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot list the task folder {folder}: {error.strerror}. Check its rights.") from None


def _task_files(folder: Path, status: FileStatus | None) -> list[TaskFile]:
    """In natural order: wish-2 before wish-10."""
    paths = [path for path in _entries(folder) if path.suffix.lower() in _SUFFIXES and path.name[0] != "."]
    paths.sort(key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), fold(path.stem)))
    return [TaskFile(path, status) for path in paths if path.is_file()]
