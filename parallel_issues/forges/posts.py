"""Which of the comments and reviews on a pull request count, whatever its forge."""

import hashlib
from collections.abc import Iterable

from parallel_issues.forges import bodies
from parallel_issues.model.remarks import Discussion, Remark, RemarkIntent, RemarkKind, ReviewThread
from parallel_issues.reading.remarks import intent_of
from parallel_issues.reading.visible import visible
from parallel_issues.structs import Struct

_VERDICTS = (RemarkKind.APPROVAL, RemarkKind.CHANGE_REQUEST)
_HUNK_LINES = 30


class Post(Struct, frozen=True):
    """A comment or a review that has been submitted."""

    id: str
    kind: RemarkKind
    author: str
    body: str
    is_trusted: bool
    is_by_bot: bool
    is_by_us: bool  # it counts only where the body has a marker
    review: str | None = None  # the id of the review that it is, or is part of
    thread: ReviewThread | None = None
    is_verdict: bool = False  # it approves or asks for changes, or did so until it was dismissed
    is_dismissed: bool = False  # and its words with it
    is_hidden: bool = False


def discussion_of(posts: Iterable[Post]) -> Discussion:
    """`posts` has the oldest first."""
    remarks: list[Remark] = []
    strangers: dict[str, None] = {}
    verdicts: dict[str, Post] = {}  # by person. A later plain comment leaves one standing.
    ours: dict[str, str] = {}  # by marker
    for post in posts:
        marker = bodies.marker_of(post.body)
        # The token's owner may paste one of our posts to write under it, and those words are theirs.
        if marker and post.is_by_us and bodies.same(ours.setdefault(marker, post.body), post.body):
            remarks.append(_remark(post, marker))
        elif post.is_trusted:
            if post.is_verdict and not post.is_by_bot:
                verdicts[post.author] = post
            if not (post.is_dismissed or post.is_hidden):
                remarks.append(_remark(post))
        elif post.body.strip() and not post.is_hidden:
            strangers[post.author or "ghost"] = None
    return Discussion(
        # Each reply in a thread comes with an empty review of its own.
        tuple(remark for remark in remarks if remark.text or remark.marker or remark.kind in _VERDICTS),
        tuple(strangers),
        approvers=tuple(login for login, post in verdicts.items() if post.kind is RemarkKind.APPROVAL),
        objectors={login: post.id for login, post in verdicts.items() if post.kind is RemarkKind.CHANGE_REQUEST},
    )


def short_hunk(hunk: str) -> str:
    """A hunk ends at the line that the comment is on."""
    lines = hunk.split("\n")
    if len(lines) > _HUNK_LINES:
        lines[1:-_HUNK_LINES] = ["…"]
    return "\n".join(lines)


def _remark(post: Post, marker: str | None = None) -> Remark:
    text = visible(post.body).strip()
    intent = intent_of(text)
    if post.kind is RemarkKind.CHANGE_REQUEST and intent is RemarkIntent.NOTHING:
        intent = RemarkIntent.OTHER
    source = "review" if post.kind in (RemarkKind.REVIEW, *_VERDICTS) else post.kind
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    key = f"{source}-{post.id}-{digest}"
    return Remark(key, post.author, post.kind, text, intent, post.is_by_bot, post.review, post.thread, marker)
