"""What a repository's past changes say: which files change often, which together, and which after what words."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from heapq import nlargest

from parallel_issues.planning.prediction.terms import Corpus, relative, terms
from parallel_issues.structs import Struct

TEST_WORDS = frozenset({b"test", b"spec"})
_MOST_FILES = 40  # a wider change, such as a reformatting, says nothing of any one file
_USUAL_MESSAGE = 40  # terms
_HALF_LIFE = 100  # changes
_RECENT = 100  # changes
_MOST_BUSY = 40  # files
_ONE_FILE_WEIGHT = 0.25  # the weight of a change to one file: more often a version bump or a typo than a task
_MOST_SIMILAR = 20
_PRIOR_CHANGES = 4  # changes that count against every share, so that a short history proves little


class PastChange(Struct, frozen=True):
    message: str
    files: tuple[str, ...]


def is_test(path: str) -> bool:
    return not TEST_WORDS.isdisjoint(terms(path))


def informative_changes(changes: Iterable[PastChange], tree: Container[str]) -> list[PastChange]:
    """The changes as far as they concern files that still exist, without the very wide ones."""
    kept = (PastChange(change.message, tuple(path for path in change.files if path in tree)) for change in changes)
    return [change for change in kept if 0 < len(change.files) <= _MOST_FILES]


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


class History:
    """The commits, and the tasks that this tool has run before."""

    def __init__(self, commits: IndexedChanges, earlier: IndexedChanges) -> None:
        self._sources = commits, earlier
        self._changes_to: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        self.tested_share = cache(self._tested_share)
        recent = (files for changes in self._sources for files in changes.files[:_RECENT])
        self._tested = [files for files in recent if any(map(is_test, files))]
        weights: dict[str, float] = defaultdict(float)
        total = 0.0
        for changes in earlier, commits:
            for age, files in enumerate(changes.files):
                weight = 0.5 ** (age / _HALF_LIFE) * (1 if len(files) > 1 else _ONE_FILE_WEIGHT)
                total += weight
                for path in files:
                    weights[path] += weight
                    self._changes_to[path].append(files)
        self.shares = {path: weight / (total + _PRIOR_CHANGES) for path, weight in weights.items()}
        self.busiest = {path: self.shares[path] for path in nlargest(_MOST_BUSY, weights, key=weights.__getitem__)}

    def _tested_share(self, path: str) -> float:
        """The file's share of the changes that come with a test. Some changelogs are only edited for a release."""
        count = sum(path in files for files in self._tested)
        return (count + _PRIOR_CHANGES * self.shares.get(path, 0)) / (len(self._tested) + _PRIOR_CHANGES)

    def similar(self, query: Mapping[bytes, float], budget: int) -> dict[str, float]:
        """Each file's share of the changes whose words are most like the query, or of all if none is."""
        found = defaultdict(float, self.busiest)
        total = 1.0
        for changes in self._sources:
            for number, similarity in relative(changes.messages.search(query, budget), _MOST_SIMILAR).items():
                total += similarity**3
                for path in changes.files[number]:
                    found[path] += similarity**3
        return {path: weight / total for path, weight in found.items()}

    def companions(self, path: str) -> Mapping[str, float]:
        """The files that change with this one most, each with its share of this one's changes."""
        changes = self._changes_to.get(path, [])[: 2 * _MOST_SIMILAR]
        counts = Counter(other for files in changes for other in files if other != path)
        return {
            other: count / (len(changes) + _PRIOR_CHANGES) for other, count in counts.most_common(_MOST_SIMILAR // 2)
        }
