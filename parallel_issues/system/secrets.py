"""What must not leave this machine: the forge's token, the files that `copy` brings along, and the secrets in them."""

import codecs
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.lifecycle.diff_guard.generated import is_generated
from parallel_issues.lifecycle.diff_guard.secrets import secret_values
from parallel_issues.system.copied_files import to_copy
from parallel_issues.system.process import SHORTEST_SECRET, TOKEN_VARIABLES
from parallel_issues.system.python_environments import is_virtual

FORGE_TOKEN = ""  # in place of a file's name, as a secret's source
_LARGEST_READ = 256 << 10  # a larger file is data, and is known only as a whole
_PASTED = range(32, 16 << 10)  # the sizes of files that are also looked for inside others


class Secrets:
    """As they are at one moment. They are never stored."""

    def __init__(self, checkout: Path, copy: Sequence[str], tokens: Iterable[str] = ()) -> None:
        self._checkout = checkout
        known = (*tokens, *(os.environ.get(name, "").strip() for name in TOKEN_VARIABLES))
        self.values = {token: FORGE_TOKEN for token in known if len(token) >= SHORTEST_SECRET}  # each with its source
        self._contents: dict[bytes, str] = {}
        self._by_size: defaultdict[int, list[str]] = defaultdict(list)
        for name in _copied_files(checkout, copy):
            with suppress(OSError):
                self._add(name)

    def __bool__(self) -> bool:
        return bool(self.values or self._by_size)

    def needles(self) -> dict[bytes, str]:
        """What to search for, each with its source."""
        return {os.fsencode(value): source for value, source in self.values.items()} | self._contents

    def file_with(self, size: int, sha256: bytes) -> str | None:
        """The copied file that has this content."""
        for name in self._by_size.get(size, ()):
            with suppress(OSError), (self._checkout / name).open("rb") as file:
                if hashlib.file_digest(file, "sha256").digest() == sha256:
                    return name
        return None

    def _add(self, name: str) -> None:
        file = self._checkout / name
        size = file.stat().st_size
        data = file.read_bytes() if size <= _LARGEST_READ else b"\0"
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = data.decode("utf-16", errors="replace").encode()
        data = data.removeprefix(codecs.BOM_UTF8).strip()
        if data:
            self._by_size[size].append(name)
        if b"\0" not in data:
            self.values = dict.fromkeys(secret_values(name, os.fsdecode(data)), name) | self.values
            if len(data) in _PASTED:  # git may have changed its line ends
                self._contents |= dict.fromkeys((data, data.replace(b"\r\n", b"\n")), name)


def _copied_files(checkout: Path, patterns: Sequence[str]) -> Iterator[str]:
    """Installed packages are copied to save time, and are nobody's secret."""
    pending: list[Path] = []
    with suppress(OSError, ValueError):  # a bad pattern, on which every job fails before it copies anything
        pending = [path for paths in to_copy(checkout, patterns).values() for path in paths]
    while pending:
        path = pending.pop()
        name = str(path.relative_to(checkout))
        with suppress(OSError):
            if path.is_file() and not is_generated(name):
                yield name
            elif path.is_dir() and not (path.name == ".git" or is_generated(f"{name}/") or is_virtual(path)):
                pending += (child for child in path.iterdir() if not (child.is_symlink() and child.is_dir()))
