"""When two claims collide.

Paths collide when they are equal, equal but for letter case, or one is a folder of the other. A pattern also
covers files that don't exist yet. In a pattern `*` and `?` match within a name, `**` matches any folders, and a
trailing `/` means everything below. Brackets are literal, because web frameworks put them in file names.
"""

import unicodedata
from collections.abc import Iterable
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


def matches(pattern: str, path: str) -> bool:
    return _paths_meet(_segments(pattern), tuple(fold(path).split("/")), literal=True)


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
        return tuple(sorted(found.values())) or tuple(
            mine
            for mine in sorted(self.patterns)
            if any(_paths_meet(_segments(mine), _segments(theirs), literal=False) for theirs in other.patterns)
        )

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(map(fold, self.files))

    @cached_property
    def _folders(self) -> frozenset[str]:
        return frozenset(folder for path in self._folded for folder in folders(path))


@cache
def _segments(pattern: str) -> tuple[str, ...]:
    return tuple(fold(as_glob(pattern)).split("/"))


def _paths_meet(left: tuple[str, ...], right: tuple[str, ...], *, literal: bool) -> bool:
    """Whether some path fits both. With `literal`, `right` is a path and has no wildcards."""
    seen, pending = set(), [(0, 0)]
    while pending:
        i, j = position = pending.pop()
        if position in seen:
            continue
        seen.add(position)
        if i == len(left) and j == len(right):
            return True
        left_any = i < len(left) and left[i] == "**"
        right_any = j < len(right) and right[j] == "**" and not literal
        if left_any or right_any:
            pending += [(a, b) for a, b in ((i + 1, j), (i, j + 1)) if a <= len(left) and b <= len(right)]
        elif i < len(left) and j < len(right) and _names_meet(left[i], right[j], literal):
            pending.append((i + 1, j + 1))
    return False


@lru_cache(maxsize=65536)
def _names_meet(left: str, right: str, literal: bool) -> bool:
    """Whether some name fits both. Not a regex, which a pattern full of stars would make backtrack."""
    if left == right or left == "*":
        return True
    seen, pending = set(), [(0, 0)]
    while pending:
        i, j = position = pending.pop()
        if position in seen:
            continue
        seen.add(position)
        a, b = left[i : i + 1], right[j : j + 1]
        if not a and not b:
            return True
        if a == "*" or (b == "*" and not literal):
            pending += [(x, y) for x, y in ((i + 1, j), (i, j + 1)) if x <= len(left) and y <= len(right)]
        elif a and b and (a in (b, "?") or (b == "?" and not literal)):
            pending.append((i + 1, j + 1))
    return False
