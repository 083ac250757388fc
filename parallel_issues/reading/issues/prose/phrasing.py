"""Turns of phrase around issue numbers. Each function looks at a few tokens, and keeps no state."""

from collections.abc import Callable, Sequence

from parallel_issues.reading.issues.prose.tokens import Sort, Token, any_has

FAR, NEAR = 7, 4  # how many words a keyword reaches over
KEYWORDS = ("depends_on", "requires", "blockers", "dependencies", "blocks")
_ADJACENT = ("blocked", "pending", "depends", "block", "enables", "downstream", "follows")
_NO_REMARK = ("see", "since", "fixes", "closes", "close", "resolves", "may", "might")


def ahead(tokens: Sequence[Token], index: int, count: int = 1) -> list[Token]:
    """The tokens from `index` on that carry meaning."""
    near = tokens[index : index + count + 4]
    return [t for t in near if t.sort is not Sort.ASIDE and "filler" not in t.tags and t.text != '"'][:count]


def number_list(
    tokens: Sequence[Token], start: int, ends_before: Callable[[int], bool] | None
) -> tuple[int, list[Token], bool]:
    """Where a list of numbers ends, the remarks within it, and whether it offers a choice.

    `ends_before` gets the place after a number, and says whether that number opens another clause.
    """
    end, either, asides = start + 1, False, []
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.sort is Sort.REF:
            if ends_before and ends_before(index + 1):
                break
            between = tokens[end:index]
            either = either or any_has(between, "or")
            asides += [each for each in between if each.sort is Sort.ASIDE]
            end = index + 1
        elif token.sort is Sort.ASIDE:
            if dismisses(token.inner):
                break
        elif not (token.is_mark(',&+/"') or token.has("and", "or") or token.text in ("issue", "pr")):
            break
    return end, asides, either


def starts_a_clause(after: Sequence[Token], *, timed: bool, inherited: bool) -> bool:
    """Whether these tokens make the number before them their subject."""
    if after and after[0].sort is Sort.ASIDE:
        return dismisses(after[0].inner)
    if not after or not after[0].tags:
        return False
    if after[0].has("related_suffix"):
        return True
    if timed or not after[0].has("copula", "modal", "depends_on", "blocks", "requires"):
        return False
    return dismisses(after) or not (inherited or any_has(after, "finished", "first"))


def keyword_reach(tokens: Sequence[Token], index: int, *, has_subject: bool) -> int:
    token, after = tokens[index], ahead(tokens, index + 1)
    is_noun = token.has("blockers", "dependencies")
    if is_noun or token.text in _ADJACENT:
        return NEAR if after and after[0].is_mark(":") else int(is_noun)
    if token.has("depends_on"):
        return FAR
    # "The modal blocks clicks" is about the modal, so only a number right after it counts.
    previous = tokens[index - 1]
    is_own = not index or (
        previous.text not in ("the", "a") and bool(has_subject or previous.tags or previous.sort is not Sort.WORD)
    )
    return NEAR + 1 if is_own else 0 if token.has("blocks") else NEAR


def takes_it_back(after: Sequence[Token]) -> bool:
    """Whether a keyword is denied by what follows it, as in "blocks nothing," or "依存しない"."""
    is_empty = any_has(after[:1], "none") and len(after) > 1 and after[1].sort is Sort.MARK
    return is_empty or any(token.has("negation_suffix") or token.text in ("nicht", "pas") for token in after[:1])


def is_object(tokens: Sequence[Token], index: int, *, timed: bool) -> bool:
    """Tell "blocks this" from "needs this flag"."""
    after = ahead(tokens, index + 1)
    stands_alone = timed or not after or after[0].sort is Sort.MARK or after[0].has("copula")
    return tokens[index].has("this") and stands_alone and tokens[index - 1].has(*KEYWORDS, "after", "before", "until")


def ends_on_a_pronoun(tokens: Sequence[Token], index: int) -> bool:
    """As in "so this has to come after it". In "we put the footer after it", the subject is not the work."""
    after = tokens[index + 1 : index + 2]
    ends_clause = not after or after[0].sort is Sort.MARK or after[0].has("finished", "copula")
    if not (ends_clause and tokens[index].has("pronoun")):
        return False
    if not tokens[index - 1].has("depends_on", "blocks", "after", "before"):
        return False
    for token in reversed(tokens[max(0, index - FAR) : index - 1]):
        if not token.has("modal", "work", "copula") and token.text not in ("only", "also", "still"):
            return token.has("this", "pronoun")
    return False


def is_history(tokens: Sequence[Token]) -> bool:
    return any(
        "history" in token.tags and not (index and tokens[index - 1].text in ("be", "get", "to be"))
        for index, token in enumerate(tokens)
    )


def is_stalled(tokens: Sequence[Token]) -> bool:
    """Whether the sentence says that the work cannot go on, as in "can't do this yet"."""
    return any(
        "stalled" in token.tags or (token.text in ("cant", "cannot") and any_has(tokens[index + 1 : index + 3], "work"))
        for index, token in enumerate(tokens)
    )


def is_unfinished(tokens: Sequence[Token], end: int) -> bool:
    """As in "#4 isn't merged" or "#4 is still open"."""
    after = ahead(tokens, end, 4)
    if any_has(after[:2], "negation"):
        return any_has(after[1:], "finished") or any(token.text == "yet" for token in after)
    return any_has(after[:2], "unfinished")


def is_passive(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Chinese puts the blocker inside the phrase: 被 #2 阻塞."""
    return bool(start) and tokens[start - 1].text == "被" and any_has(tokens[end : end + 1], "blocks")


def is_a_model(tokens: Sequence[Token], start: int, end: int) -> bool:
    """In "follows #3's approach", #3 is only an example."""
    return bool(start) and tokens[start - 1].text == "follows" and any(t.text == "s" for t in tokens[end : end + 1])


def is_titled(tokens: Sequence[Token], index: int) -> bool:
    """In "Show related products (#5)" the word is part of a title."""
    return any(each.sort is Sort.WORD and not each.tags for each in tokens[index + 1 : index + 2])


def goes_first(tokens: Sequence[Token], index: int) -> bool:
    """As in "#4 first" or "#4 has to be merged" soon."""
    after = ahead(tokens, index + 1, 5)
    if any_has(after, "after", "before", "until", "related"):
        return False
    if tokens[index].has("first"):
        return not after or after[0].sort is Sort.MARK or after[0].has("and", "clause", "work", "modal", "finished")
    must = tokens[index].text in ("must", "has to", "have to", "needs to", "need to")
    return must and any_has(after[:2], "finished")


def is_freed(tokens: Sequence[Token], index: int) -> bool:
    """As in: land this so that #4 can start."""
    return tokens[index].text == "can" and any(each.text == "so" for each in tokens[max(0, index - 4) : index])


def looks_ahead(tokens: Sequence[Token], end: int) -> bool:
    """Whether what follows "after #4" is work to do, and not a report."""
    rest = [token for token in ahead(tokens, end, 4) if token.sort is not Sort.MARK]
    goes_on = not rest or any_has(rest[:2], "change", "touch", "create", "work", "modal", "finished", "before")
    is_apart = any(each.sort is Sort.ASIDE or each.is_mark("-:") for each in tokens[end : end + 1])
    return (is_apart or goes_on) and not _has_finished(rest)


def will_finish(after: Sequence[Token]) -> bool:
    """Tell "lands" or "is merged" from "landed" and its like."""
    if not after or any_has(after[:2], "formerly"):
        return False
    if after[0].has("copula", "modal"):
        return any_has(after[1:3], "finished", "work") and not any_has(after[:3], "history")
    return after[0].has("finished") and not after[0].text.endswith("ed")


def _has_finished(after: Sequence[Token]) -> bool:
    """As in: after #4 landed, totals are wrong."""
    return len(after) > 1 and after[0].text.endswith("ed") and not any_has(after[1:2], "change", "touch", "create")


def dismisses(remark: Sequence[Token]) -> bool:
    """Whether a remark on some numbers says that they are no dependency, or only a wish."""
    words = [t for t in remark[:8] if t.sort is not Sort.MARK and not t.has("filler", "relative")]
    has_verb = any_has(words[:1], "copula", "modal")
    if any_has(words[:2], "negation") and any_has(words[1:4], *KEYWORDS):
        return True
    for index, word in enumerate(words[: 4 if has_verb else 2]):
        if word.sort is Sort.REF or word.text in _NO_REMARK:
            return False
        if word.has("related", "unsure", "parent"):
            rest = words[index + 1 : index + 3]
            if any(each.sort is Sort.REF for each in rest) and not has_verb:
                return False
            return has_verb or (all(w.tags for w in words[:index]) and all(w.tags for w in rest[:1]))
    return False
