"""The reader's words: vocabulary.toml, plus what the configuration adds."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from parallel_issues.config.values import nearest
from parallel_issues.errors import UserError

# Scripts that put no space around a word or its particles. Each character counts as a word.
UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]++(?:['’][^\W_{UNSPACED}]++)?")
_BUILT_IN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_SPELLED_EXACTLY = ("guides", "extensionless", "extensions", "products")
CHANGING = ("change", "touch", "create")  # the lists of verbs that change a file
NO_TAGS: frozenset[str] = frozenset()


@lru_cache(maxsize=65536)
def plain(word: str) -> str:
    """Without case, apostrophes or Latin accents."""
    if not word.isascii():
        decomposed = unicodedata.normalize("NFKD", word.replace("’", "'"))
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed))
    return word.casefold().removesuffix("'re").removesuffix("'ll").replace("'", "")


class Vocabulary:
    def __init__(self, extra: Mapping[str, Sequence[str]]) -> None:
        lists = {name: [phrase.strip() for phrase in text.split(",")] for name, text in _BUILT_IN.items()}
        for name, words in extra.items():
            if name not in lists:
                raise UserError(
                    f"[vocabulary] has no list named {name!r}. Did you mean {nearest(name, lists, cutoff=0)!r}? "
                    "docs/writing-issues.md names the lists."
                )
            lists[name] += words
        self.guides, self.extensionless, self.extensions, self.products = (
            frozenset(word.lower().removeprefix("." if name == "extensions" else "") for word in lists.pop(name))
            for name in _SPELLED_EXACTLY
        )
        self._tags: dict[tuple[str, ...], frozenset[str]] = {}
        for name, phrases in lists.items():
            for key in filter(None, map(words_of, phrases)):
                self._tags[key] = self.tags(key) | {name}
        self._most_words = {key[0]: len(key) for key in sorted(self._tags, key=len)}  # by a phrase's first word

    def longest(self, words: Sequence[str], start: int) -> tuple[int, frozenset[str]]:
        """How many words the phrase at `start` has, and the lists that hold it."""
        for length in range(min(self._most_words.get(words[start], 0), len(words) - start), 0, -1):
            if tags := self.tags(words[start : start + length]):
                return length, tags
        return 1, NO_TAGS

    def tags(self, words: Sequence[str]) -> frozenset[str]:
        """The lists that hold exactly this phrase."""
        return self._tags.get(tuple(words), NO_TAGS)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(map(plain, WORD.findall(text)))
