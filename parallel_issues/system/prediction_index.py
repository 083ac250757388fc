"""The index that prediction searches: built from a commit without touching the network, and cached by it."""

import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO

import msgspec

from parallel_issues.planning.owners import is_prose
from parallel_issues.planning.prediction.repository import Index, IndexedChanges, PastChange, informative_changes
from parallel_issues.planning.prediction.terms import Corpus, terms
from parallel_issues.system.files import write_atomically
from parallel_issues.system.git import Git

_FORMAT = f"3{sys.byteorder[0]}"  # raise it whenever terms or limits change
_MOST_CACHED = 4
_USUAL_PATH, _USUAL_FILE = 6, 1500  # in terms
_NOT_SOURCE = (
    ".lock", "-lock.json", "-lock.yaml", ".sum", ".min.js", ".min.css", ".map", ".snap", ".svg", ".po", ".pot", ".csv",
    ".tsv", ".jsonl", ".log", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".woff", ".woff2", ".ttf", ".zip", ".gz",
)  # fmt: skip
_VENDORED = ("/vendor/", "/node_modules/", "/third_party/")
# A partial clone fetches what it lacks. The first setting stops that in a recent git, the second in any.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_MOST_COMMITS = 1000
_MESSAGE_BYTES = 1500
_LARGEST_FILE = 400_000
_MOST_BYTES = 20_000_000
_TIMEOUT = 60


def load(git: Git, commit: str) -> Index:
    """`commit` is a full id. A cache that cannot be read or written only costs time."""
    # Deepening a shallow clone gives the same commit more history.
    boundary = b""
    with suppress(OSError):
        boundary = (git.common_dir / "shallow").read_bytes()
    file = git.home / "index" / f"{commit}-{zlib.crc32(boundary):08x}-{_FORMAT}"
    with suppress(OSError, zlib.error, msgspec.DecodeError):
        index = msgspec.msgpack.decode(zlib.decompress(file.read_bytes()), type=Index)
        with suppress(OSError):
            file.touch()
        return index
    index = _build(git, commit)
    with suppress(OSError):
        write_atomically(file, zlib.compress(msgspec.msgpack.encode(index), level=0))  # zlib only for its checksum
        for old in sorted(file.parent.iterdir(), key=lambda entry: entry.stat().st_mtime_ns)[:-_MOST_CACHED]:
            old.unlink(missing_ok=True)
    return index


def recent_changes(git: Git, commit: str) -> list[PastChange]:
    return informative_changes(_changes(git, commit), _blobs(git, commit))


def _build(git: Git, commit: str) -> Index:
    blobs = _blobs(git, commit)
    changes = informative_changes(_changes(git, commit), blobs)
    files = Counter(path for change in changes for path in change.files)
    folders = Counter(path.rpartition("/")[0] for path in files)

    def rank(path: str) -> tuple[bool, int, int]:
        """Content is read up to a limit: code before prose, and often changed files first."""
        return is_prose(path) and files[path] < 3, -files[path], -folders[path.rpartition("/")[0]]

    paths = tuple(sorted(blobs, key=rank))
    texts = _contents(git, commit, [blobs[path] if _is_source(path) else None for path in paths])
    return Index(
        paths=paths,
        path_terms=Corpus.of(enumerate(map(terms, paths)), _USUAL_PATH),
        contents=Corpus.of(((number, terms(text)) for number, text in texts), _USUAL_FILE),
        past=IndexedChanges.of(changes),
    )


def _is_source(path: str) -> bool:
    return not path.lower().endswith(_NOT_SOURCE) and not any(folder in f"/{path}" for folder in _VENDORED)


def _changes(git: Git, commit: str) -> list[PastChange]:
    """Newest first. A merge is one change, as a task is. A first or shallow commit, which adds everything, is none."""
    output = _read(
        git, "-c", "log.showRoot=false", "log", f"-{_MOST_COMMITS}", "--first-parent", "--diff-merges=first-parent",
        "-z", "--name-only", "--no-renames", "--no-show-signature", "--no-color", "--encoding=UTF-8",
        "--format=%x00%x00%H%n%B", "--end-of-options", commit, "--",
    )  # fmt: skip
    found = []
    for record in output.split(b"\0\0\0"):
        head, _, names = record.strip(b"\0").partition(b"\0\n")
        if names:
            message = head.partition(b"\n")[2][:_MESSAGE_BYTES].decode(errors="replace")
            found.append(PastChange(message, tuple(names.decode(errors="surrogateescape").split("\0"))))
    return found


def _blobs(git: Git, commit: str) -> dict[str, bytes | None]:
    """Each path with the id of its content. A link or a submodule has none. Names that aren't UTF-8 are left out."""
    found = {}
    for entry in _read(git, "ls-tree", "-rz", "--full-tree", commit).split(b"\0")[:-1]:
        about, _, path = entry.partition(b"\t")
        mode, _, name = about.split()
        with suppress(UnicodeDecodeError):
            found[path.decode()] = name if mode.startswith(b"100") else None
    return found


def _contents(git: Git, commit: str, wanted: Sequence[bytes | None]) -> Iterator[tuple[int, bytes]]:
    """The text of the `wanted` blobs, by position, as far as the limits allow. Absent and binary ones are left out."""
    sizes = _sizes(git, commit, filter(None, wanted))
    chosen: list[tuple[int, bytes]] = []
    room = _MOST_BYTES
    for position, name in enumerate(wanted):
        if name and 0 < sizes.get(name, 0) <= min(_LARGEST_FILE, room):
            chosen.append((position, name))
            room -= sizes[name]
    output = BytesIO(_read(git, "cat-file", "--buffer", "--batch", stdin=b"".join(name + b"\n" for _, name in chosen)))
    for position, name in chosen:
        if output.readline() != b"%s blob %d\n" % (name, sizes[name]):
            return
        text = output.read(sizes[name] + 1)[:-1]
        if b"\0" not in text[:8000]:  # git's own test for a binary file
            yield position, text


def _sizes(git: Git, commit: str, names: Iterable[bytes]) -> dict[bytes, int]:
    def ask(asked: Iterable[bytes]) -> list[bytes]:
        request = b"".join(name + b"\n" for name in asked)
        return _read(git, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", stdin=request).split()

    names = set(names)
    answer = ask(names)
    if len(answer) < 2 * len(names):  # some versions of git stop at the first blob that they may not fetch
        present = _read(git, "rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=allow-any", commit)
        answer = ask(names.intersection(present.split()))
    return {name: int(size) for name, size in zip(answer[::2], answer[1::2], strict=False) if size.isdigit()}


def _read(git: Git, *args: str, stdin: bytes = b"") -> bytes:
    """Whatever git could give. A clone that lacks objects makes prediction weaker, and is no reason to stop."""
    return git.run(*args, stdin=stdin, env=_OFFLINE, timeout=_TIMEOUT, check=False).stdout
