"""What an item says of the others, by their numbers and ids, turned into keys."""

import re
from collections.abc import Iterator, Mapping, Sequence

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import EarlierWork
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention, Reading
from parallel_issues.reading.lists.items import Item
from parallel_issues.reading.lists.order import orders
from parallel_issues.sources.lists.entries import Entry
from parallel_issues.structs import replace

_ID = r"T\d+[a-z]?|\d+(?:\.\d+)+"
ID_AND_TAGS = re.compile(rf"\A\**(?:(?:Task )?(?P<id>{_ID})|Task (?P<number>\d{{1,3}}))[*.:]*\s+(?:\[\w+\]\s*)*")
_ID_OR_NUMBER = re.compile(rf"\b(?:{_ID}|\d+)\b")


class ItemReferences:
    def __init__(self, entries: Mapping[str, Entry], reader: Reader, earlier: EarlierWork) -> None:
        self._reader, self._positions = reader, _positions(entries)
        # A number that the list does not have may be that of a task in the run, or one that an item gets there.
        keys = (*earlier.titles, *entries) if earlier.last_number else ()
        self._in_run = {int(key): int(key) for key in keys if key.isdecimal()}
        ids = ((ID_AND_TAGS.match(entry.item.title), key) for key, entry in entries.items())
        self._ids: dict[str, str] = {}
        for id_, key in ((found["id"], key) for found, key in ids if found and found["id"]):
            self._ids[id_] = "" if id_ in self._ids else key  # one that is used twice means nothing

    def read(self, key: str, item: Item, text: str) -> tuple[Reading, list[int]]:
        """The item's reading, and the numbers in it that are no item."""
        own = {number: at for number, at in self._positions.items() if at != int(key) or number not in self._in_run}
        positions, unknown = self._in_run | own, dict[int, None]()
        reading = self._reader.read("", text)
        waits, blocks = list(reading.waits_for), list(reading.blocks)
        for order in orders(text):
            (waits if order.waits else blocks).append(Mention(Ref(order.number), None, order.quote))
        by_id = list(self._orders_by_id(item, text))

        def by_position(mentions: Sequence[Mention], *, is_wait: bool) -> Iterator[Mention]:
            yield from (mention for mention, each_is_wait in by_id if each_is_wait is is_wait)
            for mention in mentions:
                match mention.target:
                    case Ref(number, None) if number not in positions:
                        unknown[number] = None
                    case Ref(number, None):
                        yield replace(mention, target=Ref(positions[number]), line=item.line)
                    case target if isinstance(target, Ref) or not self._is_no_title(target):
                        yield replace(mention, line=item.line)

        waits, blocks = list(by_position(waits, is_wait=True)), list(by_position(blocks, is_wait=False))
        reading = replace(reading, waits_for=tuple(waits), blocks=tuple(blocks), between=())
        # The reader counts lines from the top of the item, and people from the top of the list.
        evidence = tuple(replace(each, line=item.line) for each in reading.file_evidence)
        return replace(reading, goal=item.title, file_evidence=evidence), list(unknown)

    def _orders_by_id(self, item: Item, text: str) -> Iterator[tuple[Mention, bool]]:
        """`after T003` is read as `after 3` is. Each comes with whether this item is the one that waits."""
        for line in text.splitlines() if self._ids else ():
            for order in orders(self._with_keys(line)):
                yield Mention(Ref(order.number), item.line, line.strip()), order.waits

    def _with_keys(self, text: str) -> str:
        return _ID_OR_NUMBER.sub(lambda found: self._ids.get(found[0]) or "x", text)

    def _is_no_title(self, name: str) -> bool:
        """As `item 2` and `T001-T003` are not."""
        return any(orders(f"after {name}")) or ("-" in name and any(orders(f"after {self._with_keys(name)}")))


def _positions(entries: Mapping[str, Entry]) -> dict[int, int]:
    """People refer to the numbers that they wrote. Where those repeat or are missing, positions count."""
    outer = {int(key): _written_number(entry.item) for key, entry in entries.items() if not entry.is_nested}
    written = {number: position for position, number in outer.items() if number is not None}
    return written if len(written) == len(outer) else {int(key): int(key) for key in entries}


def _written_number(item: Item) -> int | None:
    found = ID_AND_TAGS.match(item.title)
    return int(found["number"]) if found and found["number"] else item.lines[0].number
