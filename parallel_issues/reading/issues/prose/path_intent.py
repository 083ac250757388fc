"""What words say is to be done with a path: change it, read it, or keep out of it."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple

from parallel_issues.reading.issues.prose.phrase import Phrase, first_fit
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_path
from parallel_issues.reading.issues.vocabulary import CHANGING


class Intent(IntEnum):
    """From weakest to strongest."""

    TRACE = 0  # in a stack trace, a log or other code
    REFERENCE = 1  # to be read, followed or run
    BACKGROUND = 2  # in an account of how things are today
    PLAIN = 3  # with no word about it
    IMPLIED = 4  # near a word of change, which may be about something else
    RELEVANT = 5  # in a list that does not say whether its files change
    KEEP_OUT = 6
    CHANGE = 7
    LISTED = 8  # in a list of the files to change


FORBIDDING = (Intent.KEEP_OUT, Intent.REFERENCE)


class PathMention(NamedTuple):
    path: str
    offset: int  # characters into a sentence, until `files` turns it into a line of the body
    intent: Intent
    new: bool = False
    folder: str = ""  # the folder that the text puts it in
    written: bool = False  # the text says to write in it, so it may be new although the text does not say so


VERB = "/".join(CHANGING)
_LIGHT = "copula/modal/filler/ASIDE*"
_NOT = f"negation/without {_LIGHT} (!touch/',|:|-|forget|only|just' {_LIGHT})"  # "do not ever", before a verb
LEADS = "(^ | MARK/modal/and/clause/first/'to|just|only|we|this*|here')"
_BAN = Phrase(f"{_NOT}{{0,3}} touch")

_UNCOUNTED = "(filler/ASIDE/MARK&!',' | CODE and/or)*+"
# A cue goes on over a verb that is used as a noun, as in "like the fix in" and "do not touch or change".
_STEP = f"(filler/or/negation/without/reference/copula&!'to' {VERB} | {_UNCOUNTED} !PATH/clause/{VERB}/','/'*/*')"


def _within(words: int) -> str:
    """From a cue to its paths."""
    return f"{_STEP}{{0,{words}}} {_UNCOUNTED} @"


_NO_WORD = "filler/PATH/CODE/REF/MARK/ASIDE"
_BUT_NOT = "except/'not|nor|instead of|rather than'"
# "We must update a.py", and not "the update in a.py" or "I added it".
_IMPERATIVE = f"({LEADS} {VERB}&!'*ed|*ing' | {VERB}&'* in|* into')"

# What the words before some paths say of them.
BEFORE = {
    Phrase("'file' MARK @ PATH MARK ',' 'line' _ ',' 'in'"): Intent.TRACE,  # a Python frame inside a sentence
    Phrase(f"{_NOT}? touch _{{0,2}} {_BUT_NOT} {_within(0)}"): Intent.REFERENCE,
    Phrase(
        f"{_NOT}? touch&!change {_within(4)}",
        f"({_NOT}? touch | 'dont|never|not' change | 'nothing' 'in|under|inside' | {_BUT_NOT}) {_within(0)}",
        f"keep_out {_within(2)}",
    ): Intent.KEEP_OUT,
    # "See a.py" and "I searched a.md" may point at the fault, and "running a.sh twice fails" may be about the script.
    Phrase(
        f"((^ | !'a|the') points&reference | searched) {_within(4)}",
        f"(^ | !'a|the') points {_within(0)}",
        f"^ 'running' {_within(1)}",
    ): Intent.BACKGROUND,
    # After "update the", a word such as "guide" is the thing to change.
    Phrase(
        f"{_IMPERATIVE} _? 'a|an|the' _? reference&!'* *|like|see|similar|following|unlike|same'"
        f" (?! _* reference/read/run/verified) {_within(4)}"
    ): Intent.CHANGE,
    Phrase(
        f"(verified | 'already' (?= filler/'*ed|there|have|has|exist*|present|live*|available') {VERB}?) {_within(5)}",
        f"'same' (?= _{{0,4}} reference/'as|that') {_within(5)}",  # but not "the same retry in a.py"
        # The path changes in "copy the pattern into a.py" and "use >= in a.py".
        f"reference&!'same|related|template|example|spec' {VERB}? (?! _* 'into|onto|=') {_within(4)}",
        f"('related|spec' | (^ (?! {VERB}) | read/borrow/'as|for|from') _* 'example|template') {_within(1)}",
        f"(^ | !{VERB}) run (?! _{{0,2}} filler) {_within(1)}",
        f"((^ | !{VERB}) run | (^ | !'a|the|file|files') read) (?! _* '=') {_within(0)}",
        f"(borrow !{VERB}* 'from' | ^ imitate _* 'on') {_within(0)}",
        "^ !PATH* 'with' @ '*.sh'",
        "PATH _* 'using|reusing|reuse|calling' _{0,3} 'in' @",
    ): Intent.REFERENCE,
    Phrase(f"{_IMPERATIVE} ({_NO_WORD}*+ _){{0,10}} {_NO_WORD}* @"): Intent.CHANGE,
    Phrase(f"(^ | !negation/without) {VERB} _* @"): Intent.IMPLIED,
}

# What a remark says of the path before it. One word about something else may come first.
_NEUTRAL = "copula/modal/negation/leave/work/this/pronoun/files/filler/relative/REF"
_SOON = f"{_NEUTRAL}*? (_ {_NEUTRAL}*?)??"
_REMARKS = {
    Phrase(
        f"{_SOON} (keep_out | leave _{{0,2}} alone | {_NOT}? touch (?! OTHER/CODE/'the|its'))",
        f"{_SOON} touch _? negation_suffix",
        "alone $",
    ): Intent.KEEP_OUT,
    Phrase(f"{_SOON} reference_suffix"): Intent.REFERENCE,
    Phrase(
        f"(?! 'pass' _ | {_NEUTRAL}&!describes* {VERB}/fault&!describes/modal) {_SOON} describes"
    ): Intent.BACKGROUND,
    Phrase(
        f"(?! _{{0,2}} negation _? {VERB}/requires | requires negation) {_SOON} {VERB}/requires",
        "modal (?! negation)",
    ): Intent.CHANGE,
}
_LEFT_TO_OTHERS = Phrase(
    "leave _{0,8} PATH @ _? alone",
    "!PATH/clause/and/without/except/','{0,11} elsewhere",
    "_{0,2} 'belong|belongs in|handled|covered|tracked' _{0,2} REF",
)
_RELATIVE = Phrase("',' relative (?= _{0,3} leave/keep_out/describes)")  # "a.py, which stays as it is"
# Not "it should use:".
_READS = Phrase("reference/reference_suffix/verified", "(^ | !modal) read/run", "read/run&!'use'")

MARKED_NEW = Phrase("MARK* create (files/MARK | $)")
# An imperative writes the path itself: "add a line to a.txt", but not "add support for a.txt". "Update a.txt" takes
# the file to exist, so one that is not in the tree lies somewhere else.
WRITTEN = Phrase(
    f"{LEADS} create/'append|insert|put|document'&!'*ed|*ing'"
    " !PATH/relative/after/clause/'for|of|from|with|on|by|if|about'{0,10} @ PATH"
)
_ITS = "pronoun/'them'"
# After a path: "#6 rewrites a.py, so stay out of it". "Don't rewrite it" and "don't change it much" allow a little.
BANS_IT = Phrase(
    f"MARK/'so|but|and'* !OTHER{{0,3}} (keep_out {_ITS} | leave {_ITS} alone/keep_out this* (MARK | $)"
    f" | {_NOT}? 'touch|edit|modify|change|alter' {_ITS} this* (MARK | $))"
)
EDITS_IT = Phrase(f"'touch|edit|modify|change|alter|update|rewrite|fix|correct' {_ITS} (?! _* PATH)")


def heading_intent(label: Sequence[Token]) -> Intent | None:
    """What a heading, a label or a table's cell says of the paths under it."""
    words = [token for token in label if token.kind is TokenKind.WORD]
    is_short = sum(word.weight for word in words if not word.tags) <= 2
    if any_has(words, "touch") and _BAN.within(words) and (is_short or any_has(words, "following", "files")):
        return Intent.KEEP_OUT
    if any_has(words, "keep_out") or (any_has(words, "leave") and any_has(words, "alone")):
        return Intent.KEEP_OUT
    changes = any(word.has(*CHANGING) and not word.has("files") for word in words)
    if not changes and (is_short or any_has(words[-2:], "reference")) and _READS.within(words):
        return Intent.BACKGROUND if any_has(words, "background", "reproduction") else Intent.REFERENCE
    if not is_short:
        return Intent.CHANGE if changes or any_has(words, "touch") else None
    if any_has(words, "background", "reproduction") and not changes:
        return Intent.BACKGROUND
    if any_has(words, "files"):
        return Intent.RELEVANT if any_has(words, "relevant") and not changes else Intent.LISTED
    return Intent.CHANGE if changes else None


def intent_after(tokens: Sequence[Token], end: int) -> Intent | None:
    """The intent given by "(read only)", "is unchanged" or "needs a new flag" after some paths."""
    if end < len(tokens) and (intent := remark_intent(tokens[end].inner)) is not None:
        return intent
    if _LEFT_TO_OTHERS.at(tokens, end):
        return Intent.KEEP_OUT
    rest = tokens[end + _RELATIVE.at(tokens, end) : end + 12]
    after = list(
        takewhile(lambda t: not (any_path([t]) or t.has("clause", "and", "without", "except") or t.is_mark(",")), rest)
    )
    is_about_next = any_path(rest[: len(after) + 1]) and any_has(after[-1:], "touch", "reference", "filler")
    return None if is_about_next and after[-1].text.isascii() else remark_intent(after)


def remark_intent(remark: Sequence[Token]) -> Intent | None:
    """The intent that a remark gives to the path before it."""
    words = [token for token in remark[:12] if token.kind not in (TokenKind.MARK, TokenKind.ASIDE)]
    return first_fit(_REMARKS, words, 0) if any(word.tags for word in words) and not any_path(words) else None
