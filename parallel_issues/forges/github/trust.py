"""Who has write access. An author's association is only a hint: a member may be read-only, or hidden."""

import json
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import Answer, Rider, Selection, in_repository
from parallel_issues.forges.github.session import WRITE_ROLES, Session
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
        if dig(item, "author", "__typename") == "Bot":  # GraphQL drops the suffix, which leaves a person's login
            login = login.removesuffix("[bot]") + "[bot]"
        return cls(login, dig(item, "authorAssociation") or dig(item, "author_association") or "NONE")

    @property
    def seems_inside(self) -> bool:
        return self.association in ("OWNER", "MEMBER", "COLLABORATOR")


class Trust:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._writes: dict[str, bool] = {}
        self._expected: list[Author] = []
        self._team_asked = False
        self._team_is_whole = False
        self._can_batch = True
        self._can_ask = True

    def trusts(self, author: Author) -> bool:
        """By what `learn` has found out, or else by the association."""
        if author.association == "OWNER":
            return True
        return bool(author.login) and self._writes.get(author.login.lower(), author.seems_inside)

    def learn_on_the_way(self) -> None:
        """Let the next query bring the first hundred collaborators. In most repositories that is all of them."""
        if not self._team_asked:
            selection = Selection(f"team: collaborators(first: 100) {{ totalCount {_EDGES} }}")
            self._session.graph.riders["team"] = Rider(selection, self._take_team)

    def expect(self, authors: Iterable[Author]) -> None:
        """Should the next `learn` ask about several people together, let it ask about these too."""
        self._expected = list(authors)

    def learn(self, speakers: Iterable[Author], others: Iterable[Author] = (), spare: int = 20) -> None:
        """Look them up together. Where that fails, ask one by one, in at most `spare` requests.

        Speakers' words reach an agent, so those among them who seem to be inside are asked about whatever it costs.
        """
        speakers = list(speakers)
        if not (everyone := [*speakers, *others]):
            return
        if (viewer := self._session.viewer) and (can_push := self._session.repository.can_push) is not None:
            self._writes[viewer.lower()] = can_push
        if self._can_batch and self._unknown(everyone):
            self._ask_together(self._unknown([*everyone, *self._expected]))
        doubtful = self._unknown(author for author in speakers if author.seems_inside)
        rest = [login for login in self._unknown(everyone) if login not in doubtful]
        for login in doubtful + rest[: max(0, spare - len(doubtful))]:
            if self._can_ask:
                self._ask_alone(login)

    def wrote(self, item: Json) -> bool:
        """Whether we wrote it. Where the server will not say who we are, whether someone with write access did."""
        author = Author.of(item)
        if login := self._session.login:
            return author.login.lower() in (login.lower(), f"{login.lower()}[bot]")
        self.learn([author])
        return self.trusts(author) or author.login.endswith("[bot]")

    def _take_team(self, answer: Answer) -> None:
        self._team_asked = True
        if any(dig(error, "type") == "FORBIDDEN" for error in answer.errors_at("team")):
            self._can_batch = False
        elif roles := _roles(answer.node("team")):
            self._writes |= {login: role in WRITE_ROLES for login, role in roles.items()}
            self._team_is_whole = len(roles) == answer.node("team")["totalCount"]

    def _unknown(self, authors: Iterable[Author]) -> list[str]:
        """A whole team settles who is a stranger. Anyone whom it lacks but who seems inside is still asked about."""
        doubtful = (author for author in authors if author.seems_inside or not self._team_is_whole)
        logins = dict.fromkeys(author.login.lower() for author in doubtful if author.association != "OWNER")
        return [login for login in logins if login and login not in self._writes and not login.endswith("[bot]")]

    def _ask_together(self, logins: list[str]) -> None:
        # We ask about ourselves as well: a list that shows nobody at all is not one to believe.
        asked = list(dict.fromkeys([*logins, *filter(None, [(self._session.viewer or "").lower()])]))
        answered: list[str] = []
        roles: dict[str, str] = {}
        for batch, answer in self._session.graph.batches(asked, 500, _query, optional=True):
            for index, login in enumerate(batch):
                if (found := _roles(answer.node(f"u{index}"))) is not None:
                    answered.append(login)
                    roles |= found
        self._can_batch = bool(roles)
        if roles:
            self._writes |= {login: roles.get(login, "") in WRITE_ROLES for login in answered}

    def _ask_alone(self, login: str) -> None:
        reply = self._session.api.get(f"{self._session.root}/collaborators/{quote(login, safe='')}/permission")
        if permission := reply.ok and dig(reply.body, "permission"):
            self._writes[login] = str(permission).upper() in WRITE_ROLES
        elif "is not a user" in reply.message:
            self._writes[login] = False
        elif reply.status != 404:
            self._can_ask = False


def _roles(collaborators: Json) -> dict[str, str] | None:
    """By login. None unless every one of them could be read."""
    edges = dig(collaborators, "edges")
    if edges is None or not all(dig(edge, "node", "login") for edge in edges):
        return None
    return {edge["node"]["login"].lower(): edge.get("permission") for edge in edges}


def _query(logins: Sequence[str]) -> str:
    fields = (
        f"u{index}: collaborators(login: {json.dumps(login)}, first: 1) {{ {_EDGES} }}"
        for index, login in enumerate(logins)
    )
    return in_repository("Writers", " ".join(fields))
