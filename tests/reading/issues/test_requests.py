"""Which files an issue asks to change or delete, so that they need no leave."""

import pytest

from parallel_issues.reading.issues.reader import Reader

TEST, CI = "tests/test_x.py", ".github/workflows/ci.yml"
READER = Reader([TEST, CI, "check.sh", "src/x.py", "Makefile"])
GUARDED = {TEST, CI, "check.sh", "Makefile", ".github/workflows/new.yml"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Delete `{TEST}`.", {TEST}),
        (f"Remove the obsolete tests in {TEST}", {TEST}),
        (f"Delete the flaky `{TEST}`.", {TEST}),
        (f"`{TEST}` is obsolete and should be deleted.", {TEST}),
        (f"`{TEST}` is obsolete. Delete it.", {TEST}),
        (f"Skip test_slow in `{TEST}` on Windows.", {TEST}),
        (f"Edit `src/x.py` and `{TEST}`.", {TEST}),
        (f"Update `{CI}` to use Python 3.13. All tests must pass.", {CI}),
        (f"In `{CI}`, add Python 3.13 to the matrix.", {CI}),
        (f"Fix the broken `{CI}`.", {CI}),
        ("Change `check.sh` to pass `-q` to pytest.", {"check.sh"}),
        ("Change `check.sh` so that it fails on warnings.", {"check.sh"}),
        ("Make `check.sh` run ruff too.", {"check.sh"}),
        ("Add a lint step to the Makefile.", {"Makefile"}),
        ("Create `.github/workflows/new.yml`.", {".github/workflows/new.yml"}),
        (f"## Files to change\n\n- `{CI}`\n- `src/x.py`", {CI}),
        ("Make `check.sh` exit 2 on a warning.", {"check.sh"}),
        ("Fix the typo in `check.sh`.", {"check.sh"}),
        (f"Fix `{TEST}`.", set()),
        (f"Fix the crash in `{TEST}`.", set()),
        ("Make `check.sh` exit 0.", set()),
        ("Make `check.sh` stop complaining.", set()),
        ("Make `check.sh` run cleanly.", set()),
        (f"Make `{TEST}` pass.", set()),
        (f"Make the tests in `{TEST}` pass again.", set()),
        (f"Make `{TEST}` and `check.sh` green.", set()),
        (f"Get `{TEST}` to pass.", set()),
        (f"Fix the failing test in `{TEST}`.", set()),
        (f"Fix `src/x.py` so that `{TEST}` passes.", set()),
        (f"Change `src/x.py` to satisfy `{TEST}`.", set()),
        (f"Implement the parser that `{TEST}` expects.", set()),
        (f"Implement parsing as specified in `{TEST}`.", set()),
        (f"`{TEST}` fails since Monday.", set()),
        (f"`{TEST}` must pass.", set()),
        (f"`{TEST}` should be green.", set()),
        (f"Make sure that `{TEST}` still holds.", set()),
        (f"Add a cache to `src/x.py`, and run `./check.sh`. See {CI}.", set()),
        ("Fix the errors that `check.sh` reports.", set()),
        (f"{'Some words. ' * 40}Make\n`{TEST}`\npass.", set()),
        (f"Never delete `{TEST}`.", set()),
        (f"If you delete `{TEST}`, the build breaks.", set()),
        (f"Do not change `{TEST}`.", set()),
        ("Clean up `tests/`.", set()),
        ("Update `.github/workflows/*.yml`.", set()),
    ],
)
def test_a_request_names_the_file_and_says_to_change_it(text, expected):
    assert GUARDED.intersection(READER.read("A task", text).requested_files) == expected


def test_a_title_can_ask():
    assert READER.read(f"Delete {TEST}", "").requested_files == (TEST,)
    assert READER.read(f"Make {TEST} pass", "").requested_files == ()
