"""Who has the next word on a pull request, step by step."""

import pytest

from parallel_issues.config.settings import MergeMode, Settings
from parallel_issues.lifecycle import effects, events
from parallel_issues.lifecycle.events import Facts
from parallel_issues.lifecycle.hearing import merge_wait
from parallel_issues.lifecycle.machine import pending_effect, step
from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model import stages
from parallel_issues.model.diff import GuardRule, Objection
from parallel_issues.model.forge import Pull, PullState
from parallel_issues.model.job import AgentResult, Ending, GateResult, Outcome, Role
from parallel_issues.model.reasons import Awaited, Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.remarks import Discussion, Remark, RemarkAnswer, RemarkKind, ReviewThread
from parallel_issues.model.stages import Step, Work
from parallel_issues.model.state import Member, Permissions, Publication, TaskState
from parallel_issues.reading.remarks import intent_of
from parallel_issues.structs import replace

WORK = Work("base", "head", "tree", ("a.py",))
CHANGED = Work("base", "head 2", "tree 2", ("a.py",))
THREAD = ReviewThread("1", "a.py", 3)


class Story:
    """A ready task, and its pull request."""

    def __init__(self, **settings):
        self.facts = Facts(Settings(**{"merge": MergeMode.AUTO, "repairs": 0} | settings), now=100)
        self.remarks, self.labels = [], ()
        crew, known = (Member("builder", Role.BUILD, "mine"),), Publication("head", pr=7)
        self.task = TaskState("1", 1, stage=stages.Ready(WORK, 0), crew=crew, publication=known, summary="Adds hats")

    def send(self, event):
        self.task, _ = step(self.task, event, self.facts)

    @property
    def discussion(self):
        stated = (RemarkKind.APPROVAL, RemarkKind.CHANGE_REQUEST)
        last = {remark.author: remark for remark in self.remarks if remark.kind in stated}
        approvers = tuple(who for who, remark in last.items() if remark.kind is RemarkKind.APPROVAL)
        objectors = {who: remark.review for who, remark in last.items() if who not in approvers}
        return Discussion(tuple(self.remarks), (), approvers, objectors)

    @property
    def pull(self):
        return Pull(7, "", PullState.OPEN, "head", "main", labels=self.labels, discussion=self.discussion)

    def poll(self):
        self.send(events.PullChanged(self.pull, "main"))

    def says(self, author, text, kind=RemarkKind.COMMENT, thread=None):
        key = str(len(self.remarks))
        review = None if kind is RemarkKind.COMMENT and not thread else key
        self.remarks.append(Remark(key, author, kind, text, intent_of(text), "[bot]" in author, review, thread))
        self.poll()

    def resolve(self):
        self.remarks = [
            replace(each, thread=each.thread and replace(each.thread, resolved=True)) for each in self.remarks
        ]
        self.poll()

    def agent(self, *reply, work=WORK, summary="", gates=()):
        self.send(events.RemarksDue(self.discussion))
        self.send(events.MayStart(f"job-{len(self.task.history)}", "base", None))
        answers = tuple(RemarkAnswer(each) if isinstance(each, str) else each for each in reply)
        result = AgentResult(summary, reply=answers)
        self.send(events.JobEnded(Outcome(Ending.DONE, head=work.head, result=result, gates=gates), work))

    def round(self, *reply, **how):
        """Up to the point where the task is green again. Gives the replies."""
        self.agent(*reply, **how)
        self.send(events.OverlapChecked(None, 1))
        self.send(events.Published(7))
        replies = self.task.hearing.replies
        self.send(events.RepliesPosted())
        self.task = replace(self.task, stage=stages.Ready(self.task.work, 0))
        self.poll()
        return replies

    @property
    def waits(self):
        wait = merge_wait(self.task)
        return wait and (wait.on, *wait.names)


@pytest.fixture
def story():
    return Story()


def test_thanks_start_nothing_and_words_that_are_taken_back_neither(story):
    story.says("ann", "Thanks!")
    story.says("ann", "Rename it.", RemarkKind.CHANGE_REQUEST)
    story.says("ann", "", RemarkKind.APPROVAL)
    story.says("bob", "Why?", thread=THREAD)
    story.resolve()
    story.says("bob", "Why?")
    story.remarks.pop()
    story.poll()

    assert story.waits is None


def test_each_remark_puts_the_start_off_but_not_for_ever(story):
    due = []
    for now in (100, 105, 155):
        story.facts = replace(story.facts, now=now)
        story.says("ann", "And another thing.")
        due.append(story.task.hearing.due_at)

    assert due == [110, 115, 160]


@pytest.mark.parametrize("word", ["approves", "resolves", "thanks", "accept"])
def test_an_answer_waits_for_the_one_who_asked(story, word):
    story.says("ann", "Why?", thread=THREAD)
    (reply,) = story.round("Because.", summary="I answered.")
    story.says("bob", "LGTM", RemarkKind.APPROVAL)
    assert (reply.text, reply.thread, story.task.summary) == ("Because.", THREAD, "Adds hats")
    assert (story.waits, waits_for(story.task, story.facts.settings)) == ((Awaited.SECOND_WORD, "ann"), "review")

    {
        "approves": lambda: story.says("ann", "", RemarkKind.APPROVAL),
        "resolves": story.resolve,
        "thanks": lambda: story.says("ann", "Thanks"),
        "accept": lambda: story.send(events.AcceptAsked(WORK)),
    }[word]()

    assert story.waits is None


def test_thanks_that_came_before_the_reply_do_not_answer_it(story):
    story.says("ann", "Why?")
    story.agent("Because.")
    story.says("ann", "Thanks")

    assert story.waits == (Awaited.SECOND_WORD, "ann")


def test_what_is_written_in_a_resolved_thread_is_heard(story):
    story.says("ann", "Why?", thread=THREAD)
    story.resolve()
    story.says("ann", "This is still wrong.", thread=replace(THREAD, resolved=True))

    assert [remark.text for remark in story.task.hearing.unheard] == ["This is still wrong."]


@pytest.mark.parametrize(
    ("text", "reply", "work", "waits"),
    [
        ("Fix the typo before merging.", ["It is no typo."], WORK, None),
        ("Fix the typo before merging.", [], CHANGED, None),
        ("Fix the typo before merging.", [], WORK, Awaited.IGNORED_REMARK),
        ("Fix the typo before merging.", [], replace(WORK, head="an empty commit"), Awaited.IGNORED_REMARK),
        ("Please wait for the release.", ["I will."], WORK, Awaited.SECOND_WORD),
        ("Please wait.", ["I will."], CHANGED, Awaited.SECOND_WORD),
        ("Don't merge with this typo.", ["Fixed."], CHANGED, None),
    ],
)
def test_a_standing_approval_needs_no_second_word_unless_ignored_or_asked_to_wait(story, text, reply, work, waits):
    story.says("ann", text, RemarkKind.APPROVAL)
    story.round(*reply, work=work)
    assert story.waits == (waits and (waits, "ann"))

    story.says("ann", "", RemarkKind.APPROVAL)
    assert story.waits is None


def test_a_summary_is_shown_in_place_of_a_missing_reply_and_settles_nothing(story):
    story.says("ann", "Why?", RemarkKind.APPROVAL)

    assert [reply.text for reply in story.round(summary="Because.")] == ["Because."]
    assert (story.waits, story.task.summary) == ((Awaited.IGNORED_REMARK, "ann"), "Adds hats")


def test_an_ignored_remark_holds_work_that_would_pass_for_ready_and_comes_back_with_a_retry():
    story = Story(merge=MergeMode.NEVER)
    story.says("ann", "Why?")
    story.round()
    story.send(events.PullPolled(story.pull, 100, 0, events.ExpectedCi()))
    assert story.task.stage.why == Problem(ProblemKind.REMARK_IGNORED, ("ann",))

    story.send(events.RetryAsked(WORK))
    story.poll()

    assert [remark.text for remark in story.task.hearing.unheard] == ["Why?"]


def test_a_change_for_one_person_does_not_end_the_wait_for_another(story):
    story.says("ann", "Rename it.", RemarkKind.CHANGE_REQUEST)
    story.says("bob", "Use a set.", thread=THREAD)
    story.agent(RemarkAnswer("Done.", 1, True), RemarkAnswer("Order matters.", 2, False), work=CHANGED)
    assert not story.task.hearing.replies  # nothing is pushed yet

    story.send(events.OverlapChecked(None, 1))
    story.send(events.Published(7))

    hearing = story.task.hearing
    assert [(reply.text, reply.thread) for reply in hearing.replies] == [("Done.", None), ("Order matters.", THREAD)]
    assert (story.waits, hearing.to_ask) == ((Awaited.SECOND_WORD, "bob"), ("ann",))


def test_one_answer_to_several_threads_is_posted_once(story):
    other = ReviewThread("2", "b.py")
    story.says("ann", "Two things.", RemarkKind.REVIEW)
    story.says("ann", "Why?", thread=THREAD)
    story.says("ann", "And here?", thread=other)

    replies = story.round("Because.")

    assert [(each.text, each.thread, each.answered_in) for each in replies] == [
        ("Because.", THREAD, None),
        ("", other, THREAD),
    ]
    assert len({reply.marker for reply in replies}) == 2


def test_a_claim_is_dropped_with_the_change_that_a_repair_takes_back():
    story = Story(repairs=1, check_base=False)
    story.says("ann", "Rename it.")
    story.agent("Renamed.", work=CHANGED, gates=(GateResult("check", passed=False),))

    assert story.round(work=replace(WORK, head="head 3")) == ()
    assert story.waits == (Awaited.IGNORED_REMARK, "ann")


def test_an_answer_alone_keeps_what_was_allowed_but_not_the_consent_to_merge(story):
    story.task = replace(story.task, permissions=Permissions(merge=True, ci_waived=True))
    story.says("ann", "Why?")
    story.agent("Because.")

    assert (story.task.stage, story.task.permissions) == (stages.Publishing(WORK), Permissions(ci_waived=True))


def test_only_rounds_with_bots_use_repairs():
    story = Story(repairs=1)
    for author in ("ann", "ann", "rabbit[bot]"):
        story.says(author, "Critical: a leak.", RemarkKind.APPROVAL)
        story.round("It is none.")
    assert (story.waits, story.task.tries.repairs) == (None, 1)

    story.says("rabbit[bot]", "It is one.")
    story.send(events.RemarksDue(story.discussion))
    assert (story.task.phase, waits_for(story.task, story.facts.settings)) == ("held", "review")

    story.send(events.AcceptAsked(WORK))
    story.poll()
    assert story.waits is None


def test_accept_overrules_a_request_for_changes_only_where_that_is_what_held_the_task(story):
    story.says("ann", "Use a set.", RemarkKind.CHANGE_REQUEST)
    story.round("Order matters.")
    for awaited, still in [(Awaited.FIRST_CHECK, (Awaited.SECOND_WORD, "ann")), (Awaited.SECOND_WORD, None)]:
        story.task = replace(story.task, stage=stages.Held(WORK, Step.DELIVER, TimedOut(Wait(awaited))))
        story.send(events.AcceptAsked(WORK))
        story.poll()
        assert story.waits == still


@pytest.mark.parametrize(("kind", "phase"), [(ProblemKind.AGENT_BLOCKED, "queued"), (ProblemKind.CTRL_C, "held")])
def test_a_persons_remark_takes_up_a_held_task(story, kind, phase):
    story.task = replace(story.task, stage=stages.Held(WORK, Step.BUILD, Problem(kind)))
    story.says("ann", "Use the other API.")
    story.send(events.RemarksDue(story.discussion))

    assert story.task.phase == phase


def test_a_request_that_an_earlier_release_answered_is_not_heard_again(story):
    story.task = replace(story.task, publication=replace(story.task.publication, answered_reviews=("0",)))
    story.says("ann", "Rename it.", RemarkKind.CHANGE_REQUEST)

    assert story.waits == (Awaited.SECOND_REVIEW, "ann")


@pytest.mark.parametrize(
    ("label", "holds"),
    [
        *((label, True) for label in ("do-not-merge", "DO NOT MERGE", "🚫 Don't merge", "status: do_not_merge")),
        *((label, True) for label in ("do-not-merge/hold", "DNM", "S-do-not-merge", "Do not merge yet")),
        *((label, False) for label in ("merge", "dnmx", "🚀", "no-merge-conflicts")),
    ],
)
def test_a_hold_label_takes_it_out_of_the_merge_queue(story, label, holds):
    known = replace(story.task.publication, enqueued=True)
    story.task, story.labels = replace(story.task, stage=stages.InMergeQueue(WORK, 7, 0), publication=known), (label,)
    story.poll()

    expected = ((Awaited.NO_HOLD_LABEL, label), effects.Dequeue(7)) if holds else (None, None)
    assert (story.waits, pending_effect(story.task)) == expected


def test_no_reply_speaks_of_a_change_that_a_worker_has_kept_back():
    story = Story(repairs=1)
    story.says("ann", "Use the other key.")
    story.send(events.RemarksDue(story.discussion))
    story.send(events.MayStart("job-1", "base", None))
    result, secret = AgentResult(reply=(RemarkAnswer("I changed it."),)), Objection(GuardRule.SECRET, "a.py")

    story.send(events.JobEnded(Outcome(Ending.DONE, result=result, withheld=(secret,)), replace(WORK, head="sent")))

    assert (story.task.hearing.replies, story.task.hearing.round.answers) == ((), ())
