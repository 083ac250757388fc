"""What one sentence says of the issues that it numbers.

The sentence is read once, left to right. A keyword opens a role that the next numbers take, if they come soon
enough. Numbers that no keyword governs become the subject of whatever follows: "#6 depends on this".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from parallel_issues.reading.result import Target
from parallel_issues.reading.tokens import Sort, Token, any_has, nest

_FAR, _NEAR = 7, 4  # how many words a keyword reaches over
_KEYWORDS = ("depends_on", "requires", "blockers", "dependencies", "blocks")


class Role(Enum):
    WAITS = auto()
    BLOCKS = auto()
    PARENT = auto()
    CHILD = auto()
    UNRELATED = auto()


_REVERSE = {Role.WAITS: Role.BLOCKS, Role.BLOCKS: Role.WAITS}


@dataclass
class Relation:
    """`subject` waits for, blocks or belongs to `targets`. No subject means the issue that is being read."""

    role: Role | None
    targets: tuple[Target, ...]
    offset: int
    subject: tuple[Target, ...] = ()
    firm: bool = False  # its direction was stated, so words in the reason after it cannot turn it
    unsure: bool = False
    either: bool = False  # "#1 or #2"
    lifted: bool = False  # "no longer blocked by"


def relations(
    tokens: Sequence[Token], role: Role | None = None, *, firm: bool = False, subject: tuple[Target, ...] = ()
) -> list[Relation]:
    """One for each run of numbers. `role` is what a heading or label gives to the first of them."""
    return _Sentence(nest(tokens), role, firm, subject).read()


class _Sentence:
    def __init__(self, tokens: list[Token], role: Role | None, firm: bool, topic: tuple[Target, ...]) -> None:
        self._tokens = tokens
        self._found: list[Relation] = []
        self._is_history = any(
            token.has("history") and not (index and tokens[index - 1].text in ("be", "get", "to be"))
            for index, token in enumerate(tokens)
        )
        self._leads = False  # the last numbers opened the sentence
        self._topic = topic  # the subject when none is named
        self._role, self._firm, self._reach = role, firm, 15.0
        self._inherited = role is not None
        self._time_word: int | None = None  # where the "after" or "before" that opened the role stands
        self._agent: Relation | None = None  # the numbers that the open role is about
        self._last: Relation | None = None
        self._distance = 0.0  # in words, from the last numbers
        self._is_subject = False  # whether the last numbers can be the subject of the next keyword
        self._taken = False  # the open role has had its first numbers, and more need a comma or an "and"
        self._negation = 0.0
        self._negated = self._intends = self._unsure = self._lifted = self._own = False

    def read(self) -> list[Relation]:
        index = 0
        while index < len(self._tokens):
            token = self._tokens[index]
            if token.sort is Sort.REF:
                index = self._numbers(index)
                continue
            if token.sort is Sort.ASIDE:
                self._aside(token)
            elif token.sort is Sort.MARK:
                self._mark(index)
            elif not (token.tags and self._word(index)):
                self._reach -= token.weight
                self._negation -= token.weight
                self._distance += token.weight
            index += 1
        return self._found

    def _next(self, index: int, count: int = 1) -> list[Token]:
        """The tokens from `index` on that carry meaning."""
        near = self._tokens[index : index + count + 4]
        return [t for t in near if t.sort is not Sort.ASIDE and not t.has("filler") and not t.is_mark('"')][:count]

    def _open(self, role: Role | None, reach: float, time_word: int | None = None) -> None:
        self._agent = self._subject() if role in _REVERSE else None
        self._role, self._reach, self._time_word = role, reach, time_word
        self._firm, self._taken, self._inherited, self._lifted = True, False, False, False

    def _subject(self) -> Relation | None:
        return self._last if self._is_subject and self._distance <= _FAR else None

    def _numbers(self, start: int) -> int:
        end, asides, either = self._run(start)
        targets = tuple(ref for token in self._tokens[start:end] for ref in token.refs)
        role = self._role if self._reach >= 0 and self._holds(start, end) else None
        governed = role in _REVERSE and not self._inherited
        subject = self._agent.targets if governed and self._agent else self._topic
        after = self._next(end, 3)
        if role is None and self._last and self._tokens[start - 1].is_mark("→>") and not self._distance:
            role, subject = Role.WAITS, targets  # #1 → #2
            self._found.append(Relation(role, self._last.targets, self._tokens[start].start, subject))
            role, subject = None, ()
        self._last = Relation(role, targets, self._tokens[start].start, subject, self._firm and role in _REVERSE)
        self._last.unsure, self._last.either, self._last.lifted = self._unsure, either, self._lifted
        self._found.append(self._last)
        self._distance, self._taken, self._reach, self._leads = 0, True, -1, not start
        self._is_subject = not governed or any_has([each for each in after if not each.is_mark(",")][:1], "relative")
        for aside in asides:
            self._aside(aside)
        self._dismiss(self._tokens[end : end + 6])
        return end

    def _run(self, start: int) -> tuple[int, list[Token], bool]:
        """Where a list of numbers ends, the remarks within it, and whether it offers a choice."""
        end, either, asides = start + 1, False, []
        for index in range(start + 1, len(self._tokens)):
            token = self._tokens[index]
            if token.sort is Sort.REF:
                if self._role and self._reach >= 0 and self._starts_a_clause(index + 1):
                    break
                between = self._tokens[end:index]
                either = either or any_has(between, "or")
                asides += [each for each in between if each.sort is Sort.ASIDE]
                end = index + 1
            elif token.sort is Sort.ASIDE:
                if _dismisses(token.inner):
                    break
            elif not (token.is_mark(',&+/"') or token.has("and", "or") or token.text in ("issue", "pr")):
                break
        return end, asides, either

    def _starts_a_clause(self, index: int) -> bool:
        """In "needs #4, and #6 depends on this", #6 is not in the list."""
        after = self._tokens[index : index + 4]
        if after and after[0].sort is Sort.ASIDE:
            return _dismisses(after[0].inner)
        if any_has(after[:1], "related_suffix"):
            return True
        if self._time_word is not None or not any_has(after[:1], "copula", "modal", "depends_on", "blocks", "requires"):
            return False
        return _dismisses(after) or not (self._inherited or any_has(after, "finished", "first"))

    def _holds(self, start: int, end: int) -> bool:
        """Whether the open role is meant for these numbers."""
        if start and self._tokens[start - 1].has("negation") and not self._tokens[start - 1].has("none"):
            return False
        if self._taken and not self._inherited and self._starts_a_clause(end):
            return False
        if self._time_word is None or self._taken:
            return True
        after = self._next(end, 4)
        if _will_finish(after) and after[0].text != "merge":
            return True
        if self._is_history:
            return False
        rest = [token for token in after if token.sort is not Sort.MARK]
        opens = (
            self._time_word == 0
            or bool(self._last and self._last.role in _REVERSE)
            or self._unsure
            or self._agent is not None
            or self._own
        )
        goes_on = not rest or any_has(rest[:2], "change", "touch", "create", "work", "modal", "finished", "before")
        is_label = self._tokens[self._time_word + 1].is_mark(":")
        is_apart = any(each.sort is Sort.ASIDE or each.is_mark("-:") for each in self._tokens[end : end + 1])
        return self._intends or is_label or (opens and (is_apart or goes_on) and not _has_finished(rest))

    def _dismiss(self, after: Sequence[Token]) -> None:
        """Act on "(related)", "is not a blocker" or "- optional" after the numbers."""
        assert self._last
        words = after[0].inner if after and after[0].sort is Sort.ASIDE else after
        if any_has(after[:1], "formerly", "copula") and any_has(after[1:3], "lifted"):
            self._last.role, self._last.lifted = Role.UNRELATED, True
        elif (words is not after or self._inherited) and _dismisses(words):
            if any_has(words[:3], "unsure") and not any_has(words, "negation"):
                self._last.unsure = True
            else:
                self._last.role = Role.PARENT if any_has(words[:2], "parent") else Role.UNRELATED

    def _aside(self, token: Token) -> None:
        about = self._last if self._last and self._distance <= _NEAR else None
        if about and (about.role is None or (about.role in _REVERSE and not about.firm)):
            inner = _Sentence(list(token.inner), None, False, self._topic)
            inner._last, inner._is_subject = about, True
        else:
            topic = about.targets if about and about.role in (*_REVERSE, Role.CHILD) else self._topic
            inner = _Sentence(list(token.inner), None, False, topic)
        self._found += inner.read()

    def _mark(self, index: int) -> None:
        mark, after = self._tokens[index].text, self._next(index + 1)
        if mark in ",&+/":
            self._continue_list()
            if after and after[0].text == "as" and self._taken:
                self._open(None, -1)
            is_free = bool(self._last and self._last.role in (None, Role.CHILD))
            goes_on = any_has(after, "relative", "first") or (is_free and any_has(after, "depends_on", "blocks"))
            self._is_subject &= goes_on
        if mark in ",-:":
            self._negation = 0
        is_waiting = self._role in _REVERSE and not (self._taken or self._inherited) and self._time_word is None
        if is_waiting and mark in ",:" and not self._tokens[index - 1].has(*_KEYWORDS, "filler", "following"):
            self._reach = min(self._reach, 2 if mark == "," else 0)

    def _continue_list(self) -> None:
        if self._taken and self._distance <= _FAR:
            self._reach = _NEAR - 1

    def _word(self, index: int) -> bool:
        """Act on a word of the vocabulary. False if it is an ordinary word here."""
        token = self._tokens[index]
        if (
            self._subject()
            and token.has("depends_on_suffix", "blocks_suffix", "related_suffix")
            and self._suffix(index)
        ):
            return True
        if token.has("negation") or (token.has("formerly") and not self._subject()):
            self._negation, self._negated = 2.5, self._negated or token.has("negation")
            self._intends |= token.has("modal")
            return True
        if token.has(*_KEYWORDS):
            return self._keyword(index)
        if token.has("after", "before", "until") or (token.has("without") and self._negated):
            return self._time(index)
        if token.has("this", "pronoun"):
            return self._this(index)
        self._unsure |= token.has("unsure")
        if self._time_word is None or self._taken:
            is_order = index < 2 and token.has("change", "touch", "create") and not token.text.endswith(("ed", "ing"))
            self._intends |= is_order or token.has("work", "modal")
        subject = self._subject()
        if subject and subject.role is None and not self._is_history and self._goes_first(index):
            subject.role, subject.unsure = Role.WAITS, self._unsure
        elif subject and subject.role is None and self._own and self._is_freed(index):
            subject.role, subject.unsure = Role.BLOCKS, self._unsure
        if token.has("first") and not index and any(each.sort is Sort.REF for each in self._next(1)):
            self._open(None if self._is_history else Role.WAITS, 0)
        elif token.has("parent", "children"):
            if not (self._role in _REVERSE and self._reach >= 0 and not (self._inherited and index == 0)):
                self._open(Role.PARENT if token.has("parent") else Role.CHILD, 1)
        elif token.has("related") and not (self._inherited and index and self._is_titled(index)):
            self._open(Role.UNRELATED, _NEAR)
        elif token.has("and", "or") and token.text != "also":
            self._continue_list()
            self._is_subject &= self._leads and bool(self._last and self._last.role in (None, Role.CHILD))
        elif token.has("clause"):
            if token.text == "then" and self._taken and any(t.sort is Sort.REF for t in self._next(index + 1)):
                self._continue_list()
            elif self._taken or not self._inherited:
                self._open(None, -1)
            self._is_subject = self._negated = self._unsure = False
            self._negation = 0
        elif token.has("relative") and self._taken:
            self._open(None, -1)
        elif token.has("except") and self._negation > 0:
            self._negation = 0
        else:
            return token.has("copula", "modal")
        return True

    def _is_titled(self, index: int) -> bool:
        """In "Show related products (#5)" the word is part of a title."""
        return any(each.sort is Sort.WORD and not each.tags for each in self._tokens[index + 1 : index + 2])

    def _goes_first(self, index: int) -> bool:
        """As in "#4 first" or "#4 has to be merged" soon."""
        after = self._next(index + 1, 5)
        if self._negation > 0 or any_has(after, "after", "before", "until", "related"):
            return False
        if self._tokens[index].has("first"):
            return not after or after[0].sort is Sort.MARK or after[0].has("and", "clause", "work", "modal", "finished")
        must = self._tokens[index].text in ("must", "has to", "have to", "needs to", "need to")
        return must and any_has(after[:2], "finished")

    def _is_freed(self, index: int) -> bool:
        """As in: land this so that #4 can start."""
        is_so = any(each.text == "so" for each in self._tokens[max(0, index - 4) : index])
        return is_so and self._tokens[index].text == "can"

    def _suffix(self, index: int) -> bool:
        assert self._last
        if self._last.firm or self._distance > _NEAR:
            return False
        if self._tokens[index].has("related_suffix"):
            self._last.role = Role.UNRELATED
        elif any_has(self._tokens[index + 1 : index + 4], "negation_suffix"):
            self._last.role, self._last.lifted = Role.UNRELATED, True
        else:
            self._last.role = Role.WAITS if self._tokens[index].has("depends_on_suffix") else Role.BLOCKS
            self._last.unsure = self._unsure
        self._is_subject = False
        return True

    def _keyword(self, index: int) -> bool:
        after = self._next(index + 1, 2)
        if after and after[0].is_mark(":") and self._last and self._last.role not in (None, Role.CHILD):
            self._is_subject = False  # the line's next field
        token, subject = self._tokens[index], self._subject()
        is_noun = token.has("blockers", "dependencies")
        is_empty = any_has(after[:1], "none") and len(after) > 1 and after[1].sort is Sort.MARK
        if (
            self._negation > 0
            or is_empty
            or any_has(after[:1], "negation_suffix")
            or (after and after[0].text in ("nicht", "pas"))
        ):
            if subject and not any(each.sort is Sort.REF for each in after) and (not subject.firm or is_noun):
                subject.role, subject.lifted = Role.UNRELATED, True
            self._open(Role.UNRELATED, _FAR)
            self._lifted = True
            return True
        if subject and subject.role is None and not any(each.sort is Sort.REF for each in after):
            ends = not after or after[0].sort is Sort.MARK or after[0].has("first", "this", "before")
            if ends and (is_noun or token.text == "blocking"):
                subject.role, subject.unsure = Role.WAITS, self._unsure
        # "The modal blocks clicks" is about the modal, so only a number right after it counts.
        previous = self._tokens[index - 1] if index else None
        is_own = previous is None or (
            previous.text not in ("the", "a")
            and bool(self._own or subject or previous.tags or previous.sort is not Sort.WORD)
        )
        if is_noun or token.text in ("blocked", "pending", "depends", "block", "enables", "downstream"):
            reach = _NEAR if after and after[0].is_mark(":") else 0 if not is_noun else 1
        else:
            reach = _FAR if token.has("depends_on") else _NEAR + 1 if is_own else 0 if token.has("blocks") else _NEAR
        if self._inherited and not self._taken and not reach:
            return False
        self._open(Role.BLOCKS if token.has("blocks") else Role.WAITS, reach)
        return True

    def _time(self, index: int) -> bool:
        token = self._tokens[index]
        is_open = self._role in _REVERSE and not self._taken and self._reach >= 0
        if is_open and self._firm and not self._agent:
            return False  # "blocked until after #4"
        if token.has("before") and not self._negated:
            self._open(Role.BLOCKS, _NEAR, index)
            if any_has(self._next(index + 1), "work") and not any(t.sort is Sort.REF for t in self._next(index + 1, 2)):
                self._turn()  # "before starting"
        elif token.has("after") and self._negation > 0:
            self._open(Role.UNRELATED, _NEAR)
        else:
            self._open(Role.WAITS, _NEAR, index)
            self._intends |= self._negated and not token.has("after")
        self._negation = 0
        return True

    def _this(self, index: int) -> bool:
        token = self._tokens[index]
        is_object = self._role in _REVERSE and not self._taken and not self._inherited and self._reach >= 0
        after = self._next(index + 1)
        points_on = any(each.sort is Sort.REF for each in after) and not self._agent  # "needs this PR #4"
        if is_object and not points_on and (self._agent or (token.has("this") and self._follows_keyword(index))):
            self._turn()
        elif token.has("this"):
            self._is_subject, self._own, self._topic = False, True, self._topic if self._inherited else ()
            if self._taken:
                self._open(None, -1)
        else:
            self._own = self._own or not self._last
        return True

    def _follows_keyword(self, index: int) -> bool:
        if self._tokens[index].text in ("we", "i", "us", "me") and self._role is Role.WAITS:
            return False
        after = self._next(index + 1)
        stands_alone = self._time_word is not None or not after or after[0].sort is Sort.MARK or after[0].has("copula")
        return stands_alone and self._tokens[index - 1].has(*_KEYWORDS, "after", "before", "until")

    def _turn(self) -> None:
        """The keyword's object is this issue, so the numbers on its other side take the opposite role."""
        assert self._role
        role, agent = _REVERSE[self._role], self._agent
        is_past = self._time_word is not None and self._is_history
        if agent and not agent.firm and not is_past:
            agent.role, agent.unsure, agent.subject = role, self._unsure, ()
        self._is_subject = False
        self._open(None if agent or is_past else role, _FAR)


def _will_finish(after: Sequence[Token]) -> bool:
    """Tell "lands" or "is merged" from "landed" and its like."""
    if not after or any_has(after[:2], "formerly"):
        return False
    if after[0].has("copula", "modal"):
        return any_has(after[1:3], "finished", "work") and not any_has(after[:3], "history")
    return after[0].has("finished") and not after[0].text.endswith("ed")


def _has_finished(after: Sequence[Token]) -> bool:
    """As in: after #4 landed, totals are wrong."""
    return len(after) > 1 and after[0].text.endswith("ed") and not any_has(after[1:2], "change", "touch", "create")


def _dismisses(remark: Sequence[Token]) -> bool:
    """Whether a remark on some numbers says that they are no dependency, or only a wish."""
    words = [t for t in remark[:8] if t.sort is not Sort.MARK and not t.has("filler", "relative")]
    has_verb = any_has(words[:1], "copula", "modal")
    if any_has(words[:2], "negation") and any_has(words[1:4], *_KEYWORDS):
        return True
    for index, word in enumerate(words[: 4 if has_verb else 2]):
        if word.sort is Sort.REF or word.text in (
            "see",
            "since",
            "fixes",
            "closes",
            "close",
            "resolves",
            "may",
            "might",
        ):
            return False
        if word.has("related", "unsure", "parent"):
            rest = words[index + 1 : index + 3]
            if any(each.sort is Sort.REF for each in rest) and not has_verb:
                return False
            return has_verb or (all(w.tags for w in words[:index]) and all(w.tags for w in rest[:1]))
    return False
