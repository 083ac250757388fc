"""The words, issue numbers, paths and punctuation of a sentence, and simple questions about a run of them."""

from collections.abc import Sequence
from enum import StrEnum, auto

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.vocabulary import NO_TAGS
from parallel_issues.structs import Struct


class TokenKind(StrEnum):
    WORD = auto()  # or a phrase of the vocabulary
    REF = auto()
    PATH = auto()
    CODE = auto()
    MARK = auto()
    ASIDE = auto()  # a remark in brackets, whose own tokens are `inner`


class Token(Struct):
    kind: TokenKind
    text: str
    start: int
    end: int
    tags: frozenset[str] = NO_TAGS  # the vocabulary's lists that hold it
    refs: tuple[Ref, ...] = ()  # none for a range that is too wide
    inner: Sequence["Token"] = ()

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def is_mark(self, marks: str) -> bool:
        return self.kind is TokenKind.MARK and self.text in marks

    @property
    def continues_list(self) -> bool:
        return self.kind is TokenKind.ASIDE or self.is_mark(',&+/"') or self.has("and", "or")

    @property
    def weight(self) -> float:
        """How many words it counts for in a distance. Three Chinese, Japanese or Korean characters make one."""
        if self.kind not in (TokenKind.WORD, TokenKind.CODE, TokenKind.PATH) or "filler" in self.tags:
            return 0
        return 0.34 if self.text >= "\u3040" else 1


def any_has(tokens: Sequence[Token], *tags: str) -> bool:
    for token in tokens:  # noqa: SIM110 (the reader's hottest loop, and a generator triples its cost)
        if token.tags and not token.tags.isdisjoint(tags):
            return True
    return False


def any_text(tokens: Sequence[Token], *texts: str) -> bool:
    return any(token.text in texts for token in tokens)


def any_ref(tokens: Sequence[Token]) -> bool:
    return any(token.kind is TokenKind.REF for token in tokens)


def any_path(tokens: Sequence[Token]) -> bool:
    return any(token.kind is TokenKind.PATH for token in tokens)


def refs_in(tokens: Sequence[Token]) -> tuple[Ref, ...]:
    return tuple(ref for token in tokens for ref in token.refs)


def without_marks(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if token.kind is not TokenKind.MARK]


def nest(tokens: Sequence[Token]) -> list[Token]:
    """Make one token of each remark in brackets. Brackets around nothing but numbers or paths are dropped."""
    nested: list[Token] = []
    opened, depth = 0, 0
    for index, token in enumerate(tokens):
        if token.is_mark("("):
            opened = opened if depth else index
            depth += 1
        elif not depth:
            nested.append(token)
        elif token.is_mark(")"):
            depth -= 1
            if not depth:
                inner = [each for each in tokens[opened + 1 : index] if not each.is_mark("()")]
                named = any(each.kind in (TokenKind.REF, TokenKind.PATH) for each in inner)
                named &= not (nested and nested[-1].kind is TokenKind.REF)  # "#4 (PR #9)" is one dependency
                if named and all(each.kind is not TokenKind.WORD or each.has("filler", "and") for each in inner):
                    nested += inner
                else:
                    nested.append(Token(TokenKind.ASIDE, "", tokens[opened].start, token.end, inner=inner))
    return nested + list(tokens[opened + 1 :] if depth else ())
