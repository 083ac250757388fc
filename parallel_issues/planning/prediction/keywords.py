"""The rare words that tasks of a batch share. Related tasks often meet in a file that no signal points to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nlargest
from math import hypot

from parallel_issues.planning.prediction.terms import Corpus

_MOST_KEYWORDS = 20
_ADDED_LENGTH = 17  # of every vector, so that a few common words make no two texts alike. A rare title word has this.


def keywords(queries: Sequence[Mapping[bytes, float]], messages: Corpus) -> list[dict[str, float]]:
    """For each query, its weightiest terms that another has too. The dot product of two is their cosine similarity.

    A term counts less the more commit `messages` hold it, and not at all if every query does, as with a template.
    """
    counts = Counter(term for query in queries for term in query)
    rarities = {term: messages.rarity(term) * (1 - count / len(queries)) for term, count in counts.items()}
    found = []
    for query in queries:
        weights = {term: weight * rarities[term] for term, weight in query.items()}
        length = hypot(_ADDED_LENGTH, *weights.values())
        shared = (term for term in weights if 1 < counts[term] < len(queries))
        kept = nlargest(_MOST_KEYWORDS, shared, key=weights.__getitem__)
        found.append({term.decode(errors="replace"): round(weights[term] / length, 3) for term in kept})
    return found
