"""Turns what the texts say into dependencies between tasks, for every source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

import networkx

from parallel_issues.model.issue import IssueState, Ref
from parallel_issues.model.task import Batch, Evidence, Skipped, SkipReason, Task
from parallel_issues.planning.graph import blocked_by
from parallel_issues.planning.inferred import not_waiting, without_inferred_on
from parallel_issues.planning.names import name_among
from parallel_issues.reading.issues.result import Certainty, Guess, Mention, Reading, Target
from parallel_issues.reading.issues.titles import TitleIndex, has_plan_id
from parallel_issues.reading.kinds import Classification
from parallel_issues.reading.visible import without_invisible_characters
from parallel_issues.structs import Struct, replace
from parallel_issues.text import label, listing, one_line


class External(Struct, frozen=True):
    """An issue, file or item outside the batch, for which a task may wait."""

    title: str
    state: IssueState | None  # whatever waits for an open one is skipped; a dropped or unknown one gives a warning
    note: str = ""  # ends the sentence "..., which"


class _KeyedLink(Struct, frozen=True):
    waiter: str
    blocker: str
    source: str  # whose text gives it
    line: int | None
    quote: str
    certainty: Certainty

    @property
    def inferred(self) -> bool:
        return self.certainty is not Certainty.STATED

    def evidence(self, waiter: str, blocker: str, title: str) -> Evidence:
        found_in, strength = None if self.source == waiter else self.source, self.certainty if self.inferred else 0
        return Evidence(blocker, self.quote, self.line, found_in, title, self.inferred, int(strength))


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
    """Give the batch's tasks their dependencies, and skip those stated to wait for something open outside it.

    `readings` may also hold texts that are no task, such as an epic's. `groups` gives each epic's children. `absent`
    is the note for a number that is neither a task nor external. A name that matches nothing may be mere prose.
    """
    linker = _Linker(batch, defaultdict(lambda: External("", None, absent), externals), groups)
    tasks = {task.key for task in batch.tasks}
    retracted = {(key, key_of(local(ref, batch.repo))) for key, each in readings.items() for ref in each.retracted}
    for key, reading in readings.items():
        for found in _through_absent(list(linker.links(key, reading)), tasks):
            # A native link has no line, and stands until it is removed on the forge.
            if found.line is None or (found.waiter, found.blocker) not in retracted:
                linker.add(found)
    return linker.result()


def skip(batch: Batch, skipped: Iterable[Skipped]) -> Batch:
    """Take tasks out of a linked batch, and with them, as `dep-blocked`, all that are stated to wait for them."""
    out = {entry.key: entry for entry in skipped}
    titles = {task.key: task.title for task in batch.tasks}
    for key, blocker in blocked_by(batch.tasks, out).items():
        detail = f"It waits for {_with_title(blocker, out[blocker].title)}, which is skipped as {out[blocker].reason}."
        out[key] = Skipped(key, SkipReason.DEP_BLOCKED, detail, titles[key])
    tasks, dropped = without_inferred_on([task for task in batch.tasks if task.key not in out], out, batch.tasks)
    return replace(batch, tasks=tasks, skipped=(*batch.skipped, *out.values()), warnings=(*batch.warnings, *dropped))


def not_ready(task: Task) -> Skipped:
    """The skip entry under `--all-ready` for a task that is stated to wait for another."""
    blockers = listing(_with_title(each.subject, each.title) for each in task.dependency_evidence if not each.inferred)
    detail = f"It waits for {blockers}, and --all-ready takes only what can start now."
    return Skipped(task.key, SkipReason.DEP_BLOCKED, detail, task.title)


def _through_absent(links: Sequence[_KeyedLink], tasks: set[str]) -> Iterator[_KeyedLink]:
    """The links of one text, and those that keep its order where a step is not in the run: phase 3 after phase 1."""
    yield from links
    inferred = [each for each in links if each.inferred]
    graph: networkx.DiGraph[str] = networkx.DiGraph((e.waiter, e.blocker) for e in inferred if e.waiter not in tasks)
    beyond = cache(lambda key: sorted(tasks & networkx.descendants(graph, key)))
    for each in inferred:
        if each.waiter in tasks and each.blocker in graph and each.blocker not in tasks:
            yield from (replace(each, blocker=key) for key in beyond(each.blocker))


def _with_title(key: str, title: str) -> str:
    return f"{label(key)} ({one_line(title, 80)})" if title.strip() else label(key)


class _Linker:
    def __init__(self, batch: Batch, externals: Mapping[str, External], groups: Mapping[str, Sequence[str]]) -> None:
        self._batch, self._externals = batch, externals
        self._tasks = {task.key: task for task in batch.tasks}
        self._titles = {key: external.title for key, external in externals.items()}
        self._titles |= {**batch.earlier.titles, **{task.key: task.title for task in batch.tasks}}
        self._evidence: dict[str, dict[str, Evidence]] = defaultdict(dict)
        self._blockers: dict[str, dict[str, str]] = defaultdict(dict)
        self._doubts: dict[str, list[str]] = defaultdict(list)
        self._warnings = list(batch.warnings)
        self._unheeded: dict[tuple[str, str], str] = {}  # warnings for inferred links that lead out of the run
        self._below: dict[str, dict[str, None]] = defaultdict(dict)  # each epic's descendants, nearest first
        graph: networkx.DiGraph[str] = networkx.DiGraph(dict[str, Iterable[str]](groups))
        for key in groups:
            self._below[key] = dict.fromkeys(child for _, child in networkx.bfs_edges(graph, key))

    def links(self, source: str, reading: Reading) -> Iterator[_KeyedLink]:
        def between(waiter: Target | None, blocker: Target | None, said: Mention) -> Iterator[_KeyedLink]:
            ends = (self._key_of(target, source, said.line) for target in (waiter, blocker))
            (first, second), exact = zip(*ends, strict=True)
            if first is not None and second is not None:
                certainty = said.certainty if all(exact) else Certainty.TITLE
                yield _KeyedLink(first, second, source, said.line, said.quote, certainty)

        for mention in reading.waits_for:
            yield from between(None, mention.target, mention)
        for mention in reading.blocks:
            yield from between(mention.target, None, mention)
        for edge in reading.between:
            yield from between(edge.waiter, edge.target, edge)

    def _key_of(self, target: Target | None, source: str, line: int | None) -> tuple[str | None, bool]:
        """The key that the text of `source` means, and whether that is certain. With none or several, a doubt."""
        if target is None:
            return source, True
        if isinstance(target, Ref):
            return key_of(local(target, self._batch.repo)), True
        found, is_exact = self._names.match(target)
        # An id that the task shares with another, as E3 of E3-T5 and E3-T6, names their group and not the other.
        others = found if has_plan_id(target) else tuple(key for key in found if key != source) or found
        if len(others) == 1:
            return others[0], is_exact and others == found and not isinstance(target, Guess)
        if not found and isinstance(target, Guess):
            return None, False
        meaning = (
            f"could mean {listing(name_among(self._tasks, key) for key in others)}" if found else "matches no task"
        )
        place = f"Line {line}" if line else "The text"
        doubt = f'{place} names "{one_line(target, 80)}" in a dependency, which {meaning}, so it sets no order.'
        self._doubts[source].append(doubt)
        if (found or has_plan_id(target)) and any(key in self._tasks for key in (source, *found)):
            self._warnings.append(f"{name_among(self._tasks, source)}: {doubt}")
        return None, False

    def add(self, found: _KeyedLink) -> None:
        if found.waiter == found.blocker or found.waiter in self._below[found.blocker]:
            return
        earlier = self._batch.earlier
        if found.waiter in earlier.titles and found.waiter not in self._tasks:
            if found.blocker in self._tasks and found.waiter not in earlier.landed:
                name = name_among(self._tasks, found.blocker)
                self._warnings.append(f"{label(found.waiter)} is in the run already, so it does not wait for {name}.")
            return
        members = self._waiting_tasks(found.waiter, found.blocker)
        for key in self._awaited(found.blocker) if members else ():
            if key in earlier.landed:
                continue
            if key not in self._tasks and key not in earlier.titles:
                self._wait_outside(found, key)
                continue
            for member in members - {key}:
                evidence = found.evidence(member, key, self._titles[key])
                known = self._evidence[member].setdefault(key, evidence)
                if known.inferred and found.certainty > known.strength:
                    self._evidence[member][key] = evidence

    def result(self) -> Batch:
        tasks, blocked = [], []
        for key, task in self._tasks.items():
            evidence, doubts = self._evidence[key], tuple(dict.fromkeys((*task.doubts, *self._doubts[key])))
            task = replace(task, depends_on=tuple(evidence), dependency_evidence=tuple(evidence.values()))
            tasks.append(replace(task, doubts=doubts))
            if blockers := "; and for ".join(self._blockers[key].values()):
                blocked.append(Skipped(key, SkipReason.DEP_BLOCKED, f"It waits for {blockers}.", task.title))
        self._warnings += [warning for (key, _), warning in self._unheeded.items() if not self._blockers[key]]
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

    def _wait_outside(self, found: _KeyedLink, key: str) -> None:
        waiter, external = found.waiter, self._externals[key]
        phrase = f"{_with_title(key, external.title)}, which {external.note}"
        if waiter not in self._tasks:
            if external.state is IssueState.OPEN:
                warning = f"The epic {label(waiter)} waits for {phrase}. Its tasks are planned without it."
                self._warnings.append(warning)
        elif found.inferred:
            if external.state is not IssueState.COMPLETED:
                evidence = found.evidence(waiter, key, external.title)
                self._unheeded[waiter, key] = not_waiting(waiter, evidence, f"that one {external.note}", self._tasks)
        elif external.state is IssueState.OPEN:
            self._blockers[waiter][key] = phrase
        elif external.state is not IssueState.COMPLETED:
            self._warnings.append(f"{name_among(self._tasks, waiter)} waits for {phrase}. It is planned without it.")
            self._doubts[waiter].append(f"It waits for {phrase}.")

    @cached_property
    def _names(self) -> TitleIndex:
        return TitleIndex(self._titles)
