"""Requests for changes, with their inline comments."""

from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import PAGE, in_repository, nodes
from parallel_issues.forges.github.session import Session
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.model.forge import Review
from parallel_issues.structs import Struct

_THREADS = (
    f"reviewThreads(%s) {{ {PAGE} nodes {{ isResolved path line "
    f"comments(first: 100) {{ nodes {{ body «isMinimized» {AUTHOR} }} }} }} }}"
)


class _Thread(Struct, frozen=True):
    place: str
    comments: list[Json]


def read_requested_changes(session: Session, trust: Trust, number: int) -> tuple[Review, ...]:
    reviews = session.api.listing(f"{session.root}/pulls/{number}/reviews", f"list the reviews of #{number}")
    # A later plain comment leaves a request standing. An approval or a dismissal ends it.
    opinions = {Author.of(each).login: each for each in reviews if each["state"] not in ("COMMENTED", "PENDING")}
    standing = [review for review in opinions.values() if review["state"] == "CHANGES_REQUESTED"]
    trust.learn(map(Author.of, standing))
    standing = [review for review in standing if trust.trusts(Author.of(review))]
    if not standing:
        return ()
    threads = _unresolved(session, number)
    trust.learn(Author.of(comment) for thread in threads for comment in thread.comments)
    return tuple(_review(trust, review, threads) for review in standing)


def _review(trust: Trust, review: Json, threads: list[_Thread]) -> Review:
    login = Author.of(review).login
    parts = [(review.get("body") or "").strip()]
    for thread in threads:
        said = [(Author.of(each), each.get("body") or "") for each in thread.comments if not each.get("isMinimized")]
        if any(author.login == login for author, _ in said):
            lines = [f"{author.login}: {body.strip()}" for author, body in said if trust.trusts(author)]
            parts.append("\n".join([thread.place, *lines]))
    return Review(str(review["id"]), login, "\n\n".join(filter(None, parts)))


def _unresolved(session: Session, number: int) -> list[_Thread]:
    query = in_repository("Threads", f"pullRequest(number: {number}) {{ {_THREADS % 'first: 100'} }}")
    answer = session.graph.ask(query, optional=True)
    threads = dig(answer.node("pullRequest"), "reviewThreads")
    if threads is None or answer.errors:
        return _from_rest(session, number)
    session.graph.complete("pullRequest", [(number, "reviewThreads", threads)], {"reviewThreads": _THREADS})
    return [_Thread(_place(each), nodes(each.get("comments"))) for each in nodes(threads) if not each["isResolved"]]


def _from_rest(session: Session, number: int) -> list[_Thread]:
    """REST does not say which threads are resolved."""
    threads: dict[int, _Thread] = {}
    for comment in session.api.optional_listing(f"{session.root}/pulls/{number}/comments") or ():
        first = comment.get("in_reply_to_id") or comment["id"]
        threads.setdefault(first, _Thread(_place(comment), [])).comments.append(comment)
    return list(threads.values())


def _place(item: Json) -> str:
    return ":".join(str(part) for part in (item.get("path"), item.get("line")) if part)
