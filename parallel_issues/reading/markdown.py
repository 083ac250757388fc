"""The block structure of Markdown, from markdown-it.

Only its block rules run. The inline ones drop the backslashes of Windows paths and the underscores of `__init__.py`.
Link definitions take it quadratic time and tables cost rows times columns, so both are left to regexes.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt, token

_MAX_NESTING = 8
_MARKER = r"[ \t]{0,4}(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])"
_TOO_DEEP = re.compile(rf"^((?:{_MARKER}){{{_MAX_NESTING}}})(?:{_MARKER})++", re.MULTILINE)
_DELIMITER_CELL = re.compile(r"\s*+:?-++:?\s*+")
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join", "reference"])


def normalized(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


@lru_cache(maxsize=2)  # a body is parsed for what it hides, and again for what it says
def parse(text: str) -> Sequence[token.Token]:
    """Markers that nest deeper than _MAX_NESTING on one line are dropped, and their text is kept."""
    return _PARSER.parse(_TOO_DEEP.sub(r"\1", text))


def is_table_delimiter(line: str) -> bool:
    return "|" in line and all(map(_DELIMITER_CELL.fullmatch, line.strip(" \t>").strip("|").split("|")))
