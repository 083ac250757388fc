"""A git directory that a job's programs can write, read as plain files so that none of its settings takes effect."""

import os
import re
from contextlib import suppress
from pathlib import Path

from parallel_issues.structs import Struct

_OBJECT_ID = re.compile(r"^[0-9a-f]{40}(?:[0-9a-f]{24})?\b", re.MULTILINE)
_LEFT_DETACHED = re.compile(r"\tcheckout: moving from ([0-9a-f]{40}(?:[0-9a-f]{24})?) to ")


class GitFolder(Struct, frozen=True):
    """Whatever is missing, damaged or reached through a link counts as absent."""

    path: Path

    def file(self, name: str) -> Path | None:
        file = self.path / name
        return file if os.path.isfile(file) and os.path.realpath(file) == str(file) else None  # noqa: PTH113

    def read(self, name: str) -> bytes:
        with suppress(OSError):
            if file := self.file(name):
                return file.read_bytes()
        return b""

    def text(self, name: str) -> str:
        return os.fsdecode(self.read(name))

    def names(self, folder: str) -> list[str]:
        """Of all the files below a folder."""
        found = (Path(parent, name) for parent, _, names in os.walk(self.path / folder) for name in names)
        return [str(file.relative_to(self.path)) for file in found]

    def ids(self, name: str) -> list[str]:
        """The object id at the start of each line."""
        return _OBJECT_ID.findall(self.text(name))

    def refs(self) -> dict[str, str]:
        packed = (line.partition(" ") for line in self.text("packed-refs").split("\n") if _OBJECT_ID.match(line))
        loose = {name: ids[0] for name in self.names("refs") if not name.endswith(".lock") and (ids := self.ids(name))}
        return {name: commit for commit, _, name in packed} | loose

    def head_ref(self) -> str | None:
        """None if HEAD is detached."""
        head = self.text("HEAD")
        return head.removeprefix("ref:").strip() if head.startswith("ref:") else None

    def detached_tips(self) -> list[str]:
        """Where a detached HEAD stood when something else was checked out."""
        return _LEFT_DETACHED.findall(self.text("logs/HEAD"))

    def stashes(self) -> list[str]:
        entries = (line.partition(" ")[2] for line in self.text("logs/refs/stash").split("\n"))
        return [found[0] for entry in entries if (found := _OBJECT_ID.match(entry))]
