"""What a text only quotes, and the links that it takes back."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.phrasing import KEYWORDS, WAITING
from parallel_issues.reading.issues.prose.tokens import Token, any_has, any_ref, refs_in
from parallel_issues.reading.issues.result import THIS

_DISAGREES = Phrase("denial/lifted | ^ 'no|nope' MARK | negation !MARK/finished{0,2} 'true|right|correct|so|case'")
_OF_THIS = "(^ | MARK/this/pronoun/and/clause/'*ly' | this OTHER) (copula/modal/'do|does|*ly'){0,2} negation"
_NUMBER = "filler{0,2} (REF ','/and/or){0,4} @ REF (?! 's')"
_TAKES_BACK = Phrase("negation/negation_suffix/lifted/denial/without/'independent*|unblocked'")  # each rule has one
_NO_LONGER_WAITS = Phrase(
    f"({_OF_THIS} | (^ | !REF/copula) copula? 'no longer') WORD{{0,3}} {WAITING} OTHER{{0,3}} {_NUMBER}",
    f"('no need *' | lifted _{{0,2}} {WAITING}) {_NUMBER}",
    f"(^ | this/pronoun) !negation{{0,4}} (work !negation? without | 'independent*|unblocked') {_NUMBER}",
    f"{WAITING} filler? @ REF _{{0,2}} lifted/denial",
    "@ REF _? negation _{0,2} blockers/dependencies/'block*|necessary|needed for|required for' (?! filler? REF)",
    "@ REF depends_on_suffix _{0,2} negation_suffix",
)
_NO_LONGER_BLOCKS = Phrase(f"{_OF_THIS} WORD{{0,2}} blocks {_NUMBER}", "@ REF _? negation _? depends_on/requires this")


def retracted(sentence: Sentence) -> Iterator[tuple[Ref, Ref]]:
    """The waiter and blocker of each link of this issue that the sentence says does not hold."""
    tokens = sentence.words
    if any_has(tokens, "unsure", "until") or any_has(tokens[:1], "after") or sentence.scope.subject:
        return
    for index, token in enumerate(tokens if _TAKES_BACK.within(tokens) else ()):
        if token.refs and _NO_LONGER_WAITS.at(tokens, index):
            yield from ((THIS, ref) for ref in token.refs)
        elif token.refs and _NO_LONGER_BLOCKS.at(tokens, index):
            yield from ((ref, THIS) for ref in token.refs)


def without_quotations(sentences: Sequence[Sentence], is_reply: bool) -> tuple[list[Sentence], list[Ref]]:
    """The writer's own words, and the issues of the links that are quoted in order to disagree.

    A body also uses `>` to make a line stand out, so there it quotes only where the text around it says so.
    """
    own: list[Sentence] = []
    disputed: list[Sequence[Token]] = []
    runs = [list(run) for _, run in groupby(sentences, lambda each: each.line.quoted)]
    for run, after in zip(runs, [*runs[1:], []], strict=False):
        reply = [token for each in after[:2] if not each.line.level for token in each.tokens][:20]
        if run[0].line.quoted and _DISAGREES.within(reply):
            disputed += [each.words for each in run]
        elif not run[0].line.quoted or not (is_reply or (own and any_has(own[-1].words, "quoting"))):
            for sentence in run:
                parts = [list(part) for _, part in groupby(sentence.tokens, lambda token: token.is_mark('"'))]
                inside = parts[1 if parts and parts[0][0].is_mark('"') else 2 : -1 : 4]
                quoted = [part for part in inside if any_has(part, *KEYWORDS) and any_ref(part)]
                gone = {token.start for part in quoted for token in part}
                own.append(sentence._replace(tokens=[token for token in sentence.tokens if token.start not in gone]))
                disputed += quoted if quoted and _DISAGREES.within(own[-1].tokens) else []
    return own, [ref for tokens in disputed if any_has(tokens, *KEYWORDS, "after", "until") for ref in refs_in(tokens)]
