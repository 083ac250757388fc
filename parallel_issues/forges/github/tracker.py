"""The Tracker port, on GitHub."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice

from parallel_issues.forges.github import bodies
from parallel_issues.forges.github.issues import IssueReader
from parallel_issues.forges.github.links import Links
from parallel_issues.forges.github.open_issues import OpenIssues
from parallel_issues.forges.github.pull_files import PullFiles
from parallel_issues.forges.github.session import Session
from parallel_issues.forges.github.trust import Trust
from parallel_issues.model.forge import Repository
from parallel_issues.model.issue import Issue, Link, NoIssue, Ref

_PAGES_SEARCHED = 5  # for an issue that we filed, newest first


class GitHubTracker:
    def __init__(self, session: Session, trust: Trust) -> None:
        self._session = session
        self._api = session.api
        self._trust = trust
        self._files = PullFiles(session)
        self._links = Links(session)
        self._issues = IssueReader(session, trust, self._files, self._links)

    def repository(self) -> Repository:
        return self._session.repository

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        return self._issues.read(numbers)

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        return self._links.read(refs)

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        return OpenIssues(self._session, self._issues).numbers(labels, milestone)

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]:
        return self._files.read(numbers)

    def create_issue(self, marker: str, title: str, body: str) -> int:
        path = f"{self._session.root}/issues"
        login = self._session.login
        ours = {"creator": login} if login else {}

        def find_or_file() -> int:
            pages = self._api.pages(path, state="all", sort="created", direction="desc", **ours)
            for page in islice(pages, _PAGES_SEARCHED):
                for item in self._api.accepted(page, "list issues"):
                    if bodies.marker_of(item.get("body")) == marker and self._trust.wrote(item):
                        return int(item["number"])
            issue = {"title": bodies.fit_title(title), "body": bodies.marked(marker, body)}
            return int(self._api.accepted(self._api.write("POST", path, issue), "file an issue")["number"])

        return self._api.persist(find_or_file)

    def link_issue(self, number: int, parent: int, blocked_by: Collection[int]) -> bool:
        linked = [self._link(f"{parent}/sub_issues", "sub_issue_id", number)]
        linked += [self._link(f"{number}/dependencies/blocked_by", "issue_id", other) for other in blocked_by]
        return all(linked)

    def _link(self, relation: str, key: str, number: int) -> bool:
        issues = f"{self._session.root}/issues"

        def find_or_add() -> bool:
            present = self._api.optional_listing(f"{issues}/{relation}")
            if present is None:
                return False
            # Links are made by an issue's id in GitHub's database, never by its number.
            identity = self._api.accepted(self._api.get(f"{issues}/{number}"), f"read #{number}")["id"]
            if all(issue["id"] != identity for issue in present):
                reply = self._api.write("POST", f"{issues}/{relation}", {key: identity})
                if reply.status in (404, 422, 501):  # a 422: the list is full, or the issue has another parent
                    return False
                self._api.accepted(reply, f"link #{number}")
            return True

        return self._api.persist(find_or_add)
