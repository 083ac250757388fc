"""Reading pull requests: their state, fifty to a request."""

from collections.abc import Iterable

from parallel_issues.errors import Refusal
from parallel_issues.forges.github.checks import NO_ROLLUP, CheckReader
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.discussion import SIGNS, DiscussionReader
from parallel_issues.forges.github.graphql import QueryPart, QueryResult, is_truncated, nodes
from parallel_issues.forges.github.trust import Trust
from parallel_issues.forges.github.workflows import from_rollup
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.remarks import Discussion

_FRAGMENTS = """
fragment P on PullRequest {
  number url title state isDraft merged mergeCommit { oid } baseRefName headRefOid
  mergeable «mergeStateStatus» «reviewDecision» «isMergeQueueEnabled» «mergeQueueEntry { state }»
  «baseRef { refUpdateRule { requiredStatusCheckContexts } }»
  labels(first: 100) { nodes { name } } SIGNS
}
fragment C on CheckRun {
  databaseId name status conclusion detailsUrl «title» «summary»
  «checkSuite { app { slug } workflowRun { databaseId event workflow { name databaseId } } }»
}""".replace("SIGNS", SIGNS)
_PULL = """
pNUMBER: pullRequest(number: NUMBER) { ...P commits(last: 1) { nodes { commit {
  oid
  «checkSuites(first: 100) {
    totalCount nodes { status conclusion workflowRun { databaseId event workflow { name databaseId } } }
  }»
  statusCheckRollup { state contexts(first: 100) { totalCount nodes {
    __typename
    ... on CheckRun { ...C «isRequired(pullRequestNumber: NUMBER)» }
    ... on StatusContext { context state targetUrl createdAt «description» «isRequired(pullRequestNumber: NUMBER)» }
  } } }
} } } }"""


class PullReader(CheckReader):
    def __init__(self, client: RepositoryClient) -> None:
        super().__init__(client)
        self._trust = Trust(client)
        self._discussions = DiscussionReader(client, self._trust)

    def pulls(self, numbers: Iterable[int]) -> dict[int, Pull]:
        def select(number: int) -> QueryPart:
            return QueryPart(_PULL.replace("NUMBER", str(number)), _FRAGMENTS)

        results = self._client.graphql.ask_each("Poll", list(numbers), 50, select)
        found = {number: self._node(result, number) for number, result in results.items()}
        said = self._discussions.of_polled({n: node for n, node in found.items() if pull_state(node) is PullState.OPEN})
        return {
            number: self._pull(result, number, said.get(number, Discussion())) for number, result in results.items()
        }

    def forget_discussion(self, number: int) -> None:
        self._discussions.forget(number)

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

    def _pull(self, result: QueryResult, number: int, discussion: Discussion) -> Pull:
        node = self._node(result, number)
        commit = dig(node, "commits", "nodes", -1, "commit")
        contexts = nodes(dig(commit, "statusCheckRollup", "contexts"))
        required = {context.get("name") or context.get("context") for context in contexts if context.get("isRequired")}
        required |= set(dig(node, "baseRef", "refUpdateRule", "requiredStatusCheckContexts") or ())
        state = pull_state(node)
        merge_state, decision = node.get("mergeStateStatus"), node.get("reviewDecision")
        checked = dig(commit, "oid")
        found = from_rollup(contexts, nodes(dig(commit, "checkSuites")))
        if state is PullState.OPEN and not _has_all_checks(commit, result, number):
            checked = checked or node["headRefOid"]
            is_known = commit and not result.errors_at(f"p{number}", "statusCheckRollup")
            found = self._polled_checks(checked, dig(commit, "statusCheckRollup") or (NO_ROLLUP if is_known else None))
        return Pull(
            number=number,
            url=node["url"],
            title=node.get("title") or "",
            state=state,
            head=node["headRefOid"],
            target=node["baseRefName"],
            checked=checked,
            checks=found,
            required_checks=frozenset(filter(None, required)),
            draft=bool(node.get("isDraft")),
            conflicting=node.get("mergeable") == "CONFLICTING" or merge_state == "DIRTY",
            behind=merge_state == "BEHIND",
            blocked=merge_state == "BLOCKED",
            undetermined=state is PullState.OPEN and "UNKNOWN" in (merge_state, node.get("mergeable")),
            needs_review=decision == "REVIEW_REQUIRED"
            or (decision == "CHANGES_REQUESTED" and merge_state == "BLOCKED"),
            has_queue=bool(node.get("isMergeQueueEnabled")),
            queued=node.get("mergeQueueEntry") is not None,
            merge_commit=dig(node, "mergeCommit", "oid") if state is PullState.MERGED else None,
            labels=tuple(label["name"] for label in nodes(node.get("labels"))),
            discussion=discussion,
        )


def pull_state(node: Json) -> PullState:
    return PullState.MERGED if node.get("merged") else PullState(node["state"].lower())


def _has_all_checks(commit: Json, result: QueryResult, number: int) -> bool:
    contexts = dig(commit, "statusCheckRollup", "contexts")
    refused = [error for error in result.errors_at(f"p{number}", "checkSuites") if dig(error, "type") == "FORBIDDEN"]
    if refused or is_truncated(dig(commit, "checkSuites")):
        return False
    if contexts is None:
        errors = result.errors_at(f"p{number}", "statusCheckRollup" if commit else "commits")
        return not errors and not dig(commit, "statusCheckRollup")
    return not is_truncated(contexts) and all(contexts.get("nodes") or ())
