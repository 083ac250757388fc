"""Knowing the CI checks that judge a title or commit messages, and waiting for them to run again after an edit."""

import re
from collections.abc import Sequence

from parallel_issues.model.forge import Check
from parallel_issues.model.state import TaskState

RUNS_AGAIN_WITHIN = 20  # seconds, for a check that an edit starts. A longer `ci_grace` counts instead.

_PULL = r"(?:pr|pull request)s?"
_NAME = re.compile(
    rf"\b(?:{_PULL} ?(?:title|name)s?|(?:check|lint|validate|verify) titles?|titles? (?:check|lint|format)\w*"
    rf"|(?:semantic|conventional) ?(?:{_PULL}|commits?|titles?)|commit ?(?:lint|messages?|msg)|lint commits?|gitlint)\b"
    r"|^title$"
)
# What action-semantic-pull-request, commitlint and the like print.
_SAYS_TITLE = re.compile(r"\b(?:pull request|PR)(?:'s)? title\b", re.IGNORECASE)
_SAYS_RULE = re.compile(r"✖.*\[(?:type|scope|subject|header|body|footer)-[a-z-]+\]")
_OF_TESTS = re.compile(r"test|spec\b|build", re.IGNORECASE)


def is_title_check(check: Check, log: str = "") -> bool:
    """By its name, or else by its words, unless it is a test, which may say anything."""
    if _NAME.search(" ".join(re.findall(r"[a-z0-9]+", check.name.lower()))):
        return True
    said = f"{check.summary}\n{log}"
    return not _OF_TESTS.search(check.name) and bool(_SAYS_TITLE.search(said) or _SAYS_RULE.search(said))


def judges_commits(check: Check, log: str) -> bool:
    """A new title alone does not satisfy such a check."""
    said = f"{check.name} {log}".lower()
    return "title" not in said and bool(re.search("commit|gitlint", said) or _SAYS_RULE.search(log))


def are_stale(task: TaskState, failed: Sequence[Check]) -> bool:
    """Whether all that fails is what failed on an earlier title."""
    refused = task.wording.refused_title
    if refused is None or refused.head != task.head or refused.title == task.wording.shown_title:
        return False
    return set(failed) <= set(refused.checks)
