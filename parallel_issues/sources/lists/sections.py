"""What the headings above a line say about it: its phase, its column on a board, and whether it is a criterion."""

import re
from collections.abc import Sequence

from parallel_issues.reading.lists.lines import ListLine
from parallel_issues.sources.progress import WorkStatus, progress_of, words_of
from parallel_issues.structs import Struct, replace

_STAGE = r"(?:phase|wave|stage|step|milestone|sprint|iteration|round|batch|week|day)"
_PHASE = re.compile(rf"\W*(?:{_STAGE}[ -]?(?:\d|(?:[a-z]|[ivx]+|one|two|three|four|five)\b)|\w+ phase\b)", re.I)
_NUMBERED = re.compile(r"#+\s+\**\d{1,2}[.)]\s|\*\*\d{1,2}[.)]\s")
_ASIDE = re.compile(  # what a column's name may have beside its status
    r"\(.*|(?:\b(?:in|on) )?\bv?\d[\d/.-]*|\b(?:tasks?|items|(?<=ed )features|work|column|currently|now|this \w+)\b",
    re.IGNORECASE,
)
_SECOND_NAME = re.compile(r"\s?/.*|\s[|–—-]\s.*")  # Blocked / waiting
_DONE_MARK = re.compile(r"(?:✓|\[x\])\s*$", re.IGNORECASE)  # TODO.md's mark for a completed column
_ALSO_TOPICS = re.compile(r"(?:.* )?(?:test(?:ing)?|verification|validation|acceptance|active|running|drafts?|archive)")
_STATES = ("in ", "ready ", "awaiting ", "under ")  # "In review" is no topic
_CRITERIA = re.compile(r"criteria|definition of done|(?:validation|completion|verification) checklist", re.IGNORECASE)
_LABEL_LEVEL = 7  # a bold or plain label ranks below every heading


class Section(Struct, frozen=True):
    level: int = 0
    phase: ListLine | None = None
    column: str = ""  # its name
    progress: WorkStatus | None = None  # of that column
    lists_criteria: bool = False


def is_phase(text: str) -> bool:
    return bool(_PHASE.match(text))


def sections_of(lines: Sequence[ListLine], inside_items: set[int]) -> dict[int, Section]:
    """The section of each line, by the line's number."""
    labels = [line for line in lines if line.at not in inside_items and _is_label(line)]
    columns = _columns(labels)
    starts, above, found = {line.at for line in labels}, [Section()], {}
    has_phases = False
    for line in lines:
        if line.at in starts:
            level = len(text := line.raw.strip()) - len(text.lstrip("#")) or _LABEL_LEVEL
            opens_phase = is_phase(text) or bool(_NUMBERED.match(text))
            has_phases |= opens_phase
            if level == _LABEL_LEVEL and above[-1].phase and not opens_phase:  # "Tests:" within a phase
                level += 1
            above = [section for section in above if section.level < level]
            section = replace(above[-1], level=level, phase=line if opens_phase else above[-1].phase)
            if section.progress is WorkStatus.PLANNED:  # a title such as "TODO" also stands above notes
                section = replace(section, column="", progress=None)
            if _CRITERIA.search(text):  # below the phases, they come last
                section = replace(section, lists_criteria=True, phase=section.phase or (line if has_phases else None))
            if line.at in columns:
                section = replace(section, column=_name(line), progress=columns[line.at])
            above.append(section)
        found[line.at] = above[-1]
    return found


def _is_label(line: ListLine) -> bool:
    is_named = line.text.rstrip("*").endswith(":") or is_phase(line.text) or progress_of(line.text, whole=True)
    return not line.code and bool(line.heading or is_named)


def _name(line: ListLine) -> str:
    return line.text.strip("#*: ")


def _columns(labels: Sequence[ListLine]) -> dict[int, WorkStatus]:
    """By line. Outside a board, "Review" and "Fixed / sticky header" are topics."""
    columns = {line.at: progress for line in labels if (progress := _column(line, _name(line)))}
    if set(columns.values()) <= {WorkStatus.IN_REVIEW}:
        stated = (line.at for line in labels if words_of(line.text).startswith(_STATES))
        return {at: columns[at] for at in stated if at in columns}
    shortened = ((line.at, _column(line, _SECOND_NAME.sub("", _name(line)))) for line in labels)
    return {at: progress for at, progress in shortened if progress} | columns


def _column(line: ListLine, name: str) -> WorkStatus | None:
    name = _ASIDE.sub("", name)
    if is_phase(line.text) or _NUMBERED.match(line.raw.strip()):
        return None
    if _DONE_MARK.search(name):
        return WorkStatus.DONE
    if _ALSO_TOPICS.fullmatch(words := words_of(name)) and not words.startswith(_STATES):
        return None
    return progress_of(name, whole=True)
