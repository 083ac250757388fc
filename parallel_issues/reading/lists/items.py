"""The items of a pasted list. Text from mail, chat and slides is not Markdown, so it is read line by line."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from textwrap import dedent

from parallel_issues.reading.grammar import opens_with_verb
from parallel_issues.reading.lists.lines import ListLine, Marker, lines_of
from parallel_issues.reading.markdown import normalized
from parallel_issues.reading.visible import visible_and_aligned
from parallel_issues.structs import Struct, field, replace
from parallel_issues.text import printable

_SWITCH = r"(?:!max|(?:--|[–—])full-power)(?![\w-]|\.\w)"
_FULL_POWER = re.compile(rf"(?<![\w!-])(?:[(\[`]{_SWITCH}[)\]`] ?|{_SWITCH} ?)", re.IGNORECASE)
_TITLE_WORDS = re.compile(r"\b(?:to-? ?dos?|list|tasks|backlog|items|chores|fixes|sprint|today)\b", re.IGNORECASE)


class Item(Struct, frozen=True):
    title: str  # its first paragraph, on one line
    details: str  # sub-bullets and further paragraphs
    lines: tuple[ListLine, ...]
    line: int
    ticked: bool


class ParsedList(Struct, frozen=True):
    items: Sequence[Item]
    strays: Sequence[ListLine]  # text that is neither an item nor a title
    lines: Sequence[ListLine]
    full_power: bool


class _ItemLines(Struct):
    first: ListLine
    wrapped: list[ListLine] = field(default_factory=list)
    details: list[ListLine] = field(default_factory=list)

    def item(self) -> Item:
        title = " ".join(word for line in (self.first, *self.wrapped) for word in line.text.split())
        details = dedent("\n".join("\n" * line.spaced + line.raw for line in self.details)).strip("\n")
        if not title:
            title, _, details = details.strip().partition("\n")
        ticked = (self.first.box or " ") not in " ~/>-" or (title.startswith("~~") and title.endswith("~~"))
        return Item(title, details, (self.first, *self.wrapped, *self.details), self.first.at, ticked)


def parse_list(text: str) -> ParsedList:
    text, switches = _FULL_POWER.subn("", visible_and_aligned(printable(normalized(text)))[1])
    lines = lines_of(text)
    if not any(line.marker for line in lines) or _is_plain_with_sub_bullets(lines):
        lines = _mark_plain(lines)
    elif any(line.is_checkbox for line in lines):  # a numbered heading is then no item
        lines = [replace(e, marker=None, number=None) if e.heading and not e.box else e for e in lines]
    return ParsedList(*items_of(lines), lines, bool(switches))


def _is_plain_with_sub_bullets(lines: Sequence[ListLine]) -> bool:
    margin = min(line.indent for line in lines)
    outer = [line for line in lines if line.indent < margin + 2 and not line.heading]
    requests = sum(opens_with_verb(line.text) for line in outer)
    return requests > 1 and not any(line.marker for line in outer)


def _mark_plain(lines: Sequence[ListLine]) -> list[ListLine]:
    """Give a list without markers a bullet on each line at the margin."""
    titled = len(lines) > 1 and _is_title(lines[0], lines[1:])
    body = [line for line in lines[titled:] if not line.heading]
    margin = body[0].indent if body else 0
    marked = []
    for line in lines[titled:]:
        is_section = line.text.endswith(":") and not opens_with_verb(line.text)
        is_inner = line.indent >= margin + 2 and (line.marker or not line.text[:1].isupper())
        plain = not (line.heading or line.code or is_section or is_inner)
        marked.append(replace(line, marker=Marker.BULLET, indent=margin) if plain else line)
    return marked


def _is_title(line: ListLine, rest: Sequence[ListLine]) -> bool:
    if line.heading or line.text.endswith(":"):
        return True
    set_apart = rest[0].spaced and not all(other.spaced for other in rest)
    named = bool(_TITLE_WORDS.search(line.text)) and len(line.text.split()) <= 6
    return (set_apart or named) and not opens_with_verb(line.text)


def items_of(lines: Sequence[ListLine]) -> tuple[list[Item], list[ListLine]]:
    items: list[_ItemLines] = []
    strays: list[ListLine] = []
    current: _ItemLines | None = None
    loose_bullets = False  # this list writes its sub-bullets at the margin
    numbers = (line.number for line in lines if line.number is not None)
    next_number = next(numbers, None)  # of the next numbered line below
    for line, following in zip_longest(lines, lines[1:]):
        if line.number is not None:
            next_number = next(numbers, None)
        if line.marker and not (current and _is_sub_bullet(current, line, next_number, loose_bullets)):
            items.append(current := _ItemLines(line))
        elif not line.marker and _is_section(line, current, following):
            current = None
        elif current is None or (line.spaced and _is_closing_remark(line, current, next_number)):
            current = None
            strays += [line] if line is not lines[0] else []
        elif line.marker or line.code or line.spaced or line.heading or current.details or current.first.heading:
            loose_bullets |= bool(line.marker) and line.indent < current.first.indent + 2
            current.details.append(line)
        else:
            current.wrapped.append(line)
    return [item for item in map(_ItemLines.item, items) if item.title], strays


def _is_sub_bullet(item: _ItemLines, line: ListLine, next_number: int | None, loose_bullets: bool) -> bool:
    """Whether a line with a marker is a sub-bullet of the item, and not the next item."""
    top = item.first
    deeper = line.indent >= top.indent + 2
    if (top.heading and top.box and not line.heading) or re.match(rf"{top.number}\.\d", line.text):  # 2.1 under 2.
        return True
    if top.number is not None and line.number == top.number + 1:  # numbers outweigh stray spaces
        return deeper and any(inner.number == top.number for inner in item.details)
    if deeper or line.marker is top.marker:
        return deeper
    if top.heading or (item.wrapped or [top])[-1].text.endswith(":") or line.marker is Marker.LETTER:
        return True
    return top.number is not None and (loose_bullets or next_number == top.number + 1)


def _is_section(line: ListLine, item: _ItemLines | None, following: ListLine | None) -> bool:
    """Whether the line is a section's name between two items, such as `Backend:`. An indented one is the item's own."""
    if line.heading:
        return not (item and item.first.box and line.indent >= item.first.indent + 2)
    if line.code or not (following and following.marker):
        return False
    if item is None:
        return line.text.endswith(":")
    margin = item.first.indent + 2
    if line.indent >= margin or (following.marker is not item.first.marker and not line.spaced):
        return False
    short = len(line.text.split()) <= 4 and not line.text.endswith(".")
    return short and following.indent < margin and (line.spaced or line.text.endswith(":")) and not item.first.heading


def _is_closing_remark(line: ListLine, item: _ItemLines, next_number: int | None) -> bool:
    top = item.first
    continues = top.number is not None and next_number == top.number + 1
    return not (line.marker or line.code or top.heading or continues or line.indent >= top.indent + 2)
