"""Markdown task files as a batch of tasks, keyed by their stems."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.model.issue import IssueState
from parallel_issues.model.task import NO_EARLIER_WORK, Batch, EarlierWork, Evidence, Origin, Skipped, SkipReason, Task
from parallel_issues.paths import fold
from parallel_issues.planning.inferred import stated_blockers
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Reading
from parallel_issues.reading.kinds import classify_build
from parallel_issues.sources.linking import External, link, not_ready, skip, task_from
from parallel_issues.sources.progress import WorkStatus, words_of
from parallel_issues.sources.task_files.epics import children_by_parent
from parallel_issues.sources.task_files.fields import TaskField, fields_of, mistyped_fields, title_of
from parallel_issues.sources.task_files.folder import FileStatus, TaskFile, TaskFolder
from parallel_issues.sources.task_files.layout import markdown_files, specs_without_tasks, subfolders
from parallel_issues.sources.task_files.links import NOTHING, WRAPPING, declared_conflicts, with_dependencies
from parallel_issues.sources.task_files.names import TaskNames
from parallel_issues.structs import replace
from parallel_issues.text import listing, one_line

MAX_TASKS = 1000
_PLAIN_PATH = re.compile(r"[\w./@+-]*[./][\w./@+-]*[\w/]")


def collect_task_files(
    folder: Path,
    names: Sequence[str],
    reader: Reader,
    earlier: EarlierWork = NO_EARLIER_WORK,
    *,
    all_ready: bool = False,
) -> Batch:
    """No names choose every planned task. `all_ready` adds to the names those that can start now."""
    task_folder = TaskFolder(folder)
    files = _by_key(task_folder)
    known = TaskNames(task_folder, files)
    children = children_by_parent(files, known)
    named = [key for name in names for key in _matching(name, files, task_folder.path)]
    named += [child for key in named for child in children.get(key, ())]
    notes = [key for key in known.notes if key not in children]
    listed, warnings = _listed(files, notes, task_folder.path, earlier) if all_ready or not names else ([], [])
    chosen = [files[key] for key in dict.fromkeys([*named, *listed])]
    if (count := sum(file.status is FileStatus.PLANNED for file in chosen)) > MAX_TASKS:
        raise UserError(f"{count} task files are chosen, and a run takes {MAX_TASKS}. Choose some by name or glob.")

    unfinished = {key: [k for k in keys if files[k].status is not FileStatus.DONE] for key, keys in children.items()}
    epics = {key for key in children if unfinished[key] or key not in named}
    tasks, readings, not_planned, skipped = [], {}, [], []
    for file in chosen:
        if file.key in epics and file.status is not FileStatus.DONE:
            not_planned.append(_skipped_epic(file, unfinished[file.key]))
            # Its prose is about its own tasks, so only its fields count.
            readings[file.key], _ = with_dependencies(Reading(), file, known)
        elif file.status is not FileStatus.PLANNED:
            not_planned.append(_skipped(file))
        else:
            warnings += mistyped_fields(file.body, file.path.name)
            task, readings[file.key], missing = _task(file, reader, known)
            tasks.append(task)
            skipped += [_skipped_for_name(file, name, known) for name in missing[:1]]
    externals = {}
    for key, file in (known.found_elsewhere | files).items():
        is_done = file.status is FileStatus.DONE or (key in epics and not unfinished[key])
        state = IssueState.COMPLETED if is_done else IssueState.OPEN
        externals[key] = External(file.title, state, _status_phrase(file))
    batch = Batch(Origin.TASK_FILES, tuple(tasks), tuple(not_planned), tuple(warnings), earlier=earlier)
    batch = link(batch, readings, externals, {key: children[key] for key in epics})

    skipped += [
        not_ready(task) for task in batch.tasks if all_ready and stated_blockers(task) and task.key not in named
    ]
    left = {task.key for task in batch.tasks}
    of_others = [file for key, file in files.items() if key not in earlier.titles and key not in children]
    return skip(
        batch, [*_conflicts(batch.tasks, of_others, reader, known), *(entry for entry in skipped if entry.key in left)]
    )


def read_again(folder: Path, keys: Sequence[str], reader: Reader) -> dict[str, tuple[Task, Reading]]:
    """Those of a run's task files that are still there and not done."""
    task_folder = TaskFolder(folder)
    files = _by_key(task_folder)
    known = TaskNames(task_folder, files)
    left = (key for key in keys if key in files and files[key].status is not FileStatus.DONE)
    return {key: _task(files[key], reader, known)[:2] for key in left}


def _task(file: TaskFile, reader: Reader, known: TaskNames) -> tuple[Task, Reading, list[str]]:
    """With its reading, and the dependencies that match no task file."""
    reading, missing = with_dependencies(_read(file, reader), file, known)
    task = task_from(file.key, file.title, reading, classify_build(f"{file.title}\n{reading.goal}", reading.body))
    if file.has_own_folder and (others := [p.name for p in markdown_files(file.path.parent) if p != file.path]):
        place = "/".join(file.path.parts[-3:-1])
        task = replace(task, body=f"{task.body.rstrip()}\n\nIts other documents, in {place}/: {listing(others, 10)}.")
    alone = bool(re.match(r"(?:false|no)\b", file.value("parallel"), re.IGNORECASE))
    task = replace(task, alone=alone, declared_alone=alone, conflicts_with=declared_conflicts(file, known))
    return replace(task, source_file=str(file.path)), reading, missing


def _by_key(task_folder: TaskFolder) -> dict[str, TaskFile]:
    files: dict[str, TaskFile] = {}
    for file in task_folder.files():
        first = files.setdefault(file.key, file)
        if first is not file and first.folder is file.folder and file.folder is not FileStatus.DONE:
            raise UserError(f"{first.path} and {file.path} are both the task {file.key}. Rename one of them.")
    if not files:
        advice = "Put Markdown files into it, or into its planned/."
        if inner := [path.name for path in subfolders(task_folder.path) if markdown_files(path)]:
            advice = f"Give --tasks one of its folders: {listing(inner)}."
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


def _listed(
    files: Mapping[str, TaskFile], notes: Sequence[str], folder: Path, earlier: EarlierWork
) -> tuple[list[str], list[str]]:
    """The tasks that the plan runs or says that it skips, and warnings. A folder's name speaks for what is in it."""
    tasks = [file for file in files.values() if file.is_task and file.folder in (None, FileStatus.PLANNED)]
    tasks = [file for file in tasks if file.key not in earlier.titles or file.status is FileStatus.PLANNED]
    warnings = []
    if notes:
        advice = "Add one, or choose the file by name."
        warnings.append(f"Left out for lack of a **Status:** field: {listing(notes)}. {advice}")
    elif not any(file.status in (FileStatus.PLANNED, FileStatus.SET_ASIDE) for file in tasks):
        columns = [path.name for path in subfolders(folder) if words_of(path.name) in ("todo", "to do", "backlog")]
        advice = f" To run those in {columns[0]}/, give --tasks that folder." if columns else ""
        warnings.append(f"No task in {folder} is planned.{advice}")
    if any(file.has_own_folder for file in tasks) and (early := specs_without_tasks(folder)):
        warnings.append(f"Left out for lack of a tasks.md: {listing(early)}.")
    for status, words in ((FileStatus.IN_PROGRESS, "In progress"), (FileStatus.DONE, "Done")):
        keys = [key for key, file in files.items() if file.folder is status and file.is_task]
        if keys := [key for key in keys if key not in earlier.titles]:
            warnings.append(f"{words}, so not built again: {listing(keys)}.")
    if len(files) == 1 and tasks and tasks[0].has_own_folder and tasks[0].path.stem == "tasks":
        warnings.append(f"{tasks[0].key} is one task. For a task per checkbox, give {tasks[0].path} to --list.")
    return [file.key for file in tasks if file.key not in notes], warnings


def _status_phrase(file: TaskFile) -> str:
    if file.status is FileStatus.IN_PROGRESS:
        if file.progress is WorkStatus.IN_REVIEW:
            return f'is in review, with the status "{one_line(file.value("status"), 60)}"'
        return f"is in progress, in run {file.claim.run}" if file.claim else "is in progress"
    if file.status is FileStatus.SET_ASIDE:
        return (
            f"is in {file.filed_in}/, and not done"
            if file.filed_in
            else f'has the status "{one_line(file.written_status or "", 60)}"'
        )
    return "is already done" if file.status is FileStatus.DONE else "is not done and not in this run"


def _skipped(file: TaskFile) -> Skipped:
    if file.status is FileStatus.SET_ASIDE:
        reason = SkipReason.DEP_BLOCKED if "blocked" in (file.written_status or "").lower() else SkipReason.CLOSED
        return Skipped(file.key, reason, f'It {_status_phrase(file)}. Set that to "planned" to run it.', file.title)
    reason = SkipReason.CLOSED if file.status is FileStatus.DONE else SkipReason.FILE_CONFLICT
    return Skipped(file.key, reason, f"It {_status_phrase(file)}.", file.title)


def _skipped_epic(file: TaskFile, unfinished: Sequence[str]) -> Skipped:
    detail = f"It is the parent of {listing(unfinished)}."
    if not unfinished:
        detail = "It is the parent of tasks that are all done. If it has work of its own, choose it by name."
    return Skipped(file.key, SkipReason.EPIC, detail, file.title)


def _skipped_for_name(file: TaskFile, name: str, known: TaskNames) -> Skipped:
    found = known.find(name)
    meaning = f"could mean {listing(found)}" if found else "matches no task file"
    detail = f'It depends on "{one_line(name, 80)}", which {meaning}. Name a task file there, or remove it.'
    return Skipped(file.key, SkipReason.DEP_BLOCKED, detail, file.title)


def _conflicts(tasks: Sequence[Task], files: Sequence[TaskFile], reader: Reader, known: TaskNames) -> Iterator[Skipped]:
    started = [file for file in files if file.status is FileStatus.IN_PROGRESS and file.is_task] if tasks else []
    others = [(_task(file, reader, known)[0], file.progress is WorkStatus.IN_REVIEW) for file in started]
    for task in tasks:
        for other, is_in_review in others:
            if common := task.claims.common(other.claims):
                how = f"shares {listing(common)} with"
            elif task.is_declared_apart(other):
                how = "is declared to conflict with"
            else:
                continue
            detail = f"It {how} {other.key}, which is in {'review' if is_in_review else 'progress'}."
            yield Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)
            break


def _read(file: TaskFile, reader: Reader) -> Reading:
    """Its prose is read as an issue's is, and its labelled fields literally."""
    labels = [f"priority: {field.value.strip(WRAPPING)}" for field in fields_of(file.body, "priority")]
    reading = reader.read(title_of(file.body) or file.key, file.body, labels=labels[:1])
    for field in fields_of(file.body, "files"):
        reading = _with_files(reading, field, reader)
    return reading


def _with_files(reading: Reading, field: TaskField, reader: Reader) -> Reading:
    """A plain list of paths counts in full, also a new file with a bare name. Prose is left to the reader."""
    bracketed = field.value.startswith("[") and field.value.endswith("]") and "](" not in field.value
    written = field.value[1:-1] if bracketed else ",".join((field.value, *field.items))
    entries = (entry.strip(" \t`\"'") for entry in written.split(","))
    paths = [entry for entry in entries if _PLAIN_PATH.fullmatch(entry) and not NOTHING.match(entry)]
    claims = reader.resolve(paths)
    new = sorted((claims.files | claims.patterns).difference(reading.files, reading.patterns, reading.keep_out))
    files = tuple(sorted({*reading.files, *claims.files.intersection(new)}))
    patterns = tuple(sorted({*reading.patterns, *claims.patterns.intersection(new)}))
    evidence = (Evidence(path, "its list of files", field.line) for path in new)
    named = (path for entry in paths if not (one := reader.resolve([entry])).patterns for path in one.files)
    reading = replace(reading, requested_files=tuple(sorted({*reading.requested_files, *named} - {*reading.keep_out})))
    return replace(reading, files=files, patterns=patterns, file_evidence=(*reading.file_evidence, *evidence))
