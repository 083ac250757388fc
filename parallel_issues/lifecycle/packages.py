"""The packages that a manifest names, to notice two tasks adding the same one."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath

_NAME = re.compile(r"[A-Za-z0-9@][\w./@-]*")
_LINES = {
    "go.mod": re.compile(r"^\s*(?:require\s+)?(\S+\.\S+)\s+v\d", re.MULTILINE),
    "Gemfile": re.compile(r"""^\s*gem\s+["']([^"']+)""", re.MULTILINE),
    "requirements": re.compile(r"^\s*([A-Za-z0-9][\w.-]*)", re.MULTILINE),
}
_DOCUMENTS = {"package.json", "composer.json", "pyproject.toml", "Cargo.toml", "Pipfile"}


def is_manifest(path: str) -> bool:
    return _kind(path) in _LINES or _kind(path) in _DOCUMENTS


def packages(path: str, text: str) -> set[str]:
    kind, text = _kind(path), text.removeprefix("\ufeff")
    if kind in _LINES:
        return {name.lower() for name in _LINES[kind].findall(text)}
    try:
        document = json.loads(text) if kind.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return set()
    entries = (entry for entry in _entries(document) if isinstance(entry, str))
    return {name[0].lower() for entry in entries if (name := _NAME.match(entry))}


def _kind(path: str) -> str:
    file = PurePosixPath(path)
    return "requirements" if file.suffix in (".txt", ".in") and "requirements" in path else file.name


def _entries(table: object) -> Iterator[object]:
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in ("optional-dependencies", "dependency-groups") and isinstance(value, dict):
            yield from (entry for group in value.values() if isinstance(group, list) for entry in group)
        elif key.lower().endswith(("dependencies", "packages", "require", "require-dev")):
            yield from value if isinstance(value, dict | list) else ()
        else:
            yield from _entries(value)
