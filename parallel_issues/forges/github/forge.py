"""The Forge port, on GitHub. Each write is a step that looks first, so the whole step can be repeated."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress

from github import GithubException, UnknownObjectException
from github.GithubObject import NotSet
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest

from parallel_issues.config.settings import MergeMethod, PullSettings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges import bodies
from parallel_issues.forges.github import people
from parallel_issues.forges.github.client import RepositoryClient, as_listed
from parallel_issues.forges.github.graphql import QueryPart
from parallel_issues.forges.github.issues import issue_statuses
from parallel_issues.forges.github.pulls import pull_state
from parallel_issues.forges.github.rules import RuleReader
from parallel_issues.forges.github.stacks import StackWriter
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.own_writes import PullSearch, outdated_comments
from parallel_issues.forges.retries import retried
from parallel_issues.model.forge import Merged, MergeRefusal, NotMerged, PullState, Rules
from parallel_issues.model.issue import IssueStatus
from parallel_issues.text import one_line

_MOVED = re.compile(r"branch was modified|already in progress|try the merge again", re.IGNORECASE)
_RULE_PENDING = re.compile(r"review|approv|status check|in progress|deployment|conversation", re.IGNORECASE)
_PUSH_LAG = 15  # seconds for which the API may not know of a branch that has been pushed
_ENQUEUE = """mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { state } }
}"""
_READY = "mutation Ready($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
_DRAFT = "mutation ToDraft($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"
_DEQUEUE = "mutation Dequeue($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


class GitHubForge(StackWriter):
    def __init__(self, client: RepositoryClient, fork: str | None = None) -> None:
        """`fork` is the OWNER/NAME that has the tasks' branches."""
        super().__init__(client)
        self._fork = fork
        self._refused_since: dict[str, float] = {}  # by branch, when opening its pull request was first refused

    def rules(self, branch: str) -> Rules:
        return RuleReader(self._client).read(branch)

    def issue_statuses(self, numbers: Iterable[int]) -> dict[int, IssueStatus]:
        return issue_statuses(self._client, numbers)

    def find_pull(self, branch: str) -> int | None:
        return max((pull.number for pull in self._pulls_from(branch)), default=None)

    def open_pull(self, branch: str, target: str, title: str, *parts: str, draft: bool = False) -> int:
        title = bodies.fit_title(title) or branch
        search = PullSearch(target)

        def find_or_open() -> int:
            pull = search.among(pull.raw_data for pull in self._pulls_from(branch))
            if pull is None:
                return self._create_pull(branch, target, title, bodies.sealed(parts), draft=draft)
            number, body = int(pull["number"]), bodies.resealed(pull.get("body") or "", parts)
            if not bodies.same(pull.get("body"), body):
                with self._api.trying_to(f"edit #{number}"):
                    self._client.rest.get_pull(number).edit(body=body)
            return number

        return self._api.retry(find_or_open)

    @retried
    def set_title(self, number: int, title: str) -> None:
        with self._api.trying_to(f"edit #{number}"):
            self._client.rest.get_pull(number).edit(title=bodies.fit_title(title))

    @retried
    def add_people_and_labels(self, branch: str, number: int, wanted: PullSettings) -> dict[str, str]:
        listed = (pull.raw_data for pull in self._pulls_from(branch) if pull.number == number)
        return dict(people.add_missing(self._client, next(listed, {"number": number}), wanted))

    def mark_draft(self, number: int) -> None:
        self._set_draft(number, draft=True)

    def mark_ready(self, number: int) -> None:
        self._set_draft(number, draft=False)

    @retried
    def _set_draft(self, number: int, *, draft: bool) -> None:
        selection = QueryPart(f"p{number}: pullRequest(number: {number}) {{ id isDraft }}")
        pull = self._node(self._client.graphql.ask("Draft", selection), number)
        if pull["isDraft"] != draft:
            mutation, state = (_DRAFT, "a draft") if draft else (_READY, "ready")
            result = self._client.graphql.mutate(mutation, {"id": pull["id"]}, f"mark #{number} as {state}")
            if result.errors:
                raise Refusal(f"#{number} is still {'no' if draft else 'a'} draft: {result.message}")

    @retried
    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> Merged | NotMerged:
        has_message = method is not MergeMethod.REBASE
        if ended := _ended(self._merge_status(number)):
            return ended
        try:
            merge = self._client.rest.get_pull(number).merge(
                sha=head,
                merge_method=method.value,
                commit_title=bodies.fit_title(title) if has_message else NotSet,
                commit_message=bodies.fit(message) if has_message else NotSet,
            )
        except GithubException as error:
            if error.status not in (405, 409, 422):
                raise self._api.refusal(f"merge #{number}", error.status, error.message) from None
            return self._after_refused_merge(number, error.message or "", head_moved=error.status == 409)
        if merge.sha and merge.merged is not False:
            return Merged(merge.sha)
        return self._after_refused_merge(number, one_line(merge.message or "", 400), head_moved=False)

    @retried
    def enqueue(self, number: int, head: str) -> NotMerged | None:
        status = self._merge_status(number)
        if _is_queued_or_merged(status):
            return None
        result = self._client.graphql.mutate(_ENQUEUE, {"id": status["id"], "head": head}, f"queue #{number}")
        if result.errors and not _is_queued_or_merged(status := self._merge_status(number)):
            return _refused(result.message, moved=status["headRefOid"] != head)
        return None

    @retried
    def dequeue(self, number: int) -> None:
        status = self._merge_status(number)
        if status.get("mergeQueueEntry"):
            result = self._client.graphql.mutate(_DEQUEUE, {"id": status["id"]}, f"take #{number} off the queue")
            if result.errors and self._merge_status(number).get("mergeQueueEntry"):
                raise Refusal(f"#{number} is still in the merge queue: {result.message}")

    @retried
    def put_comment(self, issue: int, marker: str, body: str) -> None:
        text = bodies.marked(marker, body)
        thread = self._client.rest.get_issue(issue)
        found = [comment for its_marker, comment in self._our_comments(issue) if its_marker == marker]
        with self._api.trying_to(f"comment on #{issue}"):
            if found:
                with suppress(UnknownObjectException):  # deleted since we looked
                    if not bodies.same(found[0].body, text):
                        thread.get_comment(found[0].id).edit(text)
                    return
            thread.create_comment(text)

    @retried
    def reply(self, number: int, marker: str, thread: str | None, body: str) -> bool:
        if any(remark.marker == marker for remark in self._discussions.read([number])[number].remarks):
            return True
        pull, text = self._client.rest.get_pull(number), bodies.marked(marker, body)
        if thread is None:
            with self._api.trying_to(f"comment on #{number}"):
                self._client.rest.get_issue(number).create_comment(text)
            return True
        try:
            return thread.isdecimal() and pull.create_review_comment_reply(int(thread), text) is not None
        except GithubException as error:
            if error.status in (404, 422):  # it was deleted, or the token's owner is in the middle of a review
                return False
            raise self._api.refusal(f"reply on #{number}", error.status, error.message) from None

    @retried
    def ask_for_review(self, number: int, person: str) -> None:
        if self._client.repository.can_push is False:
            return
        pull = self._client.rest.get_pull(number)
        asked = dig(self._api.send("GET", f"{pull.url}/requested_reviewers").body, "users") or ()
        if person not in (dig(user, "login") for user in asked):
            with suppress(GithubException):  # they have left, or the token may not ask; the task waits for them anyway
                pull.create_review_request([person])

    @retried
    def remove_comments(self, issue: int, prefix: str, keep: str) -> None:
        thread = self._client.rest.get_issue(issue)
        for comment in outdated_comments(self._our_comments(issue), prefix, keep):
            with self._api.trying_to(f"delete a comment on #{issue}"), suppress(UnknownObjectException):
                thread.get_comment(comment.id).delete()

    def _create_pull(self, branch: str, target: str, title: str, body: str, *, draft: bool) -> int:
        with self._api.trying_to(f"open a pull request from {branch} to {target}"):
            try:
                head = f"{self._head_owner}:{branch}" if self._fork else branch
                # Only this tells a fork from its parent where one organisation owns both.
                shares_owner = self._client.repository.name.lower().startswith(f"{self._head_owner.lower()}/")
                head_repo = self._fork if self._fork and shares_owner else NotSet
                create = self._client.rest.create_pull
                return create(target, head, title=title, body=body, draft=draft, head_repo=head_repo).number
            except GithubException as error:
                if error.status == 422 and "already exists" in str(error.message):
                    raise Outage(f"GitHub has a pull request from {branch}, but does not list it yet.") from None
                if draft and error.status == 422 and "draft" in str(error.message).lower():  # as on a free plan
                    return self._create_pull(branch, target, title, body, draft=False)
                now = time.monotonic()
                if error.status == 422 and now - self._refused_since.setdefault(branch, now) < _PUSH_LAG:
                    raise Outage(f"GitHub does not take a pull request from {branch} yet ({error.message}).") from None
                self._refused_since.pop(branch, None)
                raise

    def _after_refused_merge(self, number: int, message: str, *, head_moved: bool) -> Merged | NotMerged:
        """Someone else may have merged or closed it at that moment."""
        status = self._merge_status(number)
        still_computing = status.get("mergeable") == "UNKNOWN" and "not mergeable" in message
        moved = head_moved or still_computing or _MOVED.search(message) is not None
        return _ended(status) or _refused(message, moved=moved)

    def _pulls_from(self, branch: str) -> list[PullRequest]:
        with self._api.trying_to("list pull requests"):
            pulls = list(as_listed(self._client.rest.get_pulls(head=f"{self._head_owner}:{branch}", state="all")))
        return [pull for pull in pulls if pull.head.ref == branch and self._has_our_head(pull)]

    @property
    def _head_owner(self) -> str:
        return (self._fork or self._client.repository.name).partition("/")[0]

    def _has_our_head(self, pull: PullRequest) -> bool:
        """A fork can have a branch of the same name, even under the same owner. A deleted fork's `repo` is null."""
        head = pull.head.raw_data
        home = dig(head, "repo", "full_name") or ""
        is_ours = self._client.is_ours(home)
        is_our_fork = not is_ours and home.partition("/")[0].lower() == self._head_owner.lower()
        return "repo" not in head or (is_our_fork if self._fork else is_ours)

    def _our_comments(self, issue: int) -> list[tuple[str, IssueComment]]:
        """Those that have a marker, each with it."""
        with self._api.trying_to(f"list comments on #{issue}"):
            comments = list(as_listed(self._client.rest.get_issue(issue).get_comments()))
        return [
            (marker, comment)
            for comment in comments
            if (marker := bodies.marker_of(comment.body)) is not None and self._trust.is_by_us(comment.raw_data)
        ]


def _refused(message: str, *, moved: bool) -> NotMerged:
    if moved:
        return NotMerged(message, MergeRefusal.MOVED)
    return NotMerged(message, MergeRefusal.RULE_PENDING if _RULE_PENDING.search(message) else MergeRefusal.OTHER)


def _ended(status: Json) -> Merged | NotMerged | None:
    """None while the pull request is open."""
    state = pull_state(status)
    if state is PullState.MERGED:
        return Merged(dig(status, "mergeCommit", "oid") or status["headRefOid"])
    return NotMerged("The pull request is closed.") if state is PullState.CLOSED else None


def _is_queued_or_merged(status: Json) -> bool:
    return pull_state(status) is PullState.MERGED or status.get("mergeQueueEntry") is not None
