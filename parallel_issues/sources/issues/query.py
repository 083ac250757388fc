"""The issues that the command line's arguments name."""

import re
import unicodedata
from collections.abc import Sequence

from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct

MAX_ISSUES = 5000
MAX_NUMBER = 2**31 - 1  # GraphQL's Int
_GAP = r"[\s,;、&+\[\]()<>'\"“”‘’`\u200b\ufeff]"
_REPO = r"[\w.-]{1,100}/[\w.-]{1,100}"
_ITEM = re.compile(
    rf"""(?: (?:https?://)? (?P<host>[\w.-]{{1,253}}(?::\d{{1,5}})?) / (?P<url_repo>{_REPO}) / (?:issues|pull)
             / (?P<number>[0-9]+) (?:[/?\#][^\s,;<>]*)?
           | (?: (?P<repo>{_REPO})\# | \#\s? | gh- )? (?P<first>[0-9]+)
             (?: \s* (?:[-‐‑‒–—―−~〜]{{1,2}} | \.{{2,3}} | to | through) \s* (?:\#|gh-)? (?P<last>[0-9]+) )?
        ) (?={_GAP}|\#|\.(?:\s|$)|$)
        | (?P<separator> {_GAP} | and\b | \.(?=\s|$) )
        | (?P<other>\S+)""",
    re.IGNORECASE | re.VERBOSE,
)


class IssueNumbers(Struct, frozen=True):
    numbers: tuple[int, ...] = ()  # each once, in the order given
    repo: str | None = None  # where a URL or OWNER/NAME#N names one
    host: str | None = None


class IssueQuery(Struct, frozen=True):
    """Which issues to plan. `numbers` and `parent` add up. The rest filter them or, without them, all open issues."""

    numbers: Sequence[int] = ()
    parent: int | None = None
    labels: Sequence[str] = ()
    milestone: str | None = None
    all_ready: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.numbers or self.parent or self.labels or self.all_ready) and self.milestone is None


def parse_issue_numbers(words: Sequence[str]) -> IssueNumbers:
    text = unicodedata.normalize("NFKC", " ".join(words))
    numbers: dict[int, None] = {}
    repo = host = None
    for item in _ITEM.finditer(text):
        if item["separator"]:
            continue
        if item["other"]:
            raise UserError(_not_a_number_message(item["other"]))
        numbers.update(dict.fromkeys(_numbers(item)))
        check_size(len(numbers))
        repo = _only_one(repo, item["url_repo"] or item["repo"], "repositories")
        host = _only_one(host, item["host"] and item["host"].lower().removeprefix("www."), "hosts")
    if text.strip() and not numbers:
        raise UserError(_not_a_number_message(text))
    return IssueNumbers(tuple(numbers), repo, host)


def check_size(count: int) -> None:
    if count > MAX_ISSUES:
        raise UserError(f"That is {count:,} issues, over the limit of {MAX_ISSUES:,} a run. Choose fewer.")


def _numbers(item: re.Match[str]) -> range:
    start = item["number"] or item["first"]
    first, last = _number(start), _number(item["last"] or start)
    if last < first:
        raise UserError(f"The range {quoted(item[0])} runs backwards. Write both numbers in full, the lower first.")
    check_size(last - first + 1)
    return range(first, last + 1)


def _number(digits: str) -> int:
    if len(digits) > 20 or not 1 <= int(digits) <= MAX_NUMBER:
        raise UserError(f"No issue has the number {quoted(digits)}. Numbers run from 1 to a limit of {MAX_NUMBER:,}.")
    return int(digits)


def _only_one(known: str | None, named: str | None, plural: str) -> str | None:
    if known and named and known.lower() != named.lower():
        raise UserError(f"The issues are in two {plural}, {known} and {named}. Start a run for each.")
    return known or named


def _not_a_number_message(word: str) -> str:
    flag = {"json": "--issues", "jsonl": "--issues", "md": "--list", "txt": "--list"}.get(word.rpartition(".")[2])
    advice = f"To read a file, put `{flag}` before it." if flag else "`--help` lists the commands."
    return f"{quoted(word)} is not an issue number, range or URL. Write them like `732 733` or `732-743`. {advice}"
