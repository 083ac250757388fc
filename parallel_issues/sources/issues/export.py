"""Tasks from issues that were exported as JSON. Needs no network."""

from collections.abc import Collection, Iterable, Mapping

from parallel_issues.config.values import quoted, suggestion
from parallel_issues.errors import UserError
from parallel_issues.model.issue import Absence, Issue, Link, NoIssue, Ref, fold_name
from parallel_issues.model.task import Batch, Origin
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.batch import SourceDetails, build_batch
from parallel_issues.sources.issues.choose import matches_filters
from parallel_issues.sources.issues.export_records import ADVICE, ExportRecord, parse_export
from parallel_issues.sources.issues.issue_cache import IssueCache
from parallel_issues.sources.issues.query import IssueQuery
from parallel_issues.sources.json_text import title_warnings
from parallel_issues.structs import replace


def collect_export(text: str, reader: Reader, query: IssueQuery | None = None) -> Batch:
    """With no choice made, every issue of the export is chosen."""
    records, repo = parse_export(text, reader.repo)
    warnings = title_warnings(text)
    if not records:
        return Batch(Origin.EXPORT, (), warnings=(*warnings, "The export holds no issues."), repo=reader.repo)
    if query is None or query.is_empty:
        query = IssueQuery(sorted(records))
    links = {number: record.links for number, record in records.items()}
    cache = IssueCache(_ExportSource(records), reader, repo, query.parent)
    batch = build_batch(
        cache, query, SourceDetails(Origin.EXPORT, "is not in the export", links, complete=tuple(records))
    )

    if not any(record.has_body for record in records.values()):
        warnings.append(f"No issue in the export has a body, so agents get only titles. {ADVICE}")
    if repo and reader.repo and repo.lower() != reader.repo.lower():
        warnings.append(f"The export is of {repo}, but the work would land in {reader.repo}.")
    return replace(batch, warnings=(*warnings, *batch.warnings), repo=reader.repo or repo)


class _ExportSource:
    """An `IssueSource` over the records of an export."""

    def __init__(self, records: Mapping[int, ExportRecord]) -> None:
        self._records = records
        self._issues = {n: record.issue for n, record in records.items() if isinstance(record.issue, Issue)}
        # An export may name an issue's parent without listing the parent's children.
        children: dict[int, list[Link]] = {}
        for issue in self._issues.values():
            if issue.parent and not issue.parent.ref.repo and issue.parent.ref.number != issue.number:
                children.setdefault(issue.parent.ref.number, []).append(
                    Link(Ref(issue.number), issue.state, issue.title)
                )
        for number in children.keys() & self._issues.keys():
            self._issues[number] = replace(
                self._issues[number], sub_issues=(*self._issues[number].sub_issues, *children[number])
            )

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]:
        return {number: self._issue(number) for number in numbers}

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]:
        issues = list(self._issues.values())
        for label in labels:
            _require("label", label, {name for issue in issues for name in issue.labels})
        if milestone is not None:
            issues = self._in_milestone(milestone)
        return [issue.number for issue in issues if matches_filters(issue, labels)]

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]:
        found = {ref: self._issue(ref.number) for ref in refs if not ref.repo}
        return {ref: Link(ref, issue.state, issue.title) for ref, issue in found.items() if issue.state}

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]:
        """An export of issues does not say what pull requests change."""
        return {}

    def _issue(self, number: int) -> Issue | NoIssue:
        if number not in self._records:
            return NoIssue(number, Absence.MISSING)
        return self._issues.get(number) or self._records[number].issue

    def _in_milestone(self, name: str) -> list[Issue]:
        issues = self._issues.values()
        found = [issue for issue in issues if issue.milestone and fold_name(issue.milestone) == fold_name(name)]
        found = found or [issue for issue in issues if str(self._records[issue.number].milestone) == name.strip()]
        if not found:
            _require("milestone", name, {issue.milestone for issue in issues if issue.milestone})
        return found


def _require(kind: str, name: str, known: Collection[str]) -> None:
    if fold_name(name) not in map(fold_name, known):
        field = "labels" if kind == "label" else kind
        advice = suggestion(name, known) or f" Check its spelling, and that the export has the field `{field}`."
        raise UserError(f"No issue in the export has the {kind} {quoted(name)}.{advice}")
