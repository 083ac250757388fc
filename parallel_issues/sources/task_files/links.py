"""The other task files that one depends on or conflicts with."""

import re
from collections.abc import Iterator

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.result import Guess, Mention, Reading
from parallel_issues.sources.progress import words_of
from parallel_issues.sources.task_files.fields import checkboxes_of, fields_of, front_matter_step_lines, headings_of
from parallel_issues.sources.task_files.folder import TaskFile
from parallel_issues.sources.task_files.names import TaskNames
from parallel_issues.structs import replace

WRAPPING = " \t`*\"'[]"
NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|no|no dependencies|n/?a|null|nil|tbd|unknown)\s*(?:$|[.,;:()*_—–]|- )|$)", re.I
)
_LINK = re.compile(r"\[[^\[\]]{0,300}\]\(<?([^()<>]{1,300}\.md)>?\)", re.IGNORECASE)
_REMARK = re.compile(r"\s\([^()]*\)|\s[-–—]\s.*|:\s.*|~~[^~]*~~")
_SEPARATOR = re.compile(r"[,;]|\s(?:and|&|\+)\s")
_TASK_NAME = re.compile(r"[^\s/]+|\S+\.md|[A-Za-z]+ #?\d+")
_PART = re.compile(
    r"(?:execution )?(?:group|phase|wave|stage|step|part|section|slice|milestone|(?:sub ?)?task)s? ?(\d+|[a-z]\d*\b)"
)
_STEP_ID = re.compile(r"(?:\A[\s*]*(?:Task )?|\[)([A-Z]{0,3}\d+(?:\.\d+)*)\b")
_NO_DEPENDENCY = re.compile(
    r"\W*(?:(?:can|may|runs?)\b[\w ]{0,30}\bparallel|independent of|(?:un)?blocks\b|enables\b)", re.I
)


class _OwnSections:
    """A file's headings and steps, to tell the order among them from a dependency on another file."""

    def __init__(self, body: str) -> None:
        self._headings = [heading for heading in headings_of(body) if heading.level > 1]
        self._names = [words_of(heading.text) for heading in self._headings]
        self._parts = {part[1] for part in map(_PART.match, self._names) if part}
        self._boxes = checkboxes_of(body)
        self._steps = {words_of(id_) for box in self._boxes for id_ in _STEP_ID.findall(box.text)}

    def is_in_part(self, line: int | None) -> bool:
        """Whether the line is under a heading such as `Group 2`, at any depth, or is a numbered step."""
        if any(box.line == line and _STEP_ID.match(box.text) for box in self._boxes):
            return True
        level = 7
        for heading, name in zip(self._headings[::-1], self._names[::-1], strict=True):
            if heading.line <= (line or 0) and heading.level < level:
                if _PART.match(name):
                    return True
                level = heading.level
        return False

    def has(self, name: str) -> bool:
        words = words_of(name)
        if words.removeprefix("task ") in self._steps:
            return True
        if re.fullmatch(r"[a-z]\d+", words) and words[1:] in self._parts:  # G1
            return any(own.startswith(words[0]) and _PART.match(own) for own in self._names)
        part = _PART.match(words)
        if part and not any(own.startswith(words.split()[0].rstrip("s")) for own in self._names):
            part = None
        return (part[1] if part else words) in self._parts or any(
            f"{own} ".startswith(f"{words} ") for own in self._names
        )


def with_dependencies(reading: Reading, file: TaskFile, names: TaskNames) -> tuple[Reading, list[str]]:
    """The reading with the dependencies of its fields, and those among them that match no task file."""
    sections, fields = _OwnSections(file.body), fields_of(file.body, "depends")
    is_declared = any(field.last_line for field in fields)

    def is_own(name: str, line: int | None) -> bool:
        return sections.has(name) and (sections.is_in_part(line) or not names.find(name))

    def by_key(mention: Mention) -> Iterator[Mention]:
        """`#7` means `007-search.md`, where there is such a file."""
        target = mention.target
        if isinstance(target, Ref):
            found = () if target.repo else names.find(str(target.number))
            yield replace(mention, target=found[0] if len(found) == 1 else str(target.number)) if found else mention
        elif not is_own(target, mention.line):
            found, is_exact = ((), False) if isinstance(target, Guess) else names.match(target)
            yield replace(mention, target=found[0]) if is_exact and len(found) == 1 else mention

    waits: list[Mention] = []
    missing = []
    entries = [(entry, field) for field in fields for entry in (field.value, *field.items) if entry]
    for entry, field in entries:
        # Beside the front matter's own list, a section on dependencies is prose.
        must_match = not (field.is_section and is_declared) and not sections.is_in_part(field.line)
        for name in () if _NO_DEPENDENCY.match(entry) and not names.find(entry) else _names_in(entry, names):
            found = names.find(name)
            # A library or a source file in this field is no task, and linking notes it as a doubt.
            if (
                len(found) != 1
                and must_match
                and (found or _TASK_NAME.fullmatch(name))
                and not is_own(name, field.line)
            ):
                missing.append(name)
            else:
                waits += by_key(Mention(name, field.line, f"Depends on: {entry}"))
    read = {line for field in fields for line in range(field.line, field.last_line + 1)}
    read |= front_matter_step_lines(file.body)
    for mention in reading.waits_for:
        if mention.line not in read and not any(entry in mention.quote for entry, _ in entries):
            waits += by_key(mention)
    blocks = tuple(each for mention in reading.blocks for each in by_key(mention))
    between = tuple(
        edge
        for edge in reading.between
        if not any(isinstance(end, str) and sections.has(end) for end in (edge.waiter, edge.blocker))
    )
    return replace(reading, waits_for=tuple(waits), blocks=blocks, between=between), missing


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
