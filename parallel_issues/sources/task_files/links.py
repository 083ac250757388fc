"""The other task files that one depends on or conflicts with."""

import re
from collections.abc import Iterator

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.result import Guess, Mention, Reading
from parallel_issues.sources.task_files.fields import TaskField, fields_of
from parallel_issues.sources.task_files.folder import TaskFile
from parallel_issues.sources.task_files.layout import proposal_beside
from parallel_issues.sources.task_files.names import TaskNames
from parallel_issues.sources.task_files.own_order import OwnOrder, front_matter_step_lines
from parallel_issues.structs import replace

WRAPPING = " \t`*\"'[]"
NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|no|no dependencies|n/?a|null|nil|tbd|unknown)\s*(?:$|[.,;:()*_—–]|- )|$)", re.I
)
_LINK = re.compile(r"\[[^\[\]]{0,300}\]\(<?([^()<>]{1,300}\.md)>?\)", re.IGNORECASE)
_REMARK = re.compile(r"\s\([^()]*\)|\s[-–—]\s.*|:\s.*|~~[^~]*~~")
_SEPARATOR = re.compile(r"[,;]|\s(?:and|&|\+)\s")
_TASK_NAME = re.compile(r"[^\s/]+|\S+\.md|[A-Za-z]+ #?\d+|(?i:story|task) \d[\d.]*")
_NO_DEPENDENCY = re.compile(
    r"\W*(?:(?:can|may|runs?)\b[\w ]{0,30}\bparallel|independent of|(?:un)?blocks\b|enables\b)", re.I
)


class _MentionReader:
    """Reads one file's mentions of other tasks, and leaves out the order among its own sections."""

    def __init__(self, body: str, names: TaskNames) -> None:
        self._names, self._lines = names, body.split("\n")
        self.own = OwnOrder(body)
        self.fields = fields_of(body, "depends")
        self.entries = [(entry, field) for field in self.fields for entry in (field.value, *field.items) if entry]

    def of_fields(self) -> tuple[list[Mention], list[str]]:
        """With the names that should be a task file's, and are not."""
        waits, missing = list[Mention](), []
        for entry, field in self.entries:
            if _NO_DEPENDENCY.match(entry) and not self._names.find(entry):
                continue
            for name in _names_in(entry, self._names):
                if self._is_missing(name, field):
                    missing.append(name)
                elif not self._is_own(name, field.line):
                    waits += self.by_key(Mention(name, *self._as_written(entry, field)))
        return waits, missing

    def by_key(self, mention: Mention) -> Iterator[Mention]:
        """`#7` means `007-search.md`, where there is such a file."""
        target = mention.target
        if isinstance(target, Ref):
            found = () if target.repo else self._names.find(str(target.number))
            yield replace(mention, target=found[0] if len(found) == 1 else str(target.number)) if found else mention
        elif not self._is_own(target, mention.line):
            found, is_exact = ((), False) if isinstance(target, Guess) else self._names.match(target)
            yield replace(mention, target=found[0]) if is_exact and len(found) == 1 else mention

    def _is_own(self, name: str, line: int | None) -> bool:
        return self.own.has(name) and (self.own.is_inner(line) or not self._names.find(name))

    def _is_missing(self, name: str, field: TaskField) -> bool:
        """A library or a source file among the dependencies is no task, and linking notes it as a doubt."""
        found = self._names.find(name)
        if len(found) == 1 or self.own.is_inner(field.line) or self._is_own(name, field.line):
            return False
        if field.is_section and any(other.last_line for other in self.fields):
            return False  # beside the front matter's own list, a section on dependencies is prose
        if field.is_section and not found and not self._names.could_be_id(name):
            return False
        return bool(found or _TASK_NAME.fullmatch(name))

    def _as_written(self, entry: str, field: TaskField) -> tuple[int, str]:
        """The field's line, and what it says. An entry of a list below is quoted after its label."""
        label = self._lines[field.line - 1].strip()
        return field.line, label if entry in label else f"{label} {entry}"


def with_dependencies(reading: Reading, file: TaskFile, names: TaskNames) -> tuple[Reading, list[str]]:
    """The reading with the dependencies of its fields, and those among them that match no task file."""
    found = _MentionReader(file.body, names)
    waits, missing = found.of_fields()
    read = {line for field in found.fields for line in range(field.line, field.last_line + 1)}
    read |= front_matter_step_lines(file.body)
    for mention in reading.waits_for:
        if mention.line not in read and not any(entry in mention.quote for entry, _ in found.entries):
            waits += found.by_key(mention)
    waits += _of_proposal(file, names)
    blocks = tuple(each for mention in reading.blocks for each in found.by_key(mention))
    between = tuple(
        edge
        for edge in reading.between
        if not any(isinstance(end, str) and found.own.has(end) for end in (edge.waiter, edge.target))
    )
    return replace(reading, waits_for=tuple(waits), blocks=blocks, between=between), missing


def _of_proposal(file: TaskFile, names: TaskNames) -> Iterator[Mention]:
    """A proposal lists libraries too, so only the exact names of other changes count."""
    if file.has_own_folder and (path := proposal_beside(file.path)):
        for mention in _MentionReader(TaskFile(path, None).body, names).of_fields()[0]:
            if isinstance(mention.target, str) and names.match(mention.target) == ((mention.target,), True):
                yield replace(mention, line=None, quote=f"{path.name}: {mention.quote}")


def declared_conflicts(file: TaskFile, names: TaskNames) -> tuple[str, ...]:
    entries = (entry for field in fields_of(file.body, "conflicts") for entry in (field.value, *field.items))
    keys = (key for entry in entries for name in _names_in(entry, names) for key in names.find(name))
    return tuple(key for key in dict.fromkeys(keys) if key != file.key)


def _names_in(entry: str, names: TaskNames) -> Iterator[str]:
    if NOTHING.match(entry):
        return
    entry = _LINK.sub(lambda link: link[1].replace("%20", " "), entry)
    for part in re.split("[,;]", _REMARK.sub("", entry)):
        pieces = [piece.strip(WRAPPING + ".#") for piece in _SEPARATOR.split(part)]
        for piece in filter(None, pieces):
            words = [word.strip(WRAPPING) for word in piece.split()]
            if len(words) > 1 and all(re.search(r"[\d_-]", word) and names.find(word) for word in words):
                yield from words
            elif names.find(piece) or not names.find(part):
                yield piece
            else:  # a title with `and` in it
                yield part
