"""The issues in an export, in the shapes of `gh --json`, the REST API and GraphQL."""

import re
from collections.abc import Iterator, Mapping

from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, Link, NoIssue, Ref
from parallel_issues.reading.issues.result import Edge
from parallel_issues.sources.issues.batch import NATIVE_LINK
from parallel_issues.sources.issues.query import MAX_NUMBER
from parallel_issues.sources.json_text import field_name, fields_of, json_values, storable
from parallel_issues.structs import Struct, replace
from parallel_issues.text import listing

ADVICE = "Write it with `gh issue list --json number,title,body,state,labels`."
_WRITERS = frozenset({"owner", "member", "collaborator"})
_WRAPPERS = ("items", "issues", "nodes", "edges", "node", "data", "repository")
_URL = re.compile(r"/([\w.-]{1,100}/[\w.-]{1,100})/(issues|pulls?)/([0-9]{1,10})/?$")
_DROPPED = frozenset({"notplanned", "duplicate"})

_Fields = Mapping[str, object]


class ExportRecord(Struct, frozen=True):
    issue: Issue | NoIssue
    links: tuple[Edge, ...] = ()  # native links whose other end has no state, or that point the other way
    milestone: int | None = None
    has_body: bool = True


def parse_export(text: str, ours: str | None) -> tuple[dict[int, ExportRecord], str | None]:
    """The records by number, and their repository if the export or `ours` names one."""
    entries = list(_entries(text))
    repos = {repo.lower(): repo for fields, _ in entries if (repo := _repo(fields))}
    if len(repos) > 1:
        raise UserError(f"The export holds issues of {listing(repos.values())}. Export one repository at a time.")
    repo = next(iter(repos.values()), ours)
    records: dict[int, ExportRecord] = {}
    for fields, place in entries:
        try:
            record = _record(fields, repo)
        except UserError as error:
            raise UserError(f"The export's {place}: {error} {ADVICE}") from None
        if records.setdefault(record.issue.number, record) != record:
            raise UserError(f"The export's {place} is a second, different #{record.issue.number}. Keep one of them.")
    return records, repo


def _entries(text: str) -> Iterator[tuple[_Fields, str]]:
    count = 0
    for value, line in json_values(text, "The export", ADVICE):
        pending = [value]
        while pending:
            item = pending.pop()
            fields = fields_of(item)
            wrapper = None if "number" in fields else next((key for key in _WRAPPERS if key in fields), None)
            if isinstance(item, list):
                pending += reversed(item)
            elif "waves" in fields:
                raise UserError("That is a saved plan, not an export of issues. Give it to --plan.")
            elif wrapper and "title" not in fields:
                pending.append(fields[wrapper])
            elif item is not None:
                count += 1
                yield fields, f"line {line}" if item is value else f"entry {count} (in the JSON from line {line})"


def _record(fields: _Fields, repo: str | None) -> ExportRecord:
    number = _number(fields)
    title = _text(fields, "title").strip() or f"Issue {number}"
    state = _state(fields) or IssueState.OPEN
    if _is_pull(fields):
        return ExportRecord(NoIssue(number, Absence.PULL_REQUEST, title, state))
    parent = fields.get("parent") or fields.get("parentissueurl")
    blockers = _items(fields, "blockedby")
    issue = Issue(
        number=number,
        title=title,
        body=_text(fields, "body").replace("\r\n", "\n"),
        state=state,
        labels=_labels(fields),
        comments=tuple(_comments(fields)),
        parent=_link(parent, repo) if parent else None,
        sub_issues=tuple(_link(child, repo) for child in _items(fields, "subissues")),
        blocked_by=tuple(_link(item, repo) for item in blockers if _state(fields_of(item))),
        open_pulls=_open_pulls(fields, repo),
        milestone=_name(fields.get("milestone"), "title") or None,
        author=_author(fields),
        # `gh issue list` has no such field, and its absence must not make every author an outsider.
        trusted=_keyword(fields, "authorassociation") in {*_WRITERS, ""},
        url=next((url for key in ("htmlurl", "url") if (url := _text(fields, key).strip())), None),
    )
    if fields_of(fields.get("subissuessummary")).get("total") and not issue.sub_issues:
        issue = replace(issue, labels=(*issue.labels, "epic"))
    own = Ref(number)
    links = [(own, _link(item, repo).ref) for item in blockers if not _state(fields_of(item))]
    links += [(_link(item, repo).ref, own) for item in _items(fields, "blocking")]
    milestone = fields_of(fields.get("milestone")).get("number")
    return ExportRecord(
        issue,
        tuple(Edge(waiter, blocker, None, NATIVE_LINK) for waiter, blocker in links),
        milestone if isinstance(milestone, int) else None,
        "body" in fields,
    )


def _text(fields: _Fields, key: str) -> str:
    value = fields.get(key, "")
    if isinstance(value, list | dict | bool):
        raise UserError(f"its `{key}` is {quoted(value)}, not text.")
    return storable(str(value))


def _keyword(fields: _Fields, key: str) -> str:
    return field_name(_text(fields, key))


def _name(value: object, key: str) -> str:
    """The name of a label, a person or a milestone, given as an object or as plain text."""
    return _text(fields_of(value if isinstance(value, dict) else {key: value}), key).strip()


def _items(fields: _Fields, key: str) -> list[object]:
    """A list, or a GraphQL connection. The REST API gives a mere count of comments."""
    value = fields.get(key)
    items = fields_of(value).get("nodes", value)
    return [item for item in items if item is not None] if isinstance(items, list) else []


def _url_match(fields: _Fields) -> re.Match[str] | None:
    return _URL.search(str(fields.get("htmlurl") or fields.get("url") or "").strip()[-300:])


def _number(fields: _Fields) -> int:
    url = _url_match(fields)
    if "number" not in fields and not url:
        raise UserError("it has no `number`.")
    written = str(fields.get("number", url and url[3])).strip().removeprefix("#").removesuffix(".0")
    if not re.fullmatch(r"[0-9]{1,10}", written) or not 0 < int(written) <= MAX_NUMBER:
        raise UserError(f"{quoted(written)} is not an issue's number.")
    return int(written)


def _repo(fields: _Fields) -> str | None:
    if url := _url_match(fields):
        return url[1]
    repository = fields_of(fields.get("repository"))
    if name := repository.get("namewithowner") or repository.get("fullname"):
        return str(name)
    owner = fields_of(repository.get("owner")).get("login")
    return f"{owner}/{repository['name']}" if owner and "name" in repository else None


def _state(fields: _Fields) -> IssueState | None:
    state = _keyword(fields, "state") or {True: "closed", False: "open", None: ""}[_flag(fields, "closed")]
    if not state:
        return None
    if state in ("open", "opened", "reopened"):
        return IssueState.OPEN
    if state not in ("closed", "merged"):
        raise UserError(f"its `state` is {quoted(fields['state'])}, neither open nor closed.")
    if _is_pull(fields):
        completed = state == "merged" or "mergedat" in fields or "mergedat" in fields_of(fields.get("pullrequest"))
    else:
        completed = _keyword(fields, "statereason") not in _DROPPED
    return IssueState.COMPLETED if completed else IssueState.DROPPED


def _flag(fields: _Fields, key: str) -> bool | None:
    return {"true": True, "false": False}.get(str(fields.get(key)).strip().lower())


def _is_pull(fields: _Fields) -> bool:
    url = _url_match(fields)
    return (
        "pullrequest" in fields
        or bool(_flag(fields, "ispullrequest"))
        or _keyword(fields, "state") == "merged"
        or _keyword(fields, "typename") == "pullrequest"
        or bool(url and url[2] != "issues")
    )


def _link(value: object, ours: str | None) -> Link:
    bare = "url" if "/" in str(value) else "number"
    fields = fields_of(value if isinstance(value, dict) else {bare: value})
    repo = _repo(fields)
    ref = Ref(_number(fields), None if not repo or not ours or repo.lower() == ours.lower() else repo)
    return Link(ref, _state(fields) or IssueState.OPEN, _text(fields, "title").strip())


def _labels(fields: _Fields) -> tuple[str, ...]:
    written = fields.get("labels")
    names = [
        _name(item, "name") for item in (written.split(",") if isinstance(written, str) else _items(fields, "labels"))
    ]
    kind = _name(fields.get("issuetype") or fields.get("type"), "name")
    return tuple(filter(None, [*names, "epic" if kind.lower() == "epic" else ""]))


def _author(fields: _Fields) -> str:
    return _name(fields.get("author") or fields.get("user"), "login")


def _comments(fields: _Fields) -> Iterator[Comment]:
    for comment in map(fields_of, _items(fields, "comments")):
        if not _flag(comment, "isminimized"):
            yield Comment(_author(comment), _text(comment, "body"), _keyword(comment, "authorassociation") in _WRITERS)


def _open_pulls(fields: _Fields, repo: str | None) -> tuple[int, ...]:
    """The open pull requests that would close the issue. `gh` gives no state, but leaves out the closed ones."""
    pulls = (_link(item, repo) for item in _items(fields, "closedbypullrequestsreferences"))
    return tuple(pull.ref.number for pull in pulls if pull.state is IssueState.OPEN and not pull.ref.repo)
