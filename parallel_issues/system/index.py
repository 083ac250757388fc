"""The index that prediction searches: built from a commit, and cached by it."""

import os
import sys
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from parallel_issues.planning.owners import is_prose
from parallel_issues.planning.prediction.history import IndexedChanges, PastChange, informative_changes
from parallel_issues.planning.prediction.signals import Index
from parallel_issues.planning.prediction.terms import Corpus, terms
from parallel_issues.system import index_git
from parallel_issues.system.git import Git

_FORMAT = f"2{sys.byteorder[0]}"  # raise it whenever terms or limits change
_MOST_CACHED = 4
_USUAL_PATH, _USUAL_FILE = 6, 1500  # in terms
_NOT_SOURCE = (
    ".lock", "-lock.json", "-lock.yaml", ".sum", ".min.js", ".min.css", ".map", ".snap", ".svg", ".po", ".pot", ".csv",
    ".tsv", ".jsonl", ".log", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".woff", ".woff2", ".ttf", ".zip", ".gz",
)  # fmt: skip
_VENDORED = ("/vendor/", "/node_modules/", "/third_party/")


def load(git: Git, commit: str) -> Index:
    """`commit` is a full id. A cache that cannot be read or written only costs time."""
    # Deepening a shallow clone gives the same commit more history.
    boundary = b""
    with suppress(OSError):
        boundary = (git.common_dir / "shallow").read_bytes()
    file = git.home / "index" / f"{commit}-{zlib.crc32(boundary):08x}-{_FORMAT}"
    index = _read(file)
    if index is None:
        index = _build(git, commit)
        with suppress(OSError):
            _write(file, index)
    return index


def recent_changes(git: Git, commit: str) -> list[PastChange]:
    return informative_changes(index_git.changes(git, commit), index_git.blobs(git, commit))


def _build(git: Git, commit: str) -> Index:
    blobs = index_git.blobs(git, commit)
    changes = informative_changes(index_git.changes(git, commit), blobs)
    paths = _by_importance(blobs, changes)
    texts = index_git.contents(git, commit, [blobs[path] if _is_source(path) else None for path in paths])
    return Index(
        paths=paths,
        path_terms=Corpus.of(enumerate(map(terms, paths)), _USUAL_PATH),
        contents=Corpus.of(((number, terms(text)) for number, text in texts), _USUAL_FILE),
        past=IndexedChanges.of(changes),
    )


def _by_importance(blobs: Mapping[str, object], changes: Sequence[PastChange]) -> tuple[str, ...]:
    """The order in which content is read, up to a limit: code before prose, and often changed files first."""
    files = Counter(path for change in changes for path in change.files)
    folders = Counter(path.rpartition("/")[0] for path in files)

    def rank(path: str) -> tuple[bool, int, int]:
        return is_prose(path) and files[path] < 3, -files[path], -folders[path.rpartition("/")[0]]

    return tuple(sorted(blobs, key=rank))


def _is_source(path: str) -> bool:
    return not path.lower().endswith(_NOT_SOURCE) and not any(folder in f"/{path}" for folder in _VENDORED)


def _read(file: Path) -> Index | None:
    try:
        index = msgspec.msgpack.decode(zlib.decompress(file.read_bytes()), type=Index)
    except (OSError, zlib.error, msgspec.DecodeError):
        return None
    with suppress(OSError):
        file.touch()
    return index


def _write(file: Path, index: Index) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    draft.write_bytes(zlib.compress(msgspec.msgpack.encode(index), level=0))  # only for its checksum
    draft.replace(file)
    for old in sorted(file.parent.iterdir(), key=lambda entry: entry.stat().st_mtime_ns)[:-_MOST_CACHED]:
        old.unlink(missing_ok=True)
