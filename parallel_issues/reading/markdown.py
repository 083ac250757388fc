"""The block structure of Markdown, from markdown-it.

Only its block rules run. The inline ones eat the backslashes of Windows paths and the underscores of `__init__.py`.
Link definitions take it quadratic time and tables cost rows times columns, so both are left to regexes.
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_NESTING = 8
_MARKER = r"[ \t]{0,4}(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])"
_TOO_DEEP = re.compile(rf"^((?:{_MARKER}){{{MAX_NESTING}}})(?:{_MARKER})++", re.MULTILINE)
_DELIMITER_CELL = re.compile(r"\s*+:?-++:?\s*+")


def normalized(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


@lru_cache(maxsize=2)  # a body is parsed for what it hides, and again for what it says
def parse(text: str) -> "list[Token]":
    """Block tokens. Markers that nest deeper than MAX_NESTING on one line are dropped, and their text is kept."""
    return _parser().parse(_TOO_DEEP.sub(r"\1", text))


def is_table_delimiter(line: str) -> bool:
    return "|" in line and all(map(_DELIMITER_CELL.fullmatch, line.strip(" \t>").strip("|").split("|")))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join", "reference"])
