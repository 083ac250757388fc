"""The order that a list's layout gives: phase after phase, and within one, spec-kit's tasks that lack `[P]`."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.result import Certainty, Mention
from parallel_issues.sources.lists.entries import Entry
from parallel_issues.sources.progress import WorkStatus

_PARALLEL = re.compile(r"\W*T\d+\w*\W+(?:\[\w+\] )*\[P\]")


def layout_order(entries: Mapping[str, Entry], running: Collection[str]) -> Iterator[tuple[str, Mention]]:
    """Each running item's key, with what it waits for. A phase with nothing to run hands on the one before it."""
    marks_parallel = any(_PARALLEL.match(entry.item.title) for entry in entries.values())
    unfinished = [key for key, entry in entries.items() if entry.phase and entry.progress is not WorkStatus.DONE]
    before: list[str] = []
    for phase, group in groupby(unfinished, lambda key: entries[key].phase):
        keys, beside = list(group), list[str]()
        assert phase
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
