"""Which task a dependency means, when it is written as a title, plan id, stem or slug."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping

_LONGEST = 300
_WORD = re.compile(r"[^\W\d_]+|\d+")
# M3-03, wish-21, T4, Task 2.1, 007
_ID = re.compile(r"[\W_]{0,4}((?:[A-Za-z]{1,12}[-_ ]?){0,2}\d{1,9}(?:[-._]\d{1,9}){0,3}[a-z]?)(?![^\W_])")
_BRACKETED = re.compile(r"[\[(]([^\[\]()]{1,30})[\])]")
_PREFIX = re.compile(r"\s*(?:\[[^\]]{1,30}\]\s*|[\w-]{1,20}(?:\([^)]{1,30}\))?!?:\s+){1,3}")
_PRIORITY = re.compile(r"^\W?P\d\W{1,2}(?=[A-Za-z\[])")
_PART_SPANS = [(start, end) for start in range(3) for end in range(start + 2, 13)]
_ARTICLES = frozenset({"a", "an", "the"})

_Words = tuple[str, ...]


class TitleIndex:
    def __init__(self, titles: Mapping[str, str]) -> None:
        self._keys = frozenset(titles)
        self._whole: dict[_Words, list[str]] = defaultdict(list)
        self._ids: dict[_Words, list[str]] = defaultdict(list)
        self._parts: dict[_Words, list[str]] = defaultdict(list)  # titles without their first words or their end
        for key, full_title in titles.items():
            title = full_title[:_LONGEST]
            # An issue's number is no plan id: a plan's own numbers are seldom those of its issues.
            texts = [title] if key.isdigit() and not key.startswith("0") else [title, key]
            bare = {_words(_without_prefix(text)) for text in texts}
            ids = {found for text in texts for found in _ids(text)}
            parts = {words[start:end] for words in bare for start, end in _PART_SPANS if end <= len(words)}
            for index, forms in ((self._whole, {*map(_words, texts), *bare}), (self._ids, ids), (self._parts, parts)):
                for form in forms - {()}:
                    index[form].append(key)

    def find(self, name: str) -> tuple[str, ...]:
        """The keys that `name` means: none, one, or several if it is ambiguous. The closest kind of match wins."""
        name = name[:_LONGEST].strip(" \t`*\"'")
        if name.lower().endswith(".md"):
            name = name[:-3].rpartition("/")[2]
        if name in self._keys:
            return (name,)
        words, bare = _words(name), _words(_without_prefix(name))
        leading = _ID.match(name)
        return tuple(
            self._whole.get(words)
            or self._ids.get(words)
            or self._whole.get(bare)
            or (leading and self._ids.get(_words(leading[1])))
            or self._parts.get(words)
            or ()
        )


def _words(text: str) -> _Words:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(plain) if word not in _ARTICLES)


def _without_prefix(text: str) -> str:
    """The title without a leading `[tag]`, `feat(x):` or plan id."""
    text = _PRIORITY.sub("", text)
    if prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
    found = _ID.match(text)
    return text[found.end() :] if found and found[1].count(" ") < 2 else text


def _ids(text: str) -> Iterator[_Words]:
    prefix = _PREFIX.match(text)
    starts = (text, _PRIORITY.sub("", text), text[prefix.end() :] if prefix else "")
    for found in (*map(_ID.match, starts), *map(_ID.fullmatch, _BRACKETED.findall(text))):
        if found:
            yield _words(found[1])
