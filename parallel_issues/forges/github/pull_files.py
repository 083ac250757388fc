"""The files that other people's pull requests change."""

from collections.abc import Iterable, Sequence

from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import PAGE, QueryPart, is_truncated, nodes
from parallel_issues.forges.github.lookup import Lookup
from parallel_issues.forges.github.responses import Json, dig

_FILES = f"files(%s) {{ {PAGE} nodes {{ path «changeType» }} }}"


class PullFiles:
    def __init__(self, client: RepositoryClient) -> None:
        self._client = client
        self._lookup: Lookup[int] = Lookup(client.graphql, "Files", 50, _select)

    def expect(self, numbers: Iterable[int]) -> None:
        self._lookup.expect(numbers)

    def read(self, numbers: Iterable[int]) -> dict[int, tuple[str, ...]]:
        results = self._lookup.read(numbers, optional=True)
        found = {number: dig(result.node(f"p{number}"), "files") for number, result in results.items()}
        lists = [(number, "files", files) for number, files in found.items() if not _may_rename(files)]
        self._client.graphql.read_remaining_pages("pullRequest", lists, {"files": _FILES})
        return {number: self._paths(number, files) for number, files in found.items()}

    def _paths(self, number: int, files: Json) -> tuple[str, ...]:
        if nodes(files) and not _may_rename(files) and not is_truncated(files):
            return tuple(file["path"] for file in nodes(files))
        with self._client.api.trying_to(f"list the files of #{number}"):
            listed = self._client.rest.get_pull(number).get_files()
            return tuple(name for file in listed for name in (file.filename, file.previous_filename) if name)


def _may_rename(files: Json) -> bool:
    """Only REST names the old end of a rename."""
    return any(file.get("changeType") in ("RENAMED", None) for file in nodes(files))


def _select(numbers: Sequence[int]) -> QueryPart:
    return QueryPart(" ".join(f"p{n}: pullRequest(number: {n}) {{ {_FILES % 'first: 100'} }}" for n in numbers))
