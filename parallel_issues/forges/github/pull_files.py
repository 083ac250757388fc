"""The files that other people's pull requests change."""

from collections.abc import Iterable, Sequence

from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import PAGE, Selection, is_cut_short, nodes
from parallel_issues.forges.github.lookup import Lookup
from parallel_issues.forges.github.session import Session

_FILES = f"files(%s) {{ {PAGE} nodes {{ path «changeType» }} }}"


class PullFiles:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._lookup: Lookup[int] = Lookup(session.graph, "Files", 50, _select)

    def expect(self, numbers: Iterable[int]) -> None:
        self._lookup.expect(numbers)

    def read(self, numbers: Iterable[int]) -> dict[int, tuple[str, ...]]:
        answers = self._lookup.read(numbers, optional=True)
        found = {number: dig(answer.node(f"p{number}"), "files") for number, answer in answers.items()}
        lists = [(number, "files", files) for number, files in found.items() if not _may_rename(files)]
        self._session.graph.complete("pullRequest", lists, {"files": _FILES})
        return {number: self._paths(number, files) for number, files in found.items()}

    def _paths(self, number: int, files: Json) -> tuple[str, ...]:
        if nodes(files) and not _may_rename(files) and not is_cut_short(files):
            return tuple(file["path"] for file in nodes(files))
        listed = self._session.api.listing(f"{self._session.root}/pulls/{number}/files", f"list the files of #{number}")
        return tuple(name for file in listed for name in (file["filename"], file.get("previous_filename")) if name)


def _may_rename(files: Json) -> bool:
    """Only REST names the old end of a rename."""
    return any(file.get("changeType") in ("RENAMED", None) for file in nodes(files))


def _select(numbers: Sequence[int]) -> Selection:
    return Selection(" ".join(f"p{n}: pullRequest(number: {n}) {{ {_FILES % 'first: 100'} }}" for n in numbers))
