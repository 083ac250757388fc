"""How far a piece of work has come, from a status field or the name of a board's column."""

import re
from enum import Enum


class WorkStatus(Enum):
    """Each value ends the sentence "It is ..."."""

    DONE = "already done"
    IN_REVIEW = "in review"
    IN_PROGRESS = "in progress"
    PLANNED = "planned"
    SET_ASIDE = "set aside"


UNDER_WAY = (WorkStatus.IN_PROGRESS, WorkStatus.IN_REVIEW)
_CHECK = r"(?:(?:code|peer|pr|final|qa) )?(?:review|qa|test(?:ing)?|verification|validation|acceptance|uat)"
_WAITING = r"(?:ready (?:for|to)|waiting (?:for|on)|awaiting|pending|needs?|under|in|to|for)"
_DROPPED = r"cancell?ed|dropped|abandoned|won ?t ?(?:fix|do)|not planned|duplicate|obsolete|rejected|superseded"
# The first that fits counts, so "ready for review" is not "ready".
_WORDS = {
    WorkStatus.SET_ASIDE: rf"(?:closed (?:as )?)?(?:{_DROPPED})|drafts?|blocked|on hold|deferred|icebox|someday|parked",
    WorkStatus.DONE: r"(?:(?:dev|development|code|implementation|all|fully|recently) )?(?:done|completed?|finished)"
    r"|closed|resolved|fixed|shipped|merged|landed|released|deployed|delivered|implemented|executed|archived?",
    WorkStatus.IN_REVIEW: rf"(?:{_WAITING} ?)?{_CHECK}|{_WAITING} (?:merge|deploy(?:ment)?|release|ship|done)"
    r"|reviewing|changes requested|pr open",
    WorkStatus.IN_PROGRESS: r"(?:work )?in ?(?:progress|dev(?:elopment)?|flight)|wip|doing|active|started|running"
    r"|claimed|ongoing|underway|implementing",
    WorkStatus.PLANNED: r"planned|to ?dos?|ready|open|pending|new|backlog|not started|queued|approved",
}
_PATTERNS = {progress: re.compile(rf"(?:{words})\b") for progress, words in _WORDS.items()}


def words_of(text: str) -> str:
    """In lower case, without emphasis, emoji and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def progress_of(text: str, *, whole: bool = False) -> WorkStatus | None:
    """What the text's first words say, or with `whole`, all of them."""
    words = words_of(text)
    return next((p for p, form in _PATTERNS.items() if (form.fullmatch if whole else form.match)(words)), None)
