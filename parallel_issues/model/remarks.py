"""What people say on a pull request, and how far its task has come in answering them."""

from collections.abc import Mapping
from enum import StrEnum

from parallel_issues.structs import Struct, field


class RemarkKind(StrEnum):
    COMMENT = "comment"  # in the pull request's conversation
    LINE_COMMENT = "line-comment"
    REVIEW = "review"  # one that neither approves nor asks for changes
    APPROVAL = "approval"
    CHANGE_REQUEST = "change-request"


class RemarkIntent(StrEnum):
    """What a remark's words ask for."""

    NOTHING = "nothing"  # bare approval or thanks
    ONLY_WAIT = "only-wait"  # not to merge yet, and no more than that
    WAIT = "wait"  # not to merge yet, among other things
    OTHER = "other"


class ReviewThread(Struct, frozen=True):
    """The comments on one place in the diff."""

    id: str  # of its first comment
    path: str
    line: int | None = None
    hunk: str = ""
    outdated: bool = False
    resolved: bool = False


class Remark(Struct, frozen=True):
    key: str  # changes when the text is edited
    author: str
    kind: RemarkKind
    text: str  # only what the forge shows
    intent: RemarkIntent = RemarkIntent.OTHER
    by_bot: bool = False
    review: str | None = None  # the id of the review that it is, or is part of
    thread: ReviewThread | None = None
    marker: str | None = None  # set only on our own posts


class Discussion(Struct, frozen=True):
    """All that stands on a pull request. Pending, dismissed and hidden words are left out."""

    remarks: tuple[Remark, ...] = ()  # by people with write access, by trusted bots and by us, the oldest first
    strangers: tuple[str, ...] = ()  # the others who wrote something
    approvers: tuple[str, ...] = ()
    objectors: Mapping[str, str] = field(default_factory=dict)  # by person: the id of their request for changes


class RemarkAnswer(Struct, frozen=True):
    """What an agent says to one remark, or with no `remark` to all of them."""

    text: str
    remark: int | None = None  # its number in the prompt
    changed: bool | None = None  # whether the agent did as that remark asks, if it says so


class ReviewRound(Struct, frozen=True):
    """Remarks that the builder has been given. The round lasts until its change is pushed, or it has made none."""

    remarks: tuple[Remark, ...]
    head: str  # of the work when it began
    tree: str
    earlier: tuple[Remark, ...] = ()  # what went before them, for context
    changed: bool = False
    answers: tuple[RemarkAnswer, ...] = ()

    @property
    def is_untouched(self) -> bool:
        """The agent has neither changed anything for it nor answered."""
        return not (self.changed or self.answers)


class Reply(Struct, frozen=True):
    marker: str
    text: str  # the agent's; empty where it only points to an answer elsewhere
    to: tuple[Remark, ...]
    thread: ReviewThread | None = None  # or else it goes into the conversation
    answered_in: ReviewThread | None = None  # where one without text points to; None for the conversation


class UnsettledRemark(Struct, frozen=True):
    """A remark that the agent did not act on, so that its author has the next word."""

    key: str
    author: str
    in_thread: bool
    needs_word: bool = False  # an earlier approval does not settle it
    ignored: bool = False  # the agent did not answer it either


class Hearing(Struct, frozen=True):
    """A task's side of the discussion on its pull request."""

    unheard: tuple[Remark, ...] = ()  # still to go to the agent
    due_at: float = 0  # when they go, unless more is said
    first_unheard_at: float = 0
    round: ReviewRound | None = None
    replies: tuple[Reply, ...] = ()  # still to be posted
    to_ask: tuple[str, ...] = ()  # still to be asked for another review
    awaiting: tuple[UnsettledRemark, ...] = ()
    handled: frozenset[str] = frozenset()  # the keys of remarks that start no further round
    resolved: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by thread: its remarks when it was resolved
    objectors: Mapping[str, str] = field(default_factory=dict)  # as in `Discussion`, less those overruled
    overruled: tuple[str, ...] = ()  # requests for changes, by `--accept`
    hold_labels: tuple[str, ...] = ()  # that are on the pull request
    lacks_approval: bool = False  # that a rule of the forge asks for
    reviewed: bool = False  # somebody has read its commits, so they are not rewritten without need
