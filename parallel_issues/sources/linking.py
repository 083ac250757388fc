"""From what each text says to tasks that know what they wait for. The same for every source."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import Batch, Evidence, Skipped, SkipReason, Task
from parallel_issues.planning.graph import blocked_by
from parallel_issues.planning.names import name_among
from parallel_issues.reading.issues.result import Edge, Guess, Reading, Target
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.reading.visible import without_invisible_characters
from parallel_issues.structs import Struct, replace
from parallel_issues.text import label, listing, one_line


class Standing(StrEnum):
    MET = "met"
    OPEN = "open"  # whatever waits for it is skipped
    DOUBTFUL = "doubtful"  # whatever waits for it runs, with a warning


class Other(Struct, frozen=True):
    """Something that is no task of the batch, but that one may wait for."""

    title: str
    standing: Standing
    note: str = "is open and not in this run"  # ends the sentence "..., which"


_NOT_FOUND = Other("", Standing.DOUBTFUL, "was not found")


def task_from(key: str, title: str, reading: Reading) -> Task:
    """All that a text says of its own task. `link` adds the dependencies."""
    return Task(
        key=key,
        title=one_line(without_invisible_characters(title), 256),
        files=reading.files,
        patterns=reading.patterns,
        complexity=reading.complexity,
        priority=reading.priority,
        body=reading.body,
        goal=reading.goal,
        criteria=reading.criteria,
        keep_out=reading.keep_out,
        mentioned=tuple(dict.fromkeys(hint.path for hint in reading.mentioned)),
        estimate=reading.estimate,
        file_evidence=reading.file_evidence,
        doubts=reading.doubts,
    )


def key_of(ref: Ref) -> str:
    return f"{ref.repo.lower()}#{ref.number}" if ref.repo else str(ref.number)


def link(
    batch: Batch,
    readings: Mapping[str, Reading],
    others: Mapping[str, Other] = {},
    groups: Mapping[str, Sequence[str]] = {},
    *,
    unknown: Other = _NOT_FOUND,
) -> Batch:
    """Give the batch's tasks their dependencies, and skip those that wait for something open outside it.

    `readings` may also hold texts that are no task, such as an epic's. `groups` gives each container's children.
    `unknown` stands for a number that is neither a task nor among `others`. A name that matches nothing is only a
    doubt, as it may be mere prose.
    """
    linker = _Linker(batch, others, groups, unknown)
    for key, reading in readings.items():
        for edge in edges(key, reading):
            linker.add(key, edge)
    return linker.result()


def edges(key: str, reading: Reading) -> Iterator[Edge]:
    """Every order that a text states, with `key` standing for the text's own task."""
    yield from (Edge(_Own(key), mention.target, mention.line, mention.quote) for mention in reading.waits_for)
    yield from (Edge(mention.target, _Own(key), mention.line, mention.quote) for mention in reading.blocks)
    yield from reading.between


def skip(batch: Batch, skipped: Iterable[Skipped]) -> Batch:
    """Take tasks out of a linked batch, and with them, as `dep-blocked`, all that wait for them."""
    out = {entry.key: entry for entry in skipped}
    titles = {task.key: task.title for task in batch.tasks}
    for key, blocker in blocked_by(batch.tasks, out).items():
        detail = f"It waits for {_titled(blocker, out[blocker].title)}, which is skipped as {out[blocker].reason}."
        out[key] = Skipped(key, SkipReason.DEP_BLOCKED, detail, titles[key])
    tasks = tuple(task for task in batch.tasks if task.key not in out)
    return replace(batch, tasks=tasks, skipped=(*batch.skipped, *out.values()))


def not_ready(task: Task) -> Skipped:
    """What `--all-ready` makes of a linked task that waits for another."""
    blockers = listing(_titled(evidence.subject, evidence.title) for evidence in task.dependency_evidence)
    detail = f"It waits for {blockers}, and --all-ready takes only what can start now."
    return Skipped(task.key, SkipReason.DEP_BLOCKED, detail, task.title)


def _titled(key: str, title: str) -> str:
    return f"{label(key)} ({one_line(title, 80)})" if title.strip() else label(key)


class _Own(str):
    """A key, which unlike a name needs no matching."""


class _Linker:
    def __init__(
        self, batch: Batch, others: Mapping[str, Other], groups: Mapping[str, Sequence[str]], unknown: Other
    ) -> None:
        self._batch, self._others, self._groups, self._unknown = batch, others, groups, unknown
        self._tasks = {task.key: task for task in batch.tasks}
        self._titles = {key: other.title for key, other in others.items()} | {t.key: t.title for t in batch.tasks}
        self._evidence: dict[str, dict[str, Evidence]] = {key: {} for key in self._tasks}
        self._doubts: dict[str, list[str]] = {key: [] for key in self._tasks}
        self._blockers: dict[str, dict[str, str]] = {}
        self._warnings: list[str] = []
        self._below: dict[str, dict[str, None]] = {}

    def add(self, source: str, edge: Edge) -> None:
        waiter, blocker = self._find(edge.waiter, source, edge), self._find(edge.blocker, source, edge)
        if waiter is None or blocker is None or waiter == blocker or waiter in self._descendants(blocker):
            return
        if waiter in self._tasks:
            for key in self._stands_for(blocker):
                self._wait(waiter, key, source, edge)
        elif blocker not in self._descendants(waiter):
            self._order_group(waiter, blocker, source, edge)

    def result(self) -> Batch:
        tasks = tuple(
            replace(
                task,
                depends_on=tuple(dict.fromkeys((*task.depends_on, *self._evidence[key]))),
                dependency_evidence=(*task.dependency_evidence, *self._evidence[key].values()),
                doubts=tuple(dict.fromkeys((*task.doubts, *self._doubts[key]))),
            )
            for key, task in self._tasks.items()
        )
        warnings = tuple(dict.fromkeys((*self._batch.warnings, *self._warnings)))
        blocked = [
            Skipped(key, SkipReason.DEP_BLOCKED, f"It waits for {'; and for '.join(found.values())}.", task.title)
            for key, task in self._tasks.items()
            if (found := self._blockers.get(key))
        ]
        return skip(replace(self._batch, tasks=tasks, warnings=warnings), blocked)

    def _wait(self, waiter: str, blocker: str, source: str, edge: Edge) -> None:
        if blocker == waiter:
            return
        if blocker in self._tasks:
            found_in = None if source == waiter else source
            evidence = Evidence(blocker, edge.quote, edge.line, found_in, self._titles[blocker])
            self._evidence[waiter].setdefault(blocker, evidence)
            return
        other = self._others.get(blocker, self._unknown)
        phrase = f"{_titled(blocker, other.title)}, which {other.note}"
        if other.standing is Standing.OPEN:
            self._blockers.setdefault(waiter, {})[blocker] = phrase
        elif other.standing is Standing.DOUBTFUL:
            self._warnings.append(f"{name_among(self._tasks, waiter)} waits for {phrase}. It is planned without it.")
            self._doubts[waiter].append(f"It waits for {phrase}.")

    def _order_group(self, group: str, blocker: str, source: str, edge: Edge) -> None:
        """An epic that waits passes the order on to its tasks. What is outside the run only earns a warning."""
        members = [key for key in self._descendants(group) if key in self._tasks]
        if not members or (group in self._others and self._others[group].standing is not Standing.OPEN):
            return
        for key in self._stands_for(blocker):
            if key in self._tasks:
                for member in members:
                    self._wait(member, key, source, edge)
            elif (other := self._others.get(key)) and other.standing is Standing.OPEN:
                self._warnings.append(
                    f"The epic {label(group)} waits for {_titled(key, other.title)}, which {other.note}. "
                    "Its tasks are planned without it."
                )

    def _stands_for(self, key: str) -> list[str]:
        """An open epic whose tasks are in the run is done when they are."""
        if key in self._tasks or self._others.get(key, self._unknown).standing is Standing.MET:
            return [key]
        below = self._descendants(key)
        if self._tasks.keys().isdisjoint(below):
            return [key]
        return [child for child in below if child in self._tasks or not self._groups.get(child)]

    def _descendants(self, key: str) -> Mapping[str, None]:
        if key not in self._below:
            found: dict[str, None] = {}
            pending = deque(self._groups.get(key, ()))
            while pending:
                if (child := pending.popleft()) not in found and child != key:
                    found[child] = None
                    pending.extend(self._groups.get(child, ()))
            self._below[key] = found
        return self._below[key]

    @cached_property
    def _names(self) -> TitleIndex:
        return TitleIndex(self._titles)

    def _find(self, target: Target, source: str, edge: Edge) -> str | None:
        if isinstance(target, Ref):
            return key_of(target)
        if isinstance(target, _Own):
            return str(target)
        found = self._names.find(target)
        found = tuple(key for key in found if key != source) or found
        if len(found) == 1:
            return found[0]
        if not found and isinstance(target, Guess):
            return None
        meaning = f"could mean {listing(name_among(self._tasks, key) for key in found)}" if found else "matches no task"
        place = f"Line {edge.line}" if edge.line else "The text"
        doubt = f'{place} names "{one_line(target, 80)}" in a dependency, which {meaning}, so it sets no order.'
        if source in self._tasks:
            self._doubts[source].append(doubt)
        if found and (source in self._tasks or not self._tasks.keys().isdisjoint(found)):
            self._warnings.append(f"{name_among(self._tasks, source)}: {doubt}")
        return None
