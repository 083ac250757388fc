"""The files that other people's pull requests change."""

from collections.abc import Iterable, Sequence

from parallel_issues.github.api import Json, dig
from parallel_issues.github.graph import Answer, Rider, in_repository, is_cut_short, nodes
from parallel_issues.github.session import Session

_BATCH = 50


class PullFiles:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._expected: list[int] = []
        self._early: dict[int, Json] = {}

    def expect(self, numbers: Iterable[int]) -> None:
        """Have the next query bring them along."""
        self._expected = [n for n in dict.fromkeys([*self._expected, *numbers]) if n not in self._early][:_BATCH]
        if self._expected:
            self._session.graph.riders["files"] = Rider(_selection(self._expected), self._take)

    def read(self, numbers: Iterable[int]) -> dict[int, tuple[str, ...]]:
        graph, wanted = self._session.graph, list(dict.fromkeys(numbers))
        graph.riders.pop("files", None)
        found, self._early, self._expected = self._early, {}, []
        rest = [number for number in wanted if number not in found]
        for batch, answer in graph.batches(rest, _BATCH, _query, optional=True):
            found |= {number: dig(answer.node(f"p{number}"), "files") for number in batch}
        return {number: self._paths(number, found[number]) for number in wanted}

    def _take(self, answer: Answer) -> None:
        self._early |= {n: files for n in self._expected if (files := dig(answer.node(f"p{n}"), "files"))}
        self._expected = []

    def _paths(self, number: int, files: Json) -> tuple[str, ...]:
        # Only REST names the old end of a rename.
        renames = any(file.get("changeType") == "RENAMED" for file in nodes(files))
        if nodes(files) and not renames and not is_cut_short(files):
            return tuple(file["path"] for file in nodes(files))
        listed = self._session.api.listing(f"{self._session.root}/pulls/{number}/files", f"list the files of #{number}")
        return tuple(name for file in listed for name in (file["filename"], file.get("previous_filename")) if name)


def _query(numbers: Sequence[int]) -> str:
    return in_repository("Files", _selection(numbers))


def _selection(numbers: Sequence[int]) -> str:
    files = "files(first: 100) { totalCount nodes { path «changeType» } }"
    return " ".join(f"p{n}: pullRequest(number: {n}) {{ {files} }}" for n in numbers)
