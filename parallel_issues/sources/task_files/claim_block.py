"""The block at the end of a claimed task file: whose the task is, and all that undoing the claim needs."""

import json
import re

import msgspec

from parallel_issues.sources.task_files.fields import Field, status_field
from parallel_issues.structs import Struct, asdict
from parallel_issues.text import one_line

_OPENING, _CLOSING = "<!-- parallel-issues ", "<!-- /parallel-issues -->"
_NEWLINE = re.compile(r"\r\n|\n|\r")
_BLOCK = re.compile(
    rf"(?:\r\n|\n|\r)?{_OPENING}(?P<claim>\{{[^\r\n<]*\}}) -->(?s:.{{0,5000}}?){_CLOSING}(?:\r\n|\n|\r)?"
)


class ClaimBlock(Struct, frozen=True):
    """A stored format: new fields need defaults."""

    run: str
    started: str
    status: str  # as we set it
    was: str | None = None  # the status before; None if the file had no such field


def parse_claim(text: str) -> ClaimBlock | None:
    found = _BLOCK.search(text)
    try:
        return msgspec.json.decode(found["claim"], type=ClaimBlock) if found else None
    except msgspec.DecodeError:
        return None


def with_claim(text: str, run: str, started: str, status: str, note: str = "") -> str:
    text = without_claim(text)
    field = status_field(text)
    claim = ClaimBlock(run, started, status, field.value if field else None)
    lines = [
        # The escapes keep the old status from opening or ending a comment.
        _OPENING + json.dumps(asdict(claim)).replace("<", "\\u003c").replace(">", "\\u003e") + " -->",
        *([] if field else [f"**Status:** {status}"]),
        f"**Started:** {started} (run {run})",
        *([f"**Note:** {one_line(note, 1000).replace('<!--', '&lt;!--')}"] if note.strip() else []),
        _CLOSING,
    ]
    newline = found[0] if (found := _NEWLINE.search(text)) else "\n"
    return (_with_value(text, field, status) if field else text) + newline.join(["", *lines, ""])


def without_claim(text: str) -> str:
    """The file as it was before the claim, with whatever a person has changed since, its status included."""
    found, claim = _BLOCK.search(text), parse_claim(text)
    if not found:
        return text
    before, after = text[: found.start()], text[found.end() :]
    joint = _NEWLINE.match(found[0]) if after and not before.endswith(("\n", "\r")) else None
    text = before + (joint[0] if joint else "") + after
    field = status_field(text)
    if claim and field and claim.was is not None and field.value == _shaped(claim.was, claim.status).strip():
        if claim.was:
            return _with_value(text, field, claim.was, shape=False)
        return text[: field.start - 1] + text[field.start + len(field.value) :]
    return text


def _with_value(text: str, field: Field, value: str, *, shape: bool = True) -> str:
    value = _shaped(field.value, value) if shape else value
    return text[: field.start] + value + text[field.start + len(field.value) :]


def _shaped(old: str, new: str) -> str:
    """An empty field needs a space after its colon, and `**Status: todo**` keeps the end of its emphasis."""
    if not old:
        return " " + new
    return new + "**" if old.endswith("**") and old.count("**") == 1 else new
