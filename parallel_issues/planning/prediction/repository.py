"""What a repository's names, content and history say about its files, worked out once for all tasks."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from heapq import nlargest

from parallel_issues.planning.prediction.terms import Corpus, is_symbol, relative, search_budget, terms
from parallel_issues.structs import Struct

_TEST_WORDS = frozenset({b"test", b"spec"})
_MOST_FILES = 40  # a wider change, such as a reformatting, says nothing of any one file
_USUAL_MESSAGE = 40  # terms
_HALF_LIFE, _TESTED_HALF_LIFE = 100, 40  # changes
_RECENT = 100  # changes
_MOST_BUSY = 40  # files
_ONE_FILE_WEIGHT = 0.25  # the weight of a change to one file: more often a version bump or a typo than a task
_MOST_SIMILAR = 20
_MOST_NAMESAKES = 200  # files with one word in their paths; a commoner word leads to no test
_MOST_COUNTERPARTS = 5
_PRIOR_CHANGES = 4  # changes that count against every share, so that a short history proves little


class PastChange(Struct, frozen=True):
    message: str
    files: tuple[str, ...]


def informative_changes(changes: Iterable[PastChange], tree: Container[str]) -> list[PastChange]:
    """The changes, given newest first, as far as they concern files that still exist, without the very wide ones."""
    kept = []
    successors: dict[str, str | None] = {}  # of the files that are gone
    for change in changes:
        if removed := [path for path in change.files if path not in tree and path not in successors]:
            later = (path if path in tree else successors.get(path) for path in change.files)
            successors |= _successors(removed, filter(None, later))
        files = dict.fromkeys(filter(None, (successors.get(path, path) for path in change.files)))
        if 0 < len(files) <= _MOST_FILES:
            kept.append(PastChange(change.message, tuple(files)))
    return kept


def _successors(removed: Iterable[str], others: Iterable[str]) -> dict[str, str | None]:
    """A file lives on in the one other file of its last change that has its name, in any folder and with any ending.

    git's search for renames would need the content of every old version, which a partial clone lacks.
    """
    namesakes = defaultdict(list)
    for path in others:
        namesakes[_stem(path)].append(path)
    return {path: found[0] if len(found := namesakes[_stem(path)]) == 1 else None for path in removed}


def hub_shares(changes: Sequence[Sequence[str]]) -> dict[str, float]:
    """The files that are in many of the recent changes, each with its share of them, the greatest first."""
    recent = changes[:_RECENT]
    counts = Counter(path for files in recent for path in files).most_common()
    return {path: count / len(recent) for path, count in counts if count > _PRIOR_CHANGES and count * 10 >= len(recent)}


class IndexedChanges(Struct, frozen=True):
    """Changes, newest first, with a search index of their messages."""

    files: tuple[tuple[str, ...], ...]
    messages: Corpus

    @classmethod
    def of(cls, changes: Sequence[PastChange]) -> "IndexedChanges":
        messages = Corpus.of(enumerate(terms(change.message) for change in changes), _USUAL_MESSAGE)
        return cls(tuple(change.files for change in changes), messages)


class Index(Struct, frozen=True):
    """The search indexes of one commit. Documents are numbered by their place in `paths`."""

    paths: tuple[str, ...]
    path_terms: Corpus
    contents: Corpus
    past: IndexedChanges


class IndexedRepository:
    """`earlier` holds the tasks that this tool has run. They count as similar changes, beside the commits."""

    def __init__(self, index: Index, earlier: Sequence[PastChange], batch_size: int) -> None:
        self.index = index
        self.budget = search_budget(batch_size)
        self.tree = frozenset(index.paths)
        self.companions = cache(self._companions)
        self._name = cache(_name_terms)
        self._earlier = IndexedChanges.of(informative_changes(earlier, self.tree))
        self._changes_to: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for files in index.past.files:
            for path in files:
                self._changes_to[path].append(files)
        counts, total = _recent_counts(index.past.files, _HALF_LIFE)
        self._shares = {path: count / (total + _PRIOR_CHANGES) for path, count in counts.items()}
        self.busiest = {path: self._shares[path] for path in nlargest(_MOST_BUSY, counts, key=counts.__getitem__)}
        tested = filter(is_tested, index.past.files)
        self._tested_counts, self._tested_total = _recent_counts(tested, _TESTED_HALF_LIFE)

    def tested_share(self, path: str) -> float:
        """The file's share of the changes that come with a test. Some changelogs are only edited for a release."""
        count = self._tested_counts.get(path, 0) + _PRIOR_CHANGES * self._shares.get(path, 0)
        return count / (self._tested_total + _PRIOR_CHANGES)

    def similar(self, query: Mapping[bytes, float]) -> dict[str, float]:
        """Each file's share of the commits and earlier tasks that are most like the query, or of all if none is."""
        found = defaultdict(float, self.busiest)
        total = 1.0
        for changes in self.index.past, self._earlier:
            for number, similarity in relative(changes.messages.search(query, self.budget), _MOST_SIMILAR).items():
                total += similarity**3
                for path in changes.files[number]:
                    found[path] += similarity**3
        return {path: weight / total for path, weight in found.items()}

    def name_share(self, path: str, query: Mapping[bytes, float]) -> float:
        """How much of the file's name the query holds, rare words counting most."""
        name = self._name(path)
        if query.keys().isdisjoint(name):
            return 0
        rarities = {term: self.index.path_terms.rarity(term) for term in sorted(name)}
        return sum(rarity for term, rarity in rarities.items() if term in query) / (sum(rarities.values()) + 1)

    def _companions(self, path: str) -> Mapping[str, float]:
        """The files that change with this one most, each with its share of this one's changes. Its test gets more."""
        changes = self._changes_to.get(path, [])[: 2 * _MOST_SIMILAR]
        counts = Counter(other for files in changes for other in files if other != path).most_common(_MOST_SIMILAR // 2)
        shares = {other: count / (len(changes) + _PRIOR_CHANGES) for other, count in counts}
        return shares | {other: (1 + shares.get(other, 0)) / 2 for other in self._test_counterparts(path)}

    def _test_counterparts(self, path: str) -> list[str]:
        """The tests that are named after a module, or the modules that a test is named after."""
        corpus, subject = self.index.path_terms, self._name(path) - _TEST_WORDS
        rarest = min(sorted(subject), key=corpus.frequency, default=b"")
        holders = corpus.holders(rarest) if corpus.frequency(rarest) <= _MOST_NAMESAKES else {}
        others = (self.index.paths[number] for number in holders)
        found = [other for other in others if self._name(other) - _TEST_WORDS == subject]
        counterparts = [other for other in found if is_test(other) != is_test(path)]
        return counterparts if len(counterparts) <= _MOST_COUNTERPARTS else []


def _recent_counts(changes: Iterable[Sequence[str]], half_life: int) -> tuple[dict[str, float], float]:
    """How many changes hold each file, and how many there are. They come newest first, and age discounts."""
    counts: dict[str, float] = defaultdict(float)
    total = 0.0
    for age, files in enumerate(changes):
        weight = 0.5 ** (age / half_life) * (1 if len(files) > 1 else _ONE_FILE_WEIGHT)
        total += weight
        for path in files:
            counts[path] += weight
    return counts, total


def is_tested(files: Sequence[str]) -> bool:
    """Whether a change holds both a test and something else."""
    return len(set(map(is_test, files))) == 2


@lru_cache(maxsize=1 << 14)
def is_test(path: str) -> bool:
    return not _TEST_WORDS.isdisjoint(terms(path))


def _stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def _name_terms(path: str) -> frozenset[bytes]:
    return frozenset(term for term in terms(_stem(path)) if not is_symbol(term))
