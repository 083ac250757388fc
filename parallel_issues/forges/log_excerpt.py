"""The part of a job's log that says why it failed."""

import re

from parallel_issues.text import printable

_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
_TROUBLE = re.compile(r"##\[error\]|\b(\w*error|fail(ed|ure|ing)?|panic|fatal|traceback|not ok)\b|✗|✕", re.IGNORECASE)
_BEFORE, _AFTER, _END, _WIDTH = 5, 10, 40, 400


def excerpt(log: str, limit: int = 12_000) -> str:
    """The end of the failing step, then the lines around each sign of trouble, from the first on."""
    lines = [line[:_WIDTH] for line in _TIMESTAMP.sub("", printable(log)).splitlines()]
    # What follows Actions' last error marker is the clean-up of other steps.
    end = max((index + 1 for index, line in enumerate(lines) if "##[error]" in line), default=len(lines))
    del lines[end:]
    if sum(map(len, lines)) + len(lines) <= limit:
        return "\n".join(lines)
    wanted = list(range(end - 1, max(end - _END, 0) - 1, -1))
    for index, line in enumerate(lines):
        if _TROUBLE.search(line):
            wanted += [index, *range(max(index - _BEFORE, 0), min(index + _AFTER + 1, len(lines)))]
    kept: set[int] = set()
    for index in dict.fromkeys(wanted):
        # A line on its own also needs room for the mark of the gap before it.
        limit -= len(lines[index]) + (3 if kept.isdisjoint((index - 1, index + 1)) else 1)
        if limit < 0:
            break
        kept.add(index)
    return "\n".join(("" if i == 0 or i - 1 in kept else "…\n") + lines[i] for i in sorted(kept))
