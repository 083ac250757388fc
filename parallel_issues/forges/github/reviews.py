"""Requests for changes, with their inline comments."""

from github.PullRequestReview import PullRequestReview

from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import PAGE, in_repository, nodes
from parallel_issues.forges.github.paging import if_readable
from parallel_issues.forges.github.responses import Json, dig
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.model.forge import Review
from parallel_issues.structs import Struct

_THREADS = (
    f"reviewThreads(%s) {{ {PAGE} nodes {{ isResolved path line "
    f"comments(first: 100) {{ nodes {{ body «isMinimized» {AUTHOR} }} }} }} }}"
)


class _ReviewThread(Struct, frozen=True):
    location: str
    comments: list[Json]


def read_requested_changes(client: RepositoryClient, trust: Trust, number: int) -> tuple[Review, ...]:
    with client.api.trying_to(f"list the reviews of #{number}"):
        reviews = list(client.rest.get_pull(number).get_reviews())
    # A later plain comment leaves a request standing. An approval or a dismissal ends it.
    latest = {_reviewer(each).login: each for each in reviews if each.state not in ("COMMENTED", "PENDING")}
    standing = [review for review in latest.values() if review.state == "CHANGES_REQUESTED"]
    trust.learn(map(_reviewer, standing))
    standing = [review for review in standing if trust.trusts(_reviewer(review))]
    if not standing:
        return ()
    threads = _unresolved(client, number)
    trust.learn(Author.of(comment) for thread in threads for comment in thread.comments)
    return tuple(_review(trust, review, threads) for review in standing)


def _reviewer(review: PullRequestReview) -> Author:
    return Author.of(review.raw_data)


def _review(trust: Trust, review: PullRequestReview, threads: list[_ReviewThread]) -> Review:
    login = _reviewer(review).login
    parts = [(review.body or "").strip()]
    for thread in threads:
        said = [(Author.of(each), each.get("body") or "") for each in thread.comments if not each.get("isMinimized")]
        if any(author.login == login for author, _ in said):
            lines = [f"{author.login}: {body.strip()}" for author, body in said if trust.trusts(author)]
            parts.append("\n".join([thread.location, *lines]))
    return Review(str(review.id), login, "\n\n".join(filter(None, parts)))


def _unresolved(client: RepositoryClient, number: int) -> list[_ReviewThread]:
    query = in_repository("Threads", f"pullRequest(number: {number}) {{ {_THREADS % 'first: 100'} }}")
    result = client.graphql.ask(query, optional=True)
    threads = dig(result.node("pullRequest"), "reviewThreads")
    if threads is None or result.errors:
        return _from_rest(client, number)
    client.graphql.read_remaining_pages(
        "pullRequest", [(number, "reviewThreads", threads)], {"reviewThreads": _THREADS}
    )
    return [
        _ReviewThread(_location(each), nodes(each.get("comments"))) for each in nodes(threads) if not each["isResolved"]
    ]


def _from_rest(client: RepositoryClient, number: int) -> list[_ReviewThread]:
    """REST does not say which threads are resolved."""
    threads: dict[int, _ReviewThread] = {}
    for comment in if_readable(client.rest.get_pull(number).get_review_comments()) or ():
        thread = threads.setdefault(
            comment.in_reply_to_id or comment.id, _ReviewThread(_location(comment.raw_data), [])
        )
        thread.comments.append(comment.raw_data)
    return list(threads.values())


def _location(item: Json) -> str:
    return ":".join(str(part) for part in (item.get("path"), item.get("line")) if part)
