"""An issue's priority and size. Labels come first, then the title, then a field of the body."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from parallel_issues.model.task import Complexity, Priority
from parallel_issues.reading.issues.fields import title_tags
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.tokens import any_has, without_marks
from parallel_issues.reading.issues.vocabulary import Vocabulary, words_of
from parallel_issues.text import one_line

_T = TypeVar("_T")
_PRIORITIES = {f"priority_{level}": level for level in Priority if level is not Priority.NONE}
_SIZES = {f"size_{size}": size for size in Complexity}
_LETTER_SIZES = ("XS", "S", "M", "L", "XL", "XXL")
_DURATION = re.compile(
    r"(\d{1,4}(?:\.\d{1,2})?|half(?: an?)?|an?(?= )|one)[ +]{0,2}(m(?=in)|[hdw])(?:in(?:ute)?|ou?r|r|ay|ee?k|k)?s?\b",
    re.IGNORECASE,
)
_HOURS = {"m": 1 / 60, "h": 1, "d": 8, "w": 40}
_SIMPLE_HOURS, _MEDIUM_HOURS = 2, 16


def priority(labels: Sequence[str], title: str, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Priority:
    for names in (labels, title_tags(title)):
        found = [level for name in names if (level := _labelled_priority(name, vocabulary))]
        if found:
            return min(found, key=list(Priority).index)
    levels = (_level(words_of(value)[:4], vocabulary) for value in _values(sentences, "priority"))
    return next(filter(None, levels), Priority.NONE)


def size(
    labels: Sequence[str], title: str, sentences: Sequence[Sentence], vocabulary: Vocabulary
) -> tuple[Complexity | None, str | None]:
    """The complexity that the issue states, and its estimate as written, where a length of time is preferred."""
    values = []
    tags = [part.strip() for tag in title_tags(title) for part in tag.split(",")]
    for name in (*labels, *tags):
        if name in _LETTER_SIZES or _rest_of_label(words_of(name), "size", vocabulary):
            values.append(re.split(r"[:/=]|(?<=[A-Za-z]{4})[-.]", name)[-1].strip())
    values += [one_line(re.split(r" [-–—] ", value)[0], 60) for value in _values(sentences, "size")]
    values = [value for value in values if value and "none" not in vocabulary.tags(words_of(value))]
    named = (words for words in map(words_of, values) if words and not words[0][0].isdigit())
    stated = next(filter(None, (_first_meaning(words[:2], _SIZES, vocabulary) for words in named)), None)
    estimate = min(values, key=lambda value: not any(map(str.isdigit, value)), default=None)
    return stated or next(filter(None, map(_by_duration, values)), None), estimate


def complexity(file_count: int, has_code: bool) -> Complexity:
    if file_count > 8 or (has_code and file_count >= 4):
        return Complexity.COMPLEX
    return Complexity.SIMPLE if 0 < file_count <= 3 and not has_code else Complexity.MEDIUM


def _by_duration(value: str) -> Complexity | None:
    if not (found := _DURATION.search(value)):
        return None
    amount = 0.5 if found[1].lower().startswith("half") else 1
    if found[1][0].isdigit():
        amount = float(found[1])
    hours = amount * _HOURS[found[2].lower()]
    if hours <= _SIMPLE_HOURS:
        return Complexity.SIMPLE
    return Complexity.MEDIUM if hours <= _MEDIUM_HOURS else Complexity.COMPLEX


def _labelled_priority(label: str, vocabulary: Vocabulary) -> Priority | None:
    words = words_of(re.sub(r"^:\w+:", "", label))
    if rest := _rest_of_label(words, "priority", vocabulary):
        return _level(rest, vocabulary)
    if words and re.fullmatch(r"p\d", words[0]):
        return _level(words, vocabulary)
    words = words[1:] if words[:1] == ("p",) else words
    if words == ("blocker",):
        return None
    return next((level for tag, level in _PRIORITIES.items() if tag in vocabulary.tags(words)), None)


def _level(words: Sequence[str], vocabulary: Vocabulary) -> Priority | None:
    if "negation" in vocabulary.tags(words[:1]):  # "not urgent"
        return None
    return _first_meaning([f"p{word}" if word.isdigit() else word for word in words], _PRIORITIES, vocabulary)


def _values(sentences: Sequence[Sentence], topic: str) -> Iterator[str]:
    """What stands under a label, or after the word itself, as in `Priority - Low` and `Priority: P1, Size: L`."""
    for sentence in sentences:
        tokens = sentence.tokens
        if sentence.scope.topic == topic and sentence.opens and tokens and not sentence.announces:
            if not any_has(sentence.label, "measured"):
                yield re.split(r", (?=[\w ]{1,20}:)", sentence.value)[0].strip("*_`:\"' ")
        elif len(tokens) <= 12:
            for index, token in enumerate(tokens[:-1]):
                if topic in token.tags and (not index or tokens[index - 1].is_mark(",")):
                    rest = without_marks(tokens[index + 1 :])
                    is_one_value = len(rest) == 1 and (rest[0].tags or rest[0].text[:1].isdigit())
                    if is_one_value or tokens[index + 1].is_mark(":"):
                        yield sentence.text[token.end : tokens[-1].end].partition(",")[0].strip("*_`:-–— ")


def _rest_of_label(words: Sequence[str], tag: str, vocabulary: Vocabulary) -> Sequence[str]:
    """The rest of a label that has a word such as "priority" in it, or nothing."""
    for start in range(len(words)):
        length, tags = vocabulary.longest(words, start)
        if tag in tags:
            return [*words[:start], *words[start + length :]]
    return ()


def _first_meaning(words: Sequence[str], meanings: Mapping[str, _T], vocabulary: Vocabulary) -> _T | None:
    for start in range(len(words)):
        if tags := vocabulary.longest(words, start)[1] & meanings.keys():
            return meanings[min(tags)]
    return None
