"""Text as terms, and BM25 search over it. Terms are bytes, so that files need no decoding."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import log

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))
_PART = re.compile(rb"[A-Z]+(?![a-z])|[A-Z]?[a-z\x80-\xff]+")
_ENDING = re.compile(rb"(?<=...)(?:ing|ed|es|(?<!s)s|e)$")
_LONGEST_WORD = 60
_LEVELS = 255  # a posting is a document's number above one byte of weight
_MOST_POSTINGS = 4_000  # read for one query, those that tell most first
_K1, _B = 1.2, 0.75
_CONVINCING = 6  # about what one rare word of a title scores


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
    parts = [part.lower() for part in _PART.findall(word)]
    stems = [_stem(part) for part in parts if len(part) > 1]
    return (*stems, b"_".join(parts)) if len(parts) > 1 else tuple(stems)


@lru_cache(maxsize=1 << 16)
def _stem(part: bytes) -> bytes:
    return _ENDING.sub(b"", part)


@dataclass(frozen=True)
class Corpus:
    size: int
    postings: dict[bytes, bytes]

    @classmethod
    def of(cls, documents: Iterable[tuple[int, Mapping[bytes, int]]], usual_length: int) -> "Corpus":
        """From numbered documents. A fixed `usual_length`, in terms, lets them stream through."""
        postings: dict[bytes, array[int]] = defaultdict(lambda: array("I"))
        size = 0
        for number, counts in documents:
            size += 1
            damping = _K1 * (1 - _B + _B * sum(counts.values()) / usual_length)
            entry = {
                count: number << 8 | 1 + int((_LEVELS - 1) * count / (count + damping)) for count in {*counts.values()}
            }
            for term, count in counts.items():
                postings[term].append(entry[count])
        return cls(size, {term: entries.tobytes() for term, entries in postings.items()})

    def frequency(self, term: bytes) -> int:
        return len(self.postings.get(term, b"")) // 4

    def rarity(self, term: bytes) -> float:
        return log((self.size + 1) / (self.frequency(term) + 0.5))

    def holders(self, term: bytes) -> dict[int, float]:
        """The documents that hold the term, each with a weight of up to 1."""
        entries = memoryview(self.postings.get(term, b"")).cast("I")
        return {entry >> 8: (entry & _LEVELS) / _LEVELS for entry in entries}

    def search(self, query: Mapping[bytes, float]) -> dict[int, float]:
        scores: dict[int, float] = {}
        budget = _MOST_POSTINGS
        for term in sorted(query.keys() & self.postings.keys(), key=lambda t: (len(self.postings[t]) / query[t], t)):
            budget -= self.frequency(term)
            if budget < 0:
                break
            weight = query[term] * self.rarity(term) / _LEVELS
            for entry in memoryview(self.postings[term]).cast("I"):
                number = entry >> 8
                scores[number] = scores.get(number, 0.0) + weight * (entry & _LEVELS)
        return scores


def relative(scores: Mapping[int, float], most: int) -> dict[int, float]:
    """The best scores as shares of the very best. Where even that is a poor match, they all stay small."""
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:most]
    return {number: scores[number] / max(scores[best[0]], _CONVINCING) for number in best}
