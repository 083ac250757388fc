"""Reading issues, with their comments, their dependencies and the pull requests that close them."""

from collections.abc import Iterable
from contextlib import suppress

from parallel_issues.forges.address import REPO
from parallel_issues.forges.gitea.api import GiteaRefusal
from parallel_issues.forges.gitea.project import GiteaProject, author_of
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, IssueStatus, Link, NoIssue, Ref


class GiteaIssues:
    def __init__(self, project: GiteaProject) -> None:
        self._project, self._api = project, project.api

    def issues(self, numbers: Iterable[int]) -> dict[int, Issue | NoIssue]:
        self._project.repository  # noqa: B018 - a repository that is missing must not pass for missing issues
        return self._api.each(self._issue, numbers)

    def links(self, refs: Iterable[Ref]) -> dict[Ref, Link]:
        def read(ref: Ref) -> Json:
            return self._api.find(f"/repos/{ref.repo or self._api.repo}/issues/{ref.number}")

        found = self._api.each(read, (ref for ref in refs if ref.repo is None or REPO.fullmatch(ref.repo)))
        return {ref: Link(ref, _state(issue), issue["title"]) for ref, issue in found.items() if issue}

    def pull_files(self, numbers: Iterable[int]) -> dict[int, tuple[str, ...]]:
        def read(number: int) -> tuple[str, ...]:
            files = self._api.pages(f"pulls/{number}/files")
            return tuple(name for file in files for name in (file["filename"], file.get("previous_filename")) if name)

        return self._api.each(read, numbers)

    def issue_statuses(self, numbers: Iterable[int]) -> dict[int, IssueStatus]:
        def read(number: int) -> IssueStatus | None:
            found = self._api.get_unless_missing(f"issues/{number}")
            return self._status(found) if found and not found.get("pull_request") else None

        return {number: status for number, status in self._api.each(read, numbers).items() if status}

    def _issue(self, number: int) -> Issue | NoIssue:
        found, trusts = self._api.get_unless_missing(f"issues/{number}"), self._project.trusts
        if found is None:
            return NoIssue(number, Absence.MISSING)
        if found.get("pull_request"):
            return NoIssue(number, Absence.PULL_REQUEST, found["title"], _state(found))
        status = self._status(found)
        comments = self._api.pages(f"issues/{number}/comments") if found.get("comments") else ()
        return Issue(
            number=number,
            title=found["title"],
            body=found.get("body") or "",
            state=_state(found),
            labels=status.labels,
            comments=tuple(Comment(author_of(each), each.get("body") or "", trusts(each)) for each in comments),
            blocked_by=self._blockers(number),
            open_pulls=status.open_pulls,
            milestone=dig(found, "milestone", "title"),
            author=author_of(found),
            trusted=trusts(found),
            url=found.get("html_url"),
            assignees=status.assignees,
        )

    def _status(self, issue: Json) -> IssueStatus:
        events = self._api.pages(f"issues/{issue['number']}/timeline", has_gaps=True)
        closing = (dig(event, "ref_issue") for event in events if dig(event, "ref_action") == "closes")
        links = [self._link_to(each) for each in closing if dig(each, "pull_request")]
        pulls = {link.ref.number: link.state for link in links if link.ref.repo is None}
        assignees = (person["login"] for person in issue.get("assignees") or ())
        return IssueStatus(
            closed=issue["state"] == "closed",
            assignees=tuple(login for login in assignees if login.lower() != self._project.login.lower()),
            open_pulls=tuple(number for number, state in pulls.items() if state is IssueState.OPEN),
            merged_pulls=tuple(number for number, state in pulls.items() if state is IssueState.COMPLETED),
            labels=tuple(label["name"] for label in issue.get("labels") or ()),
        )

    def _blockers(self, number: int) -> tuple[Link, ...]:
        with suppress(GiteaRefusal):  # the repository has turned dependencies off
            return tuple(map(self._link_to, self._api.pages(f"issues/{number}/dependencies")))
        return ()

    def _add_blockers(self, number: int, refs: Iterable[Ref]) -> None:
        present = {link.ref for link in self._blockers(number)}  # adding one twice is a 500
        for link in (dependency(ref, self._project.repository.name) for ref in refs if ref not in present):
            self._api.write(f"link #{number}", "POST", f"issues/{number}/dependencies", link)

    def _link_to(self, issue: Json) -> Link:
        repo = dig(issue, "repository", "full_name")
        return Link(Ref(issue["number"], None if self._project.is_ours(repo) else repo), _state(issue), issue["title"])


def _state(issue: Json) -> IssueState:
    """Gitea does not record why an issue was closed."""
    if issue["state"] != "closed":
        return IssueState.OPEN
    is_unmerged = issue.get("pull_request") and not issue["pull_request"].get("merged")
    return IssueState.DROPPED if is_unmerged else IssueState.COMPLETED


def dependency(ref: Ref, our_repo: str) -> dict[str, object]:
    """As a request names one."""
    owner, _, name = (ref.repo or our_repo).partition("/")
    return {"owner": owner, "repo": name, "index": ref.number}
