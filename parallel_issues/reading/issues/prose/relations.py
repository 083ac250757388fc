"""What one sentence says of the issues that it numbers.

The sentence is read once, left to right. A keyword opens a role that the next numbers take, if they come soon
enough. Numbers that no keyword governs become the subject of whatever follows: "#6 depends on this".
"""

from collections.abc import Sequence

from parallel_issues.reading.issues.prose import phrasing
from parallel_issues.reading.issues.prose.phrasing import FAR, KEYWORDS, NEAR
from parallel_issues.reading.issues.prose.roles import ORDERING, REVERSE, Relation, Role
from parallel_issues.reading.issues.prose.tokens import Sort, Token, any_has, nest
from parallel_issues.reading.issues.result import Target


def relations(
    tokens: Sequence[Token], role: Role | None = None, *, firm: bool = False, subject: tuple[Target, ...] = ()
) -> list[Relation]:
    """One for each run of numbers. `role` is what a heading or label gives to the first of them."""
    return _Sentence(nest(tokens), role, firm, subject).read()


class _Sentence:
    def __init__(self, tokens: list[Token], role: Role | None, firm: bool, topic: tuple[Target, ...]) -> None:
        self._tokens = tokens
        self._found: list[Relation] = []
        self._is_history = phrasing.is_history(tokens)
        self._is_stalled = phrasing.is_stalled(tokens)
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
        self._negation = 0.0  # how many more words a negation reaches over
        self._negated = self._unsure = self._lifted = False
        self._intends = False  # it speaks of work to do, so "after #4" is no report
        self._own = False  # it speaks of this issue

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

    def _open(self, role: Role | None, reach: float, time_word: int | None = None) -> None:
        self._agent = self._subject() if role in ORDERING else None
        self._role, self._reach, self._time_word = role, reach, time_word
        self._firm, self._taken, self._inherited, self._lifted = True, False, False, False

    def _subject(self) -> Relation | None:
        return self._last if self._is_subject and self._distance <= FAR else None

    def _numbers(self, start: int) -> int:
        opens_clause = not self._taken and start > 0 and self._tokens[start - 1].is_mark(",")
        is_open = self._role and self._reach >= 0 and not opens_clause
        end, asides, either = phrasing.number_list(self._tokens, start, self._starts_a_clause if is_open else None)
        targets = tuple(ref for token in self._tokens[start:end] for ref in token.refs)
        role = self._role if self._reach >= 0 and self._holds(start, end) else None
        is_stalled = self._is_stalled and phrasing.is_unfinished(self._tokens, end)
        if role is None and (is_stalled or phrasing.is_passive(self._tokens, start, end)):
            role = Role.WAITS
        elif role is Role.WAITS and phrasing.is_a_model(self._tokens, start, end):
            role = Role.UNRELATED
        governed = role in ORDERING and not self._inherited
        subject = self._agent.targets if governed and self._agent else self._topic
        after = phrasing.ahead(self._tokens, end, 3)
        if role is None and self._last and self._tokens[start - 1].is_mark("→>") and not self._distance:
            role, subject = Role.WAITS, targets  # #1 → #2
            self._found.append(Relation(role, self._last.targets, self._tokens[start].start, subject))
            role, subject = None, ()
        self._last = Relation(role, targets, self._tokens[start].start, subject, self._firm and role in ORDERING)
        self._last.unsure, self._last.either, self._last.lifted = self._unsure, either, self._lifted
        self._found.append(self._last)
        self._distance, self._taken, self._reach, self._leads = 0, True, -1, not start
        self._is_subject = not governed or any_has([each for each in after if not each.is_mark(",")][:1], "relative")
        for aside in asides:
            self._aside(aside)
        self._dismiss(self._tokens[end : end + 6])
        return end

    def _starts_a_clause(self, index: int) -> bool:
        """In "needs #4, and #6 depends on this", #6 is not in the list."""
        after = self._tokens[index : index + 4]
        return phrasing.starts_a_clause(after, timed=self._time_word is not None, inherited=self._inherited)

    def _holds(self, start: int, end: int) -> bool:
        """Whether the open role is meant for these numbers."""
        if start and self._tokens[start - 1].has("negation") and not self._tokens[start - 1].has("none"):
            return False
        if self._taken and not self._inherited and self._starts_a_clause(end):
            return False
        if self._time_word is None or self._taken:
            return True
        after = phrasing.ahead(self._tokens, end, 4)
        if phrasing.will_finish(after) and after[0].text != "merge":
            return True
        if self._is_history:
            return False
        if self._intends or self._tokens[self._time_word + 1].is_mark(":"):
            return True
        in_order = bool(self._last and self._last.role in ORDERING)
        opens = self._time_word == 0 or in_order or self._unsure or self._agent is not None or self._own
        return opens and phrasing.looks_ahead(self._tokens, end)

    def _dismiss(self, after: Sequence[Token]) -> None:
        """Act on "(related)", "is not a blocker" or "- optional" after the numbers."""
        assert self._last
        words = after[0].inner if after and after[0].sort is Sort.ASIDE else after
        if any_has(after[:1], "formerly", "copula") and any_has(after[1:3], "lifted"):
            self._last.role, self._last.lifted = Role.UNRELATED, True
        elif (words is not after or self._inherited) and phrasing.dismisses(words):
            if any_has(words[:3], "unsure") and not any_has(words, "negation"):
                self._last.unsure = True
            else:
                self._last.role = Role.PARENT if any_has(words[:2], "parent") else Role.UNRELATED

    def _aside(self, token: Token) -> None:
        about = self._last if self._last and self._distance <= NEAR else None
        if about and (about.role is None or (about.role in ORDERING and not about.firm)):
            inner = _Sentence(list(token.inner), None, False, self._topic)
            inner._last, inner._is_subject = about, True
        else:
            topic = about.targets if about and about.role in (*ORDERING, Role.CHILD) else self._topic
            inner = _Sentence(list(token.inner), None, False, topic)
        self._found += inner.read()

    def _mark(self, index: int) -> None:
        mark, after = self._tokens[index].text, phrasing.ahead(self._tokens, index + 1)
        if mark in ",&+/":
            self._continue_list()
            if after and after[0].text == "as" and self._taken:
                self._open(None, -1)
            is_free = bool(self._last and self._last.role in (None, Role.CHILD))
            goes_on = any_has(after, "relative", "first") or (is_free and any_has(after, "depends_on", "blocks"))
            self._is_subject &= goes_on
        if mark in ",-:":
            self._negation = 0
        is_waiting = self._role in ORDERING and not (self._taken or self._inherited) and self._time_word is None
        if is_waiting and mark in ",:" and not self._tokens[index - 1].has(*KEYWORDS, "filler", "following"):
            self._reach = min(self._reach, 2 if mark == "," else 0)

    def _continue_list(self) -> None:
        if self._taken and self._distance <= FAR:
            self._reach = NEAR - 1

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
        if token.has(*KEYWORDS):
            return self._keyword(index)
        if token.has("after", "before", "until") or (token.has("without") and self._negated):
            return self._time(index)
        if token.has("this", "pronoun"):
            return self._this(index)
        self._unsure |= token.has("unsure")
        if self._time_word is None or self._taken:
            is_order = index < 2 and token.has("change", "touch", "create") and not token.text.endswith(("ed", "ing"))
            self._intends |= is_order or token.has("work", "modal")
        if (subject := self._subject()) and subject.role is None:
            if not self._is_history and self._negation <= 0 and phrasing.goes_first(self._tokens, index):
                subject.role, subject.unsure = Role.WAITS, self._unsure
            elif self._own and phrasing.is_freed(self._tokens, index):
                subject.role, subject.unsure = Role.BLOCKS, self._unsure
        return self._link(index)

    def _link(self, index: int) -> bool:
        """Act on a lesser word that opens, continues or ends a list of numbers."""
        token = self._tokens[index]
        if token.has("first") and not index and any(each.sort is Sort.REF for each in phrasing.ahead(self._tokens, 1)):
            self._open(None if self._is_history else Role.WAITS, 0)
        elif token.has("parent", "children"):
            if not (self._role in ORDERING and self._reach >= 0 and not (self._inherited and index == 0)):
                self._open(Role.PARENT if token.has("parent") else Role.CHILD, 1)
        elif token.has("related") and not (self._inherited and index and phrasing.is_titled(self._tokens, index)):
            self._open(Role.UNRELATED, NEAR)
        elif token.has("and", "or") and token.text != "also":
            self._continue_list()
            self._is_subject &= self._leads and bool(self._last and self._last.role in (None, Role.CHILD))
        elif token.has("clause"):
            before_number = any(each.sort is Sort.REF for each in phrasing.ahead(self._tokens, index + 1))
            if token.text == "then" and self._taken and before_number:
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

    def _suffix(self, index: int) -> bool:
        assert self._last
        if self._last.firm or self._distance > NEAR:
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
        after = phrasing.ahead(self._tokens, index + 1, 2)
        if after and after[0].is_mark(":") and self._last and self._last.role not in (None, Role.CHILD):
            self._is_subject = False  # the line's next field
        token, subject = self._tokens[index], self._subject()
        is_noun = token.has("blockers", "dependencies")
        if self._negation > 0 or phrasing.takes_it_back(after):
            if subject and not any(each.sort is Sort.REF for each in after) and (not subject.firm or is_noun):
                subject.role, subject.lifted = Role.UNRELATED, True
            self._open(Role.UNRELATED, FAR)
            self._lifted = True
            return True
        if subject and subject.role is None and not any(each.sort is Sort.REF for each in after):
            ends = not after or after[0].sort is Sort.MARK or after[0].has("first", "this", "before")
            if ends and (is_noun or token.text == "blocking"):
                subject.role, subject.unsure = Role.WAITS, self._unsure
        reach = phrasing.keyword_reach(self._tokens, index, has_subject=bool(self._own or subject))
        if self._inherited and not self._taken and not reach:
            return False
        self._open(Role.BLOCKS if token.has("blocks") else Role.WAITS, reach)
        return True

    def _time(self, index: int) -> bool:
        token = self._tokens[index]
        is_open = self._role in ORDERING and not self._taken and self._reach >= 0
        if is_open and self._firm and not self._agent:
            return False  # "blocked until after #4"
        if token.has("before") and not self._negated:
            self._open(Role.BLOCKS, NEAR, index)
            if any_has(phrasing.ahead(self._tokens, index + 1), "work") and not any(
                t.sort is Sort.REF for t in phrasing.ahead(self._tokens, index + 1, 2)
            ):
                self._turn()  # "before starting"
        elif token.has("after") and self._negation > 0:
            self._open(Role.UNRELATED, NEAR)
        else:
            self._open(Role.WAITS, NEAR, index)
            self._intends |= self._negated and not token.has("after")
        self._negation = 0
        return True

    def _this(self, index: int) -> bool:
        token = self._tokens[index]
        is_object = self._role in ORDERING and not self._taken and not self._inherited and self._reach >= 0
        after = phrasing.ahead(self._tokens, index + 1)
        points_on = any(each.sort is Sort.REF for each in after) and not self._agent  # "needs this PR #4"
        is_writer = token.text in ("we", "i", "us", "me") and self._role is Role.WAITS
        is_named = not is_writer and phrasing.is_object(self._tokens, index, timed=self._time_word is not None)
        if is_object and not points_on and (self._agent or is_named):
            self._turn()
        elif is_object and (meant := self._meant_by_pronoun(index)):
            meant.role, meant.unsure = self._role, self._unsure
            self._open(None, -1)
        elif token.has("this"):
            self._is_subject, self._own, self._topic = False, True, self._topic if self._inherited else ()
            if self._taken:
                self._open(None, -1)
        else:
            self._own = self._own or not self._last
        return True

    def _meant_by_pronoun(self, index: int) -> Relation | None:
        """The sentence's only number, in "this uses what #12 adds, so it must come after it"."""
        if not self._own or self._is_history or not phrasing.ends_on_a_pronoun(self._tokens, index):
            return None
        is_only = len(self._found) == 1 and len(self._found[0].targets) == 1 and self._found[0].role is None
        return self._found[0] if is_only else None

    def _turn(self) -> None:
        """The keyword's object is this issue, so the numbers on its other side take the opposite role."""
        assert self._role
        role, agent = REVERSE[self._role], self._agent
        is_past = self._time_word is not None and self._is_history
        if agent and not agent.firm and not is_past:
            agent.role, agent.unsure, agent.subject = role, self._unsure, ()
        self._is_subject = False
        self._open(None if agent or is_past else role, FAR)
