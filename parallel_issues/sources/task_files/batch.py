"""Markdown task files as a batch of tasks, keyed by their stems."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.model.issue import IssueState
from parallel_issues.model.task import Batch, Origin, Skipped, SkipReason, Task
from parallel_issues.paths import Claims, fold
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.reading.kinds import classify_build
from parallel_issues.sources.linking import External, link, not_ready, skip, task_from
from parallel_issues.sources.task_files.fields import mistyped_fields, status_field, title_of
from parallel_issues.sources.task_files.folder import FileStatus, TaskFile, TaskFolder
from parallel_issues.sources.task_files.read import read_task, with_dependencies
from parallel_issues.structs import replace
from parallel_issues.text import listing, one_line

MAX_TASKS = 1000


def collect_task_files(folder: Path, names: Sequence[str], reader: Reader, *, all_ready: bool = False) -> Batch:
    """No names choose every planned task. `all_ready` adds to the names those that can start now."""
    task_folder = TaskFolder(folder)
    files = _by_key(task_folder)
    named = [key for name in names for key in _matching(name, files, task_folder.path)]
    planned, warnings = _planned(files, task_folder.path) if all_ready or not names else ([], [])
    chosen = [files[key] for key in dict.fromkeys([*named, *planned])]
    if len(chosen) > MAX_TASKS:
        problem = f"{len(chosen)} task files are chosen, and a run takes {MAX_TASKS}"
        raise UserError(f"{problem}. Choose some by name or glob.")

    titles = {key: _title(file) for key, file in files.items()}
    known = TitleIndex(titles)
    tasks, readings, not_planned, skipped = [], {}, [], []
    for file in chosen:
        key, title = file.key, titles[file.key]
        if file.status is not FileStatus.PLANNED:
            not_planned.append(_skipped(file, title))
            continue
        warnings += mistyped_fields(file.body, file.path.name)
        reading, missing = with_dependencies(read_task(file, reader), file, known)
        readings[key] = reading
        classified = classify_build(f"{title}\n{reading.goal}", reading.body)
        tasks.append(replace(task_from(key, title, reading, classified), source_file=str(file.path)))
        if missing:
            name, found = one_line(missing[0], 80), known.find(missing[0])
            meaning = f"could mean {listing(found)}" if found else "matches no task file"
            detail = f'It depends on "{name}", which {meaning}. Name a task file there, or remove it.'
            skipped.append(Skipped(key, SkipReason.DEP_BLOCKED, detail, title))
    externals = {key: _external(file, titles[key]) for key, file in files.items() if key not in readings}
    batch = link(Batch(Origin.TASK_FILES, tuple(tasks), tuple(not_planned), tuple(warnings)), readings, externals)

    skipped += [not_ready(task) for task in batch.tasks if all_ready and task.depends_on and task.key not in named]
    left = {task.key for task in batch.tasks}
    return skip(batch, [*_conflicts(batch.tasks, files, reader), *(entry for entry in skipped if entry.key in left)])


def _by_key(task_folder: TaskFolder) -> dict[str, TaskFile]:
    files: dict[str, TaskFile] = {}
    for file in task_folder.files():
        first = files.setdefault(file.key, file)
        if first is not file and first.folder == file.folder is not FileStatus.DONE:
            raise UserError(f"{first.path} and {file.path} are both the task {file.key}. Rename one of them.")
    if not files:
        advice = "Put Markdown files into it, or into its planned/."
        raise UserError(f"There are no task files in {task_folder.path}. {advice}")
    return files


def _matching(name: str, files: Mapping[str, TaskFile], folder: Path) -> list[str]:
    """A stem, a file's name or path, a glob, or several of these with commas between them."""
    stem = name.strip().rpartition("/")[2]
    for form in (stem, re.sub(r"\.(?:md|markdown)$", "", stem, flags=re.IGNORECASE)):
        if form in files:
            return [form]
        same = [key for key in files if fold(key) == fold(form)]
        if found := same or [key for key in files if fnmatchcase(fold(key), fold(form)) and files[key].is_task]:
            return found
    if "," in name:
        return [key for part in name.split(",") if part.strip() for key in _matching(part, files, folder)]
    plain = fold(form).strip("*?")
    nearest = [key for key in files if fold(key).startswith(plain)] or get_close_matches(plain, files, 1, 0)
    problem = "matches" if any(character in name for character in "*?[") else "is named"
    raise UserError(f'No task file in {folder} {problem} "{one_line(name)}". The nearest name is {nearest[0]}.')


def _planned(files: Mapping[str, TaskFile], folder: Path) -> tuple[list[str], list[str]]:
    """The tasks that nobody has started, and warnings."""
    not_started = (FileStatus.PLANNED, FileStatus.SET_ASIDE)
    waiting = [file for file in files.values() if file.is_task and file.status in not_started]
    flat = [file for file in files.values() if file.folder is None]
    # Beside files that have a status, one without is a note.
    notes = [file.key for file in waiting if file.folder is None and file.written_status is None]
    if not notes or all(status_field(file.body) is None for file in flat):
        return [file.key for file in waiting], [] if waiting else [f"No task in {folder} is planned."]
    warning = f"Left out for lack of a **Status:** field: {listing(notes)}. Add one, or choose the file by name."
    return [file.key for file in waiting if file.key not in notes], [warning]


def _title(file: TaskFile) -> str:
    try:
        return one_line(title_of(file.body) or file.key)
    except UserError:
        if file.folder is not FileStatus.DONE:
            raise
        return file.key  # a file in done/ need not be readable


def _status_phrase(file: TaskFile) -> str:
    if file.status is FileStatus.IN_PROGRESS:
        return f"is in progress, in run {file.claim.run}" if file.claim else "is in progress"
    if file.status is FileStatus.SET_ASIDE:
        return f'has the status "{one_line(file.written_status or "", 60)}"'
    return "is already done" if file.status is FileStatus.DONE else "is not done and not in this run"


def _skipped(file: TaskFile, title: str) -> Skipped:
    if file.status is FileStatus.SET_ASIDE:
        reason = SkipReason.DEP_BLOCKED if "blocked" in (file.written_status or "").lower() else SkipReason.CLOSED
        return Skipped(file.key, reason, f'It {_status_phrase(file)}. Set that to "planned" to run it.', title)
    reason = SkipReason.CLOSED if file.status is FileStatus.DONE else SkipReason.FILE_CONFLICT
    return Skipped(file.key, reason, f"It {_status_phrase(file)}.", title)


def _external(file: TaskFile, title: str) -> External:
    state = IssueState.COMPLETED if file.status is FileStatus.DONE else IssueState.OPEN
    return External(title, state, _status_phrase(file))


def _conflicts(tasks: Sequence[Task], files: Mapping[str, TaskFile], reader: Reader) -> Iterator[Skipped]:
    in_progress = [file for file in files.values() if file.status is FileStatus.IN_PROGRESS and file.is_task]
    readings = {file.key: read_task(file, reader) for file in in_progress}
    held = {key: Claims(frozenset(reading.files), frozenset(reading.patterns)) for key, reading in readings.items()}
    for task in tasks:
        if key := next((key for key, claims in held.items() if task.claims.meets(claims)), None):
            detail = f"It shares {listing(task.claims.common(held[key]))} with {key}, which is in progress."
            yield Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
