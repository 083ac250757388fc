"""Splits a line of prose into words, issue numbers, paths and punctuation.

Every repeat in these patterns is bounded or possessive, which keeps the scan linear.
"""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from parallel_issues.model.issue import Ref
from parallel_issues.reading.issues.locator import Locator
from parallel_issues.reading.issues.prose.phrase import Phrase
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has
from parallel_issues.reading.issues.vocabulary import UNSPACED, WORD, Vocabulary, plain
from parallel_issues.structs import replace

MAX_RANGE = 100

_LETTER = rf"[^\W_{UNSPACED}]"
_NUMBER = r"[1-9][0-9]{0,8}+"
_REF = (
    rf"(?<!&)(?:(?P<repo>[A-Za-z0-9][\w.-]{{0,60}}+(?:/[\w.-]{{1,100}}+)?)?\\?[#＃]|(?i:gh-|(?:issue|pr|ticket)s? ))"
    rf"(?P<number>{_NUMBER})"
    rf"(?:(?:[-–—~〜～]|\.{{2,3}}| ?(?:[-–—~〜～]|\.{{2,3}}|…|to|through|thru|bis) ?[#＃])(?P<last>{_NUMBER}))?"
    rf"(?!{_LETTER}|\.\d)"
)
_CHUNK = (
    rf"(?:[^\W{UNSPACED}]|[./\\@+*$~%-]|\?(?=[\w.?])|\{{[^{{}}\n]{{1,200}}+\}}"
    r"|\([\w.-]{1,40}+\)(?=[/\\])|\[{1,2}[\w.=-]{1,40}+\]{1,2}(?=[/\\]|\.\w)|(?<=\b[A-Z]):(?=\\))++"
)
_TOKEN = re.compile(
    rf"(?P<word>(?!(?i:issue|pr|ticket)s? \d)(?:[A-Za-z]++(?=[ ,)]|$)|[{UNSPACED}]|{_LETTER}++['’]{_LETTER}++))"
    r"|`{1,3}+(?P<code>[^`]{1,500}+)`{1,3}"
    r"|(?P<image>!)?\[(?P<text>(?:[^\[\]]|\[[^\[\]]{0,60}+\]){0,300}+)\]"
    r"\(<?(?P<href>(?:[^\s()<>]|\([^\s()]{0,60}+\)){1,500}+)>?(?: \"[^\"]{0,200}+\")?\)"
    rf"|(?P<url>(?:https?://|(?:www\.)?github\.com/)(?:[^\s<>()`\"|{UNSPACED}、。，（）]|\([^\s()]{{0,60}}+\))++)"
    rf"|{_REF}"
    rf"|(?P<chunk>[*_]++(?=[A-Za-z0-9][\w./-]{{0,160}}+#\d|https?:|[A-Za-z]{{1,20}}+['’][a-z])|{_CHUNK})"
    r"(?P<position>::[\w:.\[\]-]{1,200}(?<![.:])|:L?\d[\d:,–L-]{0,60}(?<![:,])|#L\d[\dLC-]{0,20})?"
    r"|(?P<mark>[,;:!?()|&、，；：。！？（）·•・—–→⇒⟶➜➔➡←∥‖=>\"“”「」])"
)
_ISSUE_URL = re.compile(
    r"(?:https?://[^/]+(?P<sub_path>(?:/[\w.~-]+){0,5}?)/(?P<repo>[\w.-]+/[\w.-]+)|\.\./\.\.|\.\.)"
    rf"/(?:issues|pulls?)/(?P<number>{_NUMBER})(?!\w)"
)
_WHOLE_REF = re.compile(_REF)
_ASCII_MARKS = dict(zip("、，；：。！？（）·•・—–⇒⟶➜➔➡←∥‖“”「」", ',,;:.!?()||,--→→→→→←++""""', strict=True))
_POSITION_IN_FILE = re.compile(r"[>›(:#]|[-–—] |L\d|lines? \d")  # `a.spec.ts > pays by card`
_CHAIN = re.compile(r"#\d[#\d ,+&]*+(?:(?:→|[-=]+>)[#\d ,+&]++)++")
_BARE = re.compile(_NUMBER)
# 2 and 3 in "issues 1, 2 and 3", but not in "issues 1 and 2 days of work".
_IN_A_LIST = Phrase("REF&'issues *|Issues *|tickets *|Tickets *' ',|and|&'{0,2} @ _ (!WORD | 'and|first|to' | $)")
_COLOUR = re.compile(r"#(?:(\d)\1\1|\d{6})")
# "The border needs #333", but not "blocked by #333 (borders)".
_NO_LINK = "(^ | (?= _{5})) !depends_on/blockers/dependencies/blocks/parent{1,5}"
_IS_COLOUR = Phrase(
    f"(?= _* colour) {_NO_LINK} @ (?! _{{1,4}} finished/first)",
    f"{_NO_LINK} @ (?! _{{1,4}} finished/first) !MARK{{1,4}} colour",
)
_STARS = re.compile(r"^\*\*(?!/)|(?<!/)\*{2,}$")


class Scanner:
    def __init__(self, vocabulary: Vocabulary, locator: Locator) -> None:
        self.vocabulary = vocabulary
        self._locator = locator

    def scan(self, text: str) -> list[Token]:
        return self._phrases(list(self._pieces(text)))

    def _pieces(self, text: str) -> Iterator[Token]:
        for found in _TOKEN.finditer(text):
            start, end = found.span()
            if word := found["word"]:
                path = len(word) > 5 and self._locator.named_by_word(word.removesuffix("'s").removesuffix("’s"))
                yield Token(TokenKind.PATH if path else TokenKind.WORD, path or plain(word), start, end)
            elif mark := found["mark"]:
                yield Token(TokenKind.MARK, _ASCII_MARKS.get(mark, mark), start, end)
            elif found["chunk"]:
                yield from self._chunk(text, found)
            elif found["number"]:
                yield from self._ref(found, start, end)
            elif found["code"]:
                yield from self._code(found["code"].strip(), start, end)
            elif url := found["url"]:
                url = ("" if "://" in url else "https://") + url.rstrip(".,;:!?*_]'")
                yield self._link(url, start, end) or Token(TokenKind.CODE, url, start, end)
                if found["url"].endswith((".", ",", ";")):
                    yield Token(TokenKind.MARK, found["url"][-1], end - 1, end)
            elif not found["image"]:
                link = self._link(found["href"], start, end, found["text"])
                yield link or Token(TokenKind.CODE, found[0], start, end)

    def _ref(self, found: re.Match[str], start: int, end: int) -> Iterator[Token]:
        repo, first = found["repo"], int(found["number"])
        if repo and "/" not in repo:
            words = [Token(TokenKind.WORD, plain(word), start, start) for word in WORD.findall(repo)]
            owner, _, name = (self._locator.repo or "").partition("/")
            if repo.lower() == name.lower() or any(token.tags for token in self._phrases(words)):
                yield from words  # `PR#4`, `depends-on#4`
                repo = None
            else:
                repo = f"{owner}/{repo}".lstrip("/")
        elif repo and self._locator.is_ours(repo):
            repo = None
        last = int(found["last"] or first)
        numbers: Sequence[int] = range(first, last + 1) if last - first < MAX_RANGE else ()
        if last < first:  # a dash, then something else
            numbers = (first, last)[: max(1, found[0].count("#"))]
        yield Token(TokenKind.REF, found[0], start, end, refs=tuple(Ref(number, repo) for number in numbers))

    def _link(self, url: str, start: int, end: int, text: str = "") -> Token | None:
        if issue := _ISSUE_URL.match(url):
            repo = None if not issue["repo"] or self._locator.is_ours(issue["repo"]) else issue["repo"]
            if not (repo and issue["sub_path"]) or self._locator.is_on_forge(url):  # or else it may be any site's page
                return Token(TokenKind.REF, url, start, end, refs=(Ref(int(issue["number"]), repo),))
        if "://" in url:
            path = self._locator.in_link(url)
        elif (ref := _WHOLE_REF.fullmatch(text) or _WHOLE_REF.fullmatch(url)) and not ref["repo"]:
            return next(self._ref(ref, start, end))
        else:
            path = self._locator.as_path(re.sub(r"^(?:\.\./)+(?:blob/[^/]+/)?", "", unquote(url)))
        return Token(TokenKind.PATH, path, start, end) if path else None

    def _code(self, code: str, start: int, end: int) -> Iterator[Token]:
        if _WHOLE_REF.fullmatch(code) or _CHAIN.fullmatch(code):
            yield from (replace(token, start=start, end=end) for token in self._pieces(code))
        elif (path := self._locator.as_path(code)) and (" " not in path or self._is_one_name(path)):
            yield Token(TokenKind.PATH, path, start, end)
        elif "://" in code and (link := self._link(code, start, end)):
            yield link
        else:
            parts = [self._locator.as_path(part.strip("\"',()")) for part in code.split()] if " " in code else []
            inner = [Token(TokenKind.PATH, part, start, end) for part in parts if part]
            if inner and all(part or word in "->→" for part, word in zip(parts, code.split(), strict=True)):
                yield from inner
            elif parts and parts[0] and _POSITION_IN_FILE.match(code.partition(" ")[2]):
                yield inner[0]
            else:
                yield Token(TokenKind.CODE, code, start, end, inner=inner)

    def _is_one_name(self, path: str) -> bool:
        """Whether text with spaces is a path, and not a command or a list."""
        first, *rest = path.split()
        tree = self._locator.tree
        if tree.ending_with(path) or tree.folder(path) or re.fullmatch(r"[^\s{]*\{[^}]*\}\S*", path):
            return True
        is_start = "/" in first and "." not in first.rpartition("/")[2] and not tree.file(first)
        return is_start and not any(word.startswith("-") or "/" in word for word in rest)

    def _chunk(self, text: str, found: re.Match[str]) -> Iterator[Token]:
        """Text with punctuation inside it, which is a path or else several words."""
        chunk, start, end = found["chunk"], found.start(), found.end()
        if chunk in ("-", "--", "+", "/"):
            yield Token(TokenKind.MARK, "→" if text.startswith(">", end) else chunk[0], start, end)
            return
        core = _without_emphasis(chunk)
        path = self._with_spaces(text, core, start + chunk.find(core)) or self._locator.as_path(core)
        if path:
            yield Token(TokenKind.PATH, path, start, end)
        else:
            for word in WORD.finditer(chunk):
                yield Token(TokenKind.WORD, plain(word[0]), start + word.start(), start + word.end())
            if found["position"]:  # `Depends:4`
                yield Token(TokenKind.MARK, ":", found.start("position"), found.start("position") + 1)
                yield Token(TokenKind.CODE, found["position"][1:], found.start("position") + 1, end)
        if chunk.rstrip("*_").endswith(".") and core.lower() not in ("e.g", "i.e", "cf", "vs", "etc", "incl", "est"):
            yield Token(TokenKind.MARK, ".", end, end)

    def _with_spaces(self, text: str, last_word: str, start: int) -> str | None:
        end = start + len(last_word)
        for path in self._locator.tree.with_spaces(last_word)[:20]:
            name = path.rpartition("/")[2]
            for form in (path, name) if " " in name else (path,):
                if text[max(0, end - len(form)) : end].lower() == form.lower():
                    return form
        return None

    def _phrases(self, pieces: list[Token]) -> list[Token]:
        """Join words into the phrases of the vocabulary, and decide by their context which numbers are issues."""
        words = [piece.text if piece.kind is TokenKind.WORD else "" for piece in pieces]
        tokens: list[Token] = []
        index = 0
        while index < len(pieces):
            token, length = pieces[index], 1
            if token.kind is TokenKind.WORD:
                length, token.tags = self.vocabulary.longest(words, index)
                if length > 1:
                    token.text, token.end = " ".join(words[index : index + length]), pieces[index + length - 1].end
            tokens.append(token)
            index += length
        for index, token in enumerate(tokens):
            if token.kind is TokenKind.WORD and _BARE.fullmatch(token.text) and _IN_A_LIST.at(tokens, index):
                token.kind, token.text, token.refs = TokenKind.REF, f"issues {token.text}", (Ref(int(token.text)),)
            is_colour = token.refs and _COLOUR.fullmatch(token.text) and _IS_COLOUR.at(tokens, index)
            if is_colour or (token.refs and any_has(tokens[index - 1 : index], "numbered")):
                token.kind, token.refs = TokenKind.CODE, ()
        return tokens


def _without_emphasis(chunk: str) -> str:
    core = chunk.rstrip(".")
    if core.startswith("**") and core.endswith("/**") and not core.startswith("**/"):
        core = core[:-2]
    core = _STARS.sub("", core).rstrip(".")
    if len(core) > 2 and core[0] == core[-1] and core[0] in "*_":
        return core.strip(core[0]).rstrip(".")
    if core.endswith(("*", "_")) and core[-2:-1].isalnum() and "." in core:
        return core[:-1].rstrip(".")
    return core
