import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.errors import UserError
from parallel_issues.sources.issues.query import MAX_ISSUES, IssueNumbers, parse_issue_numbers


@pytest.mark.parametrize(
    "typed",
    [
        "732 733 734", "732,733,734", "732, 733, 734,", "732-734", "#732-#734", "732 - 734", "732–734", "732 — 734",
        "732..734", "732 to 734", "#732 #733 and #734.", "732-733;GH-734", "７３２－７３４", "732\xa0733 734 732",
        "#732#733#734", "[732, 733, 734]",
    ],
)  # fmt: skip
def test_spellings_of_the_same_issues(typed):
    assert parse_issue_numbers(typed.split(" ")) == parse_issue_numbers([typed]) == IssueNumbers((732, 733, 734))


def test_urls_name_the_repository_and_host():
    words = [
        "https://GitHub.com/acme/shop/issues/7#issuecomment-99",
        "github.com/Acme/Shop/pull/8/files,",
        "acme/shop#9",
    ]
    assert parse_issue_numbers(words) == IssueNumbers((7, 8, 9), "acme/shop", "github.com")
    assert parse_issue_numbers(["https://git.example.test:8443/a/b/issues/1/"]) == IssueNumbers(
        (1,), "a/b", "git.example.test:8443"
    )


def test_no_words_choose_nothing():
    assert parse_issue_numbers([]) == IssueNumbers()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("1-99999999", "over the limit of 5,000"),
        ("1-4000 5001-9000", "over the limit"),
        ("9" * 5000, "No issue has the number"),
        ("0", "No issue has the number"),
        ("743-732", "runs backwards"),
        ("732-", "`732-` is not an issue number"),
        ("1-2-3", "not an issue number"),
        ("7.5", "not an issue number"),
        ("12 x", "`x` is not an issue number"),
        (",", "not an issue number"),
        ("a/b#1 c/d#2", "two repositories"),
        ("statsu", "`--help` lists the commands"),
        ("export.json", "put `--issues` before it"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_refused(typed, message):
    with pytest.raises(UserError, match=message):
        parse_issue_numbers(typed.split())


@given(
    st.lists(st.tuples(st.integers(1, 900), st.integers(0, 5)), max_size=6),
    st.sampled_from([" ", ",", ", ", " , ", "\n"]),
    st.sampled_from(["-", "–", " - ", " –"]),
    st.sampled_from(["", "#"]),
)
def test_any_list_of_ranges_reads_back(ranges, comma, dash, sign):
    typed = comma.join(f"{sign}{first}" + f"{dash}{sign}{first + more}" * bool(more) for first, more in ranges)
    expected = dict.fromkeys(number for first, more in ranges for number in range(first, first + more + 1))
    assert parse_issue_numbers(typed.split(" ")).numbers == tuple(expected)


@given(st.text("0123456789#-–,. /a", max_size=20))
def test_any_text_gives_numbers_within_the_limit_or_a_user_error(typed):
    try:
        numbers = parse_issue_numbers([typed]).numbers
    except UserError:
        return
    assert len(set(numbers)) == len(numbers) <= MAX_ISSUES
    assert bool(numbers) == bool(typed.strip())
