"""From a path as someone wrote it to a path as git writes it."""

import re
from urllib.parse import unquote

MAX_PATH = 400
MAX_BRACE_EXPANSION = 64

_POSITION = re.compile(r"(?:::|#|:(?=[\w~<]))[^/]*$|\(\d+(?:, ?\d+)?\)$")  # :12-30, #L25, ::test_name, (12,3)
_ESCAPED = re.compile(r"\\([_*\[\]()])")
_BRACES = re.compile(r"\{((?=[^{}]*?(?:,|=>))[^{}]*+)\}")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/|\$\{?[A-Z]|%\w+%")
_PERMALINK = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/(?:-/)?(?:blob|blame|tree|raw|edit)/([^?#]+)")
_RAW = re.compile(r"https?://raw\.[^/]+/([\w.-]+/[\w.-]+)/([^?#]+)")


def without_position(text: str) -> str:
    return _POSITION.sub("", text)


def with_slashes(text: str) -> str:
    """A backslash is Markdown's escape in a path that also has slashes, and otherwise Windows' separator."""
    if "\\" in text:
        text = _ESCAPED.sub(r"\1", text) if "/" in text or "\\_\\_" in text else text
        text = re.sub(r"\\+", "/", text)
    while text.startswith("./"):
        text = text[2:]
    return text.replace("/./", "/")


def is_absolute(path: str) -> bool:
    return _ABSOLUTE.match(path) is not None


def stays_inside(path: str) -> bool:
    names = path.removesuffix("/").lower().split("/")
    return not is_absolute(path) and path.isprintable() and {"", ".", "..", ".git"}.isdisjoint(names)


def expand_braces(text: str) -> list[str] | None:
    """None if there would be more than MAX_BRACE_EXPANSION."""
    done, pending = [], [text]
    while pending:
        text = pending.pop()
        if found := _BRACES.search(text):
            options = reversed(re.split(",|=>", found[1]))  # git writes a rename as {old => new}
            pending += [text[: found.start()] + option.strip() + text[found.end() :] for option in options]
        else:
            done.append(text)
        if len(done) + len(pending) > MAX_BRACE_EXPANSION:
            return None
    return done


def around_braces(text: str) -> str:
    """A pattern that covers whatever the braces stand for."""
    folder = text.partition("{")[0].rpartition("/")[0]
    return f"{folder}/" if folder else "**/*"


def permalink(url: str) -> tuple[str, list[str]] | None:
    """The repository that a link points into, and the paths it could mean: a branch's name may hold slashes."""
    found = _PERMALINK.match(url) or _RAW.match(url)
    if not found:
        return None
    names = unquote(found[2]).split("/")
    return found[1], ["/".join(names[start:]) for start in range(1, min(len(names), 5))]
