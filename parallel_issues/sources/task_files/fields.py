"""Finds the labelled fields of a task file, with their positions, so that one value can be changed in place."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from parallel_issues.config.values import nearest
from parallel_issues.sources.task_files.front_matter import scalars_of
from parallel_issues.structs import Struct, replace
from parallel_issues.text import one_line

_NAMES = (
    r"status|title|files|dependencies|depends(?:[ _-]?on)?|blocked[ _-]?by|priority|estimate"
    r"|conflicts[ _-]?with|parallel|parent(?:[ _-]?task)?(?:[ _-]?id)?"
)
_KEY = re.compile(rf" ?(?P<name>{_NAMES}|id|name|type|epic)[ \t]*+:[ \t]*", re.IGNORECASE)  # in front matter
_ANY_NAME = re.compile(_NAMES)  # a quick test that most lines fail
_SHORT_NAMES = {
    "depend": "depends",
    "blocked": "depends",
    "conflicts": "conflicts",
    "parent": "parent",
    "epic": "parent",
}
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
_CHECKBOX = re.compile(r"\s*+(?:[-*+]|\d+\.) +\[([ xX~/-])\](.*)")
_ANY_HEADING = re.compile(r"\s{0,3}(#{1,6})\s++(.*)")


class TaskField(Struct, frozen=True):
    name: str  # in lower case; every spelling of the dependencies is `depends`
    value: str
    start: int  # of the value in the text
    line: int
    items: tuple[str, ...] = ()  # the list below it, if the value is empty
    last_line: int = 0  # in front matter; 0 in the body
    is_section: bool = False  # a heading, with a list below it


class Checkbox(Struct, frozen=True):
    mark: str
    text: str
    line: int


class Heading(Struct, frozen=True):
    text: str
    level: int
    line: int


class _VisibleLine(Struct, frozen=True):
    text: str
    start: int
    line: int
    in_front_matter: bool


def fields_of(text: str, name: str | None = None) -> list[TaskField]:
    """Front matter, `**Name:** value`, `Name: value`, a table row or a heading, outside code and comments."""
    return [field for field in _all_fields(text) if name in (None, field.name)]


def status_field(text: str) -> TaskField | None:
    return next(iter(fields_of(text, "status")), None)


def title_of(text: str) -> str | None:
    titles = [field.value for field in fields_of(text, "title")]
    titles += [heading.text for heading in headings_of(text) if heading.level == 1]
    return next(filter(None, [*titles, *(field.value for field in fields_of(text, "name"))]), None)


def headings_of(text: str) -> list[Heading]:
    found = ((_ANY_HEADING.match(row.text), row.line) for row in _rows(text) if not row.in_front_matter)
    return [Heading(heading[2].strip(), len(heading[1]), line) for heading, line in found if heading]


def front_matter_step_lines(text: str) -> set[int]:
    """The lines of lists of mappings in front matter. What a step says there of its order is not said of the task."""
    found, in_list = set(), False
    for row in takewhile(lambda row: row.in_front_matter, _rows(text)):
        in_list = bool(re.match(r"\s*- +[\w-]+:\s", row.text)) or (in_list and row.text[0].isspace())
        if in_list:
            found.add(row.line)
    return found


def checkboxes_of(text: str) -> list[Checkbox]:
    found = ((_CHECKBOX.match(row.text), row.line) for row in _rows(text))
    return [Checkbox(box[1].lower(), box[2], line) for box, line in found if box]


def mistyped_fields(text: str, file_name: str) -> Iterator[str]:
    """A warning for each line that is probably meant as a field, but is not read as one."""
    read = {field.line for field in fields_of(text)}
    for row in _rows(text):
        label = (_FRONT_MATTER_LABEL if row.in_front_matter else _BODY_LABEL).match(row.text)
        meant = label and nearest(label["name"], _SPELLINGS, cutoff=0.8)
        if meant and row.line not in read:
            problem = f'Line {row.line} of {file_name} ("{one_line(row.text, 60)}") is read as prose, not as a field'
            yield f"{problem}. To set the field, write `{_SPELLINGS[meant]}: VALUE`."


@lru_cache(maxsize=4)  # one file is asked for several fields in a row
def _all_fields(text: str) -> tuple[TaskField, ...]:
    rows, fields, index = list(_rows(text)), [], 0
    while index < len(rows) and rows[index].in_front_matter:
        end = _end_of_value(rows, index)
        found = _as_yaml(text, rows[index:end]) or _fields_at(rows, index)
        fields += [replace(field, last_line=rows[end - 1].line) for field in found]
        index = end
    fields += [field for at in range(index, len(rows)) for field in _fields_at(rows, at)]
    return tuple(fields)


def _end_of_value(rows: list[_VisibleLine], index: int) -> int:
    """The index after a front matter key's last row. What is nested below a key is no field of the task."""
    below = r"\s\s|\t|[\]}]" + (r"|\s?- " if re.search(r":\s*(?:#.*)?$", rows[index].text) else "")
    if rows[index].text.strip() == "---":
        return index + 1
    if re.search(r":\s+[>|][+\d-]*\s*$", rows[index].text):
        below = r"\s"
    end = index + 1
    while end < len(rows) and rows[end].in_front_matter and re.match(below, rows[end].text):
        end += 1
    return end


def _as_yaml(text: str, rows: list[_VisibleLine]) -> list[TaskField]:
    """A value on one line is taken as it is written, since `depends_on: #4` and `title: Fix: x` are no YAML."""
    first, last = rows[0], rows[-1]
    key = _KEY.match(first.text)
    if not key or (len(rows) == 1 and not re.match(r"""["']|\[?\s*\{""", first.text[key.end() :])):
        return []
    if re.match(r"#\d", first.text[key.end() :]):
        return []
    name, scalars = _short_name(key["name"]), scalars_of(text[first.start : last.start + len(last.text)])
    if scalars is None:
        return []
    if name == "status" and scalars:  # as it is spelled, so that it can be replaced and put back
        start, end = first.start + scalars[0].start, first.start + scalars[0].end
        return [TaskField(name, text[start:end], start, first.line)]
    if name in ("depends", "files", "conflicts"):
        items = tuple(line.removeprefix("- ") for scalar in scalars for line in scalar.text.splitlines())
        return [TaskField(name, "", first.start + key.end(), first.line, items)]
    return [TaskField(name, " ".join(scalars[0].text.split()), first.start + key.end(), first.line)] if scalars else []


def _short_name(name: str) -> str:
    return next((short for start, short in _SHORT_NAMES.items() if name.lower().startswith(start)), name.lower())


def _fields_at(rows: list[_VisibleLine], index: int) -> Iterator[TaskField]:
    row = rows[index]
    if row.in_front_matter and (row.text[:2].isspace() or row.text.startswith("# ")):
        return  # a key of some other mapping, or a comment
    if not row.in_front_matter and not _ANY_NAME.search(row.text.lower()):
        return
    single = _CELL.match(row.text) or _PLAIN.match(row.text) or _HEADING.match(row.text)
    single = single or (_KEY.match(row.text) if row.in_front_matter else None)
    labels = [found for found in _BOLD.finditer(row.text) if not row.text.count("`", 0, found.start()) % 2]
    if single and not (labels and labels[0].start("name") == single.start("name")):
        labels.insert(0, single)
    for label in labels:
        name = _short_name(label["name"])
        value = _VALUE_END.split(row.text[label.end() :], maxsplit=1)[0]
        if row.in_front_matter:
            value = re.split(r" #(?!\d)" if value.startswith(("#", "[")) else " #", value)[0]
        value = value.rstrip(" \t\\")
        value = value.strip("\"'") if name == "title" else value
        items = () if value else tuple(_items(rows, index + 1))
        if name == "status" and items and label.re is _HEADING:
            below = rows[index + 1]
            yield TaskField(name, items[0], below.start + below.text.rindex(items[0]), below.line)
        elif label.re is not _HEADING or items:
            yield TaskField(name, value, row.start + label.end(), row.line, items, is_section=label.re is _HEADING)
        elif name == "status" and index + 1 < len(rows) and not rows[index + 1].text.lstrip().startswith("#"):
            below, value = rows[index + 1], rows[index + 1].text.strip()
            yield TaskField(name, value, below.start + below.text.index(value), below.line)


def _items(rows: list[_VisibleLine], index: int) -> Iterator[str]:
    while index < len(rows) and (item := _ITEM.match(rows[index].text)):
        yield item[1].strip()
        index += 1


def _rows(text: str) -> Iterator[_VisibleLine]:
    """The lines that are not blank, outside code blocks and comments."""
    fence, margin, hidden, front, begun = "", "", False, False, False
    for number, found in enumerate(_LINE.finditer(text), 1):
        line = found[1].lstrip("\ufeff")
        opening = _FENCE.match(line)
        if front and line.strip() and line.startswith(margin + " "):  # part of a value, whatever it looks like
            yield _VisibleLine(line, found.end(1) - len(line), number, True)
        elif (line.strip() == "---" and (front or not begun)) or (front and line.rstrip() == "..."):
            margin = line[: len(line) - len(line.lstrip())] + " "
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
