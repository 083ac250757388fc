"""An issue's goal, acceptance criteria, priority and size, from its labels, title and body."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from parallel_issues.model.task import Complexity, Priority
from parallel_issues.reading.lines import Line, Shape
from parallel_issues.reading.relations import Role
from parallel_issues.reading.scope import Sentence
from parallel_issues.reading.tokens import Sort
from parallel_issues.reading.vocabulary import Vocabulary, words_of
from parallel_issues.text import one_line

_T = TypeVar("_T")
_PRIORITIES = {f"priority_{level}": level for level in Priority if level is not Priority.NONE}
_SIZES = {f"size_{size}": size for size in Complexity}
_TITLE_TAG = re.compile(r"[\[(【]([^\[\]()【】]{1,30})[\])】]|^\W{0,4}([\w -]{1,20})[:：]")
_SCENARIO_STEP = re.compile(r"\W{0,3}(?:when|then|and|but)\b", re.IGNORECASE)
_NUMBERED_CRITERION = re.compile(r"\W{0,3}AC[- ]?\d")
_LONGEST_CRITERION = 1000


def priority(labels: Sequence[str], title: str, sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Priority:
    """Labels come first, then the title, then a field of the body."""
    for names in (labels, _title_tags(title)):
        found = [level for name in names if (level := _labelled_priority(name, vocabulary))]
        if found:
            return min(found, key=list(Priority).index)
    for value in _values(sentences, "priority"):
        words = [f"p{word}" if word.isdigit() else word for word in words_of(value)[:4]]
        if level := _first(words, _PRIORITIES, vocabulary):
            return level
    return Priority.NONE


def _labelled_priority(label: str, vocabulary: Vocabulary) -> Priority | None:
    words = words_of(re.sub(r"^:\w+:", "", label))
    if rest := _without(words, "priority", vocabulary):
        return _first([f"p{word}" if word.isdigit() else word for word in rest], _PRIORITIES, vocabulary)
    if words and re.fullmatch(r"p\d", words[0]):
        return _first(words, _PRIORITIES, vocabulary)
    words = words[1:] if words[:1] == ("p",) else words
    return next(
        (_PRIORITIES[tag] for tag in _PRIORITIES if tag in vocabulary.tags(words) and words != ("blocker",)), None
    )


def stated_size(labels: Sequence[str], sentences: Sequence[Sentence], vocabulary: Vocabulary) -> Complexity | None:
    in_labels = (_without(words_of(label), "size", vocabulary) for label in labels)
    in_body = (words_of(value)[:2] for value in _values(sentences, "size"))
    candidates = (words for words in (*in_labels, *in_body) if words and not words[0][0].isdigit())
    return next(filter(None, (_first(words, _SIZES, vocabulary) for words in candidates)), None)


def complexity(file_count: int, has_code: bool) -> Complexity:
    if file_count > 8 or (has_code and file_count >= 4):
        return Complexity.COMPLEX
    return Complexity.SIMPLE if 0 < file_count <= 3 and not has_code else Complexity.MEDIUM


def estimate(labels: Sequence[str], sentences: Sequence[Sentence], vocabulary: Vocabulary) -> str | None:
    """As written. A length of time is preferred to a size."""
    values = [one_line(re.split(r" [-–—] ", value)[0], 60) for value in _values(sentences, "size")]
    values = [value for value in values if "none" not in vocabulary.tags(words_of(value))]
    values += [re.split(r"[:/]", name)[-1].strip() for name in labels if _without(words_of(name), "size", vocabulary)]
    return min(values, key=lambda value: not re.search(r"\d", value), default=None)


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
        is_text = sentence.line.shape in (Shape.PROSE, Shape.ITEM) and sentence.tokens and not sentence.announces
        if sentence.scope.topic == "goal" and is_text and not sentence.tokens[0].has("none"):
            return one_line(_after_label(sentence), 500)
    return one_line(title)


def criteria(sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """What stands under a heading such as Acceptance Criteria, else the open checkboxes that are not issues."""
    firsts = list({id(each.line): each for each in reversed(sentences)}.values())[::-1]
    found: list[str] = []
    previous: Line | None = None
    for sentence in firsts:
        line = sentence.line
        if sentence.scope.topic != "criteria" and not _NUMBERED_CRITERION.match(line.text):
            continue
        if line.shape is Shape.HEADING and not _NUMBERED_CRITERION.match(line.text):
            continue
        is_caption = (
            sentence.announces
            and (not sentence.tokens or sentence.tokens[0].has("criteria"))
            and line.shape is not Shape.HEADING
        )
        if is_caption or (len(sentence.tokens) == 1 and sentence.tokens[0].has("none")):
            continue
        labelled = any(token.has("criteria") for token in sentence.label)
        text = _after_label(sentence) if labelled else " | ".join(line.cells) or line.text
        for part in filter(str.strip, text.split("\n") if line.shape is Shape.CODE else [text]):
            continues = (
                _SCENARIO_STEP.match(part.strip()) and found and "given" in found[-1][:_LONGEST_CRITERION].lower()
            )
            if (continues or (previous and previous.shape is Shape.HEADING and line.shape is Shape.PROSE)) and found:
                found[-1] = one_line(f"{found[-1]} {part}", _LONGEST_CRITERION)
            else:
                found.append(one_line(part, _LONGEST_CRITERION))
        previous = line
    return tuple(found or (one_line(each.line.text, _LONGEST_CRITERION) for each in firsts if is_open_step(each)))


def is_open_step(sentence: Sentence) -> bool:
    names_an_issue = any(token.sort is Sort.REF for token in sentence.tokens)
    return sentence.line.ticked is False and sentence.scope.role not in (Role.WAITS, Role.BLOCKS) and not names_an_issue


def _after_label(sentence: Sentence) -> str:
    return sentence.text[sentence.label[-1].end :].lstrip("*_: ") if sentence.label else sentence.text


def _values(sentences: Sequence[Sentence], topic: str) -> Iterator[str]:
    for sentence in sentences:
        if sentence.scope.topic == topic and sentence.opens and sentence.tokens and not sentence.announces:
            yield sentence.value.strip("*_`:\"' ")


def _title_tags(title: str) -> list[str]:
    return [bracketed or leading for bracketed, leading in _TITLE_TAG.findall(title[:300])]


def _without(words: Sequence[str], tag: str, vocabulary: Vocabulary) -> Sequence[str]:
    """The rest of a label that has a word such as "priority" in it, or nothing."""
    for start in range(len(words)):
        length, tags = vocabulary.longest(words, start)
        if tag in tags:
            return [*words[:start], *words[start + length :]]
    return ()


def _first(words: Sequence[str], meanings: Mapping[str, _T], vocabulary: Vocabulary) -> _T | None:
    for start in range(len(words)):
        for tag in sorted(vocabulary.longest(words, start)[1] & meanings.keys()):
            return meanings[tag]
    return None
