"""Which task a dependency means, when it is written as a title, plan id, stem or slug."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping

_LONGEST = 300
_WORD = re.compile(r"[^\W\d_]+|\d+")
# M3-03, wish-21, T4, Task 2.1, 007
_ID = re.compile(r"[\W_]{0,4}((?:[A-Za-z]{1,12}[-_ ]?){0,2}\d{1,9}(?:[-._]\d{1,9}){0,3}[a-z]?)(?![^\W_])")
# E3-T1, S2.T4, EPIC-3-STORY-1, which `_ID` takes to end at their first number
_COMPOUND_ID = re.compile(
    r"[\W_]{0,4}([A-Za-z]{1,12}[-_]?\d{1,9}(?:[-._/][A-Za-z]{1,8}[-_]?\d{1,9}){1,3}[a-z]?)(?![^\W_])"
)
_BRACKETED = re.compile(r"[\[(]([^\[\]()]{1,30})[\])]")
_PREFIX = re.compile(r"\s*(?:\[[^\]]{1,30}\]\s*|[\w-]{1,20}(?:\([^)]{1,30}\))?!?:\s+){1,3}")
_PRIORITY = re.compile(r"^\W?P\d\W{1,2}(?=[A-Za-z\[])")
_PART_SPANS = [(start, end) for start in range(3) for end in range(start + 2, 13)]
_ARTICLES = frozenset({"a", "an", "the"})

_Words = tuple[str, ...]


def has_plan_id(name: str) -> bool:
    """Whether a name opens as `M3-03` does. "Python 3" does not."""
    found = _ID.match(name)
    return bool(found and " " not in found[1])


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
        return self.match(name)[0]

    def match(self, name: str) -> tuple[tuple[str, ...], bool]:
        """What `find` gives, and whether the name is their key, title or id, and not only like their title."""
        name = name[:_LONGEST].strip(" \t`*\"'")
        if name.lower().endswith(".md"):
            name = name[:-3].rpartition("/")[2]
        words, leading = _words(name), _COMPOUND_ID.match(name) or _ID.match(name)
        exact = [name] if name in self._keys else self._whole.get(words) or self._ids.get(words)
        exact = exact or (self._ids.get(_words(leading[1])) if leading else None)
        return tuple(exact or self._whole.get(_words(_without_prefix(name))) or self._parts.get(words, ())), bool(exact)


def _words(text: str) -> _Words:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return tuple(word.lstrip("0") or "0" for word in _WORD.findall(plain) if word not in _ARTICLES)


def _without_prefix(text: str) -> str:
    """The title without a leading `[tag]`, `feat(x):` or plan id."""
    text = _PRIORITY.sub("", text)
    if prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
    found = _COMPOUND_ID.match(text) or _ID.match(text)
    return text[found.end() :] if found and found[1].count(" ") < 2 else text


def _ids(text: str) -> Iterator[_Words]:
    prefix = _PREFIX.match(text)
    starts = (text, _PRIORITY.sub("", text), text[prefix.end() :] if prefix else "")
    for form in (_ID, _COMPOUND_ID):
        found = (*map(form.match, starts), *map(form.fullmatch, _BRACKETED.findall(text)))
        yield from (_words(each[1]) for each in found if each)
