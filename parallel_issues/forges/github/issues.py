"""Reading issues, a hundred to a request."""

import re
from collections.abc import Iterable, Mapping, Sequence

from github import GithubException

from parallel_issues.errors import Refusal
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import PAGE, Lookup, QueryPart, QueryResult, is_number, nodes
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, Link, NoIssue, Ref

PULL = "... on PullRequest { title pullState: state }"  # the two `state` fields have different types
_LINK = "number title state «stateReason» repository { nameWithOwner }"
_LINKED = "number title state stateReason repository { nameWithOwner }"  # any server with links has stateReason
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
_MENTION = re.compile(
    r"(?:(?<![\w.-])([\w.-]{1,100}/[\w.-]{1,100})(?:#|/issues/|/pull/)|#|\bGH-)([0-9]{1,10})\b", re.IGNORECASE
)
_ISSUE_URL = re.compile(r"/([^/]+/[^/]+)/issues/(\d+)$")


class IssueReader:
    def __init__(self, client: RepositoryClient, trust: Trust, files: Lookup[int], links: Lookup[Ref]) -> None:
        self._client, self._trust, self._files, self._links = client, trust, files, links
        self._lookup = Lookup(client.graphql, "Issues", 100, _select)
        self.listed: dict[int, Json] = {}  # issues that another query read with FRAGMENT; each serves one `read`
        self._asked: set[int] = set()
        self._parents: set[int] = set()

    def prefetch_context(self) -> None:
        """Add the repository's facts and collaborators to the next query, as reading any issue needs them."""
        self._client.prefetch_facts()
        self._trust.prefetch_collaborators()

    def read(self, numbers: Iterable[int]) -> dict[int, Issue | NoIssue]:
        client, wanted = self._client, list(dict.fromkeys(numbers))
        self._asked.update(wanted)
        found = self._fetch(list(filter(is_number, wanted)))
        results: dict[int, Issue | NoIssue] = {
            number: absent for number, node in found.items() if (absent := _no_issue(client, number, node))
        }
        issues = {number: node for number, node in found.items() if number not in results}
        still_open = [node for node in issues.values() if node["state"] == "OPEN"]
        self._expect_relatives(still_open)
        self._expect_references(still_open)
        self._read_long_lists(issues)
        self._expect_for_prefetched()

        spare = self._spare_requests(len(wanted))
        commenters = [Author.of(comment) for node in still_open for comment in _comments(node)]
        self._trust.learn(commenters, map(Author.of, still_open), spare)
        results |= {number: _issue(client, self._trust, node) for number, node in issues.items()}
        unexplained = [number for number in wanted if number not in results and is_number(number)]
        results |= {number: _look_for_transfer(client, number) for number in unexplained[:spare]}
        return {number: results.get(number) or NoIssue(number, Absence.MISSING) for number in wanted}

    def _spare_requests(self, reading_now: int) -> int:
        """For look-ups that take a request each. A large run gets few, so that its cost does not grow with it."""
        if len(self._asked) < _MANY:
            return 20
        return 1 if reading_now >= _MANY else 0

    def _fetch(self, numbers: Sequence[int]) -> dict[int, Json]:
        self.prefetch_context()
        found = {number: self.listed.pop(number) for number in numbers if number in self.listed}
        for number, result in self._lookup.read([number for number in numbers if number not in found]).items():
            if node := result.node(f"i{number}"):
                found[number] = node
            elif _is_forbidden(result, f"i{number}"):
                issue = f"{self._client.repository.name}#{number}"
                raise Refusal(f"GitHub would not read {issue} ({result.message}). Let the token read issues.")
        return found

    def _read_long_lists(self, issues: Mapping[int, Json]) -> None:
        """Read every list to its end, but for a closed issue's comments, which no agent gets."""
        lists = [
            (number, field, node.get(field))
            for number, node in issues.items()
            for field in _LISTS
            if field != "comments" or node["state"] == "OPEN"
        ]
        self._client.graphql.read_remaining_pages("issue", lists, _LISTS)

    def _expect_relatives(self, issues: Sequence[Json]) -> None:
        def unasked(relatives: Iterable[Json]) -> list[int]:
            refs = (_link(self._client, node).ref for node in relatives if node)
            return [ref.number for ref in refs if not ref.repo and ref.number not in self._asked]

        # An issue that was reached as a parent is read only for its text. Its other children are not wanted.
        from_above = [node for node in issues if node["number"] not in self._parents]
        parents = unasked(node.get("parent") for node in issues)
        self._parents.update(parents)
        self._lookup.expect([*parents, *unasked(each for node in from_above for each in nodes(node.get("subIssues")))])

    def _expect_references(self, issues: Sequence[Json]) -> None:
        """Prefetch the files of their pull requests, and the state of whatever their text mentions."""
        self._files.expect(pull for node in issues for pull in _open_pulls(self._client, node))
        comments = [each for node in issues for each in _comments(node) if self._trust.trusts(Author.of(each))]
        refs = (ref for item in (*issues, *comments) for ref in _mentioned(self._client, item.get("body") or ""))
        self._links.expect(ref for ref in refs if ref.repo or ref.number not in self._asked)

    def _expect_for_prefetched(self) -> None:
        """Let the next requests also cover what prefetched parents and sub-issues will need."""
        arrived = (result.node(f"i{number}") for number, result in self._lookup.prefetched.items())
        still_open = [node for node in arrived if dig(node, "state") == "OPEN"]
        self._expect_references(still_open)
        self._trust.expect(Author.of(item) for node in still_open for item in (node, *_comments(node)))


def issue_state(node: Json) -> IssueState:
    """Of an issue from GraphQL or from REST, or of a pull request that was selected with PULL."""
    if state := node.get("pullState"):
        return {"OPEN": IssueState.OPEN, "MERGED": IssueState.COMPLETED}.get(state, IssueState.DROPPED)
    if str(node.get("state")).upper() != "CLOSED":
        return IssueState.OPEN
    reason = str(node.get("stateReason") or node.get("state_reason")).upper()
    return IssueState.DROPPED if reason in ("NOT_PLANNED", "DUPLICATE") else IssueState.COMPLETED


def _select(number: int) -> QueryPart:
    return QueryPart(f"i{number}: issueOrPullRequest(number: {number}) {{ __typename ...I {PULL} }}", FRAGMENT)


def _mentioned(client: RepositoryClient, text: str) -> list[Ref]:
    """A rough guess at what the text may wait for. Whatever it misses is asked for later."""
    found = _MENTION.findall(text.lower())
    return [_ref(client, int(number), repo or None) for repo, number in found if is_number(int(number))]


def _is_forbidden(result: QueryResult, alias: str) -> bool:
    return any(
        dig(error, "type") != "NOT_FOUND" and "could not resolve" not in str(dig(error, "message")).lower()
        for error in result.errors_at(alias)
    )


def _no_issue(client: RepositoryClient, number: int, node: Json) -> NoIssue | None:
    if node["__typename"] == "PullRequest":
        return NoIssue(number, Absence.PULL_REQUEST, node.get("title") or "", issue_state(node))
    link = _link(client, node)
    return None if link.ref == Ref(number) else NoIssue(number, Absence.TRANSFERRED, link.title, link.state, link.ref)


def _look_for_transfer(client: RepositoryClient, number: int) -> NoIssue:
    """GraphQL knows nothing of a transferred issue. REST redirects to it, and PyGithub follows silently."""
    try:
        issue = client.rest.get_issue(number).complete()
    except GithubException as error:
        return NoIssue(number, Absence.TRANSFERRED if error.status == 301 else Absence.MISSING)
    home = _ISSUE_URL.search(issue.url)
    if home is None or (moved_to := _ref(client, int(home[2]), home[1])) == Ref(number):
        return NoIssue(number, Absence.MISSING)
    return NoIssue(number, Absence.TRANSFERRED, issue.title or "", issue_state(issue.raw_data), moved_to)


def _issue(client: RepositoryClient, trust: Trust, node: Json) -> Issue:
    author = Author.of(node)
    return Issue(
        number=node["number"],
        title=node["title"],
        body=node.get("body") or "",
        state=issue_state(node),
        labels=tuple(label["name"] for label in nodes(node.get("labels"))),
        comments=tuple(
            Comment(Author.of(comment).login, comment.get("body") or "", trust.trusts(Author.of(comment)))
            for comment in _comments(node)
        ),
        parent=_link(client, node["parent"]) if node.get("parent") else None,
        sub_issues=tuple(_link(client, child) for child in nodes(node.get("subIssues"))),
        blocked_by=tuple(_link(client, blocker) for blocker in nodes(node.get("blockedBy"))),
        open_pulls=_open_pulls(client, node),
        milestone=dig(node, "milestone", "title"),
        author=author.login,
        trusted=trust.trusts(author),
        url=node.get("url"),
    )


def _open_pulls(client: RepositoryClient, node: Json) -> tuple[int, ...]:
    pulls = nodes(node.get("closedByPullRequestsReferences"))
    return tuple(pull["number"] for pull in pulls if pull["state"] == "OPEN" and not _link(client, pull).ref.repo)


def _comments(node: Json) -> list[Json]:
    return [comment for comment in nodes(node.get("comments")) if not comment.get("isMinimized")]


def _link(client: RepositoryClient, node: Json) -> Link:
    ref = _ref(client, node["number"], dig(node, "repository", "nameWithOwner"))
    return Link(ref, issue_state(node), node.get("title") or "")


def _ref(client: RepositoryClient, number: int, repo: str | None) -> Ref:
    return Ref(number, None if client.is_ours(repo) else repo)
