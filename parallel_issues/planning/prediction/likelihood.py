"""The chance that a task changes a file: a logistic model over the signals."""

from collections.abc import Mapping
from heapq import nlargest
from math import exp, sqrt
from operator import mul

from parallel_issues.model.task import Task
from parallel_issues.paths import Claims
from parallel_issues.planning.prediction.signals import IndexedRepository, Match, Signals
from parallel_issues.structs import replace

# Fitted once, by logistic regression on past work in nine public projects, and rounded. The projects and the method are
# in references/wave-analysis-guide.md. All that is particular to a repository comes in through the signals.
WEIGHTS = Signals(
    base=-5.8, often=0.3, log=3.2, alike=0.7, content=2.2, headline=0.7, path=1.3, name=1.1, symbol=1.7, named=2.4,
    named_among=-0.1, mentioned=0.3, passed_over=-0.9, prose=-1.0, new=3.1, length=-0.17, companion=0.6,
)  # fmt: skip
_LEADS = 6  # likely files whose companions are weighed
_HINT = 0.1  # the most that being a companion gives by itself: enough to choose a wave, too little to add one
_MOST_KEPT = 30
_FAINTEST = 0.01
_SUREST = 0.99  # 1 is kept for files from a real diff
_NEAR_CERTAIN = 0.9
_MOST_PREDICTED = 3


def predict(task: Task, repository: IndexedRepository) -> Task:
    barred = Claims.of(task.keep_out)
    found = {
        path: max(_chance(signals), _floor(signals, repository.share(path)))
        for path, signals in weigh(task, repository).items()
    }
    found = {path: chance for path, chance in found.items() if chance >= _FAINTEST and not barred.covers(path)}
    kept = nlargest(_MOST_KEPT, found, key=found.__getitem__)
    certain = [path for path in kept if found[path] >= _NEAR_CERTAIN and not task.claims.covers(path)]
    return replace(
        task,
        predicted_files=(*task.predicted_files, *certain[:_MOST_PREDICTED]),
        likelihoods={path: round(min(found[path], _SUREST), 3) for path in kept},
    )


def weigh(task: Task, repository: IndexedRepository) -> Mapping[str, Signals]:
    match = Match(task, repository)
    signals = {path: match.signals(path) for path in sorted(match.candidates)}
    chances = {path: _chance(found) for path, found in signals.items()}
    for lead in nlargest(_LEADS, chances, key=chances.__getitem__):
        for path, share in repository.companions(lead).items():
            found = signals.get(path) or match.signals(path)
            signals[path] = found._replace(companion=max(found.companion, sqrt(share * chances[lead])))
    return signals


def _floor(signals: Signals, share: float) -> float:
    """What history alone says. The model leans on words, and would miss a habit that the text gives no sign of.

    A share is cubed, so that only a strong habit counts. A changelog's is not, as no task says that it will edit one.
    """
    habit = 0 if signals.passed_over else share**3
    return max(habit, signals.log, _HINT * signals.companion**2)


def _chance(signals: Signals) -> float:
    return 1 / (1 + exp(-sum(map(mul, WEIGHTS, signals))))
