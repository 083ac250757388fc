"""The quick ways round a slow start give what the slow ways give."""

from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.reading.issues.prose.vocabulary import built_in, built_in_words, words_of
from parallel_issues.reading.markdown import all_blocks, plain_blocks

STARTS = ["", "", "- ", "* ", "## "]
TEXTS = ["", "a b", "a  ", "**a:** b", "`a` b", "[ ] a", "| a |", "a #", "é", "1. a", "---", " a", "```"]
LINES = st.builds(str.__add__, st.sampled_from(STARTS), st.sampled_from(TEXTS)) | st.just("")


@given(st.lists(LINES, max_size=5).map("\n".join))
def test_plain_blocks_agree_with_markdown_it(text):
    assert plain_blocks(text) in (None, list(all_blocks(text)))


def test_an_everyday_body_is_plain():
    text = "## Goal\nRenew a loan,\nonce.\n\n**Files:**\n- `a.py`\n- [ ] b.py\nand more\n"
    assert plain_blocks(text) == list(all_blocks(text))


def test_the_built_in_phrases_are_plain():
    names = built_in().keys() - {"guides", "extensionless", "extensions", "products"}
    assert [text for name in names for text in built_in()[name] if built_in_words(text) != words_of(text)] == []
