"""What limits which tasks run together and in what order, and which of them the scheduler prefers."""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import inf
from typing import NamedTuple

import networkx

from parallel_issues.model.task import Task
from parallel_issues.planning.graph import chain_lengths, dependency_graph
from parallel_issues.planning.overlap import conflict_graph
from parallel_issues.planning.risk import Risks, TaskSet

_LOOKAHEAD = 32  # candidates compared for one pane


class _Urgency(NamedTuple):
    """The smallest starts first."""

    due_wave: float
    minus_chain: int
    minus_conflicts: int


class Constraints:
    """Tasks are given in merge order, and named by their position in it. A dependency cycle is a UserError."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self.risks = Risks(tasks)
        self._dependencies = dependency_graph(tasks)
        self._conflicts = conflict_graph(tasks)
        self._everyone = frozenset(range(len(tasks)))
        self._alone = frozenset(task for task in self._everyone if tasks[task].alone)
        self.closing = frozenset(task for task in self._everyone if tasks[task].closing)
        self.chain = chain_lengths(self._dependencies)
        self.needs = [self._needs(task) for task in range(len(tasks))]
        due = self._due_waves()
        self._urgency = [
            _Urgency(due[task], -self.chain[task], -self._conflict_count(task)) for task in range(len(tasks))
        ]
        self.by_urgency = sorted(
            range(len(tasks)), key=lambda task: (self._urgency[task], -round(self.risks.expected_conflicts[task], 6))
        )

    def keys(self, tasks: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.tasks[task].key for task in sorted(tasks))

    def excluded_by(self, group: TaskSet) -> TaskSet:
        """The other tasks that cannot run beside some task of the group."""
        if not group:
            return frozenset()
        if group & self._alone:
            return self._everyone - group
        return self._alone.union(networkx.node_boundary(self._conflicts, group))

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
            unavailable = running | self.excluded_by(running)
            available = (task for task in ready if task not in unavailable)
            options = []
            for rank, task in enumerate(islice(available, _LOOKAHEAD if running else 1)):
                risk = round(self.risks.with_any(task, running), 2)
                if tolerance is None:
                    options.append((self._urgency[task], risk, rank, task))
                elif risk <= tolerance or self.tasks[task].not_before:
                    options.append((self._urgency[task]._replace(minus_conflicts=0), risk, rank, task))
            if not options:
                break
            running |= {min(options)[-1]}
        return running - live

    def _needs(self, task: int) -> TaskSet:
        blockers = frozenset(self._dependencies.predecessors(task))
        return blockers | (self._everyone - self.closing) if task in self.closing else blockers

    def _conflict_count(self, task: int) -> int:
        # A task that must run alone conflicts with all, but gains nothing from an early start.
        return 0 if task in self._alone else len(self.excluded_by(frozenset({task})))

    def _due_waves(self) -> list[float]:
        """The last wave for each task that lets it, and all that wait for it, run where a person moved them."""
        due = [task.not_before or inf for task in self.tasks]
        for waiter in networkx.topological_sort(self._dependencies.reverse(copy=False)):
            for blocker in self._dependencies.predecessors(waiter):
                due[blocker] = min(due[blocker], due[waiter] - 1)
        return due
