"""Parses the JSON of an export or a plan: one value or many, perhaps under a title."""

import json
import re
from collections.abc import Collection, Iterator, Mapping

from parallel_issues.config.title import is_title
from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError
from parallel_issues.text import listing, one_line

# Not every bracket begins JSON: "[Sprint 4] Open issues" is a title.
_START = re.compile(r'^[^\S\n]*+(?:\[\s*+(?:[\[{\]"]|\Z)|\{)', re.MULTILINE)
_NEXT_VALUE = re.compile(r"(?!`{1,3}$)[^\s,\x1e]", re.MULTILINE)  # past separators and a closing fence
_STRING_OR_STRAY_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


def json_values(text: str, what: str, advice: str) -> Iterator[tuple[object, int]]:
    """Each top-level value, with the line on which it begins. A comma before a closing bracket is forgiven."""
    title = _above_json(text)
    blank_title = re.sub(r".", " ", title)
    text = blank_title + _STRING_OR_STRAY_COMMA.sub(lambda found: found[1] or " ", text[len(title) :])
    if not _NEXT_VALUE.search(text):
        raise UserError(f"{what} is empty. {advice}")
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = one_line(text[error.pos : error.pos + 200], 40)
            place = f"line {error.lineno}, column {error.colno}, " + (f"at `{near}`" if near else "where it ends")
            raise UserError(f"{what} is not valid JSON: {error.msg.lower()} ({place}). {advice}") from None
        except (RecursionError, ValueError):
            problem = f"is nested too deeply, or holds too long a number (line {line})"
            raise UserError(f"{what} {problem}. {advice}") from None
        yield value, line


def title_warnings(text: str, keys: Collection[str] = ()) -> list[str]:
    """A warning that names the lines above the JSON which look like settings or data, and not like a title."""
    lines = enumerate(_above_json(text).split("\n"), 1)
    ignored = [f"{number} ({quoted(line)})" for number, line in lines if not is_title(line, keys)]
    if not ignored:
        return []
    return [f"Ignored above the JSON: line {listing(ignored)}. If that is no title, write it inside the JSON."]


def field_name(key: str) -> str:
    """One form for `state_reason`, `stateReason` and `State Reason`."""
    return re.sub(r"[\s_-]", "", key).lower()


def fields_of(value: object) -> dict[str, object]:
    """An object's fields by `field_name`, less those that are null. Anything else has none."""
    items = value.items() if isinstance(value, Mapping) else ()
    return {field_name(key): item for key, item in items if item is not None}


def storable(text: str) -> str:
    """JSON can spell half a surrogate pair, or a NUL, which no file or command line would take."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def _above_json(text: str) -> str:
    """The text before the first value. If it looks like JSON itself, the beginning is damaged and nothing is above."""
    start = _START.search(text)
    above = text[: start.start()] if start else ""
    return "" if re.search(r'\{|"\s*:', above) else above
