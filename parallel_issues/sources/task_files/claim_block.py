"""The block at the end of a claimed task file. It names the run, and holds what is needed to undo the claim."""

import json
import re

import msgspec

from parallel_issues.sources.task_files.fields import TaskField, fields_of, status_field
from parallel_issues.sources.task_files.rows import CLAIM_OPENING
from parallel_issues.structs import Struct, asdict, replace
from parallel_issues.text import one_line

_CLOSING = "<!-- /parallel-issues -->"
_NEWLINE = re.compile(r"\r\n|\n|\r")
_BLOCK = re.compile(
    rf"(?:\r\n|\n|\r)?{CLAIM_OPENING}(?P<claim>\{{[^\r\n<]*\}}) -->(?s:.{{0,5000}}?){_CLOSING}(?:\r\n|\n|\r)?"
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
    # The escapes keep the old status from opening or ending a comment.
    record = json.dumps(asdict(claim)).replace("<", "\\u003c").replace(">", "\\u003e")
    lines = ["", f"{CLAIM_OPENING}{record} -->"]
    if field:
        text = _with_value(text, field, _formatted_like(field.value, status))
    else:
        lines.append(f"**Status:** {status}")
    lines.append(f"**Started:** {started} (run {run})")
    if note.strip():
        lines.append(f"**Note:** {one_line(note, 1000).replace('<!--', '&lt;!--')}")
    newline = _NEWLINE.search(text)
    return text + (newline[0] if newline else "\n").join([*lines, _CLOSING, ""])


def without_claim(text: str) -> str:
    """The text without the claim. A person's later edits stay, also to the status."""
    found, claim = _BLOCK.search(text), parse_claim(text)
    if not found:
        return text
    before, after = text[: found.start()], text[found.end() :]
    newline = _NEWLINE.match(found[0]) if after and not before.endswith(("\n", "\r")) else None
    text = before + (newline[0] if newline else "") + after
    # An earlier release took any first status for the task's, and wrote on the key's line, above a folded value.
    if field := status_field(text) or next(iter(fields_of(text, "status")), None):
        field = replace(field, value=_NEWLINE.split(field.value)[0])
    if claim and field and claim.was is not None and field.value == _formatted_like(claim.was, claim.status).strip():
        if claim.was:
            return _with_value(text, field, claim.was)
        return text[: field.start - 1] + text[field.start + len(field.value) :]
    return text


def _with_value(text: str, field: TaskField, value: str) -> str:
    return text[: field.start] + value + text[field.start + len(field.value) :]


def _formatted_like(old: str, new: str) -> str:
    """An empty field needs a space after its colon, and `**Status: todo**` keeps the end of its emphasis."""
    if not old:
        return " " + new
    return new + "**" if old.endswith("**") and old.count("**") == 1 else new
