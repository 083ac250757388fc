"""Taking in what stands on a pull request, and saying whose word keeps it from being merged."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.model.reasons import Awaited, OutOfRepairs, Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.remarks import Discussion, Hearing, Remark, RemarkIntent, RemarkKind, UnsettledRemark
from parallel_issues.model.stages import AwaitingCi, Held, InMergeQueue, Ready
from parallel_issues.model.state import TaskState
from parallel_issues.structs import replace

SHORTEST_QUIET, LONGEST_GATHERING = 5, 60  # seconds
_FOR_A_WORD = (Awaited.IGNORED_REMARK, Awaited.SECOND_WORD, Awaited.SECOND_REVIEW)
_ABOUT_REMARKS = (ProblemKind.COMMENTED, ProblemKind.CHANGES_REQUESTED, ProblemKind.REMARK_IGNORED)


def noted(task: TaskState, pull: Pull, facts: Facts) -> TaskState:
    """In any stage. What is unheard is worked out anew each time, so words that were taken back start nothing."""
    old, discussion = task.hearing, pull.discussion
    if pull.state is not PullState.OPEN:
        return replace(task, hearing=replace(old, unheard=()))
    posted = {remark.marker for remark in discussion.remarks}
    resolved = _resolved(discussion, old.resolved)
    standing = _standing(discussion, resolved)
    new = [
        remark
        for remark in standing
        if remark.key not in old.handled and remark.review not in task.publication.answered_reviews
    ]
    bare = [remark for remark in new if remark.intent is RemarkIntent.NOTHING]
    hearing = replace(
        old,
        replies=tuple(reply for reply in old.replies if reply.marker not in posted),
        handled=old.handled | {remark.key for remark in bare},
        resolved=resolved,
        objectors={who: review for who, review in discussion.objectors.items() if review not in old.overruled},
        hold_labels=tuple(label for label in pull.labels if is_hold_label(label, facts.settings.hold_labels)),
        lacks_approval=pull.needs_review,
        reviewed=old.reviewed or bool(standing or discussion.approvers),
    )
    hearing = replace(hearing, awaiting=_still_awaiting(hearing, discussion, standing, bare))
    hearing = _gathered(hearing, [remark for remark in new if remark not in bare], facts)
    task = _with_strangers(replace(task, hearing=hearing), discussion.strangers)
    if isinstance(task.stage, InMergeQueue) and must_leave_queue(task):
        return to.enter(task, Ready(task.stage.work, facts.now))
    return task


def must_leave_queue(task: TaskState) -> bool:
    """A person who queues it over a remark that the agent has had has made up their mind, so those do not count."""
    return bool(task.hearing.unheard or task.hearing.hold_labels)


def merge_wait(task: TaskState) -> Wait | None:
    """The word or label that keeps its pull request from being merged."""
    hearing = task.hearing
    for awaited, names in [
        (Awaited.END_OF_REMARKS, authors(hearing.unheard)),
        (Awaited.IGNORED_REMARK, authors(each for each in hearing.awaiting if each.ignored)),
        (Awaited.SECOND_WORD, authors(hearing.awaiting)),
        (Awaited.SECOND_REVIEW, tuple(hearing.objectors)),
        (Awaited.NO_HOLD_LABEL, hearing.hold_labels),
    ]:
        if names:
            return Wait(awaited, names)
    return None


def authors(remarks: Iterable[Remark | UnsettledRemark]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(remark.author for remark in remarks))


def awaits_word(task: TaskState) -> bool:
    """Whether reviewers are what the task is shown to wait for, so that `--accept` is meant to overrule them."""
    match task.stage:
        case Held(why=TimedOut(wait)):
            return wait.on in _FOR_A_WORD
        case Held(why=Problem(kind) | OutOfRepairs(Problem(kind))):
            return kind in _ABOUT_REMARKS
        case AwaitingCi() | Ready():
            return bool(task.hearing.awaiting or task.hearing.objectors)
    return False


def accepted(task: TaskState) -> TaskState:
    """What a person has written and the agent has not yet seen is still heard, and a label still stands."""
    hearing = task.hearing
    if isinstance(task.stage, Held) and isinstance(task.stage.why, OutOfRepairs) and awaits_word(task):
        from_bots = {remark.key for remark in hearing.unheard if remark.by_bot}
        unheard = tuple(remark for remark in hearing.unheard if not remark.by_bot)
        hearing = replace(hearing, handled=hearing.handled | from_bots, unheard=unheard)
    elif awaits_word(task):
        overruled = (*hearing.overruled, *hearing.objectors.values())
        hearing = replace(hearing, awaiting=(), objectors={}, overruled=overruled)
    if isinstance(task.stage, Ready):
        task = to.enter(task, replace(task.stage, obstacle=None))
    elif hearing.round and hearing.round.is_untouched:
        hearing = replace(hearing, round=None)  # the agent stopped short of them, and the work goes on as it is
    return replace(task, hearing=hearing)


def retried(task: TaskState) -> TaskState:
    """The agent gets the remarks that it ignored once more."""
    hearing = task.hearing
    ignored = {each.key for each in hearing.awaiting if each.ignored}
    awaiting = tuple(each for each in hearing.awaiting if not each.ignored)
    return replace(task, hearing=replace(hearing, handled=hearing.handled - ignored, awaiting=awaiting))


def _resolved(discussion: Discussion, known: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """A comment does not reopen a resolved thread, so what is written there later is told from what was resolved."""
    found: dict[str, tuple[str, ...]] = {}
    for remark in discussion.remarks:
        if remark.thread and remark.thread.resolved:
            found[remark.thread.id] = (*found.get(remark.thread.id, ()), remark.key)
    return {thread: known.get(thread, keys) for thread, keys in found.items()}


def _standing(discussion: Discussion, resolved: Mapping[str, tuple[str, ...]]) -> list[Remark]:
    closed = {key for keys in resolved.values() for key in keys}
    closed |= {
        remark.key
        for remark in discussion.remarks
        if remark.kind is RemarkKind.CHANGE_REQUEST and _has_approved_since(discussion, remark.key, remark.author)
    }
    return [remark for remark in discussion.remarks if remark.marker is None and remark.key not in closed]


def _has_approved_since(discussion: Discussion, key: str, author: str) -> bool:
    theirs = [remark for remark in discussion.remarks if remark.author == author]
    later = theirs[[remark.key for remark in theirs].index(key) + 1 :]
    return any(remark.kind is RemarkKind.APPROVAL for remark in later)


def _still_awaiting(
    hearing: Hearing, discussion: Discussion, standing: Sequence[Remark], bare: Sequence[Remark]
) -> tuple[UnsettledRemark, ...]:
    keys = {(remark.key, remark.author) for remark in standing}
    left = [each for each in hearing.awaiting if (each.key, each.author) in keys]
    # Thanks that were written before our reply showed are no answer to it.
    have_written = set(authors(bare)) - {remark.author for reply in hearing.replies for remark in reply.to}
    have_resolved = {each.author for each in hearing.awaiting if each.in_thread} - {
        each.author for each in left if each.in_thread
    }

    def is_settled(each: UnsettledRemark) -> bool:
        if each.author in have_written:
            return True
        if each.needs_word:
            return _has_approved_since(discussion, each.key, each.author)
        return each.author in discussion.approvers or each.author in have_resolved

    return tuple(each for each in left if not is_settled(each))


def _gathered(hearing: Hearing, unheard: Sequence[Remark], facts: Facts) -> Hearing:
    """Each new remark puts the agent's start off a little, as more may follow."""
    if {remark.key for remark in unheard} - {remark.key for remark in hearing.unheard}:
        first = hearing.first_unheard_at if hearing.unheard else facts.now
        due_at = min(facts.now + max(facts.settings.ci_settle, SHORTEST_QUIET), first + LONGEST_GATHERING)
        hearing = replace(hearing, first_unheard_at=first, due_at=due_at)
    return replace(hearing, unheard=tuple(unheard))


def _with_strangers(task: TaskState, strangers: tuple[str, ...]) -> TaskState:
    notice = Notice(NoticeKind.STRANGERS_WROTE, strangers)
    if notice in task.notices:
        return task
    others = tuple(each for each in task.notices if each.kind is not notice.kind)
    return replace(task, notices=(*others, notice) if strangers else others)


def is_hold_label(label: str, hold_labels: Collection[str]) -> bool:
    """`DO NOT MERGE`, `status: do_not_merge` and `do-not-merge/hold` are all `do-not-merge`.

    A name of three words or more counts anywhere in a label. A shorter one would not do: see `no-merge-conflicts`.
    """

    def words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text.casefold()) or [text]

    parts = {"".join(words(part)) for part in (label, *re.split("[/:(]| - ", label))}
    phrase = f" {' '.join(words(label))} "
    return any(
        "".join(name) in parts or (len(name) >= 3 and f" {' '.join(name)} " in phrase)
        for name in map(words, hold_labels)
    )
