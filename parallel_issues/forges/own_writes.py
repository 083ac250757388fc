"""Telling what we wrote earlier, so that a write can be repeated on any forge."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from parallel_issues.forges.json_path import Json, dig

T = TypeVar("T")


class PullSearch:
    """For a branch's pull request, over all the tries to open one."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._earlier: set[int] | None = None

    def among(self, from_branch: Iterable[Json]) -> Json:
        """None if one has to be opened. One that an earlier try opened counts even if it has been closed since."""
        pulls = list(from_branch)
        if self._earlier is None:
            self._earlier = {pull["number"] for pull in pulls}
        ours = [pull for pull in pulls if pull.get("state") == "open" or pull["number"] not in self._earlier]
        return max(ours, key=lambda pull: (dig(pull, "base", "ref") == self._target, pull["number"]), default=None)


def outdated_comments(by_marker: Sequence[tuple[str, T]], prefix: str, keep: str) -> list[T]:
    """Those whose marker starts with `prefix`, but for the first that is marked `keep`."""
    kept = next((comment for marker, comment in by_marker if marker == keep), None)
    return [comment for marker, comment in by_marker if marker.startswith(prefix) and comment is not kept]
