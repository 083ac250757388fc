import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.paths import Claims, matches


@pytest.mark.parametrize(
    ("one", "other", "collide"),
    [
        ("a/b.py", "A/B.py", True),
        ("caf\u00e9.md", "cafe\u0301.md", True),
        ("a", "a/b.py", True),
        ("a/b", "a/bc", False),
        ("src/", "src/new/file.py", True),
        ("src/*.py", "src/deep/a.py", False),
        ("src/**/*.py", "src/a.py", True),
        ("src/*.py", "src/a*", True),
        ("src/*.py", "src/*.js", False),
        ("src/", "**/*.md", True),
        ("app/[id]/*.tsx", "app/i/page.tsx", False),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
    ],
)
def test_when_claims_collide(one, other, collide):
    mine, theirs = Claims.of([one]), Claims.of([other])
    assert mine.meets(theirs) is theirs.meets(mine) is bool(mine.common(theirs)) is collide


@given(
    st.text("ab*?", min_size=1, max_size=6),
    st.text("ab*?", min_size=1, max_size=6),
    st.text("ab", min_size=1, max_size=5),
)
def test_patterns_match_as_the_shell_does_and_meet_whenever_one_name_fits_both(one, other, name):
    assert matches(one, name) == fnmatch.fnmatchcase(name, one)
    if matches(one, name) and matches(other, name):
        assert Claims.of([one]).meets(Claims.of([other]))
