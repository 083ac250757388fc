"""Things that are looked up by key, in batches, and that a query about something else can bring along."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from parallel_issues.forges.github.api import dig
from parallel_issues.forges.github.graph import Answer, Graph, Rider, Selection, in_repository

K = TypeVar("K")


class Lookup(Generic[K]):
    """`select` must give each key an alias that depends on the key alone."""

    def __init__(self, graph: Graph, name: str, most: int, select: Callable[[Sequence[K]], Selection]) -> None:
        self._graph, self._name, self._most, self._select = graph, name, most, select
        self._expected: list[K] = []
        self._early: dict[K, Answer] = {}

    def expect(self, keys: Iterable[K]) -> None:
        """Have the next query bring them along, as far as they fit in one batch. This sends nothing."""
        self._expected = [key for key in dict.fromkeys([*self._expected, *keys]) if key not in self._early]
        del self._expected[self._most :]
        if self._expected:
            self._graph.riders[self._name] = Rider(self._select(self._expected), self._take)

    @property
    def early(self) -> Mapping[K, Answer]:
        """What has come, and has not been read yet."""
        return self._early

    def read(self, keys: Iterable[K], *, optional: bool = False) -> dict[K, Answer]:
        """The answer that holds each. One that came early serves once, so a second read is fresh."""
        wanted = list(dict.fromkeys(keys))
        self._graph.riders.pop(self._name, None)
        self._expected = []
        found = {key: self._early.pop(key) for key in wanted if key in self._early}
        rest = [key for key in wanted if key not in found]
        for batch, answer in self._graph.batches(rest, self._most, self._query, optional=optional):
            found |= dict.fromkeys(batch, answer)
        return {key: found[key] for key in wanted}

    def _query(self, keys: Sequence[K]) -> str:
        selection = self._select(keys)
        return in_repository(self._name, selection.within, selection.fragments, selection.beside)

    def _take(self, answer: Answer) -> None:
        if dig(answer.data, "repository"):
            self._early |= dict.fromkeys(self._expected, answer)
        self._expected = []
