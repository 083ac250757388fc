"""GraphQL queries: batches that shrink under load, long lists, and fields that a server may lack."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeVar

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.api import Api, QueryTooCostly
from parallel_issues.forges.github.responses import HttpResponse, Json, dig
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

K = TypeVar("K")
PagedField = tuple[int, str, Json]  # the number of an issue or pull request, a field of it, and its pages so far

PAGE = "totalCount pageInfo { hasNextPage endCursor }"
_REPOSITORY = "repository(owner: $owner, name: $name) {"
# In our queries, «field ...» is a selection that is left out once the server turns out to lack that field.
_OPTIONAL = re.compile(r"«(\w+)([^«»]*)»")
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


class QueryPart(Struct, frozen=True):
    """Part of a query about the repository."""

    fields: str  # of the repository
    fragments: str = ""
    at_root: str = ""  # fields beside the repository


class Prefetch(Struct, frozen=True):
    """A look-up that is added to the next query about the repository, and so costs no request of its own.

    `receive` may get a result without data, or never be called. Its owner must then send a query of its own.
    """

    part: QueryPart
    receive: Callable[[QueryResult], None]


def is_number(number: int) -> bool:
    """Whether an issue could have it. A literal beyond GraphQL's Int fails the whole query."""
    return 0 < number < 2**31


def nodes(connection: Json) -> list[Json]:
    """Those that the token can read."""
    return [node for node in dig(connection, "nodes") or () if node]


def is_truncated(connection: Json) -> bool:
    return (dig(connection, "totalCount") or 0) > len(dig(connection, "nodes") or ())


def in_repository(name: str, selection: str, fragments: str = "", at_root: str = "") -> str:
    return f"query {name}($owner: String!, $name: String!) {{ {at_root} {_REPOSITORY} {selection} }} }} {fragments}"


class GraphQl:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.unsupported: set[str] = set()
        self.prefetches: dict[str, Prefetch] = {}  # by purpose, so that a later one replaces one that is still unsent

    def ask(self, query: str, *, optional: bool = False) -> QueryResult:
        """An `optional` query that the server cannot answer gives a result without data, and no Refusal."""
        return self._api.retry(lambda: self._ask(query, optional))

    def ask_unless_costly(self, query: str) -> QueryResult:
        """An optional query that is not retried if it is too costly, for a caller that has a cheaper way."""

        def step() -> QueryResult:
            try:
                return self._ask(query, optional=True)
            except QueryTooCostly:
                return QueryResult(None, ())

        return self._api.retry(step)

    def mutate(self, mutation: str, variables: Mapping[str, str], action: str) -> QueryResult:
        response = self._api.write("POST", self._api.graphql_url, {"query": mutation, "variables": variables})
        if not response.ok:
            raise self._api.refusal(action, response.status, response.message)
        return _result_of(response)

    def batches(
        self, keys: Sequence[K], most: int, query: Callable[[Sequence[K]], str], *, optional: bool = False
    ) -> Iterator[tuple[Sequence[K], QueryResult]]:
        """Ask about `most` keys at a time, and about half as many whenever that is too costly."""
        size, done, successes = most, 0, 0

        def next_batch() -> tuple[Sequence[K], QueryResult]:
            nonlocal size, successes
            batch = keys[done : done + size]
            try:
                return batch, self._ask(query(batch), optional)
            except QueryTooCostly:
                size, successes = (len(batch) + 1) // 2, 0
                raise

        while done < len(keys):
            batch, result = self._api.retry(next_batch)
            yield batch, result
            done, successes = done + len(batch), successes + 1
            if successes >= 4:  # the cause may have been an outage, and not the size
                size, successes = min(most, size * 2), 0

    def read_remaining_pages(self, parent: str, lists: Sequence[PagedField], selections: Mapping[str, str]) -> None:
        """Add the remaining pages to each list, in place. `parent` is `issue` or `pullRequest`.

        `selections` has each field's text, with `%s` where its paging arguments go.
        """

        def query(batch: Sequence[PagedField]) -> str:
            parts = []
            for index, (number, field, connection) in enumerate(batch):
                paging = f"first: 100, after: {json.dumps(connection['pageInfo']['endCursor'])}"
                parts.append(f"m{index}: {parent}(number: {number}) {{ {selections[field] % paging} }}")
            return in_repository("More", " ".join(parts))

        while lists := list(filter(_has_next_page, lists)):
            for batch, result in self.batches(lists, 50, query):
                for index, (number, field, connection) in enumerate(batch):
                    page = dig(result.node(f"m{index}"), field)
                    if page is None:
                        raise Outage(f"GitHub gave only part of the {field} of #{number} ({result.message}).")
                    connection["nodes"] += page["nodes"]
                    connection["pageInfo"] = page["pageInfo"] if page["nodes"] else None

    def _ask(self, query: str, optional: bool) -> QueryResult:
        """Prefetches get one try. If the query fails with them, it is sent again without."""
        if self.prefetches:
            prefetches = list(self.prefetches.values())
            self.prefetches = {}
            result = self._send(reduce(_with_part, (each.part for each in prefetches), query), optional=True)
            for prefetch in prefetches:
                prefetch.receive(result)
            if dig(result.data, "repository"):
                return result
        return self._send(query, optional)

    def _send(self, query: str, optional: bool) -> QueryResult:
        owner, name = self._api.address.repo.split("/")
        asked = {found[1] for found in _OPTIONAL.finditer(query)} - self.unsupported
        text = _OPTIONAL.sub(lambda found: found[1] + found[2] if found[1] in asked else "", query)
        body = {"query": text, "variables": {"owner": owner, "name": name}}
        response = self._api.send("POST", self._api.graphql_url, body)
        result = _result_of(response)
        if failing := {field for field in asked if _caused_failure(field, result)}:
            self.unsupported |= failing
            return self._send(query, optional)  # which is a smaller query now
        if not optional:
            self._raise_for_refusal(response, result)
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


def _has_next_page(paged: PagedField) -> bool:
    _, _, connection = paged
    return is_truncated(connection) and bool(dig(connection, "pageInfo", "hasNextPage"))


def _with_part(query: str, more: QueryPart) -> str:
    both = query.replace(_REPOSITORY, f"{more.at_root} {_REPOSITORY} {more.fields}", 1)
    return both if more.fragments in query else f"{both} {more.fragments}"


def _result_of(response: HttpResponse) -> QueryResult:
    result = QueryResult(dig(response.body, "data"), response.errors)
    for error in result.errors:
        text = f"{dig(error, 'type')} {dig(error, 'message')}"
        if dig(error, "type") != "NOT_FOUND" and _TOO_COSTLY.search(text):
            raise QueryTooCostly(f"GitHub gave up on a query ({result.message}).")
        if _SERVER_FAULT.search(text):
            raise Outage(f"GitHub could not answer a query ({result.message}).")
    return result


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
