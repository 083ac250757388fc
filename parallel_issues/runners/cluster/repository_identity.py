"""Whether two clones share a remote, however each spells its address.

This decides who is offered a job. A wrong match is caught later: a worker starts only what it finds on its own remote.
"""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from parallel_issues.forges.github.address import parse_remote
from parallel_issues.structs import Struct
from parallel_issues.system.remote import Remote

_SCP = re.compile(r"(?:[^@/]+@)?([^/:]+):(?!//)(.*)")


class RepositoryIdentity(Struct, frozen=True):
    host: str  # empty for a folder
    path: tuple[str, ...]
    roots: tuple[str, ...] = ()  # its first commits; a shallow clone knows none
    repo: str | None = None  # OWNER/NAME, where the settings give it

    def __str__(self) -> str:
        return "/".join((self.host, *self.path))

    def is_same(self, other: "RepositoryIdentity") -> bool:
        if (self.host, self.path) == (other.host, other.path):
            return True
        if self.roots and other.roots and set(self.roots).isdisjoint(other.roots):
            return False
        # An alias for the host, or a server that exports part of its disk. A fork has the same roots, but another path.
        shared = min(len(self.path), len(other.path))
        return self.path[-shared:] == other.path[-shared:] or bool(self.repo and self.repo == other.repo)


def identify(remote: Remote, repo: str | None) -> RepositoryIdentity:
    git = remote.git
    host, path = _host_and_path(git.line("remote", "get-url", remote.name), git.root)
    parts = tuple(part for part in path.lower().rstrip("/").removesuffix(".git").split("/") if part not in ("", "~"))
    shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
    listed = "" if shallow else git.run("rev-list", "--max-parents=0", "HEAD", "--remotes", "--", check=False).text
    return RepositoryIdentity(host.lower(), parts, tuple(listed.split()[-100:]), repo and repo.lower())


def _host_and_path(url: str, clone: Path) -> tuple[str, str]:
    if named := parse_remote(url):
        return named
    if scp := _SCP.fullmatch(url):
        return scp[1], scp[2]
    if url.startswith("file:"):
        url = unquote(urlsplit(url).path)
    elif "://" in url:
        return urlsplit(url).hostname or "", unquote(urlsplit(url).path)
    return "", str((clone / url).expanduser().resolve())
