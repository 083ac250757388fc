import pytest

from parallel_issues.reading.issues.reader import Reader

READER = Reader([])


@pytest.mark.parametrize(
    ("title", "body", "labels", "priority", "complexity"),
    [
        ("", "", ["Priority/P2", "size/XS"], "medium", "simple"),
        ("", "", ["🔥 priority.high", "effort: L"], "high", "complex"),
        ("", "", ["priority: not urgent", "XL"], "none", "complex"),
        ("P1 - Fix it", "", [], "high", "medium"),
        ("[P0][S] Fix it", "", [], "urgent", "simple"),
        ("[size/L] P2P sync", "", [], "none", "complex"),
        ("", "**Priority:** P1\n**Effort:** 2 hours", [], "high", "simple"),
        ("", "**Priority** P1", [], "high", "medium"),
        ("", "Priority - Low\nEstimate: 3 days", [], "low", "complex"),
        ("", "Priority: could, Size: L", [], "low", "complex"),
        ("", "| Priority | P0 |\n|-|-|\n| Size | S |", [], "urgent", "simple"),
        ("", "Font size: large", [], "none", "medium"),
    ],
)
def test_priority_and_size(title, body, labels, priority, complexity):
    reading = READER.read(title, body, labels=labels)
    assert (reading.priority, reading.complexity) == (priority, complexity)
