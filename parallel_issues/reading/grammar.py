"""The words and clauses of a short request, and the vocabulary in kinds.toml that they are compared with."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

Words = tuple[str, ...]

PATH = "somepath"  # stands for a path, so that the names in it are not read as prose
VERSION = "someversion"
_VOCABULARY = tomllib.loads(Path(__file__).with_name("kinds.toml").read_text(encoding="utf-8"))
_LONGEST_PHRASE = 5
_WORD = re.compile(r"[^\W_]+")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_FILE = re.compile(r"\w\.[a-z][a-z0-9]{0,5}(?::\d+)*$|^\.\w|^\.{0,2}/\w|/$|/\*|\w\\\w|://")
_ROOTED = re.compile(r"(?:src|lib|app|apps|pkg|cmd|internal|packages|tests?|docs?|config|scripts)/|.*/.*/")
_DOCUMENT = re.compile(r"\.(?:mdx?|rst|adoc)$|^(?:\./)?docs?/|^(?:readme|changelog)\b", re.IGNORECASE)
_VERSION = re.compile(r"v\d+(?:\.\w+)*$|[\^~]?\d+(?:\.[\dx]+)+$")
_EXCEPTION = re.compile(r"[A-Z][A-Za-z]+(?:Error|Exception)")
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"\n]{1,80}"|“[^”\n]{1,80}”|'[^'\n]{1,80}')(?!\w)""")
_FULL_STOP = re.compile(r"[;!?\n]|\.(?=\s|$)|\bthen\b", re.IGNORECASE)
_BREAK = re.compile(r"[,:\]]|\s[-–—&+]\s|\b(?:and|but|plus)\b", re.IGNORECASE)
_READING_VERBS = ("review", "research")
_NO_VERBS = ("determiners", "prepositions", "questions", "predicates", "security")
_VERBS = ("fix", "prevent", "document", "quick", "upgrade", *_READING_VERBS, "change", "change_or_noun")


class Clause(NamedTuple):
    """A verb and what follows it, up to the next verb."""

    group: str | None  # the verb's entry in the vocabulary; None for words that no verb leads
    verb: Words
    rest: Words

    @property
    def words(self) -> Words:
        return self.verb + self.rest

    @property
    def changes(self) -> bool:
        return self.group is not None and self.group not in _READING_VERBS

    @property
    def target(self) -> Words:
        """The direct object: `the parser` in `refactor the parser in the config module`."""
        for index, word in enumerate(self.rest):
            is_preposition = word == "to" or (index and is_in("prepositions", word))
            if is_preposition and self.rest[index - 1 : index + 2] != ("end", "to", "end"):
                return self.rest[:index]
        return self.rest


def words_of(text: str) -> Words:
    return _split(_mask(text))


def words_in_paths(text: str) -> list[Words]:
    """The words of each path that `words_of` hides. Those of a link are left out."""
    return [_split(token) for token in text.split() if "://" not in token and _mask_token(token).startswith(PATH)]


def has(group: str, words: Words, unless: str | None = None) -> bool:
    """Whether a phrase of the group occurs, outside any phrase of `unless`."""
    index = 0
    while index < len(words):
        skipped = opening(unless, words[index : index + _LONGEST_PHRASE]) if unless else 0
        if not skipped and opening(group, words[index : index + _LONGEST_PHRASE]):
            return True
        index += skipped or 1
    return False


def opening(group: str, words: Words, *, inflected: bool = True) -> int:
    """How many words the longest phrase of the group has that `words` starts with."""
    phrases = _phrases(group, inflected)
    return next((size for size in range(min(len(words), _LONGEST_PHRASE), 0, -1) if words[:size] in phrases), 0)


def is_in(group: str, word: str) -> bool:
    return (word,) in _phrases(group, False)


def ends_with(group: str, words: Words) -> bool:
    return any(words[-size:] in _phrases(group, True) for size in (1, 2))


def subsystems(words: Words) -> int:
    return sum(has(f"subsystems.{name}", words) for name in _VOCABULARY["subsystems"])


def clauses_of(text: str) -> list[Clause]:
    clauses: list[Clause] = []
    for sentence in _FULL_STOP.split(_mask(_QUOTED.sub(" quoted ", text))):
        parts = filter(None, (_without_filler(_split(part)) for part in _BREAK.split(sentence)))
        for position, words in enumerate(parts):
            clause = _light_verb(words) or _clause(words, clauses, opens=not position)
            if clause.group is None and clauses:
                last = clauses.pop()
                clause = Clause(last.group, last.verb, last.rest + words)
            clauses.append(clause)
    return clauses


def opens_with_verb(text: str) -> bool:
    clauses = clauses_of(text[:200])
    return bool(clauses and clauses[0].group and clauses[0].rest)


def _light_verb(words: Words) -> Clause | None:
    """The clause of a request whose noun says what to do: `do an audit of it`, `the parser needs a review`."""
    start = next((index for index, word in enumerate(words) if word in ("needs", "need")), 0)
    size = opening("light_verbs", words[start:])
    if size and not (start and any(opening(name, words) for name in _VERBS)):
        target = Clause(None, (), words[start + size :]).target
        if words[0] == "give" and ends_with("activities", target):  # give the importer a review
            return Clause("review", words[:1], words[1:])
        for nouns, group in (("activities", "review"), ("studies", "research")):
            # `Run the scan in CI` and `run the audit on every push` set something up.
            if ends_with(nouns, target) and target[0] != "the" and {"ci", "every", "nightly"}.isdisjoint(words):
                return Clause(group, words[:1], words[1:])
    return None


def _clause(words: Words, earlier: list[Clause], *, opens: bool) -> Clause:
    """The words as a clause. With `opens` they begin a sentence, where a verb is likelier than after `and`."""
    first = not any(clause.group for clause in earlier)
    sizes = {name: opening(name, words, inflected=first and name != "change_or_noun") for name in _VERBS}
    group = max(sizes, key=sizes.__getitem__)
    size = sizes[group]
    if not size:
        # A word before `the` is nearly always a verb, so `debounce the search box` needs no entry.
        unlisted = len(words) > 2 and words[1] in ("the", "a", "an", "all", "every") and words[0].isalpha()
        other = any(opening(name, words[:1]) for name in _NO_VERBS) or words[0].endswith(("ing", "ly"))
        return Clause("change", words[:1], words[1:]) if unlisted and first and not other else Clause(None, (), words)
    verb, rest = words[:size], words[size:]
    if size > 1 or (rest and is_in("determiners", rest[0])):
        is_verb = bool(rest) or first
    elif first or opens:
        is_verb = group == "fix" or not _states_something(Clause(group, verb, rest).target)
    elif not earlier[-1].rest:  # design, build and test it
        is_verb = True
    else:  # `and update docs`, but not `sorting and search to the table`
        plain = group not in ("change_or_noun", "review", "research", "document") or verb == ("document",)
        is_verb = bool(rest) and not is_in("prepositions", rest[0]) and plain and verb != ("bug",)
    return Clause(group, verb, rest) if is_verb else Clause(None, (), words)


def _states_something(words: Words) -> bool:
    """Whether the word before these is a noun, as in `export crashes` and `review page is blank`."""
    if not words or words[0] in ("sure", "broken") or is_in("prepositions", words[0]):
        return False
    return any(is_in("predicates", word) for word in words[:4])


def _without_filler(words: Words) -> Words:
    while not opening("questions", words, inflected=False) and (size := opening("filler", words, inflected=False)):
        if opening("review", words) > size:  # go over
            break
        words = words[size:]
    return words


def _mask(text: str) -> str:
    return re.sub(r"\S+", lambda token: _mask_token(token[0]), text)


def _mask_token(token: str) -> str:
    core = token.rstrip(".,;:!?)`'\"*")
    tail, core = token[len(core) :], core.lstrip("(`'\"*")
    if _VERSION.match(core):
        return VERSION + tail
    if _EXCEPTION.fullmatch(core):
        return "error" + tail
    if _DOCUMENT.search(core):
        return "docs" + tail
    return PATH + tail if _FILE.search(core) or _ROOTED.match(core) else token


def _split(text: str) -> Words:
    return tuple(_WORD.findall(re.sub("['’]", "", _CAMEL.sub(" ", text)).lower()))


@cache
def _phrases(group: str, inflected: bool) -> frozenset[Words]:
    table, _, name = group.rpartition(".")
    entries = (_VOCABULARY[table] if table else _VOCABULARY)[name]
    phrases = {tuple(entry.split()) for entry in entries.split(",")}
    if inflected:
        first = [(form, *phrase[1:]) for phrase in phrases for form in _forms(phrase[0])]
        last = [(*phrase[:-1], form) for phrase in phrases if len(phrase) > 1 for form in _forms(phrase[-1])]
        phrases.update(first, last)
    return frozenset(phrases)


def _forms(word: str) -> list[str]:
    """The word's inflections, with some that English lacks, which do no harm."""
    if len(word) < 3:
        return []
    if word.endswith("e"):
        return [word + "s", word + "d", word[:-1] + "ing"]
    if word.endswith("y"):
        return [word + "s", word + "ed", word + "ing", word[:-1] + "ies", word[:-1] + "ied"]
    return [word + ending for ending in ("s", "es", "ed", "ing", word[-1] + "ed", word[-1] + "ing")]
