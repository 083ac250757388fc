"""A round of review: remarks go to the builder, and what it does about each decides who speaks next."""

from collections.abc import Sequence

from parallel_issues.lifecycle import transitions as to
from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.hearing import authors
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.model.reasons import OutOfRepairs, Problem, ProblemKind, kind_of
from parallel_issues.model.remarks import (
    Discussion,
    Remark,
    RemarkAnswer,
    RemarkIntent,
    RemarkKind,
    Reply,
    ReviewRound,
    ReviewThread,
    UnsettledRemark,
)
from parallel_issues.model.stages import (
    AwaitingAgent,
    AwaitingCi,
    Held,
    OverlapCheck,
    Publishing,
    Ready,
    Verifying,
    Work,
)
from parallel_issues.model.state import Attempt, Brief, Cause, TaskState
from parallel_issues.structs import replace

MOST_TEXT = 200_000  # characters in one round; the rest makes another
MOST_EARLIER = 20
# Holds that a remark does not lift, as the agent was stopped on purpose or its work has nowhere to go.
STAYS_HELD = {
    ProblemKind.CTRL_C,
    ProblemKind.OPENED,
    ProblemKind.PULL_CLOSED,
    ProblemKind.RETARGETED,
    ProblemKind.DIVERGED,
    ProblemKind.CHANGES_UNDONE,
    ProblemKind.NOTHING_LEFT,
}


def is_called_for(task: TaskState) -> bool:
    """Whether a round begins once the remarks are due. Only a person's remark takes up a held task."""
    stage, unheard = task.stage, task.hearing.unheard
    if not isinstance(stage, Held):
        return isinstance(stage, AwaitingCi | Ready) and bool(unheard)
    stays_held = task.job or not task.changed_files or kind_of(stage.why) in STAYS_HELD
    return not stays_held and any(not remark.by_bot for remark in unheard)


def begin(task: TaskState, work: Work, discussion: Discussion, facts: Facts) -> TaskState:
    hearing = task.hearing
    fresh = _within_limit(sorted(hearing.unheard, key=lambda remark: remark.by_bot))
    asks_for_changes = any(remark.kind is RemarkKind.CHANGE_REQUEST for remark in fresh)
    why = Problem(ProblemKind.CHANGES_REQUESTED if asks_for_changes else ProblemKind.COMMENTED, authors(fresh))
    if all(remark.by_bot for remark in fresh):
        if not to.can_repair(task, facts):
            return to.hold(task, OutOfRepairs(why, task.tries.repairs))
        task = replace(task, tries=replace(task.tries, repairs=task.tries.repairs + 1))

    # Those who write again have had their next word. What the agent ignored of theirs comes back with it.
    ended = [each for each in hearing.awaiting if each.author in why.names]
    keys = {each.key for each in ended if each.ignored} | {remark.key for remark in fresh}
    last = hearing.round or ReviewRound((), work.head, work.tree)  # one that was cut short by a hold goes on
    remarks = (*last.remarks, *(remark for remark in discussion.remarks if remark.key in keys))
    hearing = replace(
        hearing,
        round=ReviewRound(remarks, last.head, last.tree, _earlier(discussion, remarks, hearing.handled)),
        unheard=tuple(remark for remark in hearing.unheard if remark.key not in keys),
        handled=hearing.handled | keys,
        awaiting=tuple(each for each in hearing.awaiting if each not in ended),
    )
    task = replace(task, hearing=hearing, brief=_brief(task, why))
    if isinstance(task.stage, Held):
        return to.requeue(task, work, facts, needs_agent=True)
    return to.enter(task, AwaitingAgent(work, goes_first=True, why=why))


def built(before: TaskState, task: TaskState, job: Attempt, outcome: Outcome) -> TaskState:
    """`task` is what the end of a build makes of `before` outside a round."""
    current, work, result = before.hearing.round, task.work, outcome.result
    if current is None or work is None:
        return task
    is_same = _is_same(current, work)
    if outcome.withheld:  # its answers speak of changes that stayed on its worker
        result = replace(result, reply=())
    # A rerun or a repair changes the code for reasons of its own.
    changed = not is_same and (current.changed or (job.cause is Cause.REVIEW and work.head != job.start))
    was_undone = current.changed and is_same
    current = replace(current, changed=changed, answers=result.reply or (() if was_undone else current.answers))
    task = replace(task, summary=before.summary, hearing=replace(task.hearing, round=current))
    is_finished = outcome.ending is Ending.DONE or (outcome.ending is Ending.BLOCKED and current.answers)
    if outcome.withheld or not (is_same and is_finished):
        return task

    task = conclude(task, work, result.summary if result.summary != before.summary else "")
    is_as_published = job.cause is Cause.REVIEW and to.goes_first(task) and work.head == before.publication.pushed
    if is_as_published and isinstance(task.stage, Verifying | OverlapCheck):
        # It has passed every gate, and keeps what was allowed for it.
        task = replace(task, permissions=before.permissions, findings=before.findings)
        return to.enter(to.without_approval(task), Publishing(work))
    return task


def conclude(task: TaskState, work: Work, summary: str = "") -> TaskState:
    """Once `work` is pushed, or is what the round began with. Only then may the agent's replies be posted.

    An agent may have answered in its `summary`. People are shown that, but it does not count as an answer.
    """
    hearing, current = task.hearing, task.hearing.round
    if current is None:
        return task
    awaiting, ignored = [], set()
    for number, remark in enumerate(current.remarks, 1):
        answer = _answer_to(current, number)
        says_changed = answer.changed if answer else None
        changed = not _is_same(current, work) and (current.changed if says_changed is None else says_changed)
        if not (changed or answer):
            ignored.add(remark)
        # A change that was made for somebody else does not end one person's wish to wait.
        still_waits = remark.intent is RemarkIntent.ONLY_WAIT or (
            remark.intent is RemarkIntent.WAIT and not says_changed and len(authors(current.remarks)) > 1
        )
        if not remark.by_bot and (still_waits or not changed):
            needs_word = remark in ignored or remark.intent is not RemarkIntent.OTHER
            awaiting.append(
                UnsettledRemark(remark.key, remark.author, bool(remark.thread), needs_word, remark in ignored)
            )
    if summary and not current.answers:
        people = tuple(remark for remark in current.remarks if not remark.by_bot)
        current = replace(current, remarks=people, answers=(RemarkAnswer(summary),) if people else ())
    dealt_with = authors(remark for remark in current.remarks if remark not in ignored)
    hearing = replace(
        hearing,
        round=None,
        replies=(*hearing.replies, *_replies(current, f"reply:{task.builds[-1].id}")),
        to_ask=(*hearing.to_ask, *(who for who in dealt_with if who in hearing.objectors)),
        awaiting=(*hearing.awaiting, *awaiting),
        handled=hearing.handled - {remark.key for remark in ignored if remark.by_bot},
    )
    return replace(task, hearing=hearing)


def abandon(task: TaskState) -> TaskState:
    """The agent's unpushed work is dropped, so its answers no longer hold, and the remarks are heard anew."""
    hearing = task.hearing
    keys = {remark.key for remark in hearing.round.remarks} if hearing.round else set()
    return replace(task, hearing=replace(hearing, round=None, handled=hearing.handled - keys))


def _is_same(current: ReviewRound, work: Work) -> bool:
    return work.head == current.head or work.tree == current.tree


def _brief(task: TaskState, why: Problem) -> Brief:
    """A held task's agent still needs what it was to be told."""
    if not isinstance(task.stage, Held) or task.brief.why is None:
        return Brief(Cause.REVIEW, why)
    return task.brief if task.brief.patch else replace(task.brief, cause=Cause.REVIEW)


def _within_limit(remarks: Sequence[Remark]) -> list[Remark]:
    taken, size = [], 0
    for remark in remarks:
        if size < MOST_TEXT:
            taken.append(remark)
        size += len(remark.text) + len(remark.thread.hunk if remark.thread else "")
    return taken


def _place(remark: Remark) -> str | None:
    return remark.thread.id if remark.thread else None


def _earlier(discussion: Discussion, remarks: Sequence[Remark], handled: frozenset[str]) -> tuple[Remark, ...]:
    places, keys = set(map(_place, remarks)), {remark.key for remark in remarks}
    return tuple(
        remark
        for remark in discussion.remarks
        if _place(remark) in places and remark.text and (remark.marker or remark.key in handled - keys)
    )[-MOST_EARLIER:]


def _is_general(current: ReviewRound, answer: RemarkAnswer) -> bool:
    return not 1 <= (answer.remark or 0) <= len(current.remarks)


def _answer_to(current: ReviewRound, number: int) -> RemarkAnswer | None:
    """Its own, or else one to all. A review's opening words are answered along with its line comments."""
    remark = current.remarks[number - 1]
    found = [answer for answer in current.answers if answer.remark == number]
    found += [answer for answer in current.answers if _is_general(current, answer)]
    if remark.review and not remark.thread:
        same_review = {index for index, other in enumerate(current.remarks, 1) if other.review == remark.review}
        found += [RemarkAnswer(answer.text) for answer in current.answers if answer.remark in same_review]
    return found[0] if found else None


def _replies(current: ReviewRound, marker: str) -> list[Reply]:
    """An answer to all is posted once, and the other threads are told where."""
    replies = []
    for answer in current.answers:
        if answer.remark and not _is_general(current, answer):
            remark = current.remarks[answer.remark - 1]
            replies.append(Reply("", answer.text, (remark,), remark.thread))
    if general := "\n\n".join(answer.text for answer in current.answers if _is_general(current, answer)):
        answered = {answer.remark for answer in current.answers}
        rest = tuple(remark for number, remark in enumerate(current.remarks, 1) if number not in answered)
        answer_thread = _thread_for_answer(rest)
        replies.append(Reply("", general, rest or current.remarks, answer_thread))
        for thread in {_place(remark): remark.thread for remark in rest if remark.thread}.values():
            if not (answer_thread and answer_thread.id == thread.id):
                theirs = tuple(remark for remark in rest if _place(remark) == thread.id)
                replies.append(Reply("", "", theirs, thread, answered_in=answer_thread))
    return [replace(reply, marker=f"{marker}:{index}") for index, reply in enumerate(replies, 1)]


def _thread_for_answer(remarks: Sequence[Remark]) -> ReviewThread | None:
    """The first thread, unless something was said in the conversation that is more than a review's opening words."""
    in_threads = [remark for remark in remarks if remark.thread]
    reviewers = authors(in_threads)
    if in_threads and all(remark.thread or (remark.review and remark.author in reviewers) for remark in remarks):
        return in_threads[0].thread
    return None
