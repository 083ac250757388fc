"""Telling a text that gives an agent too little to go on."""

import re
from enum import StrEnum

_EMPTY_LINE = re.compile(r"#{1,6} .*|\*\*[^*]+\*\*:?|_?(?:no (?:response|description)|n/?a|tbd|todo)?[\W_]*", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?？。])\s+|\n\s*\n")
_COURTESY = re.compile(r"\W*(?:hi|hello|hey|(?:many )?thanks?|cheers|just (?:curious|wondering))\b[^?？]{0,30}", re.I)
_REQUEST = re.compile(r"\W*(?:(?:can|could|would|will) (?:you|we|someone)|please)\b", re.IGNORECASE)
_LONGEST_QUESTION = 600  # characters


class Lack(StrEnum):
    NO_BODY = "no body"
    ONLY_A_QUESTION = "only a question"


def lack_of(body: str, title: str) -> Lack | None:
    """A template that was left empty is no body. "Could you add…?" asks for work, and is no mere question."""
    lines = (line.strip() for line in body.splitlines())
    text = "\n".join("" if _EMPTY_LINE.fullmatch(line[:300]) else line for line in lines).strip()
    if len(text) > _LONGEST_QUESTION:
        return None
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence and not _COURTESY.fullmatch(sentence)]
    if not sentences or text.casefold() == title.strip().casefold():
        return Lack.NO_BODY
    if all(sentence.rstrip("!*_ ").endswith(("?", "？")) and not _REQUEST.match(sentence) for sentence in sentences):
        return Lack.ONLY_A_QUESTION
    return None
