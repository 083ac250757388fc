"""The order that a text puts between issues, and its place in an epic."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.doubts import Notes
from parallel_issues.reading.issues.outline.lines import Shape
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.relations import relations
from parallel_issues.reading.issues.prose.roles import ORDERING, Relation, Role
from parallel_issues.reading.issues.prose.tokens import MAX_RANGE, Sort, Token, any_has
from parallel_issues.reading.issues.prose.vocabulary import Vocabulary, words_of
from parallel_issues.reading.issues.result import Edge, Guess, Mention, Target

MAX_EDGES = 5000

_PLAN_ID = (
    r"(?!(?i:utf|sha|iso|rfc|cve|aes|tls|http)\W?\d)"
    r"(?:[A-Za-z]{1,12}\d{0,3}(?:[-_.]\d{1,5}[a-z]?){1,3}|[A-Z]{1,3}\d{1,4}|(?i:task|story) \d[\d.]{0,6}(?<!\.))"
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
    def __init__(self, own: int | None, vocabulary: Vocabulary, notes: Notes) -> None:
        self._own = Ref(own) if own else None
        self._vocabulary = vocabulary
        self._notes = notes
        self.waits_for: dict[Target, Mention] = {}
        self.blocks: dict[Target, Mention] = {}
        self.between: dict[tuple[Target, Target], Edge] = {}
        self.lifted: set[Target] = set()
        self.parent: Ref | None = None
        self.children: dict[Ref, int] = {}  # to the line that lists it
        self.open_children = 0
        self._waves: dict[int, list[tuple[Ref, int]]] = {}
        self._ended: set[tuple[int, Role | None]] = set()  # declarations that said "none"
        self._in_order = False
        self._budget = MAX_EDGES

    def read(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            self._in_order |= _binds_the_order(sentence)
            if sentence.tokens and not sentence.announces:
                self._sentence(sentence)
        waves = [self._waves[number] for number in sorted(self._waves)]
        if self._in_order and not waves:
            waves = [[entry] for entry in self.children.items()]
        for earlier, later in pairwise(waves):
            blockers = [ref for ref, _ in earlier]
            for ref, line in later:
                self._order([ref], blockers, line)

    def _sentence(self, sentence: Sentence) -> None:
        scope, tokens, line = sentence.scope, sentence.tokens, sentence.line
        role = scope.role if self._takes_role(sentence) else None
        if line.ticked and role not in ORDERING:
            if role is Role.CHILD:
                self._enlist(sentence, [ref for token in tokens[:1] for ref in token.refs], line.number)
            return
        if not any(token.sort is Sort.REF for token in tokens):
            self._by_name(sentence, role)
            return
        for token in tokens:
            if token.sort is Sort.REF and not token.refs:
                self._notes.doubt(line.number, f"the range {token.text} has over {MAX_RANGE} issues and was not read")
        found = relations(tokens, role, firm=scope.firm, subject=scope.subject)
        if found and found[0].role is None and _is_task(sentence):
            found[0].role = Role.CHILD
        if role in ORDERING and sentence.label and scope.is_field:
            names = [name for name in map(_bare, _SEPARATOR.split(sentence.value)) if re.fullmatch(_PLAN_ID, name)]
            ids = tuple(name for name in names if not name.upper().startswith("GH-"))
            found += [Relation(role, ids, tokens[0].start, scope.subject)] if ids else []
        for relation in found:
            self._record(relation, sentence)
        is_declaration = scope.role in ORDERING and (scope.declared_on, scope.role) not in self._ended
        if is_declaration and all(relation.role is None for relation in found):
            self._notes.doubt(line.number, "a number stands among the dependencies, but does not read as one")

    def _takes_role(self, sentence: Sentence) -> bool:
        """Whether the sentence is an entry of its section, and not a remark in it."""
        scope, words = sentence.scope, [t for t in sentence.tokens[:8] if t.sort is not Sort.MARK]
        if scope.role not in ORDERING:
            return scope.role is not None and (sentence.opens or scope.role is Role.UNRELATED)
        declaration = (scope.declared_on, scope.role)
        has_exception = any_has(words, "except") or (len(words) > 2 and words[1].text == "but" and bool(words[2].refs))
        if sentence.opens and _says_none(sentence.tokens) and not has_exception:
            self._ended.add(declaration)
        if declaration in self._ended or not sentence.opens or not words:
            return False
        if sentence.label or sentence.line.shape is not Shape.PROSE or words[0].sort is Sort.REF:
            return sentence.binding or len(words) <= 3 or not any_has(words[1:3], "copula", "history")
        return sentence.binding and not any_has(sentence.tokens, "history", "related", "clause")

    def _record(self, relation: Relation, sentence: Sentence) -> None:
        line = sentence.number_at(relation.offset)
        refs = [target for target in relation.targets if isinstance(target, Ref)]
        if relation.lifted:
            self.lifted.update(refs)
        if relation.role is Role.PARENT and refs and not relation.subject:
            self.parent = self.parent or next((ref for ref in refs if ref != self._own), None)
        elif relation.role is Role.CHILD:
            self._enlist(sentence, refs, line)
        elif relation.role in ORDERING and relation.targets:
            if relation.unsure or sentence.scope.unsure:
                self._notes.doubt(line, "the order is only a wish or a guess, so it is not enforced")
                return
            if relation.either:
                self._notes.doubt(line, "it offers a choice of issues, and all of them are counted")
            subject: Sequence[Target | None] = relation.subject or [None]
            if relation.role is Role.WAITS:
                self._order(subject, relation.targets, line)
            else:
                self._order(relation.targets, subject, line)

    def _enlist(self, sentence: Sentence, refs: Sequence[Ref], line: int) -> None:
        for ref in refs:
            if ref != self._own and ref not in self.children and self._spend(line):
                self.children[ref] = line
                self.open_children += not sentence.line.ticked
                if sentence.scope.wave is not None:
                    self._waves.setdefault(sentence.scope.wave, []).append((ref, line))

    def _order(self, waiters: Sequence[Target | None], blockers: Sequence[Target | None], line: int) -> None:
        """None stands for this issue."""
        quote = self._notes.quote(line)
        for each in waiters:
            for other in blockers:
                if not self._spend(line):
                    return
                waiter, blocker = (None if target == self._own else target for target in (each, other))
                if waiter is None and blocker is not None:
                    self.waits_for.setdefault(blocker, Mention(blocker, line, quote))
                elif blocker is None and waiter is not None:
                    self.blocks.setdefault(waiter, Mention(waiter, line, quote))
                elif waiter is not None and blocker is not None and waiter != blocker:
                    self.between.setdefault((waiter, blocker), Edge(waiter, blocker, line, quote))

    def _spend(self, line: int) -> bool:
        self._budget -= 1
        if self._budget == -1:
            self._notes.doubt(line, f"only the first {MAX_EDGES:,} dependencies were read")
        return self._budget >= 0

    def _by_name(self, sentence: Sentence, role: Role | None) -> None:
        found = [] if role in ORDERING and sentence.label else list(_named_in_prose(sentence))
        if not found and role in ORDERING and sentence.scope.is_field and not _is_remark(sentence):
            found = [Relation(role, tuple(self._listed(sentence)), sentence.tokens[0].start, sentence.scope.subject)]
        elif role is Role.PARENT and sentence.label and re.fullmatch(r"[1-9]\d{0,8}", _bare(sentence.value)):
            found = [Relation(role, (Ref(int(_bare(sentence.value))),), 0)]
        for relation in found:
            self._record(relation, sentence)

    def _listed(self, sentence: Sentence) -> Iterator[Target]:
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
        elif not all(_LEADING_ID.match(_bare(part)) for part in parts if part.strip()):
            parts = head.split(",") if sentence.label else [head]
        for name in map(_bare, parts):
            words, is_package = words_of(name), _PACKAGE.search(name) and not _LEADING_ID.match(name)
            if re.fullmatch(r"[1-9]\d{0,8}(?: [1-9]\d{0,8})*", name):
                yield from (Ref(int(number)) for number in name.split())
            elif (span := _PLAIN_RANGE.fullmatch(name)) and 0 < int(span[2]) - int(span[1]) < MAX_RANGE:
                yield from map(Ref, range(int(span[1]), int(span[2]) + 1))
            elif 0 < len(words) <= _LONGEST_NAME and not is_package and "none" not in self._vocabulary.tags(words):
                yield name


def _bare(name: str) -> str:
    return name.strip(" \t\n*_`\"'“”[].:#")


def _says_none(tokens: Sequence[Token]) -> bool:
    words = [token for token in tokens[:6] if token.sort is not Sort.MARK]
    if not words or not words[0].has("none"):
        return False
    # "No retries on POST (#5)" is a title.
    return words[0].text != "no" or len(words) == 1 or tokens[1].sort is Sort.MARK or any(w.tags for w in words[1:2])


def _binds_the_order(sentence: Sentence) -> bool:
    tokens = [*sentence.label, *sentence.tokens]
    if not any_has(tokens, "in_order") or any_has(tokens, "negation", "any_order", "unsure"):
        return False
    return sentence.announces or (sentence.line.ticked is None and any_has(tokens, "work", "following", "children"))


def _is_task(sentence: Sentence) -> bool:
    """An entry of a task list: a number that opens or closes a checkbox, or opens a numbered step."""
    line, words = sentence.line, [token for token in sentence.tokens if token.sort is not Sort.MARK]
    if line.shape is not Shape.ITEM or not sentence.opens or sentence.scope.topic == "criteria":
        return False
    if line.ticked is None:
        tells_a_story = any_has(words[1:2], "copula", "history") or any(w.text.endswith("ed") for w in words[1:2])
        return words[0].sort is Sort.REF and not tells_a_story
    return words[0].sort is Sort.REF or (words[-1].sort is Sort.REF and line.text.endswith(")"))


def _is_remark(sentence: Sentence) -> bool:
    """Prose in a section of dependencies, or a list of packages or files, names no task."""
    tokens = sentence.tokens
    if any(token.sort is Sort.PATH and not token.text.endswith(".md") for token in tokens[:2]):
        return True
    value = sentence.value.lstrip("*: ") if sentence.label else sentence.value
    if _QUOTED.match(value) or _LEADING_ID.match(_bare(sentence.value)):
        return False
    is_prose = sentence.line.shape is Shape.PROSE and not sentence.label and sentence.line.text.endswith(".")
    return is_prose or any_has(tokens[:1], "related", "negation", "this") or any_has(tokens[:5], "copula", "modal")


def _named_in_prose(sentence: Sentence) -> Iterator[Relation]:
    """A sentence that depends on a plan id, or on a title in bold or in quotes."""
    tokens = sentence.tokens
    timing = ("after", "until", "before") if any_has(tokens, "finished", "work") else ()
    keywords = [token for token in tokens if token.has("depends_on", "blocks", "requires", *timing)]
    names: dict[Ref, str] = {}  # a negative number stands in for each, so that `relations` can read the sentence
    stand_ins = []
    for keyword in keywords[:10]:
        position = keyword.end + 2 * sentence.text.startswith("** ", keyword.end)
        while (found := _NAME_IN_PROSE.match(sentence.text, position)) and len(names) < MAX_RANGE:
            is_sure = found[3] or (not found[4] and keyword.has("depends_on") and " " in keyword.text)
            ref, name = Ref(-len(names) - 1), next(filter(None, found.groups()))
            names[ref], position = name if is_sure else Guess(name), found.end()
            stand_ins.append(Token(Sort.REF, "", found.start(found.lastindex or 0), found.end(), refs=(ref,)))
    if stand_ins:
        kept = [t for t in tokens if not any(name.start < t.end and t.start < name.end for name in stand_ins)]
        for relation in relations(
            sorted(kept + stand_ins, key=lambda token: token.start), subject=sentence.scope.subject
        ):
            relation.targets = tuple(names[ref] for ref in relation.targets if isinstance(ref, Ref))
            relation.subject = tuple(
                names.get(each, each) if isinstance(each, Ref) else each for each in relation.subject
            )
            yield relation
