"""Where an item of a list says that it comes after, or before, another of the same list."""

import re
from collections.abc import Iterator

from parallel_issues.reading.grammar import opens_with_verb
from parallel_issues.structs import Struct

_NOUN = r"(?:(?:items?|steps?|tasks?|numbers?|no\.)\s?#?|#)"
_ONE = rf"{_NOUN}?\d{{1,9}}(?:\s?[-–]\s?#?\d{{1,3}})?(?![\w%]|[.,:]\d{{3}}|[.:]\d)"
_ORDER = re.compile(
    r"(?P<negation>(?:\bnot|n['’]t|\bno longer|\bnever)\s)?"
    r"\b(?:(?P<before>before|blocks)|after|once|depends?(?: (?:up)?on)?|depending on|dependent on|blocked (?:by|on)"
    r"|requires?|needs?|following|waits? (?:for|on))\b:?\s{1,3}"
    rf"(?P<numbers>{_ONE}(?:\s?(?:,(?: and)?|and|&|\+)\s?{_ONE}){{0,30}})",
    re.IGNORECASE,
)
_ENDS = re.compile(r"\s?(?:$|[.,;:!)\]–—-]|(?:is|are|has|have|lands?|merges?|ships?|first|and|then|to land)\b)", re.I)
_SPAN = re.compile(r"(\d+)(?:\s?[-–]\s?#?(\d+))?")


class ItemOrder(Struct, frozen=True):
    number: int  # as written
    waits: bool  # this item waits for that one; otherwise it is the other way round
    quote: str


def orders(text: str) -> Iterator[ItemOrder]:
    for line in text.splitlines():
        for found in _ORDER.finditer(line):
            if _means_items(found) and not found["negation"]:
                for first, last in _SPAN.findall(found["numbers"]):
                    for number in range(int(first), max(int(first), int(last or 0)) + 1):
                        yield ItemOrder(number, not found["before"], line.strip())


def without_orders(text: str) -> str:
    """The item's text without the words that give its order."""
    lines = (_ORDER.sub(lambda found: "" if _means_items(found) else found[0], line) for line in text.splitlines())
    return "\n".join(lines)


def _means_items(found: re.Match[str]) -> bool:
    """Whether the numbers are items, as in `after 2` but not in `after 2 retries`."""
    rest = found.string[found.end() : found.end() + 60]
    return not found["numbers"][0].isdigit() or bool(_ENDS.match(rest)) or (not found.start() and opens_with_verb(rest))
