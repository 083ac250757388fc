"""The lines of a pasted list, each with its marker, and split where one holds several items."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from parallel_issues.reading.grammar import opens_with_verb
from parallel_issues.structs import Struct, replace

_BULLETS = "•◦‣⁃▪▫●○■·\uf0b7"  # the last is Word's bullet
_MARKER = re.compile(
    r"(?:\(?#?(?P<number>\d{1,3})(?:[.)]{1,2}(?=[^\W\d]{3}|\s|$)|\s?[:–—-](?=\s)|[、．）])|\[(?P<boxed>\d{1,3})\]"
    rf"|(?P<letter>\(?[A-Za-z][.)](?=\s))|[-*+–—](?=\s|$)|-(?=[A-Z][a-z]|\[)|[{_BULLETS}]"
    r"|(?=\[[ xX~/-]?\]\s|[☐☑☒✅]))\s*"
)
_BOX = re.compile(r"(?:\[ ?(?P<mark>[xX✓✔✅~/>-]?)\ufe0f? ?\](?:\\?\*)?(?=\s|$)|(?P<sign>[☐☑☒✅]))\ufe0f?\s*")
_INNER_NUMBER = re.compile(r"(\d{1,3})[.)]\s+")
_HEADING = re.compile(r"#{1,6}\s+|\*\*(?=.*\*\*:?$)")
_RULE = re.compile(r"([-=*_~])(?: ?\1){2,}")
_FENCE = re.compile(r"```[^`]*$|~~~")
_INLINE_NUMBER = re.compile(r"(?<![^\s,;])(\(?)(\d{1,3})([.):])(?:\s+|(?=[A-Z][a-z]))")
_INLINE_BULLET = re.compile(rf"(?:^|\s)([-*+–{_BULLETS}])\s")
_JOINER = re.compile(r"[,;]?(?: and| then)?$")
_BLANKS = str.maketrans({"\xa0": " ", "\u3000": " ", "\u200b": None, "\u2028": "\n"})


class Marker(Enum):
    NUMBER = auto()
    LETTER = auto()
    BULLET = auto()


class ListLine(Struct, frozen=True):
    at: int  # the line's number in the text
    raw: str
    text: str  # after the marker
    indent: int = 0
    spaced: bool = False  # a blank line is above it
    marker: Marker | None = None
    number: int | None = None
    box: str | None = None  # what is in it: " " if it is open
    heading: bool = False
    code: bool = False

    @property
    def is_checkbox(self) -> bool:
        return self.box is not None and "✅" not in self.raw[: self.indent + 6]  # that also adorns notes


def lines_of(text: str) -> list[ListLine]:
    """The lines that hold text."""
    lines: list[ListLine] = []
    fenced = spaced = False
    for at, raw in enumerate(_unwrapped(text.translate(_BLANKS).expandtabs(4).split("\n")), 1):
        raw = raw.rstrip()
        content = raw.lstrip()
        line = ListLine(at, raw, content, len(raw) - len(content), spaced)
        is_fence = bool(_FENCE.match(content))
        spaced = not content
        if content and (fenced or is_fence):
            lines.append(replace(line, code=True))
            fenced ^= is_fence
        elif _RULE.fullmatch(content):
            if len(lines) == 1 and not lines[0].marker:
                lines[0] = replace(lines[0], heading=True)
            spaced = True
        elif content:
            lines.append(_with_marker(line))
    return _split_inline_items(lines)


def _unwrapped(rows: list[str]) -> list[str]:
    """The rows without a fence or quote marks around the whole list."""
    filled = [index for index, row in enumerate(rows) if row.strip()]
    fences = [index for index in filled if _FENCE.match(rows[index].strip())]
    listed = [index for index in filled if _MARKER.match(rows[index].strip())]
    if len(fences) == 2 and fences[1] == filled[-1] and all(index > fences[0] for index in listed):
        return ["" if index in fences else row for index, row in enumerate(rows)]
    return rows if listed else [re.sub(r"^ {0,3}(?:> ?)+", "", row) for row in rows]


def _with_marker(line: ListLine) -> ListLine:
    text = line.text
    if heading := _HEADING.match(text):
        text = text[heading.end() :].replace("**", "")
    found = _MARKER.match(text)
    number = found and (found["number"] or found["boxed"])
    box = found and _BOX.match(text, found.end())
    if not found or (heading and not number and not (box and box["mark"] is not None)):
        is_bold_request = heading and "*" in heading[0] and opens_with_verb(text)
        return replace(line, heading=bool(heading) and not is_bold_request)
    text = text[(box or found).end() :]
    if not number and (inner := _INNER_NUMBER.match(text)):  # - [ ] 1. …
        number, text = inner[1], text[inner.end() :]
    mark = (box["mark"] or box["sign"] or " ").replace("☐", " ") if box else None
    marker = Marker.NUMBER if number else Marker.LETTER if found["letter"] else Marker.BULLET
    line = replace(line, text=text, box=mark, heading=bool(heading), marker=marker)
    return replace(line, number=int(number)) if number else line


def _split_inline_items(lines: list[ListLine]) -> list[ListLine]:
    marked = [line for line in lines if line.marker]
    prose = [line for line in lines if not line.heading and not line.code and not line.text.endswith(":")]
    next_number = {one.at: other.number for one, other in pairwise(line for line in marked if line.number)}
    result: list[ListLine] = []
    for line in lines:
        alone = marked == [line] or (not marked and prose == [line])
        parts = [] if line.code else _numbered_parts(line)
        # Among other items, `raise it to 4. Then …` is a sentence, unless the numbering goes on from it.
        ends_list = len(parts) > 2 and line.number and line.at not in next_number
        if parts and marked and not (alone or ends_list or next_number.get(line.at) == (parts[-1].number or 0) + 1):
            parts = []
        result += parts or (alone and _unnumbered_parts(line)) or [line]
    return result


def _numbered_parts(line: ListLine) -> list[ListLine]:
    text = line.raw.strip()
    starts: list[re.Match[str]] = []
    for found in _INLINE_NUMBER.finditer(text):
        if not starts:
            if (not line.marker and found[2] == "1") or found.start() == 0:
                starts.append(found)
        elif found.group(1, 3) == starts[0].group(1, 3) and int(found[2]) == int(starts[-1][2]) + 1:
            before = text[starts[-1].end() : found.start()]
            # Both `(after 2) 2) …` and `after 2. 2. …` mention the number before they reach it.
            if before.count("(") <= before.count(")") and not text.startswith(found[0].strip(), found.end()):
                starts.append(found)
    if len(starts) < 2:
        return []
    ends = [found.start() for found in starts[1:]] + [len(text)]
    return _parts(line, [f"{found[2]}. {text[found.end() : end]}" for found, end in zip(starts, ends, strict=True)])


def _unnumbered_parts(line: ListLine) -> list[ListLine]:
    text = line.raw.strip()
    bullet = _INLINE_BULLET.search(text)
    if bullet and (bullet[1] in _BULLETS or not bullet.start() or text[: bullet.start()].endswith(":")):
        head, *pieces = re.split(rf"(?:^|\s){re.escape(bullet[1])}\s", text)
        pieces = pieces if not head or head.endswith(":") else [head, *pieces]
        # `- Fix the menu - it flickers` is one item.
        if bullet[1] in _BULLETS or len(pieces) > 2 or opens_with_verb(pieces[-1]):
            return _parts(line, [f"- {piece}" for piece in pieces])
    if line.marker:
        return []
    title, colon, rest = text.partition(": ")
    text = rest if colon and not opens_with_verb(title) and ";" not in title else text
    for separator in (";", r"\.", ","):
        pieces = [piece.strip() for piece in re.split(rf"{separator}(?:\s|$)", text) if piece.strip()]
        verbs = sum(map(opens_with_verb, pieces))
        steps_of_one = separator == "," and " and " in text
        if verbs > 1 and (separator == ";" or verbs == len(pieces)) and not steps_of_one:
            return _parts(line, [f"- {piece}" for piece in pieces])
    return []


def _parts(line: ListLine, pieces: Sequence[str]) -> list[ListLine]:
    texts = (_JOINER.sub("", piece.strip()) for piece in pieces)
    return [_with_marker(ListLine(line.at, text, text, line.indent)) for text in texts]
