"""The dependencies that a text gives and takes back, and its parent and children."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product, takewhile

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues import drawings, order
from parallel_issues.reading.issues.names import named
from parallel_issues.reading.issues.outline.lines import BodyLine, LineKind
from parallel_issues.reading.issues.outline.scope import Scope, Sentence
from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.phrasing import HISTORY
from parallel_issues.reading.issues.prose.relations import relations
from parallel_issues.reading.issues.prose.scanner import MAX_RANGE, Scanner
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_ref, any_text, nest, refs_in
from parallel_issues.reading.issues.result import ORDERING, THIS, Certainty, Doubts, Mention, RefRole, Relation, Target
from parallel_issues.reading.issues.retractions import retracted, without_quotations

MAX_EDGES = 5000
_PLAIN_TEXT = ("", "text", "txt", "plain", "plaintext")
_DRAWN = re.compile(r"\s*+[│├└↓▼→]")

# "No retries on POST (#5)" is a title.
_SAYS_NONE = Phrase("(?! _{0,6} except | _ MARK? 'but' REF) MARK* (none&!'no' | 'no' (!OTHER/CODE/PATH/REF | $))")
_OPENS_A_TASK = Phrase("MARK* REF (?! MARK* copula/history/'*ed')")
_IN_A_BOX = Phrase("^ MARK* REF | REF ')' $")
_A_TREE = Phrase("_* dependencies/sequence 'tree|graph'")
_ARROW = Phrase("REF/'this|this *' ASIDE? '→|←|>'", "'→|←|>' (ASIDE | REF)")
_INTRODUCES_ORDER = Phrase("sequence/in_order/dependencies/wave/children/'graph|dag|plan|roadmap|rollout|critical'")
_INTRODUCES_A_SAMPLE = Phrase("'example|examples|sample|output|prints|logs'")


class Dependencies:
    """In `links`, THIS stands for the issue that is being read."""

    def __init__(self, own: int | None, scanner: Scanner, doubts: Doubts) -> None:
        self._own, self._scanner, self._doubts = Ref(own or 0), scanner, doubts
        self._itself = re.compile(rf"#{own or 0}\b|(?i:this (?:issue|task|one))")
        self.links: dict[tuple[Target, Target], Mention] = {}
        self.retracted: set[tuple[Target, Target]] = set()
        self.parent: Ref | None = None
        self.children: dict[Ref, BodyLine] = {}
        self.lists_itself = False  # so the list is its siblings', and not its children's
        self.is_in_phases = False  # it lays out several children in phases
        self._said_none: set[tuple[int, RefRole | None]] = set()  # declarations that said "none"
        self._edges_left = MAX_EDGES

    def read(self, sentences: Sequence[Sentence], *, is_parent: bool = False, is_reply: bool = False) -> None:
        sentences, disputed = without_quotations(sentences, is_reply)
        self.retracted = {pair for ref in disputed for pair in ((THIS, ref), (ref, THIS))}
        sentences = [each for each in self._with_drawings(sentences, is_parent) if each.words]
        phases = order.Phases(sentences)
        is_roadmap = is_parent or not phases.members.keys().isdisjoint((self._own, THIS))
        in_phases = {each.line.number for each in phases.members.values() if is_roadmap}
        for sentence in sentences:
            if sentence.line.number in in_phases and sentence.scope.declared_on < sentence.line.number:
                sentence = sentence._replace(scope=sentence.scope._replace(role=None))
            if sentence.tokens and not sentence.announces:
                self._read_sentence(sentence)
        for ref, sentence in phases.members.items():
            self._add_children([ref] if sentence.scope.role not in ORDERING or is_roadmap else [], sentence.line)
        self.is_in_phases = sum(any_ref(each.tokens[:1]) for each in phases.members.values()) > 2
        self._add_steps(phases.steps(), Certainty.LAYOUT)
        steps = list(order.told_in_turn([each for each in sentences if each.line.number not in phases.markers]))
        if any({self._own, THIS} & {*step.waiters, *step.blockers} for step in steps):
            # "First #3, then this, then #8" was also read as a list of what comes first.
            loose = {(step.line, Certainty.WORDING) for step in steps}
            self.links = {pair: edge for pair, edge in self.links.items() if (edge.line, edge.certainty) not in loose}
        elif not is_parent and len(self.children) < 2:
            steps = []
        self._add_steps(steps, Certainty.WORDING)
        taken = {edge.line or 0 for edge in self.links.values() if edge.certainty > Certainty.LAYOUT}
        self._add_steps(order.listed_in_order(sentences, taken, phases.markers), Certainty.LAYOUT)

    def _with_drawings(self, sentences: Sequence[Sentence], is_parent: bool) -> Iterator[Sentence]:
        """Read the drawings. The lines of a fence that shows an order are given back as sentences."""
        heading: Sequence[Token] = ()
        intro: Sequence[Token] = ()
        stems: dict[int, str] = {}  # the last list item at each depth
        for line, group in groupby(sentences, lambda each: each.line):
            parts, rows = list(group), line.text.split("\n")
            if line.opens_paragraph:
                rows = list(takewhile(str.strip, self._doubts.lines[line.number : line.number + 200]))
                self._draw(rows if any(map(_DRAWN.match, rows)) else [], line)
            elif line.kind is LineKind.ITEM and any_has(heading, "dependencies", "sequence") and _A_TREE.at(heading):
                stems[line.depth] = line.text
                arrow = drawings.Arrow(stems.get(line.depth - 1, ""), line.text, line.number)
                self._add_steps(order.drawn([arrow], self._scanner), Certainty.DRAWING)
            elif line.kind is LineKind.CODE and ("#" in line.text or line.language == "mermaid"):
                is_order = _INTRODUCES_ORDER.within([*heading, *intro]) or self._itself.search(line.text)
                if (is_parent or is_order) and not _INTRODUCES_A_SAMPLE.within(intro):
                    self._draw(rows, line)
                    for number, row in enumerate(rows if line.language in _PLAIN_TEXT else (), line.number):
                        prose = BodyLine(LineKind.PROSE, number, row, opens_block=False)
                        yield Sentence(prose, row, self._scanner.scan(row), Scope(loose=True))
            intro = parts[-1].words
            heading = intro if line.level else heading
            yield from parts

    def _draw(self, rows: Sequence[str], line: BodyLine) -> bool:
        read = drawings.in_mermaid if line.language == "mermaid" else drawings.in_characters
        return self._add_steps(order.drawn(read(rows, line.number), self._scanner), Certainty.DRAWING)

    def _read_sentence(self, sentence: Sentence) -> None:
        scope, tokens, line = sentence.scope, sentence.tokens, sentence.line
        role = scope.role if self._takes_role(sentence) else None
        if line.ticked and role not in ORDERING:
            self._add_children(refs_in(tokens[:1]) if role is RefRole.CHILD else (), line)
            return
        if any(token.kind is TokenKind.REF and not token.refs for token in tokens):
            self._doubts.add_at(line.number, f"a range has over {MAX_RANGE} issues and was not read")
        if any_text(tokens, "→", "←", ">") and not HISTORY.within(tokens) and _ARROW.within(nest(tokens)):
            text = re.sub("[\n`]", " ", sentence.text[tokens[0].start : tokens[-1].end])
            if self._draw([text], line) and not scope.firm:
                role, scope = None, scope._replace(role=None)
        found = relations(tokens, role, scope.firm, scope.subject) if any_ref(tokens) else []
        if found and found[0].role is None and _is_task(sentence):
            found[0].role = RefRole.CHILD
        is_declaration = scope.role in ORDERING and (scope.declared_on, scope.role) not in self._said_none
        if found and is_declaration and all(relation.role is None for relation in found):
            self._doubts.add_at(line.number, "a number stands among the dependencies, but does not read as one")
        linked = {target for relation in found if relation.role in ORDERING for target in relation.targets}
        for pair in filter(linked.isdisjoint, retracted(sentence) if found else ()):
            self.retracted.add(pair)
            self.links.pop(pair, None)
        for relation in (*found, *named(sentence, role, self._scanner.vocabulary)):
            self._record(relation, sentence, is_loose=scope.loose and (role in ORDERING or not scope.role))

    def _takes_role(self, sentence: Sentence) -> bool:
        """Whether the sentence is an entry of its section, and not a remark in it."""
        scope, words = sentence.scope, [token for token in sentence.tokens[:8] if token.kind is not TokenKind.MARK]
        if scope.role not in ORDERING:
            return scope.role is not None and (sentence.opens or scope.role is RefRole.UNRELATED)
        declaration = (scope.declared_on, scope.role)
        if sentence.opens and _SAYS_NONE.at(sentence.tokens):
            self._said_none.add(declaration)
        if declaration in self._said_none or not sentence.opens or not words:
            return False
        if sentence.label or sentence.line.kind is not LineKind.PROSE or words[0].kind is TokenKind.REF:
            return sentence.binding or len(words) <= 3 or not any_has(words[1:3], "copula", "history")
        return sentence.binding and not any_has(sentence.tokens, "history", "related", "clause")

    def _record(self, relation: Relation, sentence: Sentence, is_loose: bool) -> None:
        line = sentence.number_at(relation.offset)
        refs = [target for target in relation.targets if isinstance(target, Ref)]
        if relation.role is RefRole.PARENT and not relation.subject:
            self.parent = self.parent or next((ref for ref in refs if ref != self._own), None)
        elif relation.role is RefRole.CHILD:
            self._add_children(refs, sentence.line)
        elif relation.role in ORDERING and relation.targets:
            if relation.unsure or sentence.scope.unsure:
                self._doubts.add_at(line, "the order is only a wish or a guess, so it is not enforced")
                return
            if relation.is_choice:
                self._doubts.add_at(line, "it offers a choice of issues, and all of them are counted")
            ends = (relation.subject or [THIS], relation.targets)
            certainty = Certainty.STATED if relation.stated and not is_loose else Certainty.WORDING
            waiters, blockers = ends if relation.role is RefRole.WAITS else ends[::-1]
            self._add_steps([order.Precedence(waiters, blockers, line)], certainty)

    def _add_children(self, refs: Iterable[Ref], line: BodyLine) -> None:
        for ref in refs:
            if ref in (self._own, THIS):
                self.lists_itself = True
            elif ref not in self.children and self._within_limit(line.number):
                self.children[ref] = line

    def _add_steps(self, steps: Iterable[order.Precedence], certainty: Certainty) -> bool:
        """Whether there were any."""
        before = self._edges_left
        pairs = ((pair, step.line) for step in steps for pair in product(step.waiters, step.blockers))
        for pair, line in takewhile(lambda each: self._within_limit(each[1]), pairs):
            waiter, blocker = (THIS if target == self._own else target for target in pair)
            known = self.links.get((waiter, blocker))
            if waiter != blocker and (not known or known.certainty < certainty):
                quote = self._doubts.quote(line)
                self.links[waiter, blocker] = Mention(blocker, line or None, quote, certainty, waiter)
        return self._edges_left < before

    def _within_limit(self, line: int) -> bool:
        self._edges_left -= 1
        if self._edges_left == -1:
            self._doubts.add_at(line, f"only the first {MAX_EDGES:,} dependencies were read")
        return self._edges_left >= 0


def _is_task(sentence: Sentence) -> bool:
    """Whether it is an entry of a task list: a number that opens or closes a checkbox, or opens a numbered step."""
    line, tokens = sentence.line, sentence.tokens
    if line.kind is not LineKind.ITEM or not sentence.opens or sentence.scope.topic == "criteria":
        return False
    return _OPENS_A_TASK.at(tokens) if line.ticked is None else _IN_A_BOX.within(tokens)
