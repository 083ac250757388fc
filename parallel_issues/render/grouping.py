"""Saying once what would be said of several tasks."""

import re
from collections import defaultdict
from collections.abc import Iterable

from parallel_issues.text import listing

_PARTICULAR = re.compile(r"""((?:[\w.-]+/[\w.-]+)?#\d+|\b(?:[Ii]tem|[Tt]ask|[Ll]ine) \d+|"[^"]*"|`[^`]*`)""")
_TITLE = re.compile(r"(?<=\d) \([^()]*(?:\([^()]*\)[^()]*)*\)")
_MOST_NAMED = 12


def grouped(sentences: Iterable[str]) -> list[str]:
    """Of sentences that differ only in their particulars, the first stays whole and names those of the others."""
    groups: defaultdict[tuple[str, ...], list[tuple[str, list[str]]]] = defaultdict(list)
    for sentence in dict.fromkeys(sentences):
        parts = _PARTICULAR.split(_TITLE.sub("", sentence))
        groups[tuple(parts[::2])].append((sentence, parts[1::2]))
    found = []
    for (sentence, first), *others in groups.values():
        names = [_differences(first, particulars) for _, particulars in others if particulars != first]
        found.append(f"{sentence} Likewise {listing(names, _MOST_NAMED)}." if names else sentence)
    return found


def _differences(first: list[str], particulars: list[str]) -> str:
    subject, *rest = particulars
    own = [particular for particular, usual in zip(rest, first[1:], strict=True) if particular != usual]
    return f"{subject} ({', '.join(dict.fromkeys(own))})" if own else subject
