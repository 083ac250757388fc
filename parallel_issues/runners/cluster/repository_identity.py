"""Whether two clones share a remote, however each spells its address.

This decides who is offered a job. The proof comes later: a worker starts only what it finds on its own remote.
"""

import re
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
    url = git.line("remote", "get-url", remote.name)
    if named := parse_remote(url):
        host, path = named
    elif scp := _SCP.fullmatch(url):
        host, path = scp[1], scp[2]
    elif "://" in url and not url.startswith("file:"):
        host, path = urlsplit(url).hostname or "", unquote(urlsplit(url).path)
    else:
        folder = unquote(urlsplit(url).path) if url.startswith("file:") else url
        host, path = "", str((git.root / folder).expanduser().resolve())
    parts = tuple(part for part in path.lower().rstrip("/").removesuffix(".git").split("/") if part not in ("", "~"))
    shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
    listed = "" if shallow else git.run("rev-list", "--max-parents=0", "HEAD", "--remotes", "--", check=False).text
    return RepositoryIdentity(host.lower(), parts, tuple(listed.split()[-100:]), repo and repo.lower())
