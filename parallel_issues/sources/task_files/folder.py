"""A folder of task files, flat or with planned/, in-progress/ and done/, and the status of each file."""

import os
import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property
from itertools import count
from pathlib import Path

from parallel_issues.config.encoding import MEGABYTE, decode_exactly, plain_lines, read_bytes
from parallel_issues.errors import UserError
from parallel_issues.sources.progress import UNDER_WAY, WorkStatus, progress_of, words_of
from parallel_issues.sources.task_files import layout
from parallel_issues.sources.task_files.claim_block import ClaimBlock, parse_claim, without_claim
from parallel_issues.sources.task_files.fields import own_fields, status_field, title_of
from parallel_issues.sources.task_files.rows import rows_of
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

_NO_TASK = re.compile(r"readme|index|_.*|github-mapping|execution-status", re.IGNORECASE)
_BLANK_FORM = re.compile(r"(?:\d+ )?(?:(?:.* )?(?:task|story|wish|epic|issue|spec) (?:\d+ )?)?template|[a-z]+ template")


class FileStatus(StrEnum):
    """The first three are also the names of the folders."""

    PLANNED = "planned"
    IN_PROGRESS = "in-progress"
    DONE = "done"
    SET_ASIDE = "set-aside"  # a draft, or on hold, or dropped


_FOLDERS = {"planned": FileStatus.PLANNED, "inprogress": FileStatus.IN_PROGRESS, "done": FileStatus.DONE}
_STATUSES = {
    WorkStatus.PLANNED: FileStatus.PLANNED,
    WorkStatus.IN_PROGRESS: FileStatus.IN_PROGRESS,
    WorkStatus.IN_REVIEW: FileStatus.IN_PROGRESS,
    WorkStatus.DONE: FileStatus.DONE,
}
_GENERIC_TITLE = re.compile(r"(?:implementation )?(?:tasks?(?: list)?|plan|checklist)", re.IGNORECASE)


class TaskFile(Struct, frozen=True, dict=True):
    path: Path
    folder: FileStatus | None  # None in a flat folder
    has_own_folder: bool = False  # which gives it its key
    filed_in: str = ""  # the name of a folder such as completed/ or archive/

    @property
    def key(self) -> str:
        return self.path.parent.name if self.has_own_folder else self.path.stem

    @property
    def is_task(self) -> bool:
        """False for a README or a template, which runs only when it is named."""
        words = words_of(self.key)
        if _NO_TASK.fullmatch(self.key) or _BLANK_FORM.fullmatch(words):
            return False
        # `03-mail-template.md` and `add-mail-template/` are tasks, and `bug-report-template.md` is not.
        return not words.endswith(" template") or self.has_own_folder or bool(re.search(r"\d", words))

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
    def title(self) -> str:
        title = title_of(self._readable_body) or self.key
        return one_line(self.key if self.has_own_folder and _GENERIC_TITLE.fullmatch(title) else title)

    def value(self, name: str) -> str:
        """Of the first field of that name, or nothing."""
        return self._values.get(name, "")

    @cached_property
    def progress(self) -> WorkStatus | None:
        """What the file itself says. A `tasks.md` has its checkboxes to say it, as no tool updates a status there."""
        written = progress_of(self.written_status or "") if words_of(self.written_status or "") else WorkStatus.PLANNED
        if self.path.stem.lower() != "tasks" or (self.written_status is not None and not self.has_own_folder):
            return written
        marks = {row.mark for row in rows_of(self.body) if row.mark}
        if marks == {"x"} and written not in UNDER_WAY:
            return WorkStatus.DONE
        return WorkStatus.IN_PROGRESS if marks & {"-", "/"} and self.written_status is None else written

    @cached_property
    def status(self) -> FileStatus:
        if self.folder is FileStatus.DONE or layout.holds_finished_work(self.filed_in):
            return FileStatus.DONE
        if self.filed_in:
            return self._filed_status()
        written = _STATUSES.get(self.progress, FileStatus.SET_ASIDE) if self.progress else None
        if self.folder is FileStatus.IN_PROGRESS:
            return FileStatus.DONE if written is FileStatus.DONE else FileStatus.IN_PROGRESS
        if self.folder is FileStatus.PLANNED:  # moving a file back frees it
            return written if written and self.progress is not WorkStatus.IN_PROGRESS else FileStatus.PLANNED
        if self.claim and words_of(self.written_status or "") == "blocked":  # its run may still try again
            return FileStatus.IN_PROGRESS
        return written or FileStatus.SET_ASIDE

    def _filed_status(self) -> FileStatus:
        """An archive holds finished work and dropped work. Only a status tells them apart."""
        status = self.value("status") or self.filed_in
        return FileStatus.DONE if progress_of(status) is WorkStatus.DONE else FileStatus.SET_ASIDE

    @cached_property
    def _values(self) -> dict[str, str]:
        fields = reversed(own_fields(self._readable_body))
        return {field.name: (field.value or "".join(field.items[:1])).strip(" `*\"'") for field in fields}

    @cached_property
    def _readable_body(self) -> str:
        try:
            return self.body
        except UserError:
            if self.folder is not FileStatus.DONE and not self.filed_in:
                raise
            return ""  # a file that is put away need not be readable


class TaskFolder:
    def __init__(self, path: Path) -> None:
        path = path.resolve() if path.name == ".." else path.absolute()
        if not path.is_dir():
            problem = "is not a folder" if path.exists() else "does not exist"
            advice = "Give --tasks the folder that holds the task files"
            advice += ", or give a checklist to --list." if path.exists() else "."
            raise UserError(f"The task folder {path} {problem}. {advice}")
        self.path = path.parent if _status_of_folder(path) is FileStatus.PLANNED else path
        has_tasks = any(file.is_task and file.key != "epic" for file in self.files())
        self.path = layout.container(self.path, has_tasks=has_tasks) or self.path

    def files(self) -> list[TaskFile]:
        """The files that are there now. Each is read on first use."""
        folders = self._folders()
        if not folders and (sole := layout.sole_file(self.path)):
            return [TaskFile(sole, None, has_own_folder=True)]
        found = []
        if FileStatus.PLANNED not in folders:  # git keeps no empty folder, so it may be missing
            found = _task_files(self.path, None)
            loose = {file.key for file in found}
            mains = (path for path in layout.main_files(self.path) if path.parent.name not in loose)
            found += [TaskFile(path, None, has_own_folder=True) for path in mains]
        for status in (FileStatus.IN_PROGRESS, FileStatus.PLANNED, FileStatus.DONE):
            found += _task_files(folders[status], status) if status in folders else []
        return found

    def filed(self) -> Iterator[TaskFile]:
        """The tasks that a dependency may name, but that are never run or changed from here."""
        is_one_task = layout.sole_file(self.path) is not None
        if is_one_task:
            yield from (TaskFile(path, None, True) for path in layout.main_files(self.path.parent))
        for folder, kind in layout.filing_folders(self.path.parent if is_one_task else self.path):
            if folder.name != kind and (main := layout.main_file(folder)):
                yield TaskFile(main, None, True, kind)
            else:
                yield from (TaskFile(path, None, False, kind) for path in layout.markdown_files(folder))

    def move(self, file: TaskFile, status: FileStatus) -> Path:
        """Move the file to the folder of that status, under a name that is free. In a flat folder it stays."""
        if file.folder in (None, status):
            return file.path
        target = self._folders().get(status, self.path / status.value)
        target.mkdir(exist_ok=True)
        names = (f"{file.key}.{number}{file.path.suffix}" if number > 1 else file.path.name for number in count(1))
        return file.path.rename(next(target / name for name in names if not os.path.lexists(target / name)))

    def _folders(self) -> dict[FileStatus, Path]:
        paths = layout.entries(self.path)
        return {status: path for path in paths if (status := _status_of_folder(path)) and path.is_dir()}


def _status_of_folder(path: Path) -> FileStatus | None:
    return _FOLDERS.get(re.sub(r"[ _-]", "", path.name.lower()))


def _task_files(folder: Path, status: FileStatus | None) -> list[TaskFile]:
    return [TaskFile(path, status) for path in layout.markdown_files(folder)]
