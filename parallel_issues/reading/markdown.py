"""The block structure of Markdown, from markdown-it.

Only its block rules run. The inline ones eat the backslashes of Windows paths and the underscores of `__init__.py`.
Link definitions take it quadratic time and tables cost rows times columns, so both are left to regexes.
Importing it costs as much as reading dozens of issues, so a text of only headings, paragraphs and flat bullets
does without it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_NESTING = 8
_MARKER = r"[ \t]{0,4}(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])"
_TOO_DEEP = re.compile(rf"^((?:{_MARKER}){{{MAX_NESTING}}})(?:{_MARKER})++", re.MULTILINE)
_DELIMITER_CELL = re.compile(r"\s*+:?-++:?\s*+")
_PLAIN_LINE = re.compile(r"(?:(#{1,6}) |([-*] ))?(?=[^\s#>+*_=~<`\d-]|\*\*\w|`[^`])")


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
    return plain_blocks(text) or list(all_blocks(text))


def plain_blocks(text: str) -> list[Block] | None:
    """What `all_blocks` gives, or None if some line needs it."""
    lines = text.split("\n")
    starts: list[tuple[int, int, int, bool]] = []  # the line, the width of its marker, its level, whether an item
    ends: list[int] = []
    goes_on = False
    for number, line in enumerate(lines):
        if not line:
            goes_on = False
        elif not (found := _PLAIN_LINE.match(line)) or (found[1] and line.rstrip().endswith("#")):
            return None
        elif goes_on and not found[0]:
            ends[-1] += 1
        else:
            starts.append((number, found.end(), len(found[1] or ""), bool(found[2])))
            ends.append(number + 1)
            goes_on = not found[1]
    return [
        Block("text", start, end, "\n".join(lines[start:end])[width:].strip(" \t"), int(is_item), level, is_item)
        for (start, width, level, is_item), end in zip(starts, ends, strict=True)
    ]


def all_blocks(text: str) -> Iterator[Block]:
    """Markers that nest deeper than MAX_NESTING on one line are dropped, and their text is kept."""
    depth, level, opens_item = 0, 0, False
    for token in _parser().parse(_TOO_DEEP.sub(r"\1", text)):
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
            yield Block(
                "text" if token.type == "inline" else "html", start, end, token.content, depth, level, opens_item
            )
            opens_item &= bool(level)


def is_table_delimiter(line: str) -> bool:
    return "|" in line and all(map(_DELIMITER_CELL.fullmatch, line.strip(" \t>").strip("|").split("|")))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join", "reference"])
