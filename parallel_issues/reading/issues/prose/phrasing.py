"""The phrases around issue numbers."""

from collections.abc import Callable, Sequence

from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has

FAR, NEAR, CLAUSE = 7, 4, 15  # how many words may stand between a keyword and its numbers
KEYWORDS = ("depends_on", "requires", "blockers", "dependencies", "blocks")
KEYWORD = "/".join(KEYWORDS)
_ADJACENT = ("blocked", "pending", "depends", "block", "enables", "downstream", "follows")

# Of a whole sentence.
HISTORY = Phrase("(^ | !'be|get|to be') history")
STALLED = Phrase("stalled", "'cant|cannot' _? work")  # "can't do this yet"

# At a word.
DROPPED = Phrase("lifted filler/this/'*ed|*ing'? @ blockers/dependencies/'dependency on|dep on'")
THIS_AS_OBJECT = Phrase(f"{KEYWORD} @ this filler/ASIDE* (MARK/copula | $)", "after/before/until @ this")
# "So this has to come after it", and not "we put the footer after it".
ENDS_ON_A_PRONOUN = Phrase(
    "this/pronoun modal/work/copula/'only|also|still'{0,5} depends_on/blocks/after/before @ pronoun"
    " (MARK/finished/copula | $)"
)
GOES_FIRST = Phrase(  # "#4 first", "#4 has to be merged"
    "(?! _{1,6} after/before/until/related)"
    " (first filler/ASIDE* (MARK/and/clause/work/modal/finished | $)"
    " | 'must|has to|have to|needs to|need to' filler* _? finished)"
)
IMPERATIVE = Phrase("(^ | MARK/modal/and/clause/first/'to|just|only') @ !'*ed|*ing'")
SO_THAT_IT_CAN = Phrase("'so' _{0,3} @ 'can'")  # "land this so that #4 can start"

# Of what follows a keyword or some numbers, without its fillers.
DENIED = Phrase("none MARK", "negation_suffix/'nicht|pas'")  # "blocks nothing,", "依存しない"
UNFINISHED = Phrase("_? unfinished", "_? negation _{0,2} finished/'yet'")  # "isn't merged", "is still open"
# "Lands" and "is merged", but not "landed".
WILL_FINISH = Phrase(
    "(?! _? formerly) ((?! _{0,2} history) copula/modal _? finished/work | finished&!'*ed|merge'/copula/modal)"
)
# After "after #4": work to do, and not a report such as "landed, totals are off".
FUTURE_WORK = Phrase(
    "(?! MARK* '*ed' MARK*+ !change/touch/create)"
    " (MARK* $ | '-|:' | MARK* (_ MARK*)? change/touch/create/work/modal/finished/before)"
)
# "(Related)", "is not a blocker", "- optional", "- leave it alone".
_NO_REMARK = "REF/'see|since|fixes|closes|close|resolves|may|might'"
_ASIDE = f"related/unsure/parent/keep_out&!{_NO_REMARK}"
_NO_DEPENDENCY = Phrase(
    f"_? negation _{{0,2}} {KEYWORD}",
    f"copula/modal !{_NO_REMARK}{{0,2}} {_ASIDE}",
    f"(!OTHER/CODE/PATH/{_NO_REMARK})? {_ASIDE} (?! _? REF) (?! OTHER/CODE/PATH)",
    "_? (negation _? touch | leave pronoun/this? alone) (?! OTHER/CODE/PATH)",
)

# Of the words between a keyword and its numbers.
BACKGROUND = Phrase("discussion")  # "builds on the idea in #4"
EVENT = Phrase("(^ | !filler) '*ed|*ing'&OTHER")  # "after a reseller complained (#8)"
# Of the words before the numbers of an entry under a heading. "No retries on POST (#5)" is a title.
EXCLUDED = Phrase("(negation _? touch/work/related | keep_out/alone/'avoid|ignore' | ^ leave $) (?! OTHER)")


def next_tokens(tokens: Sequence[Token], index: int, count: int = 1) -> list[Token]:
    """The tokens from `index` on that carry meaning."""
    near = tokens[index : index + count + 4]
    return [t for t in near if t.kind is not TokenKind.ASIDE and "filler" not in t.tags and t.text != '"'][:count]


def number_list(
    tokens: Sequence[Token], start: int, ends_before: Callable[[int], bool] | None
) -> tuple[int, list[Token], bool]:
    """Where a list of numbers ends, the remarks within it, and whether it offers a choice.

    `ends_before` gets the index after a number, and says whether that number opens another clause.
    """
    end = start + 1
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.kind is TokenKind.REF:
            if ends_before and ends_before(index + 1):
                break
            end = index + 1
        elif denies_dependency(token.inner) or not (token.continues_list or token.text in ("issue", "pr")):
            break
    return end, [token for token in tokens[start:end] if token.inner], any_has(tokens[start:end], "or")


def keyword_reach(tokens: Sequence[Token], index: int, *, has_subject: bool) -> int:
    """How many words may stand between the keyword at `index` and its numbers."""
    token, after = tokens[index], next_tokens(tokens, index + 1)
    is_noun = token.has("blockers", "dependencies")
    if is_noun or token.text in _ADJACENT:
        return NEAR if after and after[0].is_mark(":") else int(is_noun)
    if token.has("depends_on"):
        return FAR
    if token.has("blocks") and " " in token.text and token.text.split()[0] not in ("required", "needed"):
        return CLAUSE  # "a prerequisite for" can mean nothing else
    # "The modal blocks clicks" is about the modal, so only a number right after it counts.
    previous = tokens[index - 1]
    follows_a_noun = previous.kind is TokenKind.WORD and not previous.tags and not has_subject
    if not index or not (follows_a_noun or previous.text in ("the", "a")):
        return NEAR + 1
    return 0 if token.has("blocks") else NEAR


def denies_dependency(remark: Sequence[Token]) -> bool:
    """Whether a remark on some numbers says that they are no dependency, or only a wish."""
    words = [t for t in remark[:8] if t.kind is not TokenKind.MARK and not t.has("filler", "relative")]
    return bool(words) and _NO_DEPENDENCY.at(words)
