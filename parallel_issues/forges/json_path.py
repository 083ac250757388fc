"""Reading a forge's JSON, in which any part may be null or missing."""

from typing import Any

Json = Any


def dig(value: Json, *path: str | int) -> Json:
    """The value at `path`, or None where any step is null or missing."""
    for step in path:
        try:
            value = value[step]
        except (KeyError, IndexError, TypeError):
            return None
    return value
