"""The reader's words: vocabulary.toml, plus what the configuration adds."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from parallel_issues.errors import UserError

# Scripts that put no space around a word or its particles. Each character counts as a word.
UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"[{UNSPACED}]|[^\W_{UNSPACED}]++(?:['’][^\W_{UNSPACED}]++)?"
_SPELLED_EXACTLY = ("guides", "extensionless", "extensions", "products")
NO_TAGS: frozenset[str] = frozenset()


def narrowed(pattern: str) -> str:
    """The same pattern for text that `is_narrow`. Each mention of UNSPACED takes milliseconds to compile."""
    return pattern.replace(UNSPACED, UNSPACED[0])


def is_narrow(text: str) -> bool:
    return text.isascii() or max(text) < UNSPACED[0]


_WIDE_WORD, _NARROW_WORD = re.compile(_WORD), re.compile(narrowed(_WORD))


def word_pattern(text: str) -> re.Pattern[str]:
    return _NARROW_WORD if is_narrow(text) else _WIDE_WORD


@lru_cache(maxsize=65536)
def plain(word: str) -> str:
    """Without case, apostrophes or Latin accents."""
    if not word.isascii():
        word = unicodedata.normalize(
            "NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word.replace("’", "'")))
        )
    return word.casefold().removesuffix("'re").removesuffix("'ll").replace("'", "")


class Vocabulary:
    def __init__(self, extra: Mapping[str, Sequence[str]]) -> None:
        lists = dict(built_in())
        for name, words in extra.items():
            if name not in lists:
                from parallel_issues.config.values import nearest

                raise UserError(
                    f"[vocabulary] has no list named {name!r}. Did you mean {nearest(name, lists, cutoff=0)!r}? "
                    "docs/writing-issues.md names the lists."
                )
            lists[name] += tuple(words)
        self.guides, self.extensionless, self.extensions, self.products = (
            frozenset(word.lower().removeprefix("." if name == "extensions" else "") for word in lists.pop(name))
            for name in _SPELLED_EXACTLY
        )
        self._tags: dict[tuple[str, ...], frozenset[str]] = {}
        self._prefixes: set[tuple[str, ...]] = set()
        for name, phrases in lists.items():
            alone, count = frozenset({name}), len(built_in()[name])
            for key in (*map(built_in_words, phrases[:count]), *map(words_of, phrases[count:])):
                self._tags[key] = self._tags[key] | alone if key in self._tags else alone
                for length in range(1, len(key)):
                    self._prefixes.add(key[:length])
        self._tags.pop((), None)

    def longest(self, words: Sequence[str], start: int) -> tuple[int, frozenset[str]]:
        """How many words the phrase at `start` has, and the lists that hold it."""
        key: tuple[str, ...] = (words[start],)
        found = 1, self._tags.get(key, NO_TAGS)
        while key in self._prefixes and start + len(key) < len(words):
            key += (words[start + len(key)],)
            if key in self._tags:
                found = len(key), self._tags[key]
        return found

    def tags(self, words: Sequence[str]) -> frozenset[str]:
        """The lists that hold exactly this phrase."""
        return self._tags.get(tuple(words), NO_TAGS)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(map(plain, word_pattern(text).findall(text)))


def built_in_words(phrase: str) -> tuple[str, ...]:
    """A quicker `words_of` for vocabulary.toml, whose phrases are already plain."""
    return tuple(phrase.split() if phrase < UNSPACED[0] else phrase.replace(" ", ""))


@cache
def built_in() -> Mapping[str, tuple[str, ...]]:
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: tuple(phrase.strip() for phrase in text.split(",")) for name, text in lists.items()}
