"""Polling pull requests, fifty to a request."""

from collections.abc import Iterable, Sequence

from parallel_issues.errors import Refusal
from parallel_issues.forges.github import checks
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import QueryResult, in_repository, is_truncated, nodes
from parallel_issues.forges.github.responses import Json, dig
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.model.forge import Pull, PullState

_FRAGMENTS = """
fragment P on PullRequest {
  number url state isDraft merged mergeCommit { oid } baseRefName headRefOid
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


def read_pulls(client: RepositoryClient, trust: Trust, numbers: Iterable[int]) -> dict[int, Pull]:
    def query(batch: Sequence[int]) -> str:
        return in_repository("Poll", "".join(_PULL.replace("NUMBER", str(number)) for number in batch), _FRAGMENTS)

    batches = client.graphql.batches(list(dict.fromkeys(numbers)), 50, query)
    results = {number: result for batch, result in batches for number in batch}
    found = [_node(client, result, number) for number, result in results.items()]
    trust.learn(author for node in found for author in _requesters_of_changes(node))
    return {number: _pull(client, trust, result, number) for number, result in results.items()}


def read_merge_status(client: RepositoryClient, number: int) -> Json:
    """Just enough to tell whether a merge has happened or is on its way."""
    fields = "id state merged mergeCommit { oid } headRefOid mergeable «mergeQueueEntry { state }»"
    result = client.graphql.ask(in_repository("Standing", f"p{number}: pullRequest(number: {number}) {{ {fields} }}"))
    return _node(client, result, number)


def pull_state(node: Json) -> PullState:
    return PullState.MERGED if node.get("merged") else PullState(node["state"].lower())


def _node(client: RepositoryClient, result: QueryResult, number: int) -> Json:
    if node := result.node(f"p{number}"):
        return node
    raise Refusal(
        f"GitHub would not read pull request {client.api.address.repo}#{number} ({result.message}). "
        "Check that it exists and that the token can read pull requests."
    )


def _pull(client: RepositoryClient, trust: Trust, result: QueryResult, number: int) -> Pull:
    node = _node(client, result, number)
    commit = dig(node, "commits", "nodes", -1, "commit")
    contexts = nodes(dig(commit, "statusCheckRollup", "contexts"))
    required = {context.get("name") or context.get("context") for context in contexts if context.get("isRequired")}
    required |= set(dig(node, "baseRef", "refUpdateRule", "requiredStatusCheckContexts") or ())
    state = pull_state(node)
    merge_state = node.get("mergeStateStatus")
    checked = dig(commit, "oid")
    found = checks.from_rollup(contexts)
    if state is PullState.OPEN and not _has_all_checks(commit, result, number):
        checked = checked or node["headRefOid"]
        found = checks.of_commit(client, checked, dig(commit, "statusCheckRollup", "state"))
    return Pull(
        number=number,
        url=node["url"],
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
        needs_review=node.get("reviewDecision") == "REVIEW_REQUIRED",
        changes_requested=_changes_requested(node) or any(map(trust.trusts, _requesters_of_changes(node))),
        has_queue=bool(node.get("isMergeQueueEnabled")),
        queued=node.get("mergeQueueEntry") is not None,
        merge_commit=dig(node, "mergeCommit", "oid") if state is PullState.MERGED else None,
    )


def _has_all_checks(commit: Json, result: QueryResult, number: int) -> bool:
    contexts = dig(commit, "statusCheckRollup", "contexts")
    if contexts is None:
        errors = result.errors_at(f"p{number}", "statusCheckRollup" if commit else "commits")
        return not errors and not dig(commit, "statusCheckRollup")
    return not is_truncated(contexts) and all(contexts.get("nodes") or ())


def _changes_requested(node: Json) -> bool:
    return bool(node.get("reviewDecision") == "CHANGES_REQUESTED")


def _requesters_of_changes(node: Json) -> list[Author]:
    """Where the branch requires no review, GitHub may give no decision. These people's write access then decides."""
    reviews = [] if _changes_requested(node) else nodes(node.get("latestOpinionatedReviews"))
    return [Author.of(review) for review in reviews if review.get("state") == "CHANGES_REQUESTED"]
