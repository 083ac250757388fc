"""Text as terms, and BM25 search over it. Terms are bytes, so that files need no decoding."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import log

from parallel_issues.structs import Struct

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))
_PART = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z\x80-\xff]+")
_ENDING = re.compile(rb"(?<=...)(?:ing|ed|es|(?<!s)s|e)$")
_LONGEST_WORD = 60
_LEVELS = 255  # a posting is a document's number above one byte of weight
_LEAST_POSTINGS, _MOST_POSTINGS = 1_500, 4_000  # read for one query
_SHARED_POSTINGS = 1_000_000  # among the tasks of a batch, within those bounds
_K1, _B = 1.2, 0.75
_GOOD_SCORE = 6  # about what one rare word of a title scores


def terms(text: bytes | str) -> dict[bytes, int]:
    """How often each stem occurs. `parseHeader` counts as its parts, and as the symbol `parse_header`."""
    raw = text.encode(errors="replace") if isinstance(text, str) else text
    found: dict[bytes, int] = {}
    for word, count in Counter(raw.translate(_SEPARATORS).split()).items():
        for term in _terms_of(word):
            found[term] = found.get(term, 0) + count
    return found


def is_symbol(term: bytes) -> bool:
    return b"_" in term


@lru_cache(maxsize=1 << 17)
def _terms_of(word: bytes) -> tuple[bytes, ...]:
    if len(word) > _LONGEST_WORD:
        return ()
    parts = _PART.findall(word)
    stems = [_ENDING.sub(b"", part.lower()) for part in parts if len(part) > 1]
    return (*stems, b"_".join(parts).lower()) if len(parts) > 1 else tuple(stems)


class Corpus(Struct, frozen=True):
    size: int
    postings: dict[bytes, bytes]

    @classmethod
    def of(cls, documents: Iterable[tuple[int, Mapping[bytes, int]]], usual_length: int) -> "Corpus":
        """Index numbered documents. Their `usual_length`, in terms, is given so that one pass is enough."""
        postings: dict[bytes, array[int]] = defaultdict(lambda: array("I"))
        size = 0
        for number, counts in documents:
            size += 1
            damping = _K1 * (1 - _B + _B * sum(counts.values()) / usual_length)
            for term, count in counts.items():
                postings[term].append(number << 8 | 1 + int((_LEVELS - 1) * count / (count + damping)))
        return cls(size, {term: entries.tobytes() for term, entries in postings.items()})

    def frequency(self, term: bytes) -> int:
        return len(self.postings.get(term, b"")) // 4

    def rarity(self, term: bytes) -> float:
        return log((self.size + 1) / (self.frequency(term) + 0.5))

    def holders(self, term: bytes) -> dict[int, float]:
        """The documents that hold the term, each with a weight of up to 1."""
        entries = memoryview(self.postings.get(term, b"")).cast("I")
        return {entry >> 8: (entry & _LEVELS) / _LEVELS for entry in entries}

    def search(self, query: Mapping[bytes, float], budget: int) -> dict[int, float]:
        """Reads up to `budget` postings, those of the rarest terms first."""
        scores: dict[int, float] = defaultdict(float)
        postings = self.postings
        for _, term in sorted([(len(postings[term]) / query[term], term) for term in query if term in postings]):
            entries = memoryview(postings[term]).cast("I")
            budget -= len(entries)
            if budget < 0:
                break
            weight = query[term] * self.rarity(term) / _LEVELS
            for entry in entries:
                scores[entry >> 8] += weight * (entry & _LEVELS)
        return scores


def search_budget(batch_size: int) -> int:
    """A very large batch searches less deeply. It loses the commonest words, which hardly move the ranking."""
    return max(_LEAST_POSTINGS, min(_MOST_POSTINGS, _SHARED_POSTINGS // batch_size))


def relative(scores: Mapping[int, float], most: int) -> dict[int, float]:
    """The best scores as shares of the very best. Where even that is a poor match, they all stay small."""
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:most]
    whole = max(scores[best[0]], _GOOD_SCORE) if best else _GOOD_SCORE
    return {number: scores[number] / whole for number in best}
