"""Evidence that a task changes a file: its text, compared with the repository's names, content and history."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from math import log, log1p, sqrt
from typing import NamedTuple

from parallel_issues.model.task import Task
from parallel_issues.planning.owners import is_prose, ownable
from parallel_issues.planning.prediction.history import (
    TEST_WORDS,
    History,
    IndexedChanges,
    PastChange,
    informative_changes,
    is_test,
)
from parallel_issues.planning.prediction.terms import Corpus, is_symbol, relative, search_budget, terms
from parallel_issues.structs import Struct

_TITLE_WEIGHT = 3
_MOST_TEXT = 20_000
_MOST_SCORED = 200
_MOST_PROPOSED = 30  # files that any one signal puts forward
_MOST_FILES_OF_A_SYMBOL = 10  # a symbol in more files than this points at none
_MOST_COUNTERPARTS = 5


class Index(Struct, frozen=True):
    """The search indexes of one commit. Documents are numbered by their place in `paths`."""

    paths: tuple[str, ...]
    path_terms: Corpus
    contents: Corpus
    past: IndexedChanges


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


class IndexedRepository:
    """An index, and what is worked out from it once for all tasks."""

    def __init__(self, index: Index, earlier: Sequence[PastChange], tasks: int) -> None:
        self.index = index
        self.budget = search_budget(tasks)
        self.tree = frozenset(index.paths)
        self.history = History(index.past, IndexedChanges.of(informative_changes(earlier, self.tree)))
        self.companions = cache(self._companions)
        self._name = cache(_name_terms)
        self._rarity = cache(index.path_terms.rarity)

    def share(self, path: str) -> float:
        return self.history.shares.get(path, 0)

    def name_share(self, path: str, query: Mapping[bytes, float]) -> float:
        """How much of the file's name the query holds, rare words counting most."""
        name = self._name(path)
        if query.keys().isdisjoint(name):
            return 0
        ordered = sorted(name)
        return sum(self._rarity(term) for term in ordered if term in query) / (sum(map(self._rarity, ordered)) + 1)

    def _companions(self, path: str) -> Mapping[str, float]:
        """The files that change with this one: by history, or as a module and its test."""
        together = self.history.companions(path)
        return {**together, **{other: (1 + together.get(other, 0)) / 2 for other in self._test_counterparts(path)}}

    def _test_counterparts(self, path: str) -> list[str]:
        """The tests that are named after a module, or the modules that a test is named after."""
        corpus, subject = self.index.path_terms, self._name(path) - TEST_WORDS
        rarest = min(sorted(subject), key=corpus.frequency, default=b"")
        holders = corpus.holders(rarest) if corpus.frequency(rarest) <= _MOST_SCORED else {}
        others = (self.index.paths[number] for number in holders)
        found = [other for other in others if self._name(other) - TEST_WORDS == subject]
        counterparts = [other for other in found if is_test(other) != is_test(path)]
        return counterparts if len(counterparts) <= _MOST_COUNTERPARTS else []


class TaskSearch:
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
        self._similar = repository.history.similar(query, repository.budget)
        self._content = self._search(index.contents, query)
        self._title = self._search(index.contents, dict.fromkeys(title, _TITLE_WEIGHT))
        self._path = self._search(index.path_terms, query)
        self._symbols = self._symbol_shares()
        scores = repository.history.busiest, self._similar, self._content, self._title, self._path, self._symbols
        self.candidates = {*task.files[:_MOST_SCORED], *task.mentioned[:_MOST_SCORED]}.union(*map(_best, scores))

    def signals(self, path: str) -> Signals:
        share, named, is_log = self._repository.share(path), path in self._named, ownable(path)
        return Signals(
            base=1,
            frequency=log1p(100 * share),
            log=self._repository.history.tested_share(path) if is_log else 0,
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


def _name_terms(path: str) -> frozenset[bytes]:
    name = path.rpartition("/")[2]
    stem = name.rpartition(".")[0] or name
    return frozenset(term for term in terms(stem) if not is_symbol(term))


def _best(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_PROPOSED]
