"""Markdown task files as a batch of tasks, keyed by their stems."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.model.issue import IssueState, Ref
from parallel_issues.model.task import NO_EARLIER_WORK, Batch, EarlierWork, Evidence, Origin, Skipped, SkipReason, Task
from parallel_issues.paths import Claims, fold
from parallel_issues.planning.inferred import stated_blockers
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention, Reading
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.reading.kinds import classify_build
from parallel_issues.sources.linking import External, link, not_ready, skip, task_from
from parallel_issues.sources.task_files.fields import TaskField, fields_of, mistyped_fields, status_field, title_of
from parallel_issues.sources.task_files.folder import FileStatus, TaskFile, TaskFolder
from parallel_issues.structs import replace
from parallel_issues.text import listing, one_line

MAX_TASKS = 1000
_NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|no|no dependencies|n/?a|null|nil|tbd|unknown)\s*(?:$|[.,;:()*_—–]|- )|$)", re.I
)
_LINK = re.compile(r"\[[^\[\]]{0,300}\]\(<?([^()<>]{1,300}\.md)>?\)", re.IGNORECASE)
_REMARK = re.compile(r"\s\([^()]*\)|\s[-–—]\s.*|:\s.*|~~[^~]*~~")
_SEPARATOR = re.compile(r"[,;]|\s(?:and|&|\+)\s")
_TASK_NAME = re.compile(r"[^\s/]+|\S+\.md|[A-Za-z]+ #?\d+")
_PLAIN_PATH = re.compile(r"[\w./@+-]*[./][\w./@+-]*[\w/]")
_WRAPPING = " \t`*\"'[]"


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
        reading, missing = _with_dependencies(_read(file, reader), file, known)
        readings[key] = reading
        classified = classify_build(f"{title}\n{reading.goal}", reading.body)
        tasks.append(replace(task_from(key, title, reading, classified), source_file=str(file.path)))
        if missing:
            name, found = one_line(missing[0], 80), known.find(missing[0])
            meaning = f"could mean {listing(found)}" if found else "matches no task file"
            detail = f'It depends on "{name}", which {meaning}. Name a task file there, or remove it.'
            skipped.append(Skipped(key, SkipReason.DEP_BLOCKED, detail, title))
    externals = {}
    for key, file in files.items():
        state = IssueState.COMPLETED if file.status is FileStatus.DONE else IssueState.OPEN
        externals[key] = External(titles[key], state, _status_phrase(file))
    batch = Batch(Origin.TASK_FILES, tuple(tasks), tuple(not_planned), tuple(warnings), earlier=earlier)
    batch = link(batch, readings, externals)

    skipped += [
        not_ready(task) for task in batch.tasks if all_ready and stated_blockers(task) and task.key not in named
    ]
    left = {task.key for task in batch.tasks}
    of_others = {key: file for key, file in files.items() if key not in earlier.titles}
    return skip(
        batch, [*_conflicts(batch.tasks, of_others, reader), *(entry for entry in skipped if entry.key in left)]
    )


def read_again(folder: Path, keys: Sequence[str], reader: Reader) -> dict[str, tuple[Task, Reading]]:
    """Those of a run's task files that are still there and not done."""
    files = _by_key(TaskFolder(folder))
    known, found = TitleIndex({key: _title(file) for key, file in files.items()}), {}
    for file in (files[key] for key in keys if key in files and files[key].status is not FileStatus.DONE):
        reading, _ = _with_dependencies(_read(file, reader), file, known)
        classified = classify_build(f"{_title(file)}\n{reading.goal}", reading.body)
        found[file.key] = task_from(file.key, _title(file), reading, classified), reading
    return found


def _by_key(task_folder: TaskFolder) -> dict[str, TaskFile]:
    files: dict[str, TaskFile] = {}
    for file in task_folder.files():
        first = files.setdefault(file.key, file)
        if first is not file and first.folder is file.folder and file.folder is not FileStatus.DONE:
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


def _conflicts(tasks: Sequence[Task], files: Mapping[str, TaskFile], reader: Reader) -> Iterator[Skipped]:
    in_progress = [file for file in files.values() if file.status is FileStatus.IN_PROGRESS and file.is_task]
    readings = {file.key: _read(file, reader) for file in in_progress}
    held = {key: Claims(frozenset(reading.files), frozenset(reading.patterns)) for key, reading in readings.items()}
    for task in tasks:
        if key := next((key for key, claims in held.items() if task.claims.meets(claims)), None):
            detail = f"It shares {listing(task.claims.common(held[key]))} with {key}, which is in progress."
            yield Skipped(task.key, SkipReason.FILE_CONFLICT, detail, task.title)


def _read(file: TaskFile, reader: Reader) -> Reading:
    """Its prose is read as an issue's is, and its labelled fields literally."""
    labels = [f"priority: {field.value.strip(_WRAPPING)}" for field in fields_of(file.body, "priority")]
    reading = reader.read(title_of(file.body) or file.key, file.body, labels=labels[:1])
    for field in fields_of(file.body, "files"):
        reading = _with_files(reading, field, reader)
    return reading


def _with_dependencies(reading: Reading, file: TaskFile, names: TitleIndex) -> tuple[Reading, list[str]]:
    """The reading with the dependencies of its fields, and those among them that match no task file."""

    def by_name(mention: Mention) -> Mention:
        """`#7` means `007-search.md`, where there is such a file."""
        if isinstance(target := mention.target, Ref) and not target.repo and names.find(str(target.number)):
            return replace(mention, target=str(target.number))
        return mention

    waits, missing = [], []
    fields = fields_of(file.body, "depends")
    entries = [(entry, field.line) for field in fields for entry in (field.value, *field.items) if entry]
    for entry, line in entries:
        for name in _dependencies(entry, names):
            found = names.find(name)
            # A library or a source file in this field is no task, and linking notes it as a doubt.
            if len(found) == 1 or not (found or _TASK_NAME.fullmatch(name)):
                waits.append(Mention(name, line, f"Depends on: {entry}"))
            else:
                missing.append(name)
    in_prose = [mention for mention in reading.waits_for if not any(entry in mention.quote for entry, _ in entries)]
    waits += map(by_name, in_prose)
    return replace(reading, waits_for=tuple(waits), blocks=tuple(map(by_name, reading.blocks))), missing


def _dependencies(entry: str, names: TitleIndex) -> Iterator[str]:
    if _NOTHING.match(entry):
        return
    entry = _LINK.sub(lambda link: link[1].replace("%20", " "), entry)
    for part in re.split("[,;]", _REMARK.sub("", entry)):
        pieces = [piece.strip(_WRAPPING + ".#") for piece in _SEPARATOR.split(part)]
        for piece in filter(None, pieces):
            words = [word.strip(_WRAPPING) for word in piece.split()]
            if len(words) > 1 and all(re.search(r"[\d_-]", word) and names.find(word) for word in words):
                yield from words
            elif names.find(piece) or not names.find(part):
                yield piece
            else:  # a title with `and` in it
                yield part


def _with_files(reading: Reading, field: TaskField, reader: Reader) -> Reading:
    """A plain list of paths counts in full, also a new file with a bare name. Prose is left to the reader."""
    bracketed = field.value.startswith("[") and field.value.endswith("]") and "](" not in field.value
    written = field.value[1:-1] if bracketed else ",".join((field.value, *field.items))
    entries = (entry.strip(" \t`\"'") for entry in written.split(","))
    paths = [entry for entry in entries if _PLAIN_PATH.fullmatch(entry) and not _NOTHING.match(entry)]
    claims = reader.resolve(paths)
    new = sorted((claims.files | claims.patterns).difference(reading.files, reading.patterns, reading.keep_out))
    files = tuple(sorted({*reading.files, *claims.files.intersection(new)}))
    patterns = tuple(sorted({*reading.patterns, *claims.patterns.intersection(new)}))
    evidence = (Evidence(path, "its list of files", field.line) for path in new)
    named = (path for entry in paths if not (one := reader.resolve([entry])).patterns for path in one.files)
    reading = replace(reading, requested_files=tuple(sorted({*reading.requested_files, *named} - {*reading.keep_out})))
    return replace(reading, files=files, patterns=patterns, file_evidence=(*reading.file_evidence, *evidence))
