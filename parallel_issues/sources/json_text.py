"""JSON as tools write it and people save it: one value or many, perhaps under a title."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from parallel_issues.errors import UserError
from parallel_issues.text import one_line

# Not every bracket begins JSON: "[Sprint 4] Open issues" is a title.
_START = re.compile(r'^[^\S\n]*+(?:\[\s*+(?:[\[{\]"]|\Z)|\{)', re.MULTILINE)
_BETWEEN = re.compile(r"(?:[\s,\x1e]|```$)*+", re.MULTILINE)
_STRAY_COMMA = re.compile(r",\s*+(?=[\]}])")
_MAX_STRAY_COMMAS = 100
_DECODER = json.JSONDecoder(strict=False)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def json_values(text: str, what: str, advice: str) -> Iterator[tuple[object, int]]:
    """Each top-level value, with the line on which it begins."""
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise UserError(f"{what} is empty. {advice}")
    start = _START.search(text)
    # Anything above that looks like JSON is a damaged beginning, not a title.
    position = start.start() if start and not re.search(r'\{|"\s*:', text[: start.start()]) else 0
    line, counted = 1, 0
    while (position := _after_gap(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = _decode(text, position)
        except json.JSONDecodeError as error:
            near = one_line(text[error.pos : error.pos + 200], 40)
            place = f"line {error.lineno}, column {error.colno}, {f'at `{near}`' if near else 'where it ends'}"
            raise UserError(f"{what} is not valid JSON: {error.msg.lower()} ({place}). {advice}") from None
        except (RecursionError, ValueError):
            raise UserError(
                f"{what} is nested too deeply, or holds too long a number (line {line}). {advice}"
            ) from None
        yield value, line


@lru_cache(maxsize=1024)
def field_name(key: str) -> str:
    """One form for `state_reason`, `stateReason` and `State Reason`."""
    return re.sub(r"[\s_-]", "", key).lower()


def fields_of(value: object) -> dict[str, object]:
    """An object's fields by `field_name`, less those that are null. Anything else has none."""
    items = value.items() if isinstance(value, Mapping) else ()
    return {field_name(key): item for key, item in items if item is not None}


def storable(text: str) -> str:
    """JSON can spell half a surrogate pair, or a NUL, which no file or command line would take."""
    return _UNSTORABLE.sub("\ufffd", text)


def _decode(text: str, position: int) -> tuple[object, int]:
    """Deleting a list's last entry by hand leaves a comma behind. The parser stops there, so it is in no string."""
    for _ in range(_MAX_STRAY_COMMAS):
        try:
            return _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            comma = text.rfind(",", position, error.pos + 1)  # Python 3.13 points at it, earlier ones past it
            stray = _STRAY_COMMA.match(text, comma) if comma >= 0 else None
            if not stray or stray.end() < error.pos:
                raise
            text = f"{text[:comma]} {text[comma + 1 :]}"
    return _DECODER.raw_decode(text, position)


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position
