"""How likely tasks are to collide in files that they have not claimed, and what a plan is then expected to cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil, sqrt

from parallel_issues.model.task import Task
from parallel_issues.planning.overlap import positions
from parallel_issues.structs import replace

_CLAIMED = 0.8  # the chance that a task changes a file that it claims, where nothing better is known
_DOUBT = 2  # attempts' worth of trust in the prediction, against what a run then shows
_NEGLIGIBLE = 0.002


class Risks:
    """Tasks are given in merge order and named by position. A wave is an integer with a bit for each of its tasks."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._chances = [chances(task) for task in tasks]
        self._pairs: dict[tuple[int, int], float] = {}
        self._spreads: dict[int, list[float]] = {}
        load: dict[str, float] = defaultdict(float)
        for files in self._chances:
            for path, chance in files.items():
                load[path] += chance
        busiest = max(load.values(), default=0)
        # A wave too many is never won back, while one too few is mended after a rerun. So the estimate leans low.
        self.busiest = busiest - sqrt(max(busiest * (1 - busiest / (len(tasks) or 1)), 0)) / 3
        self.exposure = [  # about how many others each task will collide with
            sum(chance * (load[path] - chance) for path, chance in files.items()) for files in self._chances
        ]

    def pair(self, one: int, other: int) -> float:
        key = (one, other) if one < other else (other, one)
        if key not in self._pairs:
            self._pairs[key] = collision_chance(self._chances[one], self._chances[other])
        return self._pairs[key]

    def joining(self, task: int, wave: int) -> float:
        """The chance that the task collides with any in the wave."""
        clear = 1.0
        for other in positions(wave):
            clear *= 1 - self.pair(task, other)
        return 1 - clear

    def reruns(self, wave: int) -> list[float]:
        """Each task's chance of a rerun. Only an earlier task that itself goes on can cause one."""
        going_on: dict[int, float] = {}
        for task in positions(wave):
            clear = 1.0
            for other, goes_on in going_on.items():
                clear *= 1 - goes_on * self.pair(other, task)
            going_on[task] = clear
        return [1 - clear for clear in going_on.values()]

    def cost(self, waves: Sequence[int], panes: int) -> float:
        """Expected waves times expected agent runs: time and money, neither traded cheaply for the other.

        A rerun takes a spare pane in a later wave if there is one, and else lengthens the run. However the waves are
        cut, the run needs one for each task that changes the busiest file, so that many cost nothing.
        """
        backlog, runs = [1.0], 0.0  # the chance of each number of reruns that have found no pane yet
        for wave in waves:
            spread, size = self._spread(wave), wave.bit_count()
            runs += size + sum(count * chance for count, chance in enumerate(spread))
            spare = panes - size
            backlog = _added([sum(backlog[: spare + 1]), *backlog[spare + 1 :]], spread)
        extra = sum(ceil(count / panes) * chance for count, chance in enumerate(backlog)) / sum(backlog)
        return max(len(waves) + extra, self.busiest) * runs

    def _spread(self, wave: int) -> list[float]:
        """The chance of each number of reruns."""
        if wave not in self._spreads:
            spread = [1.0]
            for chance in self.reruns(wave):
                spread = _added(spread, [1 - chance, chance])
            self._spreads[wave] = spread
        return self._spreads[wave]


def chances(task: Task) -> Mapping[str, float]:
    return {**dict.fromkeys(task.claims.files, _CLAIMED), **task.likelihoods}


def collision_chance(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    clear = 1.0
    for path in sorted(one.keys() & other.keys()):  # in order, so that rounding is the same in every process
        clear *= 1 - one[path] * other[path]
    return 1 - clear


def learn(queued: Sequence[Task], seen: Sequence[tuple[Task, tuple[str, ...]]]) -> list[Task]:
    """Make a file likelier for everyone when this run's tasks have changed it more often than was foreseen."""
    attempts = {task.key: (task, files) for task, files in reversed(seen) if files}.values()  # each task's first
    foreseen = [chances(task) for task, _ in attempts]
    surprises = {}
    for path, count in Counter(path for _, files in attempts for path in files).items():
        # Every task changes some file that nobody foresaw, so once is no pattern.
        unforeseen = count - sum(files.get(path, 0) for files in foreseen)
        if count > 1 and unforeseen > 0:
            surprises[path] = unforeseen / (unforeseen + len(foreseen) - count + _DOUBT)
    return [task if _is_exact(task) else _raised(task, surprises.items()) for task in queued]


def _is_exact(task: Task) -> bool:
    """Whether its files come from a real diff."""
    return task.closing or (bool(task.files) and all(task.likelihoods.get(path) == 1 for path in task.files))


def _raised(task: Task, surprises: Iterable[tuple[str, float]]) -> Task:
    known = chances(task)
    raised = {path: 1 - (1 - known.get(path, 0)) * (1 - chance) for path, chance in surprises}
    return replace(task, likelihoods={**task.likelihoods, **raised}) if raised else task


def _added(one: Sequence[float], other: Sequence[float]) -> list[float]:
    """The distribution of the sum of two counts, without its negligible tail."""
    total = [0.0] * (len(one) + len(other) - 1)
    for count, chance in enumerate(one):
        for more, also in enumerate(other, count):
            total[more] += chance * also
    while len(total) > 1 and total[-1] < _NEGLIGIBLE * max(total):
        tail = total.pop()
        total[-1] += tail
    return total
