"""What prediction reads from git: recent changes and the text of files. Nothing here touches the network."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO

from parallel_issues.planning.prediction.history import PastChange
from parallel_issues.system.git import Git

# A partial clone fetches what it lacks. The first setting stops that in a recent git, the second in any.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_MOST_COMMITS = 1000
_MESSAGE_BYTES = 1500
_LARGEST_FILE = 400_000
_MOST_BYTES = 20_000_000
_TIMEOUT = 60


def changes(git: Git, commit: str) -> list[PastChange]:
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


def blobs(git: Git, commit: str) -> dict[str, bytes | None]:
    """Each path with the id of its content. A link or a submodule has none. Names that aren't UTF-8 are left out."""
    found = {}
    for entry in _read(git, "ls-tree", "-rz", "--full-tree", commit).split(b"\0")[:-1]:
        about, _, path = entry.partition(b"\t")
        mode, _, name = about.split()
        with suppress(UnicodeDecodeError):
            found[path.decode()] = name if mode.startswith(b"100") else None
    return found


def contents(git: Git, commit: str, wanted: Sequence[bytes | None]) -> Iterator[tuple[int, bytes]]:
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
