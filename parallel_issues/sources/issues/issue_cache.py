"""The issues fetched so far, each read at most once."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from parallel_issues.config.forges import ForgeKind
from parallel_issues.model.issue import Comment, Issue, NoIssue, Ref
from parallel_issues.ports import IssueSource
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Mention, Reading
from parallel_issues.reading.visible import visible
from parallel_issues.sources.linking import local
from parallel_issues.structs import Struct, field, replace

_OWN_COMMENT = "<!-- parallel-issues:"
_TICK = re.compile(r"\[[xX]\](?= )")


class IssueCache(Struct):
    source: IssueSource
    reader: Reader
    repo: str | None
    parent: int | None  # given as --parent
    # Native links that an Issue has no place for, by the issue that has them.
    edges: Mapping[int, Iterable[Mention]] = {}
    forge: ForgeKind = ForgeKind.GITHUB
    found: dict[int, Issue | NoIssue] = field(default_factory=dict)
    _readings: dict[int, Reading] = field(default_factory=dict)

    def fetch(self, numbers: Iterable[int]) -> None:
        if wanted := [number for number in dict.fromkeys(numbers) if number not in self.found]:
            self.found.update(self.source.issues(wanted))

    def issues(self, numbers: Iterable[int]) -> list[Issue]:
        """Those of the numbers that have been fetched, and are issues."""
        return [found for found in map(self.found.get, numbers) if isinstance(found, Issue)]

    def reading(self, issue: Issue) -> Reading:
        """What its text says, with its native links added."""
        if issue.number not in self._readings:
            # Whatever its labels say, a parent is an epic, and its task list names children.
            labels = (*issue.labels, "epic") if issue.number == self.parent or issue.sub_issues else issue.labels
            read = partial(self.reader.read, issue.title, labels=labels, number=issue.number)
            reading = read(issue.body, comments=trusted_comments(issue))
            # The reader passes over ticked boxes, but in an epic's list it is the child's own state that counts.
            if reading.is_epic and _TICK.search(issue.body):
                reading = replace(reading, children=read(_TICK.sub("[ ]", issue.body)).children)
            linked = (Mention(link.ref, None, native_link(self.forge)) for link in issue.blocked_by)
            waits_for = (*reading.waits_for, *linked)
            between = (*reading.between, *self.edges.get(issue.number, ()))
            self._readings[issue.number] = replace(reading, waits_for=waits_for, between=between)
        return self._readings[issue.number]

    def is_epic(self, issue: Issue) -> bool:
        return bool(issue.sub_issues) or issue.number == self.parent or self.reading(issue).is_epic

    def children(self, issue: Issue) -> list[Ref]:
        listed = self.reading(issue).children if self.is_epic(issue) else ()
        return self._others(issue, [*(link.ref for link in issue.sub_issues), *listed])

    def parents(self, issue: Issue) -> list[Ref]:
        """The parent by the forge's link, then the one that the text names."""
        return self._others(issue, [issue.parent.ref if issue.parent else None, self.reading(issue).parent])

    def _others(self, issue: Issue, refs: Iterable[Ref | None]) -> list[Ref]:
        distinct = dict.fromkeys(local(ref, self.repo) for ref in refs if ref)
        return [ref for ref in distinct if ref != Ref(issue.number)]


def native_link(forge: ForgeKind) -> str:
    return f"{forge.label}'s blocked-by link"


def trusted_comments(issue: Issue) -> tuple[Comment, ...]:
    """What people with write access added, as the forge shows it. Our own reports are no part of the task."""
    trusted = (comment for comment in issue.comments if comment.trusted and _OWN_COMMENT not in comment.body)
    return tuple(Comment(comment.author, body) for comment in trusted if (body := visible(comment.body).strip()))
