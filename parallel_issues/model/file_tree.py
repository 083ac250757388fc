"""The repository's files, indexed so that no look-up reads them all."""

import re
from collections.abc import Sequence
from functools import lru_cache

from parallel_issues.paths import as_glob, fold, is_pattern, starting_with

MAX_PATTERN_FILES = 2000
MAX_WILDCARDS = 8
_MAX_DEEP_WILDCARDS = 3
_MAX_CACHED = 2000


class Tree:
    def __init__(self, paths: Sequence[str]) -> None:
        self._exact = frozenset(paths)
        self._files = {fold(path): path for path in paths}
        self._folders: dict[str, str] = {}
        for path in self._files.values():
            folder = path.rpartition("/")[0]
            while folder and fold(folder) + "/" not in self._folders:
                self._folders[fold(folder) + "/"] = folder + "/"
                folder = folder.rpartition("/")[0]
        names = {folded.rpartition("/")[2] for folded in self._files}
        self.extensions = frozenset(name.rpartition(".")[2] for name in names if "." in name[1:])
        self._sorted = sorted(self._files)
        # Spelled backwards, paths with the same ending sort together.
        entries = enumerate((self._files | self._folders).items())
        self._backwards = {f"/{folded}"[::-1]: (position, path) for position, (folded, path) in entries}
        self._sorted_backwards = sorted(self._backwards)
        self._ending_in = lru_cache(_MAX_CACHED)(self._find_ending)
        self.expand = lru_cache(_MAX_CACHED)(self._expand)

    def file(self, path: str) -> str | None:
        """The tree's own spelling of a file."""
        return path if path in self._exact else self._files.get(fold(path))

    def folder(self, path: str) -> str | None:
        """The tree's own spelling of a folder, with a trailing slash."""
        return self._folders.get(fold(path).removesuffix("/") + "/")

    def is_pattern(self, path: str) -> bool:
        return is_pattern(path) and not self.file(path)

    def ending_with(self, suffix: str) -> Sequence[str]:
        """The files whose last names are `suffix`; the folders, if it ends with a slash."""
        return self._ending_in("/" + suffix) if suffix else ()

    def with_spaces(self, last_word: str) -> Sequence[str]:
        """The files whose path has a space, and ends with `last_word` after it."""
        return () if last_word.endswith("/") else self._ending_in(" " + last_word)

    def _find_ending(self, ending: str) -> Sequence[str]:
        found = starting_with(fold(ending)[::-1], self._sorted_backwards)
        return [path for _, path in sorted(self._backwards[key] for key in found)]

    def _expand(self, pattern: str) -> tuple[str, ...] | None:
        """The files that a pattern covers. None if it is too wide or has too many wildcards to list them."""
        start, *literals = re.split(r"/?\*\*+/?|[*?]", fold(pattern))
        if len(literals) > MAX_WILDCARDS or pattern.count("**") > _MAX_DEEP_WILDCARDS:
            return None
        is_folder = start and fold(pattern).startswith(start + "/")
        found = starting_with(start + "/" if is_folder else start, self._sorted)
        for literal in filter(None, literals):
            found = [path for path in found if literal in path]
        if literals and not pattern.endswith("/"):
            found = [path for path in found if path.endswith(literals[-1])]
        if "**" not in pattern and not pattern.endswith("/"):
            depth = pattern.count("/")
            found = [path for path in found if path.count("/") == depth]
        if len(found) > MAX_PATTERN_FILES:
            return None
        # Without the leading folders, `a/*.py` and `b/*.py` share one regex, which is slow to compile.
        offset = start.rfind("/") + 1
        fits = _compiled(fold(as_glob(pattern))[offset:]).fullmatch
        return tuple(self._files[path] for path in found if fits(path[offset:]))


def _compiled(pattern: str) -> re.Pattern[str]:
    """A faster `paths.matches`, for thousands of paths. Atomic groups keep stars from backtracking."""
    parts = []
    for name in pattern.split("/"):
        first, *rest = ("[^/]".join(map(re.escape, piece.split("?"))) for piece in name.split("*"))
        stars = "".join(f"(?>[^/]*?{piece})" for piece in rest[:-1]) + "".join(f"[^/]*{piece}" for piece in rest[-1:])
        parts.append("(?:(?:^|/)[^/]++)*" if name == "**" else f"(?:^|/){first}{stars}(?![^/])")
    return re.compile("".join(parts))
