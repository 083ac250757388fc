"""Things that are looked up by key, in batches, and that can be prefetched with a query about something else."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from parallel_issues.forges.github.graphql import GraphQl, Prefetch, QueryPart, QueryResult, in_repository
from parallel_issues.forges.github.responses import dig

K = TypeVar("K")


class Lookup(Generic[K]):
    """`select` must give each key an alias that depends on the key alone."""

    def __init__(
        self, graphql: GraphQl, name: str, batch_size: int, select: Callable[[Sequence[K]], QueryPart]
    ) -> None:
        self._graphql, self._name, self._batch_size, self._select = graphql, name, batch_size, select
        self._expected: list[K] = []
        self._prefetched: dict[K, QueryResult] = {}

    def expect(self, keys: Iterable[K]) -> None:
        """Add them to the next query, as far as they fit in one batch. This sends nothing."""
        self._expected = [key for key in dict.fromkeys([*self._expected, *keys]) if key not in self._prefetched]
        del self._expected[self._batch_size :]
        if self._expected:
            self._graphql.prefetches[self._name] = Prefetch(self._select(self._expected), self._receive)

    @property
    def prefetched(self) -> Mapping[K, QueryResult]:
        """What has arrived and has not been read yet."""
        return self._prefetched

    def read(self, keys: Iterable[K], *, optional: bool = False) -> dict[K, QueryResult]:
        """The result that holds each key. A prefetched one is used once, so a second read is fresh."""
        wanted = list(dict.fromkeys(keys))
        self._graphql.prefetches.pop(self._name, None)
        self._expected = []
        found = {key: self._prefetched.pop(key) for key in wanted if key in self._prefetched}
        rest = [key for key in wanted if key not in found]
        for batch, result in self._graphql.batches(rest, self._batch_size, self._query, optional=optional):
            found |= dict.fromkeys(batch, result)
        return {key: found[key] for key in wanted}

    def _query(self, keys: Sequence[K]) -> str:
        part = self._select(keys)
        return in_repository(self._name, part.fields, part.fragments, part.at_root)

    def _receive(self, result: QueryResult) -> None:
        if dig(result.data, "repository"):
            self._prefetched |= dict.fromkeys(self._expected, result)
        self._expected = []
