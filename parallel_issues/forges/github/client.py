"""One repository's REST and GraphQL APIs, and the facts about it that are read once."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

import github.Repository
from github import GithubException
from github.AuthenticatedUser import AuthenticatedUser
from github.GithubObject import CompletableGithubObject

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Refusal
from parallel_issues.forges.address import Address
from parallel_issues.forges.github.api import Api
from parallel_issues.forges.github.graphql import GraphQl, QueryPart, QueryResult
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.retries import OnWait
from parallel_issues.model.forge import Repository
from parallel_issues.system.login import Login

T = TypeVar("T")
WRITE_ROLES = ("ADMIN", "MAINTAIN", "WRITE")
_METHODS = {
    MergeMethod.SQUASH: "squashMergeAllowed",
    MergeMethod.MERGE: "mergeCommitAllowed",
    MergeMethod.REBASE: "rebaseMergeAllowed",
}
_NEWER_ISSUE_FIELDS = {"parent", "subIssues", "blockedBy", "closedByPullRequestsReferences", "stateReason"}
_FACTS = QueryPart(
    "nameWithOwner viewerPermission defaultBranchRef { name } «isFork parent { nameWithOwner }» "
    + " ".join(_METHODS.values()),
    at_root='«viewer { login }» «__type(name: "Issue") { fields { name } }»',
)


class RepositoryClient:
    def __init__(
        self,
        address: Address,
        token: str | Login,
        retry_for: float = 20,
        on_wait: OnWait | None = None,
        trusted_bots: Collection[str] = (),
    ) -> None:
        """Nothing is sent until first use. An outage is retried for `retry_for` seconds, and then raised."""
        login = token if isinstance(token, Login) else Login(lambda: token)
        self.api = Api(address, login, retry_for, on_wait)
        self.graphql = GraphQl(self.api)
        self.trusted_bots = trusted_bots
        self._known_facts: Json = None

    def prefetch_facts(self) -> None:
        """Add the facts to the next query. If that fails, they are asked for on their own before it is sent again."""
        if self._known_facts is None:
            self.graphql.prefetches["facts"] = [_FACTS], self._read_facts

    @cached_property
    def repository(self) -> Repository:
        found = self._facts["repository"]
        name = found.get("nameWithOwner") or self.api.address.repo
        branch = dig(found, "defaultBranchRef", "name")
        if not branch:
            raise Refusal(f"{name} has no branch that the token can see. Push one, or let the token read its contents.")
        permission = found.get("viewerPermission")
        methods = tuple(method for method, field in _METHODS.items() if found.get(field) is not False)
        can_push = permission in WRITE_ROLES if permission else None
        return Repository(name, branch, can_push, methods, dig(found, "parent", "nameWithOwner"))

    @property
    def rest(self) -> github.Repository.Repository:
        """PyGithub's object, under the repository's present name: writes to a former name are only redirected."""
        return self.rest_named(self.repository.name)

    def rest_named(self, name: str) -> github.Repository.Repository:
        """It is lazy, as are the issues and pull requests got from it: making one sends no request."""
        return github.Repository.Repository(self.api, url=f"/repos/{name}")

    @property
    def viewer(self) -> str | None:
        """Our login, if it came with the repository."""
        return dig(self._facts, "viewer", "login") or None

    @cached_property
    def login(self) -> str | None:
        try:
            return self.viewer or AuthenticatedUser(self.api, url="/user").login
        except GithubException:  # an app's token has no user
            return None

    def is_ours(self, repo: str | None) -> bool:
        return repo is not None and repo.lower() == self.repository.name.lower()

    @property
    def _facts(self) -> Json:
        if self._known_facts is None:
            self._read_facts()
        return self._known_facts

    def _read_facts(self, result: QueryResult | None = None) -> None:
        if result is None or not result.node("defaultBranchRef"):
            self.graphql.prefetches.pop("facts", None)
            result = self.graphql.ask("Repository", _FACTS)
        if fields := dig(result.data, "__type", "fields"):
            self.graphql.unsupported |= _NEWER_ISSUE_FIELDS - {field["name"] for field in fields}
        self._known_facts = result.data


def as_listed(items: Iterable[T]) -> Iterator[T]:
    """A field that the list left out reads as None. PyGithub would otherwise fetch the item to look for it."""
    for item in items:
        if isinstance(item, CompletableGithubObject):
            fields = super(CompletableGithubObject, item).raw_data
            yield type(item)(item.requester, {}, fields, completed=True)
        else:
            yield item


def if_readable(items: Iterable[T]) -> list[T] | None:
    """None where the server lacks the list or the token may not read it."""
    try:
        return list(as_listed(items))
    except GithubException:
        return None
