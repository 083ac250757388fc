"""A folder of task files, in either layout, and how far along each task is."""

import re
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from parallel_issues.config.encoding import MEGABYTE, decode
from parallel_issues.errors import UserError
from parallel_issues.paths import fold
from parallel_issues.sources.task_files.claim_block import ClaimBlock, parse_claim, without_claim
from parallel_issues.sources.task_files.fields import status_field
from parallel_issues.structs import Struct

MAX_FILE_BYTES = MEGABYTE
_SUFFIXES = (".md", ".markdown")
_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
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

    @cached_property
    def _content(self) -> tuple[str, str]:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise UserError(
                f"Cannot read the task file {self.path}: {error.strerror}. Check it, then try again."
            ) from None
        meaning = decode(data, f"the task file {self.path}", MAX_FILE_BYTES)
        for codec in _CODECS:
            text = data.decode(codec, errors="replace")
            if "\0" not in text and text.encode(codec) == data and decode(text.encode(), self.key) == meaning:
                return text, codec
        raise UserError(f"Cannot tell the encoding of the task file {self.path}. Save it as UTF-8.")

    @property
    def text(self) -> str:
        """Exactly as saved, with its byte-order mark and line endings."""
        return self._content[0]

    @property
    def codec(self) -> str:
        return self._content[1]

    @cached_property
    def claim(self) -> ClaimBlock | None:
        return parse_claim(self.text)

    @cached_property
    def status(self) -> str | None:
        """As written. A file that a person moved back to planned/ has the status from before its claim."""
        field = status_field(without_claim(self.text) if self.folder is FileStatus.PLANNED else self.text)
        if field is None:  # ours is there, unless a fence that was left open hides it
            return self.claim.status if self.claim and self.folder is not FileStatus.PLANNED else None
        return field.value or "".join(field.items[:1])

    @cached_property
    def stage(self) -> FileStatus:
        if self.folder is FileStatus.DONE:
            return FileStatus.DONE
        words = " ".join(re.findall(r"[^\W_]+", (self.status or "").lower()))
        said = next((stage for stage, pattern in _STATUSES.items() if pattern.match(words)), None)
        if self.folder is FileStatus.IN_PROGRESS:
            return FileStatus.DONE if said is FileStatus.DONE else FileStatus.IN_PROGRESS
        if self.folder is FileStatus.PLANNED:
            return said if said in (FileStatus.DONE, FileStatus.SET_ASIDE) else FileStatus.PLANNED
        if self.claim and words == "blocked":  # its run may still try again
            return FileStatus.IN_PROGRESS
        return said or FileStatus.SET_ASIDE


class TaskFolder:
    def __init__(self, path: Path) -> None:
        path = path.absolute()
        if not path.is_dir():
            problem = "is not a folder" if path.exists() else "does not exist"
            raise UserError(f"The task folder {path} {problem}. Give --tasks the folder that holds the task files.")
        self.path = path.parent if _stage_named(path) is FileStatus.PLANNED else path

    def folder_for(self, stage: FileStatus) -> Path:
        """Spelled as it is on disk, if it is there."""
        return self._folders().get(stage, self.path / stage.value)

    def files(self) -> list[TaskFile]:
        """As they are now. None is read until something is asked of it."""
        folders = self._folders()
        # git keeps no empty folder, so planned/ may be missing.
        flat = FileStatus.PLANNED not in folders
        found = [TaskFile(path, None) for path in _markdown(self.path)] if flat else []
        for stage in (FileStatus.IN_PROGRESS, FileStatus.PLANNED, FileStatus.DONE):
            if stage in folders:
                found += [TaskFile(path, stage) for path in _markdown(folders[stage])]
        return found

    def _folders(self) -> dict[FileStatus, Path]:
        return {stage: path for path in _entries(self.path) if (stage := _stage_named(path)) and path.is_dir()}


def is_task(file: TaskFile) -> bool:
    """A README or a template is one only when it is asked for by name."""
    return not _NO_TASK.match(file.key)


def _stage_named(path: Path) -> FileStatus | None:
    return _FOLDERS.get(re.sub(r"[ _-]", "", path.name.lower()))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"Cannot list the task folder {folder}: {error.strerror}. Check its rights.") from None


def _markdown(folder: Path) -> list[Path]:
    """In the order that people count: wish-2 before wish-10."""
    paths = [path for path in _entries(folder) if path.suffix.lower() in _SUFFIXES and path.name[0] != "."]
    return sorted(
        filter(Path.is_file, paths), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(12), fold(path.stem))
    )
