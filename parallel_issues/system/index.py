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
from parallel_issues.planning.prediction.history import Past, PastChange, telling
from parallel_issues.planning.prediction.signals import Index
from parallel_issues.planning.prediction.terms import Corpus, terms
from parallel_issues.system import index_git
from parallel_issues.system.git import Git

_FORMAT = f"1{sys.byteorder[0]}"  # raise it whenever terms or limits change
_MOST_CACHED = 4
_USUAL_PATH, _USUAL_FILE = 6, 1500  # in terms
_NOT_SOURCE = (
    ".lock", "-lock.json", "-lock.yaml", ".sum", ".min.js", ".min.css", ".map", ".snap", ".svg", ".po", ".pot", ".csv",
    ".tsv", ".jsonl", ".log", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".woff", ".woff2", ".ttf", ".zip", ".gz",
)  # fmt: skip
_OTHER_PEOPLES = ("/vendor/", "/node_modules/", "/third_party/")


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
    return telling(index_git.changes(git, commit), index_git.blobs(git, commit))


def _build(git: Git, commit: str) -> Index:
    blobs = index_git.blobs(git, commit)
    changes = telling(index_git.changes(git, commit), blobs)
    paths = _by_promise(blobs, changes)
    texts = index_git.contents(git, commit, [blobs[path] if _is_source(path) else None for path in paths])
    return Index(
        paths=paths,
        path_terms=Corpus.of(enumerate(map(terms, paths)), _USUAL_PATH),
        contents=Corpus.of(((number, terms(text)) for number, text in texts), _USUAL_FILE),
        past=Past.of(changes),
    )


def _by_promise(blobs: Mapping[str, object], changes: Sequence[PastChange]) -> tuple[str, ...]:
    """Only so much content is read, so code comes before prose, and what changes before what lies still."""
    files = Counter(path for change in changes for path in change.files)
    folders = Counter(path.rpartition("/")[0] for path in files)
    return tuple(
        sorted(
            blobs,
            key=lambda path: (is_prose(path) and files[path] < 3, -files[path], -folders[path.rpartition("/")[0]]),
        )
    )


def _is_source(path: str) -> bool:
    return not path.lower().endswith(_NOT_SOURCE) and not any(folder in f"/{path}" for folder in _OTHER_PEOPLES)


def _read(file: Path) -> Index | None:
    with suppress(OSError, msgspec.DecodeError):
        stored = memoryview(file.read_bytes())
        if stored[:4] == zlib.crc32(stored[4:]).to_bytes(4):
            with suppress(OSError):
                file.touch()
            return msgspec.msgpack.decode(stored[4:], type=Index)
    return None


def _write(file: Path, index: Index) -> None:
    payload = msgspec.msgpack.encode(index)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    draft.write_bytes(zlib.crc32(payload).to_bytes(4) + payload)
    draft.replace(file)
    for old in sorted(file.parent.iterdir(), key=lambda entry: entry.stat().st_mtime_ns)[:-_MOST_CACHED]:
        old.unlink(missing_ok=True)
