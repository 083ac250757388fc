"""GraphQL queries: batches that shrink under load, long lists, and fields that a server may lack."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeVar

from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github.api import Api, Json, Reply, TooHeavy, dig
from parallel_issues.structs import Struct
from parallel_issues.text import one_line

K = TypeVar("K")

PAGE = "totalCount pageInfo { hasNextPage endCursor }"
_REPOSITORY = "repository(owner: $owner, name: $name) {"
# In our queries, «field ...» is a selection that is left out once the server turns out to lack that field.
_OPTIONAL = re.compile(r"«(\w+)([^«»]*)»")
_HEAVY = re.compile(r"RESOURCE_LIMITS|MAX_NODE_LIMIT|resource limit|time(?:d ?)?out", re.IGNORECASE)
_PASSING = re.compile(r"^(?:INTERNAL|SERVICE_UNAVAILABLE)\b|something went wrong", re.IGNORECASE)


class Answer(Struct, frozen=True):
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


class Selection(Struct, frozen=True):
    """Part of a query about the repository."""

    within: str
    fragments: str = ""
    beside: str = ""  # fields at the root


class Rider(Struct, frozen=True):
    """A look-up that can wait for the next query about the repository, and so costs no request of its own.

    `take` may get an answer without data, or never be called. Its owner must then ask for itself.
    """

    selection: Selection
    take: Callable[[Answer], None]


def is_number(number: int) -> bool:
    """Whether an issue could have it. A literal beyond GraphQL's Int fails the whole query."""
    return 0 < number < 2**31


def nodes(connection: Json) -> list[Json]:
    """Those that the token can read."""
    return [node for node in dig(connection, "nodes") or () if node]


def is_cut_short(connection: Json) -> bool:
    return (dig(connection, "totalCount") or 0) > len(dig(connection, "nodes") or ())


def in_repository(name: str, selection: str, fragments: str = "", beside: str = "") -> str:
    return f"query {name}($owner: String!, $name: String!) {{ {beside} {_REPOSITORY} {selection} }} }} {fragments}"


class Graph:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.lacking: set[str] = set()
        self.riders: dict[str, Rider] = {}  # by purpose, so that a later one replaces one that has not left yet

    def ask(self, query: str, *, optional: bool = False) -> Answer:
        """An `optional` query that the server cannot answer gives an answer without data, and no Refusal."""
        return self._api.persist(lambda: self._ask(query, optional))

    def ask_if_light(self, query: str) -> Answer:
        """An optional query for which there is a way round: one that is too heavy is not tried again."""

        def step() -> Answer:
            try:
                return self._ask(query, optional=True)
            except TooHeavy:
                return Answer(None, ())

        return self._api.persist(step)

    def mutate(self, mutation: str, variables: Mapping[str, str], doing: str) -> Answer:
        reply = self._api.write("POST", self._api.graphql_url, {"query": mutation, "variables": variables})
        self._api.accepted(reply, doing)
        return _answer(reply)

    def batches(
        self, keys: Sequence[K], most: int, query: Callable[[Sequence[K]], str], *, optional: bool = False
    ) -> Iterator[tuple[Sequence[K], Answer]]:
        """Ask about `most` keys at a time, and about half as many whenever that is too heavy."""
        size, done, successes = most, 0, 0

        def next_batch() -> tuple[Sequence[K], Answer]:
            nonlocal size, successes
            batch = keys[done : done + size]
            try:
                return batch, self._ask(query(batch), optional)
            except TooHeavy:
                size, successes = (len(batch) + 1) // 2, 0
                raise

        while done < len(keys):
            batch, answer = self._api.persist(next_batch)
            yield batch, answer
            done, successes = done + len(batch), successes + 1
            if successes >= 4:  # so it may have been an outage, and not the weight
                size, successes = min(most, size * 2), 0

    def complete(self, parent: str, lists: Sequence[tuple[int, str, Json]], selections: Mapping[str, str]) -> None:
        """Add the remaining pages to each (number, field, connection) of an `issue` or `pullRequest`, in place.

        `selections` has each field's text, with `%s` where its paging arguments go.
        """

        def query(batch: Sequence[tuple[int, str, Json]]) -> str:
            parts = []
            for index, (number, field, connection) in enumerate(batch):
                paging = f"first: 100, after: {json.dumps(connection['pageInfo']['endCursor'])}"
                parts.append(f"m{index}: {parent}(number: {number}) {{ {selections[field] % paging} }}")
            return in_repository("More", " ".join(parts))

        while lists := [each for each in lists if is_cut_short(each[2]) and dig(each[2], "pageInfo", "hasNextPage")]:
            for batch, answer in self.batches(lists, 50, query):
                for index, (number, field, connection) in enumerate(batch):
                    page = dig(answer.node(f"m{index}"), field)
                    if page is None:
                        raise Outage(f"GitHub gave only part of the {field} of #{number} ({answer.message}).")
                    connection["nodes"] += page["nodes"]
                    connection["pageInfo"] = page["pageInfo"] if page["nodes"] else None

    def _ask(self, query: str, optional: bool) -> Answer:
        """Riders get one try, so that they cannot spoil the query that carries them."""
        if self.riders and _REPOSITORY in query:
            riders, self.riders = list(self.riders.values()), {}
            answer = self._send(reduce(_carrying, (rider.selection for rider in riders), query), optional=True)
            for rider in riders:
                rider.take(answer)
            if dig(answer.data, "repository"):
                return answer
        return self._send(query, optional)

    def _send(self, query: str, optional: bool) -> Answer:
        owner, name = self._api.address.repo.split("/")
        variables = {"owner": owner, "name": name} if "$owner" in query else {}
        while True:
            text, asked = self._supported(query)
            reply = self._api.send("POST", self._api.graphql_url, {"query": text, "variables": variables})
            answer = _answer(reply)
            missing = {field for field in asked if _is_to_blame(field, answer)}
            if not missing:
                break
            self.lacking |= missing
        if not optional:
            self._raise_for_refusal(reply, answer, about_repository=bool(variables))
        return answer

    def _supported(self, query: str) -> tuple[str, set[str]]:
        asked = {found[1] for found in _OPTIONAL.finditer(query)} - self.lacking
        return _OPTIONAL.sub(lambda found: found[1] + found[2] if found[1] in asked else "", query), asked

    def _raise_for_refusal(self, reply: Reply, answer: Answer, about_repository: bool) -> None:
        address = self._api.address
        if reply.status in (404, 405) or (reply.ok and not isinstance(reply.body, dict)):
            raise Refusal(f"There is no GitHub API at {address.api_url}. Set GITHUB_API_URL to the right address.")
        self._api.accepted(reply, "answer a query")
        if dig(answer.data, "repository") if about_repository else answer.data:
            return
        if not answer.errors or any(dig(error, "type") == "NOT_FOUND" for error in answer.errors):
            raise Refusal(
                f"{address.repo} is not on {address.host}, or the token cannot see it. "
                "Check --repo or `origin`, and the token's access."
            )
        raise Refusal(f"GitHub would not read {address.repo} ({answer.message}). Check the token's access to it.")


def _carrying(query: str, more: Selection) -> str:
    both = query.replace(_REPOSITORY, f"{more.beside} {_REPOSITORY} {more.within}", 1)
    return both if more.fragments in query else f"{both} {more.fragments}"


def _answer(reply: Reply) -> Answer:
    answer = Answer(dig(reply.body, "data"), dig(reply.body, "errors") or ())
    for error in answer.errors:
        text = f"{dig(error, 'type')} {dig(error, 'message')}"
        if dig(error, "type") != "NOT_FOUND" and _HEAVY.search(text):
            raise TooHeavy(f"GitHub gave up on a query ({answer.message}).")
        if _PASSING.search(text):
            raise Outage(f"GitHub could not answer a query ({answer.message}).")
    return answer


def _is_to_blame(field: str, answer: Answer) -> bool:
    """Whether the field made the query invalid, or failed so that the object around it was lost."""
    for error in answer.errors:
        path = dig(error, "path") or []
        if answer.data is None and re.search(rf"(?:[Ff]ield|argument) ['\"]{field}['\"]", str(dig(error, "message"))):
            return True
        # A refusal of a whole object can be reported at its first field, and says nothing about that field.
        refused = dig(error, "type") == "FORBIDDEN" and path[:1] != [field]
        if field in path and not refused and dig(answer.data, *path[: path.index(field)]) is None:
            return True
    return False
