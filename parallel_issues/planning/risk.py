"""How likely tasks are to collide in files that they have not claimed, and what a plan is then expected to cost."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from math import ceil, prod, sqrt

from parallel_issues.model.task import Task
from parallel_issues.planning.graph import TaskSet
from parallel_issues.structs import replace

_CLAIMED = 0.8  # the chance that a task changes a file that it claims, where nothing better is known
_NEGLIGIBLE = 0.002  # of the likeliest count of reruns
# Texts that are more alike than usual add a chance of a common file: this much for each unit of cosine, up to a limit.
_USUAL_SIMILARITY, _CHANCE_BY_SIMILARITY, _MOST_BY_SIMILARITY = 0.02, 1.5, 0.4


class Risks:
    """Tasks are given in merge order, and named by their position in it."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        files_of = [chances(task) for task in tasks]

        @cache
        def between(one: int, other: int) -> float:
            """The chance that the two change a common file."""
            by_files = collision_chance(files_of[one], files_of[other])
            return by_files + (1 - by_files) * chance_by_keywords(tasks[one], tasks[other])

        self.between = between
        self._rerun_counts = cache(self._count_reruns)
        load: dict[str, float] = defaultdict(float)  # how many tasks are expected to change each file
        for files in files_of:
            for path, chance in files.items():
                load[path] += chance
        busiest = max(load.values(), default=0)
        # Each task that changes the busiest file needs a wave of its own. The estimate is on the low side, because
        # a missing wave is added after a rerun, while a needless one is never removed.
        self.least_waves = busiest - sqrt(max(busiest * (1 - busiest / (len(tasks) or 1)), 0)) / 3
        self.expected_conflicts = [
            sum(chance * (load[path] - chance) for path, chance in files.items()) for files in files_of
        ]

    def with_any(self, task: int, wave: TaskSet) -> float:
        """The chance that the task collides with any in the wave."""
        return 1.0 - prod(1 - self.between(task, other) for other in sorted(wave))

    def reruns(self, wave: TaskSet) -> list[float]:
        """Each task's chance of a rerun. Only an earlier task that itself goes on can cause one."""
        no_rerun: dict[int, float] = {}
        for task in sorted(wave):
            no_rerun[task] = prod(1 - chance * self.between(other, task) for other, chance in no_rerun.items())
        return [1.0 - chance for chance in no_rerun.values()]

    def cost(self, waves: Sequence[TaskSet], panes: int) -> float:
        """Expected waves times expected agent runs, so that time and money count alike.

        A rerun takes a spare pane in a later wave if there is one, and else lengthens the run. However the waves are
        divided, the run takes at least `least_waves`.
        """
        backlog, runs = [1.0], 0.0  # the chance of each number of reruns that have found no pane yet
        for wave in waves:
            distribution, size = self._rerun_counts(wave), len(wave)
            runs += size + sum(count * chance for count, chance in enumerate(distribution))
            spare = panes - size
            backlog = _convolve([sum(backlog[: spare + 1]), *backlog[spare + 1 :]], distribution)
        extra = sum(ceil(count / panes) * chance for count, chance in enumerate(backlog)) / sum(backlog)
        return max(len(waves) + extra, self.least_waves) * runs

    def _count_reruns(self, wave: TaskSet) -> list[float]:
        """The chance of each number of reruns."""
        distribution = [1.0]
        for chance in self.reruns(wave):
            distribution = _convolve(distribution, [1 - chance, chance])
        return distribution


def chances(task: Task) -> Mapping[str, float]:
    """For each file that the task claims or is likely to change, the chance that it does."""
    return {**dict.fromkeys(task.claims.files, _CLAIMED), **task.likelihoods}


def collision_chance(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    # Sorted, so that rounding is the same in every process.
    return 1.0 - prod(1 - one[path] * other[path] for path in sorted(one.keys() & other.keys()))


def chance_by_keywords(one: Task, other: Task) -> float:
    """The chance of a common file that comes from similar texts alone. Tasks that both name their files have none."""
    if one.names_files and other.names_files:
        return 0
    shared = sorted(one.keywords.keys() & other.keywords.keys())
    similarity = sum(one.keywords[word] * other.keywords[word] for word in shared)
    return min(max(similarity - _USUAL_SIMILARITY, 0) * _CHANCE_BY_SIMILARITY, _MOST_BY_SIMILARITY)


def with_observed_files(queued: Sequence[Task], seen: Sequence[tuple[Task, tuple[str, ...]]]) -> list[Task]:
    """Make a file likelier for everyone when this run's tasks have changed it more often than was predicted."""
    attempts = {task.key: (task, files) for task, files in reversed(seen) if files}.values()  # each task's first
    predicted = [chances(task) for task, _ in attempts]
    increases = {}
    for path, count in Counter(path for _, files in attempts for path in files).items():
        unpredicted = count - sum(files.get(path, 0) for files in predicted)
        # Every task changes some file that was not predicted, so the first time counts for nothing.
        if unpredicted > 1:
            increases[path] = (unpredicted - 1) / (unpredicted + len(predicted) - count)

    def updated(task: Task) -> Task:
        from_real_diff = task.files and all(task.likelihoods.get(path) == 1 for path in task.files)
        if from_real_diff or task.closing:
            return task
        known = chances(task)
        raised = {path: 1 - (1 - known.get(path, 0)) * (1 - chance) for path, chance in increases.items()}
        return replace(task, likelihoods={**task.likelihoods, **raised})

    return list(map(updated, queued))


def _convolve(one: Sequence[float], other: Sequence[float]) -> list[float]:
    """The distribution of the sum of two counts, without its negligible tail."""
    total = [0.0] * (len(one) + len(other) - 1)
    for count, chance in enumerate(one):
        for more, also in enumerate(other, count):
            total[more] += chance * also
    while len(total) > 1 and total[-1] < _NEGLIGIBLE * max(total):
        tail = total.pop()
        total[-1] += tail
    return total
