"""The state and title of issues and pull requests, in any repository."""

import json
import re
from collections.abc import Iterable, Sequence

from parallel_issues.forges.github.client import RepositoryClient
from parallel_issues.forges.github.graphql import QueryPart, is_number
from parallel_issues.forges.github.lookup import Lookup
from parallel_issues.forges.github.responses import Json, dig
from parallel_issues.model.issue import IssueState, Link, Ref

PULL = "... on PullRequest { title pullState: state }"  # the two `state` fields have different types
_BATCH = 250
_MENTION = re.compile(
    r"(?:(?<![\w.-])([\w.-]{1,100}/[\w.-]{1,100})(?:#|/issues/|/pull/)|#|\bGH-)([0-9]{1,10})\b", re.IGNORECASE
)


class Links:
    def __init__(self, client: RepositoryClient) -> None:
        self._client = client
        self._aliases: dict[Ref, str] = {}
        self._lookup: Lookup[Ref] = Lookup(client.graphql, "Links", _BATCH, self._select)

    def mentioned_in(self, text: str) -> list[Ref]:
        """A rough guess at what the text may wait for. Whatever it misses is asked for later."""
        refs = (
            Ref(int(number), None if self._client.is_ours(repo) else repo or None)
            for repo, number in _MENTION.findall(text)
        )
        return [ref for ref in refs if is_number(ref.number)]

    def expect(self, refs: Iterable[Ref]) -> None:
        self._lookup.expect(map(_lower_case, refs))

    def read(self, refs: Iterable[Ref]) -> dict[Ref, Link]:
        wanted = {ref: _lower_case(ref) for ref in refs if is_number(ref.number)}
        results = self._lookup.read(wanted.values())
        return {
            ref: Link(ref, issue_state(node), node.get("title") or "")
            for ref, key in wanted.items()
            if (node := dig(results[key].data, *self._path(key)))
        }

    def _path(self, ref: Ref) -> tuple[str, str]:
        alias = self._aliases.setdefault(ref, f"l{len(self._aliases)}")
        return (alias, "issueOrPullRequest") if ref.repo else ("repository", alias)

    def _select(self, refs: Sequence[Ref]) -> QueryPart:
        ours, others = ["nameWithOwner"], []  # a selection may not be empty
        for ref in refs:
            outer, inner = self._path(ref)
            field = f"issueOrPullRequest(number: {ref.number}) {{ ...L }}"
            if ref.repo:
                owner, _, name = map(json.dumps, ref.repo.partition("/"))
                others.append(f"{outer}: repository(owner: {owner}, name: {name}) {{ {field} }}")
            else:
                ours.append(f"{inner}: {field}")
        fragment = (
            f"fragment L on IssueOrPullRequest {{ __typename ... on Issue {{ title state «stateReason» }} {PULL} }}"
        )
        return QueryPart(" ".join(ours), fragment, " ".join(others))


def issue_state(node: Json) -> IssueState:
    """Of an issue from GraphQL or from REST, or of a pull request that was selected with PULL."""
    if state := node.get("pullState"):
        return {"OPEN": IssueState.OPEN, "MERGED": IssueState.COMPLETED}.get(state, IssueState.DROPPED)
    if str(node.get("state")).upper() != "CLOSED":
        return IssueState.OPEN
    reason = str(node.get("stateReason") or node.get("state_reason")).upper()
    return IssueState.DROPPED if reason in ("NOT_PLANNED", "DUPLICATE") else IssueState.COMPLETED


def _lower_case(ref: Ref) -> Ref:
    return Ref(ref.number, ref.repo and ref.repo.lower())
