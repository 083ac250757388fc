"""Finds the labelled fields of a task file, with their positions, so that one value can be changed in place."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from parallel_issues.config.values import nearest
from parallel_issues.sources.task_files.front_matter import scalars_of
from parallel_issues.sources.task_files.rows import Row, headings_of, rows_of
from parallel_issues.structs import Struct, replace
from parallel_issues.text import one_line

_NAMES = (
    r"(?:story )?status|title|files|dependencies|depends(?:[ _-]?on)?|blocked[ _-]?by|priority|estimate"
    r"|conflicts[ _-]?with|parallel|parent(?:[ _-]?task)?(?:[ _-]?id)?"
)
_KEY = re.compile(rf" ?(?P<name>{_NAMES}|id|name|type|epic)[ \t]*+:[ \t]*", re.IGNORECASE)  # in front matter
_ANY_NAME = re.compile(_NAMES)  # a quick test that most lines fail
_SHORT_NAMES = {
    "status": "status",
    "depend": "depends",
    "blocked": "depends",
    "conflicts": "conflicts",
    "parent": "parent",
    "epic": "parent",
}
_BOLD = re.compile(rf"(\*\*|__) ?(?P<name>{_NAMES}) ?(?:[:：] ?\1|\1 ?[:：])[ \t]*", re.IGNORECASE)
_PLAIN = re.compile(rf"[\s>#-]*+(?:\* )?(?:\*\*)?(?P<name>{_NAMES})[ \t]*+[:：][ \t]*", re.IGNORECASE)
_CELL = re.compile(rf"\s*+\|[\s*]*+(?P<name>{_NAMES})[:\s*]*+\|[ \t]*(?=[^|]*\|?\s*$)", re.IGNORECASE)
_HEADING = re.compile(rf"\s*+#{{2,6}}\s++(?P<name>{_NAMES})\s*$", re.IGNORECASE)
_VALUE_END = re.compile(r"\||<!--|<br|[ \t]·[ \t]|(?:\*\*|__)\w[\w ]{0,30}(?::\*\*|:__|\*\*:|__:)")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,3}[.)])\s++(?:\[[ xX]\]\s++)?(?!\*\*[\w ]{1,30}(?::\*\*|\*\*:))(.*)")
_FRONT_MATTER_LABEL = re.compile(r"""(?:--|["'])?(?P<name>\w+)""")
_BODY_LABEL = re.compile(r"[\s>-]*+(?P<bold>\*\*)?(?P<name>\w[\w -]{0,20}?) ?(?(bold)(?::\*\*|\*\*:)|:?=)")
_SPELLINGS = {name: name for name in ("status", "files", "depends", "priority", "estimate")} | dict.fromkeys(
    ("dependencies", "dependency", "depends_on", "blocked_by", "deps"), "depends"
)


class TaskField(Struct, frozen=True):
    name: str  # in lower case; every spelling of the dependencies is `depends`
    value: str
    start: int  # of the value in the text
    line: int
    items: tuple[str, ...] = ()  # the list below it, if the value is empty
    last_line: int = 0  # in front matter; 0 in the body
    is_section: bool = False  # a heading, with a list below it


def fields_of(text: str, name: str | None = None) -> list[TaskField]:
    """Front matter, `**Name:** value`, `Name: value`, a table row or a heading, outside code and comments."""
    return [field for field in _all_fields(text) if name in (None, field.name)]


def own_fields(text: str) -> list[TaskField]:
    """Those that are said of the whole task. What only the last section has is taken for a footer."""
    fields = fields_of(text)
    last_heading = max((heading.line for heading in headings_of(text)), default=0)
    of_parts = {field.name for field in fields if field.line <= last_heading}
    rows = {row.line: row for row in rows_of(text)}

    def is_own(field: TaskField) -> bool:
        row = rows[field.line]
        return not row.under_box and not (row.in_part and field.name in of_parts)

    return list(filter(is_own, fields))


def status_field(text: str) -> TaskField | None:
    return next((field for field in own_fields(text) if field.name == "status"), None)


def title_of(text: str) -> str | None:
    titles = [field.value for field in fields_of(text, "title")]
    titles += [heading.text for heading in headings_of(text) if heading.level == 1]
    return next(filter(None, [*titles, *(field.value for field in fields_of(text, "name"))]), None)


def mistyped_fields(text: str, file_name: str) -> Iterator[str]:
    """A warning for each line that is probably meant as a field, but is not read as one."""
    read = {field.line for field in fields_of(text)}
    for row in rows_of(text):
        label = (_FRONT_MATTER_LABEL if row.in_front_matter else _BODY_LABEL).match(row.text)
        meant = label and nearest(label["name"], _SPELLINGS, cutoff=0.8)
        if meant and row.line not in read:
            problem = f'Line {row.line} of {file_name} ("{one_line(row.text, 60)}") is read as prose, not as a field'
            yield f"{problem}. To set the field, write `{_SPELLINGS[meant]}: VALUE`."


@lru_cache(maxsize=4)  # one file is asked for several fields in a row
def _all_fields(text: str) -> tuple[TaskField, ...]:
    rows, fields, index = rows_of(text), [], 0
    while index < len(rows) and rows[index].in_front_matter:
        end = _end_of_value(rows, index)
        found = _as_yaml(text, rows[index:end]) or _fields_at(rows, index)
        fields += [replace(field, last_line=rows[end - 1].line) for field in found]
        index = end
    fields += [field for at in range(index, len(rows)) for field in _fields_at(rows, at)]
    return tuple(fields)


def _end_of_value(rows: Sequence[Row], index: int) -> int:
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


def _as_yaml(text: str, rows: Sequence[Row]) -> list[TaskField]:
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
    return next((short for word, short in _SHORT_NAMES.items() if word in name.lower()), name.lower())


def _fields_at(rows: Sequence[Row], index: int) -> Iterator[TaskField]:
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
        if name == "status" and label.re is _HEADING:
            yield from _status_below(rows[index + 1 : index + 1 + max(len(items), 1)], items)
        elif label.re is not _HEADING or items:
            yield TaskField(name, value, row.start + label.end(), row.line, items, is_section=label.re is _HEADING)


def _status_below(rows: Sequence[Row], items: Sequence[str]) -> Iterator[TaskField]:
    """The first line under a `Status` heading or, where that offers boxes, the last one that is ticked."""
    choices = list(zip(rows, items or [row.text.strip() for row in rows], strict=True))
    ticked = [choice for choice in choices if choice[0].mark == "x"]
    for row, value in ticked[-1:] or choices[:1]:
        if not row.text.lstrip().startswith("#"):
            yield TaskField("status", value, row.start + row.text.rindex(value), row.line)


def _items(rows: Sequence[Row], index: int) -> Iterator[str]:
    while index < len(rows) and (item := _ITEM.match(rows[index].text)):
        yield item[1].strip()
        index += 1
