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
from parallel_issues.reading.issues.prose.phrasing import HISTORY, KEYWORDS
from parallel_issues.reading.issues.prose.relations import relations
from parallel_issues.reading.issues.prose.scanner import MAX_RANGE, Scanner
from parallel_issues.reading.issues.prose.tokens import (
    Token,
    TokenKind,
    any_has,
    any_mark,
    any_ref,
    nest,
    refs_in,
    without_marks,
)
from parallel_issues.reading.issues.result import ORDERING, Certainty, Doubts, Edge, RefRole, Relation, Target

MAX_EDGES = 5000
_PLAIN_TEXT = ("", "text", "txt", "plain", "plaintext")
_DRAWN = re.compile(r"\s*+[│├└↓▼→]")

# "No retries on POST (#5)" is a title.
_SAYS_NONE = Phrase("(?! _{0,6} except | _ MARK? 'but' REF) MARK* (none&!'no' | 'no' (!OTHER/CODE/PATH/REF | $))")
_OPENS_A_TASK = Phrase("MARK* REF (?! MARK* copula/history/'*ed')")
_ARROW = Phrase("REF/'this|this *' ASIDE? '→|←|>'", "'→|←|>' (ASIDE | REF)")
_INTRODUCES_ORDER = Phrase("sequence/in_order/dependencies/wave/children/'graph|dag|plan|roadmap|rollout|critical'")
_INTRODUCES_A_SAMPLE = Phrase("'example|examples|sample|output|prints|log|logs'")
_ATTRIBUTES = Phrase("quoting")
_DISAGREES = Phrase(
    "denial/lifted", "^ 'no|nope' MARK", "negation !MARK/finished{0,2} 'true|right|correct|so|case|really'"
)
_OF_THIS = "(^ | MARK/this/pronoun/and/clause/'*ly' | this OTHER) (copula/modal/'do|does|*ly'){0,2} negation"
_WAITING = "depends_on/requires/blockers/dependencies"
_BEFORE = "filler{0,2} (REF ','/and/or){0,4} @ REF (?! 's')"
_NO_LONGER_WAITS = Phrase(
    f"({_OF_THIS} | (^ | !REF/copula) copula? 'no longer') (WORD{{0,3}} {_WAITING} OTHER{{0,3}})? {_BEFORE}",
    f"lifted _{{0,2}} {_WAITING} {_BEFORE}",
    f"(^ | this/pronoun) !negation{{0,4}} (work !negation? without | 'independent*|unblocked') {_BEFORE}",
    f"{_WAITING} filler? @ REF _{{0,2}} lifted/denial",
    "@ REF _? negation _{0,2} blockers/dependencies/'block|blocks|blocking|necessary' (?! filler? REF)",
    "@ REF depends_on_suffix _{0,2} negation_suffix",
)
_NO_LONGER_BLOCKS = Phrase(f"{_OF_THIS} WORD{{0,2}} blocks {_BEFORE}", "@ REF _? negation _? depends_on/requires this")


class Dependencies:
    """In `links`, THIS stands for the issue that is being read."""

    def __init__(self, own: int | None, scanner: Scanner, doubts: Doubts) -> None:
        self._own, self._scanner, self._doubts = Ref(own or 0), scanner, doubts
        self.links: dict[tuple[Target, Target], Edge] = {}
        self.retracted: set[tuple[Target, Target]] = set()
        self.parent: Ref | None = None
        self.children: dict[Ref, BodyLine] = {}
        self.lists_itself = False  # so the list is its siblings', and not its children's
        self.is_in_phases = False  # it lays out several children in phases
        self._said_none: set[tuple[int, RefRole | None]] = set()  # declarations that said "none"
        self._edges_left = MAX_EDGES

    def read(self, sentences: Sequence[Sentence], *, is_parent: bool = False, is_reply: bool = False) -> None:
        sentences = list(self._with_drawings(list(self._without_quotations(sentences, is_reply)), is_parent))
        phases = order.Phases(sentences)
        is_roadmap = is_parent or not phases.members.keys().isdisjoint((self._own, order.THIS))
        in_phases = {each.line.number for each in phases.members.values() if is_roadmap}
        for sentence in sentences:
            if sentence.line.number in in_phases and sentence.scope.declared_on < sentence.line.number:
                sentence = sentence._replace(scope=sentence.scope._replace(role=None))
            if sentence.tokens and not sentence.announces:
                self._read_sentence(sentence)
        for ref, sentence in phases.members.items():
            self._add_children([ref] if sentence.scope.role not in ORDERING or is_roadmap else [], sentence.line)
        self.is_in_phases = len(phases.members) > 2 and all(
            any_ref(each.tokens[:1]) for each in phases.members.values()
        )
        self._add_steps(phases.steps(), Certainty.LAYOUT)
        steps = list(order.told_in_turn([each for each in sentences if each.line.number not in phases.markers]))
        if any({self._own, order.THIS} & {*step.waiters, *step.blockers} for step in steps):
            # "First #3, then this, then #8" was also read as a list of what comes first.
            lines = {step.line for step in steps}
            self.links = {
                pair: e for pair, e in self.links.items() if e.line not in lines or e.certainty > Certainty.WORDING
            }
        elif not is_parent and len(self.children) < 2:
            steps = []
        self._add_steps(steps, Certainty.WORDING)
        taken = {edge.line or 0 for edge in self.links.values() if edge.certainty > Certainty.LAYOUT}
        self._add_steps(order.listed_in_order(sentences, taken, phases.markers), Certainty.LAYOUT)

    def _without_quotations(self, sentences: Sequence[Sentence], is_reply: bool) -> Iterator[Sentence]:
        """A body also uses `>` to make a line stand out, so there it quotes only where the text around it says so."""
        runs = [list(run) for _, run in groupby(sentences, lambda each: each.line.quoted)]
        for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
            reply = (
                [token for each in after[:2] if not each.line.level for token in each.tokens]
                if run[0].line.quoted
                else []
            )
            is_disputed = _DISAGREES.within(reply[:20])
            if run[0].line.quoted and (is_reply or is_disputed or (before and _ATTRIBUTES.within(before[-1].words))):
                self._retract_all([token for each in run if is_disputed for token in each.words])
                continue
            for sentence in run:
                parts = [list(part) for _, part in groupby(sentence.tokens, lambda token: token.is_mark('"'))]
                marks = [index for index, part in enumerate(parts) if part[0].is_mark('"')]
                quoted = [
                    t
                    for i in marks[:-1:2]
                    if any_has(parts[i + 1], *KEYWORDS) and any_ref(parts[i + 1])
                    for t in parts[i + 1]
                ]
                if quoted:
                    starts = {token.start for token in quoted}
                    sentence = sentence._replace(tokens=[t for t in sentence.tokens if t.start not in starts])
                    self._retract_all(quoted if _DISAGREES.within(sentence.tokens) else ())
                yield sentence

    def _retract_all(self, quoted: Sequence[Token]) -> None:
        if any_has(quoted, *KEYWORDS, "after", "until"):
            self.retracted.update(pair for ref in refs_in(quoted) for pair in ((order.THIS, ref), (ref, order.THIS)))

    def _with_drawings(self, sentences: Sequence[Sentence], is_parent: bool) -> Iterator[Sentence]:
        """Read the drawings. Any other text in a block of code that shows an order is given back as sentences."""
        heading: Sequence[Token] = ()
        for before, sentence in zip([None, *sentences], sentences, strict=False):
            line, intro = sentence.line, before.words if before else ()
            heading = sentence.tokens if line.level else heading
            if (
                line.kind is LineKind.PROSE
                and line.opens_block
                and sentence.opens
                and (not before or before.line is not line)
            ):
                rows = list(takewhile(str.strip, self._doubts.lines[line.number : line.number + 200]))
                if any(map(_DRAWN.match, rows)):
                    self._add_steps(
                        order.drawn(drawings.in_characters(rows, line.number), self._scanner), Certainty.DRAWING
                    )
            if line.kind is not LineKind.CODE:
                yield sentence
                continue
            is_order = (
                is_parent
                or _INTRODUCES_ORDER.within([*heading, *intro])
                or re.search(rf"#{self._own.number}\b", line.text)
            )
            if not is_order or _INTRODUCES_A_SAMPLE.within(intro):
                continue
            rows = line.text.split("\n")
            if line.language == "mermaid" or "#" in line.text:
                read = drawings.in_mermaid if line.language == "mermaid" else drawings.in_characters
                self._add_steps(order.drawn(read(rows, line.number), self._scanner), Certainty.DRAWING)
            for number, row in enumerate(
                rows if "#" in line.text and line.language in _PLAIN_TEXT else (), line.number
            ):
                if tokens := self._scanner.scan(row):
                    yield Sentence(
                        BodyLine(LineKind.PROSE, number, row, opens_block=False), row, tokens, Scope(loose=True)
                    )

    def _read_sentence(self, sentence: Sentence) -> None:
        scope, tokens, line = sentence.scope, sentence.tokens, sentence.line
        role = scope.role if self._takes_role(sentence) else None
        if line.ticked and role not in ORDERING:
            self._add_children(refs_in(tokens[:1]) if role is RefRole.CHILD else (), line)
            return
        found: list[Relation] = []
        if any_ref(tokens):
            if self._read_arrows(sentence) and not scope.firm:
                role, scope = None, scope._replace(role=None)
            found = relations(tokens, role, scope.firm, scope.subject)
            if found and found[0].role is None and _is_task(sentence):
                found[0].role = RefRole.CHILD
            is_declaration = scope.role in ORDERING and (scope.declared_on, scope.role) not in self._said_none
            if is_declaration and all(relation.role is None for relation in found):
                self._doubts.add_at(line.number, "a number stands among the dependencies, but does not read as one")
            self._read_numbers(sentence, {target for each in found if each.role in ORDERING for target in each.targets})
        for relation in (*found, *named(sentence, role, self._scanner.vocabulary)):
            self._record(relation, sentence, is_loose=scope.loose and (role in ORDERING or not scope.role))

    def _read_arrows(self, sentence: Sentence) -> bool:
        tokens = sentence.tokens
        if not any_mark(tokens, "→←>") or HISTORY.within(tokens) or not _ARROW.within(nest(tokens)):
            return False
        text = sentence.text[tokens[0].start : tokens[-1].end].replace("\n", " ").replace("`", " ")
        steps = list(order.drawn(drawings.in_characters([text], sentence.line.number), self._scanner))
        self._add_steps(steps, Certainty.DRAWING)
        return bool(steps)

    def _read_numbers(self, sentence: Sentence, linked: set[Target]) -> None:
        """Note the ranges that are too wide, and the links that the sentence takes back."""
        tokens = sentence.words
        is_sure = (
            not any_has(tokens, "unsure", "until") and not any_has(tokens[:1], "after") and not sentence.scope.subject
        )
        for index, token in enumerate(tokens):
            if token.kind is TokenKind.REF and not token.refs:
                what = f"the range {token.text} has over {MAX_RANGE} issues and was not read"
                self._doubts.add_at(sentence.line.number, what)
            for ref in token.refs[:1] if is_sure and linked.isdisjoint(token.refs) else ():
                for phrase, pair in ((_NO_LONGER_WAITS, (order.THIS, ref)), (_NO_LONGER_BLOCKS, (ref, order.THIS))):
                    if phrase.at(tokens, index):
                        self.retracted.add(pair)
                        self.links.pop(pair, None)

    def _takes_role(self, sentence: Sentence) -> bool:
        """Whether the sentence is an entry of its section, and not a remark in it."""
        scope, words = sentence.scope, without_marks(sentence.tokens[:8])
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
            ends = (relation.subject or [order.THIS], relation.targets)
            certainty = Certainty.STATED if relation.stated and not is_loose else Certainty.WORDING
            self._add_edges(product(*(ends if relation.role is RefRole.WAITS else ends[::-1])), line, certainty)

    def _add_children(self, refs: Iterable[Ref], line: BodyLine) -> None:
        for ref in refs:
            if ref in (self._own, order.THIS):
                self.lists_itself = True
            elif ref not in self.children and self._within_limit(line.number):
                self.children[ref] = line

    def _add_steps(self, steps: Iterable[order.Step], certainty: Certainty) -> None:
        for step in steps:
            self._add_edges(product(step.waiters, step.blockers), step.line, certainty)
            if self._edges_left < 0:
                return

    def _add_edges(self, pairs: Iterable[tuple[Target, Target]], line: int, certainty: Certainty) -> None:
        for pair in pairs:
            if not self._within_limit(line):
                return
            waiter, blocker = (order.THIS if target == self._own else target for target in pair)
            known = self.links.get((waiter, blocker))
            if waiter != blocker and (not known or known.certainty < certainty):
                self.links[waiter, blocker] = Edge(waiter, blocker, line or None, self._doubts.quote(line), certainty)

    def _within_limit(self, line: int) -> bool:
        self._edges_left -= 1
        if self._edges_left == -1:
            self._doubts.add_at(line, f"only the first {MAX_EDGES:,} dependencies were read")
        return self._edges_left >= 0


def _is_task(sentence: Sentence) -> bool:
    """Whether it is an entry of a task list: a number that opens or closes a checkbox, or opens a numbered step."""
    line, words = sentence.line, without_marks(sentence.tokens)
    if line.kind is not LineKind.ITEM or not sentence.opens or sentence.scope.topic == "criteria":
        return False
    if line.ticked is None:
        return _OPENS_A_TASK.at(sentence.tokens)
    return words[0].kind is TokenKind.REF or (words[-1].kind is TokenKind.REF and line.text.endswith(")"))
