"""A TOML file as people type it, and the line on which each key stands."""

import re
import tomllib
from collections.abc import Collection

from parallel_issues.config.values import nearest, quoted
from parallel_issues.errors import UserError

_PLACE = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)")
_SLIP = re.compile(r"(?i:true|false)\b|[^\S \t\n]+|\u200b+|```$")
_MAX_SLIPS = 500


def key_name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def parse_toml(text: str, name: str, keys: Collection[str]) -> dict[str, object]:
    """Also takes a title, a code fence, `True` and no-break spaces. `keys` tell a title from a slip."""
    lines = _without_title(text.split("\n"), keys)
    for _ in range(_MAX_SLIPS):
        try:
            return tomllib.loads("\n".join(lines))
        except tomllib.TOMLDecodeError as error:
            _mend(lines, str(error), name)
        except (RecursionError, ValueError):
            break
    raise UserError(f"{name} is too deeply nested, or too far from TOML, to be read. Write it as `key = value` lines.")


def line_of(text: str, path: tuple[str, ...]) -> int | None:
    """The line that sets a key, or else the one that begins the nearest table around it."""
    wanted = tuple(map(key_name, path))
    table: tuple[str, ...] = ()
    best, depth = None, 0
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            found = table = _dotted(line.lstrip("[").partition("]")[0])
        elif "=" in line and not line.startswith("#"):
            found = table + _dotted(line.partition("=")[0])
        else:
            continue
        shared = min(len(found), len(wanted))
        if shared > depth and found[:shared] == wanted[:shared]:
            best, depth = number, shared
    return best


def _dotted(key: str) -> tuple[str, ...]:
    return tuple(key_name(part.strip().strip("\"'")) for part in key.split("."))


def _without_title(lines: list[str], keys: Collection[str]) -> list[str]:
    """Blank the prose above the first setting. `panes: 3` is a setting gone wrong, and stays to be reported."""
    for index, line in enumerate(map(str.strip, lines)):
        if not line.strip("=-*~_") or line.startswith("#"):
            continue
        first_word = key_name(re.split(r"[\s:]", line, maxsplit=1)[0])
        if "=" in line.strip("=") or line[0] in "[{" or nearest(first_word, keys, cutoff=0.8):
            return [""] * index + lines[index:]
    return []


def _mend(lines: list[str], message: str, name: str) -> None:
    """Mend the slip at which the parser stopped, which is thus outside any string; or else report it."""
    place = _PLACE.search(message)
    written = [index for index, line in enumerate(lines) if line.strip()]
    row = int(place[1]) - 1 if place and place[1] else written[-1]
    line = lines[row]
    slip = _SLIP.match(line, int(place[2]) - 1) if place and place[2] else None
    if slip and slip[0] not in ("true", "false"):
        lines[row] = line[: slip.start()] + (slip[0].lower() if slip[0].isalpha() else " ") + line[slip.end() :]
        return
    cause = _PLACE.sub("", message)
    raise UserError(f"{name} line {row + 1}: {cause[0].lower()}{cause[1:]}, in {quoted(line)}. {_advice(line, cause)}")


def _advice(line: str, cause: str) -> str:
    if "overwrite" in cause or "twice" in cause:
        return "It is set twice: keep one."
    if re.search("[“”‘’]", line):
        return "Use straight quotes."
    if "\\" in line:
        return "Put text that holds a backslash in 'single quotes'."
    return 'Write `key = value`, with text and durations in "quotes".'
