"""What one sentence says of the issues that it numbers.

The sentence is read once, left to right. A keyword opens a role, which the next numbers take if they come within its
reach, a count of words. Numbers without a keyword become the subject of what follows: "#6 depends on this".
"""

from collections.abc import Sequence

from parallel_issues.reading.issues.prose import phrasing
from parallel_issues.reading.issues.prose.phrasing import CLAUSE, FAR, KEYWORDS, NEAR
from parallel_issues.reading.issues.prose.tokens import (
    Token,
    TokenKind,
    any_has,
    any_mark,
    any_ref,
    any_text,
    nest,
    refs_in,
)
from parallel_issues.reading.issues.result import ORDERING, RefRole, Relation, Target
from parallel_issues.reading.issues.vocabulary import CHANGING


class RelationReader:
    """Gives a relation for each list of numbers. `role` is what a heading or label gives to the first of them."""

    def __init__(
        self, tokens: Sequence[Token], role: RefRole | None = None, firm: bool = False, subject: tuple[Target, ...] = ()
    ) -> None:
        self._tokens = nest(tokens)
        self._found: list[Relation] = []
        self._is_history = phrasing.HISTORY.within(self._tokens)
        self._is_stalled = phrasing.STALLED.within(self._tokens)
        self._last_is_first = False  # the last numbers opened the sentence
        self._default_subject = subject  # the subject when none is named
        self._role, self._firm, self._reach = role, firm, float(CLAUSE)
        self._inherited = role is not None  # the open role comes from a heading or label
        self._keyword_at = -1  # where the word that opened the role stands
        self._is_time_word = False  # that word is "after", "before" or the like
        self._role_subject: Relation | None = None  # the numbers that the open role is about
        self._last: Relation | None = None  # the last numbers
        self._distance = 0.0  # in words, from the last numbers
        self._is_subject = False  # whether the last numbers can be the subject of the next keyword
        self._role_used = False  # the open role has had its first numbers, and more need a comma or an "and"
        self._negation_reach = 0.0  # how many more words a negation reaches over
        self._negated = self._unsure = False
        self._about_work = False  # it speaks of work to do, so "after #4" is no report
        self._about_self = False  # it speaks of this issue

    def read(self) -> list[Relation]:
        index = 0
        while index < len(self._tokens):
            token = self._tokens[index]
            if token.kind is TokenKind.REF:
                index = self._numbers(index)
                continue
            if token.kind is TokenKind.ASIDE:
                self._aside(token)
            elif token.kind is TokenKind.MARK:
                self._mark(index)
            elif not (token.tags and self._word(index)):
                self._reach -= token.weight
                self._negation_reach -= token.weight
                self._distance += token.weight
            index += 1
        return self._found

    def _open_role(self, role: RefRole | None, reach: float, index: int = -1, *, is_time_word: bool = False) -> None:
        self._role_subject = self._subject() if role in ORDERING else None
        self._role, self._reach, self._keyword_at, self._is_time_word = role, reach, index, is_time_word
        self._firm, self._role_used, self._inherited = True, False, False

    def _next(self, index: int, count: int = 1) -> list[Token]:
        return phrasing.next_tokens(self._tokens, index, count)

    def _subject(self) -> Relation | None:
        return self._last if self._is_subject and self._distance <= FAR else None

    def _numbers(self, start: int) -> int:
        """Record the list of numbers at `start`, and return where it ends."""
        before = self._tokens[max(0, start - 1) : start]
        opens_clause = not self._role_used and start and self._tokens[start - 1].is_mark(",")
        is_open = self._role and self._reach >= 0 and not opens_clause
        end, asides, is_choice = phrasing.number_list(self._tokens, start, self._starts_a_clause if is_open else None)
        targets = refs_in(self._tokens[start:end])
        role = self._role if self._reach >= 0 and self._role_applies(start, end) else None
        is_stalled = self._is_stalled and phrasing.UNFINISHED.at(self._next(end, 4))
        stated = role in ORDERING and self._is_stated(start, end)
        is_passive = any_text(before, "被") and any_has(self._tokens[end : end + 1], "blocks")  # 被 #2 阻塞
        if role is None and (is_stalled or is_passive):
            role = RefRole.WAITS
        elif role is RefRole.WAITS and any_text(before, "follows") and any_text(self._tokens[end : end + 1], "s"):
            role = RefRole.UNRELATED  # "follows #3's approach"
        has_keyword = role in ORDERING and not self._inherited
        subject = self._role_subject.targets if has_keyword and self._role_subject else self._default_subject
        offset, after = self._tokens[start].start, self._next(end, 3)
        firm = self._firm and role in ORDERING
        self._last = Relation(role, targets, offset, subject, firm, self._unsure, is_choice, stated or is_passive)
        self._found.append(self._last)
        self._distance, self._role_used, self._reach, self._last_is_first = 0, True, -1, not start
        self._is_subject = not has_keyword or any_has([each for each in after if not each.is_mark(",")][:1], "relative")
        for aside in asides:
            self._aside(aside)
        self._apply_remark(self._last, self._tokens[end : end + 6])
        return end

    def _starts_a_clause(self, index: int) -> bool:
        """Whether the number before `index` opens a new clause, as #6 does in "needs #4, and #6 depends on this"."""
        after = self._tokens[index : index + 4]
        if after and after[0].kind is TokenKind.ASIDE:
            return phrasing.denies_dependency(after[0].inner)
        if any_has(after[:1], "related_suffix"):
            return True
        if self._is_time_word or not any_has(after[:1], "copula", "modal", "depends_on", "blocks", "requires"):
            return False
        return phrasing.denies_dependency(after) or not (self._inherited or any_has(after, "finished", "first"))

    def _role_applies(self, start: int, end: int) -> bool:
        """Whether the open role is meant for these numbers."""
        if start and self._tokens[start - 1].has("negation") and not self._tokens[start - 1].has("none"):
            return False
        if self._role_used and not self._inherited and self._starts_a_clause(end):
            return False
        if self._role_used or self._role not in ORDERING:
            return True
        if self._inherited:
            return not phrasing.EXCLUDED.within(self._tokens[:start])
        keyword, after = self._tokens[self._keyword_at], self._next(end, 4)
        between = self._tokens[self._keyword_at + 1 : start]
        if phrasing.WILL_FINISH.at(after):
            return True
        if keyword.has("loose", "requires", "after") and phrasing.BACKGROUND.within(between):
            return False
        if not self._is_time_word:
            return True
        is_event = keyword.has("after") and phrasing.EVENT.within(between)
        if self._is_history or is_event or (keyword.text == "following" and not any_has(between, "work", "finished")):
            return False
        if self._about_work or any_mark(between[:1], ":"):
            return True
        in_order = bool(self._last and self._last.role in ORDERING)
        opens = not self._keyword_at or in_order or self._unsure or self._role_subject is not None or self._about_self
        return opens and (any(each.inner for each in self._tokens[end : end + 1]) or phrasing.FUTURE_WORK.at(after))

    def _is_stated(self, start: int, end: int) -> bool:
        """Whether the words declare the role of these numbers, and do not only suggest it."""
        if self._role_used:
            return bool(self._last and self._last.stated)
        gap = sum(token.weight for token in self._tokens[self._keyword_at + 1 : start] if not token.tags)
        if self._inherited or self._keyword_at < 0:
            return self._inherited and (self._firm or gap <= NEAR)
        keyword, after = self._tokens[self._keyword_at], self._next(end, 4)
        if phrasing.WILL_FINISH.at(after) or any_has(after[:3], "first"):
            return True
        if self._is_time_word:
            return (
                not gap
                and not keyword.has("loose")
                and (self._about_work or any_mark(self._tokens[start - 1 : start], ":"))
            )
        return not keyword.has("loose") and gap <= (0 if keyword.has("requires") else NEAR)

    def _apply_remark(self, numbers: Relation, after: Sequence[Token]) -> None:
        """Act on "(related)", "is not a blocker" or "- optional" after the numbers."""
        words = after[0].inner if after and after[0].kind is TokenKind.ASIDE else after
        if any_has(after[:1], "formerly", "copula") and any_has(after[1:3], "lifted"):
            numbers.role = RefRole.UNRELATED
        elif (words is not after or self._inherited) and phrasing.denies_dependency(words):
            if any_has(words[:3], "unsure") and not any_has(words, "negation"):
                numbers.unsure = True
            else:
                numbers.role = RefRole.PARENT if any_has(words[:2], "parent") else RefRole.UNRELATED

    def _aside(self, token: Token) -> None:
        about = self._last if self._last and self._distance <= NEAR else None
        inner = RelationReader(token.inner, subject=self._default_subject)
        if about and (about.role is None or (about.role in ORDERING and not about.firm)):
            inner._last, inner._is_subject = about, True
        elif about and about.role in (*ORDERING, RefRole.CHILD):
            inner._default_subject = about.targets
        self._found += inner.read()

    def _mark(self, index: int) -> None:
        mark, after = self._tokens[index].text, self._next(index + 1)
        if mark in ",&+/":
            self._continue_list()
            if after and after[0].text == "as" and self._role_used:
                self._open_role(None, -1)
            is_free = bool(self._last and self._last.role in (None, RefRole.CHILD))
            goes_on = any_has(after, "relative", "first") or (is_free and any_has(after, "depends_on", "blocks"))
            self._is_subject &= goes_on
        if mark in ",-:":
            self._negation_reach = 0
        is_waiting = self._role in ORDERING and not (self._role_used or self._inherited) and not self._is_time_word
        if is_waiting and mark in ",:" and not self._tokens[index - 1].has(*KEYWORDS, "filler", "following"):
            self._reach = min(self._reach, 2 if mark == "," else 0)

    def _continue_list(self) -> None:
        if self._role_used and self._distance <= FAR:
            self._reach = NEAR - 1

    def _word(self, index: int) -> bool:
        """Act on a word of the vocabulary. False if it is an ordinary word here."""
        token = self._tokens[index]
        is_suffix = token.has("depends_on_suffix", "blocks_suffix", "related_suffix")
        subject = self._subject()
        if is_suffix and subject and not subject.firm and self._distance <= NEAR:
            self._suffix(index, subject)
            return True
        if token.has("negation") or (token.has("formerly") and not subject):
            self._negation_reach = 2.5
            self._negated |= token.has("negation")
            self._about_work |= token.has("modal")
            return True
        if token.has(*KEYWORDS):
            return self._keyword(index)
        if token.has("after", "before", "until") or (token.has("without") and self._negated):
            return self._time_keyword(index)
        if token.has("this", "pronoun"):
            return self._this(index)
        self._unsure |= token.has("unsure")
        if not self._is_time_word or self._role_used:
            is_imperative = index < 2 and token.has(*CHANGING) and not token.text.endswith(("ed", "ing"))
            self._about_work |= is_imperative or token.has("work", "modal")
        if subject and subject.role is None:
            if not self._is_history and self._negation_reach <= 0 and phrasing.GOES_FIRST.at(self._tokens, index):
                self._give(subject, RefRole.WAITS, stated=token.has("modal"))
            elif self._about_self and phrasing.SO_THAT_IT_CAN.at(self._tokens, index):
                self._give(subject, RefRole.BLOCKS, stated=False)
        return self._connective(index)

    def _give(self, numbers: Relation, role: RefRole | None, *, stated: bool) -> None:
        """Give a role to numbers that came before the word for it."""
        numbers.role, numbers.unsure, numbers.stated = role, self._unsure, stated

    def _connective(self, index: int) -> bool:
        """Act on another word that opens, continues or ends a list of numbers."""
        token, after = self._tokens[index], self._tokens[index + 1 : index + 2]
        # In the list entry "Show related products (#5)", "related" is part of a title.
        in_title = self._inherited and any(each.kind is TokenKind.WORD and not each.tags for each in after)
        if token.has("first") and not index and any_ref(self._next(1)):
            self._open_role(None if self._is_history else RefRole.WAITS, 0)
        elif token.has("parent", "children"):
            if not (self._role in ORDERING and self._reach >= 0 and not (self._inherited and index == 0)):
                self._open_role(RefRole.PARENT if token.has("parent") else RefRole.CHILD, 1)
        elif token.has("consult") and not in_title and phrasing.IMPERATIVE.at(self._tokens, index):
            self._open_role(RefRole.UNRELATED, FAR)
        elif token.has("related") and not (in_title and index):
            self._open_role(RefRole.UNRELATED, NEAR)
        elif token.has("and", "or") and token.text != "also":
            self._continue_list()
            self._is_subject &= self._last_is_first and bool(self._last and self._last.role in (None, RefRole.CHILD))
        elif token.has("clause") and not (self._reach > FAR and not self._inherited and not self._role_used):
            if token.text == "then" and self._role_used and any_ref(self._next(index + 1)):
                self._continue_list()
            elif self._role_used or not self._inherited:
                self._open_role(None, -1)
            self._is_subject = self._negated = self._unsure = False
            self._negation_reach = 0
        elif token.has("relative") and self._role_used:
            self._open_role(None, -1)
        elif token.has("except") and self._negation_reach > 0:
            self._negation_reach = 0
        else:
            return token.has("copula", "modal")
        return True

    def _suffix(self, index: int, numbers: Relation) -> None:
        """Act on a keyword that follows its numbers, as in Japanese and Korean."""
        token = self._tokens[index]
        if token.has("related_suffix") or any_has(self._tokens[index + 1 : index + 4], "negation_suffix"):
            numbers.role = RefRole.UNRELATED
        else:
            self._give(numbers, RefRole.WAITS if token.has("depends_on_suffix") else RefRole.BLOCKS, stated=True)
        self._is_subject = False

    def _keyword(self, index: int) -> bool:
        after = self._next(index + 1, 2)
        if after and after[0].is_mark(":") and self._last and self._last.role not in (None, RefRole.CHILD):
            self._is_subject = False  # the line's next field
        token, subject = self._tokens[index], self._subject()
        is_noun = token.has("blockers", "dependencies")
        if self._negation_reach > 0 or phrasing.DENIED.at(after) or phrasing.DROPPED.at(self._tokens, index):
            if subject and not any_ref(after) and (not subject.firm or is_noun):
                subject.role = RefRole.UNRELATED
            self._open_role(RefRole.UNRELATED, FAR)
            return True
        if subject and subject.role is None and not any_ref(after):
            ends = not after or after[0].kind is TokenKind.MARK or after[0].has("first", "this", "before")
            if ends and (is_noun or token.text == "blocking"):
                self._give(subject, RefRole.WAITS, stated=True)
        reach = phrasing.keyword_reach(self._tokens, index, has_subject=bool(self._about_self or subject))
        if self._inherited and not self._role_used and not reach:
            return False
        self._open_role(RefRole.BLOCKS if token.has("blocks") else RefRole.WAITS, reach, index)
        return True

    def _time_keyword(self, index: int) -> bool:
        token = self._tokens[index]
        is_open = self._role in ORDERING and not self._role_used and self._reach >= 0
        if is_open and self._firm and not self._role_subject:
            return False  # "blocked until after #4"
        if token.has("before") and not self._negated:
            self._open_role(RefRole.BLOCKS, NEAR, index, is_time_word=True)
            if any_has(self._next(index + 1), "work") and not any_ref(self._next(index + 1, 2)):
                self._reverse_role()  # "before starting"
        elif token.has("after") and self._negation_reach > 0:
            self._open_role(RefRole.UNRELATED, NEAR)
        else:
            self._open_role(RefRole.WAITS, NEAR, index, is_time_word=True)
            self._about_work |= self._negated and not token.has("after")
        self._negation_reach = 0
        return True

    def _this(self, index: int) -> bool:
        """Act on "this", "it" or another word that can mean the issue being read."""
        token = self._tokens[index]
        is_object = self._role in ORDERING and not self._role_used and not self._inherited and self._reach >= 0
        is_before_number = any_ref(self._next(index + 1)) and not self._role_subject  # "needs this PR #4"
        is_writer = token.text in ("we", "i", "us", "me") and self._role is RefRole.WAITS
        is_named = phrasing.THIS_AS_OBJECT.at(self._tokens, index)
        if is_object and not is_before_number and (self._role_subject or (is_named and not is_writer)):
            self._reverse_role()
        elif is_object and (meant := self._meant_by_pronoun(index)):
            self._give(meant, self._role, stated=False)
            self._open_role(None, -1)
        elif token.has("this"):
            self._is_subject, self._about_self = False, True
            if not self._inherited:
                self._default_subject = ()
            if self._role_used:
                self._open_role(None, -1)
        else:
            self._about_self = self._about_self or not self._last
        return True

    def _meant_by_pronoun(self, index: int) -> Relation | None:
        """The sentence's only number, if a pronoun means it: "this uses what #12 adds, so it must come after it"."""
        if not self._about_self or self._is_history or not phrasing.ENDS_ON_A_PRONOUN.at(self._tokens, index):
            return None
        is_only = len(self._found) == 1 and len(self._found[0].targets) == 1 and self._found[0].role is None
        return self._found[0] if is_only else None

    def _reverse_role(self) -> None:
        """The keyword's object is this issue, so the numbers on its other side take the opposite role."""
        role = RefRole.WAITS if self._role is RefRole.BLOCKS else RefRole.BLOCKS
        numbers = self._role_subject
        is_past = self._is_time_word and self._is_history
        if numbers and not numbers.firm and not is_past:
            self._give(numbers, role, stated=not self._tokens[self._keyword_at].has("loose"))
            numbers.subject = ()
        self._is_subject = False
        self._open_role(None if numbers or is_past else role, FAR, self._keyword_at)
