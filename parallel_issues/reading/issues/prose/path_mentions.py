"""The paths in one sentence, read left to right, each with the stance that the words around it give."""

from collections.abc import Iterator, Sequence

from parallel_issues.reading.issues.prose import path_intent
from parallel_issues.reading.issues.prose.path_intent import CHANGING, Named, Stance
from parallel_issues.reading.issues.prose.tokens import Sort, Token, any_has, nest

_VERB_REACH = 10
_CHANGING_COMMANDS = ("git mv ", "git rm ")


def named_in(
    tokens: Sequence[Token], given: Stance | None, *, binding: bool = True, following: Sequence[Token] = ()
) -> Iterator[Named]:
    """`given` comes from a heading or label. Unless it is `binding`, a verb that opens the sentence overrules it.

    `following` is the next sentence of the line, which may speak of a path as "it".
    """
    return _Sentence(nest(tokens), given, binding, following).read()


class _Sentence:
    def __init__(self, tokens: list[Token], given: Stance | None, binding: bool, following: Sequence[Token]) -> None:
        self._tokens = tokens
        self._following = following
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
                yield from self._code(index)
            elif token.sort is Sort.ASIDE:
                yield from _in_aside(token, self._stance())
            else:
                self._word(index)
            index += 1

    def _code(self, index: int) -> Iterator[Named]:
        token = self._tokens[index]
        changes = token.text.startswith(_CHANGING_COMMANDS) and not self._forbidding
        stance = Stance.CHANGE if changes else min(self._base, Stance.REFERENCE)
        yield from (Named(path.text, token.start, stance) for path in token.inner)
        goes_on = any_has(self._tokens[index + 1 : index + 2], "and", "or")
        if (self._reach == 0 or "://" in token.text) and not goes_on:
            self._reach = -1  # it is what "see" or "instead of" pointed at

    def _stance(self) -> Stance:
        if self._reach >= 0:
            return self._cue
        return max(self._base, Stance.CHANGE) if self._order_reach >= 0 else self._base

    def _paths(self, paths: list[Token], start: int, end: int) -> Iterator[Named]:
        tokens, stance = self._tokens, self._stance()
        after = path_intent.afterwards(tokens, end, leaves=any_has(tokens[max(0, start - 3) : start], "leave"))
        if after is Stance.CHANGE:
            if self._reach < 0 and not (self._forbidding and self._binding):
                stance = max(stance, Stance.CHANGE if start < 2 else Stance.IMPLIED)
        elif after is Stance.BACKGROUND:
            is_ordered = stance is Stance.CHANGE and path_intent.is_the_outcome(tokens, end)
            stance = stance if is_ordered or stance in (Stance.LISTED, Stance.KEEP_OUT) else Stance.REFERENCE
        elif after is not None and stance is not Stance.KEEP_OUT:
            stance = after
        elif stance in (Stance.PLAIN, Stance.IMPLIED) and self._is_renamed(start, end):
            stance = Stance.CHANGE
        elif path_intent.is_a_tool(tokens, start, self._has_named):
            stance = min(stance, Stance.REFERENCE) if stance is not Stance.KEEP_OUT else stance
        elif stance is Stance.PLAIN and not start:
            stance = Stance.IMPLIED  # the sentence is about it
        if Stance.BACKGROUND <= stance <= Stance.IMPLIED:
            stance = path_intent.said_of_it(tokens, start, end, self._following) or stance
        new = self._new_reach >= 0 or path_intent.is_marked_new(tokens[end : end + 3])
        written = stance is Stance.CHANGE and path_intent.is_written(tokens, start)
        folder = _folder(tokens[end : end + 4])
        yield from (Named(path.text, path.start, stance, new, folder, written) for path in paths)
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
        found = path_intent.cue(self._tokens, index, self._borrows) if token.tags else None
        self._order_reach -= token.weight
        if found and found[0] is Stance.CHANGE:
            self._verb(index)
        elif found and self._base is not Stance.KEEP_OUT:
            only_reads = found[0] is Stance.BACKGROUND and (self._forbidding or self._has_named)
            self._cue, self._reach = Stance.REFERENCE if only_reads else found[0], found[1]
        elif token.is_mark(",") or token.has("clause") or path_intent.ends_a_cue(token, self._cue):
            self._reach = -1
        else:
            self._reach -= token.weight
        self._borrows = token.has("borrow") or (self._borrows and not token.has(*CHANGING))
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
        if self._reach >= 0 and index and path_intent.is_noun(self._tokens, index):
            return
        self._reach = -1
        self._base = Stance.IMPLIED if self._base < Stance.IMPLIED or self._forbidding else self._base
        if path_intent.is_an_order(self._tokens, index):
            self._order_reach = _VERB_REACH


def _run(tokens: Sequence[Token], start: int) -> tuple[list[Token], int]:
    """A list of paths, and where it ends."""
    end = start + 1
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.sort is Sort.PATH:
            # In "edit a.py, b.py stays untouched", b.py starts a clause.
            starts_clause = any_has(tokens[index + 1 : index + 2], "copula", "modal", "leave") and start > 0
            starts_clause |= any_has(tokens[index + 1 : index + 2], "describes") and tokens[index - 1].is_mark(",")
            remark = tokens[index + 1 : index + 2]
            has_own_remark = (
                remark and remark[0].sort is Sort.ASIDE and path_intent.verdict(remark[0].inner) is not None
            )
            if tokens[index - 1].sort is not Sort.PATH and has_own_remark:
                break
            if starts_clause and any_has(tokens[max(0, start - 3) : start], *CHANGING):
                break
            end = index + 1
        elif token.sort is Sort.ASIDE:
            if path_intent.verdict(token.inner) is not None:
                break
        elif not (token.is_mark(',&+/"') or token.has("and", "or") or token.text in ("the", "nor")):
            break
    return [token for token in tokens[start:end] if token.sort is Sort.PATH], end


def _folder(after: Sequence[Token]) -> str:
    """In "a.py and b.py under src/", the folder says where they are."""
    if not after or after[0].text not in ("in", "under", "inside", "to", "into"):
        return ""
    found = next((token for token in after[1:] if token.text != "the"), None)
    return found.text if found and found.sort is Sort.PATH else ""


def _in_aside(token: Token, around: Stance) -> Iterator[Named]:
    if token.sort is Sort.ASIDE and any(each.sort is Sort.PATH for each in token.inner):
        yield from named_in(token.inner, min(around, Stance.PLAIN) if around is not Stance.KEEP_OUT else around)
