"""When two claims collide.

Paths collide when they are equal, equal but for letter case, or one is a folder of the other. A pattern also
covers files that don't exist yet. In a pattern `*` and `?` match within a name, `**` matches any folders, and a
trailing `/` means everything below. Brackets are literal, because web frameworks put them in file names.
"""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, lru_cache

from parallel_issues.structs import Struct


def fold(path: str) -> str:
    """The form in which paths are compared: that of a file system which ignores case and accents' encoding."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


def is_pattern(text: str) -> bool:
    return text.endswith("/") or "*" in text or "?" in text


def as_glob(pattern: str) -> str:
    """With a trailing `/` spelled out in wildcards."""
    return pattern + "**/*" if pattern.endswith("/") else pattern


def folders(path: str) -> list[str]:
    """`a/b/c` gives `a` and `a/b`."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def starting_with(start: str, ordered: Sequence[str]) -> Sequence[str]:
    """The paths of a sorted list that have a prefix."""
    return ordered[bisect_left(ordered, start) : bisect_left(ordered, start + "\U0010ffff")]


def matches(pattern: str, path: str) -> bool:
    literal = fold(path).replace("*", "\0").replace("?", "\0")  # in a path these are ordinary characters
    return _intersect(_segments(pattern), literal.split("/"), "**", _names_intersect)


def patterns_overlap(one: str, other: str) -> bool:
    """Whether some path could match both."""
    return _intersect(_segments(one), _segments(other), "**", _names_intersect)


class Claims(Struct, frozen=True, dict=True):
    files: frozenset[str] = frozenset()
    patterns: frozenset[str] = frozenset()

    @classmethod
    def of(cls, entries: Iterable[str]) -> "Claims":
        """Sort entries that a person wrote into files and patterns."""
        entries = frozenset(entries)
        patterns = frozenset(filter(is_pattern, entries))
        return cls(entries - patterns, patterns)

    def __or__(self, other: "Claims") -> "Claims":
        return Claims(self.files | other.files, self.patterns | other.patterns)

    def __bool__(self) -> bool:
        return bool(self.files or self.patterns)

    def covers(self, path: str) -> bool:
        folded = fold(path)
        return (
            folded in self._folded
            or folded in self._folders
            or any(folder in self._folded for folder in folders(folded))
            or any(matches(pattern, path) for pattern in self.patterns)
        )

    def meets(self, other: "Claims") -> bool:
        if self.patterns or other.patterns:
            return bool(self.common(other))
        return not (
            self._folded.isdisjoint(other._folded)
            and self._folded.isdisjoint(other._folders)
            and self._folders.isdisjoint(other._folded)
        )

    def common(self, other: "Claims") -> tuple[str, ...]:
        """The files in which the two collide, or the patterns where no such file is known."""
        found = {fold(path): path for path in sorted(other.files) if self.covers(path)}
        found |= {fold(path): path for path in sorted(self.files) if other.covers(path)}
        if found:
            return tuple(sorted(found.values()))
        mine = sorted(self.patterns)
        return tuple(one for one in mine if any(patterns_overlap(one, theirs) for theirs in other.patterns))

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(map(fold, self.files))

    @cached_property
    def _folders(self) -> frozenset[str]:
        return frozenset(folder for path in self._folded for folder in folders(path))


@cache
def _segments(pattern: str) -> tuple[str, ...]:
    return tuple(fold(as_glob(pattern)).split("/"))


def _intersect(left: Sequence[str], right: Sequence[str], star: str, fit: Callable[[str, str], bool]) -> bool:
    """Whether some text fits both sequences of names or of characters. `star` stands for any number of those.

    This is no regex, which a pattern full of stars would make backtrack.
    """
    seen, pending = set(), [(0, 0)]
    while pending:
        i, j = position = pending.pop()
        if position in seen:
            continue
        seen.add(position)
        if i == len(left) and j == len(right):
            return True
        left_star = i < len(left) and left[i] == star
        right_star = j < len(right) and right[j] == star
        if left_star or right_star:
            pending += [(a, b) for a, b in ((i + 1, j), (i, j + 1)) if a <= len(left) and b <= len(right)]
        elif i < len(left) and j < len(right) and fit(left[i], right[j]):
            pending.append((i + 1, j + 1))
    return False


@lru_cache(maxsize=65536)
def _names_intersect(left: str, right: str) -> bool:
    return left in (right, "*") or _intersect(left, right, "*", lambda one, other: one == other or "?" in (one, other))
