"""The rules between a set of tasks, in the form that the scheduler searches over."""

from collections.abc import Sequence
from itertools import islice
from math import inf

from parallel_issues.model.task import Task
from parallel_issues.planning.graph import chain_lengths
from parallel_issues.planning.overlap import colliders, positions
from parallel_issues.planning.risk import Risks

_LOOKAHEAD = 32  # candidates weighed for one pane


class Board:
    """Tasks are given in merge order and named by position. A wave is an integer with a bit for each of its tasks."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self.risks = Risks(tasks)
        position = {task.key: number for number, task in enumerate(tasks)}
        everyone = (1 << len(tasks)) - 1
        alone = sum(1 << number for number, task in enumerate(tasks) if task.alone)
        self.closing = sum(1 << number for number, task in enumerate(tasks) if task.closing)

        self.needs = [
            sum(1 << position[key] for key in position.keys() & task.depends_on)
            | (everyone & ~self.closing if task.closing else 0)
            for task in tasks
        ]
        self.excludes = [
            (everyone if task.alone else others | alone) & ~(1 << number)
            for number, (task, others) in enumerate(zip(tasks, colliders(tasks), strict=True))
        ]
        chain = chain_lengths(tasks)
        self.chain = [chain[task.key] for task in tasks]
        due = self._due(position)
        # A task that must be alone collides with all, but gains nothing from an early start.
        clashes = [0 if task.alone else others.bit_count() for task, others in zip(tasks, self.excludes, strict=True)]
        self.urgency = [(due[number], -self.chain[number], -clashes[number]) for number in range(len(tasks))]
        self.order = sorted(
            range(len(tasks)), key=lambda number: (self.urgency[number], -round(self.risks.exposure[number], 6))
        )

    def keys(self, wave: int) -> tuple[str, ...]:
        return tuple(self.tasks[number].key for number in positions(wave))

    def in_order(self, waves: Sequence[int]) -> bool:
        """Whether every task comes after all that it needs."""
        done = 0
        for wave in waves:
            if any(self.needs[task] & ~done for task in positions(wave)):
                return False
            done |= wave
        return True

    def fill(self, ready: Sequence[int], slots: int, *, live: int = 0, tolerance: float | None = None) -> int:
        """Choose from `ready`, which is in `order`, what can run beside `live`.

        Without a `tolerance`, risk only decides between tasks that are equally urgent. With one, it decides between
        all that have equal chains behind them, and a pane stays empty rather than take a greater risk.
        """
        wave, depth = 0, 3 if tolerance is None else 2
        for _ in range(slots):
            running = live | wave
            fitting = (task for task in ready if not (self.excludes[task] | 1 << task) & running)
            options = [
                (self.urgency[task][:depth], risk, rank, task)
                for rank, task in enumerate(islice(fitting, _LOOKAHEAD if running else 1))
                if (risk := round(self.risks.joining(task, running), 2)) <= (tolerance or 1)
                or self.tasks[task].not_before
            ]
            if not options:
                break
            wave |= 1 << min(options)[-1]
        return wave

    def _due(self, position: dict[str, int]) -> list[float]:
        """The wave in which a task must run if it, or one that waits for it, is to be where a person put it."""
        due = [task.not_before or inf for task in self.tasks]
        for number in sorted(range(len(due)), key=self.chain.__getitem__):
            for key in position.keys() & self.tasks[number].depends_on:
                due[position[key]] = min(due[position[key]], due[number] - 1)
        return due
