"""What kind of work a short request asks for, how risky it is, and whether it is too big for a list item.

The verb that leads decides more than the nouns do: `review the parser` is a review, `add a review button` is not.
An item that asks for any change never gets a read-only kind, as the change would then silently not be made.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from operator import not_

from parallel_issues.model.task import READ_ONLY, Kind, Risk
from parallel_issues.reading.clauses import (
    PATH,
    VERSION,
    Clause,
    Words,
    clauses_of,
    ends_with,
    has,
    is_in,
    opening,
    subsystems,
    words_in_paths,
    words_of,
)
from parallel_issues.reading.too_big import too_big
from parallel_issues.structs import Struct

_RISKY_KINDS = frozenset({Kind.DEV, Kind.COMPLEX, Kind.REVIEW, Kind.DEBUG})
_HEADLINE_LIMIT = 1000
_OPENING_LIMIT = 300
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_NO_PROSE = re.compile(r"#+ |\*\*[^*]{1,30}(?::\*\*|\*\*:)")


class Classification(Struct, frozen=True):
    kind: Kind
    risk: Risk
    route: str | None = None  # why it is too big for a list item, such as "a new project"


def classify(text: str) -> Classification:
    """The first line decides the kind, unless it is ambiguous without the rest. Every line counts for the risk."""
    kind, route = Kind.AMBIGUOUS, None
    for part in dict.fromkeys([text.strip().partition("\n")[0][:_HEADLINE_LIMIT], text[:_HEADLINE_LIMIT]]):
        words, clauses = words_of(part), clauses_of(part)
        if clauses and kind is Kind.AMBIGUOUS:
            kind, route = _kind(words, clauses), route or too_big(words, clauses)
    if route and kind is Kind.AMBIGUOUS:
        kind = Kind.DEV
    return Classification(kind, risk_of(kind, text), route)


def classify_build(text: str, body: str = "") -> Classification:
    """Classify an issue, a task file or a planner's unit. Those always change code, and are never too big.

    Only the body's opening counts for the risk, because words such as "password" come up by chance further down.
    """
    kind = classify(text).kind
    if kind in READ_ONLY or kind is Kind.AMBIGUOUS:
        kind = Kind.DEV
    return Classification(kind, risk_of(kind, f"{text}\n{_opening_paragraph(body)}"))


def _opening_paragraph(body: str) -> str:
    """The first run of lines that are no heading, field or front matter."""
    lines = _FRONT_MATTER.sub("", body[: _HEADLINE_LIMIT * 4]).splitlines()
    prose = ("" if _NO_PROSE.match(line) else line.strip() for line in lines)
    return " ".join(takewhile(bool, dropwhile(not_, prose)))[:_OPENING_LIMIT]


def risk_of(kind: Kind, text: str) -> Risk:
    if kind not in _RISKY_KINDS:
        return Risk.HIGH if kind is Kind.SECURITY else Risk.LOW
    lines = map(words_of, text.splitlines())
    risky = any(
        has("risky", words, "not_risky") or has("security", words, "not_security") or _alters_schema(words)
        for words in lines
    )
    named = any(has("risky", words, "not_risky") for words in words_in_paths(text))
    return Risk.HIGH if risky or named else Risk.LOW


def _alters_schema(words: Words) -> bool:
    pairs = (("schema_verbs", "schema_nouns"), ("schema_edits", "schema_parts"))
    return any(has(verbs, words, "not_schema") and has(nouns, words, "not_schema") for verbs, nouns in pairs)


def _kind(words: Words, clauses: Sequence[Clause]) -> Kind:
    changes = [clause for clause in clauses if clause.changes]
    is_security_test = clauses[0].verb == ("test",) and len(changes) == 1 and has("security", words, "not_security")
    if (
        not changes
        or is_security_test
        or (clauses[0].group and not clauses[0].changes and all(map(_only_reports, changes)))
    ):
        return _without_a_change(words, clauses)
    lead = changes[0]
    heading = clauses[0].words if clauses[0].group is None else ()  # `README:` in `README: add an example`
    subject = heading + lead.words
    if all(_is_vague(clause.rest) for clause in clauses) and lead.group != "quick":
        return Kind.AMBIGUOUS
    is_trivial = all(_is_quick(clause) for clause in changes)
    is_docs = lead.group == "document" or has("docs", subject) or (not lead.rest and has("docs", words))
    if lead.group in ("change", "change_or_noun") and has("docs", lead.target) and ends_with("widgets", lead.target):
        is_docs = False  # a docs link, or a changelog parser
    fixes = lead.group == "fix" or (lead.group == "prevent" and _prevents_a_fault(lead))
    if (fixes or _is_fault(heading)) and not is_trivial and (not is_docs or has("failures", subject)):
        return Kind.DEBUG
    verbs = sum(clause.group is not None for clause in clauses)
    if is_docs and (verbs < 3 or all(has("docs", clause.words) or not clause.rest for clause in changes)):
        return Kind.DOCS
    if is_trivial:
        return Kind.QUICK
    return Kind.COMPLEX if verbs >= 3 or subsystems(words) >= 4 else Kind.DEV


def _without_a_change(words: Words, clauses: Sequence[Clause]) -> Kind:
    lead = next((clause for clause in clauses if clause.group), clauses[0])
    asks = bool(opening("questions", clauses[0].words, inflected=False))
    if has("security", words, "not_security") and not (lead.group is None and has("typos", words)):
        return Kind.SECURITY
    if lead.group and _is_vague(lead.rest) and len(clauses) == 1:
        return Kind.AMBIGUOUS
    if lead.group == "review" or (lead.group is None and has("review_nouns", words) and not _is_fault(words)):
        return Kind.REVIEW
    if lead.verb == ("explain",) and has("docs", words):
        return Kind.DOCS
    if "why" in words and has("failures", words):
        return Kind.DEBUG
    if lead.group == "research" or asks or (has("research_nouns", words) and not _is_fault(words)):
        return Kind.RESEARCH
    is_request = not {"should", "must", "needs", "need"}.isdisjoint(words)
    if has("docs", words) and not has("failures", words):
        return Kind.DOCS
    if has("typos", words) or has("small_changes", words):
        return Kind.QUICK
    reports = any(is_in("predicates", word) or is_in("symptom_verbs", word) for word in words[1:])
    if (_is_fault(words) or reports) and not is_request and not _is_vague(words[:1] + words[-1:]):
        return Kind.DEBUG
    if subsystems(words) >= 4:
        return Kind.COMPLEX
    if is_request or has("tests", words) or words[0] in ("feat", "feature", "new"):
        return Kind.DEV
    return Kind.AMBIGUOUS


def _only_reports(clause: Clause) -> bool:
    writes = clause.verb[0] in ("write", "document", "describe", "make")
    return bool(opening("reporting_verbs", clause.words)) or (writes and ends_with("findings", clause.target))


def _prevents_a_fault(clause: Clause) -> bool:
    """To handle errors is a feature, and to handle a crash is a fix."""
    flaw = has("flaws", clause.rest) and clause.verb != ("handle",)
    return flaw or has("failures", clause.rest) or has("security", clause.rest, "not_security")


def _is_fault(words: Words) -> bool:
    return has("failures", words) or has("flaws", words)


def _is_vague(words: Words) -> bool:
    return all(opening("vague", (word,)) for word in words)


def _is_quick(clause: Clause) -> bool:
    if clause.group in ("quick", "upgrade"):
        return True
    if clause.verb[0] in ("add", "implement", "support", "cache", "install", "inject"):
        return False
    if clause.verb == ("update",) and (VERSION in clause.rest or not {"version", "latest"}.isdisjoint(clause.rest)):
        return True
    if clause.group == "fix" and has("typos", clause.rest):
        return True
    target = tuple(word for word in clause.target if word != PATH and not is_in("determiners", word))
    return has("small_changes", target) or has("typos", target)
