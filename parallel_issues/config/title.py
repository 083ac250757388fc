"""Tells a title at the top of a file, which is ignored, from a setting in the wrong syntax, which must not be."""

import re
from collections.abc import Collection

from parallel_issues.config.values import key_name, nearest

_CODE = re.compile(
    r"""  [^=]=+[^=] | \w\s*=$            # `CHECK=x`, `check := x`, but not `== Title ==`
        | (?:^|\s)--?[A-Za-z]             # `--check x`, `pytest -q`
        | ^[^\[]*\] | [{}] | && | \s\./   # a broken table header, or a shell command
        | ^(?:[-*+]\s+)?[a-z][\w.-]*:     # `verify: pytest`
    """,
    re.VERBOSE,
)
_KEY_AND_VALUE = re.compile(
    r"""  (?<!\d)[:：](?!//) | :\s         # `Test command: x`, but not a time or a URL
        | ^(?:[-*+]\s+)?[a-z]\S*\s        # `verify x`, `export CHECK x`
        | ^[A-Za-z]+_\w+\s | ^\#?\d+\s    # `TEST_COMMAND x`, `3 panes`
        | ["'`]$ | \b(?:pytest|p?npm|yarn|cargo|tox|(?:make|go)\s+test)\b  # `Verify "x"`, `Verify pytest`
    """,
    re.VERBOSE,
)
_NAMES_THE_FILE = re.compile(r"(?:[^:]*\s)?(?:settings|config(?:uration)?|crews|parallel.issues)(?:[\s:,]|$)", re.I)


def is_title(line: str, keys: Collection[str] = ()) -> bool:
    """Whether the line is prose. One that could as well be a setting is not. `keys` are those of the file's format."""
    line = line.strip()
    words = re.findall(r"\w[\w'’-]*", line)
    openings = (key_name(" ".join(words[:count])) for count in (1, 2))
    if _CODE.search(line) or any(nearest(opening, keys, cutoff=0.8) for opening in openings):
        return False
    return bool(_NAMES_THE_FILE.match(line)) or not _KEY_AND_VALUE.search(line)
