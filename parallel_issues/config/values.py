"""Single values, as typed on the command line or written in a file. `str(what)` names the value in errors."""

import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from typing import TypeVar

from parallel_issues.errors import UserError
from parallel_issues.text import one_line

_E = TypeVar("_E", bound=StrEnum)
_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})"
_PART = rf"({_NUMBER})\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])\s*"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
MAX_DAYS = 36500


def quoted(value: object) -> str:
    return f"`{one_line(str(value), 60)}`" if str(value).strip() else "empty"


def key_name(key: str) -> str:
    """One form for `ci_timeout`, `CI-Timeout` and `--ci-timeout`."""
    return "_".join(key.lower().replace("-", " ").split())


def suggestion(word: str, known: Iterable[str]) -> str:
    """A question that offers the nearest of `known`, led by a space; or nothing, if none is near."""
    found = nearest(word, known)
    return f" Did you mean `{found}`?" if found else ""


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word[:100].lower(), list(known), n=1, cutoff=cutoff)), None)


def parse_duration(text: object, what: object) -> float:
    """Seconds, from `90s`, `1.5h` or `1h 30m`. Only zero may lack a unit: 60 could be seconds or minutes."""
    written = str(text).strip().lower()
    if re.fullmatch(_NUMBER, written):
        if float(written):
            raise UserError(f"{what} is {written}, with no unit. Add s, m, h or d, as in `{written}m`.")
        return 0.0
    if not re.fullmatch(f"(?:{_PART})+", written):
        raise UserError(f"{what} is {quoted(text)}, not a duration. Write a number with s, m, h or d, as in `60m`.")
    seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(_PART, written))
    if seconds > MAX_DAYS * _SECONDS["d"]:
        raise UserError(f"{what} is {quoted(text)}, over the limit of {MAX_DAYS}d. Give a shorter time.")
    return seconds


def parse_money(text: object, what: object) -> float:
    """US dollars, from `5`, `$5.50` or `1,200.00 USD`."""
    written = f"{text:f}" if isinstance(text, float) else str(text)
    amount = written.strip().lower().removeprefix("usd").removesuffix("usd").strip().strip("$").strip()
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+\.[0-9]+", amount):  # without the point, the comma might be a decimal one
        amount = amount.replace(",", "")
    if not re.fullmatch(_NUMBER, amount) or not float(amount):
        raise UserError(f"{what} is {quoted(text)}. Give US dollars above zero, with no comma, as in `5` or `12.50`.")
    return float(amount)


def parse_count(value: object, what: object, least: int = 1) -> int:
    written = str(value).strip().removesuffix(".0")
    if not re.fullmatch(r"[+-]?[0-9]{1,9}", written):
        raise UserError(f"{what} is {quoted(value)}. Give a whole number of at most nine digits.")
    if int(written) < least:
        raise UserError(f"{what} is {written}, and must be at least {least}.")
    return int(written)


def parse_switch(value: object, what: object) -> bool:
    switch = _SWITCH.get(str(value).strip().lower())
    if switch is None:
        raise UserError(f"{what} is {quoted(value)}. Write true or false.")
    return switch


def parse_choice(value: object, what: object, choices: type[_E]) -> _E:
    names = [choice.value for choice in choices]
    written = str(value).strip().lower()
    if written not in names:
        raise UserError(f"{what} is {quoted(value)}, not one of {', '.join(names)}.{suggestion(written, names)}")
    return choices(written)


def parse_text(value: object, what: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise UserError(f"{what} is {quoted(value)}. Write it as text, in quotes.")
    return value.strip()


def parse_command(value: object, what: object) -> str:
    """A command line. One pasted from a web page has no-break spaces, at which no shell would split it."""
    return parse_text(value, what).replace("\xa0", " ")


def parse_texts(value: object, what: object) -> tuple[str, ...]:
    """A list, or one text that stands for a list of one."""
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(filter(None, (parse_text(item, what) for item in items)))


def parse_words(value: object, what: object) -> tuple[str, ...]:
    """Arguments for a program: a list as it is, or one text split as a shell would."""
    if isinstance(value, list | tuple):
        if any(type(word) not in (str, int, float) or "\0" in str(word) for word in value):
            raise UserError(f"{what} is {quoted(value)}. Write each argument as text, in quotes.")
        return tuple(map(str, value))
    try:
        return tuple(shlex.split(parse_command(value, what)))
    except ValueError as error:
        raise UserError(f"{what} cannot be split into words ({str(error).lower()}). Check its quotes.") from None


def parse_path(value: object, what: object) -> str:
    """A path or pattern from the top of the repository, in git's spelling. A trailing `/` stays."""
    written = parse_text(value, what).replace("\\", "/")
    parts = [part for part in written.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or parts[0].lower() == ".git" or re.match(r"/|~/|[A-Za-z]:/", written):
        raise UserError(f"{what} holds {quoted(value)}. Give a path inside the repository, from its top.")
    return "/".join(parts) + ("/" if written.endswith("/") else "")
