"""The parts of a commit message, and whether its subject says anything."""

import re
from collections.abc import Iterable

from parallel_issues.structs import Struct

_TRAILER = re.compile(r"(?:[A-Za-z][A-Za-z0-9-]*|BREAKING CHANGE):(?:[ \t]+\S|\n[ \t]+\S).*", re.DOTALL)
_REFERENCE = re.compile(r"[A-Za-z-]+ #\d+")
_UNFINISHED = re.compile(r"\W*(?:wip\b|work in progress|(?:fixup|squash|amend)!|checkpoint\b(?!:)|te?mp\b(?!:))", re.I)
_EMPTY_WORDS = frozenset(
    "a add agent an and apply by change changes chore code comments commit done edit edits feedback file files first "  # noqa: SIM905
    "fix fixed fixes initial issue it lint minor misc more my progress save small some stuff task test tests the "
    "things typo update updated updates work".split()
)


class MessageParts(Struct, frozen=True):
    subject: str
    body: str = ""
    trailers: tuple[str, ...] = ()


def split(message: str) -> MessageParts:
    """More lenient than git, since a hook may append a trailer with no blank line before it, or with several."""
    subject, _, rest = message.strip().partition("\n")
    lines = re.split(r"\n(?![ \t]+\S)", rest)  # an indented line continues the one above
    start = len(lines)
    while start and _may_end_a_message(lines[start - 1]):
        start -= 1
    trailers = [line.strip() for line in lines[start:] if _TRAILER.fullmatch(line)]
    body = [*lines[:start], *(line for line in lines[start:] if not _TRAILER.fullmatch(line))]
    return MessageParts(subject.strip(), "\n".join(body).strip(), tuple(dict.fromkeys(trailers)))


def trailers_of(messages: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(trailer for message in messages for trailer in split(message).trailers))


def the_meaningful_one(messages: Iterable[str]) -> str:
    """Empty if there is none, or if there are several, of which none speaks for the whole change."""
    meaningful = [message for message in messages if _is_meaningful(split(message).subject)]
    return meaningful[0] if len(meaningful) == 1 else ""


def _may_end_a_message(line: str) -> bool:
    return not line.strip() or bool(_TRAILER.fullmatch(line) or _REFERENCE.fullmatch(line))


def _is_meaningful(subject: str) -> bool:
    words = re.findall(r"[^\W\d_]+", subject.lower())
    is_one_word = len(subject.split()) == 1 and subject.isascii()
    return not (is_one_word or _UNFINISHED.match(subject) or _EMPTY_WORDS.issuperset(words))
