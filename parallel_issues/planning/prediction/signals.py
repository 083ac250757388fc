"""What speaks for a task changing a file: its text, set against the repository's names, content and history."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import log, log1p, sqrt
from typing import NamedTuple

from parallel_issues.model.task import Task
from parallel_issues.planning.owners import is_prose, ownable
from parallel_issues.planning.prediction.history import TEST_WORDS, History, Past, PastChange, is_test, telling
from parallel_issues.planning.prediction.terms import Corpus, is_symbol, relative, search_budget, terms
from parallel_issues.structs import Struct

_TITLE_WEIGHT = 3
_MOST_TEXT = 20_000
_MOST_SCORED = 200
_MOST_PROPOSED = 30  # files that any one signal puts forward
_MOST_HOLDERS = 10  # a symbol in more files than this points at none
_MOST_NAMESAKES = 5


class Index(Struct, frozen=True):
    """A commit as prediction sees it. Documents are numbered by their place in `paths`."""

    paths: tuple[str, ...]
    path_terms: Corpus
    contents: Corpus
    past: Past


class Signals(NamedTuple):
    """Of one task and one file. The same shape holds the weights."""

    base: float
    often: float  # its share of recent changes
    log: float  # a changelog's share of the changes that come with a test
    alike: float  # its share of changes with similar words
    content: float  # BM25 of the task's text in the file
    headline: float  # the same, for the title alone
    path: float  # BM25 in its path
    name: float  # how much of its name the text holds
    symbol: float  # its share of the rare symbols in the text
    named: float
    named_among: float  # how many files are named with it
    mentioned: float
    passed_over: float  # the task names other files
    prose: float
    new: float
    length: float  # of the text, since a long one matches more by chance
    companion: float = 0  # it tends to change with a likely file, or is its test


class IndexedRepository:
    """An index, and what is worked out from it once for all tasks."""

    def __init__(self, index: Index, earlier: Sequence[PastChange], tasks: int) -> None:
        self.index = index
        self.budget = search_budget(tasks)
        self.tree = frozenset(index.paths)
        self.history = History(index.past, Past.of(telling(earlier, self.tree)))
        self._names: dict[str, frozenset[bytes]] = {}
        self._rarities: dict[str, dict[bytes, float]] = {}
        self._companions: dict[str, dict[str, float]] = {}

    def companions(self, path: str) -> Mapping[str, float]:
        """The files that go with this one: by history, or as a module and its test."""
        if path not in self._companions:
            together = self.history.companions(path)
            twins = {twin: (1 + together.get(twin, 0)) / 2 for twin in self._twins(path)}
            self._companions[path] = {**together, **twins}
        return self._companions[path]

    def share(self, path: str) -> float:
        return self.history.shares.get(path, 0)

    def name(self, path: str) -> frozenset[bytes]:
        if path not in self._names:
            name = path.rpartition("/")[2]
            stem = name.rpartition(".")[0] or name
            self._names[path] = frozenset(term for term in terms(stem) if not is_symbol(term))
        return self._names[path]

    def name_share(self, path: str, query: Mapping[bytes, float]) -> float:
        """How much of the file's name the query holds, rare words counting most."""
        name = self.name(path)
        if query.keys().isdisjoint(name):
            return 0
        if path not in self._rarities:
            self._rarities[path] = {term: self.index.path_terms.rarity(term) for term in sorted(name)}
        rarities = self._rarities[path]
        return sum([rarity for term, rarity in rarities.items() if term in query]) / (sum(rarities.values()) + 1)

    def _twins(self, path: str) -> list[str]:
        corpus, subject = self.index.path_terms, self.name(path) - TEST_WORDS
        rarest = min(sorted(subject), key=corpus.frequency, default=b"")
        holders = corpus.holders(rarest) if corpus.frequency(rarest) <= _MOST_SCORED else {}
        others = (self.index.paths[number] for number in holders)
        found = [other for other in others if self.name(other) - TEST_WORDS == subject]
        twins = [other for other in found if is_test(other) != is_test(path)]
        return twins if len(twins) <= _MOST_NAMESAKES else []


class Match:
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
        self._alike = repository.history.alike(query, repository.budget)
        self._content = self._search(index.contents, query)
        self._headline = self._search(index.contents, dict.fromkeys(title, _TITLE_WEIGHT))
        self._path = self._search(index.path_terms, query)
        self._symbols = self._symbol_shares()
        found = self._alike, self._content, self._headline, self._path, self._symbols
        self.candidates = {
            *task.files[:_MOST_SCORED],
            *task.mentioned[:_MOST_SCORED],
            *_best(repository.history.busiest),
        }
        self.candidates.update(*map(_best, found))

    def signals(self, path: str) -> Signals:
        share, named, is_log = self._repository.share(path), path in self._named, ownable(path)
        return Signals(
            base=1,
            often=log1p(100 * share),
            log=self._repository.history.custom(path) if is_log else 0,
            alike=log1p(50 * self._alike.get(path, 0)),
            content=self._content.get(path, 0),
            headline=self._headline.get(path, 0),
            path=self._path.get(path, 0),
            name=self._repository.name_share(path, self._query),
            symbol=sqrt(self._symbols.get(path, 0)),
            named=named,
            named_among=log(len(self._named)) if named else 0,
            mentioned=path in self._mentioned,
            passed_over=bool(self._named) and not named,
            prose=is_prose(path) and not named,
            new=path not in self._repository.tree,
            length=self._length,
        )

    def _search(self, corpus: Corpus, query: Mapping[bytes, float]) -> dict[str, float]:
        found = relative(corpus.search(query, self._repository.budget), _MOST_SCORED)
        return {self._index.paths[number]: score for number, score in found.items()}

    def _symbol_shares(self) -> dict[str, float]:
        """Each symbol votes for the files that hold it, most for the one that holds it most."""
        votes: dict[str, float] = defaultdict(float)
        for term, weight in self._query.items():
            if is_symbol(term) and self._index.contents.frequency(term) <= _MOST_HOLDERS:
                holders = {number: held**3 for number, held in self._index.contents.holders(term).items()}
                for number, held in holders.items():
                    votes[self._index.paths[number]] += min(weight, _TITLE_WEIGHT) * held / sum(holders.values())
        total = sum(votes.values()) + 1
        return {path: vote / total for path, vote in votes.items()}


def _best(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_PROPOSED]  # faster than a heap at this size
