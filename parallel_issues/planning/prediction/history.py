"""What a repository's past changes say: which files change often, which together, and which after what words."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import nlargest

from parallel_issues.planning.prediction.terms import Corpus, relative, terms
from parallel_issues.structs import Struct

TEST_WORDS = frozenset({b"test", b"spec"})
_MOST_FILES = 40  # a wider change is a sweep, and says nothing of any one file
_USUAL_MESSAGE = 40
_HALF_LIFE = 100  # changes
_RECENT = 100  # changes
_MOST_BUSY = 40  # files
_LONE = 0.25  # the weight of a change to one file, which is more often a version bump or a typo than a task
_NEIGHBOURS = 20
_DOUBT = 4  # changes that count against every share, so that a short history proves little


class PastChange(Struct, frozen=True):
    message: str
    files: tuple[str, ...]


def is_test(path: str) -> bool:
    return not TEST_WORDS.isdisjoint(terms(path))


def telling(changes: Iterable[PastChange], tree: Container[str]) -> list[PastChange]:
    """The changes as far as they concern files that still exist, without the sweeps."""
    kept = (PastChange(change.message, tuple(path for path in change.files if path in tree)) for change in changes)
    return [change for change in kept if 0 < len(change.files) <= _MOST_FILES]


def hub_shares(changes: Sequence[Sequence[str]]) -> dict[str, float]:
    """The files that are in many of the recent changes, each with its plain share, the greatest first."""
    recent = changes[:_RECENT]
    counts = Counter(path for files in recent for path in files).most_common()
    return {path: count / len(recent) for path, count in counts if count > _DOUBT and count * 10 >= len(recent)}


class Past(Struct, frozen=True):
    """Changes, newest first, in the form that is stored."""

    files: tuple[tuple[str, ...], ...]
    messages: Corpus

    @classmethod
    def of(cls, changes: Sequence[PastChange]) -> "Past":
        messages = Corpus.of(enumerate(terms(change.message) for change in changes), _USUAL_MESSAGE)
        return cls(tuple(change.files for change in changes), messages)


class History:
    """The commits, and the tasks that this tool has run before."""

    def __init__(self, commits: Past, earlier: Past) -> None:
        self._pasts = commits, earlier
        self._changes_to: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        self._customs: dict[str, float] = {}
        recent = (files for past in self._pasts for files in past.files[:_RECENT])
        self._tested = [files for files in recent if any(map(is_test, files))]
        weights: dict[str, float] = defaultdict(float)
        total = 0.0
        for past in earlier, commits:
            for age, files in enumerate(past.files):
                weight = 0.5 ** (age / _HALF_LIFE) * (1 if len(files) > 1 else _LONE)
                total += weight
                for path in files:
                    weights[path] += weight
                    self._changes_to[path].append(files)
        self.shares = {path: weight / (total + _DOUBT) for path, weight in weights.items()}
        self.busiest = {path: self.shares[path] for path in nlargest(_MOST_BUSY, weights, key=weights.__getitem__)}

    def custom(self, path: str) -> float:
        """The file's share of the changes that come with a test. Some changelogs are only edited for a release."""
        if path not in self._customs:
            count = sum(path in files for files in self._tested)
            self._customs[path] = (count + _DOUBT * self.shares.get(path, 0)) / (len(self._tested) + _DOUBT)
        return self._customs[path]

    def alike(self, query: Mapping[bytes, float], budget: int) -> dict[str, float]:
        """Each file's share of the changes whose words are most like the query, or of all if none is."""
        found = defaultdict(float, self.busiest)
        total = 1.0
        for past in self._pasts:
            for number, likeness in relative(past.messages.search(query, budget), _NEIGHBOURS).items():
                total += likeness**3
                for path in past.files[number]:
                    found[path] += likeness**3
        return {path: weight / total for path, weight in found.items()}

    def companions(self, path: str) -> Mapping[str, float]:
        """The files that change with this one most, each with its share of this one's changes."""
        changes = self._changes_to.get(path, [])[: 2 * _NEIGHBOURS]
        counts = Counter(other for files in changes for other in files if other != path)
        return {other: count / (len(changes) + _DOUBT) for other, count in counts.most_common(_NEIGHBOURS // 2)}
