"""People, a bot and a stranger who write on pull requests, and what became of each remark as the ports saw it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from parallel_issues.model.remarks import Discussion, Remark, RemarkAnswer, RemarkIntent, RemarkKind, ReviewThread
from parallel_issues.structs import replace

PEOPLE, BOT = ("ann", "bob"), "rabbit[bot]"
# A forge hands over no stranger's words, which tests/forges shows. Their name must not reach an agent either.
STRANGERS_WORD = "mallory"
_IN_PROMPT = re.compile(r"^## Remark (\d+): .*?(<said \d+>)", re.MULTILINE | re.DOTALL)
_CLAIM = re.compile(r"Changed in (job-\d+)")


@dataclass
class Talk:
    """On one pull request."""

    remarks: list = field(default_factory=list)
    opinions: dict = field(default_factory=dict)  # by person: their latest approval or request for changes
    labels: list = field(default_factory=list)
    resolved: set = field(default_factory=set)
    has_stranger: bool = False
    has_reached_agent: bool = False
    shown: Discussion | None = None  # what polls show, which an edit may leave as it is


class Reviewers:
    def __init__(self, world, forge):
        self.world, self.random, self.forge = world, world.random, forge
        self.talks = defaultdict(Talk)
        self.changed_for = set()  # the texts of remarks that a job had before it when it changed the code
        self.answered = set()
        self.given = set()
        self.claims = {}  # the jobs that say that they changed something

    def on(self, number):
        return self.talks[number]

    def discussion(self, number):
        talk = self.on(number)
        if talk.shown is None:
            remarks = [
                replace(each, thread=replace(each.thread, resolved=True))
                if each.thread and each.thread.id in talk.resolved
                else each
                for each in talk.remarks
            ]
            stands = {kind: {} for kind in (RemarkKind.APPROVAL, RemarkKind.CHANGE_REQUEST)}
            for person, review in talk.opinions.items():
                stands[review.kind][person] = review.review
            approvers, objectors = stands.values()
            talk.shown = Discussion(tuple(remarks), (STRANGERS_WORD,) * talk.has_stranger, tuple(approvers), objectors)
        return talk.shown

    def act_on(self, pull):
        talk, person = self.on(pull.number), self.random.choice(PEOPLE)
        if self.world.is_calm or self.random.random() < 0.01:
            talk.labels.clear()
            for author in PEOPLE if self.world.is_calm else [person]:
                theirs = [remark for remark in talk.remarks if remark.author == author]
                if theirs and (theirs[-1] is not talk.opinions.get(author) or theirs[-1].text):
                    self._write(pull, author, RemarkKind.APPROVAL, RemarkIntent.NOTHING)
        if not self.world.happens("reviewers", 0.05):
            return
        action = self.random.choice(["write"] * 5 + ["bot", "thank", "wait", "resolve", "edit", "label", "stranger"])
        others = [remark for remark in talk.remarks if not remark.marker]
        if action in ("write", "bot"):
            self._write(pull, BOT if action == "bot" else person, self.random.choice(list(RemarkKind)))
        elif action in ("thank", "wait"):
            intent = RemarkIntent.NOTHING if action == "thank" else RemarkIntent.ONLY_WAIT
            self._write(pull, person, RemarkKind.COMMENT, intent)
        elif action == "edit" and others and others[-1].kind is RemarkKind.COMMENT:
            talk.remarks[talk.remarks.index(others[-1])] = self._remark(others[-1].author, RemarkKind.COMMENT)
            self.world.say(f"{others[-1].key} is edited, and no poll shows it")
        else:
            talk.resolved |= {remark.thread.id for remark in others if remark.thread and action == "resolve"}
            talk.labels += ["Do Not Merge"] * (action == "label")
            talk.has_stranger |= action == "stranger"
            talk.shown = None
            self.world.say(f"a reviewer acts on {pull.number}: {action}")

    def write(self, pull, kind, asks=False):
        self._write(pull, PEOPLE[0], kind, RemarkIntent.OTHER if asks else RemarkIntent.NOTHING)

    def answer(self, job, head):
        """What the job's agent says to the remarks in its prompt, if anything."""
        given = dict(_IN_PROMPT.findall(job.prompt))
        if not given:
            return ()
        self.on(self.forge.find_latest(job.branch)).has_reached_agent = True
        self.given |= {*given.values()}
        text = "No."
        if head != job.start:
            self.changed_for |= {*given.values()}
            self.claims[f"job-{len(self.claims)}"] = job
            text = f"Changed in job-{len(self.claims) - 1}"
        if self.world.happens("agent", 0.15):
            return ()
        self.answered |= {*given.values()}
        if self.random.random() < 0.5:
            return (RemarkAnswer(text),)
        return tuple(RemarkAnswer(text, int(number)) for number in given)

    def replied(self, pull, marker, thread, body):
        """Like GitHub's, it posts nothing where the marker already is. So the same words must not get a second one."""
        talk, git = self.on(pull.number), self.forge.git
        if any(remark.marker == marker for remark in talk.remarks):
            return True
        if thread and self.world.happens("network", 0.1):
            return False
        if claim := _CLAIM.search(body):
            job = self.claims[claim[1]]
            is_there = any(line == job.id for _, line in git.lines(self.forge.head(pull)))
            assert is_there or self._was_redone(job), f"a reply claims a change that is not pushed: {job.id}"
            same = [each for each in talk.remarks if each.marker and (each.text, each.review) == (body, thread)]
            assert not same, f"effect twice: the reply of {job.id}"
        talk.remarks.append(Remark(marker, "us", RemarkKind.COMMENT, body, review=thread, marker=marker))
        talk.shown = None
        return True

    def in_the_way(self, pull, is_accepted):
        """What should keep the tool from merging, if anything."""
        talk = self.on(pull.number)
        if talk.labels:
            return "a label"
        for index, remark in enumerate(talk.remarks):
            later = [each for each in talk.remarks[index + 1 :] if each.author == remark.author]
            is_outdone = remark.kind is RemarkKind.CHANGE_REQUEST and any(e.kind is RemarkKind.APPROVAL for e in later)
            is_resolved = remark.thread and remark.thread.id in talk.resolved
            if remark.marker or remark.intent is RemarkIntent.NOTHING or is_outdone or is_resolved:
                continue
            if remark.text not in self.given and not is_accepted:
                return f"{remark.key} is unheard"
            has_spoken = later or any(
                each.kind is RemarkKind.APPROVAL or (each.thread and each.thread.id in talk.resolved)
                for each in talk.remarks[: index + 1]
                if each.author == remark.author
            )
            is_dealt_with = remark.text in (self.changed_for | self.answered if remark.by_bot else self.changed_for)
            if not (is_dealt_with or is_accepted or (has_spoken and not remark.by_bot)):
                return f"{remark.key} has had no second word"
        objectors = [who for who, review in talk.opinions.items() if review.kind is RemarkKind.CHANGE_REQUEST]
        return objectors and not is_accepted and f"{objectors} asked for changes"

    def _was_redone(self, job):
        """A later job of the task started over, or had the change taken out for a conflict."""
        jobs = [started.job for started in self.forge.promises.history.runner.jobs.values()]
        later = [other for other in jobs[jobs.index(job) + 1 :] if other.branch == job.branch]
        return any("not in this worktree" in other.prompt for other in later)

    def _remark(self, author, kind, intent=RemarkIntent.OTHER):
        number = len(self.world.lines)
        text = "" if intent is RemarkIntent.NOTHING else f"<said {number}>"
        thread = ReviewThread(str(number), "a.py", 1) if kind is RemarkKind.LINE_COMMENT else None
        review = None if kind is RemarkKind.COMMENT else str(number)
        return Remark(f"remark {number}", author, kind, text, intent, author == BOT, review, thread)

    def _write(self, pull, author, kind, intent=RemarkIntent.OTHER):
        talk, remark = self.on(pull.number), self._remark(author, kind, intent)
        talk.remarks.append(remark)
        talk.shown = None
        if kind in (RemarkKind.APPROVAL, RemarkKind.CHANGE_REQUEST) and author != BOT:
            talk.opinions[author] = remark
        self.world.say(f"{author} writes {remark.key} on {pull.number}: {kind}, {intent}")
