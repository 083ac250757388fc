"""How tests and skips are written in the usual frameworks of each language.

The patterns are matched against code whose comments and strings have been blanked.
"""

import re
from collections.abc import Callable
from functools import cache

from parallel_issues.structs import Struct


class Language(Struct, frozen=True):
    test_file: re.Pattern[str]  # the paths in which its runners look for tests by default
    prose: re.Pattern[str]  # comments and strings
    test: re.Pattern[str]  # without a group `name`, the first string names it
    block: re.Pattern[str]  # any other definition that a skip may belong to
    skip: re.Pattern[str]  # the group `condition` matches where it holds only in some places
    has_inline_tests: bool = False


def _language(
    endings: str, *, has_inline_tests: bool = False, **patterns: str
) -> tuple[tuple[str, ...], Callable[[], Language]]:
    """Its endings, and what compiles it. Compiling all of them would slow the start of every run."""

    @cache
    def compile_patterns() -> Language:
        compiled = {name: re.compile(pattern, re.MULTILINE) for name, pattern in patterns.items()}
        return Language(has_inline_tests=has_inline_tests, **compiled)

    return tuple(endings.split()), compile_patterns


_DOUBLE, _SINGLE = r'"(?:[^"\\\n]|\\[\s\S])*+"', r"'(?:[^'\\\n]|\\[\s\S])*+'"
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n]{1,9}?)'"
_SLASHES = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_TRIPLE = r'"""(?:[^\\]|\\[\s\S])*?"""'
_JS_START = r"(?:^|[{;]|=>)[ \t]*+(?:await )?"
_JS_MODIFIERS = r"(?:\.(?:only|skip|each|for|concurrent|serial|sequential|failing|fails|fixme|ignore|skipIf|runIf))*"
_JS_STRING = r"""\s*\(\s*["'`]"""
_RUBY_NAME = r"""(?=[ \t(]+["']|[ \t]*\{|[ \t]+do\b)"""

_LANGUAGES = (
    _language(
        ".py",
        test_file=r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$",
        prose=rf"#.*|{_TRIPLE}|'''(?:[^\\]|\\[\s\S])*?'''|{_DOUBLE}|{_SINGLE}",
        test=r"^[ \t]*+(?:async )?def (?P<name>test\w*)",
        block=r"^(?:[ \t]*+(?:(?:async )?def|class) |(?!pytestmark|collect_ignore|__test__)(?=\w+ = ))(?P<name>\w+)",
        skip=r"(?P<condition>\b(?:skip[Ii]f|skipUnless|importorskip)\b|\bmark\.xfail\((?!\s*(?:\w+=|\)))"
        r"|@(?:\w+\.)*(?:skip|xfail)_\w+)"
        r"|\bmark\.(?:skip|xfail)\b|\b(?:pytest|unittest)\.(?:skip|xfail)\b|@(?:skip|xfail)\b|\bexpectedFailure\b(?!,)"
        r"|\.skipTest\(|\braise (?:\w+\.)*SkipTest\b|\b__test__ = False|^[ \t]*+(?:skip|xfail)\("
        r"|^collect_ignore(?:_glob)?\b",
    ),
    _language(
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
        test_file=r"(?:^|/)(?:(?:__tests__|test)/.*|test(?:[-_](?!helper|util)[^/]*|-[^/]*)?|[^/]*[._-](?:test|spec|cy))\.\w+$",
        prose=rf"{_SLASHES}|`(?:[^`\\]|\\[\s\S])*+`|{_DOUBLE}|{_SINGLE}|(?<=[(,=:] |.[(\[])/(?:[^/\\\n]|\\.)++/",
        test=rf"{_JS_START}(?:(?:(?:t|Deno|QUnit|tap)\.)?(?:it|test|specify){_JS_MODIFIERS}\s*[(`]"
        rf"|(?:[xf]it|xtest)(?={_JS_STRING}))",
        block=rf"{_JS_START}(?:(?:test\.)?[xf]?(?:describe|context|suite)\b|(?:async )?function (?P<name>\w+))",
        skip=r"(?P<condition>\.(?:skipIf|runIf)\(|[{,]\s*+skip:[ \t]*+(?!true|false|[\d\"'`]))"
        r"|\b(?:it|test|specify|describe|context|suite|this|t|ctx|QUnit)(?:\.\w+)?\.(?:skip|only|fixme|failing|fails)\b"
        r"|\bt\.todo\("
        rf"|(?<![\w.])(?:[xf](?:it|describe)|xtest|xcontext|xspecify)(?={_JS_STRING}|\.each)"
        r"""|[{,]\s*+(?:skip|only|todo):[ \t]*+(?:true|["'`])(?=[^{}]*\},\s*(?:async|function|\(|\w+ =>))"""
        r"|^[ \t]*+pending\(",
    ),
    _language(
        ".go",
        test_file=r"(?:^|/)[^/_.][^/]*_test\.go$",
        prose=rf"(?!//go:build|// \+build)(?:{_SLASHES})|`[^`]*`|{_DOUBLE}|{_CHARACTER}",
        test=r"^func (?:\([^)\n]*\) )?(?P<name>(?!TestMain\b)(?:Test|Fuzz|Example)(?![a-z])\w*)\("
        r'|^[ \t]*+[XPF]?It\((?=")',
        block=r"^func (?:\([^)\n]*\) )?(?P<name>\w+)",
        skip=r"(?:\b(?:[a-z]?t|tb|f|s)|\bT\(\))\.Skip(?:f|Now)?\(|^[ \t]*+(?:Skip|[XPF](?:It|Describe|Context))\("
        r"|^//(?:go:| \+)build ignore\b|(?P<condition>^//go:build )",
    ),
    _language(
        ".rs",
        has_inline_tests=True,
        test_file=r"(?:^|/)(?:tests/.*|tests?|[^/]*_tests?)\.rs$",
        prose=rf'{_SLASHES}|\bb?r(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*+"|{_CHARACTER}',
        test=r"#\[(?:\w+::)*(?:test|rstest|test_case|wasm_bindgen_test)\b[\s\S]{0,4000}?\bfn (?P<name>\w+)",
        block=r"\b(?:fn|mod) (?P<name>\w+)",
        skip=r"#\[ignore\b|#!?\[cfg\((?:any\(\)|false|FALSE)\)\]|(?P<condition>#\[cfg_attr\([^\]]*,\s*ignore\b)",
    ),
    _language(
        ".java .kt",
        test_file=r"(?:^|/)(?:Test[^/]*|[^/]*(?:Tests?|TestCase|IT))\.\w+$",
        prose=rf"{_SLASHES}|{_TRIPLE}|{_DOUBLE}|{_CHARACTER}",
        test=r"(?:@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate)\b[\s\S]{0,4000}?"
        r"(?:\bvoid|\bfun|>)|(?P<by_name>\bpublic void(?= test)))\s+(?P<name>\w+|`[^`\n]+`)\s*\(",
        block=r"\b(?:void|fun|class) (?P<name>\w+)",
        skip=r"@(?:\w+\.)*(?:Disabled|Ignore)\b|@Test\s*\([^)]*\benabled\s*=\s*false|\bthrow new SkipException\b"
        r"|\bAssumptions\.abort\(|(?P<condition>@(?:Disabled|Enabled)(?:On|If|For|In)\w*"
        r"|\bassume(?:True|False|That|NotNull)\()",
    ),
    _language(
        ".rb",
        test_file=r"(?:^|/)(?:(?:test|spec)_(?!helper)[^/]*|[^/]*_(?:test|spec))\.rb$",
        prose=r"#(?!\{).*|^=begin[\s\S]*?^=end"
        rf"|<<[~-]['\"]?([A-Z_]+)\b[\s\S]*?^[ \t]*\1$|{_DOUBLE}|{_SINGLE}",
        test=rf"^[ \t]*+(?:def (?P<name>test_\w+)|[xf]?(?:it|specify|test|scenario|example){_RUBY_NAME})",
        block=r"^[ \t]*+(?:(?:def|class) (?P<name>[\w:.]+)|(?:RSpec\.)?[xf]?(?:describe|context|feature)\b)",
        skip=r"""(?:^|[{;]|\b(?:then|return))[ \t]*+(?:skip|pending|omit)\b(?=[ \t]*(?:$|["'(};\w]))"""
        r"|^[ \t]*+(?:RSpec\.)?[xf](?:it|specify|scenario|example|describe|context|feature)[ (]"
        r"""|,[ \t]*(?::(?:skip|pending|focus)|(?:skip|pending|focus):[ \t]*(?:true|["'].*["']))[ \t]+do\b""",
    ),
)


def language_of(path: str) -> Language | None:
    return next((compiled() for endings, compiled in _LANGUAGES if path.endswith(endings)), None)
