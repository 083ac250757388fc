"""The links that a text draws: arrows, trees and boxes of characters, and Mermaid graphs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

MOST_PARTS = 1000  # a larger drawing is not read

_BRACKETS = re.compile(r"\([^()]{0,200}+\)")
_WIRE = (
    r"(?:[─-╿▶►▸▼◀◄→←↓⟶⇒➜➔➡]|(?<=[─━═])>|[|+`\\]-++[>+]?|<?[-=]{2,}+[>+]?|[-=]>|<-"
    r"|(?<![\w)] )(?<!\S)[|v/\\](?!\S))++"
)
_COLUMNS = re.compile(r"[│|▼↓v/] +[│|▼↓v\\](?!\S)")
_VERTICAL = "│┃|▼↓v/\\"
_UP, _DOWN = _VERTICAL + "├┣└┗╰┘╯┤┴┼+`", _VERTICAL + "┌╭┐╮┬"

_NODE = re.compile(
    r'(?<!\w)(\w++) ?(?:[\[({]++"([^"]*+)"[\])}]++|[\[({]++([^\[\]{}]{0,200}?)[\])}]++(?=\s*+(?:[-=&;:~]|$)))'
)
_LINK = re.compile(r"(<?[-=]{2}[^-=>|]{1,80}+[-=]{2,}+>|<?[-=.~]{2,}+>?(?: ?\|[^|]{0,80}+\|)?|->|;)")
_NUMBERED = re.compile(r"^(?:i|issue|n)?_?(\d{1,9})(?![\w.])", re.IGNORECASE)


class Arrow(NamedTuple):
    """The texts at its two ends and on it."""

    tail: str
    head: str
    line: int
    label: str = ""


class _Cell(NamedTuple):
    row: int
    start: int
    text: str
    is_wire: bool

    def distance(self, column: int) -> int:
        return max(self.start - column, column - self.start - len(self.text) + 1, 0)


_Net = list[tuple[_Cell, _Cell | None, bool]]  # each wire, a text on it, and whether that is a tail


def in_characters(lines: Sequence[str], first: int) -> Iterator[Arrow]:
    """Wires that touch form a net, which leads from the texts left of it and above it to those right and below."""
    gap = r"|\s\s(?=#)" if any(map(_COLUMNS.search, lines)) else ""
    rows = [list(_cells(row, line, gap)) for row, line in enumerate(lines)]
    nets: dict[_Cell, _Net] = {}
    for row in rows if sum(map(len, rows)) <= MOST_PARTS else ():
        for left, wire, right in zip([None, *row], row, [*row[1:], None], strict=False):
            if not wire.is_wire:
                continue
            left = None if wire.text[0] in _VERTICAL + "├┣└┗╰┌╭+`" or (left and left.is_wire) else left
            right = None if wire.text[-1] in _VERTICAL + "┐╮┘╯┤+" or (right and right.is_wire) else right
            net = nets[wire] = [(wire, left, True), (wire, right, False)]
            for column, character in enumerate(wire.text, wire.start):
                is_loose_end = column == wire.start and not left
                above = _above(rows[: wire.row], column) if character in _UP or (is_loose_end and not column) else None
                if above and above.is_wire and nets[above] is not net:
                    net += nets[above]
                    nets.update((each, net) for each, _, _ in net)
                elif above and not above.is_wire and is_loose_end:
                    net.append((wire, above, True))
                if character in _DOWN and wire.row + 1 < len(rows) and rows[wire.row + 1]:
                    below = min(rows[wire.row + 1], key=lambda span: span.distance(column))
                    net.append((wire, None if below.is_wire else below, False))
    for net in {id(net): net for net in nets.values()}.values():
        points_left = any(wire.text[0] in "←◀◄<" for wire, _, _ in net)
        tails, heads = ({end: None for _, end, is_tail in net if end and is_tail is side} for side in (True, False))
        for tail, head in product(heads, tails) if points_left else product(tails, heads):
            yield Arrow(tail.text, head.text, first + head.row)


def _cells(row: int, line: str, gap: str) -> Iterator[_Cell]:
    start, without_remarks = 0, _BRACKETS.sub(lambda found: "x" * len(found[0]), line)
    for found in re.finditer(f"({_WIRE}){gap}|$", without_remarks):
        if (text := line[start : found.start()]).strip():
            yield _Cell(row, found.start() - len(text.lstrip()), text.strip(), False)
        if found[1]:
            yield _Cell(row, found.start(), found[1], True)
        start = found.end()


def _above(rows: Sequence[Sequence[_Cell]], column: int) -> _Cell | None:
    """What a wire that goes up meets. People draw by eye, so it may be a column or two off."""
    for row in reversed(rows[-30:]):
        for span in row:
            near = span.text[max(0, column - span.start - 1) : max(0, column - span.start + 2)]
            if span.is_wire and any(character in _UP + _DOWN for character in near):
                return span
        if texts := [span for span in row if not span.is_wire and span.start <= column + 2]:
            return texts[-1]
    return None


def in_mermaid(lines: Sequence[str], first: int) -> Iterator[Arrow]:
    """A node stands for its label, and a subgraph for its nodes. Dotted and undirected links set no order."""
    lines = [re.sub(r"#(?:35|num);", "#", line[:1000]).partition("%%")[0] for line in lines[:MOST_PARTS]]
    labels = {node[1]: node[2] or node[3] or "" for line in lines for node in _NODE.finditer(line)}
    members: dict[str, list[str]] = defaultdict(list)
    subgraph = ""

    def text(name: str) -> str:
        label = _NUMBERED.sub(r"#\1", labels.get(name, name))
        numbered = _NUMBERED.sub(r"#\1", name)
        return " + ".join(members[name]) or (numbered if "#" in numbered and "#" not in label else label)

    statements = [_LINK.split(_NODE.sub(r"\1", line)) for line in lines]
    for parts in statements:
        words = re.findall(r"#?\w+", " ".join(parts[::2]))
        if words[:1] in (["subgraph"], ["end"]):
            subgraph = "".join(words[1:2])
        elif subgraph:
            members[subgraph] = [*members[subgraph], *(text(word) for word in words if not members[word])][:100]
    for number, parts in enumerate(statements, first):
        for tails, link, heads in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if ">" in link and not re.match(r"<|-\.", link):
                ends = ([name.partition(":::")[0].split() for name in side.split("&")] for side in (tails, heads))
                pairs = product(*(filter(None, names) for names in ends))
                yield from (Arrow(text(tail[-1]), text(head[0]), number, link) for tail, head in pairs)
