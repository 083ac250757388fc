"""From a path as someone wrote it to a path as git writes it."""

import re

MAX_PATH = 400
MAX_BRACE_EXPANSION = 64

_POSITION = re.compile(r"(?:::|#|:(?=[\w~<]))[^/]*$|\(\d+(?:, ?\d+)?\)$")  # :12-30, #L25, ::test_name, (12,3)
_ESCAPED = re.compile(r"\\([_*\[\]()])")
_BRACES = re.compile(r"\{((?=[^{}]*?(?:,|=>))[^{}]*+)\}")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/|\$\{?[A-Z]|%\w+%")


def normalized(text: str) -> str:
    """Without a position in the file, and with forward slashes.

    A backslash is Markdown's escape in a path that also has slashes, and otherwise Windows' separator.
    """
    text = _POSITION.sub("", text)
    if "\\" in text:
        text = _ESCAPED.sub(r"\1", text) if "/" in text or "\\_\\_" in text else text
        text = re.sub(r"\\+", "/", text)
    return re.sub(r"^(?:\./)+", "", text).replace("/./", "/")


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
