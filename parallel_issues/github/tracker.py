"""The Tracker port, on GitHub."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice

from parallel_issues.errors import Refusal, UserError
from parallel_issues.github import bodies
from parallel_issues.github.api import Json, dig
from parallel_issues.github.issues import IssueReader, read_links
from parallel_issues.github.pull_files import PullFiles
from parallel_issues.github.session import Session
from parallel_issues.github.trust import Trust
from parallel_issues.model.forge import Repository
from parallel_issues.model.issue import Issue, Link, NoIssue, Ref
from parallel_issues.text import listing, one_line

_PAGES_SEARCHED = 5  # for an issue that we filed, newest first


class GitHubTracker:
    def __init__(self, session: Session, trust: Trust) -> None:
        self._session = session
        self._api = session.api
        self._trust = trust
        self._files = PullFiles(session)
        self._issues = IssueReader(session, trust, self._files)

    def repository(self) -> Repository:
        return self._session.repository

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        return self._issues.read(numbers)

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        return read_links(self._session, refs)

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        filters: dict[str, str | int] = {"state": "open"}
        # The API's list of labels has no way to escape a comma, so we also filter what comes back.
        if plain := [label.strip() for label in labels if "," not in label]:
            filters["labels"] = ",".join(plain)
        if milestone is not None:
            filters["milestone"] = self._milestone(milestone)
        wanted = {_folded(label) for label in labels}
        numbers = {
            item["number"]
            for item in self._listing("issues", **filters)
            if not item.get("pull_request")
            and wanted <= {_folded(dig(label, "name") or label) for label in item.get("labels") or ()}
        }
        if labels and not numbers:
            self._require_labels(labels)
        return sorted(numbers)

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

    def _listing(self, what: str, **parameters: str | int) -> list[Json]:
        """Under the name as given, if that works: the repository's present one would take a request to learn."""
        try:
            return self._api.listing(f"/repos/{self._api.address.repo}/{what}", f"list {what}", **parameters)
        except Refusal:
            return self._api.listing(f"{self._session.root}/{what}", f"list {what}", **parameters)

    def _milestone(self, name: str) -> int:
        known = self._listing("milestones", state="all")
        matches = [each for each in known if each["title"] == name]
        matches += [each for each in known if _folded(each["title"]) == _folded(name)]
        matches += [each for each in known if str(each["number"]) == name.strip().removeprefix("#")]
        if not matches:
            raise self._unknown("milestone", name, [each["title"] for each in known])
        return int(matches[0]["number"])

    def _require_labels(self, labels: Collection[str]) -> None:
        known = self._api.optional_listing(f"{self._session.root}/labels")
        if known is None:
            return
        names = [label["name"] for label in known]
        for label in labels:
            if _folded(label) not in map(_folded, names):
                raise self._unknown("label", label, names)

    def _unknown(self, kind: str, name: str, known: Sequence[str]) -> UserError:
        if near := get_close_matches(name, known, 1):
            hint = f"Did you mean `{one_line(near[0])}`?"
        else:
            hint = f"It has {one_line(listing(known, 10), 400) or 'none'}."
        return UserError(f"{self._session.repository.name} has no {kind} `{one_line(name)}`. {hint}")


def _folded(name: str) -> str:
    return name.strip().casefold()
