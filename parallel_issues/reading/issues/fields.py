"""An issue's goal and acceptance criteria, and what its labels and title call it."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from parallel_issues.reading.issues.outline.lines import BodyLine, LineKind
from parallel_issues.reading.issues.outline.scope import Sentence
from parallel_issues.reading.issues.prose.roles import ORDERING
from parallel_issues.reading.issues.prose.tokens import any_ref
from parallel_issues.reading.issues.vocabulary import Vocabulary, words_of
from parallel_issues.text import one_line

_TITLE_TAG = re.compile(r"[\[(【]([^\[\]()【】]{1,30})[\])】]|^\W{0,4}([\w -]{1,20})[:：]|^\W{0,4}(P\d) ")
_SCENARIO_STEP = re.compile(r"\W{0,3}(?:when|then|and|but)\b", re.IGNORECASE)
_NUMBERED_CRITERION = re.compile(r"\W{0,3}AC[- ]?\d")
_LONGEST_CRITERION = 1000


def label_among(labels: Iterable[str], tag: str, vocabulary: Vocabulary) -> str | None:
    """The first label that is on a list, alone or after a prefix such as `status:`."""
    return next((name for name in labels if tag in vocabulary.tags(words_of(re.split(r"[:/]", name)[-1]))), None)


def is_titled_as_epic(title: str, vocabulary: Vocabulary) -> bool:
    """`Epic 2: Checkout` is an epic, and `[Epic 2] Add a field` is one of its tasks."""
    if re.match(r"tracking issue\b|\W{0,4}epic(?: \d{1,3})?(?::| [-–—] )", title, re.IGNORECASE):
        return True
    return any("epic" in vocabulary.tags(words_of(tag)) for tag in title_tags(title))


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
        if sentence.scope.topic != "criteria" and not _NUMBERED_CRITERION.match(line.text):
            continue
        if line.kind is LineKind.HEADING and not _NUMBERED_CRITERION.match(line.text):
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
    names_an_issue = any_ref(sentence.tokens)
    return sentence.line.ticked is False and sentence.scope.role not in ORDERING and not names_an_issue


def _after_label(sentence: Sentence) -> str:
    return sentence.text[sentence.label[-1].end :].lstrip("*_: ") if sentence.label else sentence.text


def title_tags(title: str) -> list[str]:
    """`P1` in `[P1] Fix it` or `P1: Fix it`."""
    return ["".join(groups) for groups in _TITLE_TAG.findall(title[:300])]
