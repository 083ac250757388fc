"""Reading what was said on pull requests. A poll shows only signs of it, and the words are read when those change."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from github.GithubObject import GithubObject

from parallel_issues.forges import bodies
from parallel_issues.forges.github.client import RepositoryClient, as_listed
from parallel_issues.forges.github.graphql import PAGE, QueryPart, QueryResult, is_truncated, nodes
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.forges.posts import Post, discussion_of, short_hunk
from parallel_issues.model.remarks import Discussion, RemarkKind, ReviewThread

# For the poll. GitHub charges by the lists that it opens, so only the newest threads are looked into.
SIGNS = """
  «updatedAt»
  comments(last: 30) { totalCount nodes { id «updatedAt» «isMinimized» } }
  reviews(last: 30) { totalCount nodes { id state «updatedAt» } }
  «reviewThreads(last: 100) { totalCount nodes { isResolved } }»
  «newest: reviewThreads(last: 3) { nodes { comments(last: 1) { totalCount nodes { updatedAt } } } }»"""
_WRITTEN = f"id «databaseId» «fullDatabaseId» body «createdAt» «isMinimized» {AUTHOR}"
_LISTS = {
    "comments": f"comments(%s) {{ {PAGE} nodes {{ {_WRITTEN} }} }}",
    "reviews": f"reviews(%s) {{ {PAGE} nodes {{ {_WRITTEN} state «submittedAt» }} }}",
    "reviewThreads": (
        f"reviewThreads(%s) {{ {PAGE} nodes {{ isResolved path line «originalLine» «isOutdated» "
        f"comments(first: 100) {{ totalCount nodes {{ {_WRITTEN} «diffHunk» «state» "
        "«pullRequestReview { id }» } } } }"
    ),
}
_DISMISSALS = (
    "timelineItems(last: 100, itemTypes: [REVIEW_DISMISSED_EVENT]) "
    "{ nodes { ... on ReviewDismissedEvent { previousReviewState review { id } } } }"
)
_KINDS = {"APPROVED": RemarkKind.APPROVAL, "CHANGES_REQUESTED": RemarkKind.CHANGE_REQUEST}


class GitHubPost(NamedTuple):
    """A comment or review as GitHub gives it, by GraphQL or by REST."""

    item: Json
    kind: RemarkKind
    review: Json = None
    thread: ReviewThread | None = None


class DiscussionReader:
    def __init__(self, client: RepositoryClient, trust: Trust) -> None:
        self._client, self._trust = client, trust
        self._known: dict[int, tuple[Json, Discussion]] = {}  # with the signs that it was read at

    def of_polled(self, polled: Mapping[int, Json]) -> dict[int, Discussion]:
        """`polled` has each pull request's SIGNS. No request is sent if they are as they were."""
        signs = {
            number: [node.get(name) for name in (*_LISTS, "newest", "updatedAt")]
            for number, node in polled.items()
            if any(dig(node, name, "totalCount") != 0 for name in _LISTS)
        }
        stale = [number for number in signs if dig(self._known, number, 0) != signs[number]]
        self._known |= {number: (signs[number], discussion) for number, discussion in self.read(stale).items()}
        return {number: self._known[number][1] if number in signs else Discussion() for number in polled}

    def forget(self, number: int) -> None:
        self._known.pop(number, None)

    def read(self, numbers: list[int]) -> dict[int, Discussion]:
        def select(number: int) -> QueryPart:
            lists = " ".join(selection % "first: 100" for selection in _LISTS.values())
            return QueryPart(f"d{number}: pullRequest(number: {number}) {{ {lists} }}")

        results = self._client.graphql.ask_each("Discussion", numbers, 25, select, optional=True)
        posts = {number: list(self._posts(number, result)) for number, result in results.items()}
        self._trust.learn(Author.of(post.item) for each in posts.values() for post in each)
        return {number: self._discussion(each) for number, each in posts.items()}

    def _posts(self, number: int, result: QueryResult) -> Iterator[GitHubPost]:
        comments, reviews, threads = self._lists(number, result)
        if any(review["state"] == "DISMISSED" for review in reviews):
            # A push can dismiss an approval, which takes back none of what was said with it.
            outrun = self._dismissed_approvals(number)
            reviews = [each | {"state": "OUTRUN"} if _node_id(each) in outrun else each for each in reviews]
        by_id = {key: review for review in reviews for key in (_id(review), _node_id(review))}
        yield from (GitHubPost(review, _KINDS.get(review["state"], RemarkKind.REVIEW), review) for review in reviews)
        for thread, items in threads:
            for item in items:
                review = by_id.get(str(dig(item, "pullRequestReview", "id") or item.get("pull_request_review_id")))
                yield GitHubPost(item, RemarkKind.LINE_COMMENT, review, thread)
        yield from (GitHubPost(comment, RemarkKind.COMMENT) for comment in comments)

    def _lists(
        self, number: int, result: QueryResult
    ) -> tuple[list[Json], list[Json], list[tuple[ReviewThread, list[Json]]]]:
        """What GraphQL does not give whole is read by REST, since nothing unread may pass for silence."""
        node, rest = result.node(f"d{number}"), self._client.rest
        lists = [(number, name, dig(node, name)) for name in _LISTS]
        if not all(_is_readable(connection) for *_, connection in lists):
            comments = self._by_rest(number, rest.get_issue(number).get_comments())
            reviews = self._by_rest(number, rest.get_pull(number).get_reviews())
            return comments, reviews, [(_thread(items[0], items), items) for items in self._rest_threads(number)]
        self._client.graphql.read_remaining_pages("pullRequest", lists, _LISTS)
        threads = nodes(node["reviewThreads"])
        if not all(_is_readable(each["comments"]) and not is_truncated(each["comments"]) for each in threads):
            by_first = {_id(nodes(each["comments"])[0]): each for each in threads if nodes(each["comments"])}
            found = [(by_first.get(_id(items[0]), items[0]), items) for items in self._rest_threads(number)]
        else:
            found = [(each, nodes(each["comments"])) for each in threads]
        located = [(_thread(place, items), items) for place, items in found if items]
        return nodes(node["comments"]), nodes(node["reviews"]), located

    def _by_rest(self, number: int, listing: Iterable[GithubObject]) -> list[Json]:
        with self._client.api.trying_to(f"read what was said on #{number}"):
            return [item.raw_data for item in as_listed(listing)]

    def _rest_threads(self, number: int) -> list[list[Json]]:
        """REST does not say which are resolved."""
        threads: dict[int, list[Json]] = {}
        for item in self._by_rest(number, self._client.rest.get_pull(number).get_review_comments()):
            threads.setdefault(item.get("in_reply_to_id") or item["id"], []).append(item)
        return list(threads.values())

    def _dismissed_approvals(self, number: int) -> set[str]:
        selection = QueryPart(f"pullRequest(number: {number}) {{ {_DISMISSALS} }}")
        found = self._client.graphql.ask("Dismissals", selection, optional=True).node("pullRequest")
        events = nodes(dig(found, "timelineItems"))
        return {dig(event, "review", "id") for event in events if event.get("previousReviewState") == "APPROVED"}

    def _discussion(self, posts: list[GitHubPost]) -> Discussion:
        # The token's owner sees their own drafts.
        return discussion_of(self._post(post) for post in sorted(posts, key=_time) if "PENDING" not in _states(post))

    def _post(self, post: GitHubPost) -> Post:
        item, author = post.item, Author.of(post.item)
        return Post(
            _id(item),
            post.kind,
            author.login,
            item.get("body") or "",
            is_trusted=self._trust.trusts(author),
            is_by_bot=self._trust.is_bot(author),
            is_by_us=bool(bodies.marker_of(item.get("body"))) and self._trust.is_by_us(item),
            review=_id(post.review) if post.review else None,
            thread=post.thread,
            is_verdict=item is post.review and item["state"] != "COMMENTED",
            is_dismissed="DISMISSED" in _states(post),
            is_hidden=bool(item.get("isMinimized")),
        )


def _states(post: GitHubPost) -> set[str | None]:
    return {post.item.get("state"), dig(post.review, "state")}


def _is_readable(connection: Json) -> bool:
    items = dig(connection, "nodes")
    return items is not None and all(items)


def _id(item: Json) -> str:
    """The same from GraphQL as from REST."""
    return str(item.get("fullDatabaseId") or item.get("databaseId") or item["id"])


def _node_id(item: Json) -> str:
    return str(item.get("node_id") or item["id"])


def _time(post: GitHubPost) -> str:
    """A comment that is part of a review shows when that is submitted."""
    submitted = dig(post.review, "submittedAt") or dig(post.review, "submitted_at") or ""
    return max(str(submitted), post.item.get("createdAt") or post.item.get("created_at") or "")


def _thread(place: Json, items: list[Json]) -> ReviewThread:
    original = place.get("originalLine") or place.get("original_line")
    return ReviewThread(
        _id(items[0]),
        place["path"],
        place.get("line") or original,
        short_hunk(items[0].get("diffHunk") or items[0].get("diff_hunk") or ""),
        outdated=bool(place.get("isOutdated") or (original and not place.get("line"))),
        resolved=bool(place.get("isResolved")),
    )
