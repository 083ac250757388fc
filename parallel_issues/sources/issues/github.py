"""Tasks from a repository's issues on GitHub."""

from collections.abc import Sequence

from parallel_issues.model.task import Batch, Origin
from parallel_issues.ports import Tracker
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.batch import Provenance, gather
from parallel_issues.sources.issues.issue_cache import IssueCache
from parallel_issues.sources.issues.query import IssueQuery


def collect(tracker: Tracker, reader: Reader, query: IssueQuery, owned: Sequence[str] = ()) -> Batch:
    """An open pull request's changes to `owned` paths skip no task."""
    cache = IssueCache(tracker, reader, reader.repo or tracker.repository().name, query.parent)
    provenance = Provenance(Origin.GITHUB, "does not exist, or cannot be read with this token", {})
    return gather(cache, query, provenance, owned)
