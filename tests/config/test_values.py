import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.values import parse_duration, parse_money, parse_path
from parallel_issues.errors import UserError


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), (" 60M ", 3600), ("1.5h", 5400), ("30d", 2592000), ("1h30m", 5400), ("5 minutes", 300), ("0", 0)],
)
def test_durations(text, seconds):
    assert parse_duration(text, "--timeout") == seconds


@pytest.mark.parametrize("text", ["60", 60, "", "-5m", "5ms", "1h30", "1,5h", "2 months", "infs", "99999999d", True])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(UserError, match=r"^--timeout is"):
        parse_duration(text, "--timeout")


@pytest.mark.parametrize(("text", "dollars"), [("5", 5), ("$5.50", 5.5), ("1,200.00 USD", 1200), (0.25, 0.25), (3, 3)])
def test_money(text, dollars):
    assert parse_money(text, "--budget") == dollars


@pytest.mark.parametrize("text", ["", "0", "-1", "5,50", "1,200", "nan", float("inf"), "€5", True])
def test_what_is_no_amount_or_is_ambiguous_is_refused(text):
    with pytest.raises(UserError, match=r"^--budget is"):
        parse_money(text, "--budget")


@given(st.text("0123456789.,$ smhd-e", max_size=12), st.sampled_from([parse_duration, parse_money]))
def test_any_text_gives_a_finite_amount_or_an_error_that_names_the_option(text, parse):
    try:
        assert 0 <= parse(text, "--it") < 1e13
    except UserError as error:
        assert str(error).startswith("--it is")


def test_paths_take_gits_spelling():
    assert parse_path(r" .\docs\Été 1.md ", "x") == "docs/Été 1.md"
    assert parse_path("./notes//", "x") == "notes/"


@pytest.mark.parametrize("path", ["/etc/hosts", "../x", "a/../../x", "C:\\x", "~/x", ".", ".git/config"])
def test_paths_stay_in_the_repository(path):
    with pytest.raises(UserError, match="inside the repository"):
        parse_path(path, "x")
