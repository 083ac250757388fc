"""The issues fetched so far, each read at most once."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from parallel_issues.model.issue import Comment, Issue, Link, NoIssue, Ref
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.reading.issues.result import Reading, Target
from parallel_issues.reading.visible import visible
from parallel_issues.structs import replace

_OWN_COMMENT = "<!-- parallel-issues:"
_TICK = re.compile(r"\[[xX]\](?= )")


class IssueSource(Protocol):
    """The part of the Tracker port that an export can answer too."""

    def issues(self, numbers: Iterable[int]) -> Mapping[int, Issue | NoIssue]: ...

    def open_issues(self, labels: Collection[str] = (), milestone: str | None = None) -> list[int]: ...

    def links(self, refs: Iterable[Ref]) -> Mapping[Ref, Link]: ...

    def pull_files(self, numbers: Iterable[int]) -> Mapping[int, tuple[str, ...]]: ...


class IssueCache:
    def __init__(self, source: IssueSource, reader: Reader, repo: str | None, parent: int | None) -> None:
        self.source, self.repo, self.parent = source, repo, parent
        self.found: dict[int, Issue | NoIssue] = {}
        self._reader = reader
        self._readings: dict[int, Reading] = {}

    def fetch(self, numbers: Iterable[int]) -> None:
        if wanted := [number for number in dict.fromkeys(numbers) if number not in self.found]:
            self.found.update(self.source.issues(wanted))

    def issue(self, number: int) -> Issue | None:
        found = self.found.get(number)
        return found if isinstance(found, Issue) else None

    def reading(self, issue: Issue) -> Reading:
        if issue.number not in self._readings:
            # Whatever its labels say, the issue given as --parent is an epic, and its task list names children.
            labels = (*issue.labels, "epic") if issue.number == self.parent else issue.labels
            reading = self._reader.read(
                issue.title, issue.body, labels=labels, number=issue.number, comments=trusted_comments(issue)
            )
            # The reader passes over ticked boxes, but in an epic's list it is the child's own state that counts.
            if reading.is_epic and (unticked := _TICK.sub("[ ]", issue.body)) != issue.body:
                whole = self._reader.read(issue.title, unticked, labels=labels, number=issue.number)
                reading = replace(reading, children=whole.children)
            self._readings[issue.number] = self._with_local_refs(reading)
        return self._readings[issue.number]

    def is_epic(self, issue: Issue) -> bool:
        return bool(issue.sub_issues) or issue.number == self.parent or self.reading(issue).is_epic

    def children(self, issue: Issue) -> list[Ref]:
        listed = self.reading(issue).children if self.is_epic(issue) else ()
        refs = dict.fromkeys([*(link.ref for link in issue.sub_issues), *listed])
        return [ref for ref in refs if ref != Ref(issue.number)]

    def parents(self, issue: Issue) -> list[Ref]:
        """The parent by GitHub's link, then the one that the text names."""
        refs = (issue.parent.ref if issue.parent else None, self.reading(issue).parent)
        return [ref for ref in dict.fromkeys(refs) if ref and ref != Ref(issue.number)]

    def _with_local_refs(self, reading: Reading) -> Reading:
        """Make references to our own repository local, where only the export and not the reader knows its name."""
        if not self.repo or self.repo == self._reader.repo:
            return reading
        ours = self.repo.lower()

        def ref(target: Ref) -> Ref:
            return Ref(target.number) if (target.repo or "").lower() == ours else target

        def local(target: Target) -> Target:
            return ref(target) if isinstance(target, Ref) else target

        return replace(
            reading,
            waits_for=tuple(replace(mention, target=local(mention.target)) for mention in reading.waits_for),
            blocks=tuple(replace(mention, target=local(mention.target)) for mention in reading.blocks),
            between=tuple(replace(e, waiter=local(e.waiter), blocker=local(e.blocker)) for e in reading.between),
            parent=reading.parent and ref(reading.parent),
            children=tuple(map(ref, reading.children)),
        )


def trusted_comments(issue: Issue) -> tuple[Comment, ...]:
    """What people with write access added, as GitHub shows it. Our own reports are no part of the task."""
    shown = (
        Comment(comment.author, visible(comment.body).strip())
        for comment in issue.comments
        if comment.trusted and _OWN_COMMENT not in comment.body
    )
    return tuple(comment for comment in shown if comment.body)
