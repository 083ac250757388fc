"""Reading issues, a hundred to a request."""

import re
from collections.abc import Iterable, Mapping, Sequence

from parallel_issues.errors import Refusal
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import PAGE, Answer, Selection, is_number, nodes
from parallel_issues.forges.github.links import PULL, Links, state_of
from parallel_issues.forges.github.lookup import Lookup
from parallel_issues.forges.github.pull_files import PullFiles
from parallel_issues.forges.github.session import Session
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.model.issue import Absence, Comment, Issue, Link, NoIssue, Ref

_LINK = "number title state «stateReason» repository { nameWithOwner }"
_LINKED = "number title state stateReason repository { nameWithOwner }"  # servers with links have reasons
_LISTS = {
    "labels": f"labels(%s) {{ {PAGE} nodes {{ name }} }}",
    "comments": f"comments(%s) {{ {PAGE} nodes {{ body isMinimized {AUTHOR} }} }}",
    "subIssues": f"«subIssues(%s) {{ {PAGE} nodes {{ {_LINKED} }} }}»",
    "blockedBy": f"«blockedBy(%s) {{ {PAGE} nodes {{ {_LINKED} }} }}»",
    "closedByPullRequestsReferences": (
        f"«closedByPullRequestsReferences(%s, includeClosedPrs: true) "
        f"{{ {PAGE} nodes {{ number state repository {{ nameWithOwner }} }} }}»"
    ),
}
_FIRST_PAGE = {"labels": 30, "comments": 100, "subIssues": 100, "blockedBy": 50, "closedByPullRequestsReferences": 10}
FRAGMENT = (
    f"fragment I on Issue {{ {_LINK} body url {AUTHOR} «milestone {{ title }}» «parent {{ {_LINKED} }}» "
    + " ".join(_LISTS[field] % f"first: {size}" for field, size in _FIRST_PAGE.items())
    + " }"
)
_MANY = 50
_ISSUE_URL = re.compile(r"/([^/]+/[^/]+)/issues/(\d+)$")


class IssueReader:
    def __init__(self, session: Session, trust: Trust, files: PullFiles, links: Links) -> None:
        self._session, self._trust, self._files, self._links = session, trust, files, links
        self._lookup: Lookup[int] = Lookup(session.graph, "Issues", 100, _select)
        self._listed: dict[int, Json] = {}
        self._asked: set[int] = set()
        self._parents: set[int] = set()

    def learn_on_the_way(self) -> None:
        """Let the next query bring what it takes to make sense of any issue."""
        self._session.learn_on_the_way()
        self._trust.learn_on_the_way()

    def keep(self, listed: Mapping[int, Json]) -> None:
        """Issues that another query read with FRAGMENT. Each serves one `read`."""
        self._listed = dict(listed)

    def read(self, numbers: Iterable[int]) -> dict[int, Issue | NoIssue]:
        session, wanted = self._session, list(dict.fromkeys(numbers))
        self._asked.update(wanted)
        found = self._fetch(list(filter(is_number, wanted)))
        results: dict[int, Issue | NoIssue] = {
            number: absent for number, node in found.items() if (absent := _no_issue(session, number, node))
        }
        issues = {number: node for number, node in found.items() if number not in results}
        live = [node for node in issues.values() if node["state"] == "OPEN"]
        self._expect_relatives(live)
        self._expect_needs(live)
        self._complete(issues)
        self._prepare_for_early_ones()

        # Some look-ups take a request each. A large run gets few of them, so that its cost stays flat.
        spare = 20 if len(self._asked) < _MANY else 1 if len(wanted) >= _MANY else 0
        speakers = [Author.of(comment) for node in live for comment in _comments(node)]
        self._trust.learn(speakers, map(Author.of, live), spare)
        results |= {number: _issue(session, self._trust, node) for number, node in issues.items()}
        unexplained = [number for number in wanted if number not in results and is_number(number)]
        results |= {number: _trace(session, number) for number in unexplained[:spare]}
        return {number: results.get(number) or NoIssue(number, Absence.MISSING) for number in wanted}

    def _fetch(self, numbers: Sequence[int]) -> dict[int, Json]:
        self.learn_on_the_way()
        found = {number: self._listed.pop(number) for number in numbers if number in self._listed}
        for number, answer in self._lookup.read([number for number in numbers if number not in found]).items():
            if node := answer.node(f"i{number}"):
                found[number] = node
            elif _is_withheld(answer, f"i{number}"):
                issue = f"{self._session.repository.name}#{number}"
                raise Refusal(f"GitHub would not read {issue} ({answer.message}). Let the token read issues.")
        return found

    def _complete(self, issues: Mapping[int, Json]) -> None:
        """Every list to its end, but for a closed issue's comments, which no agent gets."""
        lists = [
            (number, field, node.get(field))
            for number, node in issues.items()
            for field in _LISTS
            if field != "comments" or node["state"] == "OPEN"
        ]
        self._session.graph.complete("issue", lists, _LISTS)

    def _expect_relatives(self, issues: Sequence[Json]) -> None:
        def unasked(relatives: Iterable[Json]) -> list[int]:
            refs = (_link(self._session, node).ref for node in relatives if node)
            return [ref.number for ref in refs if not ref.repo and ref.number not in self._asked]

        # An issue that we reached from below is read for its text, and its other children are not wanted.
        from_above = [node for node in issues if node["number"] not in self._parents]
        parents = unasked(node.get("parent") for node in issues)
        self._parents.update(parents)
        self._lookup.expect([*parents, *unasked(each for node in from_above for each in nodes(node.get("subIssues")))])

    def _expect_needs(self, issues: Sequence[Json]) -> None:
        """The files of their pull requests, and the state of whatever their text mentions."""
        self._files.expect(pull for node in issues for pull in _open_pulls(self._session, node))
        comments = [each for node in issues for each in _comments(node) if self._trust.trusts(Author.of(each))]
        refs = (ref for item in (*issues, *comments) for ref in self._links.mentioned_in(item.get("body") or ""))
        self._links.expect(ref for ref in refs if ref.repo or ref.number not in self._asked)

    def _prepare_for_early_ones(self) -> None:
        """Relatives that have come ahead of their turn share the request for write access, if there is one."""
        arrived = (answer.node(f"i{number}") for number, answer in self._lookup.early.items())
        live = [node for node in arrived if dig(node, "state") == "OPEN"]
        self._expect_needs(live)
        self._trust.expect(Author.of(item) for node in live for item in (node, *_comments(node)))


def _select(numbers: Sequence[int]) -> Selection:
    fields = (f"i{n}: issueOrPullRequest(number: {n}) {{ __typename ...I {PULL} }}" for n in numbers)
    return Selection(" ".join(fields), FRAGMENT)


def _is_withheld(answer: Answer, alias: str) -> bool:
    return any(
        dig(error, "type") != "NOT_FOUND" and "could not resolve" not in str(dig(error, "message")).lower()
        for error in answer.errors_at(alias)
    )


def _no_issue(session: Session, number: int, node: Json) -> NoIssue | None:
    if node["__typename"] == "PullRequest":
        return NoIssue(number, Absence.PULL_REQUEST, node.get("title") or "", state_of(node))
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
    return NoIssue(number, Absence.TRANSFERRED, reply.body.get("title") or "", state_of(reply.body), moved_to)


def _issue(session: Session, trust: Trust, node: Json) -> Issue:
    author = Author.of(node)
    return Issue(
        number=node["number"],
        title=node["title"],
        body=node.get("body") or "",
        state=state_of(node),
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
    return Link(Ref(node["number"], None if session.is_ours(repo) else repo), state_of(node), node.get("title") or "")
