"""The facts about one repository that both ports need: what it allows, who we are, and who may write to it."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Refusal
from parallel_issues.forges.gitea.api import GiteaApi, GiteaRefusal
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.forge import Repository

_METHODS = {
    MergeMethod.SQUASH: "allow_squash_merge",
    MergeMethod.MERGE: "allow_merge_commits",
    MergeMethod.REBASE: "allow_rebase",
}
_WRITING = ("write", "admin", "owner")
_WRITERS_LAST = 30  # seconds, so that a person who is given access during a run is heard


class GiteaProject:
    def __init__(self, api: GiteaApi, trusted_bots: Collection[str] = ()) -> None:
        self.api, self._trusted_bots = api, trusted_bots
        self._writers: tuple[float, set[str]] | None = None

    @cached_property
    def repository(self) -> Repository:
        found = self.api.get("")
        name = self.api.repo = found["full_name"]  # writes to a former name are only redirected
        if found.get("empty"):
            raise Refusal(f"{name} has no branch yet. Push one, then try again.")
        methods = tuple(method for method, field in _METHODS.items() if found.get(field) is not False)
        can_push, parent = dig(found, "permissions", "push"), dig(found, "parent", "full_name")
        return Repository(name, found["default_branch"], can_push, methods, parent)

    @cached_property
    def login(self) -> str:
        return str(self.api.get("/user")["login"])

    def is_ours(self, repo: str | None) -> bool:
        return repo is not None and repo.lower() == self.repository.name.lower()

    def is_by_us(self, item: Json) -> bool:
        return not item.get("original_author") and author_of(item).lower() == self.login.lower()

    def is_by_bot(self, item: Json) -> bool:
        """Gitea has no apps, so a bot is an ordinary account."""
        return not item.get("original_author") and author_of(item).lower() in self._trusted_bots

    def trusts(self, item: Json) -> bool:
        """What was imported from another forge stands under the importer's account, whoever wrote it."""
        if item.get("original_author"):
            return False
        if self._writers is None or time.monotonic() - self._writers[0] > _WRITERS_LAST:
            self._writers = time.monotonic(), self._read_writers()
        return self.is_by_bot(item) or author_of(item).lower() in self._writers[1]

    def _read_writers(self) -> set[str]:
        """Those who can be assigned, unless a team that may not write code has brought its members among them."""
        ourselves = {self.login.lower()} if self.repository.can_push else set()  # the server's admin is in no list
        assignable = _logins(self.api.get("assignees")) | ourselves
        try:
            teams = self.api.get("teams")
        except GiteaRefusal as refusal:
            if refusal.status == 405:  # it belongs to a person
                return assignable
            teams = None
        if teams is not None and all(map(_writes_code, teams)):
            return assignable
        writers = set(ourselves)
        readers: set[str] | None = None if teams is None else set()
        for team in teams or ():
            members = self._members(team)
            if _writes_code(team):
                writers |= members or set()
            else:
                readers = None if readers is None or members is None else readers | members
        writers |= set() if readers is None else assignable - readers
        return writers | {login for login in assignable - writers if self._is_said_to_write(login)}

    def _members(self, team: Json) -> set[str] | None:
        """Only its own members and the organisation's owners may ask."""
        with suppress(GiteaRefusal):
            return _logins(list(self.api.pages(f"/teams/{team['id']}/members")))
        return None

    def _is_said_to_write(self, login: str) -> bool:
        """Only an admin may ask. The answer leaves out what a team grants for code alone."""
        return dig(self.api.find(f"collaborators/{login}/permission"), "permission") in _WRITING


def author_of(item: Json) -> str:
    return str(item.get("original_author") or dig(item, "user", "login") or "")


def _logins(users: Json) -> set[str]:
    return {user["login"].lower() for user in users or ()}


def _writes_code(team: Json) -> bool:
    return team.get("permission") in ("admin", "owner") or dig(team, "units_map", "repo.code") in _WRITING
