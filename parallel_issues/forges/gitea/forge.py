"""The Forge port, on Gitea. Each write is a step that looks first, so the whole step can be repeated."""

import re
from collections.abc import Sequence
from contextlib import suppress

from parallel_issues.config.settings import MergeMethod, PullSettings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges import bodies
from parallel_issues.forges.gitea import people
from parallel_issues.forges.gitea.api import GiteaRefusal
from parallel_issues.forges.gitea.discussion import PullPosts
from parallel_issues.forges.gitea.issues import dependency
from parallel_issues.forges.gitea.lacking import GiteaLacks
from parallel_issues.forges.gitea.project import GiteaProject
from parallel_issues.forges.gitea.pulls import DRAFT_MARK, GiteaPulls, marked_title, pull_state
from parallel_issues.forges.json_path import Json
from parallel_issues.forges.own_writes import PullSearch, outdated_comments
from parallel_issues.forges.retries import retried
from parallel_issues.model.forge import Merged, MergeRefusal, NotMerged, PullState
from parallel_issues.model.issue import IssueState, Ref
from parallel_issues.text import listing

_BEHIND = "behind the base branch"
_MOVED = re.compile(f"try again later|out of date|{_BEHIND}", re.IGNORECASE)
_RULE_PENDING = re.compile(r"status check|approvals|requested changes|review request|work in progress", re.IGNORECASE)


class GiteaForge(GiteaPulls, GiteaLacks):
    def __init__(self, project: GiteaProject, fork: str | None = None) -> None:
        super().__init__(project, fork)
        self._links_taken_off: dict[int, set[Ref]] = {}  # by issue. They outlast a try that an outage cuts short.

    def open_pull(self, branch: str, target: str, title: str, *parts: str, draft: bool = False) -> int:
        title = marked_title(title.strip() or branch, "WIP: " if draft else "")
        search = PullSearch(target)

        def find_or_open() -> int:
            pull = search.among(self._api.get(f"pulls/{number}") for number in self._pulls_from(branch))
            if pull is None:
                return self._create_pull(branch, target, title, bodies.sealed(parts))
            self._put_body(pull, parts)
            return int(pull["number"])

        return self._api.retry(find_or_open)

    @retried
    def set_title(self, number: int, title: str) -> None:
        mark = DRAFT_MARK.match(self._api.get(f"pulls/{number}")["title"])
        self._edit(number, title=marked_title(title.strip(), mark[0] if mark else ""))

    @retried
    def set_base(self, number: int, branch: str) -> None:
        self._write(f"change the base of #{number} to {branch}", "PATCH", f"pulls/{number}", {"base": branch})

    @retried
    def set_body(self, number: int, *parts: str) -> None:
        self._put_body(self._api.get(f"pulls/{number}"), parts)

    @retried
    def reopen(self, number: int) -> None:
        self._edit(number, state="open")

    @retried
    def mark_draft(self, number: int) -> None:
        pull = self._api.get(f"pulls/{number}")
        if not pull.get("draft"):
            self._edit(number, title=f"WIP: {pull['title']}")

    @retried
    def mark_ready(self, number: int) -> None:
        title = self._api.get(f"pulls/{number}")["title"]
        if DRAFT_MARK.match(title):
            self._edit(number, title=DRAFT_MARK.sub("", title))
        if self._api.get(f"pulls/{number}").get("draft"):
            raise Refusal(f"#{number} is still a draft. Take the mark off its title.")

    @retried
    def add_people_and_labels(self, branch: str, number: int, wanted: PullSettings) -> dict[str, str]:
        return dict(people.add_missing(self._project, number, wanted))

    @retried
    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> Merged | NotMerged:
        """Only `head_commit_id` pins it. Without `force_merge`, the rules hold for an admin too."""
        if ended := _ended(self._api.get(f"pulls/{number}")):
            return ended
        if blockers := self._open_blockers(number):  # Gitea would answer with a bare 500
            names = listing(f"{ref.repo or ''}#{ref.number}" for ref in blockers)
            return NotMerged(f"It depends on {names}, which has to be closed first.", MergeRefusal.RULE_PENDING)
        wanted = {"Do": method.value, "head_commit_id": head}
        if method is not MergeMethod.REBASE:
            wanted |= {"MergeTitleField": bodies.fit_title(title), "MergeMessageField": bodies.fit(message)}
        said = None
        try:
            self._write(f"merge #{number}", "POST", f"pulls/{number}/merge", wanted)
        except GiteaRefusal as refusal:
            if refusal.status not in (405, 409, 422):
                raise
            said = refusal.said or f"status {refusal.status}"
        pull = self._api.get(f"pulls/{number}")
        if ended := _ended(pull):
            return ended
        if said is None:
            raise Outage(f"Gitea took the merge of #{number}, but does not show it yet.")
        if _BEHIND in said:
            self._kept_up_to_date.add(pull["base"]["ref"])
        if _MOVED.search(said) or pull["head"]["sha"] != head:
            return NotMerged(said, MergeRefusal.MOVED)
        return NotMerged(said, MergeRefusal.RULE_PENDING if _RULE_PENDING.search(said) else MergeRefusal.OTHER)

    @retried
    def close_issue(self, number: int, landed_on: str) -> None:
        """Gitea closes no issue that an open one blocks, so those links are taken off for that moment."""
        repository, path = self._project.repository, f"issues/{number}/dependencies"
        issue = self._api.get_unless_missing(f"issues/{number}") if landed_on == repository.default_branch else None
        if issue is None:
            return
        try:
            if issue["state"] != "closed":
                for ref in self._open_blockers(number):
                    self._links_taken_off.setdefault(number, set()).add(ref)
                    self._write(f"unblock #{number}", "DELETE", path, dependency(ref, repository.name))
                self._write(f"close #{number}", "PATCH", f"issues/{number}", {"state": "closed"})
        except Refusal:
            self._put_links_back(number)
            raise
        self._put_links_back(number)

    @retried
    def reply(self, number: int, marker: str, thread: str | None, body: str) -> bool:
        posts, text = PullPosts(self._project, number), bodies.marked(marker, body)
        if any(remark.marker == marker for remark in posts.discussion().remarks):
            return True
        if thread is None:
            self._write(f"comment on #{number}", "POST", f"issues/{number}/comments", {"body": text})
            return True
        first = next((comment for comment in posts.line_comments if str(comment["id"]) == thread), None)
        # A reply is a review of one comment, and would submit one that the token's owner is still writing.
        if first is None or any(each["state"] == "PENDING" and self._project.is_by_us(each) for each in posts.reviews):
            return False
        place = {"path": first["path"], "new_position": first["position"], "old_position": first["original_position"]}
        review = {"event": "COMMENT", "comments": [{**place, "body": text}]}
        self._write(f"reply on #{number}", "POST", f"pulls/{number}/reviews", review)
        return True

    @retried
    def ask_for_review(self, number: int, person: str) -> None:
        with suppress(GiteaRefusal):  # they have left, or the token may not ask; the task waits for them anyway
            self._write("ask for a review", "POST", f"pulls/{number}/requested_reviewers", {"reviewers": [person]})

    @retried
    def put_comment(self, issue: int, marker: str, body: str) -> None:
        action, text = f"comment on #{issue}", bodies.marked(marker, body)
        found = next((comment for its_marker, comment in self._our_comments(issue) if its_marker == marker), None)
        if found is None:
            self._write(action, "POST", f"issues/{issue}/comments", {"body": text})
        elif not bodies.same(found["body"], text):
            self._write(action, "PATCH", f"issues/comments/{found['id']}", {"body": text})

    @retried
    def remove_comments(self, issue: int, prefix: str, keep: str) -> None:
        for comment in outdated_comments(self._our_comments(issue), prefix, keep):
            self._write(f"delete a comment on #{issue}", "DELETE", f"issues/comments/{comment['id']}")

    def _create_pull(self, branch: str, target: str, title: str, body: str) -> int:
        head = f"{self._fork.partition('/')[0]}:{branch}" if self._fork else branch
        fields = {"head": head, "base": target, "title": title, "body": body}
        try:
            return int(self._write(f"open a pull request from {branch} to {target}", "POST", "pulls", fields)["number"])
        except GiteaRefusal as refusal:
            if refusal.status != 409:
                raise
        self._branches.clear()
        raise Outage(f"Gitea has a pull request from {branch}, but does not list it yet.")

    def _put_body(self, pull: Json, parts: Sequence[str]) -> None:
        body = bodies.resealed(pull.get("body") or "", parts)
        if not bodies.same(pull.get("body"), body):
            self._edit(pull["number"], body=body)

    def _edit(self, number: int, **fields: str) -> None:
        self._write(f"edit #{number}", "PATCH", f"pulls/{number}", fields)

    def _write(self, action: str, verb: str, path: str, body: Json = None) -> Json:
        self._project.repository  # noqa: B018 - its present name is needed for a write
        return self._api.write(action, verb, path, body)

    def _put_links_back(self, number: int) -> None:
        if number in self._links_taken_off:
            self._add_blockers(number, self._links_taken_off[number])
            del self._links_taken_off[number]

    def _open_blockers(self, number: int) -> list[Ref]:
        return [link.ref for link in self._blockers(number) if link.state is IssueState.OPEN]

    def _our_comments(self, issue: int) -> list[tuple[str, Json]]:
        """Those that have a marker, each with it."""
        return [
            (marker, comment)
            for comment in self._api.pages(f"issues/{issue}/comments")
            if (marker := bodies.marker_of(comment.get("body"))) is not None and self._project.is_by_us(comment)
        ]


def _ended(pull: Json) -> Merged | NotMerged | None:
    """None while the pull request is open."""
    state = pull_state(pull)
    if state is PullState.MERGED:
        return Merged(pull.get("merge_commit_sha") or pull["head"]["sha"])
    return NotMerged("The pull request is closed.") if state is PullState.CLOSED else None
