"""Reading what was said on a pull request."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from parallel_issues.forges import bodies
from parallel_issues.forges.gitea.project import GiteaProject, author_of
from parallel_issues.forges.json_path import Json
from parallel_issues.forges.posts import Post, discussion_of, short_hunk
from parallel_issues.model.remarks import Discussion, RemarkKind, ReviewThread
from parallel_issues.structs import replace

_KINDS = {"APPROVED": RemarkKind.APPROVAL, "REQUEST_CHANGES": RemarkKind.CHANGE_REQUEST, "COMMENT": RemarkKind.REVIEW}


class PullPosts:
    """One reading of a pull request's reviews and comments."""

    def __init__(self, project: GiteaProject, number: int) -> None:
        self._project, self._api, self._number = project, project.api, number
        self.reviews = list(self._api.pages(f"pulls/{number}/reviews"))
        self._submitted = {review["id"]: review for review in self.reviews if review["state"] in _KINDS}
        self._comments = list(self._api.pages(f"issues/{number}/comments"))
        self.line_comments = [
            comment
            for review in self._submitted.values()
            if review.get("comments_count")
            for comment in self._api.get(f"pulls/{number}/reviews/{review['id']}/comments") or ()
        ]

    def discussion(self) -> Discussion:
        dismissed = self._dismissed_by_hand()
        timed = [*self._review_posts(dismissed), *self._line_posts(dismissed)]
        timed += [(comment["created_at"], self._post(comment, RemarkKind.COMMENT)) for comment in self._comments]
        return discussion_of(post for _, post in sorted(timed, key=lambda each: datetime.fromisoformat(each[0])))

    def _dismissed_by_hand(self) -> set[int]:
        """Of the requests for changes. Gitea also calls one dismissed when its author has given a newer verdict."""
        found = {key for key, each in self._submitted.items() if each["dismissed"] and each["state"] != "APPROVED"}
        events = self._api.pages(f"issues/{self._number}/timeline", has_gaps=True) if found else ()
        return found & {event["review_id"] for event in events if event["type"] == "dismiss_review"}

    def _review_posts(self, dismissed: set[int]) -> Iterator[tuple[str, Post]]:
        for key, review in sorted(self._submitted.items()):
            kind = _KINDS[review["state"]]
            # A push can dismiss an approval, which takes back none of what was said with it.
            has_lapsed = key in dismissed or (kind is RemarkKind.APPROVAL and review["dismissed"])
            post = self._post(review, RemarkKind.REVIEW if has_lapsed else kind)
            is_verdict = kind is not RemarkKind.REVIEW
            post = replace(post, review=str(key), is_verdict=is_verdict, is_dismissed=key in dismissed)
            yield review["submitted_at"], post

    def _line_posts(self, dismissed: set[int]) -> Iterator[tuple[str, Post]]:
        for comments in self._threads():
            first = comments[0]
            thread = ReviewThread(
                str(first["id"]),
                first["path"],
                first.get("position") or first.get("original_position") or None,
                short_hunk(first.get("diff_hunk") or ""),
                outdated=bool(self._submitted[first["pull_request_review_id"]].get("stale")),
                resolved=first.get("resolver") is not None,
            )
            for comment in comments:
                review = self._submitted[comment["pull_request_review_id"]]
                # A reply on the web joins the review that it answers, and is not dismissed with it.
                is_dismissed = review["id"] in dismissed and author_of(comment) == author_of(review)
                post = self._post(comment, RemarkKind.LINE_COMMENT)
                post = replace(post, review=str(review["id"]), thread=thread, is_dismissed=is_dismissed)
                yield max(comment["created_at"], review["submitted_at"], key=datetime.fromisoformat), post

    def _threads(self) -> Sequence[list[Json]]:
        """A thread is a review's comments on one line. The API has no replies, so ours each come in a new review."""
        threads: list[list[Json]] = []
        by_review: dict[object, list[Json]] = {}
        latest: dict[object, list[Json]] = {}
        for comment in sorted(self.line_comments, key=lambda comment: comment["id"]):
            place = comment["path"], comment.get("position"), comment.get("original_position")
            key = place, comment["pull_request_review_id"]
            is_our_reply = bodies.marker_of(comment.get("body")) and self._project.is_by_us(comment)
            thread = by_review.get(key) or (latest.get(place) if is_our_reply else None)
            if thread is None:
                threads.append(thread := [])
            thread.append(comment)
            by_review[key] = latest[place] = thread
        return threads

    def _post(self, item: Json, kind: RemarkKind) -> Post:
        project, body = self._project, item.get("body") or ""
        # An official review is one that Gitea itself counts, whatever the token can see of its author's teams.
        is_official = any(each["official"] and author_of(each) == author_of(item) for each in self._submitted.values())
        is_trusted = project.trusts(item) or (is_official and not item.get("original_author"))
        return Post(
            str(item["id"]), kind, author_of(item), body, is_trusted, project.is_by_bot(item), project.is_by_us(item)
        )
