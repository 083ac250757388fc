import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.text import ZERO_WIDTH_SPACE, closes_issues, escape_for_github, printable, slug


@pytest.mark.parametrize(
    "text",
    [
        "Fixes #7",
        "closed: acme/shop#7",
        "RESOLVE https://github.com/a/b/issues/7",
        "fix GH-7",
        "Fixes !7",
        "reopens #7",
    ],
)
def test_escaped_text_closes_nothing_and_reads_the_same(text):
    assert closes_issues(text)
    assert not closes_issues(escape_for_github(text))
    assert escape_for_github(text).replace(ZERO_WIDTH_SPACE, "") == text


def test_mentions_are_escaped_and_addresses_are_not():
    assert escape_for_github("@team, a@example.org") == f"@{ZERO_WIDTH_SPACE}team, a@example.org"


def test_terminal_escapes_go_and_the_words_stay():
    assert printable("\x1b[31mred\x1b[0m \x1b]0;title\x07\x9b\rand\tmore\n") == "red and\tmore\n"


@given(st.text(max_size=80))
def test_a_slug_is_safe_as_a_branch_or_file_name(text):
    assert slug(text)
    assert set(slug(text)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")


def test_keys_that_differ_in_case_get_different_slugs():
    assert slug("Fix") != slug("fix") == "fix"
