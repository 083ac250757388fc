"""The Tracker port, on GitHub."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice

from github import GithubException
from github.GithubObject import NotSet
from github.Issue import Issue as RestIssue

from parallel_issues.forges.github import bodies
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.issues import IssueReader
from parallel_issues.forges.github.links import Links
from parallel_issues.forges.github.open_issues import OpenIssues
from parallel_issues.forges.github.paging import as_listed, if_readable
from parallel_issues.forges.github.pull_files import PullFiles
from parallel_issues.forges.github.trust import Trust
from parallel_issues.model.forge import Repository
from parallel_issues.model.issue import Issue, Link, NoIssue, Ref

_ISSUES_SEARCHED = 500  # for one that we filed, newest first


class GitHubTracker:
    def __init__(self, client: RepositoryClient, trust: Trust) -> None:
        self._client = client
        self._api = client.api
        self._trust = trust
        self._files = PullFiles(client)
        self._links = Links(client)
        self._issues = IssueReader(client, trust, self._files, self._links)

    def repository(self) -> Repository:
        return self._client.repository

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        return self._issues.read(numbers)

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        return self._links.read(refs)

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        return OpenIssues(self._client, self._issues).numbers(labels, milestone)

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]:
        return self._files.read(numbers)

    def create_issue(self, marker: str, title: str, body: str) -> int:
        repo = self._client.rest
        creator = self._client.login or NotSet

        def find_or_file() -> int:
            with self._api.trying_to("list issues"):
                recent = repo.get_issues(state="all", sort="created", direction="desc", creator=creator)
                for issue in islice(as_listed(recent), _ISSUES_SEARCHED):
                    if bodies.marker_of(issue.body) == marker and self._trust.is_by_us(issue.raw_data):
                        return issue.number
            with self._api.trying_to("file an issue"):
                return repo.create_issue(bodies.fit_title(title), bodies.marked(marker, body)).number

        return self._api.retry(find_or_file)

    def link_issue(self, number: int, parent: int, blocked_by: Collection[int]) -> bool:
        # A new object for each call, as `add_blocked_by` overwrites the fields of its own with the reply.
        get = self._client.rest.get_issue
        linked = [self._link(number, get(parent).get_sub_issues, get(parent).add_sub_issue)]
        linked += [self._link(other, get(number).get_blocked_by, get(number).add_blocked_by) for other in blocked_by]
        return all(linked)

    def _link(self, number: int, listed: Callable[[], Iterable[RestIssue]], add: Callable[[RestIssue], object]) -> bool:
        def find_or_add() -> bool:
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

        return self._api.retry(find_or_add)
