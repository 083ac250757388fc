"""GraphQL queries: batches that shrink under load, long lists, and fields that a server may lack."""

import json
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.api import Api, HttpResponse, QueryTooCostly
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.retries import retried
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

K = TypeVar("K")
PagedField = tuple[int, str, Json]  # the number of an issue or pull request, a field of it, and its pages so far

PAGE = "totalCount pageInfo { hasNextPage endCursor }"
OUR_REPOSITORY = "repository(owner: $owner, name: $name)"
# In our queries, «field ...» is a selection that is left out once the server turns out to lack that field. They nest.
_OPTIONAL = re.compile(r"«(\w+)([^«»]*)»")
_SMALLER_BATCH_LASTS = 900  # seconds
_TOO_COSTLY = re.compile(r"RESOURCE_LIMITS|MAX_NODE_LIMIT|resource limit|time(?:d ?)?out", re.IGNORECASE)
_SERVER_FAULT = re.compile(r"^(?:INTERNAL|SERVICE_UNAVAILABLE)\b|something went wrong", re.IGNORECASE)


class QueryResult(Struct, frozen=True):
    data: Json
    errors: Sequence[Json]

    def node(self, alias: str) -> Json:
        return dig(self.data, "repository", alias)

    def errors_at(self, *names: str) -> list[Json]:
        """The errors whose path runs through all of these fields."""
        return [error for error in self.errors if set(names) <= set(dig(error, "path") or ())]

    @property
    def message(self) -> str:
        return one_line("; ".join(dict.fromkeys(str(dig(error, "message")) for error in self.errors)), 400)


class QueryPart(NamedTuple):
    """Part of a query about the repository."""

    fields: str  # of the repository
    fragment: str = ""
    at_root: str = ""  # fields beside the repository


def is_number(number: int) -> bool:
    """Whether an issue could have it. A literal beyond GraphQL's Int fails the whole query."""
    return 0 < number < 2**31


def nodes(connection: Json) -> list[Json]:
    """Those that the token can read."""
    return [node for node in dig(connection, "nodes") or () if node]


def is_truncated(connection: Json) -> bool:
    return (dig(connection, "totalCount") or 0) > len(dig(connection, "nodes") or ())


class GraphQl:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.unsupported: set[str] = set()
        self._smaller_batches: dict[str, tuple[int, float]] = {}  # by query: the size that it was cut to, and when
        self._has_answered = False
        # By purpose: what is added to the next query, at no cost in requests, and who gets the result.
        # They may get one without data, or none at all, and must then send a query of their own.
        self.prefetches: dict[str, tuple[list[QueryPart], Callable[[QueryResult], None]]] = {}

    @retried
    def ask(self, name: str, part: QueryPart, *, optional: bool = False) -> QueryResult:
        """An `optional` query that the server cannot answer gives a result without data, and no Refusal."""
        return self._ask(name, [part], optional)

    @retried
    def ask_unless_costly(self, name: str, part: QueryPart) -> QueryResult:
        """An optional query that is not retried if it is too costly, for a caller that has a cheaper way."""
        try:
            return self._ask(name, [part], optional=True)
        except QueryTooCostly:
            return QueryResult(None, ())

    def mutate(self, mutation: str, variables: Mapping[str, str], action: str) -> QueryResult:
        response = self._api.write("POST", self._api.graphql_url, {"query": mutation, "variables": variables})
        if not response.ok:
            raise self._api.refusal(action, response.status, response.message)
        return self._result_of(response)

    def ask_each(
        self, name: str, keys: Sequence[K], most: int, select: Callable[[K], QueryPart], *, optional: bool = False
    ) -> dict[K, QueryResult]:
        """The result that holds each key. It asks for `most` at a time, and half as many when that is too costly.

        The next call begins with the smaller size, since one slow failure can use up all the time for retries.
        """
        results: dict[K, QueryResult] = {}
        size, cut_at = self._smaller_batches.get(name, (most, 0.0))
        if time.monotonic() - cut_at < _SMALLER_BATCH_LASTS:
            most = min(most, size)
        size, successes = most, 0

        def ask_next_batch() -> None:
            nonlocal size, successes
            batch = keys[len(results) :][:size]
            try:
                results.update(dict.fromkeys(batch, self._ask(name, list(map(select, batch)), optional)))
            except QueryTooCostly:
                size, successes = (len(batch) + 1) // 2, 0
                if len(batch) > 1:
                    self._smaller_batches[name] = size, time.monotonic()
                elif len(keys) > 1:  # it fails at any size, so the size is not the cause
                    self._smaller_batches.pop(name, None)
                raise

        keys = list(dict.fromkeys(keys))
        while len(results) < len(keys):
            self._api.retry(ask_next_batch)
            successes += 1
            if successes % 4 == 0:  # the cause may have been an outage, and not the size
                size = min(most, size * 2)
        return results

    def read_remaining_pages(self, parent: str, lists: Sequence[PagedField], selections: Mapping[str, str]) -> None:
        """Add them to each list, in place. `selections` has each field's text, with `%s` for its paging arguments."""

        def select(index: int) -> QueryPart:
            number, field, connection = lists[index]
            paging = f"first: 100, after: {json.dumps(connection['pageInfo']['endCursor'])}"
            return QueryPart(f"m{index}: {parent}(number: {number}) {{ {selections[field] % paging} }}")

        while lists := [each for each in lists if is_truncated(each[2]) and dig(each[2], "pageInfo", "hasNextPage")]:
            for index, result in self.ask_each("More", range(len(lists)), 50, select).items():
                number, field, connection = lists[index]
                page = dig(result.node(f"m{index}"), field)
                if page is None:
                    raise Outage(f"GitHub gave only part of the {field} of #{number} ({result.message}).")
                connection["nodes"] += page["nodes"]
                connection["pageInfo"] = page["pageInfo"] if page["nodes"] else None

    def _ask(self, name: str, parts: list[QueryPart], optional: bool) -> QueryResult:
        """Prefetches get one try. If the query fails with them, it is sent again without."""
        if prefetches := list(self.prefetches.values()):
            self.prefetches = {}
            added = [part for more, _ in prefetches for part in more]
            result = self._send(_query(name, parts + added), optional=True)
            for _, receive in prefetches:
                receive(result)
            if dig(result.data, "repository"):
                return result
        return self._send(_query(name, parts), optional)

    def _send(self, query: str, optional: bool) -> QueryResult:
        owner, name = self._api.address.repo.split("/")
        asked = set(re.findall(r"«(\w+)", query)) - self.unsupported
        text, replaced = query, 1
        while replaced:
            text, replaced = _OPTIONAL.subn(lambda found: found[1] + found[2] if found[1] in asked else "", text)
        body = {"query": text, "variables": {"owner": owner, "name": name}}
        response = self._api.send("POST", self._api.graphql_url, body)
        result = self._result_of(response)
        if failing := {field for field in asked if _caused_failure(field, result)}:
            self.unsupported |= failing
            return self._send(query, optional)  # which is a smaller query now
        if not optional:
            self._raise_for_refusal(response, result)
        return result

    def _result_of(self, response: HttpResponse) -> QueryResult:
        result = QueryResult(dig(response.body, "data"), response.errors)
        for error in result.errors:
            text = f"{dig(error, 'type')} {dig(error, 'message')}"
            if dig(error, "type") != "NOT_FOUND" and _TOO_COSTLY.search(text):
                raise QueryTooCostly(f"GitHub gave up on a query ({result.message}).")
            if _SERVER_FAULT.search(text):
                raise Outage(f"GitHub could not answer a query ({result.message}).")
        self._has_answered |= bool(dig(result.data, "repository"))
        # Only a server that has never answered may be no GitHub at all, or lack the repository without saying why.
        is_web_page = isinstance(response.body, str) and not response.is_cut_short
        is_empty = not result.errors and not (isinstance(result.data, dict) and any(result.data.values()))
        if response.ok and is_empty and (self._has_answered or not (is_web_page or result.data)):
            raise Outage(f"{self._api.address.api_url} answered a query with no data.")
        return result

    def _raise_for_refusal(self, response: HttpResponse, result: QueryResult) -> None:
        address = self._api.address
        if response.status in (404, 405) or (response.ok and not isinstance(response.body, dict)):
            raise Refusal(f"There is no GitHub API at {address.api_url}. Set GITHUB_API_URL to the right address.")
        if not response.ok:
            raise self._api.refusal("answer a query", response.status, response.message)
        if dig(result.data, "repository"):
            return
        if not result.errors or any(dig(error, "type") == "NOT_FOUND" for error in result.errors):
            raise Refusal(
                f"{address.repo} is not on {address.host}, or the token cannot see it. "
                "Check --repo or `origin`, and the token's access."
            )
        raise Refusal(f"GitHub would not read {address.repo} ({result.message}). Check the token's access to it.")


class Lookup(Generic[K]):
    """Things that are asked for by key, in batches, or prefetched. `select` must give each key an alias of its own."""

    def __init__(self, graphql: GraphQl, name: str, batch_size: int, select: Callable[[K], QueryPart]) -> None:
        self._graphql, self._name, self._batch_size, self._select = graphql, name, batch_size, select
        self._expected: list[K] = []
        self.prefetched: dict[K, QueryResult] = {}  # and not read yet

    def expect(self, keys: Iterable[K]) -> None:
        """Add them to the next query, as far as they fit in one batch. This sends nothing."""
        self._expected = [key for key in dict.fromkeys([*self._expected, *keys]) if key not in self.prefetched]
        del self._expected[self._batch_size :]
        if self._expected:
            self._graphql.prefetches[self._name] = list(map(self._select, self._expected)), self._receive

    def read(self, keys: Sequence[K], *, optional: bool = False) -> dict[K, QueryResult]:
        """The result that holds each key. A prefetched one is used once, so a second read is fresh."""
        self._graphql.prefetches.pop(self._name, None)
        self._expected = []
        found = {key: self.prefetched.pop(key) for key in keys if key in self.prefetched}
        rest = [key for key in keys if key not in found]
        found |= self._graphql.ask_each(self._name, rest, self._batch_size, self._select, optional=optional)
        return {key: found[key] for key in keys}

    def _receive(self, result: QueryResult) -> None:
        if dig(result.data, "repository"):
            self.prefetched |= dict.fromkeys(self._expected, result)
        self._expected = []


def _query(name: str, parts: Sequence[QueryPart]) -> str:
    fields, fragments, at_root = (" ".join(dict.fromkeys(texts)) for texts in zip(*parts, strict=True))
    return f"query {name}($owner: String!, $name: String!) {{ {at_root} {OUR_REPOSITORY} {{ {fields} }} }} {fragments}"


def _caused_failure(field: str, result: QueryResult) -> bool:
    """Whether the field made the query invalid, or failed so that the object around it was lost."""
    for error in result.errors:
        path = dig(error, "path") or []
        if result.data is None and re.search(rf"(?:[Ff]ield|argument) ['\"]{field}['\"]", str(dig(error, "message"))):
            return True
        # A refusal of a whole object can be reported at its first field, and says nothing about that field.
        refused = dig(error, "type") == "FORBIDDEN" and path[:1] != [field]
        if field in path and not refused and dig(result.data, *path[: path.index(field)]) is None:
            return True
    return False
