"""Which issues are open under a label or a milestone."""

import json
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from parallel_issues.errors import Refusal, UserError
from parallel_issues.forges.github.api import Json, dig
from parallel_issues.forges.github.graph import PAGE, Answer, in_repository, nodes
from parallel_issues.forges.github.issues import FRAGMENT, IssueReader
from parallel_issues.forges.github.session import Session
from parallel_issues.text import listing, one_line

_MOST_IN_FULL = 1000  # beyond it only numbers are listed, so that a choice too large for a run is refused cheaply


class OpenIssues:
    """GraphQL brings the issues' contents with the list. REST brings only numbers, and serves where that fails."""

    def __init__(self, session: Session, reader: IssueReader) -> None:
        self._session, self._reader = session, reader

    def numbers(self, labels: Collection[str], milestone: str | None) -> list[int]:
        in_full = len(labels) <= 1  # given several, GraphQL lists the issues that have any of them
        number = page = None
        if milestone is not None:
            if in_full and not milestone.strip().removeprefix("#").isdigit():
                number, page = self._search(milestone, labels)
            number = number or self._milestone(milestone)
        found = self._in_full(labels, number, page or self._page(labels, number)) if in_full else []
        found = found or self._by_rest(labels, number)
        if labels and not found:
            self._require_labels(labels)
        return sorted(found)

    def _search(self, title: str, labels: Collection[str]) -> tuple[int | None, Json]:
        """The open milestone of that title, and its first page of issues if it is the search's first hit."""
        search = f"query: {json.dumps(title.strip())}, states: [OPEN]"
        answer = self._ask(
            f"hits: milestones({search}, first: 100) {{ nodes {{ number title }} }} "
            f"best: milestones({search}, first: 1) {{ nodes {{ number {_issues(labels)} }} }}"
        )
        number, best = _titled(nodes(answer.node("hits")), title), dig(answer.node("best"), "nodes", 0)
        return number, dig(best, "open") if dig(best, "number") == number else None

    def _page(self, labels: Collection[str], milestone: int | None, after: str | None = None) -> Json:
        issues = _issues(labels, after)
        if milestone is None:
            return self._ask(issues).node("open")
        return dig(self._ask(f"chosen: milestone(number: {milestone}) {{ {issues} }}").node("chosen"), "open")

    def _ask(self, selection: str) -> Answer:
        self._reader.learn_on_the_way()
        return self._session.graph.ask_if_light(in_repository("Open", selection, FRAGMENT))

    def _in_full(self, labels: Collection[str], milestone: int | None, page: Json) -> list[int]:
        """All of them, or else none."""
        found: dict[int, Json] = {}
        while page and page["nodes"] and all(page["nodes"]) and page["totalCount"] <= _MOST_IN_FULL:
            found |= {node["number"]: node for node in page["nodes"]}
            if not page["pageInfo"]["hasNextPage"]:
                self._reader.keep(found)
                return list(found)
            page = self._page(labels, milestone, page["pageInfo"]["endCursor"])
        return []

    def _by_rest(self, labels: Collection[str], milestone: int | None) -> list[int]:
        filters: dict[str, str | int] = {"state": "open"}
        # The API's list of labels has no way to escape a comma, so we also filter what comes back.
        if plain := [label.strip() for label in labels if "," not in label]:
            filters["labels"] = ",".join(plain)
        if milestone is not None:
            filters["milestone"] = milestone
        wanted = set(map(_folded, labels))
        numbers = {
            item["number"]
            for item in self._listing("issues", **filters)
            if not item.get("pull_request")
            and wanted <= {_folded(dig(label, "name") or label) for label in item.get("labels") or ()}
        }
        return list(numbers)

    def _listing(self, what: str, **parameters: str | int) -> list[Json]:
        """Under the name as given, if that works: the repository's present one would take a request to learn."""
        api = self._session.api
        try:
            return api.listing(f"/repos/{api.address.repo}/{what}", f"list {what}", **parameters)
        except Refusal:
            return api.listing(f"{self._session.root}/{what}", f"list {what}", **parameters)

    def _milestone(self, name: str) -> int:
        known = self._listing("milestones", state="all")
        numbered = (each["number"] for each in known if str(each["number"]) == name.strip().removeprefix("#"))
        if number := _titled(known, name) or next(numbered, None):
            return number
        raise self._unknown("milestone", name, [each["title"] for each in known])

    def _require_labels(self, labels: Collection[str]) -> None:
        known = self._session.api.optional_listing(f"{self._session.root}/labels")
        if known is None:
            return
        names = [label["name"] for label in known]
        for label in labels:
            if _folded(label) not in map(_folded, names):
                raise self._unknown("label", label, names)

    def _unknown(self, kind: str, name: str, known: Sequence[str]) -> UserError:
        if near := get_close_matches(name, known, 1):
            hint = f"Did you mean `{one_line(near[0])}`?"
        else:
            hint = f"It has {one_line(listing(known, 10), 400) or 'none'}."
        return UserError(f"{self._session.repository.name} has no {kind} `{one_line(name)}`. {hint}")


def _issues(labels: Collection[str], after: str | None = None) -> str:
    arguments = "states: [OPEN], first: 100"
    if labels:
        arguments += f", labels: {json.dumps([label.strip() for label in labels])}"
    if after:
        arguments += f", after: {json.dumps(after)}"
    return f"open: issues({arguments}) {{ {PAGE} nodes {{ __typename ...I }} }}"


def _titled(milestones: Sequence[Json], title: str) -> int | None:
    matches = [each for each in milestones if each["title"] == title]
    matches += [each for each in milestones if _folded(each["title"]) == _folded(title)]
    return int(matches[0]["number"]) if matches else None


def _folded(name: str) -> str:
    return name.strip().casefold()
