"""Finds the labelled fields of a task file, with their positions, so that one value can be changed in place."""

import re
from collections.abc import Iterator

from parallel_issues.config.values import nearest
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

_NAMES = r"status|title|files|dependencies|depends(?:[ _-]?on)?|blocked[ _-]?by|priority|estimate"
_LINE = re.compile(r"([^\r\n]*)(?:\r{0,2}\n|\r|\Z)")
_BOLD = re.compile(rf"(\*\*|__) ?(?P<name>{_NAMES}) ?(?:[:：] ?\1|\1 ?[:：])[ \t]*", re.IGNORECASE)
_PLAIN = re.compile(rf"[\s>#-]*+(?:\* )?(?:\*\*)?(?P<name>{_NAMES})[ \t]*+[:：][ \t]*", re.IGNORECASE)
_CELL = re.compile(rf"\s*+\|[\s*]*+(?P<name>{_NAMES})[:\s*]*+\|[ \t]*(?=[^|]*\|?\s*$)", re.IGNORECASE)
_HEADING = re.compile(rf"\s*+#{{2,6}}\s++(?P<name>{_NAMES})\s*$", re.IGNORECASE)
_VALUE_END = re.compile(r"\||<!--|<br|[ \t]·[ \t]|(?:\*\*|__)\w[\w ]{0,30}(?::\*\*|:__|\*\*:|__:)")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,3}[.)])\s++(?:\[[ xX]\]\s++)?(?!\*\*[\w ]{1,30}(?::\*\*|\*\*:))(.*)")
_FENCE = re.compile(r"\s*+(`{3,}(?!.*`)|~{3,})")
_FRONT_MATTER_LABEL = re.compile(r"""(?:--|["'])?(?P<name>\w+)""")
_BODY_LABEL = re.compile(r"[\s>-]*+(?P<bold>\*\*)?(?P<name>\w[\w -]{0,20}?) ?(?(bold)(?::\*\*|\*\*:)|:?=)")
_SPELLINGS = {name: name for name in ("status", "files", "depends", "priority", "estimate")} | dict.fromkeys(
    ("dependencies", "dependency", "depends_on", "blocked_by", "deps"), "depends"
)
_FOLDED_TEXT = (">", ">-")  # YAML for "the value is on the next lines"
_TITLE = re.compile(r"\s{0,3}#\s++(.*)")


class TaskField(Struct, frozen=True):
    name: str  # in lower case; every spelling of the dependencies is `depends`
    value: str
    start: int  # of the value in the text
    line: int
    items: tuple[str, ...] = ()  # the list below it, if the value is empty


class _VisibleLine(Struct, frozen=True):
    text: str
    start: int
    line: int
    in_front_matter: bool


def fields_of(text: str, name: str | None = None) -> list[TaskField]:
    """Front matter, `**Name:** value`, `Name: value`, a table row or a heading, outside code and comments."""
    rows = list(_rows(text))
    return [field for index in range(len(rows)) for field in _fields_at(rows, index) if name in (None, field.name)]


def status_field(text: str) -> TaskField | None:
    return next(iter(fields_of(text, "status")), None)


def title_of(text: str) -> str | None:
    for field in fields_of(text, "title"):
        if field.value not in ("", *_FOLDED_TEXT):
            return field.value.strip("\"'")
    headings = (_TITLE.match(row.text) for row in _rows(text) if not row.in_front_matter)
    return next((heading[1].strip() for heading in headings if heading), None)


def mistyped_fields(text: str, file_name: str) -> Iterator[str]:
    """A warning for each line that is probably meant as a field, but is not read as one."""
    read = {field.line for field in fields_of(text) if field.value not in _FOLDED_TEXT}
    for row in _rows(text):
        label = (_FRONT_MATTER_LABEL if row.in_front_matter else _BODY_LABEL).match(row.text)
        meant = label and nearest(label["name"], _SPELLINGS, cutoff=0.8)
        if meant and row.line not in read:
            problem = f'Line {row.line} of {file_name} ("{one_line(row.text, 60)}") is read as prose, not as a field'
            yield f"{problem}. To set the field, write `{_SPELLINGS[meant]}: VALUE`."


def _fields_at(rows: list[_VisibleLine], index: int) -> Iterator[TaskField]:
    row = rows[index]
    if row.in_front_matter and row.text[:2].isspace():
        return  # a key of some other mapping
    single = _CELL.match(row.text) or _PLAIN.match(row.text) or _HEADING.match(row.text)
    labels = [found for found in _BOLD.finditer(row.text) if not row.text.count("`", 0, found.start()) % 2]
    if single and not (labels and labels[0].start("name") == single.start("name")):
        labels.insert(0, single)
    for label in labels:
        name = re.sub(r"(?:depend|blocked).*", "depends", label["name"].lower())
        value = _VALUE_END.split(row.text[label.end() :], maxsplit=1)[0]
        if row.in_front_matter:
            value = value.partition(" #")[0]
        value = value.rstrip(" \t\\")
        items = () if value else tuple(_items(rows, index + 1))
        if label.re is not _HEADING or items:
            yield TaskField(name, value, row.start + label.end(), row.line, items)
        elif name == "status" and index + 1 < len(rows) and not rows[index + 1].text.lstrip().startswith("#"):
            below, value = rows[index + 1], rows[index + 1].text.strip()
            yield TaskField(name, value, below.start + below.text.index(value), below.line)


def _items(rows: list[_VisibleLine], index: int) -> Iterator[str]:
    while index < len(rows) and (item := _ITEM.match(rows[index].text)):
        yield item[1].strip()
        index += 1


def _rows(text: str) -> Iterator[_VisibleLine]:
    """The lines that are not blank, outside code blocks and comments."""
    fence, hidden, front, begun = "", False, False, False
    for number, found in enumerate(_LINE.finditer(text), 1):
        line = found[1].lstrip("\ufeff")
        opening = _FENCE.match(line)
        if line.strip() == "---" and (front or not begun):
            front = not front
            yield _VisibleLine("---", found.start(), number, True)
        elif fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif hidden or line.lstrip().startswith("<!--"):
            hidden = "-->" not in line
        elif opening:
            fence = opening[1]
        elif line.strip():
            yield _VisibleLine(line, found.end(1) - len(line), number, front)
        begun = begun or bool(line.strip())
