"""The paths in one sentence, read left to right, each with the intent that the words around it give."""

from collections.abc import Iterator, Sequence

from parallel_issues.reading.issues.prose import path_intent
from parallel_issues.reading.issues.prose.path_intent import Intent, PathMention
from parallel_issues.reading.issues.prose.phrase import Phrase, first_fit
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_mark, any_path, any_text, nest

_VERB_REACH = 10
_CHANGING_COMMANDS = ("git mv ", "git rm ")
_RENAMED = Phrase("PATH '→|=' '>'? @ PATH", "PATH '→|=' '>'? PATH")
_NEW = Phrase(
    "(create | create&!change filler* (!PATH/'in|from|of|to|with' filler*){0,2}) filler/MARK&!'in|from|of|to|with'* @",
    "PATH '→|=' '>'? @",
    "^ _{0,2} 'rename' _* PATH 'to' @",
)
# In "edit a.py, b.py stays untouched", b.py starts a clause.
_STARTS_A_CLAUSE = Phrase(
    "change/touch/create _{0,2} PATH (_{1,2} PATH)* _{0,2} @ PATH copula/modal/leave",
    "change/touch/create _{0,2} PATH (_{1,2} PATH)* ',' @ PATH describes",
)
_AN_OBJECT = Phrase("!filler @")
_IN_FOLDER = Phrase("'in|under|inside|to|into' 'the'? PATH")


class MentionReader:
    """`given` comes from a heading or label. Unless it is `binding`, a verb that opens the sentence overrules it."""

    def __init__(
        self, tokens: Sequence[Token], given: Intent | None, *, binding: bool = True, following: Sequence[Token] = ()
    ) -> None:
        self._tokens = nest(tokens)
        self._following = following  # the next sentence of the line, which may speak of a path as "it"
        self._base: Intent = Intent.PLAIN if given is None else given
        if given is Intent.CHANGE:
            self._base = Intent.IMPLIED
        self._forbidding = given in (Intent.KEEP_OUT, Intent.REFERENCE)
        self._binding = binding
        self._cue: Intent = self._base  # from a word such as "see", for the next paths only
        # Each reach counts the words that may still come before a path. Below zero, it has ended.
        self._cue_reach = -1.0  # of the cue
        self._imperative_reach = -1.0  # of an imperative such as "update"
        self._has_path = False  # a path came

    def read(self) -> Iterator[PathMention]:
        index = 0
        while index < len(self._tokens):
            token = self._tokens[index]
            if token.kind is TokenKind.PATH:
                paths, end = _path_list(self._tokens, index)
                yield from self._paths(paths, index, end)
                index = end
                continue
            if token.kind is TokenKind.CODE:
                yield from self._code(index)
            elif token.kind is TokenKind.ASIDE:
                yield from _in_aside(token, self._current_intent())
            else:
                self._word(index)
            index += 1

    def _code(self, index: int) -> Iterator[PathMention]:
        token = self._tokens[index]
        changes = token.text.startswith(_CHANGING_COMMANDS) and not self._forbidding
        intent = Intent.CHANGE if changes else min(self._base, Intent.REFERENCE)
        yield from (PathMention(path.text, token.start, intent) for path in token.inner)
        goes_on = any_has(self._tokens[index + 1 : index + 2], "and", "or")
        if (self._cue_reach == 0 or "://" in token.text) and not goes_on:
            self._cue_reach = -1  # it is what "see" or "instead of" pointed at

    def _current_intent(self) -> Intent:
        if self._cue_reach >= 0:
            return self._cue
        return max(self._base, Intent.CHANGE) if self._imperative_reach >= 0 else self._base

    def _paths(self, paths: list[Token], start: int, end: int) -> Iterator[PathMention]:
        tokens, intent = self._tokens, self._current_intent()
        after = path_intent.intent_after(tokens, end)
        if after is Intent.CHANGE:
            if self._cue_reach < 0 and not (self._forbidding and self._binding):
                intent = max(intent, Intent.CHANGE if start < 2 else Intent.IMPLIED)
        elif after is Intent.BACKGROUND:
            # "Add a part to a.md that explains it" says what the file is to become.
            is_requested = intent is Intent.CHANGE and any_text(tokens[end : end + 1], "that", "which", "to")
            if not is_requested and intent not in (Intent.LISTED, Intent.KEEP_OUT):
                intent = Intent.REFERENCE
        elif after is not None and intent is not Intent.KEEP_OUT:
            intent = after
        elif intent in (Intent.PLAIN, Intent.IMPLIED) and _RENAMED.at(tokens, start):
            intent = Intent.CHANGE
        elif path_intent.ONLY_USED.at(tokens, start):
            intent = _at_most(intent, Intent.REFERENCE)
        elif intent is Intent.PLAIN and not start:
            intent = Intent.IMPLIED  # the sentence is about it
        if Intent.BACKGROUND <= intent <= Intent.IMPLIED:
            if not start and path_intent.EDITS_IT.at(self._following) and not any_path(tokens[end : end + 30]):
                intent = Intent.CHANGE  # "a.md is out of date. Update it."
            elif _AN_OBJECT.at(tokens, start) and path_intent.BANS_IT.at(tokens[end : end + 12] or self._following):
                intent = Intent.KEEP_OUT
        remark = tokens[end].inner if any(token.inner for token in tokens[end : end + 1]) else tokens[end : end + 3]
        new = _NEW.at(tokens, start) or path_intent.MARKED_NEW.at(remark)
        written = intent is Intent.CHANGE and path_intent.WRITTEN.at(tokens, start)
        folder = next(t.text for t in tokens[end : end + 3] if any_path([t])) if _IN_FOLDER.at(tokens, end) else ""
        yield from (PathMention(path.text, path.start, intent, new, folder, written) for path in paths)
        for aside in tokens[start:end]:
            yield from _in_aside(aside, intent)
        self._cue_reach, self._has_path = -1, True
        if intent is Intent.LISTED and start == 0 and not any_mark(tokens[end : end + 1], ",→="):
            self._base = Intent.IMPLIED  # what follows a listed file explains it

    def _word(self, index: int) -> None:
        token = self._tokens[index]
        found = first_fit(path_intent.CUES, self._tokens, index) if token.tags else None
        self._imperative_reach -= token.weight
        if found and found[0] is Intent.CHANGE:
            self._verb(index)
        elif found and self._base is not Intent.KEEP_OUT:
            only_reads = found[0] is Intent.BACKGROUND and (self._forbidding or self._has_path)
            self._cue, self._cue_reach = Intent.REFERENCE if only_reads else found[0], found[1]
        elif token.is_mark(",") or token.has("clause"):
            self._cue_reach = -1
        elif self._cue is Intent.REFERENCE and token.text in ("into", "onto", "="):
            self._cue_reach = -1  # the path changes in "copy the pattern into a.py" and "use >= in a.py"
        else:
            self._cue_reach -= token.weight

    def _verb(self, index: int) -> None:
        if self._forbidding and (self._binding or index > 2):
            return
        previous = self._tokens[index - 1]
        is_noun = previous.has("filler", "or", "negation", "without", "reference", "copula") and previous.text != "to"
        if self._cue_reach >= 0 and index and is_noun:
            return  # the cue goes on over "like the fix in" and "do not touch or change"
        self._cue_reach = -1
        if self._base < Intent.IMPLIED or self._forbidding:
            self._base = Intent.IMPLIED
        if path_intent.IMPERATIVE.at(self._tokens, index):
            self._imperative_reach = _VERB_REACH


def _path_list(tokens: Sequence[Token], start: int) -> tuple[list[Token], int]:
    """A list of paths, and where it ends."""
    end = start + 1
    for index in range(start + 1, len(tokens)):
        token = tokens[index]
        if token.kind is TokenKind.PATH:
            has_own_remark = any(map(_states_intent, tokens[index + 1 : index + 2])) and index > end
            if has_own_remark or _STARTS_A_CLAUSE.at(tokens, index):
                break
            end = index + 1
        elif _states_intent(token) or not (token.continues_list or token.text in ("the", "nor")):
            break
    return [token for token in tokens[start:end] if token.kind is TokenKind.PATH], end


def _states_intent(token: Token) -> bool:
    return token.kind is TokenKind.ASIDE and path_intent.remark_intent(token.inner) is not None


def _in_aside(token: Token, around: Intent) -> Iterator[PathMention]:
    if any_path(token.inner):
        yield from MentionReader(token.inner, _at_most(around, Intent.PLAIN)).read()


def _at_most(intent: Intent, limit: Intent) -> Intent:
    """A ban is never weakened."""
    return intent if intent is Intent.KEEP_OUT else min(intent, limit)
