"""Tasks from a repository's issues on GitHub."""

from collections.abc import Sequence

from parallel_issues.model.task import Batch, Origin
from parallel_issues.ports import Tracker
from parallel_issues.reading.reader import Reader
from parallel_issues.sources.issues import Provenance, gather
from parallel_issues.sources.selection import Request
from parallel_issues.sources.shelf import Shelf


def collect(tracker: Tracker, reader: Reader, request: Request, owned: Sequence[str] = ()) -> Batch:
    """An open pull request's changes to `owned` paths skip no task."""
    shelf = Shelf(tracker, reader, reader.repo or tracker.repository().name, request.parent)
    provenance = Provenance(Origin.GITHUB, "does not exist, or cannot be read with this token", {})
    return gather(shelf, request, provenance, owned)
