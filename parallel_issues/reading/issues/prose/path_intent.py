"""What words say is to be done with a path: change it, read it, or keep out of it."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_path, any_text, without_marks
from parallel_issues.reading.issues.vocabulary import CHANGING

_EDITING = ("touch", "edit", "modify", "change", "alter")
_WRITING = ("append", "insert", "put", "document")  # besides the vocabulary's `create`
_NOT_THE_OBJECT = ("for", "of", "from", "with", "on", "by", "if", "about")
_WRITING_REACH, _PRONOUN_REACH = 12, 30  # tokens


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


class PathMention(NamedTuple):
    path: str
    offset: int  # characters into a sentence, until `files` turns it into a line of the body
    intent: Intent
    new: bool = False
    folder: str = ""  # the folder that the text puts it in
    written: bool = False  # the text says to write in it, so it may be new although the text does not say so


def heading_intent(label: Sequence[Token]) -> Intent | None:
    """What a heading, a label or a table's cell says of the paths under it."""
    words = [token for token in label if token.kind is TokenKind.WORD]
    is_short = sum(word.weight for word in words if not word.tags) <= 2
    if _forbids(words, within=4) and (is_short or any_has(words, "following", "files")):
        return Intent.KEEP_OUT
    if any_has(words, "keep_out") or (any_has(words, "leave") and any_has(words, "alone")):
        return Intent.KEEP_OUT
    changes = any(word.has(*CHANGING) and not word.has("files") for word in words)
    is_wish = any(modal.has("modal") and verb.text == "use" for modal, verb in pairwise(words))  # "this should use:"
    reads = any_has(words, "reference", "reference_suffix") or (any_has(words, "read", "run") and not is_wish)
    if reads and not changes and (is_short or any_has(words[-2:], "reference")):
        return Intent.BACKGROUND if any_has(words, "background") else Intent.REFERENCE
    if not is_short:
        return Intent.CHANGE if changes or any_has(words, "touch") else None
    if any_has(words, "background") and not changes:
        return Intent.BACKGROUND
    if any_has(words, "files"):
        return Intent.RELEVANT if any_has(words, "relevant") and not changes else Intent.LISTED
    return Intent.CHANGE if changes else None


def is_imperative(tokens: Sequence[Token], index: int) -> bool:
    """Whether a verb is used as in "we must update a.py", and not as in "the update in a.py" or a report."""
    if tokens[index].text.endswith(("ed", "ing")):
        return False
    previous = tokens[index - 1]
    leads = previous.has("modal", "and", "clause", "this", "first") or previous.text in ("to", "just", "only")
    return not index or leads or previous.kind is TokenKind.MARK or tokens[index].text.endswith((" in", " into"))


def cue(tokens: Sequence[Token], index: int, copies: bool) -> tuple[Intent, float] | None:
    """The intent that a word gives to the next paths, and how many words may stand before them."""
    token = tokens[index]
    before = tokens[max(0, index - 4) : index]
    if token.has("touch") and _forbids([*before, token], within=2):
        return Intent.KEEP_OUT, 4 if not token.has("change") else 0
    if token.has("change") and any_text(before[-1:], "dont", "never", "not"):
        return Intent.KEEP_OUT, 0
    if token.text == "nothing" and any_text(tokens[index + 1 : index + 2], "in", "under", "inside"):
        return Intent.KEEP_OUT, 0
    if token.has("keep_out"):
        return Intent.KEEP_OUT, 2
    if token.has("except") or token.text in ("not", "nor", "instead of", "rather than"):
        return (Intent.REFERENCE if _forbids(before, within=2) else Intent.KEEP_OUT), 0
    if token.has("points") and not any_text(before[-1:], "a", "the"):
        return Intent.BACKGROUND, 4 if token.has("reference") else 0
    if token.has("reference"):
        return _reference_cue(tokens, index)
    if token.text == "running" and not index:
        return Intent.BACKGROUND, 1  # "Running seed.sh twice fails" may be about the script
    if token.has("run") and not any_has(before[-1:], *CHANGING):
        return Intent.REFERENCE, 1 if not any_has(tokens[index + 1 : index + 4], "filler") else 0
    if token.has("read") and not any_text(before[-1:], "a", "the", "file", "files"):
        return Intent.REFERENCE, 0
    if (token.text == "from" and copies) or (token.text == "on" and any_has(tokens[:1], "imitate")):
        return Intent.REFERENCE, 0
    return (Intent.CHANGE, 0) if token.has(*CHANGING) else None


def _reference_cue(tokens: Sequence[Token], index: int) -> tuple[Intent, float] | None:
    """After "update the", a word such as "example" or "template" is the thing to change, and no cue."""
    token, before = tokens[index], tokens[max(0, index - 4) : index]
    cites = any(each.text in ("as", "for", "from") or each.has("read", "borrow") for each in before)
    if token.text in ("example", "template") and index and tokens[0].has(*CHANGING) and not cites:
        return None
    is_thing = " " not in token.text and token.text not in ("like", "see", "similar", "following", "unlike", "same")
    if is_thing and any_has(before[-3:], *CHANGING) and any_text(before[-2:], "a", "an", "the"):
        return None
    if token.text == "same":  # "the same retry as a.py" refers to it, and "the same retry in a.py" does not
        near = tokens[index + 1 : index + 6]
        return Intent.REFERENCE, 5 if any_text(near, "as", "as in", "that") or any_has(near, "reference") else -1
    return Intent.REFERENCE, 1 if token.text in ("related", "template", "example", "spec") else 4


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


def intent_after(tokens: Sequence[Token], end: int, *, leaves: bool) -> Intent | None:
    """The intent given by "(read only)", "is unchanged" or "needs a new flag" after some paths."""
    after: list[Token] = []
    for token in tokens[end : end + 12]:
        if token.kind is TokenKind.ASIDE and not after and (intent := remark_intent(token.inner)) is not None:
            return intent
        if token.kind is TokenKind.PATH or token.has("clause", "and", "without", "except") or token.is_mark(","):
            break
        if token.kind is TokenKind.WORD or token.kind is TokenKind.CODE:
            after.append(token)
    if (leaves and any_has(after[:2], "alone")) or any_has(after, "elsewhere"):
        return Intent.KEEP_OUT
    is_for_another_issue = any_text(after[:3], "belong", "belongs in", "handled", "covered", "tracked")
    if is_for_another_issue and any(t.refs for t in tokens[end : end + 4]):
        return Intent.KEEP_OUT
    path_follows = any_path(tokens[end : end + len(after) + 1])
    if path_follows and after and after[-1].has("touch", "reference", "filler") and after[-1].text.isascii():
        return None  # these words are about the next path
    return remark_intent(after)


def remark_intent(remark: Sequence[Token]) -> Intent | None:
    """The intent that a remark gives to the path before it."""
    if any_path(remark[:12]):
        return None
    words = without_marks(remark[:12])
    unrelated = 0.0  # how many words so far are about something else
    for index, word in enumerate(words):
        rest = words[index + 1 :]
        is_left_alone = word.has("alone") and (any_has(words[:index], "leave") or len(words) == 1)
        if word.has("keep_out") or is_left_alone:
            return Intent.KEEP_OUT
        if word.has("touch") and (_forbids(words[: index + 1], within=2) or any_has(rest[:2], "negation_suffix")):
            has_object = any((each.weight == 1 and not each.tags) or each.text in ("the", "its") for each in rest[:1])
            return None if has_object and word.text.isascii() else Intent.KEEP_OUT
        if word.has("reference_suffix"):
            return Intent.REFERENCE
        if word.has("describes") and not (word.text == "pass" and rest and not index):
            return Intent.BACKGROUND
        if word.has(*CHANGING) and not any_has(words[:index], "negation"):
            return Intent.CHANGE
        if word.has("requires") and not any_has(words[: index + 2], "negation"):
            return Intent.CHANGE
        if not word.has("copula", "modal", "negation", "leave", "requires", "work", "this", "pronoun", "files"):
            unrelated += word.weight
        if unrelated > 1.1:
            break
    return Intent.CHANGE if any_has(words[:1], "modal") and not any_has(words[:2], "negation") else None


def is_marked_new(after: Sequence[Token]) -> bool:
    words = after[0].inner if after and after[0].kind is TokenKind.ASIDE else without_marks(after)
    if not any_has(words[:1], "create"):
        return False
    return len(words) == 1 or words[1].has("files") or words[1].kind is TokenKind.MARK


def is_written(tokens: Sequence[Token], start: int) -> bool:
    """Whether an imperative writes the path itself: "add a line to a.txt", but not "add support for a.txt".

    "Update a.txt" does not: it takes the file to exist, so one that is not in the tree lies somewhere else.
    """
    for index in range(start - 1, max(start - _WRITING_REACH, -1), -1):
        token = tokens[index]
        if token.kind is TokenKind.PATH or token.text in _NOT_THE_OBJECT or token.has("relative", "after", "clause"):
            return False
        if (token.has("touch", "create") or token.text in _WRITING) and is_imperative(tokens, index):
            return not token.has("touch")
    return False


def pronoun_intent(tokens: Sequence[Token], start: int, end: int, following: Sequence[Token]) -> Intent | None:
    """The intent that a pronoun gives, in the next clause or else in the `following` sentence.

    A pronoun can mean any noun, so the paths must be the likeliest one: the object that ends its clause, as in
    "#6 rewrites a.py, so stay out of it", or the subject, as in "a.md is out of date. Update it."
    """
    rest = tokens[end : end + _PRONOUN_REACH]
    if start:
        is_object = not tokens[start - 1].has("filler") and (not rest or rest[0].is_mark(",-") or rest[0].has("clause"))
        return Intent.KEEP_OUT if is_object and _forbids_pronoun(rest or following) else None
    if len(following) < 2 or not _is_pronoun(following[1]) or not is_imperative(following, 0):
        return None
    edits = following[0].text in (*_EDITING, "update", "rewrite", "fix", "correct")
    has_other_path = any_path((*rest, *following[:_PRONOUN_REACH]))
    return Intent.CHANGE if edits and not has_other_path else None


def _forbids_pronoun(tokens: Sequence[Token]) -> bool:
    """Whether these tokens open with "stay out of it", "don't touch it" or "leave it alone"."""
    words = [word for word in without_marks(tokens[:8]) if word.text not in ("so", "but", "and")]
    index = next((index for index, word in enumerate(words) if _is_pronoun(word) or not word.tags), 0)
    if not index or not _is_pronoun(words[index]):
        return False
    verb, after = words[index - 1], words[index + 1 :]
    if verb.has("leave"):
        return any_has(after, "alone", "keep_out") and all(word.has("this") for word in after[1:])
    # "Don't rewrite it" and "don't change it much" allow a smaller change.
    is_ban = verb.text in _EDITING and _forbids(words[:index], within=2) and all(word.has("this") for word in after)
    return is_ban or verb.has("keep_out")


def _is_pronoun(token: Token) -> bool:
    return token.has("pronoun") or token.text == "them"


def is_only_used(tokens: Sequence[Token], start: int, is_second: bool) -> bool:
    """Whether a path is only used, as in "seed it with seed.sh", or as b.py is in "fix a.py using x in b.py"."""
    before = [token.text for token in tokens[max(0, start - 5) : start]]
    if before[-1:] == ["with"] and tokens[start].text.endswith(".sh"):
        return not is_second
    return is_second and before[-1:] == ["in"] and not {"using", "reusing", "reuse", "calling"}.isdisjoint(before)
