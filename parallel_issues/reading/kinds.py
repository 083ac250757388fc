"""What kind of work a short request asks for, how risky it is, and whether it is too big for a list item.

The verb that leads decides more than the nouns do: `review the parser` is a review, `add a review button` is not.
An item that asks for any change never gets a read-only kind, as the change would then silently not be made.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise, takewhile
from operator import not_

from parallel_issues.model.task import READ_ONLY, Kind, Risk
from parallel_issues.reading import grammar
from parallel_issues.reading.grammar import PATH, VERSION, Clause, Words, ends_with, has, is_in, opening
from parallel_issues.structs import Struct

_RISKY_KINDS = frozenset({Kind.DEV, Kind.COMPLEX, Kind.REVIEW, Kind.DEBUG})
_HEADLINE_LIMIT = 1000
_OPENING_LIMIT = 300
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_NO_PROSE = re.compile(r"#+ |\*\*[^*]{1,30}(?::\*\*|\*\*:)")
_DEPLOY_VERBS = ("deploy", "ship", "push", "apply", "release", "do", "cut")
_MEASURES = ("text", "screen", "width", "height", "name", "page")  # full-text search is no whole feature


class Classification(Struct, frozen=True):
    kind: Kind
    risk: Risk
    route: str | None = None  # why it is too big for a list item, such as "a new project"


def classify(text: str) -> Classification:
    """The first line decides the kind, unless it is ambiguous without the rest. Every line counts for the risk."""
    kind, route = Kind.AMBIGUOUS, None
    for part in dict.fromkeys([text.strip().partition("\n")[0][:_HEADLINE_LIMIT], text[:_HEADLINE_LIMIT]]):
        words, clauses = grammar.words_of(part), grammar.clauses_of(part)
        if clauses and kind is Kind.AMBIGUOUS:
            kind, route = _kind(words, clauses), route or _too_big(words, clauses)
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
    lines = _FRONT_MATTER.sub("", body[: _HEADLINE_LIMIT * 4]).splitlines()
    prose = ("" if _NO_PROSE.match(line) else line.strip() for line in lines)
    first_paragraph = " ".join(takewhile(bool, dropwhile(not_, prose)))[:_OPENING_LIMIT]
    return Classification(kind, risk_of(kind, f"{text}\n{first_paragraph}"))


def risk_of(kind: Kind, text: str) -> Risk:
    if kind not in _RISKY_KINDS:
        return Risk.HIGH if kind is Kind.SECURITY else Risk.LOW
    in_prose = any(_is_risky(grammar.words_of(line)) for line in text.splitlines())
    in_paths = any(has("risky", words, "not_risky") for words in grammar.words_in_paths(text))
    return Risk.HIGH if in_prose or in_paths else Risk.LOW


def _is_risky(words: Words) -> bool:
    pairs = (("schema_verbs", "schema_nouns"), ("schema_edits", "schema_parts"))
    alters_schema = any(has(verbs, words, "not_schema") and has(nouns, words, "not_schema") for verbs, nouns in pairs)
    return alters_schema or has("risky", words, "not_risky") or has("security", words, "not_security")


def _kind(words: Words, clauses: Sequence[Clause]) -> Kind:
    changes = [clause for clause in clauses if clause.changes]
    is_security_test = clauses[0].verb == ("test",) and len(changes) == 1 and has("security", words, "not_security")
    reads_and_reports = clauses[0].group and not clauses[0].changes and all(map(_only_reports, changes))
    if not changes or is_security_test or reads_and_reports:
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
    return Kind.COMPLEX if verbs >= 3 or grammar.subsystems(words) >= 4 else Kind.DEV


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
    if grammar.subsystems(words) >= 4:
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


def _too_big(words: Words, clauses: Sequence[Clause]) -> str | None:
    """What the request amounts to, if it is too big."""
    if _is_emergency(words, clauses):
        return "a production hotfix or rollback"
    if _is_bug_hunt(words, clauses):
        return "a multi-step bug hunt"
    for clause in clauses:
        if _starts_project(clause):
            return "a new project"
        if _restructures(clause):
            return "restructuring a module"
        if _builds_feature(clause):
            return "a whole feature"
    return None


def _object_of(group: str, clause: Clause) -> Words:
    """The clause's direct object if it opens with a verb of the group, else nothing."""
    size = opening(group, clause.words)
    return Clause(group, clause.words[:size], clause.words[size:]).target if size else ()


def _is_emergency(words: Words, clauses: Sequence[Clause]) -> bool:
    lead = clauses[0]
    if lead.words[0] == "hotfix" or (lead.group in (None, "fix") and has("outage", words)):
        return True
    # `Document the rollback` and `add a rollback button` only speak of one.
    performs = lead.group in (None, "fix") or lead.verb[0] in _DEPLOY_VERBS
    is_object = has("emergency", lead.words) if lead.group is None else ends_with("emergency", lead.target)
    named = any(opening("emergency", clause.words) for clause in clauses) or (performs and is_object)
    urgent = has("production", words) or "hotfix" in lead.target
    return (named and urgent) or ends_with("production", _object_of("undo", lead))


def _is_bug_hunt(words: Words, clauses: Sequence[Clause]) -> bool:
    if has("bug_hunt", words):
        return True
    steps = sum(bool(opening("hunt", clause.words)) or has("long_hunt", clause.words) for clause in clauses)
    if not steps or (clauses[0].changes and clauses[0].group != "fix" and not opening("hunt", clauses[0].words)):
        return False
    fixes = any(clause.verb[:1] in (("fix",), ("patch",), ("repair",)) for clause in clauses)
    if not (fixes or has("long_hunt", words) or clauses[0].group == "fix"):
        return False  # it asks only for an answer
    signs = [has("long_hunt", words), has("intermittent", words), has("widespread", words), steps > 1, len(clauses) > 2]
    return sum(signs) >= 2


def _starts_project(clause: Clause) -> bool:
    if clause.group is None and clause.words[0] in ("new", "greenfield"):
        return len(clause.words) > 1 and (ends_with("projects", clause.target) or clause.words[1] == "project")
    target = _object_of("project_verbs", clause)
    fresh = (
        not {"new", "greenfield", "fresh", "standalone", "separate"}.isdisjoint(target)
        or clause.words[0] in ("scaffold", "bootstrap")
        or has("throughout", clause.words)
        or (clause.words[0] == "build" and target[:1] in (("a",), ("an",)))
    )
    return fresh and ends_with("projects", target)


def _restructures(clause: Clause) -> bool:
    moved = _object_of("port", clause)
    if has("whole", moved) and ends_with("modules", moved):
        return True
    target = _object_of("restructure", clause)
    if not target or has("docs", target):
        return False
    if ends_with("modules", target) or opening("remake", clause.words):
        return True
    if clause.words[0] == "restructure" and PATH in target:
        return True
    into = clause.words[clause.words.index("into") :] if "into" in clause.words else ()
    if {"packages", "services", "microservices", "layers", "subpackages"}.intersection(into):
        return True
    return has("whole", target) and has("features", target)


def _builds_feature(clause: Clause) -> bool:
    target = clause.target if clause.group is None else _object_of("construct", clause)
    if not target or has("docs", target) or "test" in target or "tests" in target:
        return False
    if clause.group is None:
        return bool(opening("whole", target) or target[0] == "new") and target[1:2] == ("feature",)
    creates = clause.words[0] in ("build", "implement", "develop", "design", "create")
    if has("throughout", clause.words) and (creates or has("features", target)):
        return True
    sized = has("whole", tuple(word for word, after in pairwise(target) if after not in _MEASURES))
    if sized and (ends_with("features", target) or "feature" in target or clause.words[0] == "build"):
        return True
    if any(opening("whole", (word,)) and after == "feature" for word, after in pairwise(clause.words)):
        return True
    if target[-1] == "feature" and ("new" in target or creates) and grammar.subsystems(clause.words) >= 2:
        return True
    return creates and (ends_with("systems", target) or ("new" in target and target[-1] == "feature"))
