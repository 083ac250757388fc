"""Tasks from a repository's issues on GitHub."""

from collections.abc import Sequence

from parallel_issues.model.task import Batch, Origin
from parallel_issues.ports import Tracker
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.batch import SourceDetails, build_batch
from parallel_issues.sources.issues.issue_cache import IssueCache
from parallel_issues.sources.issues.query import IssueQuery


def collect(tracker: Tracker, reader: Reader, query: IssueQuery, owned: Sequence[str] = ()) -> Batch:
    """The chosen issues as tasks. None is skipped because an open pull request changes one of the `owned` paths."""
    cache = IssueCache(tracker, reader, reader.repo or tracker.repository().name, query.parent)
    details = SourceDetails(Origin.GITHUB, "does not exist, or cannot be read with this token", {})
    return build_batch(cache, query, details, owned)
