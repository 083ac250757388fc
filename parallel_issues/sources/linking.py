"""Turns what the texts say into dependencies between tasks, for every source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property

import networkx

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import Batch, Evidence, Skipped, SkipReason, Task
from parallel_issues.planning.graph import blocked_by
from parallel_issues.planning.names import name_among
from parallel_issues.reading.issues.result import Edge, Guess, Reading, Target
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.reading.visible import without_invisible_characters
from parallel_issues.structs import Struct, replace
from parallel_issues.text import label, listing, one_line


class ExternalState(StrEnum):
    MET = "met"
    OPEN = "open"  # whatever waits for it is skipped
    UNCERTAIN = "doubtful"  # whatever waits for it runs, with a warning


class External(Struct, frozen=True):
    """An issue, file or item outside the batch, for which a task may wait."""

    title: str
    state: ExternalState
    note: str = "is open and not in this run"  # ends the sentence "..., which"


_NOT_FOUND = External("", ExternalState.UNCERTAIN, "was not found")


def task_from(key: str, title: str, reading: Reading) -> Task:
    """A task without its dependencies, which `link` adds."""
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
        mentioned=reading.mentioned,
        estimate=reading.estimate,
        file_evidence=reading.file_evidence,
        doubts=reading.doubts,
    )


def key_of(ref: Ref) -> str:
    return f"{ref.repo.lower()}#{ref.number}" if ref.repo else str(ref.number)


def link(
    batch: Batch,
    readings: Mapping[str, Reading],
    externals: Mapping[str, External] = {},
    groups: Mapping[str, Sequence[str]] = {},
    *,
    unknown: External = _NOT_FOUND,
) -> Batch:
    """Give the batch's tasks their dependencies, and skip those that wait for something open outside it.

    `readings` may also hold texts that are no task, such as an epic's. `groups` gives each container's children.
    `unknown` stands for a number that is neither a task nor among `externals`. A name that matches nothing is only a
    doubt, as it may be mere prose.
    """
    linker = _Linker(batch, externals, groups, unknown)
    for key, reading in readings.items():
        for edge in edges(key, reading):
            linker.add(key, edge)
    return linker.result()


def edges(key: str, reading: Reading) -> Iterator[Edge]:
    """Every order that a text states, with `key` state for the text's own task."""
    yield from (Edge(_ExactKey(key), mention.target, mention.line, mention.quote) for mention in reading.waits_for)
    yield from (Edge(mention.target, _ExactKey(key), mention.line, mention.quote) for mention in reading.blocks)
    yield from reading.between


def skip(batch: Batch, skipped: Iterable[Skipped]) -> Batch:
    """Take tasks out of a linked batch, and with them, as `dep-blocked`, all that wait for them."""
    out = {entry.key: entry for entry in skipped}
    titles = {task.key: task.title for task in batch.tasks}
    for key, blocker in blocked_by(batch.tasks, out).items():
        detail = f"It waits for {_with_title(blocker, out[blocker].title)}, which is skipped as {out[blocker].reason}."
        out[key] = Skipped(key, SkipReason.DEP_BLOCKED, detail, titles[key])
    tasks = tuple(task for task in batch.tasks if task.key not in out)
    return replace(batch, tasks=tasks, skipped=(*batch.skipped, *out.values()))


def not_ready(task: Task) -> Skipped:
    """The skip entry under `--all-ready` for a task that waits for another."""
    blockers = listing(_with_title(evidence.subject, evidence.title) for evidence in task.dependency_evidence)
    detail = f"It waits for {blockers}, and --all-ready takes only what can start now."
    return Skipped(task.key, SkipReason.DEP_BLOCKED, detail, task.title)


def _with_title(key: str, title: str) -> str:
    return f"{label(key)} ({one_line(title, 80)})" if title.strip() else label(key)


class _ExactKey(str):
    """A task's key, as opposed to a name that has to be matched against titles."""


class _Linker:
    def __init__(
        self, batch: Batch, externals: Mapping[str, External], groups: Mapping[str, Sequence[str]], unknown: External
    ) -> None:
        self._batch, self._externals, self._unknown = batch, externals, unknown
        self._groups: networkx.DiGraph[str] = networkx.DiGraph(dict(groups))
        self._tasks = {task.key: task for task in batch.tasks}
        self._titles = {key: external.title for key, external in externals.items()} | {
            t.key: t.title for t in batch.tasks
        }
        self._evidence: dict[str, dict[str, Evidence]] = {key: {} for key in self._tasks}
        self._doubts: dict[str, list[str]] = {key: [] for key in self._tasks}
        self._blockers: dict[str, dict[str, str]] = {}
        self._warnings: list[str] = []
        self._descendants_of: dict[str, dict[str, None]] = {}

    def add(self, source: str, edge: Edge) -> None:
        waiter, blocker = (
            self._key_of_target(edge.waiter, source, edge),
            self._key_of_target(edge.blocker, source, edge),
        )
        if waiter is None or blocker is None or waiter == blocker or waiter in self._descendants(blocker):
            return
        if waiter in self._tasks:
            for key in self._expand_epic(blocker):
                self._add_dependency(waiter, key, source, edge)
        elif blocker not in self._descendants(waiter):
            self._add_for_epic(waiter, blocker, source, edge)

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

    def _add_dependency(self, waiter: str, blocker: str, source: str, edge: Edge) -> None:
        if blocker == waiter:
            return
        if blocker in self._tasks:
            found_in = None if source == waiter else source
            evidence = Evidence(blocker, edge.quote, edge.line, found_in, self._titles[blocker])
            self._evidence[waiter].setdefault(blocker, evidence)
            return
        external = self._externals.get(blocker, self._unknown)
        phrase = f"{_with_title(blocker, external.title)}, which {external.note}"
        if external.state is ExternalState.OPEN:
            self._blockers.setdefault(waiter, {})[blocker] = phrase
        elif external.state is ExternalState.UNCERTAIN:
            self._warnings.append(f"{name_among(self._tasks, waiter)} waits for {phrase}. It is planned without it.")
            self._doubts[waiter].append(f"It waits for {phrase}.")

    def _add_for_epic(self, group: str, blocker: str, source: str, edge: Edge) -> None:
        """Make an epic's tasks wait for what the epic waits for. A blocker outside the run only gives a warning."""
        members = [key for key in self._descendants(group) if key in self._tasks]
        if not members or (group in self._externals and self._externals[group].state is not ExternalState.OPEN):
            return
        for key in self._expand_epic(blocker):
            if key in self._tasks:
                for member in members:
                    self._add_dependency(member, key, source, edge)
            elif (external := self._externals.get(key)) and external.state is ExternalState.OPEN:
                self._warnings.append(
                    f"The epic {label(group)} waits for {_with_title(key, external.title)}, which {external.note}. "
                    "Its tasks are planned without it."
                )

    def _expand_epic(self, key: str) -> list[str]:
        """What a dependency on `key` waits for: the children, if it is an open epic with tasks in the run."""
        if key in self._tasks or self._externals.get(key, self._unknown).state is ExternalState.MET:
            return [key]
        below = self._descendants(key)
        if self._tasks.keys().isdisjoint(below):
            return [key]
        return [child for child in below if child in self._tasks or not self._groups.out_degree(child)]

    def _descendants(self, key: str) -> Mapping[str, None]:
        """Everything below a group, nearest first."""
        if key not in self._descendants_of:
            below = networkx.bfs_edges(self._groups, key) if key in self._groups else ()
            self._descendants_of[key] = dict.fromkeys(child for _, child in below)
        return self._descendants_of[key]

    @cached_property
    def _names(self) -> TitleIndex:
        return TitleIndex(self._titles)

    def _key_of_target(self, target: Target, source: str, edge: Edge) -> str | None:
        if isinstance(target, Ref):
            return key_of(target)
        if isinstance(target, _ExactKey):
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
