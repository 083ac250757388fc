"""What words can say of a path: change it, read it, or keep out."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from parallel_issues.reading.issues.prose.tokens import Sort, Token, any_has

CHANGING = ("change", "touch", "create")
_EDITING = ("touch", "edit", "modify", "change", "alter")
_WRITING = ("append", "insert", "put", "document")  # besides the vocabulary's `create`
_NOT_THE_OBJECT = ("for", "of", "from", "with", "on", "by", "if", "about")
_WRITING_REACH, _PRONOUN_REACH = 12, 30  # tokens


class Stance(IntEnum):
    """From weakest to strongest."""

    TRACE = 0
    REFERENCE = 1
    BACKGROUND = 2
    PLAIN = 3
    IMPLIED = 4  # near a word of change, which may be about something else
    RELEVANT = 5  # in a list that does not say whether its files change
    KEEP_OUT = 6
    CHANGE = 7
    LISTED = 8


class Named(NamedTuple):
    path: str
    offset: int  # characters into a sentence, or lines into a listing; `targets` turns both into the body's line
    stance: Stance
    new: bool = False
    folder: str = ""  # that the text puts it in
    written: bool = False  # an order says to write in it, so it may be new although the text does not say so


def heading_stance(label: Sequence[Token]) -> Stance | None:
    """What a heading, a label or a table's cell says of the paths under it."""
    words = [token for token in label if token.sort is Sort.WORD]
    if not any(word.tags for word in words):
        return None
    is_short = sum(word.weight for word in words if not word.tags) <= 2
    if _forbids(words, within=4) and (is_short or any_has(words, "following", "files")):
        return Stance.KEEP_OUT
    if any_has(words, "keep_out") or (any_has(words, "leave") and any_has(words, "alone")):
        return Stance.KEEP_OUT
    acts = any(word.has(*CHANGING) and not word.has("files") for word in words)
    is_wish = any(modal.has("modal") and verb.text == "use" for modal, verb in pairwise(words))  # "this should use:"
    reads = any_has(words, "reference", "reference_suffix") or (any_has(words, "read", "run") and not is_wish)
    if reads and not acts and (is_short or any_has(words[-2:], "reference")):
        return Stance.BACKGROUND if any_has(words, "background") else Stance.REFERENCE
    if not is_short:
        return Stance.CHANGE if acts or any_has(words, "touch") else None
    if any_has(words, "background") and not acts:
        return Stance.BACKGROUND
    if any_has(words, "files"):
        return Stance.RELEVANT if any_has(words, "relevant") and not acts else Stance.LISTED
    return Stance.CHANGE if acts else None


def is_an_order(tokens: Sequence[Token], index: int) -> bool:
    """Whether a verb is used as in "we must update a.py", and not as in "the update in a.py" or a report."""
    if tokens[index].text.endswith(("ed", "ing")):
        return False
    previous = tokens[index - 1]
    leads = previous.has("modal", "and", "clause", "this", "first") or previous.text in ("to", "just", "only")
    return not index or leads or previous.sort is Sort.MARK or tokens[index].text.endswith((" in", " into"))


def is_noun(tokens: Sequence[Token], index: int) -> bool:
    """Whether a verb gives no order here, as in "like the fix in" or after "do not touch or" in a ban."""
    previous = tokens[index - 1]
    return previous.has("filler", "or", "negation", "without", "reference", "copula") and previous.text != "to"


def cue(tokens: Sequence[Token], index: int, borrows: bool) -> tuple[Stance, float] | None:
    """The stance that a word gives to the next paths, and how many words it reaches over."""
    token = tokens[index]
    before = tokens[max(0, index - 4) : index]
    if token.has("touch") and _forbids([*before, token], within=2):
        return Stance.KEEP_OUT, 4 if not token.has("change") else 0
    if token.has("change") and before and before[-1].text in ("dont", "never", "not"):
        return Stance.KEEP_OUT, 0
    if token.text == "nothing" and any(
        each.text in ("in", "under", "inside") for each in tokens[index + 1 : index + 2]
    ):
        return Stance.KEEP_OUT, 0
    if token.has("keep_out"):
        return Stance.KEEP_OUT, 2
    if token.has("except") or token.text in ("not", "nor", "instead of", "rather than"):
        return (Stance.REFERENCE, 0) if _forbids(before, within=2) else (Stance.KEEP_OUT, 0)
    if token.has("points") and not (before and before[-1].text in ("a", "the")):
        return Stance.BACKGROUND, 4 if token.has("reference") else 0
    if token.has("reference"):
        return _reference_cue(tokens, index)
    if token.text == "running" and not index:
        return Stance.BACKGROUND, 1  # "Running seed.sh twice fails" may be about the script
    if token.has("run") and not any_has(before[-1:], *CHANGING):
        return Stance.REFERENCE, 1 if not any_has(tokens[index + 1 : index + 4], "filler") else 0
    if token.has("read") and not (before and before[-1].text in ("a", "the", "file", "files")):
        return Stance.REFERENCE, 0
    if (token.text == "from" and borrows) or (token.text == "on" and any_has(tokens[:1], "imitate")):
        return Stance.REFERENCE, 0
    return (Stance.CHANGE, 0) if token.has(*CHANGING) else None


def _reference_cue(tokens: Sequence[Token], index: int) -> tuple[Stance, float] | None:
    """After "update the", a word such as "example" or "template" is the thing to change, and no cue."""
    token, before = tokens[index], tokens[max(0, index - 4) : index]
    cites = any(each.text in ("as", "for", "from") or each.has("read", "borrow") for each in before)
    if token.text in ("example", "template") and index and tokens[0].has(*CHANGING) and not cites:
        return None
    is_thing = " " not in token.text and token.text not in ("like", "see", "similar", "following", "unlike", "same")
    if is_thing and any_has(before[-3:], *CHANGING) and any(each.text in ("a", "an", "the") for each in before[-2:]):
        return None
    if token.text == "following" and before and before[-1].text == "the":
        return None
    reach = 1 if token.text in ("related", "template", "example", "spec") else _reach(tokens, index)
    return Stance.REFERENCE, reach


def ends_a_cue(token: Token, given: Stance) -> bool:
    """The path changes in "copy the pattern into a.py", and in "use >= in a.py"."""
    return given is Stance.REFERENCE and token.text in ("into", "onto", "=")


def _reach(tokens: Sequence[Token], index: int) -> float:
    """The file changes in "use the same retry in a.py", but not in "the same retry as a.py" or its like."""
    if tokens[index].text == "same":
        near = tokens[index + 1 : index + 6]
        return 5 if any(token.text in ("as", "as in", "that") or token.has("reference") for token in near) else -1
    return 4


def _forbids(words: Sequence[Token], within: int) -> bool:
    """Whether a negation comes shortly before a verb such as "touch"."""
    distance = None
    for word in words:
        if word.has("negation", "without"):
            distance = 0.0
        elif distance is not None:
            if word.has("touch"):
                return True
            distance += 0 if word.has("copula", "modal") else word.weight
            if distance >= within or word.is_mark(",:-") or word.text in ("forget", "only", "just"):
                distance = None
    return False


def afterwards(tokens: Sequence[Token], end: int, *, leaves: bool) -> Stance | None:
    """The stance in "(read only)", "is unchanged" or "needs a new flag" after some paths."""
    after: list[Token] = []
    for token in tokens[end : end + 12]:
        if token.sort is Sort.ASIDE and not after and (said := verdict(token.inner)) is not None:
            return said
        if token.sort is Sort.PATH or token.has("clause", "and", "without", "except") or token.is_mark(","):
            break
        if token.sort is Sort.WORD or token.sort is Sort.CODE:
            after.append(token)
    if (leaves and any_has(after[:2], "alone")) or any_has(after, "elsewhere"):
        return Stance.KEEP_OUT
    hands_over = any(each.text in ("belong", "belongs in", "handled", "covered", "tracked") for each in after[:3])
    if hands_over and any(t.refs for t in tokens[end : end + 4]):
        return Stance.KEEP_OUT
    leads_on = any(token.sort is Sort.PATH for token in tokens[end : end + len(after) + 1])
    if leads_on and after and after[-1].has("touch", "reference", "filler") and after[-1].text.isascii():
        return None  # these words are about the next path
    return verdict(after)


def verdict(remark: Sequence[Token]) -> Stance | None:
    """The stance that a remark gives to the path before it."""
    words = []
    for token in remark[:12]:
        if token.sort is Sort.PATH:
            return None
        if token.sort is not Sort.MARK:
            words.append(token)
    lead = 0.0  # words before the verdict that belong to something else
    for index, word in enumerate(words):
        rest = words[index + 1 :]
        has_object = any(each.weight == 1 and not each.tags for each in rest[:1]) or (
            rest and rest[0].text in ("the", "its")
        )
        if word.has("keep_out", "alone") and (
            word.has("keep_out") or any_has(words[:index], "leave") or (not index and not rest)
        ):
            return Stance.KEEP_OUT
        if word.has("touch") and (_forbids(words[: index + 1], within=2) or any_has(rest[:2], "negation_suffix")):
            return None if has_object and word.text.isascii() else Stance.KEEP_OUT
        if word.has("reference_suffix"):
            return Stance.REFERENCE
        if word.has("describes") and not (word.text == "pass" and rest and not index):
            return Stance.BACKGROUND
        if word.has(*CHANGING) and not any_has(words[:index], "negation"):
            return Stance.CHANGE
        if word.has("requires") and not any_has(words[: index + 2], "negation"):
            return Stance.CHANGE
        if not word.has("copula", "modal", "negation", "leave", "requires", "work", "this", "pronoun", "files"):
            lead += word.weight
        if lead > 1.1:
            break
    return Stance.CHANGE if any_has(words[:1], "modal") and not any_has(words[:2], "negation") else None


def is_the_outcome(tokens: Sequence[Token], end: int) -> bool:
    """Whether the words after some paths say what they are to become: "add a part to a.md that explains it"."""
    return any(token.text in ("that", "which", "to") for token in tokens[end : end + 1])


def is_marked_new(after: Sequence[Token]) -> bool:
    words = after[0].inner if after and after[0].sort is Sort.ASIDE else [t for t in after if t.sort is not Sort.MARK]
    return any_has(words[:1], "create") and (len(words) == 1 or words[1].has("files") or words[1].sort is Sort.MARK)


def is_written(tokens: Sequence[Token], start: int) -> bool:
    """Whether an order writes the path itself: "add a line to a.txt", but not "add support for a.txt".

    "Update a.txt" does not: it takes the file to exist, so one that is not in the tree lies somewhere else.
    """
    for index in range(start - 1, max(start - _WRITING_REACH, -1), -1):
        token = tokens[index]
        if token.sort is Sort.PATH or token.text in _NOT_THE_OBJECT or token.has("relative", "after", "clause"):
            return False
        if (token.has("touch", "create") or token.text in _WRITING) and is_an_order(tokens, index):
            return not token.has("touch")
    return False


def said_of_it(tokens: Sequence[Token], start: int, end: int, following: Sequence[Token]) -> Stance | None:
    """The stance that a pronoun gives, in the next clause or else in the `following` sentence.

    A pronoun can mean any noun, so the paths must be the likeliest one: the object that ends its clause, as in
    "#6 rewrites a.py, so stay out of it", or the subject, as in "a.md is out of date. Update it."
    """
    rest = tokens[end : end + _PRONOUN_REACH]
    if start:
        is_object = not tokens[start - 1].has("filler") and (not rest or rest[0].is_mark(",-") or rest[0].has("clause"))
        return Stance.KEEP_OUT if is_object and _bans_it(rest or following) else None
    if len(following) < 2 or not _is_pronoun(following[1]) or not is_an_order(following, 0):
        return None
    edits = following[0].text in (*_EDITING, "update", "rewrite", "fix", "correct")
    has_rival = any(token.sort is Sort.PATH for token in (*rest, *following[:_PRONOUN_REACH]))
    return Stance.CHANGE if edits and not has_rival else None


def _bans_it(tokens: Sequence[Token]) -> bool:
    """Whether these tokens open with "stay out of it", "don't touch it" or "leave it alone"."""
    words = [token for token in tokens[:8] if token.sort is not Sort.MARK and token.text not in ("so", "but", "and")]
    index = next((index for index, word in enumerate(words) if _is_pronoun(word) or not word.tags), 0)
    if not index or not _is_pronoun(words[index]):
        return False
    verb, after = words[index - 1], words[index + 1 :]
    if verb.has("leave"):
        return any_has(after, "alone", "keep_out") and all(word.has("this") for word in after[1:])
    # "Don't rewrite it" and "don't change it much" allow a smaller change.
    is_barred = verb.text in _EDITING and _forbids(words[:index], within=2) and all(word.has("this") for word in after)
    return is_barred or verb.has("keep_out")


def _is_pronoun(token: Token) -> bool:
    return token.has("pronoun") or token.text == "them"


def is_a_tool(tokens: Sequence[Token], start: int, is_second: bool) -> bool:
    """As in "seed it with seed.sh", or "fix a.py using the helper in b.py" once a.py is named."""
    before = [token.text for token in tokens[max(0, start - 5) : start]]
    if before[-1:] == ["with"] and tokens[start].text.endswith(".sh"):
        return not is_second
    return is_second and before[-1:] == ["in"] and not {"using", "reusing", "reuse", "calling"}.isdisjoint(before)
