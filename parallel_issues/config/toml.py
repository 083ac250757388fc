"""Parses a TOML file that a person typed, and finds the line on which a key stands."""

import re
import tomllib
from collections.abc import Collection

from parallel_issues.config.title import is_title
from parallel_issues.config.values import key_name, quoted
from parallel_issues.errors import UserError

_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_TOKEN = re.compile(
    r"""(?P<kept> "{3}(?:\\.|[^\\])*?(?:"{3,5}|\Z) | '{3}.*?(?:'{3,5}|\Z) | "(?:\\.|[^"\\\n])*+"? | '[^'\n]*+'?
                | \#[^\n]* )
      | (?P<switch> \b(?i:true|false)\b )
      | [^\S \t\n] | \u200b | ```\w*$  # what pasting from a web page adds
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_SYNTAX = 'Write `key = value`, with text and durations in "quotes".'


def parse_toml(text: str, name: str, keys: Collection[str]) -> dict[str, object]:
    """Also takes a title, and `true` and `false` in any letter case. No title begins with one of the `keys`."""
    text = _TOKEN.sub(lambda token: token["kept"] or (token["switch"] or " ").lower(), text)
    lines = text.rstrip().split("\n")
    first = next((index for index, line in enumerate(lines) if not _is_preamble(line, keys)), len(lines))
    try:
        return tomllib.loads("\n" * first + "\n".join(lines[first:]))
    except tomllib.TOMLDecodeError as error:
        position = _POSITION.search(str(error))
        number = int(position[1]) if position and position[1] else len(lines)
        cause, line = _POSITION.sub("", str(error)), lines[number - 1]
        advice = _advice(line, cause)
        if number == first + 1 and "=" not in line:
            advice += " If the line is a title, put `#` before it."
        raise UserError(f"{name} line {number}: {cause[0].lower()}{cause[1:]}, in {quoted(line)}. {advice}") from None
    except (RecursionError, ValueError):
        raise UserError(f"{name} is too deeply nested, or holds too long a number. {_SYNTAX}") from None


def line_of(text: str, path: tuple[str, ...]) -> int | None:
    """The line that sets a key, or else the one that begins the nearest table around it."""
    wanted = tuple(map(key_name, path))
    table: tuple[str, ...] = ()
    best, depth = None, 0
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            found = table = _key_path(line.lstrip("[").partition("]")[0])
        elif "=" in line and not line.startswith("#"):
            found = table + _key_path(line.partition("=")[0])
        else:
            continue
        shared = min(len(found), len(wanted))
        if shared > depth and found[:shared] == wanted[:shared]:
            best, depth = number, shared
    return best


def _key_path(dotted: str) -> tuple[str, ...]:
    return tuple(key_name(part.strip().strip("\"'")) for part in dotted.split("."))


def _is_preamble(line: str, keys: Collection[str]) -> bool:
    line = line.lstrip()
    return line.startswith("#") or (not line.startswith("[") and is_title(line, keys))


def _advice(line: str, cause: str) -> str:
    if "overwrite" in cause or "twice" in cause:
        return "It is set twice: keep one."
    if re.search("[“”‘’]", line):
        return "Use straight quotes."
    if "\\" in line:
        return "Put text that holds a backslash in 'single quotes'."
    return _SYNTAX
