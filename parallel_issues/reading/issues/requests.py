"""Which files a text asks to change or delete. A claim may be a guess, but these go past the guard unseen."""

import re
from collections.abc import Iterator
from itertools import islice

from parallel_issues.reading.issues.prose.path_intent import Intent, PathMention

_REACH = 120  # characters on each side of a file's name
_EDIT = r"(?:get rid of|delete|remove|drop|rename|rewrite|replace|update|edit|change|modify|extend|adjust)"
_EDITED = r"(?:deleted|removed|dropped|renamed|rewritten|replaced|updated|edited|changed|modified|extended|adjusted)"
_SAME_CLAUSE = r"(?:(?!\b(?:to|so|with)\b|[.;] ).){0,60}?"
# Each pattern is matched against the words around the name, with `§` in its place.
_ASKS = re.compile(
    rf"(?:^|[.:;,] |\b(?:please|and|also|should|must) )(?:{_EDIT} (?:the (?:\w+ ){{0,3}})?|fix the broken )§"
    rf"|(?:^|[.:;] )(?:skip|mark|{_EDIT}) (?:[\w()-]+ ){{1,5}}(?:in|from) §"
    rf"|§(?: is \w+ and)? (?:should|must|can|needs to|has to) be {_EDITED}\b"
    rf"|(?:^|[.:;] )§ [^.§]{{0,80}}[.;,] (?:please |so )?{_EDIT} it\b"
    rf"|(?:^|[.:;] )in §,? (?:add|skip|set|bump|{_EDIT}) ",
    re.IGNORECASE,
)
# The file is the measure of the work, and not its object.
_JUDGES = re.compile(
    rf"§{_SAME_CLAUSE}\b(?:to )?(?:pass(?:es|ing)?|green|succeeds?|works?|happy|fails?|failing|red)\b"
    r"|\b(?:make|get|keep) (?:the \w+ )?§ (?:to )?"
    r"(?:(?:exit|return|end) (?:with )?(?:status |code )?(?:0|zero)\b|stop (?:compl|fail|crash|hang|warn)"
    r"|(?:run|exit) (?:clean|again|success|without|to )|(?:clean|quiet|ok|finish|complete|compile|go through)\b)"
    r"|§ (?:still )?(?:expects|requires|wants|checks|covers|specifies|describes|shows|reproduces|asserts|reports)\b"
    rf"|\b(?:failing|fails?|failures?|errors?|red|broken|flaky|satisf\w+|sure|ensure){_SAME_CLAUSE}§"
    r"|\b(?:by|per|against|until|that|match|so|(?:specified|described|expected|shown|tested) in)(?: the)? §",
    re.IGNORECASE,
)
# A test is mostly fixed by a change elsewhere, and never by taking it out.
_FIXES = re.compile(r"\b(?:fix|repair|debug)(?: (?:[\w-]+ ){1,4}(?:in|from))? §", re.IGNORECASE)
_TEST_NAME = re.compile(r"(?:^|[._-])(?:tests?|spec)[._-].*(?<!\.sh)(?<!\.yml)(?<!\.yaml)$|[a-z]Tests?\.")


def is_request(use: PathMention, line: str) -> bool:
    """Whether the line that names a file asks for it. "Make tests/test_a.py pass" asks for a change elsewhere."""
    name = use.path.rpartition("/")[2]
    places = list(_around(name, line))
    if _TEST_NAME.search(name) and places and all(map(_FIXES.search, places)):
        return False
    is_meant = use.intent >= Intent.CHANGE and not any(map(_JUDGES.search, places))
    return is_meant or (use.intent > Intent.REFERENCE and any(map(_ASKS.search, places)))


def _around(name: str, text: str) -> Iterator[str]:
    """The words around the first few places where the name stands, without marks and folders."""
    for found in islice(re.finditer(re.escape(name), text), 3):
        before = re.sub(r"(?<![^\s(])[^\s(]*\Z", "", text[max(found.start() - _REACH, 0) : found.start()])
        yield " ".join(re.sub("[`*\"']", "", f"{before}§{text[found.end() : found.end() + _REACH]}").split())
