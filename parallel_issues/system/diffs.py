"""Reading a task's commits for the guard, one object at a time, so that memory does not grow with a patch."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import IO, TypeVar

from parallel_issues.lifecycle.diff_guard.generated import build_folder, is_cache
from parallel_issues.lifecycle.diff_guard.judge import MARKER
from parallel_issues.model.commit_messages import split, trailers_of
from parallel_issues.model.diff import LARGEST_FILE, ChangedFile, FileVersion, GuardRule, Objection
from parallel_issues.structs import Struct
from parallel_issues.system.git import Git
from parallel_issues.system.masking import SecretMask
from parallel_issues.system.secrets import Secrets

_CHUNK = 1 << 20  # also the largest file that is read whole
_MARKER = re.compile(MARKER.encode(), re.MULTILINE)
_MOST_MARKERS = 1000
_LINK, _SUBMODULE, _ABSENT = "120000", "160000", "000000"
_T = TypeVar("_T")


class _TreeChange(Struct, frozen=True):
    path: str
    modes: tuple[str, str]  # before and after
    ids: tuple[str, str]


class GitDiffs:
    """`published` are the commits that others have already: the base first, and what was pushed of the branch."""

    def __init__(self, git: Git, read_secrets: Callable[[], Secrets]) -> None:
        self._git, self._read_secrets = git, read_secrets
        self._values: set[str] = set()  # all that were ever seen, as the user may change a file meanwhile
        self._secrets()

    def _secrets(self) -> Secrets:
        secrets = self._read_secrets()
        self._values.update(secrets.values)
        self._mask = SecretMask(self._values)
        return secrets

    def masked(self, record: _T) -> _T:
        return self._mask.record(record)

    def changes(self, base: str, head: str) -> Iterator[ChangedFile]:
        changes = self._tree_changes(base, head)
        sides = [side for change in changes for side in zip(change.modes, change.ids, strict=True)]
        blobs = self._objects(blob for mode, blob in sides if mode not in (_ABSENT, _SUBMODULE))

        def version(mode: str, blob: str) -> FileVersion | None:
            if mode in (_ABSENT, _SUBMODULE):
                return FileVersion(blob, 0) if mode == _SUBMODULE else None
            _, size, chunks = next(blobs)
            data = _markers(chunks) if size > _CHUNK else b"".join(chunks)
            # A secret may reach neither a line that is shown, where it could be cut short, nor a key that is stored.
            text = "" if b"\0" in data else self._mask.text(data.decode("utf-8-sig", errors="replace"))
            return FileVersion(blob, size, text, is_link=mode == _LINK, is_whole=size <= _CHUNK)

        for change in changes:
            yield ChangedFile(change.path, *map(version, change.modes, change.ids))

    def leaks(self, head: str, published: Sequence[str]) -> tuple[Objection, ...]:
        if not (secrets := self._secrets()):
            return ()
        unpublished, is_unpublished = self._unpublished(head, published), self._unpublished_text_test(published)
        changes = [change for change in self._tree_changes(published[0], head) if change.modes[1] != _ABSENT]
        holders = self._holders(
            secrets, (each.ids[1] for each in changes if each.ids[1] in unpublished), is_unpublished
        )
        needles, found = secrets.needles(), []
        for change in changes:
            source = holders.get(change.ids[1])
            if source is None and change.modes[0] == _ABSENT:
                source = _source_in(os.fsencode(change.path), needles, is_unpublished)
            if source is not None:
                found.append(Objection(GuardRule.SECRET, self._mask.text(change.path), source=source))
        return tuple(found)

    def has_secret(self, head: str, published: Sequence[str]) -> bool:
        """Anywhere in what a push would send."""
        secrets = self._secrets()
        return bool(
            secrets
            and self._holders(secrets, self._unpublished(head, published), self._unpublished_text_test(published))
        )

    def fold(self, head: str, published: Sequence[str]) -> str:
        unpublished, secrets = self._unpublished(head, published), self._secrets()
        final = {change.ids[1] for change in self._tree_changes(published[0], head)}
        dropped = {each: path for each, path in unpublished.items() if each not in final}
        in_head = cache(lambda path: bool(self._git.files(head, path)))
        is_unfit = (
            any(is_cache(path) or build_folder(path, in_head) for path in dropped.values())
            or any(size > LARGEST_FILE for size in self._sizes(dropped))
            or (secrets and self._holders(secrets, dropped, self._unpublished_text_test(published)))
        )
        return self.squash(head, published, self._git.tree(head)) if is_unfit else head

    def squash(self, head: str, published: Sequence[str], tree: str) -> str:
        """One commit in place of the unpublished ones. It has the first one's author and times, so it can be redone."""
        git, own = self._git, ("--ignore-missing", head, "--not", *published)
        edges = [line[1:] for line in git.line("rev-list", "--boundary", *own).split() if line[0] == "-"]
        parents = git.line("merge-base", "--independent", *edges).split() if edges else published[:1]
        log = partial(git.names, "log", "-z", "--reverse", "--topo-order", "--no-show-signature")
        messages = log("--no-merges", "--format=%B", *own) or log("--format=%B", *own)
        stamp = self._mask.text(log("--format=%an%n%ae%n%aI%n%cI", *own)[0]).split("\n")
        env = dict(
            zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), stamp, strict=True)
        )
        texts = dict.fromkeys(f"{parts.subject}\n\n{parts.body}".strip() for parts in map(split, messages))
        message = "\n\n".join([*texts, "\n".join(trailers_of(messages))]).strip()  # trailers count only at the end
        for needle in self._read_secrets().needles():
            message = message.replace(os.fsdecode(needle), "***")
        return git.commit(tree, parents, self._mask.text(message) + "\n", env=env)

    def _tree_changes(self, base: str, head: str) -> list[_TreeChange]:
        words = self._git.names("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
        rows = ((row.removeprefix(":").split(), path) for row, path in zip(words[::2], words[1::2], strict=True))
        return [_TreeChange(path, (row[0], row[1]), (row[2], row[3])) for row, path in rows]

    def _unpublished(self, head: str, published: Sequence[str]) -> dict[str, str]:
        """The commits, trees and files that a push would send, each with a path where it has one."""
        lines = self._git.line("rev-list", "--objects", "--ignore-missing", head, "--not", *published).split("\n")
        return {name: path for name, _, path in (line.partition(" ") for line in lines if line)}

    def _sizes(self, objects: Iterable[str]) -> list[int]:
        listed = self._git.run("cat-file", "--batch-check=%(objectsize)", stdin=_lines(objects))
        return [int(size) for size in listed.stdout.split()]

    def _objects(self, objects: Iterable[str]) -> Iterator[tuple[str, int, Iterator[bytes]]]:
        """The id, size and content of each. The content has to be read before the next is asked for."""
        # Above the threshold git streams a file too.
        with self._git.stream("-c", "core.bigFileThreshold=8m", "cat-file", "--batch", stdin=_lines(objects)) as batch:
            while header := batch.readline().decode().split():
                if len(header) != 3:
                    raise OSError(f"git cannot read the object {header[0]}")
                yield header[0], int(header[2]), _chunks(batch, int(header[2]))

    def _holders(
        self, secrets: Secrets, objects: Iterable[str], is_unpublished: Callable[[bytes], bool]
    ) -> dict[str, str]:
        """Those that hold a secret, each with the secret's source."""
        needles, found = secrets.needles(), {}
        overlap = max(map(len, needles), default=1)
        for name, size, chunks in self._objects(objects):
            digest, tail, source = hashlib.sha256(), b"", None
            for chunk in chunks:
                digest.update(chunk)
                if source is None:
                    source = _source_in(tail + chunk, needles, is_unpublished)
                tail = chunk[-overlap:]
            if source is None:
                source = secrets.file_with(size, digest.digest())
            if source is not None:
                found[name] = source
        return found

    def _unpublished_text_test(self, published: Sequence[str]) -> Callable[[bytes], bool]:
        """Whether a text is in none of their files. git takes each of its lines as a pattern."""

        def is_unpublished(text: bytes) -> bool:
            grep = ("grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-")
            return all(self._git.run(*grep, commit, "--", stdin=text, check=False).status for commit in published)

        return cache(is_unpublished)


def _source_in(data: bytes, needles: Mapping[bytes, str], is_unpublished: Callable[[bytes], bool]) -> str | None:
    return next((source for needle, source in needles.items() if needle in data and is_unpublished(needle)), None)


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _chunks(batch: IO[bytes], size: int) -> Iterator[bytes]:
    for done in range(0, size, _CHUNK):
        yield batch.read(min(_CHUNK, size - done))
    batch.read(1)  # the line end after it


def _markers(chunks: Iterable[bytes]) -> bytes:
    """Only the lines that are conflict markers."""
    found: list[bytes] = []
    open_line = b""
    for chunk in chunks:
        lines, _, open_line = (open_line[:300] + chunk).rpartition(b"\n")
        if len(found) < _MOST_MARKERS and (b"<<<<<<<" in lines or b">>>>>>>" in lines):
            found += _MARKER.findall(lines)
    return b"\n".join([*found, *_MARKER.findall(open_line)])
