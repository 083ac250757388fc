"""What one sentence says of the paths in it: change them, read them, or keep out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from parallel_issues.reading.tokens import Sort, Token, any_has, nest

_CHANGE = ("change", "touch", "create")
_VERB_REACH = 10
_CHANGING_COMMANDS = ("git mv ", "git rm ")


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


@dataclass(frozen=True)
class Named:
    path: str
    offset: int
    stance: Stance
    new: bool = False
    quoted: bool = False
    folder: str = ""  # that the text puts it in


def heading_stance(label: Sequence[Token]) -> Stance | None:
    """What a heading, a label or a table's cell says of the paths under it."""
    words = [token for token in label if token.sort is Sort.WORD]
    is_short = sum(word.weight for word in words if not word.tags) <= 2
    if _forbids(words, within=4) and (is_short or any_has(words, "following", "files")):
        return Stance.KEEP_OUT
    if any_has(words, "keep_out") or (any_has(words, "leave") and any_has(words, "alone")):
        return Stance.KEEP_OUT
    acts = any(word.has(*_CHANGE) and not word.has("files") for word in words)
    reads = any_has(words, "reference", "reference_suffix", "read", "run")
    if reads and not acts and (is_short or any_has(words[-2:], "reference")):
        return Stance.BACKGROUND if any_has(words, "background") else Stance.REFERENCE
    if not is_short:
        return Stance.CHANGE if acts or any_has(words, "touch") else None
    if any_has(words, "background") and not acts:
        return Stance.BACKGROUND
    if any_has(words, "files"):
        return Stance.RELEVANT if any_has(words, "relevant") and not acts else Stance.LISTED
    return Stance.CHANGE if acts else None


def stances(tokens: Sequence[Token], given: Stance | None, *, binding: bool = True) -> Iterator[Named]:
    """`given` comes from a heading or label. Unless it is `binding`, a verb that opens the sentence overrules it."""
    return _Sentence(nest(tokens), given, binding).read()


class _Sentence:
    def __init__(self, tokens: list[Token], given: Stance | None, binding: bool) -> None:
        self._tokens = tokens
        self._base: Stance = Stance.PLAIN if given is None else Stance.IMPLIED if given is Stance.CHANGE else given
        self._forbidding = given in (Stance.KEEP_OUT, Stance.REFERENCE)
        self._binding = binding
        self._cue: Stance = self._base  # from a word such as "see", for the next paths only
        self._reach = -1.0
        self._order_reach = -1.0  # from a verb that gives an order
        self._new_reach = -1.0
        self._borrows = self._has_named = False

    def read(self) -> Iterator[Named]:
        index = 0
        while index < len(self._tokens):
            token = self._tokens[index]
            if token.sort is Sort.PATH:
                paths, end = _run(self._tokens, index)
                yield from self._paths(paths, index, end)
                index = end
                continue
            if token.sort is Sort.CODE:
                changes = token.text.startswith(_CHANGING_COMMANDS) and not self._forbidding
                stance = Stance.CHANGE if changes else min(self._base, Stance.REFERENCE)
                yield from (Named(path.text, token.start, stance) for path in token.inner)
            elif token.sort is Sort.ASIDE:
                yield from _in_aside(token, self._stance())
            else:
                self._word(index)
            index += 1

    def _stance(self) -> Stance:
        if self._reach >= 0:
            return self._cue
        return max(self._base, Stance.CHANGE) if self._order_reach >= 0 else self._base

    def _paths(self, paths: list[Token], start: int, end: int) -> Iterator[Named]:
        tokens, stance = self._tokens, self._stance()
        after = _afterwards(tokens, end, leaves=any_has(tokens[max(0, start - 3) : start], "leave"))
        if after is Stance.CHANGE:
            if self._reach < 0 and not (self._forbidding and self._binding):
                stance = max(stance, Stance.CHANGE if start < 2 else Stance.IMPLIED)
        elif after is Stance.BACKGROUND:
            stance = stance if stance in (Stance.LISTED, Stance.KEEP_OUT) else Stance.REFERENCE
        elif after is not None and stance is not Stance.KEEP_OUT:
            stance = after
        elif stance in (Stance.PLAIN, Stance.IMPLIED) and self._is_renamed(start, end):
            stance = Stance.CHANGE
        elif _is_a_tool(tokens, start, self._has_named):
            stance = min(stance, Stance.REFERENCE) if stance is not Stance.KEEP_OUT else stance
        elif stance is Stance.PLAIN and not start:
            stance = Stance.IMPLIED  # the sentence is about it
        new = self._new_reach >= 0 or _is_marked_new(tokens[end : end + 3])
        yield from _placed(paths, tokens[end : end + 4], stance, new)
        for aside in tokens[start:end]:
            yield from _in_aside(aside, stance)
        self._reach, self._has_named = -1, True
        self._new_reach = 0 if any(each.is_mark("→=") for each in tokens[end : end + 1]) else -1
        if stance is Stance.LISTED and start == 0 and not any(each.is_mark(",") for each in tokens[end : end + 1]):
            # What follows a listed file explains it.
            self._base = Stance.LISTED if self._new_reach >= 0 else Stance.IMPLIED

    def _is_renamed(self, start: int, end: int) -> bool:
        """Whether these paths are one side of `old → new`, and the sentence holds little else."""
        tokens = self._tokens
        arrows = [
            index for index in (end, start - 1, start - 2) if 0 <= index < len(tokens) and tokens[index].is_mark("→=")
        ]
        return bool(arrows) and sum(each.sort is Sort.PATH for each in tokens[arrows[0] - 1 : arrows[0] + 3]) == 2

    def _word(self, index: int) -> None:
        token = self._tokens[index]
        found = _cue(self._tokens, index, self._borrows) if token.tags else None
        self._order_reach -= token.weight
        if found and found[0] is Stance.CHANGE:
            self._verb(index)
        elif found and self._base is not Stance.KEEP_OUT:
            only_reads = found[0] is Stance.BACKGROUND and (self._forbidding or self._has_named)
            self._cue, self._reach = Stance.REFERENCE if only_reads else found[0], found[1]
        elif token.is_mark(",") or token.has("clause"):
            self._reach = -1
        else:
            self._reach -= token.weight
        self._borrows = token.has("borrow") or (self._borrows and not token.has(*_CHANGE))
        if token.has("create"):
            self._new_reach = 0 if token.has("change") else 2
        elif token.text in ("in", "from", "of", "to", "with"):
            is_renaming = token.text == "to" and any(each.text == "rename" for each in self._tokens[:3])
            self._new_reach = 0 if is_renaming and self._tokens[index - 1].sort is Sort.PATH else -1
        else:
            self._new_reach -= token.weight

    def _verb(self, index: int) -> None:
        if self._forbidding and (self._binding or index > 2):
            return
        if self._reach >= 0 and index and _is_noun(self._tokens, index):
            return
        self._reach = -1
        self._base = Stance.IMPLIED if self._base < Stance.IMPLIED or self._forbidding else self._base
        if _is_an_order(self._tokens, index):
            self._order_reach = _VERB_REACH


def _is_an_order(tokens: Sequence[Token], index: int) -> bool:
    """Whether a verb is used as in "we must update a.py", and not as in "the update in a.py" or a report."""
    if tokens[index].text.endswith(("ed", "ing")):
        return False
    previous = tokens[index - 1]
    leads = previous.has("modal", "and", "clause", "this", "first") or previous.text in ("to", "just", "only")
    return not index or leads or previous.sort is Sort.MARK or tokens[index].text.endswith((" in", " into"))


def _is_noun(tokens: Sequence[Token], index: int) -> bool:
    """Whether a verb gives no order here, as in "like the fix in" or after "do not touch or" in a ban."""
    previous = tokens[index - 1]
    return previous.has("filler", "or", "negation", "without", "reference", "copula") and previous.text != "to"


def _cue(tokens: Sequence[Token], index: int, borrows: bool) -> tuple[Stance, float] | None:
    """The stance that a word gives to the next paths, and how many words it reaches over."""
    token = tokens[index]
    before = tokens[max(0, index - 4) : index]
    if token.has("touch") and _forbids([*before, token], within=2):
        return Stance.KEEP_OUT, 4 if not token.has("change") else 0
    if token.has("keep_out"):
        return Stance.KEEP_OUT, 2
    if token.has("except") or token.text in ("not", "nor", "instead of", "rather than"):
        return (Stance.REFERENCE, 0) if _forbids(before, within=2) else (Stance.KEEP_OUT, 0)
    if token.has("points") and not (before and before[-1].text in ("a", "the")):
        return Stance.BACKGROUND, 4 if token.has("reference") else 0
    if token.has("reference"):
        # After "update the", a word such as "example" or "template" is the thing to change.
        is_noun = " " not in token.text and token.text not in ("like", "see", "similar", "following", "unlike", "same")
        if is_noun and any_has(before[-3:], *_CHANGE) and any(each.text in ("a", "an", "the") for each in before[-2:]):
            return None
        if token.text == "following" and before and before[-1].text == "the":
            return None
        return Stance.REFERENCE, 1 if token.text in ("related", "template", "example", "spec") else _reach(
            tokens, index
        )
    if token.has("run"):
        return Stance.REFERENCE, 1 if not any_has(tokens[index + 1 : index + 4], "filler") else 0
    if token.has("read") and not (before and before[-1].text in ("a", "the", "file", "files")):
        return Stance.REFERENCE, 0
    if (token.text == "from" and borrows) or (token.text == "on" and any_has(tokens[:1], "imitate")):
        return Stance.REFERENCE, 0
    return (Stance.CHANGE, 0) if token.has(*_CHANGE) else None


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


def _run(tokens: Sequence[Token], start: int) -> tuple[list[Token], int]:
    """A list of paths, and where it ends."""
    end = start + 1
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.sort is Sort.PATH:
            # In "edit a.py, b.py stays untouched", b.py starts a clause.
            starts_clause = any_has(tokens[index + 1 : index + 2], "copula", "modal", "leave") and start > 0
            remark = tokens[index + 1 : index + 2]
            has_own_remark = remark and remark[0].sort is Sort.ASIDE and _verdict(remark[0].inner) is not None
            if tokens[index - 1].sort is not Sort.PATH and has_own_remark:
                break
            if starts_clause and any_has(tokens[max(0, start - 3) : start], *_CHANGE):
                break
            end = index + 1
        elif token.sort is Sort.ASIDE:
            if _verdict(token.inner) is not None:
                break
        elif not (token.is_mark(',&+/"') or token.has("and", "or") or token.text in ("the", "nor")):
            break
    return [token for token in tokens[start:end] if token.sort is Sort.PATH], end


def _afterwards(tokens: Sequence[Token], end: int, *, leaves: bool) -> Stance | None:
    """The stance in "(read only)", "is unchanged" or "needs a new flag" after some paths."""
    after: list[Token] = []
    for token in tokens[end : end + 12]:
        if token.sort is Sort.ASIDE and not after and (verdict := _verdict(token.inner)) is not None:
            return verdict
        if token.sort is Sort.PATH or token.has("clause", "and", "without", "except") or token.is_mark(","):
            break
        if token.sort is Sort.WORD or token.sort is Sort.CODE:
            after.append(token)
    if (leaves and any_has(after[:2], "alone")) or any_has(after, "elsewhere"):
        return Stance.KEEP_OUT
    leads_on = any(token.sort is Sort.PATH for token in tokens[end : end + len(after) + 1])
    verdict = _verdict(after)
    return (
        None
        if leads_on and after and after[-1].has("touch", "reference", "filler") and after[-1].text.isascii()
        else verdict
    )


def _verdict(remark: Sequence[Token]) -> Stance | None:
    words = []
    for token in remark[:12]:
        if token.sort is Sort.PATH:
            return None
        if token.sort is not Sort.MARK:
            words.append(token)
    # Words that come before the verdict without being part of something else.
    lead = 0.0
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
        if word.has(*_CHANGE) and not any_has(words[:index], "negation"):
            return Stance.CHANGE
        if word.has("requires") and not any_has(words[: index + 2], "negation"):
            return Stance.CHANGE
        if not word.has("copula", "modal", "negation", "leave", "requires", "work", "this", "pronoun", "files"):
            lead += word.weight
        if lead > 1.1:
            break
    return Stance.CHANGE if any_has(words[:1], "modal") and not any_has(words[:2], "negation") else None


def _is_marked_new(after: Sequence[Token]) -> bool:
    words = after[0].inner if after and after[0].sort is Sort.ASIDE else [t for t in after if t.sort is not Sort.MARK]
    return any_has(words[:1], "create") and (len(words) == 1 or words[1].has("files") or words[1].sort is Sort.MARK)


def _is_a_tool(tokens: Sequence[Token], start: int, is_second: bool) -> bool:
    """As in "seed it with seed.sh", or "fix a.py using the helper in b.py" once a.py is named."""
    before = [token.text for token in tokens[max(0, start - 5) : start]]
    if before[-1:] == ["with"] and tokens[start].text.endswith(".sh"):
        return not is_second
    return is_second and before[-1:] == ["in"] and not {"using", "reusing", "reuse", "calling"}.isdisjoint(before)


def _placed(paths: Sequence[Token], after: Sequence[Token], stance: Stance, new: bool) -> Iterator[Named]:
    """In "a.py and b.py under src/", the folder says where they are."""
    folder = ""
    if after and after[0].text in ("in", "under", "inside", "to", "into"):
        found = [token for token in after[1:] if token.text != "the"][:1]
        folder = found[0].text if found and found[0].sort is Sort.PATH else ""
    return (Named(path.text, path.start, stance, new, path.quoted, folder) for path in paths)


def _in_aside(token: Token, around: Stance) -> Iterator[Named]:
    if token.sort is Sort.ASIDE and any(each.sort is Sort.PATH for each in token.inner):
        yield from stances(token.inner, min(around, Stance.PLAIN) if around is not Stance.KEEP_OUT else around)
