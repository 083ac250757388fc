"""The Tracker port, on GitHub: listing open issues by label or milestone, and filing new ones."""

import json
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TypeVar

import github.Repository
from github import GithubException
from github.GithubObject import GithubObject, NotSet
from github.Issue import Issue as RestIssue

from parallel_issues.forges import bodies
from parallel_issues.forges.github.branch_rules import refusing_rule
from parallel_issues.forges.github.client import as_listed, if_readable
from parallel_issues.forges.github.graphql import PAGE, QueryPart, QueryResult, nodes
from parallel_issues.forges.github.issues import FRAGMENT, IssueReader
from parallel_issues.forges.github.rules import RuleReader
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.names import milestones_named, number_of, unknown_name
from parallel_issues.forges.retries import retried
from parallel_issues.model.forge import NameRule, Repository, Rules
from parallel_issues.model.issue import fold_name

T = TypeVar("T", bound=GithubObject)
_MOST_IN_FULL = 1000  # beyond it only numbers are listed, so that a choice too large for a run is refused cheaply
_ISSUES_SEARCHED = 500  # for one that we filed, newest first


class GitHubTracker(IssueReader):
    def repository(self) -> Repository:
        return self._client.repository

    def expect_rules(self, branch: str) -> None:
        self._rules.expect(branch)

    def rules(self, branch: str, *, in_full: bool) -> Rules:
        return self._rules.read(branch, in_full=in_full)

    def name_rule(self, branch: str) -> NameRule | None:
        return refusing_rule(self._client, branch)

    @cached_property
    def _rules(self) -> RuleReader:
        return RuleReader(self._client)

    def login(self) -> str | None:
        return self._client.login

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        """GraphQL brings their contents with the list. REST brings only numbers, and serves where that fails."""
        in_full = len(labels) <= 1  # given several, GraphQL lists the issues that have any of them
        number = page = None
        if milestone is not None:
            if in_full and not milestone.strip().removeprefix("#").isdigit():
                number, page = self._search(milestone, labels)
            number = number or self._milestone(milestone)
        found = []
        if in_full:
            found = self._in_full(labels, number, page or self._page(labels, number))
        found = found or self._by_rest(labels, number)
        if labels and not found:
            self._require_labels(labels)
        return sorted(found)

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

    def _search(self, title: str, labels: Collection[str]) -> tuple[int | None, Json]:
        """The open milestone of that title, and its first page of issues if it is the search's first hit."""
        search = f"query: {json.dumps(title.strip())}, states: [OPEN]"
        result = self._ask(
            f"hits: milestones({search}, first: 100) {{ nodes {{ number title }} }} "
            f"best: milestones({search}, first: 1) {{ nodes {{ number {_issues(labels)} }} }}"
        )
        number = number_of(title, {hit["title"]: hit["number"] for hit in nodes(result.node("hits"))})
        best = dig(result.node("best"), "nodes", 0)
        return number, dig(best, "open") if dig(best, "number") == number else None

    def _page(self, labels: Collection[str], milestone: int | None, after: str | None = None) -> Json:
        issues = _issues(labels, after)
        if milestone is None:
            return self._ask(issues).node("open")
        return dig(self._ask(f"chosen: milestone(number: {milestone}) {{ {issues} }}").node("chosen"), "open")

    def _ask(self, selection: str) -> QueryResult:
        self._prefetch_context()
        return self._client.graphql.ask_unless_costly("Open", QueryPart(selection, FRAGMENT))

    def _in_full(self, labels: Collection[str], milestone: int | None, page: Json) -> list[int]:
        """Read every page from `page` on, and keep the issues for `issues`. Empty if any is missing."""
        found: dict[int, Json] = {}
        while page and page["nodes"] and all(page["nodes"]) and page["totalCount"] <= _MOST_IN_FULL:
            found |= {node["number"]: node for node in page["nodes"]}
            if not page["pageInfo"]["hasNextPage"]:
                self._listed = found
                return list(found)
            page = self._page(labels, milestone, page["pageInfo"]["endCursor"])
        return []

    def _by_rest(self, labels: Collection[str], milestone: int | None) -> list[int]:
        # The API's list of labels has no way to escape a comma, so we also filter what comes back.
        plain = [label.strip() for label in labels if "," not in label]
        issues = self._list(
            "issues",
            lambda repo: repo.get_issues(
                state="open", labels=plain or NotSet, milestone=repo.get_milestone(milestone) if milestone else NotSet
            ),
        )
        wanted = set(map(fold_name, labels))
        matching = (issue for issue in issues if wanted <= {fold_name(label.name) for label in issue.labels or ()})
        return list({issue.number for issue in matching if not issue.pull_request})

    def _list(self, what: str, get: Callable[[github.Repository.Repository], Iterable[T]]) -> list[T]:
        """Under the name as given, if that works: the repository's present one would take a request to learn."""
        with suppress(GithubException):
            return list(as_listed(get(self._client.rest_named(self._api.address.repo))))
        with self._api.trying_to(f"list {what}"):
            return list(as_listed(get(self._client.rest)))

    def _milestone(self, name: str) -> int:
        milestones = self._list("milestones", lambda repo: repo.get_milestones(state="all"))
        return min(milestones_named(self._api.address.repo, name, {each.number: each.title for each in milestones}))

    def _require_labels(self, labels: Collection[str]) -> None:
        known = if_readable(self._client.rest.get_labels())
        if known is None:
            return
        names = [label.name for label in known]
        for label in labels:
            if fold_name(label) not in map(fold_name, names):
                raise unknown_name(self._client.repository.name, "label", label, names)


def _issues(labels: Collection[str], after: str | None = None) -> str:
    arguments = "states: [OPEN], first: 100"
    if labels:
        arguments += f", labels: {json.dumps([label.strip() for label in labels])}"
    if after:
        arguments += f", after: {json.dumps(after)}"
    return f"open: issues({arguments}) {{ {PAGE} nodes {{ __typename ...I }} }}"
