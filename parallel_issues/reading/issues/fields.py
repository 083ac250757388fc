"""An issue's goal, acceptance criteria, priority and size, and what its labels and title call it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from parallel_issues.model.task import Complexity, Priority
from parallel_issues.reading.issues.outline.lines import BodyLine, LineKind
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.scanner import Scanner
from parallel_issues.reading.issues.prose.tokens import Token, any_has, any_ref, without_marks
from parallel_issues.reading.issues.result import ORDERING
from parallel_issues.reading.issues.vocabulary import Vocabulary, words_of
from parallel_issues.text import one_line

_TITLE_TAG = re.compile(r"[\[(【]([^\[\]()【】]{1,30})[\])】]|^\W{0,4}([\w -]{1,20})[:：]|^\W{0,4}(P\d) ")
_SCENARIO_STEP = re.compile(r"\W{0,3}(?:when|then|and|but)\b", re.IGNORECASE)
_NUMBERED_CRITERION = re.compile(r"\W{0,3}AC[- ]?\d")
_LONGEST_CRITERION = 1000
_PRIORITIES = {f"priority_{level}": level for level in Priority if level is not Priority.NONE}
_SIZES = {f"size_{size}": size for size in Complexity}
_A_PRIORITY = Phrase("_* priority", "'p0|p1|p2|p3|p4|p5'", f"'p'? {'/'.join(_PRIORITIES)}&!'blocker' $")
_A_SIZE = Phrase("size _", "_ size")
_LETTER_SIZES = ("XS", "S", "M", "L", "XL", "XXL")
_DURATION = re.compile(
    r"(?:(?P<number>\d{1,4}(?:\.\d{1,2})?)|(?P<half>half)(?: an?)?|an?(?= )|one)[ +]{0,2}"
    r"(?P<unit>m(?=in)|[hdw])(?:in(?:ute)?|ou?r|r|ay|ee?k|k)?s?\b",
    re.IGNORECASE,
)
_HOURS = {"m": 1 / 60, "h": 1, "d": 8, "w": 40}
_SIMPLE_HOURS, _MEDIUM_HOURS = 2, 16


def label_among(labels: Iterable[str], tag: str, vocabulary: Vocabulary) -> str | None:
    """The first label that is on a list, alone or after a prefix such as `status:`."""
    return next((name for name in labels if tag in vocabulary.tags(words_of(re.split(r"[:/]", name)[-1]))), None)


def is_epic(labels: Iterable[str], title: str, vocabulary: Vocabulary) -> bool:
    """`Epic 2: Checkout` is an epic, and `[Epic 2] Add a field` is one of its tasks."""
    if re.match(r"tracking issue\b|\W{0,4}epic(?: \d{1,3})?(?::| [-–—] )", title, re.IGNORECASE):
        return True
    return label_among([*labels, *_title_tags(title)], "epic", vocabulary) is not None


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
        is_caption = sentence.announces and (not sentence.tokens or sentence.tokens[0].has("criteria"))
        if (is_caption and not line.level) or (len(sentence.tokens) == 1 and sentence.tokens[0].has("none")):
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


def priority(labels: Sequence[str], title: str, sentences: Sequence[Sentence], scanner: Scanner) -> Priority:
    """Labels come first, then the title, then a field of the body."""
    for names in (labels, _title_tags(title)):
        rated = (name for name in names if _A_PRIORITY.at(_words(name, scanner)))
        if found := [level for name in rated if (level := _level(name, scanner))]:
            return min(found, key=list(Priority).index)
    return next(filter(None, (_level(value, scanner) for value in _values(sentences, "priority"))), Priority.NONE)


def size(
    labels: Sequence[str], title: str, sentences: Sequence[Sentence], scanner: Scanner
) -> tuple[Complexity | None, str | None]:
    """The complexity that the issue states, and its estimate as written, where a length of time is preferred."""
    names = [*labels, *(part.strip() for tag in _title_tags(title) for part in tag.split(","))]
    rated = (name for name in names if name in _LETTER_SIZES or _A_SIZE.within(_words(name, scanner)))
    values = [re.split(r"[:/=]|(?<=[A-Za-z]{4})[-.]", name)[-1].strip() for name in rated]
    values += [one_line(re.split(r" [-–—] ", value)[0], 60) for value in _values(sentences, "size")]
    values = [value for value in values if value and "none" not in scanner.vocabulary.tags(words_of(value))]
    named = (_words(value, scanner)[:2] for value in values if not re.match(r"\W*\d", value))
    stated = next((_SIZES[tag] for words in named for word in words for tag in word.tags & _SIZES.keys()), None)
    estimate = min(values, key=lambda value: not any(map(str.isdigit, value)), default=None)
    return stated or next(filter(None, map(_by_duration, values)), None), estimate


def complexity(file_count: int, has_code: bool) -> Complexity:
    if file_count > 8 or (has_code and file_count >= 4):
        return Complexity.COMPLEX
    return Complexity.SIMPLE if 0 < file_count <= 3 and not has_code else Complexity.MEDIUM


def _by_duration(value: str) -> Complexity | None:
    if not (found := _DURATION.search(value)):
        return None
    hours = float(found["number"] or (0.5 if found["half"] else 1)) * _HOURS[found["unit"].lower()]
    if hours <= _SIMPLE_HOURS:
        return Complexity.SIMPLE
    return Complexity.MEDIUM if hours <= _MEDIUM_HOURS else Complexity.COMPLEX


def _words(name: str, scanner: Scanner) -> list[Token]:
    """Without punctuation, and without an emoji's code such as `:fire:`."""
    return scanner.scan(" ".join(words_of(re.sub(r"^:\w+:", "", name[:200]))))


def _level(name: str, scanner: Scanner) -> Priority | None:
    words = [word for word in _words(re.sub(r"\b(?=\d\b)", "p", name), scanner) if not word.has("priority")][:4]
    levels = (_PRIORITIES[tag] for word in words for tag in word.tags & _PRIORITIES.keys())
    return None if any_has(words[:1], "negation") else next(levels, None)  # "not urgent"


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
