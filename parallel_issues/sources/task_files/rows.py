"""The visible lines of a task file, and the headings and checkboxes among them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from parallel_issues.sources.progress import words_of
from parallel_issues.structs import Struct, replace

CLAIM_OPENING = "<!-- parallel-issues "
# Of a heading's `words_of`.
PART = re.compile(
    r"(?:execution )?(?:group|phase|wave|stage|step|part|section|slice|milestone|(?:sub ?)?task)s? ?(\d+|[a-z]\d*\b)"
)
_LINE = re.compile(r"([^\r\n]*)(?:\r{0,2}\n|\r|\Z)")
_FENCE = re.compile(r"\s*+(`{3,}(?!.*`)|~{3,})")
_CHECKBOX = re.compile(r"\s*+(?:[-*+]|\d+\.) +\[([ xX~/-])\]")
_HEADING = re.compile(r"\s{0,3}(#{1,6})\s++(.*)")


class Row(Struct, frozen=True):
    text: str
    start: int  # in the file's text
    line: int
    in_front_matter: bool = False
    in_part: bool = False  # under one of several headings such as `Group 2`
    under_box: bool = False  # indented below a checkbox

    @property
    def mark(self) -> str | None:
        """What is in its checkbox, in lower case."""
        box = _CHECKBOX.match(self.text)
        return box[1].lower() if box else None


class Heading(Struct, frozen=True):
    text: str
    level: int
    line: int


@lru_cache(maxsize=4)  # one file is asked several questions in a row
def rows_of(text: str) -> tuple[Row, ...]:
    """The lines that are not blank, outside code blocks and comments."""
    rows = list(_visible(text))
    headings = {heading.line: heading for heading in map(_heading, rows) if heading}
    parts = {line for line, heading in headings.items() if heading.level > 1 and PART.match(words_of(heading.text))}
    claim_start = text.rfind(CLAIM_OPENING)
    part_level, under_box = 0, False
    for index, row in enumerate(rows):
        if row.line in headings and not 0 < part_level < headings[row.line].level:
            part_level = headings[row.line].level if row.line in parts and len(parts) > 1 else 0
        if row.start > claim_start >= 0:  # a claim is about the whole file
            part_level = 0
        under_box &= row.text[0].isspace()
        rows[index] = replace(row, in_part=bool(part_level), under_box=under_box)
        under_box |= row.mark is not None
    return tuple(rows)


def headings_of(text: str) -> list[Heading]:
    return [heading for heading in map(_heading, rows_of(text)) if heading]


def _heading(row: Row) -> Heading | None:
    found = None if row.in_front_matter else _HEADING.match(row.text)
    return Heading(found[2].strip(), len(found[1]), row.line) if found else None


def _visible(text: str) -> Iterator[Row]:
    fence, margin, hidden, front, begun = "", "", False, False, False
    for number, found in enumerate(_LINE.finditer(text), 1):
        line = found[1].lstrip("\ufeff")
        opening = _FENCE.match(line)
        if front and line.strip() and line.startswith(margin + " "):  # part of a value, whatever it looks like
            yield Row(line, found.end(1) - len(line), number, True)
        elif (line.strip() == "---" and (front or not begun)) or (front and line.rstrip() == "..."):
            margin = line[: len(line) - len(line.lstrip())] + " "
            front = not front
            yield Row("---", found.start(), number, True)
        elif fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif hidden or line.lstrip().startswith("<!--"):
            hidden = "-->" not in line
        elif opening:
            fence = opening[1]
        elif line.strip():
            yield Row(line, found.end(1) - len(line), number, front)
        begun = begun or bool(line.strip())
