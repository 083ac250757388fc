"""A body as a flat list of headings, list items, table rows, prose and code."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from parallel_issues.reading.markdown import is_table_delimiter, parse

BOLD_LEVEL = 7  # a bold line or a <summary> is a heading below all others

_FRONT_MATTER = re.compile(r"\A\s*+(---|\+\+\+)[ \t]*+\n(?=[\w\"'#-])((?:.*+\n){1,200}?)(?:\1|\.\.\.)[ \t]*+(?:\n|\Z)")
_KEY = re.compile(r"""["']?([\w -]{1,40}+)["']?[ \t]*+[:=](.*)""")
_STRUCK = re.compile(
    r"(`[^`]{1,500}+`)|~~(?:[^~]|~(?!~)){1,2000}+~~|(?<![\w~])~(?:`|[^\W\d])[^~\n]{0,200}+(?<=\S)~(?![\w/])"
    r"|<(?:del|s|strike)>[^<]{0,2000}+</(?:del|s|strike)>"
)
_TAG = re.compile(
    r"(`[^`]{1,500}+`)|<(/?)(a|b|i|u|p|br|em|h[1-6]|ul|ol|li|tt|td|th|tr|div|img|kbd|sub|sup|code|span|table|tbody"
    r"|thead|strong|details|summary|blockquote)(?:\s[^<>]{0,500}+|/)?>",
    re.IGNORECASE,
)
_TAG_TEXT = {"b": "**", "strong": "**", "code": "`", "tt": "`", "br": ", "}
_HTML_HEADING = re.compile(r"<(?:h([1-6])|summary)\b|^ {0,3}(#{1,6})(?: |(?=[A-Z][a-z]))")
_BULLET = re.compile(r"[ \t]*+(?:[-+*•・]|\d{1,3}[.)])[ \t]++|[ \t]*+(?:<[uo]l>)?<li>|[•・]")
_CHECKBOX = re.compile(r"\[([ xX])\][ \t]*")
_BOLD = re.compile(r"[^\w*`]{0,4}(\*\*|__)([^*_`]{1,80}+)\1[:：]?(?: ?\([^()]{1,60}\):?)?")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_ENDS_MIDWAY = re.compile(r"(?:[,、]|\b(?:and|or|on|by|in|to|the|of|for|not|until|after|before|see))$")
_OPENS_A_FIELD = re.compile(r"[\w -]{1,30}[:：]|[\w.-]{0,60}/")
_FIELD_IN_CODE = re.compile(r"`([\w -]{1,20}: #\d[\d#, ]{0,200})`")
_WRAP_WIDTH = 60
_MOST_COLUMNS = 30  # any further ones are read as one


class LineKind(Enum):
    HEADING = auto()
    PROSE = auto()
    ITEM = auto()
    ROW = auto()
    CODE = auto()  # a whole block
    BREAK = auto()  # ends the headings of `level` and below


class BodyLine(NamedTuple):
    kind: LineKind
    number: int
    text: str  # wrapped lines are joined, and keep their line breaks
    depth: int = 0  # in lists
    level: int = 0
    ticked: bool | None = None  # None without a checkbox
    opens_block: bool = True
    cells: tuple[str, ...] = ()
    quoted: bool = False  # it is in a block quote, other than an alert such as [!NOTE]
    language: str = ""  # of code

    @property
    def opens_paragraph(self) -> bool:
        """Whether it is the first line of a paragraph outside any list."""
        return self.kind is LineKind.PROSE and self.opens_block and not self.depth


def lines_of(text: str) -> list[BodyLine]:
    lines: list[BodyLine] = []
    front = _FRONT_MATTER.match(text)
    if front and _KEY.match(front[2].lstrip("# ")):
        lines += _front_matter(front[2], text.count("\n", 0, front.start(2)) + 1)
        text = "\n" * front[0].count("\n") + text[front.end() :]
    depth, level, opens_item = 0, 0, False
    quotes: list[int] = []  # where each open one starts among the lines
    for block in parse(text):
        number = block.map[0] + 1 if block.map else 0
        if block.tag == "li":
            depth += block.nesting
            opens_item = block.nesting > 0
        elif block.type == "blockquote_open":
            quotes.append(len(lines))
        elif block.type == "blockquote_close":
            start = quotes.pop()
            lines[start:] = [line._replace(quoted=not lines[start].text.startswith("[!")) for line in lines[start:]]
        elif block.type in ("heading_open", "heading_close"):
            level = int(block.tag[1]) if block.nesting > 0 else 0
        elif block.type == "hr":
            lines.append(BodyLine(LineKind.BREAK, number, "", level=1))
        elif block.info.strip() == "[tasklist]":
            lines += _paragraph(block.content, number + 1, depth, opens_item=False)
        elif block.tag == "code" or (block.content.startswith("<pre") and not level):
            number += block.type == "fence"
            lines.append(BodyLine(LineKind.CODE, number, block.content, depth, language=block.info.strip().lower()))
            opens_item &= block.tag == "code"
        elif level and "\n" not in block.content:
            lines.append(BodyLine(LineKind.HEADING, number, _without_tags(_without_struck(block.content)), level=level))
        elif block.type in ("inline", "html_block"):
            lines += _paragraph(block.content, number, depth, opens_item)
            opens_item &= bool(level)
    return lines


def _front_matter(text: str, first: int) -> Iterator[BodyLine]:
    """Read as labels and lists, not as YAML, where `depends_on: #4` is an empty value and a remark."""
    for number, line in enumerate(text.split("\n"), first):
        line = re.sub(r"(?:^|\s)# .*", "", line).strip().removesuffix(",")
        if not _BULLET.match(line) and (key := _KEY.match(line)):
            value = key[2].strip().replace("[]", "none")
            value = value[1:].removesuffix("]") if value.startswith("[") else value
            yield BodyLine(LineKind.PROSE, number, f"{key[1].strip()}: {value}".strip())
        elif line := line.removeprefix("- ").rstrip("]"):
            yield BodyLine(LineKind.ITEM, number, line, depth=1)
    yield BodyLine(LineKind.BREAK, first, "", level=1)


def _paragraph(content: str, first: int, depth: int, opens_item: bool) -> Iterator[BodyLine]:
    raw = _without_struck(content).split("\n")
    index, in_table = 0, False
    while index < len(raw):
        start, text = index, raw[index]
        index += 1
        is_header = index < len(raw) and is_table_delimiter(raw[index])
        if is_header:
            index, in_table = index + 1, True
        if is_header or (in_table and "|" in text) or (text.startswith("| ") and text.rstrip().endswith(" |")):
            parts = _CELL_BORDER.split(_without_tags(text).removeprefix("|").removesuffix("|"), maxsplit=_MOST_COLUMNS)
            cells = tuple(part.strip() for part in parts)
            yield BodyLine(LineKind.ROW, first + start, text, depth, opens_block=is_header, cells=cells)
        else:
            while index < len(raw) and index - start < 30 and _is_wrapped(raw[index - 1], raw[index]):
                index += 1
            line = BodyLine(LineKind.PROSE, first + start, "\n".join(raw[start:index]), depth, opens_block=not start)
            classified = _classified(line, opens_item and not start)
            if classified.text:
                yield classified
            if "</details>" in line.text:
                yield BodyLine(LineKind.BREAK, line.number, "", level=BOLD_LEVEL)


def _classified(line: BodyLine, is_item: bool) -> BodyLine:
    text, depth = line.text, line.depth
    if text.startswith("`") and (field := _FIELD_IN_CODE.fullmatch(text)):
        text = field[1]
    if not is_item and (bullet := _BULLET.match(text)):
        text, depth, is_item = text[bullet.end() :], depth + 1, True
    if is_item:
        box = _CHECKBOX.match(text)
        text = _without_tags(text[box.end() if box else 0 :])
        return line._replace(kind=LineKind.ITEM, text=text, depth=depth, ticked=box[1] != " " if box else None)
    heading = _HTML_HEADING.search(text)
    text = _without_tags(text)
    if heading or (not depth and _BOLD.fullmatch(text)):
        level = int(heading[1] or len(heading[2] or "")) if heading else 0
        return line._replace(kind=LineKind.HEADING, text=text, level=level or BOLD_LEVEL)
    return line._replace(text=text)


def _is_wrapped(above: str, below: str) -> bool:
    """Whether a line break cuts a sentence. GitHub shows every line break, so any other is taken as meant."""
    above, below = above.rstrip(), below.lstrip()
    if not above or not below or _BULLET.match(below):
        return False
    if _ENDS_MIDWAY.search(above[-8:]) and not below[0].isupper() and not below.startswith("**"):
        return True
    is_cut = len(above) >= _WRAP_WIDTH and above[-1] not in ".:!?"
    return is_cut and below[0].islower() and not _OPENS_A_FIELD.match(below)


def _without_struck(text: str) -> str:
    """The text without what is struck through. Its line breaks stay."""
    return _STRUCK.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def _without_tags(text: str) -> str:
    def replacement(tag: re.Match[str]) -> str:
        if tag[1]:
            return tag[1]
        link = re.search(r'href="([^"]+)"', tag[0])
        return f" {link[1]} " if link else _TAG_TEXT.get(tag[3].lower(), " ")

    return _TAG.sub(replacement, text).replace("&nbsp;", " ").replace("\xa0", " ").strip()
