"""Who has write access. An author's association is only a hint: a member may be read-only, or hidden."""

import json
from collections.abc import Iterable

from github import GithubException

from parallel_issues.forges.github.client import WRITE_ROLES, RepositoryClient
from parallel_issues.forges.github.graphql import QueryPart, QueryResult
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.structs import Struct

AUTHOR = "author { __typename login } authorAssociation"  # what `Author.of` reads
_EDGES = "edges { permission node { login } }"


class Author(Struct, frozen=True):
    login: str  # empty for a deleted account
    association: str

    @classmethod
    def of(cls, item: Json) -> "Author":
        """Of an issue, a comment or a review, from GraphQL or from REST."""
        login = dig(item, "author", "login") or dig(item, "user", "login") or ""
        # GraphQL drops the suffix, which leaves a person's login.
        if "Bot" in (dig(item, "author", "__typename"), dig(item, "user", "type")):
            login = login.removesuffix("[bot]") + "[bot]"
        return cls(login, dig(item, "authorAssociation") or dig(item, "author_association") or "NONE")

    @property
    def seems_member(self) -> bool:
        return self.association in ("OWNER", "MEMBER", "COLLABORATOR")


class Trust:
    def __init__(self, client: RepositoryClient) -> None:
        self._client = client
        self._can_write: dict[str, bool] = {}
        self._expected: list[Author] = []
        self._team_asked = False
        self._team_is_complete = False
        self._can_batch = True
        self._can_ask_singly = True

    def trusts(self, author: Author) -> bool:
        """By what `learn` has found out, or else by the association. An app has to be in `trusted_bots`."""
        if author.login.endswith("[bot]"):
            return self.is_bot(author)
        if author.association == "OWNER":
            return True
        return bool(author.login) and self._can_write.get(author.login.lower(), author.seems_member)

    def is_bot(self, author: Author) -> bool:
        """Whether `trusted_bots` names it. A person's account of that name gains no trust by it."""
        return author.login.lower().removesuffix("[bot]") in self._client.trusted_bots

    def prefetch_collaborators(self) -> None:
        """Add the first hundred collaborators to the next query. In most repositories that is all of them."""
        if not self._team_asked:
            selection = QueryPart(f"team: collaborators(first: 100) {{ totalCount {_EDGES} }}")
            self._client.graphql.prefetches["team"] = [selection], self._receive_team

    def expect(self, authors: Iterable[Author]) -> None:
        """If the next `learn` sends a batched query, it asks about these authors too."""
        self._expected = list(authors)

    def learn(self, commenters: Iterable[Author], others: Iterable[Author] = (), spare: int = 20) -> None:
        """Look them up together. Where that fails, ask one by one, in at most `spare` requests.

        Comments reach an agent, so commenters who seem to be members are asked about even beyond `spare`.
        """
        commenters = list(commenters)
        everyone = [*commenters, *others]
        if not everyone:
            return
        viewer, can_push = self._client.viewer, self._client.repository.can_push
        if viewer and can_push is not None:
            self._can_write[viewer.lower()] = can_push
        if self._can_batch and self._unknown(everyone):
            self._ask_together(self._unknown([*everyone, *self._expected]))
        doubtful = self._unknown(author for author in commenters if author.seems_member)
        rest = [login for login in self._unknown(everyone) if login not in doubtful]
        for login in doubtful + rest[: max(0, spare - len(doubtful))]:
            if self._can_ask_singly:
                self._ask_singly(login)

    def is_by_us(self, item: Json) -> bool:
        """Whether we wrote it. Where the server will not say who we are, whether someone with write access did."""
        author = Author.of(item)
        if login := self._client.login:
            return author.login.lower() in (login.lower(), f"{login.lower()}[bot]")
        self.learn([author])
        return self.trusts(author) or author.login.endswith("[bot]")

    def _receive_team(self, result: QueryResult) -> None:
        self._team_asked = True
        if any(dig(error, "type") == "FORBIDDEN" for error in result.errors_at("team")):
            self._can_batch = False
        elif team := _writers(result.node("team")):
            self._can_write |= team
            self._team_is_complete = len(team) == result.node("team")["totalCount"]

    def _unknown(self, authors: Iterable[Author]) -> list[str]:
        """The logins to ask about. Given all the collaborators, that is only those who seem to be unlisted members."""
        doubtful = (author for author in authors if author.seems_member or not self._team_is_complete)
        logins = dict.fromkeys(author.login.lower() for author in doubtful if author.association != "OWNER")
        return [login for login in logins if login and login not in self._can_write and not login.endswith("[bot]")]

    def _ask_together(self, logins: list[str]) -> None:
        def select(index: int) -> QueryPart:
            return QueryPart(f"u{index}: collaborators(login: {json.dumps(logins[index])}, first: 1) {{ {_EDGES} }}")

        # We ask about ourselves as well: if even we are not listed, the token cannot see collaborators.
        if viewer := self._client.viewer:
            logins = list(dict.fromkeys([*logins, viewer.lower()]))
        results = self._client.graphql.ask_each("Writers", range(len(logins)), 500, select, optional=True)
        found = {logins[index]: _writers(result.node(f"u{index}")) for index, result in results.items()}
        self._can_batch = any(found.values())
        if self._can_batch:
            self._can_write |= {login: said.get(login, False) for login, said in found.items() if said is not None}

    def _ask_singly(self, login: str) -> None:
        try:
            self._can_write[login] = self._client.rest.get_collaborator_permission(login).upper() in WRITE_ROLES
        except GithubException as error:
            if "is not a user" in str(error.message):
                self._can_write[login] = False
            elif error.status != 404:
                self._can_ask_singly = False


def _writers(collaborators: Json) -> dict[str, bool] | None:
    """Whether each may write, by login. None unless every one of them could be read."""
    edges = dig(collaborators, "edges")
    if edges is None or not all(dig(edge, "node", "login") for edge in edges):
        return None
    return {edge["node"]["login"].lower(): edge.get("permission") in WRITE_ROLES for edge in edges}
