"""Tasks from issues that were exported as JSON, in the shapes of `gh --json`, the REST API and GraphQL."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from parallel_issues.config.forges import ForgeKind
from parallel_issues.config.values import quoted, suggestion
from parallel_issues.errors import UserError
from parallel_issues.model.issue import Absence, Comment, Issue, IssueState, Link, NoIssue, Ref, fold_name
from parallel_issues.model.task import NO_EARLIER_WORK, Batch, EarlierWork, Origin
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention
from parallel_issues.sources.issues.batch import build_batch
from parallel_issues.sources.issues.issue_cache import IssueCache, native_link
from parallel_issues.sources.issues.query import MAX_NUMBER, IssueQuery, matches_filters
from parallel_issues.sources.json_text import field_name, fields_of, json_values, storable, title_warnings
from parallel_issues.sources.linking import local
from parallel_issues.structs import replace
from parallel_issues.text import listing

_ADVICE = "Write it with `gh issue list --json number,title,body,state,labels`."
_WRITERS = frozenset({"owner", "member", "collaborator"})
_WRAPPERS = ("items", "issues", "nodes", "edges", "node", "data", "repository")
_URL = re.compile(r"/([\w.-]{1,100}/[\w.-]{1,100})/(issues|pulls?)/([0-9]{1,10})/?$")

_Fields = Mapping[str, object]


def export_cache(text: str, reader: Reader, bots: Collection[str]) -> IssueCache:
    export = _Export(list(_entries(text)), reader.repo, bots)
    return IssueCache(export, reader, reader.repo, None, export.edges)


def collect_export(
    text: str,
    reader: Reader,
    query: IssueQuery | None = None,
    bots: Collection[str] = (),
    earlier: EarlierWork = NO_EARLIER_WORK,
) -> Batch:
    """With no choice made, every issue of the export is chosen. `bots` are the trusted ones."""
    entries, warnings = list(_entries(text)), title_warnings(text)
    if not entries:
        return Batch(Origin.EXPORT, (), warnings=(*warnings, "The export holds no issues."), repo=reader.repo)
    repos = {repo.lower(): repo for fields, _ in entries if (repo := _repo(fields))}
    if len(repos) > 1:
        raise UserError(f"The export holds issues of {listing(repos.values())}. Export one repository at a time.")
    repo = next(iter(repos.values()), reader.repo)
    if not any("body" in fields for fields, _ in entries):
        warnings.append(f"No issue in the export has a body, so agents get only titles. {_ADVICE}")
    if repo and reader.repo and repo.lower() != reader.repo.lower():
        warnings.append(f"The export is of {repo}, but the work would land in {reader.repo}.")

    export = _Export(entries, repo, bots)
    if query is None or query == IssueQuery():
        query = IssueQuery(sorted(export.found))
    cache = IssueCache(export, reader, repo, query.parent, export.edges)
    cache.fetch(sorted(export.found))  # any of them may say that it blocks a chosen one
    batch = build_batch(cache, query, Origin.EXPORT, earlier=earlier)
    return replace(batch, warnings=(*warnings, *batch.warnings), repo=reader.repo or repo)


class _Export:
    """An `IssueSource` that knows nothing beyond its own entries, and not what pull requests change."""

    def __init__(self, entries: Iterable[tuple[_Fields, str]], repo: str | None, bots: Collection[str]) -> None:
        self.found: dict[int, Issue | NoIssue] = {}
        self.edges: dict[int, list[Mention]] = {}
        self._milestone_numbers: dict[int, str] = {}
        for fields, place in entries:
            try:
                issue = _issue(fields, repo, bots)
                self.edges.setdefault(issue.number, []).extend(_edges(fields, repo))
            except UserError as error:
                raise UserError(f"The export's {place}: {error} {_ADVICE}") from None
            if self.found.setdefault(issue.number, issue) != issue:
                raise UserError(f"The export's {place} is a second, different #{issue.number}. Keep one of them.")
            self._milestone_numbers[issue.number] = str(fields_of(fields.get("milestone")).get("number"))
        # An export may name an issue's parent without listing the parent's children.
        for child in self._issues():
            parent = self.found.get(child.parent.ref.number) if child.parent and not child.parent.ref.repo else None
            if isinstance(parent, Issue) and parent.number != child.number:
                link = Link(Ref(child.number), child.state, child.title)
                self.found[parent.number] = replace(parent, sub_issues=(*parent.sub_issues, link))

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        return {number: self.found.get(number) or NoIssue(number, Absence.MISSING) for number in numbers}

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        issues = self._issues()
        for label in labels:
            _require("label", label, {name for issue in issues for name in issue.labels})
        if milestone is not None:
            titles = {issue.milestone for issue in issues if issue.milestone}
            numbered = [issue for issue in issues if self._milestone_numbers[issue.number] == milestone.strip()]
            if numbered and fold_name(milestone) not in map(fold_name, titles):
                return [issue.number for issue in numbered if matches_filters(issue, labels)]
            _require("milestone", milestone, titles)
        return [issue.number for issue in issues if matches_filters(issue, labels, milestone)]

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        return {}

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]:
        return {}

    def _issues(self) -> list[Issue]:
        return [found for found in self.found.values() if isinstance(found, Issue)]


def _require(kind: str, name: str, known: Collection[str]) -> None:
    if fold_name(name) not in map(fold_name, known):
        field = "labels" if kind == "label" else kind
        advice = suggestion(name, known) or f" Check its spelling, and that the export has the field `{field}`."
        raise UserError(f"No issue in the export has the {kind} {quoted(name)}.{advice}")


def _entries(text: str) -> Iterator[tuple[_Fields, str]]:
    """Each issue's fields, and its place for a message."""
    count = 0
    for value, line in json_values(text, "The export", _ADVICE):
        pending = [value]
        while pending:
            item = pending.pop()
            fields = fields_of(item)
            wrapper = next((key for key in _WRAPPERS if key in fields), None)
            if isinstance(item, list):
                pending += reversed(item)
            elif "waves" in fields:
                raise UserError("That is a saved plan, not an export of issues. Give it to --plan.")
            elif wrapper and "number" not in fields and "title" not in fields:
                pending.append(fields[wrapper])
            elif item is not None:
                count += 1
                yield fields, f"line {line}" if item is value else f"entry {count} (in the JSON from line {line})"


def _issue(fields: _Fields, repo: str | None, bots: Collection[str]) -> Issue | NoIssue:
    number = _number(fields)
    title = _text(fields, "title").strip() or f"Issue {number}"
    state = _state(fields) or IssueState.OPEN
    if _is_pull(fields):
        return NoIssue(number, Absence.PULL_REQUEST, title, state)
    parent = fields.get("parent") or fields.get("parentissueurl")
    # `gh` gives these no state, but leaves out the closed ones.
    pulls = [_link(item, repo) for item in _items(fields, "closedbypullrequestsreferences")]
    return Issue(
        number=number,
        title=title,
        body=_text(fields, "body").replace("\r\n", "\n"),
        state=state,
        labels=_labels(fields),
        comments=tuple(
            Comment(_author(comment), _text(comment, "body"), _is_trusted(comment, bots))
            for comment in map(fields_of, _items(fields, "comments"))
            if not _flag(comment, "isminimized")
        ),
        parent=_link(parent, repo) if parent else None,
        sub_issues=tuple(_link(child, repo) for child in _items(fields, "subissues")),
        blocked_by=tuple(_link(item, repo) for item in _items(fields, "blockedby") if _state(fields_of(item))),
        open_pulls=tuple(pull.ref.number for pull in pulls if pull.state is IssueState.OPEN and not pull.ref.repo),
        assignees=tuple(filter(None, (_name(person, "login") for person in _items(fields, "assignees")))),
        milestone=_name(fields.get("milestone"), "title") or None,
        author=_author(fields),
        # `gh issue list` has no such field, and its absence must not make every author an outsider.
        trusted=_is_trusted(fields, bots) or not _keyword(fields, "authorassociation"),
        url=_text(fields, "htmlurl").strip() or _text(fields, "url").strip() or None,
    )


def _edges(fields: _Fields, repo: str | None) -> list[Mention]:
    """The native links whose other end has no state, or that point the other way."""
    own = Ref(_number(fields))
    pairs = [(own, _link(item, repo).ref) for item in _items(fields, "blockedby") if not _state(fields_of(item))]
    pairs += [(_link(item, repo).ref, own) for item in _items(fields, "blocking")]
    return [Mention(blocker, None, native_link(ForgeKind.GITHUB), waiter=waiter) for waiter, blocker in pairs]


def _text(fields: _Fields, key: str) -> str:
    value = fields.get(key, "")
    if isinstance(value, list | dict | bool):
        raise UserError(f"its `{key}` is {quoted(value)}, not text.")
    return storable(str(value))


def _keyword(fields: _Fields, key: str) -> str:
    return field_name(_text(fields, key))


def _flag(fields: _Fields, key: str) -> bool | None:
    return {"true": True, "false": False}.get(str(fields.get(key)).strip().lower())


def _name(value: object, key: str) -> str:
    """The name of a label, a person or a milestone, given as an object or as plain text."""
    return _text(fields_of(value if isinstance(value, dict) else {key: value}), key).strip()


def _author(fields: _Fields) -> str:
    return _name(fields.get("author") or fields.get("user"), "login")


def _is_trusted(fields: _Fields, bots: Collection[str]) -> bool:
    """`gh` gives a commenting app's bare login, so only an account that is said to be a person's is told from it."""
    account = fields_of(fields.get("author") or fields.get("user"))
    is_person = "User" in (account.get("type"), account.get("typename")) or account.get("isbot") is False
    is_trusted_bot = _author(fields).lower().removeprefix("app/").removesuffix("[bot]") in bots and not is_person
    return is_trusted_bot or _keyword(fields, "authorassociation") in _WRITERS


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
    if state in ("", "open", "opened", "reopened"):
        return IssueState.OPEN if state else None
    if state not in ("closed", "merged"):
        raise UserError(f"its `state` is {quoted(fields['state'])}, neither open nor closed.")
    if _is_pull(fields):
        completed = state == "merged" or "mergedat" in fields or "mergedat" in fields_of(fields.get("pullrequest"))
    else:
        completed = _keyword(fields, "statereason") not in ("notplanned", "duplicate")
    return IssueState.COMPLETED if completed else IssueState.DROPPED


def _is_pull(fields: _Fields) -> bool:
    url = _url_match(fields)
    marked = "pullrequest" in fields or _flag(fields, "ispullrequest") or _keyword(fields, "typename") == "pullrequest"
    return bool(marked or _keyword(fields, "state") == "merged" or (url and url[2] != "issues"))


def _link(value: object, ours: str | None) -> Link:
    bare = "url" if "/" in str(value) else "number"
    fields = fields_of(value if isinstance(value, dict) else {bare: value})
    ref = local(Ref(_number(fields), _repo(fields) if ours else None), ours)
    return Link(ref, _state(fields) or IssueState.OPEN, _text(fields, "title").strip())


def _labels(fields: _Fields) -> tuple[str, ...]:
    """With `epic` added for an issue of that type, and for one whose children are only counted."""
    written = fields.get("labels")
    items = written.split(",") if isinstance(written, str) else _items(fields, "labels")
    names = tuple(name for item in items if (name := _name(item, "name")))
    kind = _name(fields.get("issuetype") or fields.get("type"), "name")
    only_counted = fields_of(fields.get("subissuessummary")).get("total") and not _items(fields, "subissues")
    return (*names, "epic") if kind.lower() == "epic" or only_counted else names
