"""An issue's goal, acceptance criteria, priority and size, and what its labels and title call it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TypeVar

from parallel_issues.model.task import Complexity, Priority
from parallel_issues.reading.issues.outline.lines import BodyLine, LineKind
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.tokens import any_has, any_ref, without_marks
from parallel_issues.reading.issues.result import ORDERING
from parallel_issues.reading.issues.vocabulary import Vocabulary, words_of
from parallel_issues.text import one_line

_TITLE_TAG = re.compile(r"[\[(【]([^\[\]()【】]{1,30})[\])】]|^\W{0,4}([\w -]{1,20})[:：]|^\W{0,4}(P\d) ")
_SCENARIO_STEP = re.compile(r"\W{0,3}(?:when|then|and|but)\b", re.IGNORECASE)
_NUMBERED_CRITERION = re.compile(r"\W{0,3}AC[- ]?\d")
_LONGEST_CRITERION = 1000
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


def label_among(labels: Iterable[str], tag: str, vocabulary: Vocabulary) -> str | None:
    """The first label that is on a list, alone or after a prefix such as `status:`."""
    return next((name for name in labels if tag in vocabulary.tags(words_of(re.split(r"[:/]", name)[-1]))), None)


def is_titled_as_epic(title: str, vocabulary: Vocabulary) -> bool:
    """`Epic 2: Checkout` is an epic, and `[Epic 2] Add a field` is one of its tasks."""
    if re.match(r"tracking issue\b|\W{0,4}epic(?: \d{1,3})?(?::| [-–—] )", title, re.IGNORECASE):
        return True
    return any("epic" in vocabulary.tags(words_of(tag)) for tag in _title_tags(title))


def goal(title: str, sentences: Sequence[Sentence]) -> str:
    """The first paragraph under a heading such as Goal or Summary, else the title."""
    for sentence in sentences:
        is_text = sentence.line.kind in (LineKind.PROSE, LineKind.ITEM) and sentence.tokens and not sentence.announces
        if sentence.scope.topic == "goal" and is_text and not sentence.tokens[0].has("none"):
            return one_line(_after_label(sentence), 500)
    return one_line(title)


def criteria(sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """What stands under a heading such as Acceptance Criteria, else the open checkboxes that are not issues."""
    firsts = [next(group) for _, group in groupby(sentences, key=lambda each: id(each.line))]  # of each line
    found: list[str] = []
    previous: BodyLine | None = None
    for sentence in firsts:
        line = sentence.line
        in_section = sentence.scope.topic == "criteria" and line.kind is not LineKind.HEADING
        if not in_section and not _NUMBERED_CRITERION.match(line.text):
            continue
        only_announces = sentence.announces and (not sentence.tokens or sentence.tokens[0].has("criteria"))
        is_caption = only_announces and line.kind is not LineKind.HEADING
        if is_caption or (len(sentence.tokens) == 1 and sentence.tokens[0].has("none")):
            continue
        labelled = any(token.has("criteria") for token in sentence.label)
        text = _after_label(sentence) if labelled else " | ".join(line.cells) or line.text
        for part in filter(str.strip, text.split("\n") if line.kind is LineKind.CODE else [text]):
            in_scenario = bool(found) and "given" in found[-1][:_LONGEST_CRITERION].lower()
            under_heading = previous and previous.kind is LineKind.HEADING and line.kind is LineKind.PROSE
            if (in_scenario and _SCENARIO_STEP.match(part.strip())) or (found and under_heading):
                found[-1] = one_line(f"{found[-1]} {part}", _LONGEST_CRITERION)
            else:
                found.append(one_line(part, _LONGEST_CRITERION))
        previous = line
    return tuple(found or (one_line(each.line.text, _LONGEST_CRITERION) for each in firsts if is_open_step(each)))


def is_open_step(sentence: Sentence) -> bool:
    return sentence.line.ticked is False and sentence.scope.role not in ORDERING and not any_ref(sentence.tokens)


def _after_label(sentence: Sentence) -> str:
    return sentence.text[sentence.label[-1].end :].lstrip("*_: ") if sentence.label else sentence.text


def _title_tags(title: str) -> list[str]:
    """`P1` in `[P1] Fix it` or `P1: Fix it`."""
    return ["".join(groups) for groups in _TITLE_TAG.findall(title[:300])]


def priority(labels: Sequence[str], title: str, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Priority:
    """Labels come first, then the title, then a field of the body."""
    for names in (labels, _title_tags(title)):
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
    tags = [part.strip() for tag in _title_tags(title) for part in tag.split(",")]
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
    levels = (level for tag, level in _PRIORITIES.items() if tag in vocabulary.tags(words))
    return None if words == ("blocker",) else next(levels, None)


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
