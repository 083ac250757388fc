"""Turns what the texts say into dependencies between tasks, for every source."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import networkx

from parallel_issues.model.issue import IssueState, Ref
from parallel_issues.model.task import Batch, Evidence, Skipped, SkipReason, Task
from parallel_issues.planning.graph import blocked_by
from parallel_issues.planning.names import name_among
from parallel_issues.reading.issues.result import Edge, Guess, Mention, Reading, Target
from parallel_issues.reading.issues.titles import TitleIndex
from parallel_issues.reading.kinds import Classification
from parallel_issues.reading.visible import without_invisible_characters
from parallel_issues.structs import Struct, replace
from parallel_issues.text import label, listing, one_line


class External(Struct, frozen=True):
    """An issue, file or item outside the batch, for which a task may wait."""

    title: str
    state: IssueState | None  # whatever waits for an open one is skipped; a dropped or unknown one gives a warning
    note: str = ""  # ends the sentence "..., which"


def task_from(key: str, title: str, reading: Reading, classified: Classification) -> Task:
    """A task without its dependencies, which `link` adds."""
    return Task(
        key=key,
        title=one_line(without_invisible_characters(title), 256),
        kind=classified.kind,
        risk=classified.risk,
        files=reading.files,
        patterns=reading.patterns,
        complexity=reading.complexity,
        priority=reading.priority,
        body=reading.body,
        goal=reading.goal,
        criteria=reading.criteria,
        keep_out=reading.keep_out,
        mentioned=reading.mentioned,
        requested_files=reading.requested_files,
        estimate=reading.estimate,
        file_evidence=reading.file_evidence,
        doubts=reading.doubts,
    )


def key_of(ref: Ref) -> str:
    return f"{ref.repo.lower()}#{ref.number}" if ref.repo else str(ref.number)


def local(ref: Ref, ours: str | None) -> Ref:
    """The reference without its repository, if that is ours. The reader may not know its name where an export does."""
    return Ref(ref.number) if ref.repo and ours and ref.repo.lower() == ours.lower() else ref


def link(
    batch: Batch,
    readings: Mapping[str, Reading],
    externals: Mapping[str, External],
    groups: Mapping[str, Sequence[str]] = {},
    absent: str = "was not found",
) -> Batch:
    """Give the batch's tasks their dependencies, and skip those that wait for something open outside it.

    `readings` may also hold texts that are no task, such as an epic's. `groups` gives each epic's children. `absent`
    is the note for a number that is neither a task nor external. A name that matches nothing may be mere prose.
    """
    linker = _Linker(batch, defaultdict(lambda: External("", None, absent), externals), groups)
    for key, reading in readings.items():
        for mention in reading.waits_for:
            linker.add(key, linker.key_of(mention.target, key, mention.line), key, mention)
        for mention in reading.blocks:
            linker.add(linker.key_of(mention.target, key, mention.line), key, key, mention)
        for edge in reading.between:
            waiter, blocker = (linker.key_of(target, key, edge.line) for target in (edge.waiter, edge.blocker))
            linker.add(waiter, blocker, key, edge)
    return linker.result()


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


class _Linker:
    def __init__(self, batch: Batch, externals: Mapping[str, External], groups: Mapping[str, Sequence[str]]) -> None:
        self._batch, self._externals = batch, externals
        self._tasks = {task.key: task for task in batch.tasks}
        self._titles = {key: external.title for key, external in externals.items()}
        self._titles |= {task.key: task.title for task in batch.tasks}
        self._evidence: dict[str, dict[str, Evidence]] = defaultdict(dict)
        self._blockers: dict[str, dict[str, str]] = defaultdict(dict)
        self._doubts: dict[str, list[str]] = defaultdict(list)
        self._warnings = list(batch.warnings)
        self._below: dict[str, dict[str, None]] = defaultdict(dict)  # each epic's descendants, nearest first
        graph: networkx.DiGraph[str] = networkx.DiGraph(dict(groups))
        for key in groups:
            self._below[key] = dict.fromkeys(child for _, child in networkx.bfs_edges(graph, key))

    def key_of(self, target: Target, source: str, line: int | None) -> str | None:
        """The key that the text of `source` means. A name that means none, or several, is noted as a doubt."""
        if isinstance(target, Ref):
            return key_of(local(target, self._batch.repo))
        found = self._names.find(target)
        found = tuple(key for key in found if key != source) or found
        if len(found) == 1:
            return found[0]
        if not found and isinstance(target, Guess):
            return None
        meaning = f"could mean {listing(name_among(self._tasks, key) for key in found)}" if found else "matches no task"
        place = f"Line {line}" if line else "The text"
        doubt = f'{place} names "{one_line(target, 80)}" in a dependency, which {meaning}, so it sets no order.'
        self._doubts[source].append(doubt)
        if found and any(key in self._tasks for key in (source, *found)):
            self._warnings.append(f"{name_among(self._tasks, source)}: {doubt}")
        return None

    def add(self, waiter: str | None, blocker: str | None, source: str, stated: Mention | Edge) -> None:
        if waiter is None or blocker is None or waiter == blocker or waiter in self._below[blocker]:
            return
        members = self._waiting_tasks(waiter, blocker)
        for key in self._awaited(blocker) if members else ():
            if key not in self._tasks:
                self._wait_outside(waiter, key)
                continue
            for member in members - {key}:
                found_in = None if source == member else source
                evidence = Evidence(key, stated.quote, stated.line, found_in, self._titles[key])
                self._evidence[member].setdefault(key, evidence)

    def result(self) -> Batch:
        tasks, blocked = [], []
        for key, task in self._tasks.items():
            evidence, doubts = self._evidence[key], tuple(dict.fromkeys((*task.doubts, *self._doubts[key])))
            task = replace(task, depends_on=tuple(evidence), dependency_evidence=tuple(evidence.values()))
            tasks.append(replace(task, doubts=doubts))
            if blockers := "; and for ".join(self._blockers[key].values()):
                blocked.append(Skipped(key, SkipReason.DEP_BLOCKED, f"It waits for {blockers}.", task.title))
        return skip(replace(self._batch, tasks=tuple(tasks), warnings=tuple(dict.fromkeys(self._warnings))), blocked)

    def _waiting_tasks(self, waiter: str, blocker: str) -> set[str]:
        """The task itself or, for an epic that is not closed and does not hold the blocker, its tasks."""
        if waiter in self._tasks:
            return {waiter}
        is_closed = waiter in self._titles and self._externals[waiter].state is not IssueState.OPEN
        return set() if is_closed or blocker in self._below[waiter] else self._tasks.keys() & self._below[waiter]

    def _awaited(self, key: str) -> list[str]:
        """What a dependency on `key` waits for: the children, if it is an open epic with tasks in the run."""
        below = self._below[key]
        has_tasks = not self._tasks.keys().isdisjoint(below)
        if key in self._tasks or not has_tasks or self._externals[key].state is IssueState.COMPLETED:
            return [key]
        return [child for child in below if child in self._tasks or not self._below[child]]

    def _wait_outside(self, waiter: str, key: str) -> None:
        external = self._externals[key]
        phrase = f"{_with_title(key, external.title)}, which {external.note}"
        if waiter not in self._tasks:
            if external.state is IssueState.OPEN:
                warning = f"The epic {label(waiter)} waits for {phrase}. Its tasks are planned without it."
                self._warnings.append(warning)
        elif external.state is IssueState.OPEN:
            self._blockers[waiter][key] = phrase
        elif external.state is not IssueState.COMPLETED:
            self._warnings.append(f"{name_among(self._tasks, waiter)} waits for {phrase}. It is planned without it.")
            self._doubts[waiter].append(f"It waits for {phrase}.")

    @cached_property
    def _names(self) -> TitleIndex:
        return TitleIndex(self._titles)
