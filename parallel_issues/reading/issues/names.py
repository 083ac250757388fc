"""The dependencies that a sentence gives by title, plan id or plain number. `titles` finds the task that is meant."""

import re
from collections.abc import Iterator

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.outline.lines import LineKind
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.relations import relations
from parallel_issues.reading.issues.prose.scanner import MAX_RANGE
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_ref
from parallel_issues.reading.issues.result import ORDERING, Guess, RefRole, Relation, Target
from parallel_issues.reading.issues.vocabulary import Vocabulary, words_of

_PLAN_ID = (
    r"(?!(?i:utf|sha|iso|rfc|cve|aes|tls|http)\W?\d)"
    r"(?:[A-Za-z]{1,12}\d{0,3}(?:[-_.][A-Z]{0,8}\d{1,5}[a-z]?){1,3}|[A-Z]{1,3}\d{1,4}"
    r"|(?i:task|story) \d[\d.]{0,6}(?<!\.))"
)
_NAME_IN_PROSE = re.compile(
    r'[ ,]{0,3}(?:and |the )?(?:\*\*([^*]{3,120})\*\*|["“]([^"”]{3,120})["”]'
    rf"|`?({_PLAN_ID}(?:-[a-z]\w*)*)`?(?![\w.-]*\w)"
    r"|([A-Za-z]{2,12}+ \d{1,4}+)(?![\w.-]*\w))"
)
_QUOTED = re.compile(r"\*\*([^*]{1,200})\*\*|[\"“「]([^\"”」]{1,200})[\"”」]|`([^`]{1,200})`|\[+([^\[\]]{1,200})\]")
_LEADING_ID = re.compile(rf"(?:{_PLAN_ID}|\d{{1,9}})(?=$|[:,]| [-–—(])")
_REASON = re.compile(r" [-–—] | ?[(（]|: ")
_SEPARATOR = re.compile(r"[,、，]| (?:and|&|\+) ")
_PACKAGE = re.compile(r"(?<![\w-])v?\d+\.(?:\d|x)|[<>=~^]=?\s?\d|\d\+|@\d|://")
_PLAIN_RANGE = re.compile(r"([1-9]\d{0,8}) ?(?:[-–]|\.\.) ?([1-9]\d{0,8})")
_LONGEST_NAME = 14


def named(sentence: Sentence, role: RefRole | None, vocabulary: Vocabulary) -> list[Relation]:
    """`role` is what a heading or label gives to the sentence."""
    is_field, start = role in ORDERING and sentence.scope.is_field, sentence.tokens[0].start
    if any_ref(sentence.tokens):
        parts = map(_stripped, _SEPARATOR.split(sentence.value)) if is_field and sentence.label else ()
        ids = tuple(name for name in parts if re.fullmatch(_PLAN_ID, name) and not name.upper().startswith("GH-"))
        return [Relation(role, ids, start, sentence.scope.subject)] if ids else []
    if role is RefRole.PARENT and sentence.label and re.fullmatch(r"[1-9]\d{0,8}", _stripped(sentence.value)):
        return [Relation(role, (Ref(int(_stripped(sentence.value))),), start)]
    found = [] if role in ORDERING and sentence.label else list(_named_in_prose(sentence))
    if not found and is_field and not _is_remark(sentence):
        return [Relation(role, tuple(_listed_names(sentence, vocabulary)), start, sentence.scope.subject)]
    return found


def _listed_names(sentence: Sentence, vocabulary: Vocabulary) -> Iterator[Target]:
    """The titles, plan ids and plain numbers in a field or a list item."""
    value = re.sub(r"^(?:\*\*|__)?[:\s]+|^[-–—] ", "", sentence.value).strip()
    value = re.sub(r"\([^()]{0,200}\)", "", value)
    quoted = [next(filter(None, groups)) for groups in _QUOTED.findall(value)] if _QUOTED.match(value) else []
    head = _REASON.split(value)[0]
    parts = _SEPARATOR.split(head)
    if quoted and not sentence.label:
        parts = quoted[:1]
    elif quoted and (len(quoted) > 1 or "," not in quoted[0] or value.startswith(('"', "**"))):
        parts = quoted
    elif not all(_LEADING_ID.match(_stripped(part)) for part in parts if part.strip()):
        parts = head.split(",") if sentence.label else [head]
    for name in map(_stripped, parts):
        words, is_package = words_of(name), _PACKAGE.search(name) and not _LEADING_ID.match(name)
        if re.fullmatch(r"[1-9]\d{0,8}(?: [1-9]\d{0,8})*", name):
            yield from (Ref(int(number)) for number in name.split())
        elif (span := _PLAIN_RANGE.fullmatch(name)) and 0 < int(span[2]) - int(span[1]) < MAX_RANGE:
            yield from map(Ref, range(int(span[1]), int(span[2]) + 1))
        elif 0 < len(words) <= _LONGEST_NAME and not is_package and "none" not in vocabulary.tags(words):
            yield name


def _stripped(name: str) -> str:
    return name.strip(" \t\n*_`\"'“”[].:#")


def _is_remark(sentence: Sentence) -> bool:
    """Whether an entry among the dependencies is prose, a package or a file, and so not the name of a task."""
    tokens = sentence.tokens
    if any(token.kind is TokenKind.PATH and not token.text.endswith(".md") for token in tokens[:2]):
        return True
    value = sentence.value.lstrip("*: ") if sentence.label else sentence.value
    if _QUOTED.match(value) or _LEADING_ID.match(_stripped(sentence.value)):
        return False
    is_prose = sentence.line.kind is LineKind.PROSE and not sentence.label and sentence.line.text.endswith(".")
    return is_prose or any_has(tokens[:1], "related", "negation", "this") or any_has(tokens[:5], "copula", "modal")


def _named_in_prose(sentence: Sentence) -> Iterator[Relation]:
    """The dependencies of a sentence on plan ids, and on titles in bold or in quotes."""
    tokens = sentence.tokens
    timing = ("after", "until", "before") if any_has(tokens, "finished", "work") else ()
    keywords = [token for token in tokens if token.has("depends_on", "blocks", "requires", *timing)]
    names: dict[Target, str] = {}  # a negative number replaces each, so that it reads as an issue does
    placeholders = []
    for keyword in keywords[:10]:
        position = keyword.end + 2 if sentence.text.startswith("** ", keyword.end) else keyword.end
        while (found := _NAME_IN_PROSE.match(sentence.text, position)) and len(names) < MAX_RANGE:
            is_sure = found[3] or (not found[4] and keyword.has("depends_on") and " " in keyword.text)
            ref, name = Ref(-len(names) - 1), next(filter(None, found.groups()))
            names[ref] = name if is_sure else Guess(name)
            position = found.end()
            placeholders.append(Token(TokenKind.REF, "", found.start(found.lastindex or 0), found.end(), refs=(ref,)))
    if not placeholders:
        return
    kept = [t for t in tokens if not any(name.start < t.end and t.start < name.end for name in placeholders)]
    replaced = sorted(kept + placeholders, key=lambda token: token.start)
    for relation in relations(replaced, subject=sentence.scope.subject):
        relation.targets = tuple(names[ref] for ref in relation.targets if isinstance(ref, Ref))
        relation.subject = tuple(names.get(each, each) for each in relation.subject)
        yield relation
