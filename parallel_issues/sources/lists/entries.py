"""Which items of a document are work, and how far each has come. Where there are checkboxes, the rest are notes."""

import re
from collections.abc import Iterator, Sequence

from parallel_issues.reading.grammar import opens_with_verb
from parallel_issues.reading.lists.items import Item, ParsedList, items_of
from parallel_issues.reading.lists.lines import ListLine
from parallel_issues.sources.lists.sections import Section, is_phase, sections_of
from parallel_issues.sources.progress import WorkStatus, progress_of
from parallel_issues.sources.task_files.fields import status_field
from parallel_issues.structs import Struct, replace
from parallel_issues.text import one_line

_STARTED = ("-", "~", "/", ">")  # in the box
_REMARK = re.compile(
    r"\A~~.+~~\W+(?P<struck>\w.*)|[(\[](?P<last>in[ -](?:progress|review)|wip|done|shipped)[)\]]\Z", re.IGNORECASE
)
_RULE = re.compile(r"^ ?([-*_])(?: ?\1){2,}\s*$", re.MULTILINE)


class Entry(Struct, frozen=True):
    item: Item
    progress: WorkStatus = WorkStatus.PLANNED
    why_not: str = ""  # it does not run. Ends the sentence "It ...".
    phase: ListLine | None = None  # the line that opens it
    is_nested: bool = False  # an open box under a ticked parent
    is_criterion: bool = False


def with_group_labels(parsed: ParsedList) -> ParsedList:
    """A bullet such as `- **Phase 1**` or `- Done:` above boxes is a heading, and no item."""
    labels = {item.line for item in parsed.items if _is_group_label(item)}
    if not labels:
        return parsed
    lines = [
        replace(line, raw=line.text, marker=None, number=None, heading=True) if line.at in labels else line
        for line in parsed.lines
    ]
    items, strays = items_of(lines)
    return replace(parsed, items=items, strays=strays, lines=lines)


def _is_group_label(item: Item) -> bool:
    first, *below = item.lines
    if first.is_checkbox or not below or not below[0].is_checkbox:
        return False
    if is_phase(item.title) or progress_of(item.title, whole=True):
        return True
    is_finished = all(child.ticked for child in items_of(below)[0])
    looks_like_label = bool(re.fullmatch(r"\*\*[^*]+\*\*|.*:", item.title)) or is_finished
    return looks_like_label and first.number is None and not opens_with_verb(item.title)


def entries_of(parsed: ParsedList, text: str) -> tuple[list[Entry], list[Item]]:
    """The entries in the document's order, and the items that are only notes."""
    rows = text.split("\n")
    inside = {line.at for item in parsed.items for line in item.lines}
    sections = sections_of(parsed.lines, inside)
    with_boxes = {sections[line.at] for line in parsed.lines if line.is_checkbox}
    is_checklist = bool(with_boxes)
    entries, notes = [], []
    for items in _lists(parsed, inside, rows):
        has_boxes = any(line.is_checkbox for item in items for line in item.lines)
        section = sections[items[0].line]
        is_plain_column = section.progress and section.level > 1 and section not in with_boxes
        if is_checklist and not has_boxes and not is_plain_column:
            notes += items
            continue
        for item in items:
            section = sections[item.line]
            phase = item.lines[0] if is_phase(item.title) and item.details and is_checklist else section.phase
            nested = _unfinished_below(item) if section.progress in (None, WorkStatus.PLANNED) else ()
            for each in (item, *nested):
                entries.append(Entry(each, *_progress(each, section), phase, each is not item, section.lists_criteria))
    return _under_status(entries, rows), notes


def _lists(parsed: ParsedList, inside: set[int], rows: Sequence[str]) -> Iterator[list[Item]]:
    """The items of each list. As in Markdown, a heading, a paragraph, a rule or another marker begins a new one."""
    outside = {line.at for line in parsed.lines} - inside
    current: list[Item] = []
    for item in parsed.items:
        if current:
            last, first = current[-1].lines, item.lines[0]
            is_parted = not outside.isdisjoint(range(last[-1].at, first.at))
            is_parted |= bool(_RULE.search("\n".join(rows[last[-1].at : first.at - 1])))
            if is_parted or (first.spaced and _bullet(first) != _bullet(last[0])):
                yield current
                current = []
        current.append(item)
    if current:
        yield current


def _bullet(line: ListLine) -> str:
    sign = line.raw.lstrip()[:1]
    return sign if sign in "-*+" else ""


def _unfinished_below(item: Item) -> Iterator[Item]:
    """The boxes that are not ticked below an item that does not run. Those below an open one are its details."""
    if item.lines[0].box in (None, " "):
        return
    pending = items_of(item.lines[1:])[0][::-1]
    while pending:
        child = pending.pop()
        box = child.lines[0].box
        if box is not None and not child.ticked:
            yield child
        if box != " ":
            pending += items_of(child.lines[1:])[0][::-1]


def _progress(item: Item, section: Section) -> tuple[WorkStatus, str]:
    if item.ticked:
        return WorkStatus.DONE, "is ticked off"
    if section.progress not in (None, WorkStatus.PLANNED):
        return section.progress, f'is {section.progress.value}, under "{one_line(section.column, 60)}"'
    if (box := item.lines[0].box) in _STARTED:
        return WorkStatus.IN_PROGRESS, f"is in progress, marked [{box}]"
    remark = _REMARK.search(item.title)
    said = (remark["struck"] or remark["last"]).rstrip(")") if remark else ""
    if (progress := progress_of(said)) and progress is not WorkStatus.PLANNED:
        return progress, f'is {progress.value}, marked "{one_line(said, 60)}"'
    return WorkStatus.PLANNED, ""


def _under_status(entries: list[Entry], rows: Sequence[str]) -> list[Entry]:
    """Nothing runs in a document that is done or in review. In one that is in progress, the open boxes are the rest."""
    phases = [entry.phase.at for entry in entries[:1] if entry.phase]
    field = status_field("\n".join(rows[: min([entries[0].item.line, *phases]) - 1])) if entries else None
    progress = progress_of(field.value) if field else None
    if field is None or progress not in (WorkStatus.DONE, WorkStatus.IN_REVIEW):
        return entries
    why_not = f'is {progress.value}: line {field.line} gives the document the status "{one_line(field.value, 60)}"'
    return [each if each.why_not else Entry(each.item, progress, why_not) for each in entries]
