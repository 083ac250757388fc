"""The dependencies that a text states, and its parent and children."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.outline.lines import LineKind
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.relations import RelationReader
from parallel_issues.reading.issues.prose.scanner import MAX_RANGE
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_ref, without_marks
from parallel_issues.reading.issues.result import ORDERING, Doubts, Edge, Guess, Mention, RefRole, Relation, Target
from parallel_issues.reading.issues.vocabulary import Vocabulary, words_of

MAX_EDGES = 5000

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


class Dependencies:
    def __init__(self, sentences: Sequence[Sentence], own: int | None, vocabulary: Vocabulary, doubts: Doubts) -> None:
        self._own = Ref(own) if own else None
        self._vocabulary = vocabulary
        self._doubts = doubts
        self.waits_for: dict[Target, Mention] = {}
        self.blocks: dict[Target, Mention] = {}
        self.between: dict[tuple[Target, Target], Edge] = {}
        self.lifted: set[Target] = set()  # said to be a dependency no longer
        self.parent: Ref | None = None
        self.children: dict[Ref, int] = {}  # to the line that lists it
        self.open_children = 0
        self._waves: dict[int, list[tuple[Ref, int]]] = {}
        self._said_none: set[tuple[int, RefRole | None]] = set()  # declarations that said "none"
        self._edges_left = MAX_EDGES
        for sentence in sentences:
            if sentence.tokens and not sentence.announces:
                self._read_sentence(sentence)
        waves = [self._waves[number] for number in sorted(self._waves)]
        if self.children and not waves and any(map(_says_to_keep_the_order, sentences)):
            waves = [[entry] for entry in self.children.items()]
        for earlier, later in pairwise(waves):
            blockers = [ref for ref, _ in earlier]
            for ref, line in later:
                self._add_edges([ref], blockers, line)

    def _read_sentence(self, sentence: Sentence) -> None:
        scope, tokens, line = sentence.scope, sentence.tokens, sentence.line
        role = scope.role if self._takes_role(sentence) else None
        if line.ticked and role not in ORDERING:
            if role is RefRole.CHILD:
                self._add_children(sentence, [ref for token in tokens[:1] for ref in token.refs], line.number)
            return
        if not any_ref(tokens):
            self._read_names(sentence, role)
            return
        for token in tokens:
            if token.kind is TokenKind.REF and not token.refs:
                self._doubts.add_at(line.number, f"the range {token.text} has over {MAX_RANGE} issues and was not read")
        found = RelationReader(tokens, role, firm=scope.firm, subject=scope.subject).read()
        if found and found[0].role is None and _is_task(sentence):
            found[0].role = RefRole.CHILD
        if role in ORDERING and sentence.label and scope.is_field:
            names = [name for name in map(_stripped, _SEPARATOR.split(sentence.value)) if re.fullmatch(_PLAN_ID, name)]
            ids = tuple(name for name in names if not name.upper().startswith("GH-"))
            if ids:
                found.append(Relation(role, ids, tokens[0].start, scope.subject))
        for relation in found:
            self._record(relation, sentence)
        is_declaration = scope.role in ORDERING and (scope.declared_on, scope.role) not in self._said_none
        if is_declaration and all(relation.role is None for relation in found):
            self._doubts.add_at(line.number, "a number stands among the dependencies, but does not read as one")

    def _takes_role(self, sentence: Sentence) -> bool:
        """Whether the sentence is an entry of its section, and not a remark in it."""
        scope, words = sentence.scope, without_marks(sentence.tokens[:8])
        if scope.role not in ORDERING:
            return scope.role is not None and (sentence.opens or scope.role is RefRole.UNRELATED)
        declaration = (scope.declared_on, scope.role)
        has_exception = any_has(words, "except") or (len(words) > 2 and words[1].text == "but" and bool(words[2].refs))
        if sentence.opens and _says_none(sentence.tokens) and not has_exception:
            self._said_none.add(declaration)
        if declaration in self._said_none or not sentence.opens or not words:
            return False
        if sentence.label or sentence.line.kind is not LineKind.PROSE or words[0].kind is TokenKind.REF:
            return sentence.binding or len(words) <= 3 or not any_has(words[1:3], "copula", "history")
        return sentence.binding and not any_has(sentence.tokens, "history", "related", "clause")

    def _record(self, relation: Relation, sentence: Sentence) -> None:
        line = sentence.number_at(relation.offset)
        refs = [target for target in relation.targets if isinstance(target, Ref)]
        if relation.lifted:
            self.lifted.update(refs)
        if relation.role is RefRole.PARENT and refs and not relation.subject:
            self.parent = self.parent or next((ref for ref in refs if ref != self._own), None)
        elif relation.role is RefRole.CHILD:
            self._add_children(sentence, refs, line)
        elif relation.role in ORDERING and relation.targets:
            if relation.unsure or sentence.scope.unsure:
                self._doubts.add_at(line, "the order is only a wish or a guess, so it is not enforced")
                return
            if relation.is_choice:
                self._doubts.add_at(line, "it offers a choice of issues, and all of them are counted")
            subject: Sequence[Target | None] = relation.subject or [None]
            if relation.role is RefRole.WAITS:
                self._add_edges(subject, relation.targets, line)
            else:
                self._add_edges(relation.targets, subject, line)

    def _add_children(self, sentence: Sentence, refs: Sequence[Ref], line: int) -> None:
        for ref in refs:
            if ref != self._own and ref not in self.children and self._within_limit(line):
                self.children[ref] = line
                self.open_children += not sentence.line.ticked
                if sentence.scope.wave is not None:
                    self._waves.setdefault(sentence.scope.wave, []).append((ref, line))

    def _add_edges(self, waiters: Sequence[Target | None], blockers: Sequence[Target | None], line: int) -> None:
        """Record that each waiter waits for each blocker. None stands for this issue."""
        quote = self._doubts.quote(line)
        for pair in product(waiters, blockers):
            if not self._within_limit(line):
                return
            waiter, blocker = (None if target == self._own else target for target in pair)
            if waiter is None and blocker is not None:
                self.waits_for.setdefault(blocker, Mention(blocker, line, quote))
            elif blocker is None and waiter is not None:
                self.blocks.setdefault(waiter, Mention(waiter, line, quote))
            elif waiter is not None and blocker is not None and waiter != blocker:
                self.between.setdefault((waiter, blocker), Edge(waiter, blocker, line, quote))

    def _within_limit(self, line: int) -> bool:
        self._edges_left -= 1
        if self._edges_left == -1:
            self._doubts.add_at(line, f"only the first {MAX_EDGES:,} dependencies were read")
        return self._edges_left >= 0

    def _read_names(self, sentence: Sentence, role: RefRole | None) -> None:
        found = [] if role in ORDERING and sentence.label else list(_named_in_prose(sentence))
        if not found and role in ORDERING and sentence.scope.is_field and not _is_remark(sentence):
            names = tuple(self._listed_names(sentence))
            found = [Relation(role, names, sentence.tokens[0].start, sentence.scope.subject)]
        elif role is RefRole.PARENT and sentence.label and re.fullmatch(r"[1-9]\d{0,8}", _stripped(sentence.value)):
            found = [Relation(role, (Ref(int(_stripped(sentence.value))),), 0)]
        for relation in found:
            self._record(relation, sentence)

    def _listed_names(self, sentence: Sentence) -> Iterator[Target]:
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
            elif 0 < len(words) <= _LONGEST_NAME and not is_package and "none" not in self._vocabulary.tags(words):
                yield name


def _stripped(name: str) -> str:
    return name.strip(" \t\n*_`\"'“”[].:#")


def _says_none(tokens: Sequence[Token]) -> bool:
    words = without_marks(tokens[:6])
    if not words or not words[0].has("none"):
        return False
    if words[0].text != "no" or len(words) == 1:
        return True
    return tokens[1].kind is TokenKind.MARK or bool(words[1].tags)  # "No retries on POST (#5)" is a title


def _says_to_keep_the_order(sentence: Sentence) -> bool:
    tokens = [*sentence.label, *sentence.tokens]
    if not any_has(tokens, "in_order") or any_has(tokens, "negation", "any_order", "unsure"):
        return False
    return sentence.announces or (sentence.line.ticked is None and any_has(tokens, "work", "following", "children"))


def _is_task(sentence: Sentence) -> bool:
    """Whether it is an entry of a task list: a number that opens or closes a checkbox, or opens a numbered step."""
    line, words = sentence.line, without_marks(sentence.tokens)
    if line.kind is not LineKind.ITEM or not sentence.opens or sentence.scope.topic == "criteria":
        return False
    if line.ticked is None:
        is_report = any_has(words[1:2], "copula", "history") or any(w.text.endswith("ed") for w in words[1:2])
        return words[0].kind is TokenKind.REF and not is_report
    return words[0].kind is TokenKind.REF or (words[-1].kind is TokenKind.REF and line.text.endswith(")"))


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
    for relation in RelationReader(replaced, subject=sentence.scope.subject).read():
        relation.targets = tuple(names[ref] for ref in relation.targets if isinstance(ref, Ref))
        relation.subject = tuple(names.get(each, each) for each in relation.subject)
        yield relation
