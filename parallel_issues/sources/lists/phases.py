"""The order that a list's layout gives: phase after phase, and within one, spec-kit's tasks that lack `[P]`."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.result import Certainty, Mention
from parallel_issues.reading.lists.lines import ListLine
from parallel_issues.sources.lists.entries import Entry
from parallel_issues.sources.progress import WorkStatus

_NUMBERED = re.compile(r"\W*([A-Za-z]+)[ -]?(\d{1,4}(?:\.\d{1,4})*)")
_PARALLEL = re.compile(r"\W*T\d+\w*\W+(?:\[\w+\] )*\[P\]")


def layout_order(entries: Mapping[str, Entry], running: Collection[str]) -> Iterator[tuple[str, Mention]]:
    """Each running item's key, with what it waits for. A phase with nothing to run hands on the one before it."""
    marks_parallel = any(_PARALLEL.match(entry.item.title) for entry in entries.values())
    unfinished = [key for key, entry in entries.items() if entry.phase and entry.progress is not WorkStatus.DONE]
    before: list[str] = []
    groups = groupby(unfinished, lambda key: entries[key].phase)
    for phase, keys in _by_number([(phase, list(keys)) for phase, keys in groups if phase]):
        beside: list[str] = []
        for key in (key for key in keys if key in running):
            item = entries[key].item
            for other in before:
                yield key, Mention(Ref(int(other)), phase.at, phase.raw.strip(), Certainty.LAYOUT)
            if marks_parallel and not _PARALLEL.match(item.title):
                for other in beside:
                    yield key, Mention(Ref(int(other)), item.line, f"No [P] in: {item.title}", Certainty.LAYOUT)
                beside = []
            beside.append(key)
        before = keys if beside else before + keys


def _by_number(phases: list[tuple[ListLine, list[str]]]) -> list[tuple[ListLine, list[str]]]:
    """Phases of one name go by their numbers, if no number repeats. Otherwise the document's order holds."""
    found = [label for phase, _ in phases if (label := _NUMBERED.match(phase.text))]
    numbers = [tuple(map(int, label[2].split("."))) for label in found]
    if len(set(numbers)) < len(phases) or len({label[1].lower() for label in found}) > 1:
        return phases
    return [phase for _, phase in sorted(zip(numbers, phases, strict=True))]
