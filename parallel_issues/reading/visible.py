"""The text that GitHub shows, so that nobody can instruct an agent in words that the approver never saw."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from parallel_issues.reading.markdown import is_table_delimiter, normalized, parse

_Span = tuple[int, int]

_MAY_HIDE = re.compile(r"<[!?]|\]:|(?:```|~~~)[ \t]{0,9}[^\s`~]{1,40}[ \t]")
# Unicode's tag characters spell out ASCII invisibly.
_INVISIBLE = re.compile("[\U000e0000-\U000e007f\u2060-\u2064\ufeff]")
_OPENER = r"(?P<opener><!--|<!\[CDATA\[|<\?|<![A-Za-z])"
_HTML = re.compile(_OPENER)
_INLINE = re.compile(rf"\\[\\`<]|(?P<ticks>`+)|{_OPENER}|<[A-Za-z][^<>]{{0,500}}+>|\]\([^()<]{{0,500}}+\)")
_TICKS = re.compile(r"`+")
_CELL = re.compile(r"(?:\\\||[^|\n])++")
_CLOSERS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>"}
_TITLE = r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))"""
_DEFINITION = re.compile(
    r"[ \t>*+\d.)-]{0,40}+\[(?P<label>(?:\\.|[^\[\]\\]){1,999}+)\]:[\s>]{0,40}+(?:<[^<>\n]*+>|\S++)"
    rf"(?P<title>[\s>]{{1,40}}+{_TITLE})?[ \t]*+(?:\n|\Z)"
)
_FOOTNOTE = re.compile(r"[ \t>]{0,40}+\[(?P<label>\^[^\[\]\s]{1,99}+)\]:")
_LINK_USE = re.compile(r"\[([^\[\]]{1,999}+)\](?!:)")
_FENCE_REMARK = re.compile(r"[^`~\n]*+[`~]++[ \t]*+\S*+([^\n]*)")


def visible(text: str) -> str:
    return reveal(text)[0]


def reveal(text: str) -> tuple[str, str]:
    """The visible text, and the same with every line break kept, so that line numbers hold."""
    text = _INVISIBLE.sub("", normalized(text))
    if not _MAY_HIDE.search(text):
        return text, text
    shown, aligned, position = [], [], 0
    for start, end in _hidden(text):
        if end > position:
            start = max(start, position)
            shown.append(text[position:start])
            aligned.append(text[position:start] + "\n" * text.count("\n", start, end))
            position = end
    return "".join(shown) + text[position:], "".join(aligned) + text[position:]


def _hidden(text: str) -> Iterator[_Span]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    used = {label.casefold() for label in _LINK_USE.findall(text)}
    last = {closer: text.rfind(closer) for closer in (*_CLOSERS.values(), ">")}
    done = 0
    for token in parse(text):
        if not token.map or token.type not in ("fence", "html_block", "inline"):
            continue
        start, end = max(starts[token.map[0]], done), min(starts[token.map[1]] - 1, len(text))
        if start >= end:
            continue
        if token.type == "fence":
            remark = _FENCE_REMARK.match(text, start, end) if start > done or not done else None
            spans = [remark.span(1)] if remark else []
        elif token.type == "html_block":
            spans = list(_in_html(text, start, end, last))
        else:
            spans = list(_definitions(text, start, end, used))
            start = spans[-1][1] if spans else start
            is_table = any(map(is_table_delimiter, token.content.split("\n")))
            for part in [cell.span() for cell in _CELL.finditer(text, start, end)] if is_table else [(start, end)]:
                spans += _in_prose(text, max(part[0], spans[-1][1] if spans else 0), part[1], last)
        yield from spans
        done = spans[-1][1] if spans else done


def _close(text: str, opener: re.Match[str], last: dict[str, int]) -> int | None:
    closer = _CLOSERS.get(opener[0], ">")
    after = opener.start() + 2  # `<!-->` is a whole comment
    return text.find(closer, after) + len(closer) if last[closer] >= after else None


def _in_html(text: str, position: int, end: int, last: dict[str, int]) -> Iterator[_Span]:
    while opener := _HTML.search(text, position, end):
        position = _close(text, opener, last) or len(text)
        yield opener.start(), position


def _in_prose(text: str, position: int, end: int, last: dict[str, int]) -> Iterator[_Span]:
    runs: dict[int, list[int]] = {}
    for run in _TICKS.finditer(text, position, end):
        runs.setdefault(len(run[0]), []).append(run.end())
    while found := _INLINE.search(text, position, end):
        position = found.end()
        if found["ticks"]:
            ends = runs.get(len(found[0]), [])
            closing = bisect_right(ends, position)
            position = ends[closing] if closing < len(ends) else position
        elif found[0] == "<!--":
            position = _close(text, found, last) or end
            yield found.start(), position
        elif found["opener"]:
            closed = _close(text, found, last)
            if closed and closed <= end:
                position = closed
                yield found.start(), position
            else:  # it is plain text, and so is every later one of its kind in this block
                last = last | {_CLOSERS.get(found[0], ">"): -1}


def _definitions(text: str, position: int, end: int, used: set[str]) -> Iterator[_Span]:
    """`[//]: # (remark)` and its like. A definition that a link uses keeps its address."""
    if note := _FOOTNOTE.match(text, position, end):
        if note["label"].casefold() not in used:
            yield position, end
        return
    while found := _DEFINITION.match(text, position, end):
        if found["label"].casefold() not in used:
            yield found.span()
        elif found["title"]:
            yield found.span("title")
        position = found.end()
