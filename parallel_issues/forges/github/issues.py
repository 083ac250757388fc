"""Reading issues, a hundred to a request, with the links and the pull requests' files that they lead to."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from github import GithubException

from parallel_issues.errors import Refusal
from parallel_issues.forges.github import graphql
from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import PAGE, Lookup, QueryPart, QueryResult, is_number, nodes
from parallel_issues.forges.github.trust import AUTHOR, Author, Trust
from parallel_issues.forges.json_path import Json, dig
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, IssueStatus, Link, NoIssue, Ref

_PULL = "... on PullRequest { title pullState: state }"  # the two `state` fields have different types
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
_ASSIGNEES = "«assignees(first: 10) { nodes { login } }»"  # GitHub allows no more
FRAGMENT = (
    f"fragment I on Issue {{ {_LINK} body url {AUTHOR} «milestone {{ title }}» «parent {{ {_LINKED} }}» "
    + _ASSIGNEES
    + " "
    + " ".join(_LISTS[field] % f"first: {size}" for field, size in _FIRST_PAGE.items())
    + " }"
)
_STATUS = "fragment S on Issue {{ state {} {} {} }}".format(
    _ASSIGNEES, _LISTS["labels"] % "first: 100", _LISTS["closedByPullRequestsReferences"] % "first: 100"
)
_FILES = f"files(%s) {{ {PAGE} nodes {{ path «changeType» }} }}"
_STATE = f"fragment L on IssueOrPullRequest {{ __typename ... on Issue {{ title state «stateReason» }} {_PULL} }}"
_MANY = 50
_MENTION = re.compile(
    r"(?:(?<![\w.-])([\w.-]{1,100}/[\w.-]{1,100})(?:#|/issues/|/pull/)|#|\bGH-)([0-9]{1,10})\b", re.IGNORECASE
)
_ISSUE_URL = re.compile(r"/([^/]+/[^/]+)/issues/(\d+)$")


class IssueReader:
    def __init__(self, client: RepositoryClient) -> None:
        self._client, self._api = client, client.api
        self._trust = Trust(client)
        self._files = Lookup(client.graphql, "Files", 50, _select_files)
        self._links = Lookup(client.graphql, "Links", 250, _select_link)
        self._lookup = Lookup(client.graphql, "Issues", 100, _select)
        self._listed: dict[int, Json] = {}  # issues that another query read with FRAGMENT; each is used once
        self._asked: set[int] = set()
        self._parents: set[int] = set()

    def _prefetch_context(self) -> None:
        """Add the repository's facts and collaborators to the next query, as reading any issue needs them."""
        self._client.prefetch_facts()
        self._trust.prefetch_collaborators()

    def issues(self, numbers: Iterable[int]) -> dict[int, Issue | NoIssue]:
        wanted = list(dict.fromkeys(numbers))
        self._asked.update(wanted)
        found = self._fetch(list(filter(is_number, wanted)))
        results: dict[int, Issue | NoIssue] = {
            number: absent for number, node in found.items() if (absent := self._no_issue(number, node))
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
        results |= {number: self._issue(node) for number, node in issues.items()}
        unexplained = [number for number in wanted if number not in results and is_number(number)]
        results |= {number: self._look_for_transfer(number) for number in unexplained[:spare]}
        return {number: results.get(number) or NoIssue(number, Absence.MISSING) for number in wanted}

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        keys = {ref: Ref(ref.number, ref.repo and ref.repo.lower()) for ref in refs if is_number(ref.number)}
        results = self._links.read(list(keys.values()))
        found = {ref: dig(results[key].data, _alias(key), "issueOrPullRequest") for ref, key in keys.items()}
        return {ref: Link(ref, _issue_state(node), node.get("title") or "") for ref, node in found.items() if node}

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]:
        results = self._files.read(list(numbers), optional=True)
        found = {number: dig(result.node(f"p{number}"), "files") for number, result in results.items()}
        lists = [(number, "files", files) for number, files in found.items() if not _may_rename(files)]
        self._client.graphql.read_remaining_pages("pullRequest", lists, {"files": _FILES})
        return {number: self._paths(number, files) for number, files in found.items()}

    def _spare_requests(self, reading_now: int) -> int:
        """For look-ups that take a request each. A large run gets few, so that its cost does not grow with it."""
        if len(self._asked) < _MANY:
            return 20
        return 1 if reading_now >= _MANY else 0

    def _fetch(self, numbers: Sequence[int]) -> dict[int, Json]:
        self._prefetch_context()
        found = {number: self._listed.pop(number) for number in numbers if number in self._listed}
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
            refs = (self._link_to(node).ref for node in relatives if node)
            return [ref.number for ref in refs if not ref.repo and ref.number not in self._asked]

        # An issue that was reached as a parent is read only for its text. Its other children are not wanted.
        from_above = [node for node in issues if node["number"] not in self._parents]
        parents = unasked(node.get("parent") for node in issues)
        self._parents.update(parents)
        self._lookup.expect([*parents, *unasked(each for node in from_above for each in nodes(node.get("subIssues")))])

    def _expect_references(self, issues: Sequence[Json]) -> None:
        """Prefetch the files of their pull requests, and the state of whatever their text mentions."""
        self._files.expect(pull for node in issues for pull in _pulls(self._client, node, "OPEN"))
        comments = [each for node in issues for each in _comments(node) if self._trust.trusts(Author.of(each))]
        refs = (ref for item in (*issues, *comments) for ref in self._mentioned(item.get("body") or ""))
        self._links.expect(ref for ref in refs if ref.repo or ref.number not in self._asked)

    def _expect_for_prefetched(self) -> None:
        """Let the next requests also cover what prefetched parents and sub-issues will need."""
        arrived = (result.node(f"i{number}") for number, result in self._lookup.prefetched.items())
        still_open = [node for node in arrived if dig(node, "state") == "OPEN"]
        self._expect_references(still_open)
        self._trust.expect(Author.of(item) for node in still_open for item in (node, *_comments(node)))

    def _paths(self, number: int, files: Json) -> tuple[str, ...]:
        if nodes(files) and not _may_rename(files) and not graphql.is_truncated(files):
            return tuple(file["path"] for file in nodes(files))
        with self._api.trying_to(f"list the files of #{number}"):
            listed = self._client.rest.get_pull(number).get_files()
            return tuple(name for file in listed for name in (file.filename, file.previous_filename) if name)

    def _mentioned(self, text: str) -> list[Ref]:
        """A rough guess at what the text may wait for. Whatever it misses is asked for later."""
        found = _MENTION.findall(text.lower())
        return [self._ref(int(number), repo or None) for repo, number in found if is_number(int(number))]

    def _no_issue(self, number: int, node: Json) -> NoIssue | None:
        if node["__typename"] == "PullRequest":
            return NoIssue(number, Absence.PULL_REQUEST, node.get("title") or "", _issue_state(node))
        link = self._link_to(node)
        moved = link.ref != Ref(number)
        return NoIssue(number, Absence.TRANSFERRED, link.title, link.state, link.ref) if moved else None

    def _look_for_transfer(self, number: int) -> NoIssue:
        """GraphQL knows nothing of a transferred issue. REST redirects to it, and PyGithub follows silently."""
        try:
            issue = self._client.rest.get_issue(number).complete()
        except GithubException as error:
            return NoIssue(number, Absence.TRANSFERRED if error.status == 301 else Absence.MISSING)
        home = _ISSUE_URL.search(issue.url)
        if home is None or (moved_to := self._ref(int(home[2]), home[1])) == Ref(number):
            return NoIssue(number, Absence.MISSING)
        return NoIssue(number, Absence.TRANSFERRED, issue.title or "", _issue_state(issue.raw_data), moved_to)

    def _issue(self, node: Json) -> Issue:
        author = Author.of(node)
        return Issue(
            number=node["number"],
            title=node["title"],
            body=node.get("body") or "",
            state=_issue_state(node),
            labels=tuple(label["name"] for label in nodes(node.get("labels"))),
            comments=tuple(
                Comment(Author.of(comment).login, comment.get("body") or "", self._trust.trusts(Author.of(comment)))
                for comment in _comments(node)
            ),
            parent=self._link_to(node["parent"]) if node.get("parent") else None,
            sub_issues=tuple(self._link_to(child) for child in nodes(node.get("subIssues"))),
            blocked_by=tuple(self._link_to(blocker) for blocker in nodes(node.get("blockedBy"))),
            open_pulls=_pulls(self._client, node, "OPEN"),
            assignees=_other_assignees(self._client, node),
            milestone=dig(node, "milestone", "title"),
            author=author.login,
            trusted=self._trust.trusts(author),
            url=node.get("url"),
        )

    def _link_to(self, node: Json) -> Link:
        ref = self._ref(node["number"], dig(node, "repository", "nameWithOwner"))
        return Link(ref, _issue_state(node), node.get("title") or "")

    def _ref(self, number: int, repo: str | None) -> Ref:
        return Ref(number, None if self._client.is_ours(repo) else repo)


def issue_statuses(client: RepositoryClient, numbers: Iterable[int]) -> dict[int, IssueStatus]:
    def select(number: int) -> QueryPart:
        return QueryPart(f"i{number}: issueOrPullRequest(number: {number}) {{ __typename ...S }}", _STATUS)

    client.prefetch_facts()
    results = client.graphql.ask_each("IssueStatus", list(numbers), 100, select)
    return {
        number: IssueStatus(
            closed=node["state"] == "CLOSED",
            assignees=_other_assignees(client, node),
            open_pulls=_pulls(client, node, "OPEN"),
            merged_pulls=_pulls(client, node, "MERGED"),
            labels=tuple(label["name"] for label in nodes(node.get("labels"))),
        )
        for number, result in results.items()
        if dig(node := result.node(f"i{number}"), "state")
    }


def _other_assignees(client: RepositoryClient, node: Json) -> tuple[str, ...]:
    logins = (person["login"] for person in nodes(node.get("assignees")))
    return tuple(login for login in logins if login.lower() != (client.viewer or "").lower())


def _pulls(client: RepositoryClient, node: Json, state: str) -> tuple[int, ...]:
    """Those in our repository that close the issue."""
    pulls = (pull for pull in nodes(node.get("closedByPullRequestsReferences")) if pull["state"] == state)
    homes = ((pull["number"], dig(pull, "repository", "nameWithOwner")) for pull in pulls)
    return tuple(number for number, repo in homes if not repo or client.is_ours(repo))


def _issue_state(node: Json) -> IssueState:
    """Of an issue from GraphQL or from REST, or of a pull request that was selected with _PULL."""
    if state := node.get("pullState"):
        return {"OPEN": IssueState.OPEN, "MERGED": IssueState.COMPLETED}.get(state, IssueState.DROPPED)
    if str(node.get("state")).upper() != "CLOSED":
        return IssueState.OPEN
    reason = str(node.get("stateReason") or node.get("state_reason")).upper()
    return IssueState.DROPPED if reason in ("NOT_PLANNED", "DUPLICATE") else IssueState.COMPLETED


def _select(number: int) -> QueryPart:
    return QueryPart(f"i{number}: issueOrPullRequest(number: {number}) {{ __typename ...I {_PULL} }}", FRAGMENT)


def _is_forbidden(result: QueryResult, alias: str) -> bool:
    return any(
        dig(error, "type") != "NOT_FOUND" and "could not resolve" not in str(dig(error, "message")).lower()
        for error in result.errors_at(alias)
    )


def _comments(node: Json) -> list[Json]:
    return [comment for comment in nodes(node.get("comments")) if not comment.get("isMinimized")]


def _may_rename(files: Json) -> bool:
    """Only REST names the old end of a rename."""
    return any(file.get("changeType") in ("RENAMED", None) for file in nodes(files))


def _select_files(number: int) -> QueryPart:
    return QueryPart(f"p{number}: pullRequest(number: {number}) {{ {_FILES % 'first: 100'} }}")


def _select_link(ref: Ref) -> QueryPart:
    owner, _, name = map(json.dumps, (ref.repo or "").partition("/"))
    repository = f"repository(owner: {owner}, name: {name})" if ref.repo else graphql.OUR_REPOSITORY
    field = f"{_alias(ref)}: {repository} {{ issueOrPullRequest(number: {ref.number}) {{ ...L }} }}"
    return QueryPart("nameWithOwner", _STATE, at_root=field)  # a selection may not be empty


def _alias(ref: Ref) -> str:
    return "l" + sha256(repr(ref).encode()).hexdigest()[:16]
