"""The text that GitHub shows, so that nobody can instruct an agent in words that the approver never saw."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from parallel_issues.reading.markdown import is_table_delimiter, normalized, parse

_Span = tuple[int, int]

_MAY_HIDE = re.compile(r"<[!?]|\]:|(?:```|~~~)[ \t]{0,9}[^\s`~]{1,40}[ \t]")
_MAY_HIDE_IN_MARKUP = re.compile(r"<[A-Za-z][\w-]*+[\s/]|\]\(")
# Tag characters and variation selectors can spell out ASCII. A lone joiner or selector shapes an emoji or a script.
_JOINER = "[\u034f\u200c-\u200f\ufe00-\ufe0f]"
_INVISIBLE = re.compile(
    "[\U000e0000-\U000e01ef\xad\u115f\u1160\u180e\u200b\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0]++"
)
_JOINERS = re.compile(rf"(?<![ -~\s])(\ufe0f\u200d|{_JOINER})(?!{_JOINER})|(?<=[#*\d])(\ufe0f)(?=\u20e3)|{_JOINER}++")
_OPENER = r"(?P<opener><!--|<!\[CDATA\[|<\?|<![A-Za-z])"
_TITLE = r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))"""
_TAG_NAME = r"<[A-Za-z][\w-]*+"
_VALUE = r"""(?:"[^"]*+"|'[^']*+'|[^\s"'=<>`]++)"""
_HTML = re.compile(rf"""{_OPENER}|{_TAG_NAME}(?P<attributes>[\s/](?:"[^"]*+"|'[^']*+'|[^"'<>])*+)>""")
_INLINE = re.compile(
    rf"\\[\\`<]|(?P<ticks>`+)|{_OPENER}"
    rf"|{_TAG_NAME}(?P<attributes>(?:\s++[A-Za-z_:][\w.:-]*+(?:\s*+=\s*+{_VALUE})?)++)\s*+/?>|<[A-Za-z][^<>]{{0,500}}+>"
    r"|!\[(?P<alt>(?:[^\[\]`<]|\[[^\[\]`<]*+\])++)(?=\]\([^\s()]*+[\s)])"
    rf"|\]\(\s*+(?:<[^<>\n]*+>|(?:[^\s()<]|\([^\s()]*+\))++)(?P<title>\s++{_TITLE})\s*+\)|\]\([^()<]{{0,500}}+\)"
)
_ADDRESS = re.compile(r"""(?P<address>\s(?i:href|src)=(?:"[^\s"]*+"|'[^\s']*+'))|"[^"]*+"|'[^']*+'""")
_TICKS = re.compile(r"`+")
_CELL = re.compile(r"(?:\\\||[^|\n])++")
_CLOSERS = {"<!--": "-->", "<![CDATA[": "]]>", "<?": "?>"}
_DEFINITION = re.compile(
    r"[ \t>*+\d.)-]{0,40}+\[(?P<label>(?:\\.|[^\[\]\\]){1,999}+)\]:[\s>]{0,40}+(?:<[^<>\n]*+>|\S++)"
    rf"(?P<title>[\s>]{{1,40}}+{_TITLE})?[ \t]*+(?:\n|\Z)"
)
_FOOTNOTE = re.compile(r"[ \t>]{0,40}+\[(?P<label>\^[^\[\]\s]{1,99}+)\]:")
_LINK_USE = re.compile(r"\[([^\[\]]{1,999}+)\](?!:)")
_FENCE_REMARK = re.compile(r"[^`~\n]*+[`~]++[ \t]*+\S*+([^\n]*)")


def visible(text: str) -> str:
    return visible_and_aligned(text)[0]


def without_invisible_characters(text: str) -> str:
    return text if text.isascii() else _JOINERS.sub(r"\1\2", _INVISIBLE.sub("", text))


def visible_and_aligned(text: str, *, rendered: bool = True) -> tuple[str, str]:
    """The visible text, and the same with every line break kept, so that line numbers hold.

    `rendered` is False for text that people read as it was typed, which keeps its attributes and link titles.
    """
    text = without_invisible_characters(normalized(text))
    if not (_MAY_HIDE.search(text) or (rendered and _MAY_HIDE_IN_MARKUP.search(text))):
        return text, text
    shown, aligned, position = [], [], 0
    for start, end in _hidden(text, rendered):
        if end > position:
            start = max(start, position)
            shown.append(text[position:start])
            aligned.append(text[position:start] + "\n" * text.count("\n", start, end))
            position = end
    return "".join(shown) + text[position:], "".join(aligned) + text[position:]


def _hidden(text: str, rendered: bool) -> Iterator[_Span]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    used = {label.casefold() for label in _LINK_USE.findall(text)}
    last = {closer: text.rfind(closer) for closer in (*_CLOSERS.values(), ">")}  # saves searching in vain
    done = 0
    for block in parse(text):
        first_line, end_line = block.map or (0, 0)
        start, end = max(starts[first_line], done), min(starts[end_line] - 1, len(text))
        if start >= end or block.type not in ("fence", "html_block", "inline"):
            continue
        if block.type == "fence":
            remark = _FENCE_REMARK.match(text, start, end) if start > done or not done else None
            spans = [remark.span(1)] if remark else []
        elif block.type == "html_block":
            spans = list(_in_html(text, start, end, last, rendered))
        else:
            spans = list(_definitions(text, start, end, used))
            start = spans[-1][1] if spans else start
            is_table = any(map(is_table_delimiter, block.content.split("\n")))
            for part in [cell.span() for cell in _CELL.finditer(text, start, end)] if is_table else [(start, end)]:
                spans += _in_prose(text, max(part[0], spans[-1][1] if spans else 0), part[1], last, rendered)
        yield from spans
        done = spans[-1][1] if spans else done


def _closing_end(text: str, opener: re.Match[str], last: dict[str, int]) -> int | None:
    closer = _CLOSERS.get(opener[0], ">")
    after = opener.start() + 2  # `<!-->` is a whole comment
    return text.find(closer, after) + len(closer) if last[closer] >= after else None


def _in_html(text: str, position: int, end: int, last: dict[str, int], rendered: bool) -> Iterator[_Span]:
    while found := _HTML.search(text, position, end):
        if found["opener"]:
            position = _closing_end(text, found, last) or len(text)
            yield found.start(), position
        else:
            position = found.end()
            yield from _in_attributes(text, *found.span("attributes")) if rendered else ()


def _in_attributes(text: str, start: int, end: int) -> Iterator[_Span]:
    """The hidden spans of a tag's attributes: all but the address of a link or an image, which an agent may need."""
    address = next((found for found in _ADDRESS.finditer(text, start, end) if found["address"]), None)
    yield from [(start, address.start()), (address.end(), end)] if address else [(start, end)]


def _in_prose(text: str, position: int, end: int, last: dict[str, int], rendered: bool) -> Iterator[_Span]:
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
            position = _closing_end(text, found, last) or end
            yield found.start(), position
        elif found["opener"]:
            closed = _closing_end(text, found, last)
            if closed and closed <= end:
                position = closed
                yield found.start(), position
            else:  # it is plain text, and so is every later one of its kind in this block
                last = last | {_CLOSERS.get(found[0], ">"): -1}
        elif rendered and found["attributes"]:
            yield from _in_attributes(text, *found.span("attributes"))
        elif rendered and found.lastgroup:
            yield found.span(found.lastgroup)  # an image's description, or a link's title


def _definitions(text: str, position: int, end: int, used: set[str]) -> Iterator[_Span]:
    """The hidden spans of link definitions such as `[//]: # (remark)`. One that a link uses keeps its address."""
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
