"""An order that is laid out and not declared: in drawings, phases, lists, and "first ... then"."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.drawings import Arrow
from parallel_issues.reading.issues.outline.lines import BOLD_LEVEL, BodyLine, LineKind
from parallel_issues.reading.issues.outline.scope import PHASE, Sentence
from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.phrasing import HISTORY, KEYWORD
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import Token, any_has, nest, refs_in
from parallel_issues.reading.issues.result import THIS, RefRole, Target
from parallel_issues.structs import replace

_IS_THIS = Phrase("(^ | MARK/next) work? @ 'this|this *' (MARK/ASIDE/next | $)")
# The number is spoken of, and is no entry.
_CITED = Phrase(
    f"{KEYWORD}/related/after/before/until/parent/consult&!parallel/next ':'/filler{{0,3}} @ REF",
    "OTHER 'from|in|of|by|for|to|on' filler? @ REF",
)
_WAITS = Phrase("MARK* depends_on/requires/after ':'? (REF/MARK | $)")
_NAME = "('0*|1*|2*|3*|4*|5*|6*|7*|8*|9*|a|b|c|d|e|f|i|ii|iii|iv|v|vi'/ordinal/first)"
_OPENERS = ("wave", "ordinal", "first", "next")
_PHASE = Phrase(
    f"(^ (OTHER MARK?)? | MARK) @ (wave {_NAME} | ordinal/first/next wave)", "^ @ first/next/ordinal MARK/ASIDE* $"
)
_SHORT_NAME = re.compile(r"(?:ms?|ph|[ws]|phase|wave|stage|step|sprint|milestone)(\d\d?)")
_LABEL = Phrase("_ (MARK | $)")
_NAMES_A_PHASE = Phrase(f"wave (({_NAME} and/','){{1,3}} wave?)? @ {_NAME}")
_UNORDERED_PHASES = Phrase("^ _{0,3} wave&'*s' !MARK/wave{0,5} parallel/any_order")
_IN_ORDER = Phrase("(?! _* negation/any_order/unsure) (?= _* in_order) _* work/following/children/REF")
_ANNOUNCES_ORDER = Phrase("^ (?! _* negation/any_order/unsure) (_* in_order | _{0,3} sequence (MARK/'of' | $))")
_EACH_WAITS = Phrase("'each' _{0,3} depends_on/requires/after 'the' ('previous' | 'one' before)")
_LIST = "REF (ASIDE? ','/and/'+' REF){0,3} ASIDE?"
_NEXT_STEP = Phrase(
    "next",
    "REF !MARK{0,4} @ first",
    f"(^ | ',') @ and? WORD{{0,2}} {_LIST} WORD{{0,3}} next (MARK | $)",  # "..., and #4 last"
    f"^ after/before {_LIST} !MARK{{0,4}} @ ','",  # "once #1 is in, #2 can start"
    "next !','* @ and REF WORD{0,2} next (MARK | $)",
)
_HAS_STEPS = Phrase("first/next", "'start with' | 'starts|begin|kick' OTHER? 'off'? 'with'", "^ after REF")
_A_TITLE = Phrase("^ REF MARK? !REF* first/next !MARK/REF !REF* $", "^ first/next OTHER !REF* REF $")  # "Next button"


class Precedence(NamedTuple):
    waiters: Sequence[Target]
    blockers: Sequence[Target]
    line: int


def entries(tokens: Sequence[Token]) -> list[Ref]:
    """The issues that some words list, as #2 and #3 in "#2 API + #3 jobs (after #1), see #9"."""
    tokens, found = nest(tokens), list[Ref]()
    for index, token in enumerate(tokens):
        if token.refs and _CITED.at(tokens, index):
            break
        found += [THIS] if token.has("this") and _IS_THIS.at(tokens, index) else token.refs
    return entries(tokens[0].inner) if len(tokens) == 1 and tokens[0].inner else found


def drawn(arrows: Iterable[Arrow], scanner: Scanner) -> Iterator[Precedence]:
    """An arrow leads to what waits, unless it says "depends on". It goes on through a text that has no number."""
    leaving: dict[str, list[Arrow]] = defaultdict(list)
    issues: dict[str, list[Ref]] = {}
    reverses: dict[str, bool] = {}
    for arrow in arrows:
        leaving[arrow.tail].append(arrow)
        for text in {arrow.tail, arrow.head, arrow.label} - issues.keys():
            tokens = scanner.scan(text[:300].replace("{", " "))
            reverses[text] = _WAITS.at(tokens)
            issues[text] = entries(tokens[1:] if reverses[text] or any_has(tokens[:1], "blocks") else tokens)
    for tail in filter(issues.__getitem__, leaving):
        reached, seen = [(arrow, False) for arrow in leaving[tail]], {tail}
        for arrow, was_reversed in reached:
            is_reversed = was_reversed or reverses[arrow.label] or reverses[arrow.head]
            if head := issues[arrow.head]:
                waiters, blockers = (issues[tail], head) if is_reversed else (head, issues[tail])
                yield Precedence(waiters, blockers, arrow.line)
            elif arrow.head not in seen and not reverses[arrow.head] and len(seen) < 20:
                seen.add(arrow.head)
                reached += [(further, is_reversed) for further in leaving.get(arrow.head, ())]


class Phases:
    """Each waits for those that its heading names, or else for all before it."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.members: dict[Ref, Sentence] = {}
        self.markers: set[int] = set()  # the lines that open one
        self._phases: dict[str, list[Ref]] = defaultdict(list)
        self._after: dict[str, list[str]] = {}
        self._is_ordered = not any(any_has(s.tokens, "wave") and _UNORDERED_PHASES.at(s.tokens) for s in sentences)
        marker, name, word = None, "", ""
        for sentence in sentences:
            line, tokens, start = sentence.line, _spelled_out(sentence), 0
            if marker and line is not marker and _ends(marker, line, bool(self._phases[name])):
                marker = None
            opens = [index for index, token in enumerate(tokens) if token.has(*_OPENERS) and _PHASE.at(tokens, index)]
            is_nested = marker and line is not marker and (marker.level or marker.kind is LineKind.ITEM)
            for index in [] if is_nested and opens and tokens[opens[0]].text != word else opens:
                self._add(name, tokens[start:index], sentence, marker)
                word = tokens[index].text
                marker, name, start = line, self._open(tokens[index:], line), index
            if sentence.opens or opens:
                self._add(name, tokens[start:], sentence, marker)

    def steps(self) -> Iterator[Precedence]:
        names = [name for name, members in self._phases.items() if members and self._is_ordered]
        last: list[str] = []  # those that nothing waits for so far
        for name in sorted(names, key=int) if all(map(str.isdecimal, names)) else names:
            after = self._after.get(name, last)
            blockers = [ref for other in after for ref in self._phases[other]]
            yield from (Precedence([ref], blockers, self.members[ref].line.number) for ref in self._phases[name])
            last = [*(other for other in last[-20:] if other not in after), name]

    def _open(self, tokens: Sequence[Token], line: BodyLine) -> str:
        """The name of the phase. 2a and 2b are one phase, and so are two that are said to run in parallel."""
        self.markers.add(line.number)
        name = _name(tokens[1]) if tokens[0].has("wave") else f"line {line.number}"
        others = [_name(token) for i, token in enumerate(tokens[:30]) if i > 2 and _NAMES_A_PHASE.at(tokens, i)]
        others = [other for other in others if self._phases.get(other)]
        if others and any_has(tokens[:30], "after", "depends_on", "requires"):
            self._after[name] = others
        elif any_has(tokens[:30], "any_order") and not others:
            self._after[name] = []
        return others[0] if others and name not in self._after and any_has(tokens[:30], "parallel") else name

    def _add(self, name: str, tokens: Sequence[Token], sentence: Sentence, marker: BodyLine | None) -> None:
        scope, line = sentence.scope, sentence.line
        if not marker or (scope.role not in (None, RefRole.CHILD) and scope.declared_on > marker.number):
            return  # under "Related:" or in a "Depends on" column
        is_entry = line is marker or line.kind is not LineKind.PROSE or refs_in(tokens[:2])
        if is_entry and not (scope.subject and scope.role):
            for ref in entries(tokens):
                if self.members.setdefault(ref, sentence) is sentence:
                    self._phases[name].append(ref)


def _spelled_out(sentence: Sentence) -> Sequence[Token]:
    """The words, with `M1` as "phase 1" where that heads or labels something, and is not a box's own tag."""
    words, line = sentence.words, sentence.line
    if not _SHORT_NAME.fullmatch(words[0].text) or line.ticked is not None or not (line.level or _LABEL.at(words)):
        return words
    names = [(word, _SHORT_NAME.fullmatch(word.text)) for word in words]
    return [part for word, name in names for part in ([PHASE, replace(word, text=name[1])] if name else [word])]


def _name(token: Token) -> str:
    return re.sub(r"(?<=\d)\D.*", "", token.text[:9])


def _ends(marker: BodyLine, line: BodyLine, has_members: bool) -> bool:
    """Whether `line` is no longer under the line that opened a phase."""
    if line.level or 0 < marker.level < BOLD_LEVEL:
        return 0 < line.level <= (marker.level or BOLD_LEVEL)
    if marker.kind is LineKind.ITEM:
        return line.depth - (line.kind is LineKind.ITEM) < marker.depth
    return has_members and (line.opens_paragraph or (marker.kind is LineKind.ROW) != (line.kind is LineKind.ROW))


def listed_in_order(
    sentences: Sequence[Sentence], taken: Collection[int], markers: Collection[int]
) -> Iterator[Precedence]:
    """The list that is said to be in order, unless its lines are `taken` by another kind of order."""
    lines = [(line, [t for each in group for t in each.words]) for line, group in groupby(sentences, lambda s: s.line)]
    cues = {each.line.number: each for each in sentences if _asks_for_order(each)}
    for position, (line, tokens) in [each for each in enumerate(lines) if each[1][0].number in cues][:20]:
        section = list(takewhile(lambda each: not (each[0].level or each[0].number in markers), lines[position + 1 :]))
        if not any(refs_in(words) for _, words in section) and not cues[line.number].announces and not markers:
            section = lines  # "Do these in order" may stand under its list
        steps: list[tuple[list[Ref], int]] = []
        depth = 0  # of the last step's line. What is indented under it, or runs in parallel with it, joins it.
        for item, words in section:
            is_done = section is not lines and sum(bool(refs) for refs, _ in steps[-20:]) > 1
            if is_done and item.opens_paragraph and not refs_in(words) and not any_has(words, "next", "after"):
                break  # what follows is about something else
            found = entries(words) if item.kind is not LineKind.PROSE or refs_in(words[:2]) else []
            is_beside = steps and any_has(words, "parallel") and not set(refs_in(words)).isdisjoint(steps[-1][0])
            if steps and (is_beside or item.depth > depth > 0):
                steps[-1][0].extend(found)
            elif found or item.kind is LineKind.ITEM:
                steps.append((found, item.number))
                depth = item.depth
        if len(own := entries(tokens)) > 1:
            steps = [(own, line.number)]
        if len(steps) == 1 and not any(any_has(words, "parallel") for _, words in section):
            steps = [([ref], steps[0][1]) for ref in steps[0][0]]
        if not any(number in taken for _, number in steps):
            yield from _chain(steps)


def _asks_for_order(sentence: Sentence) -> bool:
    if not any_has(sentence.words, "in_order", "sequence"):
        return any_has(sentence.words[:3], "all") and _EACH_WAITS.within(sentence.words)
    if sentence.announces or (_ANNOUNCES_ORDER.at(sentence.words[:5]) and sentence.words[-1].refs):
        return _ANNOUNCES_ORDER.at(sentence.words)
    return sentence.line.ticked is None and _IN_ORDER.at(sentence.words)


def told_in_turn(sentences: Sequence[Sentence]) -> Iterator[Precedence]:
    """As in "do #1 first, then #2 and #3, and #4 last", which may take several sentences."""
    steps: list[tuple[list[Ref], int]] = []
    for sentence in sentences:
        tokens, line = nest(sentence.words), sentence.line.number
        if sentence.line.level:
            yield from _chain(steps)
            steps = []
        if not (steps or refs_in(tokens)) or not _HAS_STEPS.within(tokens) or HISTORY.within(tokens):
            continue
        if sentence.line.kind is LineKind.ITEM and _A_TITLE.within(tokens):
            continue
        if not any_has(tokens[:3], "next", "after") and any_has(tokens, "first"):
            yield from _chain(steps)
            steps = []
        cuts = [int(any_has(tokens[:1], "after")), *(i for i in range(len(tokens)) if _NEXT_STEP.at(tokens, i))]
        parts = (entries(tokens[start:end]) for start, end in pairwise([*cuts, len(tokens)]))
        steps += [(part, line) for part in parts if part]
    yield from _chain(steps)


def _chain(steps: Iterable[tuple[list[Ref], int]]) -> Iterator[Precedence]:
    for (earlier, _), (later, line) in pairwise(step for step in steps if step[0]):
        if set(later).isdisjoint(earlier):
            yield Precedence(later, earlier, line)
