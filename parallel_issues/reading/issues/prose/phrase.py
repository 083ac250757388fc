"""Regular expressions over tokens, in which the reader's rules are written.

    negation        a word of that list in the vocabulary      REF, PATH, MARK, ...   a token of that kind
    'so|but|*ed'    one of these texts                         OTHER                  a word of no list
    a/b  a&b  !a    either, both, or not, of one token         _                      any token
    @               the position that is asked about           ^  $                   the ends of the tokens

Groups, `|`, repeats and `(?! )` are those of `re`. A rule sees no further than _WINDOW tokens each way.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

from parallel_issues.reading.issues.prose.tokens import Token, TokenKind

_T = TypeVar("_T")
_WINDOW = 24
_MOST_NUMBERS = 3  # looking back is tried from each token, which is slow in a long chain
_ATOM = r"(?:'[^']+'|[A-Za-z_]+)"
_ELEMENT = re.compile(rf"\(\?!|!?{_ATOM}(?:(?:/|&!?){_ATOM})*|[ ^$]")
_SYNTAX = {"(?!": "(?!", " ": "", "^": r"\A", "$": r"\Z", "_": r"(?:.*+\n)"}


class Phrase:
    """Fits where any of its rules does."""

    def __init__(self, *rules: str) -> None:
        self._rules = [rule.rpartition("@")[::2] for rule in rules]

    def at(self, tokens: Sequence[Token], index: int = 0) -> bool:
        return first_fit({self: True}, tokens, index) is not None

    def within(self, tokens: Sequence[Token]) -> bool:
        return bool(self._anywhere.search(_spelled(tokens)))

    @cached_property
    def compiled(self) -> list[tuple[re.Pattern[str] | None, re.Pattern[str]]]:
        return [(_compile(f"({before}) $") if before else None, _compile(after)) for before, after in self._rules]

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        return _compile("|".join(f"({before}) ({after})" for before, after in self._rules))


def first_fit(meanings: Mapping[Phrase, _T], tokens: Sequence[Token], index: int) -> _T | None:
    """The meaning of the first phrase that fits at `index`."""
    before, after = "", _spelled(tokens[index : index + _WINDOW])
    for phrase, meaning in meanings.items():
        for looks_back, looks_ahead in phrase.compiled:
            if looks_ahead.match(after):
                before = before or _spelled_before(tokens, index)
                if not looks_back or looks_back.search(before):
                    return meaning
    return None


def _spelled_before(tokens: Sequence[Token], index: int) -> str:
    """An empty line stands for what is out of sight, so that `^` does not fit there."""
    start = max(0, index - _WINDOW)
    numbers = [at for at in range(start, index) if tokens[at].kind is TokenKind.REF]
    start = numbers[-_MOST_NUMBERS] if len(numbers) > _MOST_NUMBERS else start
    return "\n" * (start > 0) + _spelled(tokens[start:index])


def _compile(rule: str) -> re.Pattern[str]:
    """A token is spelled as one line, which holds its kind, text and lists between tabs."""
    return re.compile(f"^(?:{_ELEMENT.sub(lambda found: _element(found[0]), rule)})", re.MULTILINE)


def _element(element: str) -> str:
    if element in _SYNTAX:
        return _SYNTAX[element]
    tests = ""
    for negated, choice in re.findall(rf"(!?)({_ATOM}(?:/{_ATOM})*)", element):
        names = (f"'(?:{re.escape(atom[1:-1])})'" if "'" in atom else atom for atom in re.findall(_ATOM, choice))
        tests += rf"(?{negated or '='}.*\t(?:{'|'.join(names)})\t)".replace(r"\|", "|").replace(r"\*", r"[^\t\n]*")
    return rf"(?:{tests}.*+\n)"


def _spelled(tokens: Sequence[Token]) -> str:
    return "".join([_line(token.kind, token.text, token.tags) for token in tokens])


@lru_cache(maxsize=8192)
def _line(kind: TokenKind, text: str, tags: frozenset[str]) -> str:
    names = tags or ["OTHER"] * (kind is TokenKind.WORD)
    return "\t".join(["", kind.name, f"'{' '.join(text[-60:].split())}'", *names, "\n"])
