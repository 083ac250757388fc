"""Reads one task file: its prose as an issue's is read, and its labelled fields literally."""

import re
from collections.abc import Iterator

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import Evidence
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention, Reading
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.sources.task_files.fields import TaskField, fields_of, title_of
from parallel_issues.sources.task_files.folder import TaskFile
from parallel_issues.structs import replace

_NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|no|no dependencies|n/?a|null|nil|tbd|unknown)\s*(?:$|[.,;:()*_—–]|- )|$)", re.I
)
_LINK = re.compile(r"\[[^\[\]]{0,300}\]\(<?([^()<>]{1,300}\.md)>?\)", re.IGNORECASE)
_REMARK = re.compile(r"\s\([^()]*\)|\s[-–—]\s.*|:\s.*|~~[^~]*~~")
_SEPARATOR = re.compile(r"[,;]|\s(?:and|&|\+)\s")
_TASK_NAME = re.compile(r"[^\s/]+|\S+\.md|[A-Za-z]+ #?\d+")
_PLAIN_PATH = re.compile(r"[\w./@+-]*[./][\w./@+-]*[\w/]")
_WRAPPING = " \t`*\"'[]"


def read_task(file: TaskFile, reader: Reader) -> Reading:
    fields = fields_of(file.body)
    labels = [f"priority: {field.value.strip(_WRAPPING)}" for field in fields if field.name == "priority"]
    reading = reader.read(title_of(file.body) or file.key, file.body, labels=labels[:1])
    for field in fields:
        if field.name == "files":
            reading = _with_files(reading, field, reader)
    return reading


def with_dependencies(reading: Reading, file: TaskFile, names: TitleIndex) -> tuple[Reading, list[str]]:
    """The reading with the dependencies of its fields, and those among them that match no task file."""
    waits, missing = [], []
    fields = [field for field in fields_of(file.body) if field.name == "depends"]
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
    waits += [_by_name(mention, names) for mention in in_prose]
    blocks = tuple(_by_name(mention, names) for mention in reading.blocks)
    return replace(reading, waits_for=tuple(waits), blocks=blocks), missing


def _by_name(mention: Mention, names: TitleIndex) -> Mention:
    """`#7` means `007-search.md`, where there is such a file."""
    target = mention.target
    if isinstance(target, Ref) and not target.repo and names.find(str(target.number)):
        return replace(mention, target=str(target.number))
    return mention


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
    return replace(
        reading,
        files=tuple(sorted({*reading.files, *claims.files.intersection(new)})),
        patterns=tuple(sorted({*reading.patterns, *claims.patterns.intersection(new)})),
        file_evidence=(*reading.file_evidence, *(Evidence(path, "its list of files", field.line) for path in new)),
    )
