"""Reading issues, a hundred to a request."""

import json
import re
from collections.abc import Iterable, Sequence

from parallel_issues.errors import Refusal
from parallel_issues.github.api import Json, dig
from parallel_issues.github.graph import LARGEST_NUMBER, PAGE, Answer, Rider, in_repository, nodes
from parallel_issues.github.pull_files import PullFiles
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
_MANY = 50
_ISSUE_URL = re.compile(r"/([^/]+/[^/]+)/issues/(\d+)$")


class IssueReader:
    def __init__(self, session: Session, trust: Trust, files: PullFiles) -> None:
        self._session, self._trust, self._files = session, trust, files
        self._asked: set[int] = set()
        self._early: dict[int, Json] = {}  # parents that came along with another query

    def read(self, numbers: Iterable[int]) -> dict[int, Issue | NoIssue]:
        session, wanted = self._session, list(dict.fromkeys(numbers))
        self._asked.update(wanted)
        found = {number: self._early.pop(number) for number in wanted if number in self._early}
        found |= self._fetch([number for number in wanted if 0 < number <= LARGEST_NUMBER and number not in found])
        results: dict[int, Issue | NoIssue] = {
            number: absent for number, node in found.items() if (absent := _no_issue(session, number, node))
        }
        issues = {number: node for number, node in found.items() if number not in results}
        lists = [(number, field, node.get(field)) for number, node in issues.items() for field in _LISTS]
        session.graph.complete("issue", lists, _LISTS)

        live = [node for node in issues.values() if node["state"] == "OPEN"]
        self._look_ahead(live)
        # Some look-ups take a request each. A large run gets few of them, so that its cost stays flat.
        spare = 20 if len(self._asked) < _MANY else 1 if len(wanted) >= _MANY else 0
        speakers = [Author.of(comment) for node in live for comment in _comments(node)]
        self._trust.learn(speakers, map(Author.of, live), spare)
        results |= {number: _issue(session, self._trust, node) for number, node in issues.items()}
        unexplained = [number for number in wanted if number not in results and 0 < number <= LARGEST_NUMBER]
        results |= {number: _trace(session, number) for number in unexplained[:spare]}
        return {number: results.get(number) or NoIssue(number, Absence.MISSING) for number in wanted}

    def _fetch(self, numbers: Sequence[int]) -> dict[int, Json]:
        session, found = self._session, {}
        session.graph.riders.pop("parents", None)
        session.learn_on_the_way()
        for batch, answer in session.graph.batches(numbers, 100, _query):
            for number in batch:
                if node := answer.node(f"i{number}"):
                    found[number] = node
                elif _is_withheld(answer, f"i{number}"):
                    issue = f"{session.repository.name}#{number}"
                    raise Refusal(f"GitHub would not read {issue} ({answer.message}). Let the token read issues.")
        return found

    def _look_ahead(self, issues: Sequence[Json]) -> None:
        """Their parents and the files of their pull requests are likely to be asked for next."""
        self._files.expect(pull for node in issues for pull in _open_pulls(self._session, node))
        refs = dict.fromkeys(_link(self._session, node["parent"]).ref for node in issues if node.get("parent"))
        parents = [ref.number for ref in refs if not ref.repo and ref.number not in self._asked][:_MANY]

        def take(answer: Answer) -> None:
            self._early |= {number: node for number in parents if (node := answer.node(f"i{number}"))}

        if parents:
            self._session.graph.riders["parents"] = Rider(_selection(parents), take, _FRAGMENT)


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


def _query(numbers: Sequence[int]) -> str:
    return in_repository("Issues", _selection(numbers), _FRAGMENT)


def _selection(numbers: Sequence[int]) -> str:
    return " ".join(f"i{n}: issueOrPullRequest(number: {n}) {{ __typename ...I {_PULL} }}" for n in numbers)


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
        open_pulls=_open_pulls(session, node),
        milestone=dig(node, "milestone", "title"),
        author=author.login,
        trusted=trust.trusts(author),
        url=node.get("url"),
    )


def _open_pulls(session: Session, node: Json) -> tuple[int, ...]:
    pulls = nodes(node.get("closedByPullRequestsReferences"))
    return tuple(pull["number"] for pull in pulls if pull["state"] == "OPEN" and not _link(session, pull).ref.repo)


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
