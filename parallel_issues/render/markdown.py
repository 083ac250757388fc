"""Other people's text, escaped for Markdown: it shows as written, and cannot format, mention or close anything."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from parallel_issues.planning.names import path_text
from parallel_issues.text import ZERO_WIDTH_SPACE, escape_for_github, listing, one_line, printable

GITHUB_LIMIT = 65_000  # of 65,536 characters; the rest is for the hidden marker that the forge adds
CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")

_SYNTAX = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|(?<!\S)#(?=#*(?:\s|$))")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_EMOJI = re.compile(r":(?=[a-z+-][a-z0-9_+-]{0,40}:|100:|1234:)")
_BLOCK_START = re.compile(r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[>+=-]))")
_PIPE = re.compile(r"(?<!\\)\|")
_BULLET = re.compile(r"\s*[-*+]\s+(?=\S)")


def inline(text: str, limit: int = 300) -> str:
    """One line, in which no character is syntax."""
    return _escape_block_start(_escape(one_line(text, limit)))


def prose(text: str, limit: int = 1000) -> str:
    """Like `inline`, for a sentence in which backticks mark commands and paths."""
    parts = CODE_SPAN.split(one_line(text, limit))
    return _escape_block_start("".join(code(part) if index % 2 else _escape(part) for index, part in enumerate(parts)))


def quoted(text: str, limit: int) -> str:
    """A block quote that keeps the text's lines, bullets and code spans."""
    lines = []
    for line in escape_for_github(clipped(printable(text).strip(), limit)).splitlines():
        bullet = _BULLET.match(line)
        lines.append(f"- {prose(line[bullet.end() :], limit)}" if bullet else prose(line, limit))
    return "\n".join(f"> {line}  " if line else ">" for line in lines).rstrip()


def code(text: str) -> str:
    # Hidden markers are found by searching the raw text, so not even a code span may hold one.
    text = path_text(text).replace("<!--", f"<{ZERO_WIDTH_SPACE}!--") or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if "`" in text or text[0] == text[-1] == " " else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def codes(paths: Iterable[str], most: int = 8) -> str:
    return listing(map(code, paths), most)


def fenced(text: str, language: str = "text") -> str:
    text = printable(text).strip("\n")
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already. A pipe ends a cell even inside a code span, so those are escaped here."""
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(_PIPE.sub(r"\\|", cell) for cell in line) + " |" for line in lines)


def bullets(items: Iterable[str], most: int | None = None) -> str:
    lines = list(items)
    if most is not None and len(lines) > most:
        lines[most:] = [f"… and {len(lines) - most} more"]
    return "\n".join("- " + line.replace("\n", "\n  ") for line in lines)


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def section(heading: str, *parts: str) -> str:
    """Empty if all the parts are."""
    return blocks(heading, *parts) if any(parts) else ""


def collapsed(summary: str, content: str) -> str:
    return blocks(f"<details><summary>{summary}</summary>", content, "</details>")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n… ({len(text) - limit:,} more characters)"


def fits_github(text: str) -> bool:
    """Counted in UTF-16 units, which is never less than a count of characters."""
    return len(text.encode("utf-16-le")) // 2 <= GITHUB_LIMIT


@lru_cache(maxsize=1024)  # each progress comment has the same titles and reasons again
def _escape(text: str) -> str:
    text = _SYNTAX.sub(r"\\\g<0>", _EMOJI.sub(":" + ZERO_WIDTH_SPACE, escape_for_github(text)))
    return _ENTITY.sub("&amp;", text).replace("<", "&lt;")


def _escape_block_start(line: str) -> str:
    return _BLOCK_START.sub(r"\g<0>\\", line)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
