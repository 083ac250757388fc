"""Text on its way to a forge: within GitHub's limits, and with a hidden marker to find it by."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote
from zlib import crc32

BODY_LIMIT = 65_536
TITLE_LIMIT = 256
_GAP = "\n\n*… shortened to fit the size limit …*\n\n"
_KEPT_END = 2_000
_MARKER = re.compile(r"\s*<!-- parallel-issues:(\S*) -->")
_SEAL = re.compile(r"<!-- parallel-issues:part-(\d)-([0-9a-f]{8}) -->")
_UNSEALED = re.compile(r"^## (?:Checks\s.*<sub>Written by a coding agent for |Landed\s+- )", re.MULTILINE | re.DOTALL)
_FENCE = re.compile(r"^ {0,3}(`{3,20}|~{3,20})(.*)", re.MULTILINE)


def fit(body: str, limit: int = BODY_LIMIT) -> str:
    """Cut from the middle, since closing keywords stand at one end or the other."""
    units = body.encode("utf-16-le", errors="replace")  # the stricter way to count an emoji
    if len(units) <= 2 * limit:
        return units.decode("utf-16-le")
    room = limit - _KEPT_END - len(_GAP) - 50  # and two fences
    head = units[: 2 * room].decode("utf-16-le", errors="ignore")
    tail = units[-2 * _KEPT_END :].decode("utf-16-le", errors="ignore")
    # Half a line could mean something else: `fixes #12` out of `fixes #123`.
    last_line_end = head.rfind("\n")
    if last_line_end > len(head) // 2:
        head = head[:last_line_end]
    tail = tail[tail.find("\n") + 1 :]
    closing, opening = _open_fence(head), _open_fence(body[: len(body) - len(tail)])
    return head + (closing and f"\n{closing}") + _GAP + (opening and f"{opening}\n") + tail


def fit_title(title: str) -> str:
    units = " ".join(title.split()).encode("utf-16-le", errors="replace")
    if len(units) <= 2 * TITLE_LIMIT:
        return units.decode("utf-16-le")
    return units[: 2 * TITLE_LIMIT - 2].decode("utf-16-le", errors="ignore") + "…"


def marked(marker: str, body: str) -> str:
    """The marker comes first, where neither a quotation nor the body's own text can stand in for it."""
    comment = f"<!-- parallel-issues:{quote(marker, safe=':/')} -->\n\n"
    return comment + fit(body, BODY_LIMIT - len(comment))


def sealed(parts: Sequence[str]) -> str:
    """A body in which each part ends with a hidden checksum, which shows later whether a person has edited it."""
    return "\n\n".join(_sealed_part(parts, index) for index in range(len(parts)))


def resealed(body: str, parts: Sequence[str]) -> str:
    """`body` with its unedited parts replaced. Everything else in it stays."""
    if not _SEAL.search(body) and _UNSEALED.search(body):
        return _below_unsealed(body, parts)
    result, start = "", 0
    for seal in _SEAL.finditer(body):
        index, is_unedited = int(seal[1]), _checksum(body[start : seal.start()]) == seal[2]
        if is_unedited and index < len(parts):
            result += ("\n\n" if start else "") + _sealed_part(parts, index)
        else:
            result += body[start : seal.end()]
        start = seal.end()
    result += body[start:]
    return result if fit(result) == result else body


def _below_unsealed(body: str, parts: Sequence[str]) -> str:
    """Earlier releases wrote no checksums, so any of it may be a person's. It counts as an edited first part."""
    later = (_sealed_part(parts, index) for index in range(1, len(parts)))
    result = "\n\n".join([body.rstrip(), "<!-- parallel-issues:part-0-00000000 -->", *later])
    return result if fit(result) == result else body


def _sealed_part(parts: Sequence[str], index: int) -> str:
    """The longest part is cut if all of them do not fit."""
    others = sum(len(part.encode("utf-16-le", errors="replace")) // 2 for part in (*parts[:index], *parts[index + 1 :]))
    text = fit(parts[index].strip(), max(BODY_LIMIT - others, BODY_LIMIT // len(parts)) - 60 * len(parts))
    return f"{text}\n\n<!-- parallel-issues:part-{index}-{_checksum(text)} -->"


def _checksum(text: str) -> str:
    """GitHub's editor changes line endings."""
    plain = text.replace("\r\n", "\n").strip()
    return f"{crc32(plain.encode(errors='replace')):08x}"


def marker_of(body: str | None) -> str | None:
    found = _MARKER.match(body or "")
    return unquote(found[1]) if found else None


def same(one: str | None, other: str) -> bool:
    return (one or "").replace("\r\n", "\n").strip() == other.replace("\r\n", "\n").strip()


def _open_fence(text: str) -> str:
    fence = ""
    for marks, rest in _FENCE.findall(text):
        if not fence:
            fence = marks
        elif marks.startswith(fence) and not rest.strip():
            fence = ""
    return fence
