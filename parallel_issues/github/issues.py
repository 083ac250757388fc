"""Reading issues, a hundred to a request."""

import json
import re
from collections.abc import Iterable, Sequence

from parallel_issues.errors import Refusal
from parallel_issues.github.api import Json, dig
from parallel_issues.github.graph import LARGEST_NUMBER, PAGE, Answer, in_repository, nodes
from parallel_issues.github.session import Session
from parallel_issues.github.trust import Author, Trust
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, Link, NoIssue, Ref

_LINK = "number title state «stateReason» repository { nameWithOwner }"
_AUTHOR = "author { __typename login } authorAssociation"
_PULL = "... on PullRequest { title pullState: state }"  # the two `state` fields have different types
_LINKED = "number title state stateReason repository { nameWithOwner }"  # servers with links have reasons
_LISTS = {
    "labels": f"labels(%s) {{ {PAGE} nodes {{ name }} }}",
    "comments": f"comments(%s) {{ {PAGE} nodes {{ body isMinimized {_AUTHOR} }} }}",
    "subIssues": f"«subIssues(%s) {{ {PAGE} nodes {{ {_LINKED} }} }}»",
    "blockedBy": f"«blockedBy(%s) {{ {PAGE} nodes {{ {_LINKED} }} }}»",
    "closedByPullRequestsReferences": (
        f"«closedByPullRequestsReferences(%s, includeClosedPrs: true) "
        f"{{ {PAGE} nodes {{ number state repository {{ nameWithOwner }} }} }}»"
    ),
}
_FIRST_PAGE = {"labels": 30, "comments": 100, "subIssues": 100, "blockedBy": 50, "closedByPullRequestsReferences": 10}
_FRAGMENT = (
    f"fragment I on Issue {{ {_LINK} body url {_AUTHOR} «milestone {{ title }}» «parent {{ {_LINKED} }}» "
    + " ".join(_LISTS[field] % f"first: {size}" for field, size in _FIRST_PAGE.items())
    + " }"
)
_ISSUE_URL = re.compile(r"/([^/]+/[^/]+)/issues/(\d+)$")


def read_issues(session: Session, trust: Trust, numbers: Iterable[int]) -> dict[int, Issue | NoIssue]:
    wanted = list(dict.fromkeys(numbers))
    found = _fetch(session, [number for number in wanted if 0 < number <= LARGEST_NUMBER])
    results: dict[int, Issue | NoIssue] = {
        number: absent for number, node in found.items() if (absent := _no_issue(session, number, node))
    }
    issues = {number: node for number, node in found.items() if number not in results}
    lists = [(number, field, node.get(field)) for number, node in issues.items() for field in _LISTS]
    session.graph.complete("issue", lists, _LISTS)

    # Some look-ups take a request each. A large batch gets few of them, so that its cost stays flat.
    spare = 20 if len(wanted) < 50 else 1
    live = [node for node in issues.values() if node["state"] == "OPEN"]
    speakers = [Author.of(comment) for node in live for comment in _comments(node)]
    trust.learn(speakers, map(Author.of, live), spare)
    results |= {number: _issue(session, trust, node) for number, node in issues.items()}
    unexplained = [number for number in wanted if number not in results and 0 < number <= LARGEST_NUMBER]
    results |= {number: _trace(session, number) for number in unexplained[:spare]}
    return {number: results.get(number) or NoIssue(number, Absence.MISSING) for number in wanted}


def read_links(session: Session, refs: Iterable[Ref]) -> dict[Ref, Link]:
    def query(batch: Sequence[Ref]) -> str:
        parts = []
        for index, ref in enumerate(batch):
            owner, _, name = (ref.repo or session.repository.name).partition("/")
            parts.append(
                f"r{index}: repository(owner: {json.dumps(owner)}, name: {json.dumps(name)}) {{ issueOrPullRequest"
                f"(number: {ref.number}) {{ __typename ... on Issue {{ title state «stateReason» }} {_PULL} }} }}"
            )
        return f"query Links {{ {' '.join(parts)} }}"

    wanted = [ref for ref in dict.fromkeys(refs) if 0 < ref.number <= LARGEST_NUMBER]
    return {
        ref: Link(ref, _state(node), node.get("title") or "")
        for batch, answer in session.graph.batches(wanted, 100, query)
        for index, ref in enumerate(batch)
        if (node := dig(answer.data, f"r{index}", "issueOrPullRequest"))
    }


def _fetch(session: Session, numbers: Sequence[int]) -> dict[int, Json]:
    def query(batch: Sequence[int]) -> str:
        fields = (f"i{n}: issueOrPullRequest(number: {n}) {{ __typename ...I {_PULL} }}" for n in batch)
        return in_repository("Issues", " ".join(fields), _FRAGMENT)

    name = session.repository.name  # which also learns the fields that this server lacks
    found = {}
    for batch, answer in session.graph.batches(numbers, 100, query):
        for number in batch:
            if node := answer.node(f"i{number}"):
                found[number] = node
            elif _is_withheld(answer, f"i{number}"):
                raise Refusal(f"GitHub would not read {name}#{number} ({answer.message}). Let the token read issues.")
    return found


def _is_withheld(answer: Answer, alias: str) -> bool:
    return any(
        dig(error, "type") != "NOT_FOUND" and "could not resolve" not in str(dig(error, "message")).lower()
        for error in answer.errors_at(alias)
    )


def _no_issue(session: Session, number: int, node: Json) -> NoIssue | None:
    if node["__typename"] == "PullRequest":
        return NoIssue(number, Absence.PULL_REQUEST, node.get("title") or "", _state(node))
    link = _link(session, node)
    return None if link.ref == Ref(number) else NoIssue(number, Absence.TRANSFERRED, link.title, link.state, link.ref)


def _trace(session: Session, number: int) -> NoIssue:
    """GraphQL knows nothing of an issue that has left. REST redirects to it, and PyGithub follows without a word."""
    reply = session.api.get(f"{session.root}/issues/{number}")
    if reply.status == 301:
        return NoIssue(number, Absence.TRANSFERRED)
    home = _ISSUE_URL.search(dig(reply.body, "url") or dig(reply.body, "html_url") or "") if reply.ok else None
    if home is None or (session.is_ours(home[1]) and int(home[2]) == number):
        return NoIssue(number, Absence.MISSING)
    moved_to = Ref(int(home[2]), None if session.is_ours(home[1]) else home[1])
    return NoIssue(number, Absence.TRANSFERRED, reply.body.get("title") or "", _state(reply.body), moved_to)


def _issue(session: Session, trust: Trust, node: Json) -> Issue:
    author = Author.of(node)
    return Issue(
        number=node["number"],
        title=node["title"],
        body=node.get("body") or "",
        state=_state(node),
        labels=tuple(label["name"] for label in nodes(node.get("labels"))),
        comments=tuple(
            Comment(Author.of(comment).login, comment.get("body") or "", trust.trusts(Author.of(comment)))
            for comment in _comments(node)
        ),
        parent=_link(session, node["parent"]) if node.get("parent") else None,
        sub_issues=tuple(_link(session, child) for child in nodes(node.get("subIssues"))),
        blocked_by=tuple(_link(session, blocker) for blocker in nodes(node.get("blockedBy"))),
        open_pulls=tuple(
            pull["number"]
            for pull in nodes(node.get("closedByPullRequestsReferences"))
            if pull["state"] == "OPEN" and _link(session, pull).ref.repo is None
        ),
        milestone=dig(node, "milestone", "title"),
        author=author.login,
        trusted=trust.trusts(author),
        url=node.get("url"),
    )


def _comments(node: Json) -> list[Json]:
    return [comment for comment in nodes(node.get("comments")) if not comment.get("isMinimized")]


def _link(session: Session, node: Json) -> Link:
    repo = dig(node, "repository", "nameWithOwner")
    return Link(Ref(node["number"], None if session.is_ours(repo) else repo), _state(node), node.get("title") or "")


def _state(node: Json) -> IssueState:
    if state := node.get("pullState"):
        return {"OPEN": IssueState.OPEN, "MERGED": IssueState.COMPLETED}.get(state, IssueState.DROPPED)
    if str(node.get("state")).upper() != "CLOSED":
        return IssueState.OPEN
    reason = str(node.get("stateReason") or node.get("state_reason")).upper()
    return IssueState.DROPPED if reason in ("NOT_PLANNED", "DUPLICATE") else IssueState.COMPLETED
