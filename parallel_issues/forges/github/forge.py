"""The Forge port, on GitHub. Each write is a step that looks first, so the whole step can be repeated."""

import re
from collections.abc import Iterable, Mapping

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Outage, Refusal
from parallel_issues.forges.github import bodies, checks
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.pulls import read_pulls, read_standing, state_of
from parallel_issues.forges.github.reviews import read_requested_changes
from parallel_issues.forges.github.rules import read_rules
from parallel_issues.forges.github.session import Session
from parallel_issues.forges.github.trust import Trust
from parallel_issues.model.forge import (
    Check,
    Merged,
    MergeRefusal,
    NotMerged,
    Pull,
    PullState,
    Repository,
    Review,
    Rules,
)

_MOVED = re.compile(r"branch was modified|already in progress|try the merge again", re.IGNORECASE)
_RULE_PENDING = re.compile(r"review|approv|status check|in progress|deployment|conversation", re.IGNORECASE)
_ENQUEUE = """mutation Enqueue($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { state } }
}"""
_DEQUEUE = "mutation Dequeue($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


class GitHubForge:
    def __init__(self, session: Session, trust: Trust) -> None:
        self._session = session
        self._api = session.api
        self._trust = trust

    def repository(self) -> Repository:
        return self._session.repository

    def rules(self, branch: str) -> Rules:
        return read_rules(self._session, branch)

    def checks(self, commit: str) -> tuple[Check, ...]:
        return checks.of_commit(self._session, commit)

    def has_run_ci(self, branch: str) -> bool:
        return checks.has_run(self._session, branch)

    def log(self, check: Check) -> str:
        return checks.log_of(self._session, check)

    def pulls(self, numbers: Iterable[int]) -> Mapping[int, Pull]:
        return read_pulls(self._session, self._trust, numbers)

    def requested_changes(self, number: int) -> tuple[Review, ...]:
        return read_requested_changes(self._session, self._trust, number)

    def find_pull(self, branch: str) -> int | None:
        return max((pull["number"] for pull in self._pulls_from(branch)), default=None)

    def open_pull(self, branch: str, target: str, title: str, body: str) -> int:
        path, body = f"{self._session.root}/pulls", bodies.fit(body)
        earlier: set[int] | None = None

        def find_or_open() -> int:
            nonlocal earlier
            pulls = self._pulls_from(branch)
            if earlier is None:
                earlier = {pull["number"] for pull in pulls}
            # One that we opened a moment ago is ours even if someone has merged or closed it since.
            if ours := [pull for pull in pulls if pull["state"] == "open" or pull["number"] not in earlier]:
                pull = max(ours, key=lambda pull: (dig(pull, "base", "ref") == target, pull["number"]))
                if not bodies.same(pull.get("body"), body):
                    reply = self._api.write("PATCH", f"{path}/{pull['number']}", {"body": body})
                    self._api.accepted(reply, f"edit #{pull['number']}")
                return int(pull["number"])
            wanted = {"head": branch, "base": target, "title": bodies.fit_title(title) or branch, "body": body}
            reply = self._api.write("POST", path, wanted)
            if reply.status == 422 and "already exists" in reply.message:
                raise Outage(f"GitHub has a pull request from {branch}, but does not list it yet.")
            return int(self._api.accepted(reply, f"open a pull request from {branch} to {target}")["number"])

        return self._api.persist(find_or_open)

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> Merged | NotMerged:
        wanted = {"sha": head, "merge_method": method.value}
        if method is not MergeMethod.REBASE:
            wanted |= {"commit_title": bodies.fit_title(title), "commit_message": bodies.fit(message)}

        def look_then_merge() -> Merged | NotMerged:
            if ended := _ending(read_standing(self._session, number)):
                return ended
            reply = self._api.write("PUT", f"{self._session.root}/pulls/{number}/merge", wanted)
            if reply.status not in (405, 409, 422):
                commit = dig(self._api.accepted(reply, f"merge #{number}"), "sha")
                if commit and reply.body.get("merged") is not False:
                    return Merged(commit)
            standing = read_standing(self._session, number)
            undecided = standing.get("mergeable") == "UNKNOWN" and "not mergeable" in reply.message
            moved = reply.status == 409 or undecided or _MOVED.search(reply.message) is not None
            return _ending(standing) or _refused(reply.message, moved=moved)

        return self._api.persist(look_then_merge)

    def enqueue(self, number: int, head: str) -> NotMerged | None:
        def look_then_enqueue() -> NotMerged | None:
            standing = read_standing(self._session, number)
            if _is_on_its_way(standing):
                return None
            answer = self._session.graph.mutate(_ENQUEUE, {"id": standing["id"], "head": head}, f"queue #{number}")
            if not answer.errors:
                return None
            standing = read_standing(self._session, number)
            if _is_on_its_way(standing):
                return None
            return _refused(answer.message, moved=standing["headRefOid"] != head)

        return self._api.persist(look_then_enqueue)

    def dequeue(self, number: int) -> None:
        def look_then_dequeue() -> None:
            standing = read_standing(self._session, number)
            if standing.get("mergeQueueEntry"):
                answer = self._session.graph.mutate(_DEQUEUE, {"id": standing["id"]}, f"take #{number} off the queue")
                if answer.errors and read_standing(self._session, number).get("mergeQueueEntry"):
                    raise Refusal(f"#{number} is still in the merge queue: {answer.message}")

        self._api.persist(look_then_dequeue)

    def put_comment(self, issue: int, marker: str, body: str) -> None:
        issues, text = f"{self._session.root}/issues", bodies.marked(marker, body)

        def edit_or_post() -> None:
            found = [comment for its_marker, comment in self._our_comments(issue) if its_marker == marker]
            if found and bodies.same(found[0]["body"], text):
                return
            reply = self._api.write("PATCH", f"{issues}/comments/{found[0]['id']}", {"body": text}) if found else None
            if reply is None or reply.status == 404:  # deleted since we looked
                reply = self._api.write("POST", f"{issues}/{issue}/comments", {"body": text})
            self._api.accepted(reply, f"comment on #{issue}")

        self._api.persist(edit_or_post)

    def remove_comments(self, issue: int, prefix: str, keep: str) -> None:
        def find_and_delete() -> None:
            comments = self._our_comments(issue)
            kept = next((comment for marker, comment in comments if marker == keep), None)
            for marker, comment in comments:
                if marker.startswith(prefix) and comment is not kept:
                    reply = self._api.write("DELETE", f"{self._session.root}/issues/comments/{comment['id']}")
                    if reply.status != 404:
                        self._api.accepted(reply, f"delete a comment on #{issue}")

        self._api.persist(find_and_delete)

    def _pulls_from(self, branch: str) -> list[Json]:
        name = self._session.repository.name
        head = f"{name.partition('/')[0]}:{branch}"
        pulls = self._api.listing(f"{self._session.root}/pulls", "list pull requests", head=head, state="all")
        # A fork can have a branch of the same name, even under the same owner. A deleted fork's `repo` is null.
        return [
            pull
            for pull in pulls
            if dig(pull, "head", "ref") == branch
            and ("repo" not in pull["head"] or self._session.is_ours(dig(pull, "head", "repo", "full_name")))
        ]

    def _our_comments(self, issue: int) -> list[tuple[str, Json]]:
        comments = self._api.listing(f"{self._session.root}/issues/{issue}/comments", f"list comments on #{issue}")
        return [
            (marker, comment)
            for comment in comments
            if (marker := bodies.marker_of(comment.get("body"))) is not None and self._trust.wrote(comment)
        ]


def _refused(message: str, *, moved: bool) -> NotMerged:
    if moved:
        return NotMerged(message, MergeRefusal.MOVED)
    return NotMerged(message, MergeRefusal.RULE_PENDING if _RULE_PENDING.search(message) else MergeRefusal.OTHER)


def _ending(standing: Json) -> Merged | NotMerged | None:
    state = state_of(standing)
    if state is PullState.MERGED:
        return Merged(dig(standing, "mergeCommit", "oid") or standing["headRefOid"])
    return NotMerged("The pull request is closed.") if state is PullState.CLOSED else None


def _is_on_its_way(standing: Json) -> bool:
    return state_of(standing) is PullState.MERGED or standing.get("mergeQueueEntry") is not None
