import pytest

from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind

# "never touched , it #4"
TOKENS = [
    Token(TokenKind.WORD, "never", 0, 0, frozenset({"negation"})),
    Token(TokenKind.WORD, "touched", 0, 0, frozenset({"touch", "change"})),
    Token(TokenKind.MARK, ",", 0, 0),
    Token(TokenKind.WORD, "it", 0, 0),
    Token(TokenKind.REF, "#4", 0, 0),
]


@pytest.mark.parametrize(
    ("rule", "indexes"),
    [
        ("negation/MARK", [0, 2]),
        ("'*ed|it'", [1, 3]),
        ("touch&!change", []),
        ("!WORD", [2, 4]),
        ("OTHER REF $", [3]),
        ("^ negation _? @ _", [1, 2]),
        ("WORD (?! ',')", [0, 3]),
    ],
)
def test_where_a_rule_fits(rule, indexes):
    assert [index for index in range(len(TOKENS)) if Phrase(rule).at(TOKENS, index)] == indexes
    assert Phrase(rule).within(TOKENS) is bool(indexes)


def test_the_edge_of_what_a_rule_sees_is_not_the_start():
    assert not Phrase("^ OTHER* @ REF").at([TOKENS[0], *[TOKENS[3]] * 40, TOKENS[4]], 41)
