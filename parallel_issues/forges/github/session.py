"""One connection to one repository, and what is learnt once about both."""

from functools import cached_property

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Refusal
from parallel_issues.forges.github.api import Api, Json, dig
from parallel_issues.forges.github.graph import Answer, Graph, Rider, Selection, in_repository
from parallel_issues.model.forge import Repository

WRITE_ROLES = ("ADMIN", "MAINTAIN", "WRITE")
_METHODS = {
    MergeMethod.SQUASH: "squashMergeAllowed",
    MergeMethod.MERGE: "mergeCommitAllowed",
    MergeMethod.REBASE: "rebaseMergeAllowed",
}
_NEWER_ISSUE_FIELDS = {"parent", "subIssues", "blockedBy", "closedByPullRequestsReferences", "stateReason"}
_FACTS = f"nameWithOwner viewerPermission defaultBranchRef {{ name }} {' '.join(_METHODS.values())}"
_BESIDE = '«viewer { login }» «__type(name: "Issue") { fields { name } }»'


class Session:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.graph = Graph(api)
        self._learnt: Json = None

    def learn_on_the_way(self) -> None:
        """Let the next query bring the facts. Should it fail, they are asked for before it is sent again."""
        if self._learnt is None:
            self.graph.riders["facts"] = Rider(Selection(_FACTS, beside=_BESIDE), self._learn)

    def _learn(self, answer: Answer | None = None) -> None:
        if answer is None or not dig(answer.data, "repository", "defaultBranchRef"):
            self.graph.riders.pop("facts", None)
            answer = self.graph.ask(in_repository("Repository", _FACTS, beside=_BESIDE))
        if fields := dig(answer.data, "__type", "fields"):
            self.graph.lacking |= _NEWER_ISSUE_FIELDS - {field["name"] for field in fields}
        self._learnt = answer.data

    @property
    def _facts(self) -> Json:
        if self._learnt is None:
            self._learn()
        return self._learnt

    @cached_property
    def repository(self) -> Repository:
        found = self._facts["repository"]
        name = found.get("nameWithOwner") or self.api.address.repo
        if not (branch := dig(found, "defaultBranchRef", "name")):
            raise Refusal(f"{name} has no branch that the token can see. Push one, or let the token read its contents.")
        permission = found.get("viewerPermission")
        methods = tuple(method for method, field in _METHODS.items() if found.get(field) is not False)
        return Repository(name, branch, permission in WRITE_ROLES if permission else None, methods)

    @property
    def root(self) -> str:
        """Under the repository's present name: after a rename, writes to the old one are only redirected."""
        return f"/repos/{self.repository.name}"

    @property
    def viewer(self) -> str | None:
        """Our login, if it came with the repository."""
        return dig(self._facts, "viewer", "login") or None

    @cached_property
    def login(self) -> str | None:
        return self.viewer or dig(self.api.get("/user").body, "login") or None

    def is_ours(self, repo: str | None) -> bool:
        return repo is not None and repo.lower() == self.repository.name.lower()
