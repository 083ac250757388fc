"""What a heading, a label or a table's cell says of the text under it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from parallel_issues.model.issue import Ref
from parallel_issues.model.task import Complexity, Priority
from parallel_issues.reading.issues.outline.lines import BodyLine
from parallel_issues.reading.issues.prose.path_intent import Intent, heading_intent
from parallel_issues.reading.issues.prose.phrasing import KEYWORDS
from parallel_issues.reading.issues.prose.relations import relations
from parallel_issues.reading.issues.prose.tokens import Token, TokenKind, any_has, any_text, without_marks
from parallel_issues.reading.issues.result import ORDERING, RefRole, Target

_TOPICS = ("criteria", "priority", "size", "goal", "reproduction")
RATINGS = (*(f"priority_{level}" for level in Priority), *(f"size_{size}" for size in Complexity))
COLON = Token(TokenKind.MARK, ":", 0, 0)
PHASE = Token(TokenKind.WORD, "phase", 0, 0, frozenset({"wave"}))
_PLACEHOLDER = Token(TokenKind.REF, "", 0, 0, refs=(Ref(0),))  # for the list that a heading announces
_YIELDING: dict[Intent | None, tuple[Intent, ...]] = {  # labels that do not overrule a heading
    Intent.REFERENCE: (Intent.LISTED, Intent.BACKGROUND),
    Intent.BACKGROUND: (Intent.LISTED,),
}
_FIELDS = ("requires", "needs", "blocks", "blocking", "unblocks", "required by", "dependents")


class Scope(NamedTuple):
    role: RefRole | None = None
    firm: bool = False  # the role's direction is stated: "Blocked by", as against "Dependencies"
    unsure: bool = False
    loose: bool = False  # the role is only inferred
    is_field: bool = False  # a plain label gave the role, so its entries may be titles
    declared_on: int = 0  # the line that gave the role
    subject: tuple[Target, ...] = ()  # whom the role is about, if not this issue
    intent: Intent | None = None  # of the paths
    new: bool = False  # the paths are to be created
    folder: str = ""  # the paths are in it
    topic: str = ""  # one of _TOPICS


class Sentence(NamedTuple):
    line: BodyLine
    text: str  # what the tokens' offsets count in: the line or a table's cell
    tokens: Sequence[Token]  # without the label
    scope: Scope
    label: Sequence[Token] = ()
    opens: bool = True  # it is the first of its line or field
    announces: bool = False  # it is a heading or label for what follows
    binding: bool = True  # False for prose after a section's own content, which the heading may not be about

    @property
    def words(self) -> Sequence[Token]:
        return [*self.label, *self.tokens] if self.label else self.tokens

    @property
    def value(self) -> str:
        """The text after the label, with the quotes or bold marks around it."""
        start, end = self.tokens[0].start, self.tokens[-1].end
        if self.label:
            start = self.label[-1].end
        elif self.text.endswith("**", 0, start):
            start -= 2
        return self.text[start : end + 2 if self.text.startswith("**", end) else end]

    def number_at(self, offset: int) -> int:
        return self.line.number if self.line.cells else self.line.number + self.text.count("\n", 0, offset)


def scope_under(label: Sequence[Token], outer: Scope, line: BodyLine, *, title: bool = False) -> Scope:
    """The scope that a heading or label opens inside another."""
    label = [token for token in label[-40:] if not token.is_mark(":")]
    scope = outer
    role, firm, unsure = _announced_role(label, title)
    if role and (firm or outer.role not in ORDERING or not outer.firm):
        is_field = len(label) <= 4 and all(token.tags or token.kind is TokenKind.MARK for token in label)
        is_field &= any_has(label, "depends_on", "blockers", "dependencies") or label[0].text in _FIELDS
        loose = any_has(label, "loose") or not any_has(label, *KEYWORDS, "until", "after", "before")
        scope = scope._replace(role=role, firm=firm, unsure=unsure, loose=loose)
        scope = scope._replace(is_field=is_field, declared_on=line.number)
    elif outer.role and any_has(label, "unsure"):
        scope = scope._replace(unsure=True)
    intent = heading_intent(label)
    if intent is not None and (outer.intent is not Intent.KEEP_OUT or (title and intent is Intent.LISTED)):
        if intent is Intent.CHANGE and outer.intent is not None:
            intent = max(intent, outer.intent)
        if title or intent not in _YIELDING.get(outer.intent, ()):
            scope = scope._replace(intent=intent, new=any_has(label, "create") and not any_has(label, "touch"))
    if label and label[-1].kind is TokenKind.PATH and label[-1].text.endswith("/"):
        scope = scope._replace(folder=label[-1].text)
    if sum(token.weight for token in label if not token.tags) <= 1:
        topic = next((topic for topic in _TOPICS if any_has(label, topic)), "")
        if topic and (topic != "goal" or (len(label) <= 2 and outer.topic != "criteria")):
            scope = scope._replace(topic=topic)
        elif title and outer.topic != "criteria":
            scope = scope._replace(topic="")
    if intent in (Intent.KEEP_OUT, Intent.REFERENCE) and scope.role in ORDERING and not any_has(label, *KEYWORDS):
        scope = scope._replace(role=RefRole.UNRELATED)  # "Leave alone:" or "Before you start, read:"
    return scope


def _announced_role(label: Sequence[Token], title: bool) -> tuple[RefRole | None, bool, bool]:
    """The role that a label gives to what it announces, whether its direction is stated, and whether it is a wish."""
    words = without_marks(label)
    if all(word.tags <= {"filler"} for word in words):
        return None, False, False
    if any_text(words, "required", "needed") and any_has(words, "files", "change", "touch"):
        return None, False, False  # "Changes needed"
    is_short = sum(word.weight for word in words if not word.tags) <= 1
    if title and len(label) > 3 and label[-2].text == "optional" and label[-1].is_mark(")"):
        return _announced_role(label[:-3], title)  # a form's field that may stay empty
    unsure = any_has(words, "unsure")
    waits = any_has(words, "depends_on", "blockers", "dependencies") and words[-1].text != "reading"
    if is_short and not any_has(words, "negation", "this", "following"):
        if waits and any_has(words, "related"):
            return RefRole.WAITS, False, unsure or any_has(words[:1], "related")
        stated = any_has(words, "depends_on", "blockers")
        if any_has(words, "blocks") and waits and len(words) > 1:
            return (RefRole.WAITS, False, unsure) if stated or any_has(words, "and") else (RefRole.BLOCKS, True, unsure)
        if waits and not stated:
            return RefRole.WAITS, False, unsure
    if title and not is_short:
        return None, False, False
    return _role_by_phrase(tuple((token.kind, token.text, token.tags) for token in label))


@lru_cache(maxsize=1024)  # the issues of a batch share their headings
def _role_by_phrase(words: tuple[tuple[TokenKind, str, frozenset[str]], ...]) -> tuple[RefRole | None, bool, bool]:
    label = [Token(kind, text, 0, 0, tags) for kind, text, tags in words]
    candidates = [[*label, COLON, _PLACEHOLDER], [_PLACEHOLDER, *label]]
    if position := next((i + 1 for i, token in enumerate(label) if token.has("following")), None):
        candidates.insert(0, [*label[: position - 1], _PLACEHOLDER, *label[position:]])
    for tokens in candidates:
        for relation in relations(tokens):
            if relation.role and Ref(0) in relation.targets:
                return relation.role, True, relation.unsure
    return None, False, False


def with_remark(scope: Scope, cell: Sequence[Token]) -> Scope:
    """The scope after a cell. A short one, such as "read only" or "related", applies to its whole row."""
    if not 0 < len(cell) <= 5 or not all(token.tags for token in cell):
        return scope
    intent = Intent.KEEP_OUT if len(cell) == 1 and cell[0].text == "keep" else heading_intent(cell)
    if intent in (Intent.KEEP_OUT, Intent.REFERENCE, Intent.BACKGROUND):
        scope = scope._replace(intent=Intent.REFERENCE if intent is Intent.BACKGROUND else intent)
    elif intent is Intent.CHANGE and scope.intent is not Intent.KEEP_OUT:
        scope = scope._replace(intent=Intent.LISTED, new=any_has(cell, "create"))
    role, firm, _ = _announced_role(cell, title=True)
    return scope._replace(role=role, firm=firm) if role else scope


def is_known_label(label: Sequence[Token]) -> bool:
    kinds = ("depends_on", "requires", "blockers", "dependencies", "blocks", "related", "parent", "children", "files")
    return any_has(label, *kinds, *_TOPICS, "keep_out", "reference", "touch", "after", "before")


def is_bare_label(tokens: Sequence[Token], line: BodyLine) -> bool:
    """Whether the tokens are a label without a value, with or without its colon."""
    words = without_marks(tokens)
    if line.text.endswith(".") or any_text(tokens[:-1], ":"):
        return False
    if words and words[0].has("priority", "size") and any_has(words[1:], *RATINGS):
        return False  # it has its value: `Priority P1`
    return 0 < len(words) <= 5 and all(word.tags for word in words) and is_known_label(words)
