"""The JSON object that an agent hands in. Models write it, so whatever can be understood is accepted."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from parallel_issues.model.job import AgentResult, Ending, Finding, Severity, Unit
from parallel_issues.model.remarks import RemarkAnswer
from parallel_issues.structs import Struct, replace
from parallel_issues.text import one_line

OUTBOX = "outbox"  # in the job's folder, for the result of an agent that may write only some folders
MAX_SIZE = 1_000_000  # characters
_MOST_FENCES = 20
_LONGEST_QUESTION = 4000
_OPENING_FENCE = re.compile(r"(?:`{3,10}|~{3,10})[ \t]{0,10}(?:json\w?)?\s{0,100}(?=\{)", re.IGNORECASE)
_CLOSING_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})?")
_SAYS_BLOCKED = re.compile(r"\bstatus\W{1,10}blocked\b", re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)  # models leave raw line breaks in strings
_STATUSES = {
    **dict.fromkeys(("done", "ok", "success", "complete", "completed"), Ending.DONE),
    **dict.fromkeys(("blocked", "failed", "error"), Ending.BLOCKED),
    "limited": Ending.LIMITED,
}
_SEVERITIES = {
    **{severity.value: severity for severity in Severity},
    "blocker": Severity.CRITICAL,
    "major": Severity.HIGH,
    **dict.fromkeys(("minor", "nit", "info"), Severity.LOW),
}
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False}
_T = TypeVar("_T")


class ParsedResult(Struct, frozen=True):
    status: Ending | None = None  # DONE, BLOCKED or LIMITED
    cost_usd: float | None = None
    reset_at: float | None = None
    result: AgentResult = AgentResult()
    hides_status: bool = False  # it, or its status, cannot be read


def read_handed_in(file: Path, in_message: str) -> ParsedResult:
    """The result file, or else the object that the agent's last message ends with."""
    data = b""
    try:
        if file.is_symlink() and file.readlink().parent.name == OUTBOX:
            file = file.readlink()  # the link is ours
            if file.is_symlink():  # from a sandbox, it would bring a file of the user's into the report
                raise OSError(0, "it is a link")
        if file.exists() and not file.is_file():
            raise OSError(0, "it is no plain file")
        with suppress(FileNotFoundError), file.open("rb") as opened:
            data = opened.read(MAX_SIZE + 1)
    except OSError as error:
        return ParsedResult(
            result=AgentResult(problem=f"the result cannot be read: {error.strerror}"), hides_status=True
        )
    if data.strip():
        return read_result(data)
    parsed = read_result(in_message)
    # A message may end with any other JSON, such as a sample from the agent's work.
    return parsed if "status" in in_message else replace(parsed, hides_status=False)


def read_result(text: str | bytes) -> ParsedResult:
    """Never raises: a key that cannot be read counts as left out, and `result.problem` says why."""
    try:
        fields = _fields(_document(text))
    except ValueError as error:
        head = text[:MAX_SIZE] if isinstance(text, str) else text[:MAX_SIZE].decode(errors="replace")
        said = Ending.BLOCKED if _SAYS_BLOCKED.search(head) else None
        return ParsedResult(said, result=AgentResult(problem=f"the result {error}"), hides_status=True)
    problems: list[str] = []

    def read(key: str, convert: Callable[[object], _T]) -> _T | None:
        try:
            return None if fields.get(key) is None else convert(fields[key])
        except ValueError as error:
            problems.append(f"`{key}` {error}")
            return None

    status = read("status", _status)
    hides_status = bool(problems)
    summary, notes = read("summary", _text), read("notes", _notes)
    findings = read("findings", lambda value: tuple(map(_finding, _items(value))))
    files = read("files", _names)
    tasks = read("tasks", lambda value: tuple(_unit(item, n) for n, item in enumerate(_items(value), 1)))
    title, description = (read("title", _text) or "").partition("\n")[0], read("description", _text) or ""
    reply, question = read("reply", _reply) or (), (read("question", _text) or "")[:_LONGEST_QUESTION]
    result = AgentResult(summary or "", notes or {}, findings, files, tasks, "; ".join(problems) or None)
    result = replace(result, title=title, description=description, reply=reply, question=question)
    return ParsedResult(status, amount(fields.get("cost_usd")), _moment(fields.get("reset_at")), result, hides_status)


def split_message(message: str) -> tuple[str, str | None]:
    """A message's prose, and the JSON object that it is, or that its last fence holds."""
    message = message.strip()
    with suppress(ValueError, RecursionError):
        if message.startswith("{") and _DECODER.raw_decode(message)[1] == len(message):
            return "", message
    prose, handed_in, read_up_to = message, None, 0
    for fence in list(_OPENING_FENCE.finditer(message))[-_MOST_FENCES:]:
        if fence.start() < read_up_to:
            continue  # quoted inside the object that was just read
        try:
            read_up_to = _DECODER.raw_decode(message, fence.end())[1]
        except (ValueError, RecursionError):
            if "json" in fence[0].lower():  # an earlier fence, perhaps an example, must not stand in for it
                prose, handed_in = message[: fence.start()], message[fence.end() :]
        else:
            prose = message[: fence.start()] + _CLOSING_FENCE.sub("", message[read_up_to:], count=1)
            handed_in = message[fence.end() : read_up_to]
    return prose.strip(), handed_in


def amount(value: object) -> float | None:
    """A number that is finite and not negative, or else None."""
    with suppress(ValueError):
        if isinstance(value, int | float | str):
            number = float(str(value).strip().removeprefix("$"))
            return number if 0 <= number < math.inf else None
    return None


def _document(text: str | bytes) -> object:
    if len(text) > MAX_SIZE:
        raise ValueError(f"is longer than {MAX_SIZE:,} characters")
    if isinstance(text, bytes):
        text = text.decode(json.detect_encoding(text), errors="replace")
    text = text.lstrip("\ufeff").strip()
    if not text:
        return {}
    try:
        return _DECODER.decode(text if text.startswith("{") else split_message(text)[1] or text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not JSON: {one_line(str(error))}") from None


def _fields(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"has {_shown(value)} where an object belongs")
    folded = {re.sub(r"[\s_-]", "", key).lower(): item for key, item in value.items()}
    return folded | {key: folded.get(key.replace("_", "")) for key in ("cost_usd", "reset_at", "depends_on")}


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"has {_shown(value)} where text belongs")
    # JSON can spell half of a surrogate pair and a NUL, which no file or command line takes.
    return str(value).encode(errors="replace").decode().replace("\0", "").strip()


def _names(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_text, _items(value)))))


def _status(value: object) -> Ending:
    if (status := _STATUSES.get(_text(value).lower())) is None:
        raise ValueError(f"is {_shown(value)}, not done, blocked or limited")
    return status


def _notes(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError("is not an object of paths and texts")
    return {_text(path): _text(note) for path, note in value.items() if note is not None}


def _reply(value: object) -> tuple[RemarkAnswer, ...]:
    """One text, a list of answers that each name a remark, or an object from remarks' numbers to answers."""
    if isinstance(value, dict) and all(key.strip().isdecimal() for key in value):
        value = [{"remark": key, **(item if isinstance(item, dict) else {"text": item})} for key, item in value.items()]
    if not any(isinstance(item, dict) for item in _items(value)):
        value = _text(value)
    answers = []
    for item in _items(value):
        fields = _fields(item if isinstance(item, dict) else {"text": item})
        number, changed = re.search(r"[0-9]{1,6}", str(fields.get("remark"))), str(fields.get("changed")).lower()
        texts = [fields[key] for key in ("text", "reply", "body") if fields.get(key) is not None]
        if not (texts or number):
            raise ValueError("has an answer with no `text`")
        answers.append(RemarkAnswer(_text(texts[:1]), int(number[0]) if number else None, _SWITCHES.get(changed)))
    return tuple(answer for answer in answers if answer.text)


def _finding(value: object) -> Finding:
    fields = _fields(value)
    severity = _SEVERITIES.get(str(fields.get("severity")).strip().lower())
    if severity is None:
        raise ValueError(f"has the severity {_shown(fields.get('severity'))}, not critical, high, medium or low")
    return Finding(severity, _text(fields.get("text") or fields.get("message") or fields.get("description") or ""))


def _unit(value: object, position: int) -> Unit:
    fields = {key: item for key, item in _fields(value).items() if item is not None}
    title = _text(fields.get("title", ""))
    if not title:
        raise ValueError(f"has no title in item {position}")
    key, body = _text(fields.get("key", "")) or str(position), _text(fields.get("body", ""))
    return Unit(key, title, body, _names(fields.get("files", [])), _names(fields.get("depends_on", [])))


def _moment(value: object) -> float | None:
    """Seconds or milliseconds since 1970, or an ISO 8601 time."""
    if (number := amount(value)) is not None:
        return number / 1000 if number > 1e11 else number
    try:
        return datetime.fromisoformat(str(value).strip()).timestamp()
    except (ValueError, OverflowError):
        return None


def _shown(value: object) -> str:
    if isinstance(value, list):
        return "a list"
    return "an object" if isinstance(value, dict) else one_line(repr(value), 40)
