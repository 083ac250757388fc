"""Reading pull requests: their state, fifty to a request, and the changes that reviewers ask for."""

from collections.abc import Iterable

from parallel_issues.errors import Refusal
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.checks import CheckReader, from_rollup
from parallel_issues.forges.github.client import RepositoryClient, if_readable
from parallel_issues.forges.github.graphql import PAGE, QueryPart, QueryResult, is_truncated, nodes
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.model.forge import Pull, PullState, Review

_FRAGMENTS = """
fragment P on PullRequest {
  number url title state isDraft merged mergeCommit { oid } baseRefName headRefOid
  mergeable «mergeStateStatus» «reviewDecision» «isMergeQueueEnabled» «mergeQueueEntry { state }»
  «baseRef { refUpdateRule { requiredStatusCheckContexts } }»
  «latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state AUTHOR } }»
}
fragment C on CheckRun {
  databaseId name status conclusion detailsUrl «title» «summary»
  «checkSuite { app { slug } workflowRun { databaseId event workflow { name } } }»
}""".replace("AUTHOR", AUTHOR)
_PULL = """
pNUMBER: pullRequest(number: NUMBER) { ...P commits(last: 1) { nodes { commit {
  oid
  «checkSuites(first: 100) { nodes { status workflowRun { databaseId } } }»
  statusCheckRollup { state contexts(first: 100) { totalCount nodes {
    __typename
    ... on CheckRun { ...C «isRequired(pullRequestNumber: NUMBER)» }
    ... on StatusContext { context state targetUrl createdAt «description» «isRequired(pullRequestNumber: NUMBER)» }
  } } }
} } } }"""
_THREADS = (
    f"reviewThreads(%s) {{ {PAGE} nodes {{ isResolved path line "
    f"comments(first: 100) {{ nodes {{ body «isMinimized» {AUTHOR} }} }} }} }}"
)
ReviewThread = tuple[str, list[Json]]  # its location and its comments


class PullReader(CheckReader):
    def __init__(self, client: RepositoryClient) -> None:
        super().__init__(client)
        self._trust = Trust(client)

    def pulls(self, numbers: Iterable[int]) -> dict[int, Pull]:
        def select(number: int) -> QueryPart:
            return QueryPart(_PULL.replace("NUMBER", str(number)), _FRAGMENTS)

        results = self._client.graphql.ask_each("Poll", list(numbers), 50, select)
        found = [self._node(result, number) for number, result in results.items()]
        self._trust.learn(author for node in found for author in _requesters_of_changes(node))
        return {number: self._pull(result, number) for number, result in results.items()}

    def requested_changes(self, number: int) -> tuple[Review, ...]:
        with self._api.trying_to(f"list the reviews of #{number}"):
            reviews = [review.raw_data for review in self._client.rest.get_pull(number).get_reviews()]
        # A later plain comment leaves a request standing. An approval or a dismissal ends it.
        latest = {Author.of(each).login: each for each in reviews if each.get("state") not in ("COMMENTED", "PENDING")}
        standing = [review for review in latest.values() if review.get("state") == "CHANGES_REQUESTED"]
        self._trust.learn(map(Author.of, standing))
        standing = [review for review in standing if self._trust.trusts(Author.of(review))]
        threads = self._unresolved_threads(number) if standing else []
        self._trust.learn(Author.of(comment) for _, comments in threads for comment in comments)
        return tuple(self._review(review, threads) for review in standing)

    def _merge_status(self, number: int) -> Json:
        """Just enough to tell whether a merge has happened or is on its way."""
        fields = "id state merged mergeCommit { oid } headRefOid mergeable «mergeQueueEntry { state }»"
        selection = QueryPart(f"p{number}: pullRequest(number: {number}) {{ {fields} }}")
        return self._node(self._client.graphql.ask("Standing", selection), number)

    def _node(self, result: QueryResult, number: int) -> Json:
        if node := result.node(f"p{number}"):
            return node
        raise Refusal(
            f"GitHub would not read pull request {self._api.address.repo}#{number} ({result.message}). "
            "Check that it exists and that the token can read pull requests."
        )

    def _pull(self, result: QueryResult, number: int) -> Pull:
        node = self._node(result, number)
        commit = dig(node, "commits", "nodes", -1, "commit")
        contexts = nodes(dig(commit, "statusCheckRollup", "contexts"))
        required = {context.get("name") or context.get("context") for context in contexts if context.get("isRequired")}
        required |= set(dig(node, "baseRef", "refUpdateRule", "requiredStatusCheckContexts") or ())
        state = pull_state(node)
        merge_state, decision = node.get("mergeStateStatus"), node.get("reviewDecision")
        checked = dig(commit, "oid")
        found = from_rollup(contexts)
        if state is PullState.OPEN and not _has_all_checks(commit, result, number):
            checked = checked or node["headRefOid"]
            found = self.checks(checked, dig(commit, "statusCheckRollup", "state"))
        a_writer_objects = any(map(self._trust.trusts, _requesters_of_changes(node)))
        return Pull(
            number=number,
            url=node["url"],
            title=node.get("title") or "",
            state=state,
            head=node["headRefOid"],
            target=node["baseRefName"],
            checked=checked,
            checks=found,
            # Every installed app gets a suite, and one that never runs leaves it queued for good.
            workflows_pending=any(
                suite.get("workflowRun") and suite.get("status") != "COMPLETED"
                for suite in nodes(dig(commit, "checkSuites"))
            ),
            required_checks=frozenset(filter(None, required)),
            draft=bool(node.get("isDraft")),
            conflicting=node.get("mergeable") == "CONFLICTING" or merge_state == "DIRTY",
            behind=merge_state == "BEHIND",
            blocked=merge_state == "BLOCKED",
            needs_review=decision == "REVIEW_REQUIRED",
            changes_requested=decision == "CHANGES_REQUESTED" or a_writer_objects,
            has_queue=bool(node.get("isMergeQueueEnabled")),
            queued=node.get("mergeQueueEntry") is not None,
            merge_commit=dig(node, "mergeCommit", "oid") if state is PullState.MERGED else None,
        )

    def _review(self, review: Json, threads: list[ReviewThread]) -> Review:
        login = Author.of(review).login
        parts = [(review.get("body") or "").strip()]
        for location, comments in threads:
            said = [(Author.of(each), each.get("body") or "") for each in comments if not each.get("isMinimized")]
            if any(author.login == login for author, _ in said):
                lines = [f"{author.login}: {body.strip()}" for author, body in said if self._trust.trusts(author)]
                parts.append("\n".join([location, *lines]))
        return Review(str(review["id"]), login, "\n\n".join(filter(None, parts)))

    def _unresolved_threads(self, number: int) -> list[ReviewThread]:
        selection = QueryPart(f"pullRequest(number: {number}) {{ {_THREADS % 'first: 100'} }}")
        result = self._client.graphql.ask("Threads", selection, optional=True)
        found = dig(result.node("pullRequest"), "reviewThreads")
        if found is not None and not result.errors:
            paged = (number, "reviewThreads", found)
            self._client.graphql.read_remaining_pages("pullRequest", [paged], {"reviewThreads": _THREADS})
            return [(_location(each), nodes(each.get("comments"))) for each in nodes(found) if not each["isResolved"]]
        threads: dict[int, list[Json]] = {}  # from REST, which does not say which are resolved
        for comment in if_readable(self._client.rest.get_pull(number).get_review_comments()) or ():
            threads.setdefault(comment.in_reply_to_id or comment.id, []).append(comment.raw_data)
        return [(_location(comments[0]), comments) for comments in threads.values()]


def pull_state(node: Json) -> PullState:
    return PullState.MERGED if node.get("merged") else PullState(node["state"].lower())


def _has_all_checks(commit: Json, result: QueryResult, number: int) -> bool:
    contexts = dig(commit, "statusCheckRollup", "contexts")
    if contexts is None:
        errors = result.errors_at(f"p{number}", "statusCheckRollup" if commit else "commits")
        return not errors and not dig(commit, "statusCheckRollup")
    return not is_truncated(contexts) and all(contexts.get("nodes") or ())


def _requesters_of_changes(node: Json) -> list[Author]:
    """Where the branch requires no review, GitHub may give no decision. These people's write access then decides."""
    reviews = [] if node.get("reviewDecision") == "CHANGES_REQUESTED" else nodes(node.get("latestOpinionatedReviews"))
    return [Author.of(review) for review in reviews if review.get("state") == "CHANGES_REQUESTED"]


def _location(item: Json) -> str:
    return ":".join(str(part) for part in (item.get("path"), item.get("line")) if part)
