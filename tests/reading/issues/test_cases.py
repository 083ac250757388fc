"""Model-written, model-labelled bodies of issue 50 in town/library.

Each case starts with `=== ` and everything that it should give: `4` waits for #4, `>4` blocks #4, and anything
else is a claimed file. `-` means nothing at all.
"""

import re
from pathlib import Path

import pytest

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.reader import Reader

CASES = Path(__file__).with_name("cases")
READER = Reader((CASES / "tree.txt").read_text().splitlines(), "town/library")


def cases():
    for path in sorted(CASES.glob("*.cases")):
        parts = re.split(r"^=== (.*)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
        for index, (expected, body) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
            yield pytest.param(body, set(expected.split(", ")) - {"-"}, id=f"{path.stem}-{index}")


def summary(reading):
    def local(mentions):
        return [each.target.number for each in mentions if isinstance(each.target, Ref) and not each.target.repo]

    return {*map(str, local(reading.waits_for)), *(f">{number}" for number in local(reading.blocks)), *reading.files}


@pytest.mark.parametrize(("body", "expected"), list(cases()))
def test_reads_what_was_meant(body, expected):
    assert summary(READER.read("Some work", body, number=50)) == expected
