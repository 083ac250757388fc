"""An agent's Markdown for GitHub. It renders as written and its code is exact, but it mentions and closes nothing."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from parallel_issues.text import ISSUE_KEYWORD, ZERO_WIDTH_SPACE, printable

_PARSER = MarkdownIt("commonmark").enable("table")
_BLOCK_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
# Each match ends where a zero-width space would stop GitHub from acting.
_ACTS = re.compile(
    r"(?<![\w/])(?P<address>https?://[^\s<>()\[\]`|]+)"
    r"|(?<![A-Za-z0-9@])(?:@|&commat;|&#0*64;|&#x0*40;)(?=[A-Za-z0-9&])"
    rf"|(?<![A-Za-z0-9])(?={ISSUE_KEYWORD}"
    r"(?:[\s:*_~<\[\\]|&nbsp;|</?\w+>){0,20}"
    r"(?:(?:[\w.-]{1,100}/[\w.-]{1,100})?(?:(?:[#!]|&#35;|&num;)\d|GH-\d)"
    r"|(?:[^\[\]\n]{0,100}\]\()?https?://\S{1,300}/(?:issues|pulls?)/\d))[cfr]",
    re.IGNORECASE,
)
_OUR_MARKER = re.compile(r"<(?=!--\s*parallel-issues)")
_PLACE = re.compile("\x01(\\d+)\x02")  # printable text has neither character
_LAST = "\n\n\x03"
_BLOCK_ENDS = ("-->", "</pre>", "?>", "]]>", ">")


def rendered(text: str, limit: int) -> str:
    """Whatever it leaves open is closed, so that what follows it shows too."""
    text = printable(text).strip()
    if len(text) > limit:
        text = text[:limit] + "…"
    # Hidden markers are found by searching the raw text, so not even code may hold one.
    text = _OUR_MARKER.sub("<" + ZERO_WIDTH_SPACE, _closed(text))
    # The parser gives no positions, so each place gets a number that can be looked for in its tokens.
    numbered = _ACTS.sub(lambda found: found[0] if found["address"] else f"{found[0]}\x01{found.start()}\x02", text)
    if numbered == text:
        return text
    in_code = {place for code in _code(_PARSER.parse(numbered)) for place in _PLACE.findall(code)}
    return _PLACE.sub(lambda place: "" if place[1] in in_code else ZERO_WIDTH_SPACE, numbered)


def _code(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type in ("fence", "code_block", "code_inline"):
            yield token.content
        yield from _code(token.children or [])


def _closed(text: str) -> str:
    if not any(opening in text for opening in ("```", "~~~", "<")):
        return text
    last = _BLOCK_PARSER.parse(text + _LAST)[-1]
    if last.type == "fence":
        text += f"\n{last.markup}"
    elif last.type == "html_block":
        ends = (f"{text}\n{end}" for end in _BLOCK_ENDS)
        text = next((each for each in ends if _BLOCK_PARSER.parse(each + _LAST)[-1].type != "html_block"), text)
    html = "".join(token.content for token in _BLOCK_PARSER.parse(text) if token.type == "html_block").lower()
    return text + "\n\n</details>" * (html.count("<details") - html.count("</details"))
