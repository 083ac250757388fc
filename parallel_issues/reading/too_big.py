"""Whether a request is too big for an item of a list."""

from collections.abc import Sequence
from itertools import pairwise

from parallel_issues.reading.clauses import PATH, Clause, Words, ends_with, has, opening, subsystems

_DEPLOY_VERBS = ("deploy", "ship", "push", "apply", "release", "do", "cut")
_MEASURES = ("text", "screen", "width", "height", "name", "page")  # full-text search is no whole feature


def too_big(words: Words, clauses: Sequence[Clause]) -> str | None:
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
    if lead.group in (None, "fix") and has("outage", words):
        return True
    if lead.words[0] == "hotfix":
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
    if target[-1] == "feature" and ("new" in target or creates) and subsystems(clause.words) >= 2:
        return True
    return creates and (ends_with("systems", target) or ("new" in target and target[-1] == "feature"))
