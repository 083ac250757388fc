"""Polling pull requests, fifty to a request."""

from collections.abc import Iterable, Sequence

from parallel_issues.errors import Refusal
from parallel_issues.forges.github import checks
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import Answer, in_repository, is_cut_short, nodes
from parallel_issues.forges.github.session import Session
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


def read_pulls(session: Session, trust: Trust, numbers: Iterable[int]) -> dict[int, Pull]:
    def query(batch: Sequence[int]) -> str:
        return in_repository("Poll", "".join(_PULL.replace("NUMBER", str(number)) for number in batch), _FRAGMENTS)

    batches = session.graph.batches(list(dict.fromkeys(numbers)), 50, query)
    answers = {number: answer for batch, answer in batches for number in batch}
    trust.learn(author for number, answer in answers.items() for author in _objectors(_node(session, answer, number)))
    return {number: _pull(session, trust, answer, number) for number, answer in answers.items()}


def read_standing(session: Session, number: int) -> Json:
    """Just enough to tell whether a merge has happened or is on its way."""
    fields = "id state merged mergeCommit { oid } headRefOid mergeable «mergeQueueEntry { state }»"
    answer = session.graph.ask(in_repository("Standing", f"p{number}: pullRequest(number: {number}) {{ {fields} }}"))
    return _node(session, answer, number)


def state_of(node: Json) -> PullState:
    return PullState.MERGED if node.get("merged") else PullState(node["state"].lower())


def _node(session: Session, answer: Answer, number: int) -> Json:
    if node := answer.node(f"p{number}"):
        return node
    raise Refusal(
        f"GitHub would not read pull request {session.api.address.repo}#{number} ({answer.message}). "
        "Check that it exists and that the token can read pull requests."
    )


def _pull(session: Session, trust: Trust, answer: Answer, number: int) -> Pull:
    node = _node(session, answer, number)
    commit = dig(node, "commits", "nodes", -1, "commit")
    contexts = nodes(dig(commit, "statusCheckRollup", "contexts"))
    required = {context.get("name") or context.get("context") for context in contexts if context.get("isRequired")}
    required |= set(dig(node, "baseRef", "refUpdateRule", "requiredStatusCheckContexts") or ())
    state, standing = state_of(node), node.get("mergeStateStatus")
    checked, found = dig(commit, "oid"), checks.from_rollup(contexts)
    if state is PullState.OPEN and not _is_whole(commit, answer, number):
        checked = checked or node["headRefOid"]
        found = checks.of_commit(session, checked, dig(commit, "statusCheckRollup", "state"))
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
        conflicting=node.get("mergeable") == "CONFLICTING" or standing == "DIRTY",
        behind=standing == "BEHIND",
        blocked=standing == "BLOCKED",
        needs_review=node.get("reviewDecision") == "REVIEW_REQUIRED",
        changes_requested=_is_sent_back(node) or any(map(trust.trusts, _objectors(node))),
        has_queue=bool(node.get("isMergeQueueEnabled")),
        queued=node.get("mergeQueueEntry") is not None,
        merge_commit=dig(node, "mergeCommit", "oid") if state is PullState.MERGED else None,
    )


def _is_whole(commit: Json, answer: Answer, number: int) -> bool:
    contexts = dig(commit, "statusCheckRollup", "contexts")
    if contexts is None:
        errors = answer.errors_at(f"p{number}", "statusCheckRollup" if commit else "commits")
        return not errors and not dig(commit, "statusCheckRollup")
    return not is_cut_short(contexts) and all(contexts.get("nodes") or ())


def _is_sent_back(node: Json) -> bool:
    return bool(node.get("reviewDecision") == "CHANGES_REQUESTED")


def _objectors(node: Json) -> list[Author]:
    """Whose rights decide the matter. There may be no decision at all where the branch requires no review."""
    reviews = [] if _is_sent_back(node) else nodes(node.get("latestOpinionatedReviews"))
    return [Author.of(review) for review in reviews if review.get("state") == "CHANGES_REQUESTED"]
