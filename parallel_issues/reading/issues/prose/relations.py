"""What one sentence says of the issues that it numbers.

Each list of numbers takes its role from the words before it, or else from the list before it, a heading, or the words
after it. One that has no keyword may be the subject of the next: "#6 depends on #4".
"""

from collections.abc import Iterator, Sequence

from parallel_issues.reading.issues.prose import phrasing
from parallel_issues.reading.issues.prose.phrase import first_fit
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_ref, nest, refs_in, without_marks
from parallel_issues.reading.issues.result import ORDERING, RefRole, Relation, Target
from parallel_issues.structs import replace

_DASH = Token(TokenKind.MARK, "-", 0, 0)
_MOST_REMARKED = 100  # each remark in a list is read with that list


def relations(
    tokens: Sequence[Token], given: RefRole | None = None, firm: bool = False, subject: tuple[Target, ...] = ()
) -> list[Relation]:
    """One for each list of numbers. `given` is the role that a heading or label gives to the first."""
    tokens = nest([t for i, t in enumerate(tokens) if not (t.has("related") and phrasing.POINTS.at(tokens, i))])
    facts = {"past": phrasing.HISTORY.within(tokens), "stalled": phrasing.STALLED.within(tokens)}
    words = list(_prepared(tokens, frozenset(filter(facts.get, facts)), given is not None))
    found: list[Relation] = []
    last = carried = None  # the last list, and as it was before the words after it were read
    last_at, is_listed, may_be_unsure = 0, False, any_has(words, "unsure")
    for index, token in enumerate(words):
        if token.kind is TokenKind.REF:
            heads = given is not None and not last
            token.tags |= {"listed", *["firm"] * (firm and given in ORDERING)} if heads else set()
            role = first_fit(phrasing.BEFORE, words, index)
            own = Relation(role, token.refs, token.start, subject, role in ORDERING, is_choice=token.has("choice"))
            is_apart = role or heads or (not is_listed and _starts_a_clause(words[index + 1 : index + 5], False))
            if is_apart or not carried or not carried.role or not phrasing.CONTINUES.at(words, index):
                is_listed = heads and not role
                own.role, own.firm = (given, token.has("firm")) if is_listed else (role, own.firm)
                own.unsure = may_be_unsure and phrasing.UNSURE.at(words, index)
                own.stated = own.role is not None and phrasing.STATED.at(words, index)
                if last and role in ORDERING and phrasing.HAS_SUBJECT.at(words, index):
                    own.subject = last.targets
                elif subject and not is_listed and phrasing.ABOUT_THIS.at(words, index):
                    own.subject = ()
            else:
                own = replace(carried, targets=own.targets, offset=own.offset, is_choice=own.is_choice)
                own.unsure |= may_be_unsure and phrasing.UNSURE.at(words, index)
            token.tags |= {"firm"} if own.firm else set()
            token.tags |= {"unbound"} if is_listed or own.role not in ORDERING else set()
            token.tags |= {"free"} if own.role in (None, RefRole.CHILD) else set()
            last, last_at, carried = own, index, replace(own)
            _read_after(own, words, index, is_listed)
            found.append(own)
        for aside in filter(lambda aside: aside.kind is TokenKind.ASIDE, token.inner):
            found += _in_aside(aside.inner, last if index - last_at <= 4 else None, subject)
    return found


def _prepared(tokens: Sequence[Token], facts: frozenset[str], is_listed: bool) -> Iterator[Token]:
    """The tokens that `phrasing` sees. A remark in brackets goes `inner` of the token before it."""
    index, is_open = 0, is_listed
    while index < len(tokens):
        token, end = tokens[index], index + 1
        is_open |= token.has(*phrasing.KEYWORDS)
        if token.kind is TokenKind.REF:
            end = _list_end(tokens, index, is_open and not (index and tokens[index - 1].is_mark(",")), is_listed)
        while end < len(tokens) and (tokens[end].kind is TokenKind.ASIDE or _is_skipped(tokens, end)):
            end += 1
        asides = [each for each in tokens[index:end] if each.kind is TokenKind.ASIDE]
        if token.kind is TokenKind.REF:
            tags = facts | {*["remarked"] * bool(asides), *["choice"] * any_has(tokens[index:end], "or")}
            yield replace(token, tags=tags, refs=refs_in(tokens[index:end]), inner=asides)
        elif asides or not _is_skipped(tokens, index):
            yield replace(token, inner=asides)
        index = end


def _is_skipped(tokens: Sequence[Token], index: int) -> bool:
    """A filler, but for the article of "the block". Of Chinese, Japanese or Korean, three characters make a word."""
    token, after = tokens[index], tokens[index + 1 : index + 2]
    if token.text in ("the", "a", "an") and any(t.text in ("block", "blocks") or t.text.endswith("ing") for t in after):
        return False
    return token.has("filler") or token.is_mark('"') or (0 < token.weight < 1 and not token.tags and index % 3 > 0)


def _list_end(tokens: Sequence[Token], start: int, is_open: bool, is_listed: bool) -> int:
    end = start + 1
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.kind is TokenKind.REF:
            if is_open and _starts_a_clause(tokens[index + 1 : index + 5], is_listed):
                break
            end = index + 1
        elif _denies(token.inner) or not (token.continues_list or token.text in ("issue", "pr")):
            break
    return end


def _starts_a_clause(after: Sequence[Token], is_listed: bool) -> bool:
    """Whether the number before these tokens opens a new clause, as #6 does in "needs #4, and #6 depends on this"."""
    if not any_has(after[:1], "copula", "modal", "depends_on", "blocks", "requires"):
        return any_has(after[:1], "related_suffix") or any(_denies(token.inner) for token in after[:1])
    return _denies(after) or not (is_listed or any_has(after, "finished", "first"))


def _denies(remark: Sequence[Token]) -> bool:
    """Whether a remark on some numbers says that they are no dependency, or only a wish."""
    words = [token for token in without_marks(remark[:8]) if not token.has("filler", "relative")]
    return bool(words) and phrasing.NO_DEPENDENCY.at(words)


def _read_after(numbers: Relation, words: Sequence[Token], index: int, is_listed: bool) -> None:
    asides, after = words[index].inner, words[index + 1 : index + 7]
    if meaning := first_fit(phrasing.AFTER, words, index):
        numbers.role, numbers.stated = meaning[0], meaning[1] or any_has(words[max(0, index - 1) : index], "work")
        numbers.unsure |= phrasing.UNSURE_AFTER.at(words, index)
    elif _denies(remark := asides[-1].inner if asides else after if is_listed else ()):
        if any_has(remark[:3], "unsure") and not any_has(remark, "negation"):
            numbers.unsure = True
        else:
            numbers.role = RefRole.PARENT if any_has(remark[:2], "parent") else RefRole.UNRELATED


def _in_aside(inner: Sequence[Token], about: Relation | None, subject: tuple[Target, ...]) -> list[Relation]:
    """A remark is about the numbers before it, and may give them their role: "#4 (blocks this)"."""
    if about and (about.role is None or (about.role in ORDERING and not about.firm)):
        refs = tuple(target for target in about.targets[-_MOST_REMARKED:] if not isinstance(target, str))
        own, *others = relations([Token(TokenKind.REF, "", 0, 0, refs=refs), _DASH, *inner], subject=subject)
        if own.role:
            about.role, about.unsure, about.stated = own.role, own.unsure, own.stated
        return others
    is_subject = about and about.role in (*ORDERING, RefRole.CHILD)
    return relations(inner, subject=about.targets if about and is_subject else subject) if any_ref(inner) else []
