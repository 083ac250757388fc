"""A body as sentences, each with what the headings, labels, list items and table columns above it say."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from parallel_issues.model.issue import Ref
from parallel_issues.reading.lines import BOLD_LEVEL, Line, Shape
from parallel_issues.reading.relations import Role, relations
from parallel_issues.reading.result import Target
from parallel_issues.reading.stances import Stance, heading_stance
from parallel_issues.reading.tokens import Scanner, Sort, Token, any_has

_BOLD_LABEL = re.compile(r"\*\*[^*\n]{1,40}+(?:(?<=[:：])\*\*|\*\*[:：])")
_LEADING_BOLD = re.compile(r"[^\w*`]{0,4}\*\*[^*\n]{1,40}+\*\*")
_TOPICS = ("criteria", "priority", "size", "goal")
_STAND_IN = Ref(0)  # for the list that a heading announces
_LONGEST_LABEL = 8
_FIELDS = ("requires", "needs", "blocks", "blocking", "unblocks", "required by", "dependents")


@dataclass(frozen=True)
class Scope:
    role: Role | None = None
    firm: bool = False  # the role's direction is stated: "Blocked by", as against "Dependencies"
    unsure: bool = False
    is_field: bool = False  # a plain label gave the role, so its entries may be titles
    declared_on: int = 0  # the line that gave the role
    subject: tuple[Target, ...] = ()  # whom the role is about, if not this issue
    stance: Stance | None = None
    new: bool = False
    folder: str = ""
    topic: str = ""  # one of _TOPICS
    wave: int | None = None


@dataclass(frozen=True)
class Sentence:
    line: Line
    text: str  # what the tokens' offsets count in: the line or a table's cell
    tokens: Sequence[Token]  # without the label
    scope: Scope
    label: Sequence[Token] = ()
    opens: bool = True  # it is the first of its line or field
    announces: bool = False  # it is a heading or label for what follows
    binding: bool = True  # False for prose that trails a section's own content

    @property
    def value(self) -> str:
        start = self.label[-1].end if self.label else self.tokens[0].start if self.tokens and not self.opens else 0
        return (
            self.text[start : self.tokens[-1].end + 2 * self.text.startswith("**", self.tokens[-1].end)]
            if self.tokens
            else ""
        )

    def number_at(self, offset: int) -> int:
        return self.line.number if self.line.cells else self.line.number_at(offset)


class Outline:
    def __init__(self, scanner: Scanner) -> None:
        self._scan = scanner.scan
        self._headings: list[tuple[int, Scope]] = []
        self._leads: list[tuple[int, Scope]] = []  # labels and parent items, by depth in lists
        self._lead_used = False
        self._section_used = False
        self._columns: list[list[Token]] = []
        self._column_scopes: list[Scope] = []

    def sentences(self, lines: Sequence[Line]) -> Iterator[Sentence]:
        for line in lines:
            if line.shape in (Shape.HEADING, Shape.BREAK):
                yield from self._heading(line)
                continue
            scope = self._scope_of(line)
            if line.shape is Shape.CODE:
                yield Sentence(line, line.text, (), scope)
            elif line.shape is Shape.ROW:
                yield from self._row(line, scope)
            else:
                yield from self._prose(line, scope)
            self._section_used = True

    def _heading(self, line: Line) -> Iterator[Sentence]:
        self._headings = [entry for entry in self._headings if entry[0] < line.level]
        self._leads, self._section_used = [], False
        if line.shape is Shape.HEADING:
            outer = self._headings[-1][1] if self._headings else Scope()
            tokens = self._scan(line.text)
            says_more = any(token.sort in (Sort.REF, Sort.PATH) for token in tokens)
            has_value = any(token.is_mark(":") for token in tokens[:-1])
            if says_more or has_value:
                yield from self._split(line, line.text, tokens, replace(outer, role=None))
            else:
                yield Sentence(line, line.text, tokens, outer, announces=True)
            inner = (
                outer if any(token.sort is Sort.REF for token in tokens) else _under(tokens, outer, line, title=True)
            )
            if line.level == 1 and len(tokens) > 4:  # the document's title
                inner = outer
            self._headings.append((line.level, inner))

    def _scope_of(self, line: Line) -> Scope:
        own_depth = line.depth - (line.shape is Shape.ITEM)
        self._leads = [entry for entry in self._leads if entry[0] <= own_depth]
        if line.shape is Shape.PROSE and line.opens_block and not line.depth:
            if self._lead_used:
                self._leads = []
            level, heading = self._headings[-1] if self._headings else (0, Scope())
            if self._section_used and level == BOLD_LEVEL and heading.topic != "criteria":
                self._headings.pop()
        self._lead_used = True
        return self._leads[-1][1] if self._leads else self._headings[-1][1] if self._headings else Scope()

    def _prose(self, line: Line, scope: Scope) -> Iterator[Sentence]:
        tokens = self._scan(line.text)
        sentences = list(self._split(line, line.text, tokens, scope))
        if not sentences:
            return
        last = sentences[-1]
        whole = [*last.label, *last.tokens]
        announces = whole[-1].is_mark(":") or (len(sentences) == 1 and _is_bare_label(whole, line))
        if line.shape is Shape.PROSE and line.opens_block and not line.depth and self._section_used and not self._leads:
            sentences = [each if each.label else replace(each, binding=False) for each in sentences]
        if announces:
            if line.shape is Shape.PROSE and self._leads and self._leads[-1][0] == line.depth:
                self._leads.pop()
                scope = self._scope_of(replace(line, opens_block=False))
            named = [token for token in whole if token.sort is Sort.REF]
            inner = _under(whole, scope, line) if not named else _below_item(sentences[0])
            self._leads.append((line.depth, inner))
            self._lead_used = False
            sentences[-1] = replace(sentences[-1], announces=not named)
        elif line.shape is Shape.ITEM:
            self._leads.append((line.depth, _below_item(sentences[0])))
        yield from sentences

    def _split(self, line: Line, text: str, tokens: list[Token], scope: Scope) -> Iterator[Sentence]:
        current, opens = scope, True
        for part, ending in _parts(text, tokens):
            length = _label_length(part, text if part[0] is tokens[0] else "")
            inner = _under(part[:length], scope, line) if length else scope
            if inner == scope and not _is_known(part[:length]):
                yield Sentence(line, text, part, current, opens=opens)
            else:
                current = inner
                yield Sentence(line, text, part[length:], current, part[:length])
            opens = ending in (";", "|")
            if ending != ";" and current is not scope:
                current = replace(scope, role=None)

    def _row(self, line: Line, scope: Scope) -> Iterator[Sentence]:
        cells = [self._scan(cell) for cell in line.cells]
        is_pair = len(cells) >= 2 and _is_bare_label(cells[0], line) and _is_known(cells[0])
        if line.opens_block:
            self._columns = cells
            self._column_scopes = [_under(cell, Scope(), line, title=True) for cell in cells]
            if not any(token.sort in (Sort.REF, Sort.PATH) for cell in cells for token in cell):
                return
            self._columns = []
        columns = self._column_scopes if self._columns else []
        has_order = any(column.role in (Role.WAITS, Role.BLOCKS) for column in columns[1:])
        if is_pair and not has_order:
            inner = _under(cells[0], scope, line)
            for text, tokens in zip(line.cells[1:], cells[1:], strict=True):
                yield Sentence(line, text, tokens, inner, [Token(Sort.MARK, ":", 0, 0)])
                inner = replace(inner, role=None, topic="")
            return
        yield from self._columns_of(line, cells, columns, scope)

    def _columns_of(
        self, line: Line, cells: list[list[Token]], columns: list[Scope], scope: Scope
    ) -> Iterator[Sentence]:
        columns = [*columns[: len(cells)], *[Scope()] * (len(cells) - len(columns))]
        ordering = [column.role in (Role.WAITS, Role.BLOCKS) for column in columns]
        own = next((i for i, cell in enumerate(cells) if not ordering[i] and any(t.refs for t in cell)), None)
        subject: tuple[Target, ...] = () if own is None else tuple(ref for t in cells[own] for ref in t.refs)
        if own is None and any(ordering[1:]) and not ordering[0] and not columns[0].topic and columns[0].role is None:
            subject = (line.cells[0].strip("*` "),)
        for header, cell in zip(self._columns, cells, strict=False):
            if any_has(header[:1], "wave") or any_has(cell[:1], "wave"):
                scope = replace(scope, wave=_first_number(cell))
        for cell in cells:
            if 0 < len(cell) <= 5 and all(token.sort in (Sort.WORD, Sort.MARK) for token in cell):
                scope = _with_remark(scope, cell)
        for index, (text, tokens, column) in enumerate(zip(line.cells, cells, columns, strict=True)):
            inner = replace(scope, topic=column.topic or scope.topic, role=scope.role if index == own else None)
            if ordering[index] or column.role is Role.PARENT:
                inner = replace(
                    inner,
                    role=column.role,
                    firm=True,
                    is_field=True,
                    subject=subject,
                    declared_on=line.number,
                    wave=None,
                )
            elif index == own and not scope.firm and (any(ordering) or scope.wave is not None):
                inner = replace(inner, role=Role.CHILD)
            if column.stance is not None and scope.stance not in (Stance.KEEP_OUT, Stance.REFERENCE):
                inner = replace(inner, stance=column.stance)
            label = [Token(Sort.MARK, ":", 0, 0)] if ordering[index] or column.topic else []
            yield Sentence(line, text, tokens, inner, label)


def _with_remark(scope: Scope, cell: Sequence[Token]) -> Scope:
    """A short cell, such as "read only" or "related", speaks for its whole row."""
    if not all(token.tags or token.sort is Sort.MARK for token in cell):
        return scope
    stance = Stance.KEEP_OUT if len(cell) == 1 and cell[0].text == "keep" else heading_stance(cell)
    if stance in (Stance.KEEP_OUT, Stance.REFERENCE, Stance.BACKGROUND):
        scope = replace(scope, stance=Stance.REFERENCE if stance is Stance.BACKGROUND else stance)
    elif stance is Stance.CHANGE and scope.stance is not Stance.KEEP_OUT:
        scope = replace(scope, stance=Stance.LISTED, new=any_has(cell, "create"))
    role, firm, _ = _announced_role(cell, title=True)
    return replace(scope, role=role, firm=firm) if role else scope


def _parts(text: str, tokens: list[Token]) -> Iterator[tuple[list[Token], str]]:
    """Sentences and fields, each with the mark that ends it."""
    labels = [found.start() for found in _BOLD_LABEL.finditer(text)][::-1] if "**" in text else []
    last_close = max((index for index, token in enumerate(tokens) if token.is_mark(")")), default=-1)
    part: list[Token] = []
    depth = 0
    for index, token in enumerate(tokens):
        while labels and labels[-1] <= token.start:
            labels.pop()
            if part and not depth:
                yield part, "|"
                part = []
        if token.sort is Sort.MARK:
            depth = max(0, depth + (token.text == "(") - (token.text == ")")) if index <= last_close else 0
            if token.text in ".!?;|" and not depth:
                if part:
                    yield part, token.text
                part = []
                continue
        part.append(token)
    if part:
        yield part, ""


def _label_length(part: Sequence[Token], line_text: str) -> int:
    for index, token in enumerate(part[: _LONGEST_LABEL + 1]):
        if token.is_mark(":"):
            return index + 1 if index else 0
        if token.sort not in (Sort.WORD, Sort.MARK):
            break
    bold = _LEADING_BOLD.match(line_text)
    inside = [token for token in part[:_LONGEST_LABEL] if bold and token.end <= bold.end()]
    return len(inside) if inside and all(token.sort is Sort.WORD and token.tags for token in inside) else 0


def _is_known(label: Sequence[Token]) -> bool:
    kinds = ("depends_on", "requires", "blockers", "dependencies", "blocks", "related", "parent", "children", "files")
    return any_has(label, *kinds, *_TOPICS, "keep_out", "reference", "touch", "after", "before")


def _is_bare_label(tokens: Sequence[Token], line: Line) -> bool:
    """A label that lacks its colon, or at least its value."""
    words = [token for token in tokens if token.sort is not Sort.MARK]
    if line.text.endswith(".") or any(token.is_mark(":") for token in tokens[:-1]):
        return False
    return 0 < len(words) <= 5 and all(word.tags for word in words) and _is_known(words)


def _below_item(item: Sentence) -> Scope:
    """Lines under a list item explain it: they are about its number, or inside its folder."""
    scope, first = item.scope, item.tokens[0] if item.tokens else None
    if first and first.sort is Sort.PATH:
        if first.text.endswith("/"):
            return replace(scope, folder=scope.folder + first.text.removeprefix(scope.folder))
        return replace(scope, stance=Stance.PLAIN) if scope.stance is Stance.LISTED else scope
    refs = tuple(ref for token in item.tokens for ref in token.refs)
    if refs and first and first.refs and scope.role in (None, Role.CHILD) and not item.label:
        return replace(scope, subject=first.refs)
    if scope.role not in (Role.WAITS, Role.BLOCKS):
        return scope
    return replace(scope, role=None) if refs else replace(scope, is_field=False)


def _under(label: Sequence[Token], outer: Scope, line: Line, *, title: bool = False) -> Scope:
    """The scope that a heading or label opens inside another."""
    label = [token for token in label[-40:] if not token.is_mark(":")]
    scope = outer
    role, firm, unsure = _announced_role(label, title)
    if role and (firm or outer.role not in (Role.WAITS, Role.BLOCKS) or not outer.firm):
        is_field = len(label) <= 4 and all(token.tags or token.sort is Sort.MARK for token in label)
        is_field &= any_has(label, "depends_on", "blockers", "dependencies") or label[0].text in _FIELDS
        scope = replace(scope, role=role, firm=firm, unsure=unsure, is_field=is_field, declared_on=line.number)
    elif outer.role and any_has(label, "unsure"):
        scope = replace(scope, unsure=True)
    stance = heading_stance(label)
    if stance is not None and (outer.stance is not Stance.KEEP_OUT or (title and stance is Stance.LISTED)):
        if stance is Stance.CHANGE and outer.stance is not None:
            stance = max(stance, outer.stance)
        if not (stance is Stance.LISTED and outer.stance in (Stance.REFERENCE, Stance.BACKGROUND) and not title):
            scope = replace(scope, stance=stance, new=any_has(label, "create") and not any_has(label, "touch"))
    if label and label[-1].sort is Sort.PATH and label[-1].text.endswith("/"):
        scope = replace(scope, folder=label[-1].text)
    if sum(token.weight for token in label if not token.tags) <= 1:
        topic = next((topic for topic in _TOPICS if any_has(label, topic)), "")
        if topic and (topic != "goal" or (len(label) <= 2 and outer.topic != "criteria")):
            scope = replace(scope, topic=topic)
        elif title and outer.topic != "criteria":
            scope = replace(scope, topic="")
    if any_has(label[:1], "wave"):
        scope = replace(scope, wave=_first_number(label), role=Role.CHILD)
    return scope


def _announced_role(label: Sequence[Token], title: bool) -> tuple[Role | None, bool, bool]:
    """The role that a label gives to what it announces, whether its direction is stated, and whether it is a wish."""
    words = [token for token in label if token.sort is not Sort.MARK]
    if not any(word.tags for word in words):
        return None, False, False
    is_short = sum(word.weight for word in words if not word.tags) <= 1
    unsure = any_has(words, "unsure")
    waits = any_has(words, "depends_on", "blockers", "dependencies")
    if is_short and not any_has(words, "negation", "this", "following"):
        if any_has(words, "related"):
            is_mixed = waits and not any_has(words[:1], "related")
            return (Role.WAITS, False, unsure or not is_mixed) if waits else (Role.UNRELATED, True, False)
        stated = any_has(words, "depends_on", "blockers")
        if any_has(words, "blocks") and waits and len(words) > 1:
            return (Role.WAITS, False, unsure) if stated or any_has(words, "and") else (Role.BLOCKS, True, unsure)
        if waits and not stated:
            return Role.WAITS, False, unsure
    if title and not is_short:
        return None, False, False
    stand_in = Token(Sort.REF, "", 0, 0, refs=(_STAND_IN,))
    colon = Token(Sort.MARK, ":", 0, 0)
    tries = [[*label, colon, stand_in], [stand_in, *label]]
    if place := next((i + 1 for i, token in enumerate(label) if token.has("following")), None):
        tries.insert(0, [*label[: place - 1], stand_in, *label[place:]])
    for tokens in tries:
        for relation in relations(tokens):
            if relation.role and _STAND_IN in relation.targets:
                return relation.role, True, relation.unsure
    return None, False, False


def _first_number(tokens: Sequence[Token]) -> int | None:
    return next((int(t.text) for t in tokens[:3] if t.text.isdecimal() and len(t.text) < 5), None)
