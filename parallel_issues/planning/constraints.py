"""What limits which tasks run together and in what order, and which of them the scheduler prefers."""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import inf

from parallel_issues.model.task import Task
from parallel_issues.planning.graph import ConflictGraph, TaskSet, chain_lengths, dependency_graph
from parallel_issues.planning.risk import Risks

_LOOKAHEAD = 32  # candidates compared for one pane


def _declared_conflicts(tasks: Sequence[Task]) -> dict[int, set[int]]:
    """By position, and both ways round."""
    position = {task.key: number for number, task in enumerate(tasks)}
    found: dict[int, set[int]] = {}
    for one, task in enumerate(tasks):
        for other in (position[key] for key in task.conflicts_with if key in position):
            found.setdefault(one, set()).add(other)
            found.setdefault(other, set()).add(one)
    return found


class Constraints:
    """Tasks are given in merge order, and named by their position in it. A dependency cycle is a UserError."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self.risks = Risks(tasks)
        self._conflict_graph = ConflictGraph(tasks)
        positions = range(len(tasks))
        self._everyone = frozenset(positions)
        self._alone = frozenset(task for task in positions if tasks[task].alone)
        self._declared = _declared_conflicts(tasks)
        self.closing = frozenset(task for task in positions if tasks[task].closing)

        dependencies = dependency_graph(tasks)
        self.chain = chain_lengths(dependencies)
        self.needs = [set(dependencies.predecessors(task)) for task in positions]
        for task in self.closing:
            self.needs[task] |= self._everyone - self.closing

        # The last wave for each task that lets it, and all that wait for it, run where a person moved them.
        due = [task.not_before or inf for task in tasks]
        for waiter in sorted(positions, key=self.chain.__getitem__):  # each before its blockers
            for blocker in dependencies.predecessors(waiter):
                due[blocker] = min(due[blocker], due[waiter] - 1)
        self._urgency = [(due[task], -self.chain[task]) for task in positions]  # the smallest starts first
        # A task that must run alone conflicts with all, but gains nothing from an early start.
        self._conflicts = [0 if task in self._alone else len(self.excluded_by(task)) for task in positions]
        likely = [round(conflicts, 6) for conflicts in self.risks.expected_conflicts]
        self.by_urgency = sorted(
            positions, key=lambda task: (self._urgency[task], -self._conflicts[task], -likely[task])
        )

    def keys(self, tasks: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.tasks[task].key for task in sorted(tasks))

    def excluded_by(self, *group: int) -> TaskSet:
        """The other tasks that cannot run beside one of these."""
        if not group:
            return frozenset()
        if self._alone.intersection(group):
            return self._everyone.difference(group)
        colliding = self._alone | self._conflict_graph.colliding_with(*group)
        if not self._declared:
            return colliding
        return colliding | {other for task in group for other in self._declared.get(task, ()) if other not in group}

    def in_order(self, waves: Sequence[TaskSet]) -> bool:
        """Whether every task comes after all that it needs."""
        done: set[int] = set()
        for wave in waves:
            if not all(self.needs[task] <= done for task in wave):
                return False
            done |= wave
        return True

    def fill(
        self, ready: Sequence[int], slots: int, *, live: TaskSet = frozenset(), tolerance: float | None = None
    ) -> TaskSet:
        """Choose from `ready`, which is sorted by urgency, up to `slots` tasks that can run beside `live`.

        Without a `tolerance`, risk only decides between tasks that are equally urgent. With one, risk counts for more
        than the number of conflicts, and a pane stays empty rather than take a risk above the tolerance.
        """
        running = live
        for _ in range(slots):
            unavailable = running | self.excluded_by(*running)
            available = (task for task in ready if task not in unavailable)
            options = []
            for rank, task in enumerate(islice(available, _LOOKAHEAD if running else 1)):
                risk = round(self.risks.with_any(task, running), 2)
                if tolerance is None:
                    options.append((self._urgency[task], -self._conflicts[task], risk, rank, task))
                elif risk <= tolerance or self.tasks[task].not_before:
                    options.append((self._urgency[task], 0, risk, rank, task))
            if not options:
                break
            running |= {min(options)[-1]}
        return running - live
