"""The block structure of Markdown, from markdown-it.

Only its block rules run. The inline ones drop the backslashes of Windows paths and the underscores of `__init__.py`.
Link definitions take it quadratic time and tables cost rows times columns, so both are left to regexes.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

_MAX_NESTING = 8
_MARKER = r"[ \t]{0,4}(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])"
_TOO_DEEP = re.compile(rf"^((?:{_MARKER}){{{_MAX_NESTING}}})(?:{_MARKER})++", re.MULTILINE)
_DELIMITER_CELL = re.compile(r"\s*+:?-++:?\s*+")
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join", "reference"])


class Block(NamedTuple):
    kind: Literal["text", "html", "fence", "code", "rule"]
    start: int  # lines, from 0
    end: int
    content: str
    depth: int = 0  # in lists
    level: int = 0  # of a heading
    opens_item: bool = False
    info: str = ""  # after a fence's opening


def normalized(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


@lru_cache(maxsize=2)  # a body is parsed for what it hides, and again for what it says
def parse(text: str) -> Sequence[Block]:
    return list(_blocks(text))


def _blocks(text: str) -> Iterator[Block]:
    """Markers that nest deeper than _MAX_NESTING on one line are dropped, and their text is kept."""
    depth, level, opens_item = 0, 0, False
    for token in _PARSER.parse(_TOO_DEEP.sub(r"\1", text)):
        start, end = token.map or (0, 0)
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
            opens_item = token.nesting > 0
        elif token.type in ("heading_open", "heading_close"):
            level = int(token.tag[1]) if token.nesting > 0 else 0
        elif token.type == "hr":
            yield Block("rule", start, end, "")
        elif token.type in ("fence", "code_block"):
            yield Block("fence" if token.type == "fence" else "code", start, end, token.content, depth, info=token.info)
        elif token.type in ("inline", "html_block"):
            kind: Literal["text", "html"] = "text" if token.type == "inline" else "html"
            yield Block(kind, start, end, token.content, depth, level, opens_item)
            opens_item &= bool(level)


def is_table_delimiter(line: str) -> bool:
    return "|" in line and all(map(_DELIMITER_CELL.fullmatch, line.strip(" \t>").strip("|").split("|")))
