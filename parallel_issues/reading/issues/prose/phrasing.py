"""Tests for the phrases around issue numbers. Each looks at a few tokens."""

from collections.abc import Callable, Sequence

from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_ref, any_text, without_marks
from parallel_issues.reading.issues.vocabulary import CHANGING

FAR, NEAR = 7, 4  # how many words may stand between a keyword and its numbers
KEYWORDS = ("depends_on", "requires", "blockers", "dependencies", "blocks")
_ADJACENT = ("blocked", "pending", "depends", "block", "enables", "downstream", "follows")
_NO_REMARK = ("see", "since", "fixes", "closes", "close", "resolves", "may", "might")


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
    end, is_choice, asides = start + 1, False, []
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.kind is TokenKind.REF:
            if ends_before and ends_before(index + 1):
                break
            between = tokens[end:index]
            is_choice = is_choice or any_has(between, "or")
            asides += [each for each in between if each.kind is TokenKind.ASIDE]
            end = index + 1
        elif denies_dependency(token.inner) or not (token.continues_list or token.text in ("issue", "pr")):
            break
    return end, asides, is_choice


def keyword_reach(tokens: Sequence[Token], index: int, *, has_subject: bool) -> int:
    """How many words may stand between the keyword at `index` and its numbers."""
    token, after = tokens[index], next_tokens(tokens, index + 1)
    is_noun = token.has("blockers", "dependencies")
    if is_noun or token.text in _ADJACENT:
        return NEAR if after and after[0].is_mark(":") else int(is_noun)
    if token.has("depends_on"):
        return FAR
    # "The modal blocks clicks" is about the modal, so only a number right after it counts.
    previous = tokens[index - 1]
    follows_a_noun = previous.kind is TokenKind.WORD and not previous.tags and not has_subject
    if not index or not (follows_a_noun or previous.text in ("the", "a")):
        return NEAR + 1
    return 0 if token.has("blocks") else NEAR


def denies_keyword(after: Sequence[Token]) -> bool:
    """Whether a keyword is denied by what follows it, as in "blocks nothing," or "依存しない"."""
    is_empty = any_has(after[:1], "none") and len(after) > 1 and after[1].kind is TokenKind.MARK
    return is_empty or any(token.has("negation_suffix") or token.text in ("nicht", "pas") for token in after[:1])


def is_object(tokens: Sequence[Token], index: int, *, follows_time_word: bool) -> bool:
    """Whether "this" is the object of a keyword, as in "blocks this" but not in "needs this flag"."""
    after = next_tokens(tokens, index + 1)
    stands_alone = follows_time_word or not after or after[0].kind is TokenKind.MARK or after[0].has("copula")
    return tokens[index].has("this") and stands_alone and tokens[index - 1].has(*KEYWORDS, "after", "before", "until")


def ends_on_a_pronoun(tokens: Sequence[Token], index: int) -> bool:
    """Whether a clause ends as "so this has to come after it" does. "We put the footer after it" does not count."""
    after = tokens[index + 1 : index + 2]
    ends_clause = not after or after[0].kind is TokenKind.MARK or after[0].has("finished", "copula")
    is_object = tokens[index].has("pronoun") and tokens[index - 1].has("depends_on", "blocks", "after", "before")
    if not (ends_clause and is_object):
        return False
    for token in reversed(tokens[max(0, index - FAR) : index - 1]):
        if not token.has("modal", "work", "copula") and token.text not in ("only", "also", "still"):
            return token.has("this", "pronoun")
    return False


def is_history(tokens: Sequence[Token]) -> bool:
    """Whether the sentence tells of the past."""
    past = (index for index, token in enumerate(tokens) if token.has("history"))
    return any(not index or tokens[index - 1].text not in ("be", "get", "to be") for index in past)


def is_stalled(tokens: Sequence[Token]) -> bool:
    """Whether the sentence says that the work cannot go on, as in "can't do this yet"."""
    denials = (index for index, token in enumerate(tokens) if token.text in ("cant", "cannot"))
    return any_has(tokens, "stalled") or any(any_has(tokens[index + 1 : index + 3], "work") for index in denials)


def is_unfinished(tokens: Sequence[Token], end: int) -> bool:
    """Whether the numbers before `end` are said to be open, as in "#4 isn't merged" or "#4 is still open"."""
    after = next_tokens(tokens, end, 4)
    if any_has(after[:2], "negation"):
        return any_has(after[1:], "finished") or any_text(after, "yet")
    return any_has(after[:2], "unfinished")


def goes_first(tokens: Sequence[Token], index: int) -> bool:
    """Whether a word puts the numbers before it first, as "#4 first" and "#4 has to be merged" do."""
    after = next_tokens(tokens, index + 1, 5)
    if any_has(after, "after", "before", "until", "related"):
        return False
    if tokens[index].has("first"):
        ends_clause = not after or after[0].kind is TokenKind.MARK
        return ends_clause or after[0].has("and", "clause", "work", "modal", "finished")
    must = tokens[index].text in ("must", "has to", "have to", "needs to", "need to")
    return must and any_has(after[:2], "finished")


def is_future_work(tokens: Sequence[Token], end: int) -> bool:
    """Whether what follows "after #4" is work to do, and not a report."""
    rest = without_marks(next_tokens(tokens, end, 4))
    goes_on = not rest or any_has(rest[:2], *CHANGING, "work", "modal", "finished", "before")
    is_apart = any(each.kind is TokenKind.ASIDE or each.is_mark("-:") for each in tokens[end : end + 1])
    is_past = len(rest) > 1 and rest[0].text.endswith("ed") and not rest[1].has(*CHANGING)  # "landed, totals are off"
    return (is_apart or goes_on) and not is_past


def will_finish(after: Sequence[Token]) -> bool:
    """Whether the words speak of a future finish, as "lands" and "is merged" do, and "landed" does not."""
    if not after or any_has(after[:2], "formerly"):
        return False
    if after[0].has("copula", "modal"):
        return any_has(after[1:3], "finished", "work") and not any_has(after[:3], "history")
    return after[0].has("finished") and not after[0].text.endswith("ed")


def denies_dependency(remark: Sequence[Token]) -> bool:
    """Whether a remark on some numbers says that they are no dependency, or only a wish."""
    words = [t for t in remark[:8] if t.kind is not TokenKind.MARK and not t.has("filler", "relative")]
    has_verb = any_has(words[:1], "copula", "modal")
    if any_has(words[:2], "negation") and any_has(words[1:4], *KEYWORDS):
        return True
    for index, word in enumerate(words[: 4 if has_verb else 2]):
        if word.kind is TokenKind.REF or word.text in _NO_REMARK:
            return False
        if word.has("related", "unsure", "parent"):
            rest = words[index + 1 : index + 3]
            if any_ref(rest) and not has_verb:
                return False
            return has_verb or (all(w.tags for w in words[:index]) and all(w.tags for w in rest[:1]))
    return False
