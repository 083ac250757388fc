import io
import sys

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from parallel_issues.config.encoding import decode, read_input
from parallel_issues.errors import UserError
from tests.support.saved_text import ENCODINGS

LINES = st.lists(st.sampled_from(["1. Café menu", "- 依存 #4", "", "x = 1", "🙂 ok"]), min_size=1, max_size=6)


@given(LINES, st.sampled_from(ENCODINGS), st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n", "\r"]))
def test_every_encoding_and_line_ending_gives_the_same_text(lines, encoding, mark, newline):
    assume(mark or encoding == "utf-8" or lines[0][:1].isascii())
    assert decode((mark + newline.join(lines)).encode(encoding), "the list") == "\n".join(lines)


@given(st.binary(max_size=40))
def test_any_bytes_give_clean_text_or_a_clear_error(data):
    try:
        text = decode(data, "the list")
    except UserError as error:
        assert "the list: line" in str(error)
    else:
        assert not {"\0", "\r"} & set(text)


def test_a_legacy_code_page_is_refused_with_its_line():
    with pytest.raises(UserError, match=r"line 2 is not valid UTF-8\. Save it as UTF-8"):
        decode("one\ncafé\n".encode("cp1252"), "the list")


@pytest.mark.parametrize("title", ["依存", "一月", "🙂"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf_16_that_begins_outside_latin_is_refused_and_not_misread(encoding, title):
    with pytest.raises(UserError, match=r"line 1 .* Save it as UTF-8"):
        decode(f"{title}\n1. Add x\n".encode(encoding), "the list")


def test_joined_files_lose_every_mark():
    assert decode("\ufeffa\r\n\ufeffb\r\n\x1a".encode(), "the list") == "a\nb\n"


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("é\r\n".encode("utf-16"))))
    assert read_input("-", "the list") == "é\n"


def test_a_path_may_hold_spaces_and_accents(tmp_path):
    (tmp_path / "à faire.txt").write_text("x")
    assert read_input(tmp_path / "à faire.txt", "the list") == "x"


@pytest.mark.parametrize(("name", "cause"), [("gone", "no such file"), (".", "a folder"), ("big", "over the limit")])
def test_what_cannot_be_read_says_why(tmp_path, name, cause):
    (tmp_path / "big").write_text("x" * 11)
    with pytest.raises(UserError, match=cause):
        read_input(tmp_path / name, "the list", limit=10)
