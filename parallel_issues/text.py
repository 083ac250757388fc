"""Other people's text, made safe to show and to hand to git."""

import re
from collections.abc import Iterable
from zlib import crc32

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)|[@-Z\\-_])")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Beyond GitHub's, Gitea has a keyword that reopens, and takes `!12` for `#12`.
ISSUE_KEYWORD = r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?)"
_CLOSING = re.compile(
    rf"\b{ISSUE_KEYWORD}"
    r"(?=[\s:*_]{0,20}(?:[\w.-]{1,100}/[\w.-]{1,100})?(?:[#!]\d|GH-\d)"
    r"|[\s:*_<]{1,20}https?://\S{1,300}/(?:issues|pulls?)/\d)",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<![\w@])@(?=[A-Za-z0-9])")
ZERO_WIDTH_SPACE = "\u200b"


def printable(text: str) -> str:
    """Drop terminal escapes, control characters and direction overrides. Tabs and newlines stay."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def closes_issues(text: str) -> bool:
    return _CLOSING.search(text) is not None


def escape_for_github(text: str) -> str:
    """Keep GitHub from acting on the text: it closes no issue and notifies nobody, and reads the same."""
    text = _CLOSING.sub(lambda word: word[0][0] + ZERO_WIDTH_SPACE + word[0][1:], text)
    return _MENTION.sub("@" + ZERO_WIDTH_SPACE, text)


def label(key: str) -> str:
    """How a task is named to people: `#732` for a number, else its key."""
    return f"#{key}" if key.isdigit() else key


def listing(items: Iterable[str], most: int = 5) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`."""
    names = list(items)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minute:02}m"
    return f"{minute}m {second:02}s" if minute else f"{second}s"


def slug(text: str) -> str:
    """A form of `text` that is safe in a branch or file name. Different texts give different slugs."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", text.lower()).strip("-")[:48]
    if safe and safe == text:
        return safe
    return f"{safe or 'task'}-{crc32(text.encode(errors='replace')):08x}"
