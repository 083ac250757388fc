"""The Tracker port, on GitHub."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from hashlib import sha256
from itertools import islice

from github import GithubException
from github.GithubObject import NotSet
from github.Issue import Issue as RestIssue

from parallel_issues.forges.github import bodies, graphql
from parallel_issues.forges.github.api import Json, dig, retried
from parallel_issues.forges.github.client import RepositoryClient, as_listed, if_readable
from parallel_issues.forges.github.graphql import Lookup, QueryPart, nodes
from parallel_issues.forges.github.issues import PULL, IssueReader, issue_state
from parallel_issues.forges.github.open_issues import OpenIssues
from parallel_issues.forges.github.trust import Trust
from parallel_issues.model.forge import Repository
from parallel_issues.model.issue import Issue, Link, NoIssue, Ref

_ISSUES_SEARCHED = 500  # for one that we filed, newest first
_FILES = f"files(%s) {{ {graphql.PAGE} nodes {{ path «changeType» }} }}"
_LINK = f"fragment L on IssueOrPullRequest {{ __typename ... on Issue {{ title state «stateReason» }} {PULL} }}"


class GitHubTracker:
    def __init__(self, client: RepositoryClient) -> None:
        self._client = client
        self._api = client.api
        self._trust = Trust(client)
        self._files = Lookup(client.graphql, "Files", 50, _select_files)
        self._links = Lookup(client.graphql, "Links", 250, _select_link)
        self._issues = IssueReader(client, self._trust, self._files, self._links)

    def repository(self) -> Repository:
        return self._client.repository

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        return self._issues.read(numbers)

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        keys = {ref: Ref(ref.number, ref.repo and ref.repo.lower()) for ref in refs if graphql.is_number(ref.number)}
        results = self._links.read(list(keys.values()))
        found = {ref: dig(results[key].data, _alias(key), "issueOrPullRequest") for ref, key in keys.items()}
        return {ref: Link(ref, issue_state(node), node.get("title") or "") for ref, node in found.items() if node}

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        return OpenIssues(self._client, self._issues).numbers(labels, milestone)

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]:
        results = self._files.read(list(numbers), optional=True)
        found = {number: dig(result.node(f"p{number}"), "files") for number, result in results.items()}
        lists = [(number, "files", files) for number, files in found.items() if not _may_rename(files)]
        self._client.graphql.read_remaining_pages("pullRequest", lists, {"files": _FILES})
        return {number: self._paths(number, files) for number, files in found.items()}

    @retried
    def create_issue(self, marker: str, title: str, body: str) -> int:
        repo = self._client.rest
        creator = self._client.login or NotSet
        with self._api.trying_to("list issues"):
            recent = repo.get_issues(state="all", sort="created", direction="desc", creator=creator)
            for issue in islice(as_listed(recent), _ISSUES_SEARCHED):
                if bodies.marker_of(issue.body) == marker and self._trust.is_by_us(issue.raw_data):
                    return issue.number
        with self._api.trying_to("file an issue"):
            return repo.create_issue(bodies.fit_title(title), bodies.marked(marker, body)).number

    def link_issue(self, number: int, parent: int, blocked_by: Collection[int]) -> bool:
        # A new object for each call, as `add_blocked_by` overwrites the fields of its own with the reply.
        get = self._client.rest.get_issue
        linked = [self._link(number, get(parent).get_sub_issues, get(parent).add_sub_issue)]
        linked += [self._link(other, get(number).get_blocked_by, get(number).add_blocked_by) for other in blocked_by]
        return all(linked)

    def _paths(self, number: int, files: Json) -> tuple[str, ...]:
        if nodes(files) and not _may_rename(files) and not graphql.is_truncated(files):
            return tuple(file["path"] for file in nodes(files))
        with self._api.trying_to(f"list the files of #{number}"):
            listed = self._client.rest.get_pull(number).get_files()
            return tuple(name for file in listed for name in (file.filename, file.previous_filename) if name)

    @retried
    def _link(self, number: int, listed: Callable[[], Iterable[RestIssue]], add: Callable[[RestIssue], object]) -> bool:
        present = if_readable(listed())
        if present is None:
            return False
        with self._api.trying_to(f"read #{number}"):
            issue = self._client.rest.get_issue(number).complete()  # a link is made by id, not by number
        try:
            if all(other.id != issue.id for other in present):
                add(issue)
        except GithubException as error:
            if error.status in (404, 422, 501):  # a 422: the list is full, or the issue has another parent
                return False
            raise self._api.refusal(f"link #{number}", error.status, error.message) from None
        return True


def _may_rename(files: Json) -> bool:
    """Only REST names the old end of a rename."""
    return any(file.get("changeType") in ("RENAMED", None) for file in nodes(files))


def _select_files(number: int) -> QueryPart:
    return QueryPart(f"p{number}: pullRequest(number: {number}) {{ {_FILES % 'first: 100'} }}")


def _select_link(ref: Ref) -> QueryPart:
    owner, _, name = map(json.dumps, (ref.repo or "").partition("/"))
    repository = f"repository(owner: {owner}, name: {name})" if ref.repo else graphql.OUR_REPOSITORY
    field = f"{_alias(ref)}: {repository} {{ issueOrPullRequest(number: {ref.number}) {{ ...L }} }}"
    return QueryPart("nameWithOwner", _LINK, at_root=field)  # a selection may not be empty


def _alias(ref: Ref) -> str:
    return "l" + sha256(repr(ref).encode()).hexdigest()[:16]
