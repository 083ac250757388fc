"""The repository's files, indexed so that no look-up reads them all."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from parallel_issues.paths import as_glob, fold, starting_with

MAX_PATTERN_FILES = 2000
MAX_WILDCARDS = 8
_MAX_DEEP_WILDCARDS = 3
_MAX_CACHED = 2000


class Tree:
    def __init__(self, paths: Sequence[str]) -> None:
        self._exact = frozenset(paths)
        self._files = {fold(path): path for path in paths}
        self._folders: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = {}
        self._by_last_word: dict[str, list[str]] = {}
        for folded, path in self._files.items():
            self._by_name.setdefault(folded.rpartition("/")[2], []).append(folded)
            if " " in folded:
                self._by_last_word.setdefault(folded.rpartition(" ")[2], []).append(path)
            folder = path.rpartition("/")[0]
            while folder and fold(folder) + "/" not in self._folders:
                key = fold(folder) + "/"
                self._folders[key] = folder + "/"
                self._by_name.setdefault(_last_name(key), []).append(key)
                folder = folder.rpartition("/")[0]
        self.extensions = frozenset(name.rpartition(".")[2] for name in self._by_name if "." in name[1:])
        self._by_suffix: dict[str, dict[str, list[str]]] = {}
        self.expand = lru_cache(_MAX_CACHED)(self._expand)

    def file(self, path: str) -> str | None:
        """The tree's own spelling of a file."""
        return path if path in self._exact else self._files.get(fold(path))

    def folder(self, path: str) -> str | None:
        """The tree's own spelling of a folder, with a trailing slash."""
        return self._folders.get(fold(path).removesuffix("/") + "/")

    def ending_with(self, suffix: str) -> Sequence[str]:
        """The files whose last names are `suffix`; the folders, if it ends with a slash."""
        suffix = fold(suffix)
        name = _last_name(suffix)
        if name not in self._by_name:
            return ()
        if name not in self._by_suffix:
            index = self._by_suffix[name] = {}
            for folded in self._by_name[name]:
                path = self._files.get(folded) or self._folders[folded]
                for start in (0, *(slash.end() for slash in re.finditer("/(?=.)", folded))):
                    index.setdefault(folded[start:], []).append(path)
        return self._by_suffix[name].get(suffix, ())

    def with_spaces(self, last_word: str) -> Sequence[str]:
        """The files whose path has a space, and ends with `last_word` after it."""
        return self._by_last_word.get(fold(last_word), ())

    def _expand(self, pattern: str) -> tuple[str, ...] | None:
        """The files that a pattern covers. None if it is too wide or has too many wildcards to list them."""
        start, *literals = re.split(r"/?\*\*+/?|[*?]", fold(pattern))
        if len(literals) > MAX_WILDCARDS or pattern.count("**") > _MAX_DEEP_WILDCARDS:
            return None
        is_folder = start and fold(pattern).startswith(start + "/")
        found = starting_with(start + "/" if is_folder else start, self._sorted)
        if literals and literals[-1] and not pattern.endswith("/") and len(found) > MAX_PATTERN_FILES:
            ending = starting_with(literals[-1][::-1], self._reversed)
            if len(ending) * 4 < len(found):
                found = sorted(path[::-1] for path in ending if path.endswith(start[::-1]))
        for literal in filter(None, literals):
            found = [path for path in found if literal in path]
        if "**" not in pattern and not pattern.endswith("/"):
            depth = pattern.count("/")
            found = [path for path in found if path.count("/") == depth]
        if len(found) > MAX_PATTERN_FILES:
            return None
        fits = _compiled(fold(pattern)).fullmatch
        return tuple(self._files[path] for path in found if fits(path))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._files)

    @cached_property
    def _reversed(self) -> list[str]:
        return sorted(path[::-1] for path in self._files)


def _compiled(pattern: str) -> re.Pattern[str]:
    """A faster `paths.matches`, for thousands of paths. Atomic groups keep stars from backtracking."""
    parts = []
    for name in as_glob(pattern).split("/"):
        first, *rest = ("[^/]".join(map(re.escape, piece.split("?"))) for piece in name.split("*"))
        stars = "".join(f"(?>[^/]*?{piece})" for piece in rest[:-1]) + "".join(f"[^/]*{piece}" for piece in rest[-1:])
        parts.append("(?:(?:^|/)[^/]++)*" if name == "**" else f"(?:^|/){first}{stars}(?![^/])")
    return re.compile("".join(parts))


def _last_name(path: str) -> str:
    return path[path.rfind("/", 0, -1) + 1 :]
