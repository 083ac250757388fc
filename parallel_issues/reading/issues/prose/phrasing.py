"""The phrases that give issue numbers a role. They are written for a sentence as `relations` prepares it.

There, fillers and remarks in brackets are gone, and a list of numbers is one REF, which is tagged with what is known:

    past, stalled   the sentence tells of the past, or says that the work cannot go on
    listed, firm    a heading or label gives it a role, and states its direction
    remarked        a remark in brackets follows it
    unbound, free   no keyword gave it an order, and nothing at all did
"""

from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.result import RefRole

KEYWORDS = ("depends_on", "requires", "blockers", "dependencies", "blocks")
KEYWORD, WAITING = "/".join(KEYWORDS), "/".join(KEYWORDS[:-1])
_NOUN, _TIME = "blockers/dependencies", "after/before/until"
# Common words, which need their number next.
_ADJACENT = "'blocked|pending|depends|block|enables|downstream|follows|* follow'"
_WORD = f"!REF/clause/related/{KEYWORD}/{_TIME}/',|:'"  # one that leaves the meaning as it is
_DENIED = "negation/formerly !REF/MARK/except/clause{0,3}"
_NEGATED = "negation !clause*"
_FINISHES = "(?! _? formerly) ((?! _{0,2} history) copula/modal _? finished/work | finished&!'*ed|merge'/copula/modal)"
# Work to do, and not a report such as "landed, totals are off".
_VERB = "change/touch/create"
_TO_DO = f"(?! MARK* '*ed' MARK*+ !{_VERB}) (MARK* $ | '-|:' | MARK* (_ MARK*)? {_VERB}/work/modal/finished/before)"
_SUBJECT = "(','? relative | '-' !REF{1,4} ',')? (!REF/clause/this/and/',' | 'also'){0,8}"  # up to its verb


def _within(words: int) -> str:
    """From a keyword to its numbers."""
    return f"after/until/following? ':|,'? {_WORD}{{0,{words}}} (',' {_WORD}{{0,2}} | ':')? @"


def _timed(word: str) -> list[str]:
    """Words such as "after #4" also tell what happened, so they need a sign that they are about work to come."""
    near = f"(?! _{{0,3}} '*ed'&OTHER | '*ing'&OTHER) {_WORD}{{0,5}} @"  # not "after a reseller complained (#8)"
    opens = f"(^ | firm/unsure/this/pronoun _* | REF&unbound {_SUBJECT}) {word} {near}"
    return [
        f"{word} ':'? {_WORD}{{0,5}} @ REF&!firm {_FINISHES}",
        f"((work/modal | ^ _? {_VERB}&!'*ed|*ing') _* {word} | {word} ':') {near} REF&!firm/past",
        f"{opens} (REF&!firm/past {_TO_DO} | REF&remarked&!firm/past)",
    ]


# The role that the words before some numbers give them.
BEFORE = {
    Phrase(
        "negation&!none @",
        f"{_DENIED} {KEYWORD}/after {_within(7)}",
        f"{KEYWORD} (none MARK | negation_suffix/'nicht|pas') {_within(7)}",  # "blocks nothing,"
        f"lifted this? {_NOUN}/'dependency on|dep on' {_within(3)}",
    ): RefRole.UNRELATED,
    Phrase(
        f"^ !REF* {WAITING} this&!'we|i|us|me' (?= MARK/copula) {_within(7)}",
        f"^ !REF* after/until this&!'we|i' {_within(7)} REF&!firm/past",  # "once this lands, #7 can start"
        "^ !negation* before 'we|i'? work/'*ing' @ REF&!firm/past",
        f"(blocks&'* *'&!'required *|needed *' | this copula blocks | (this _? | ^ blockers) before 'we' modal)"
        f" !REF/{KEYWORD}/',|:'{{0,15}} (',' relative copula)? @",
    ): RefRole.BLOCKS,
    Phrase(
        "'*reading|context|background' !REF/depends_on/blockers/blocks* ':' @",
        f"^ negation&!none {_WORD}&!without{{1,4}} ':' @",
        # In the entry "Show related products (#5)", "related" is part of a title.
        f"related ':|,'? {_WORD}{{0,5}} ':'? @ REF&!listed",
        f"(^ related | related (?! OTHER)) ':|,'? {_WORD}{{0,5}} ':'? @",
        f"(^ | MARK/modal/and/clause/first | 'you' copula?) consult {_within(7)} REF&!listed",
        f"(^ | MARK/modal/and/clause/first) consult (?! OTHER) {_within(7)}",
        f"loose/requires/after {_WORD}{{0,4}} discussion {_WORD}{{0,4}} @ REF&!firm (?! {_FINISHES})",
        f"(^ | !work) 'following' (?! _? work/finished) {_WORD}{{0,5}} @ REF&!listed (?! {_FINISHES})",
        "'follows' @ REF 's'",
        f"^ imitate !REF/work/modal* 'after' @ REF (?! {_FINISHES})",
        f"(negation _? touch/work/related | keep_out/alone/'avoid|ignore') (?! OTHER) !REF/{_TIME}/without* @ listed",
        f"(^ modal? leave | negation&!none (!{_TIME}/without)?) @ REF&listed",
    ): RefRole.UNRELATED,
    Phrase(
        f"^ !REF* blocks this (?= MARK/copula) {_within(7)}",  # "blocking this: #4"
        f"{WAITING}&{_ADJACENT}/{_NOUN} (':' {_WORD}{{0,4}} | MARK/copula*) @",
        f"{_NOUN} copula? {_WORD} copula? @",
        f"depends_on&!{_ADJACENT} {_within(8)}",
        f"requires {_within(5)}",
        f"(^ | !REF) before (this | work (?= _)) {_within(7)} REF&!firm/past",  # "before starting, merge #4"
        f"{_NEGATED} until/before/without {_WORD}{{0,5}} @ REF (?= {_FINISHES})",
        f"{_NEGATED} until/before/without {_WORD}{{0,5}} @ REF&!past",
        *_timed("after/until"),
        "^ first @ REF&!past",
        "'被' @ REF blocks",
    ): RefRole.WAITS,
    Phrase(
        f"blocks ':' {_WORD}{{0,4}} @",
        f"(^ | !OTHER/'the|a|an' | this/REF _*) blocks&!{_ADJACENT} {_within(5)}",  # not "the modal blocks clicks (#4)"
        "blocks MARK&!','? @",
        *_timed("before"),
    ): RefRole.BLOCKS,
    Phrase(f"parent ':'? {_WORD}? @"): RefRole.PARENT,
    Phrase(f"children ':'? {_WORD}? @"): RefRole.CHILD,
}
CONTINUES = Phrase(
    f"REF ({_WORD}&!relative/this | ',' (?! 'as')){{0,8}} and/or/',|&|+|/' (?! 'as') {_WORD}&!relative/this{{0,3}} @",
    "REF ','? 'then' @",
)
HAS_SUBJECT = Phrase(
    f"(REF&unbound {_SUBJECT} | REF ','? relative {_WORD}* | ^ REF&free {_WORD}* | REF&free {_WORD}* ',')"
    f" {KEYWORD}/{_TIME}/without (?! ':') !REF* @",
    f"REF&free {_SUBJECT} {KEYWORD}/{_TIME} ':' !REF* @",
)
STATED = Phrase(
    f"{KEYWORD}&!loose/requires this? {_within(4)}",
    f"'blocked *' {_within(8)}",
    "requires&!loose and/or/':|completi*'? @",
    f"(work/modal _* {_TIME}/without&!loose | {_TIME} this/work? ':' | '被') @",
    f"REF ({_FINISHES} | _{{0,2}} first)",
    "REF&firm",
    "^ _{0,4} @ REF&listed",
)
# In "blocked by the importer (see #4)", the number is that of the importer.
POINTS = Phrase(
    "(blocks&'* *' | 'blocked *' | this depends_on) !REF/MARK/clause{1,12} '(' @ 'see|tracked in' filler? REF ')'"
)
UNSURE = Phrase("unsure !clause* @")
UNSURE_AFTER = Phrase("REF !REF/clause{0,6} unsure", "REF !REF* unsure !REF* pronoun")
ABOUT_THIS = Phrase("this _* @")

# The role that the words after them give, and whether it is stated.
_THIS = f"{_WORD}{{0,4}} this/pronoun"
# "#4 adds the table, so this has to come after it", and not "we put the footer after it".
_AND_THIS = "^ !REF* @ REF&free&!past !REF* this/pronoun modal/work/copula/'only|also|still'{0,5}"
_IT = "pronoun (MARK/finished/copula | $)"
AFTER = {
    Phrase(
        f"REF&!firm {_SUBJECT} {_DENIED} {KEYWORD} (?! _? REF)",
        f"REF&unbound {_SUBJECT} {_DENIED} {_NOUN}",
        "REF formerly/copula _? lifted",
        "REF&!firm _{0,2} (related_suffix | depends_on_suffix/blocks_suffix _{0,2} negation_suffix)",
    ): (RefRole.UNRELATED, True),
    Phrase(
        f"(REF&!firm {_SUBJECT} | REF&free {_WORD}* ',') {WAITING}&!{_NOUN} {_THIS}",
        f"REF&!firm/past {_SUBJECT} (after/until | negation _* before/without) {_THIS}",
        f"REF&!firm {_WORD}{{0,4}} blocks_suffix",
    ): (RefRole.BLOCKS, True),
    Phrase(
        f"(REF&!firm {_SUBJECT} | REF&free {_WORD}* ',') blocks {_THIS}",
        f"REF&!firm/past {_SUBJECT} before ({_THIS} | work (?! _? REF))",
        f"REF&free {_SUBJECT} {_NOUN}/'blocking' (?! _? REF) (MARK/first/this/before | $)",
        f"REF&free&!past {_SUBJECT} 'must|has to|have to|needs to|need to' _? finished (?! _{{0,4}} {_TIME}/related)",
        f"REF&!firm {_WORD}{{0,4}} depends_on_suffix",
    ): (RefRole.WAITS, True),
    Phrase(
        f"REF&free&!past (?! _{{0,3}} negation) {_SUBJECT} ','? first (?! _{{0,4}} {_TIME}/related)"
        " (MARK/and/clause/work/modal/finished | $)",
        "REF&free&stalled _? (unfinished | negation _{0,2} finished/'yet')",  # "can't do this yet, #4 isn't merged"
        f"{_AND_THIS} depends_on/after {_IT}",
    ): (RefRole.WAITS, False),
    Phrase(
        "(this/pronoun _* 'so' _? | ^ 'so' 'that' _{0,2}) @ free _{0,2} 'can'",
        "'mak*' _{0,6} @ free 'possible'",
        f"{_AND_THIS} blocks/before {_IT}",
    ): (RefRole.BLOCKS, False),
}

HISTORY = Phrase("(^ | !'be|get|to be') history")
STALLED = Phrase("stalled", "'cant|cannot' _? work")
# "(Related)", "is not a blocker", "- optional", "- leave it alone".
_NO_REMARK = "REF/'see|since|fixes|closes|close|resolves|may|might'"
_ASIDE = f"related/unsure/parent/keep_out&!{_NO_REMARK}"
NO_DEPENDENCY = Phrase(
    f"_? negation _{{0,2}} {KEYWORD}",
    f"copula/modal !{_NO_REMARK}{{0,2}} {_ASIDE}",
    f"(!OTHER/CODE/PATH/{_NO_REMARK})? {_ASIDE} (?! _? REF) (?! OTHER/CODE/PATH)",
    "_? (negation _? touch | leave pronoun/this? alone) (?! OTHER/CODE/PATH)",
)
