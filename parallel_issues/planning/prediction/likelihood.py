"""The chance that a task changes a file: a logistic model over signals from the task's text and the repository."""

from collections import defaultdict
from collections.abc import Mapping
from heapq import nlargest
from math import exp, log, log1p, sqrt
from operator import mul
from typing import NamedTuple

from parallel_issues.model.task import Task
from parallel_issues.paths import Claims
from parallel_issues.planning.owners import is_prose, ownable
from parallel_issues.planning.prediction.repository import IndexedRepository
from parallel_issues.planning.prediction.terms import Corpus, is_symbol, relative, terms
from parallel_issues.structs import replace


class Signals(NamedTuple):
    """The model's inputs for one task and one file. Its weights have the same fields."""

    base: float
    frequency: float  # its share of recent changes
    log: float  # a changelog's share of the changes that come with a test
    similar: float  # its share of changes with similar words
    content: float  # BM25 of the task's text in the file
    title: float  # the same, for the title alone
    path: float  # BM25 in its path
    name: float  # how much of its name the text holds
    symbol: float  # its share of the rare symbols in the text
    named: float
    named_count: float  # how many files are named with it
    mentioned: float
    names_others: float  # the task names files, but not this one
    prose: float
    new: float
    length: float  # of the text, since a long one matches more by chance
    companion: float = 0  # it tends to change with a likely file, or is its test


# Fitted once, by logistic regression on past work in nine public projects, and rounded. The projects and the method are
# in references/wave-analysis-guide.md. All that is particular to a repository comes in through the signals.
_WEIGHTS = Signals(
    base=-5.8, frequency=0.3, log=3.2, similar=0.7, content=2.2, title=0.7, path=1.3, name=1.1, symbol=1.7, named=2.4,
    named_count=-0.1, mentioned=0.3, names_others=-0.9, prose=-1.0, new=3.1, length=-0.17, companion=0.6,
)  # fmt: skip
_TITLE_WEIGHT = 3
_MOST_TEXT = 20_000
_MOST_SCORED = 200
_MOST_PROPOSED = 30  # files that any one signal puts forward
_MOST_FILES_OF_A_SYMBOL = 10  # a symbol in more files than this points at none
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
        path: max(_chance(signals), _chance_from_history(signals, repository.shares.get(path, 0)))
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
    search = _TaskSearch(task, repository)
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


class _TaskSearch:
    """One task's text, looked up in a repository."""

    def __init__(self, task: Task, repository: IndexedRepository) -> None:
        self._repository = repository
        index = self._index = repository.index
        title, body = terms(task.title), terms(task.body[:_MOST_TEXT])
        query = self._query = {term: 1 + log(count) for term, count in body.items()}
        for term in title:
            query[term] = query.get(term, 0) + _TITLE_WEIGHT
        self._length = log1p(max(len(body), 20))
        self._named, self._mentioned = frozenset(task.files), frozenset(task.mentioned)
        self._similar = repository.similar(query)
        self._content = self._search(index.contents, query)
        self._title = self._search(index.contents, dict.fromkeys(title, _TITLE_WEIGHT))
        self._path = self._search(index.path_terms, query)
        self._symbols = self._symbol_shares()
        self.candidates = {*task.files[:_MOST_SCORED], *task.mentioned[:_MOST_SCORED]}
        for scores in repository.busiest, self._similar, self._content, self._title, self._path, self._symbols:
            self.candidates.update(nlargest(_MOST_PROPOSED, scores, key=scores.__getitem__))

    def signals(self, path: str) -> Signals:
        share, named, is_log = self._repository.shares.get(path, 0), path in self._named, ownable(path)
        return Signals(
            base=1,
            frequency=log1p(100 * share),
            log=self._repository.tested_share(path) if is_log else 0,
            similar=log1p(50 * self._similar.get(path, 0)),
            content=self._content.get(path, 0),
            title=self._title.get(path, 0),
            path=self._path.get(path, 0),
            name=self._repository.name_share(path, self._query),
            symbol=sqrt(self._symbols.get(path, 0)),
            named=named,
            named_count=log(len(self._named)) if named else 0,
            mentioned=path in self._mentioned,
            names_others=bool(self._named) and not named,
            prose=is_prose(path) and not named,
            new=path not in self._repository.tree,
            length=self._length,
        )

    def _search(self, corpus: Corpus, query: Mapping[bytes, float]) -> dict[str, float]:
        found = relative(corpus.search(query, self._repository.budget), _MOST_SCORED)
        return {self._index.paths[number]: score for number, score in found.items()}

    def _symbol_shares(self) -> dict[str, float]:
        """Each file's share of the text's rare symbols, by how often it holds them."""
        weights: dict[str, float] = defaultdict(float)
        for term, weight in self._query.items():
            if is_symbol(term) and self._index.contents.frequency(term) <= _MOST_FILES_OF_A_SYMBOL:
                holders = {number: held**3 for number, held in self._index.contents.holders(term).items()}
                for number, held in holders.items():
                    weights[self._index.paths[number]] += min(weight, _TITLE_WEIGHT) * held / sum(holders.values())
        total = sum(weights.values()) + 1
        return {path: weight / total for path, weight in weights.items()}
