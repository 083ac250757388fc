"""The paths in one sentence, each with the intent that the words around it give."""

from collections.abc import Iterator, Sequence

from parallel_issues.reading.issues.prose import path_intent
from parallel_issues.reading.issues.prose.path_intent import FORBIDDING, Intent, PathMention
from parallel_issues.reading.issues.prose.phrase import Phrase, first_fit
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_path, any_text, nest
from parallel_issues.reading.issues.vocabulary import CHANGING

_CHANGING_COMMANDS = ("git mv ", "git rm ")
_RENAMED = Phrase("PATH '→|=' '>'? @ PATH", "PATH '→|=' '>'? PATH")
_NEW = Phrase(
    "(create | create&!change filler* (!PATH/this/'in|from|of|to|with' filler*){0,2})"
    " filler/MARK&!'in|from|of|to|with'* @",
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


def mentions_in(
    tokens: Sequence[Token], given: Intent | None, *, binding: bool = True, following: Sequence[Token] = ()
) -> Iterator[PathMention]:
    """`given` comes from a heading or label. Unless it is `binding`, a verb that opens the sentence overrules it.

    `following` is the next sentence of the line, which may speak of a path as "it".
    """
    tokens, base, end = nest(tokens), Intent.PLAIN if given is None else given, 0
    if given is Intent.CHANGE or (given in FORBIDDING and not binding and any_has(tokens[:3], *CHANGING)):
        base = Intent.IMPLIED
    for index, token in enumerate(tokens):
        if token.kind is TokenKind.PATH:
            if index >= end:
                end = _list_end(tokens, index)
                listed = _mention(tokens, index, end, _intent(tokens, index, end, base, following))
                if not index and base is Intent.LISTED and not any_text(tokens[end : end + 1], ",", "→", "="):
                    base = Intent.IMPLIED  # what follows a listed file explains it
            yield listed._replace(path=token.text, offset=token.start)
        elif token.kind is TokenKind.CODE:
            changes = token.text.startswith(_CHANGING_COMMANDS) and base not in FORBIDDING
            intent = Intent.CHANGE if changes else min(base, Intent.REFERENCE)
            yield from (PathMention(path.text, token.start, intent) for path in token.inner)
        elif any_path(token.inner):
            around = listed.intent if index < end else _intent_before(tokens, index, base)
            yield from mentions_in(token.inner, around if around is Intent.KEEP_OUT else min(around, Intent.PLAIN))


def _intent_before(tokens: Sequence[Token], start: int, base: Intent) -> Intent:
    cue = first_fit(path_intent.BEFORE, tokens, start)
    if cue is None or base is Intent.KEEP_OUT or (base is Intent.REFERENCE and cue is not Intent.KEEP_OUT):
        return base
    return max(base, cue) if cue in (Intent.CHANGE, Intent.IMPLIED) else cue


def _intent(tokens: Sequence[Token], start: int, end: int, base: Intent, following: Sequence[Token]) -> Intent:
    intent, after = _intent_before(tokens, start, base), path_intent.intent_after(tokens, end)
    if after is Intent.CHANGE:
        if intent >= base and intent not in FORBIDDING:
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
    elif intent is Intent.PLAIN and not start:
        intent = Intent.IMPLIED  # the sentence is about it
    if Intent.BACKGROUND <= intent <= Intent.IMPLIED:
        if not start and path_intent.EDITS_IT.at(following) and not any_path(tokens[end : end + 30]):
            return Intent.CHANGE  # "a.md is out of date. Update it."
        if _AN_OBJECT.at(tokens, start) and path_intent.BANS_IT.at(tokens[end : end + 12] or following):
            return Intent.KEEP_OUT
    return intent


def _mention(tokens: Sequence[Token], start: int, end: int, intent: Intent) -> PathMention:
    """What the paths of one list have in common."""
    remark = tokens[end].inner if any(token.inner for token in tokens[end : end + 1]) else tokens[end : end + 3]
    new = _NEW.at(tokens, start) or path_intent.MARKED_NEW.at(remark)
    written = intent is Intent.CHANGE and path_intent.WRITTEN.at(tokens, start)
    folder = next(t.text for t in tokens[end : end + 3] if any_path([t])) if _IN_FOLDER.at(tokens, end) else ""
    return PathMention("", 0, intent, new, folder, written)


def _list_end(tokens: Sequence[Token], start: int) -> int:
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
    return end


def _states_intent(token: Token) -> bool:
    return token.kind is TokenKind.ASIDE and path_intent.remark_intent(token.inner) is not None
