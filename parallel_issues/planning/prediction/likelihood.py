"""The chance that a task changes a file: a logistic model over the signals."""

from collections.abc import Mapping
from heapq import nlargest
from math import exp, sqrt
from operator import mul

from parallel_issues.model.task import Task
from parallel_issues.paths import Claims
from parallel_issues.planning.prediction.signals import IndexedRepository, Signals, TaskSearch
from parallel_issues.structs import replace

# Fitted once, by logistic regression on past work in nine public projects, and rounded. The projects and the method are
# in references/wave-analysis-guide.md. All that is particular to a repository comes in through the signals.
_WEIGHTS = Signals(
    base=-5.8, frequency=0.3, log=3.2, similar=0.7, content=2.2, title=0.7, path=1.3, name=1.1, symbol=1.7, named=2.4,
    named_count=-0.1, mentioned=0.3, names_others=-0.9, prose=-1.0, new=3.1, length=-0.17, companion=0.6,
)  # fmt: skip
_MOST_LEADING = 6  # the likeliest files, whose companions become candidates too
_COMPANION_CHANCE = 0.1  # the most for being a companion alone: enough to choose a wave, too little to add one
_MOST_KEPT = 30
_LEAST_CHANCE = 0.01
_MOST_CHANCE = 0.99  # 1 is kept for files from a real diff
_NEAR_CERTAIN = 0.9
_MOST_PREDICTED = 3


def predict(task: Task, repository: IndexedRepository) -> Task:
    kept_out = Claims.of(task.keep_out)
    found = {
        path: max(_chance(signals), _chance_from_history(signals, repository.share(path)))
        for path, signals in _signals_by_file(task, repository).items()
    }
    found = {path: chance for path, chance in found.items() if chance >= _LEAST_CHANCE and not kept_out.covers(path)}
    kept = nlargest(_MOST_KEPT, found, key=found.__getitem__)
    certain = [path for path in kept if found[path] >= _NEAR_CERTAIN and not task.claims.covers(path)]
    return replace(
        task,
        predicted_files=(*task.predicted_files, *certain[:_MOST_PREDICTED]),
        likelihoods={path: round(min(found[path], _MOST_CHANCE), 3) for path in kept},
    )


def _signals_by_file(task: Task, repository: IndexedRepository) -> Mapping[str, Signals]:
    search = TaskSearch(task, repository)
    signals = {path: search.signals(path) for path in sorted(search.candidates)}
    chances = {path: _chance(found) for path, found in signals.items()}
    for likely in nlargest(_MOST_LEADING, chances, key=chances.__getitem__):
        for path, share in repository.companions(likely).items():
            found = signals.get(path) or search.signals(path)
            signals[path] = found._replace(companion=max(found.companion, sqrt(share * chances[likely])))
    return signals


def _chance_from_history(signals: Signals, share: float) -> float:
    """What history alone says. The model relies on words, and would miss a file that most changes touch.

    A share is cubed, so that only a large one counts. A changelog's is not, as no task says that it will edit one.
    """
    from_share = 0 if signals.names_others else share**3
    return max(from_share, signals.log, _COMPANION_CHANCE * signals.companion**2)


def _chance(signals: Signals) -> float:
    return 1 / (1 + exp(-sum(map(mul, _WEIGHTS, signals))))
