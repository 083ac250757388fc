"""The forge in memory: pull requests, CI that takes its time, reviews, rules and a merge queue."""

from dataclasses import dataclass, replace

from parallel_issues.config.settings import MergeMethod
from parallel_issues.errors import Refusal
from parallel_issues.model.forge import (
    Check,
    CheckState,
    Merged,
    MergeRefusal,
    NotMerged,
    Pull,
    PullState,
    RerunState,
    Rules,
)
from parallel_issues.model.issue import IssueStatus
from tests.support.simulation.reviewers import Reviewers
from tests.support.simulation.runner import RED


@dataclass
class OpenedPull:
    number: int
    branch: str
    target: str
    state: PullState = PullState.OPEN
    head: str = ""  # as it was when it was closed or merged
    merge_commit: str | None = None
    into_ours: bool = False  # it was merged into a branch other than the target
    closed_with_base: bool = False
    approved: bool = False
    title: str = ""
    draft: bool = False
    queued: bool = False
    enqueued_by_person: bool = False
    shows_merged_at: float = 0.0  # the queue's entry goes first
    judged_on: str | None = None  # the target's tip for which its merge state is known


@dataclass
class CiRun:
    appears_at: float
    ends_at: float
    passes: bool
    id: int
    is_flaky: bool = False  # it passes when it is run again
    attempt: int = 1
    old_failure_shows_until: float = 0.0


class MemoryForge:
    def __init__(self, world, promises, git, remote):
        self.world, self.promises, self.git, self.remote = world, promises, git, remote
        self.has_ci, self.has_queue, self.needs_review, self.up_to_date, self.may_rerun = (
            world.random.random() < odds for odds in (0.8, 0.2, 0.2, 0.15, 0.7)
        )
        self.opened, self.ci, self.comments = {}, {}, {}
        self.reviewers = Reviewers(world, self)
        self.issues = {}  # those that people have changed
        self.method = MergeMethod.SQUASH  # the only one that it allows
        self.ci_runs_on_stacks, self.deletes_merged_branches = True, False
        self.native_stacks, self.closed_issues, self.bodies = set(), set(), {}
        if promises.history.settings.stack:
            self.method = world.random.choice(list(MergeMethod))
            self.ci_runs_on_stacks, self.deletes_merged_branches = (world.random.random() < 0.5 for _ in range(2))
        world.as_time_passes.append(self._drain_queue)

    def open_pulls(self):
        return [pull for pull in self.opened.values() if pull.state is PullState.OPEN]

    def head(self, pull):
        return self.remote.branches[pull.branch] if pull.state is PullState.OPEN else pull.head

    def end(self, pull, state):
        pull.head, pull.state, pull.queued = self.head(pull), state, False

    def squash(self, pull, *, by_tool, message=""):
        """False if it conflicts."""
        tip, head = self.remote.branches[pull.target], self.head(pull)
        merge = self.git.merge(tip, head)
        if not merge.conflicts:
            parents = [tip, head] if self.method is MergeMethod.MERGE else [tip]
            if self.method is MergeMethod.REBASE:  # in one step, but with the messages of its own commits
                message += "".join(f"\n\n{self.git.message_of[each]}" for each in self.git.commits(tip, head)[-1:])
            pull.merge_commit = self.git.commit(merge.tree, parents, f"Pull request {pull.number}\n\n{message}")
            if by_tool:
                self.promises.landing(pull.branch, tip, pull.merge_commit, head)
            self.remote.branches[pull.target] = pull.merge_commit
            self.end(pull, PullState.MERGED)
            self._after_merge(pull)
        return not merge.conflicts

    def _after_merge(self, pull):
        pull.into_ours = pull.target != self.promises.history.target
        is_stacked = any(self.git.contains(pull.head, self.head(other)) for other in self.open_pulls())
        self.promises.merged_out_of_order |= is_stacked
        if not pull.into_ours:  # a person's merge commit may bring back what was dropped
            brought = self.git.ancestors[pull.merge_commit] & self.git.ancestors[self.remote.branches["main"]]
            self.promises.history.rewriter.bring_back(brought if self.method is MergeMethod.MERGE else set())
        if pull.into_ours:
            self.promises.pushed_by_people[pull.merge_commit] = pull.target
            self.promises.merged_out_of_order = True
            self.promises.merged_by_people |= self.git.lines(pull.head)
        if self.deletes_merged_branches:
            del self.remote.branches[pull.branch]
            for child in self.open_pulls():
                child.target = pull.target if child.target == pull.branch else child.target

    def ci_state(self, commit):
        """None while CI has shown nothing."""
        world = self.world
        if commit not in self.ci:
            appears_at = world.seconds + (500 if world.happens("network", 0.03) else world.random.uniform(0, 3))
            passes = RED not in {line for _, line in self.git.lines(commit)} and not world.happens("network", 0.03)
            self.ci[commit] = CiRun(appears_at, appears_at + world.random.uniform(0, 10), passes, len(self.ci) + 1)
            if passes and world.happens("network", 0.1):
                self.ci[commit].passes, self.ci[commit].is_flaky = False, True
        run = self.ci[commit]
        if not self.has_ci or world.seconds < run.appears_at:
            return None
        if world.seconds < run.ends_at:
            return CheckState.PENDING
        return CheckState.PASSED if run.passes else CheckState.FAILED

    def rerun_ci(self, commit):
        if commit in self.ci:
            self.ci[commit].ends_at = self.world.seconds + 5

    def rules(self, branch):
        self.world.request("reading the rules")
        return Rules(up_to_date=self.up_to_date, merge_methods=(self.method,))

    def checks(self, commit):
        self.world.request("reading checks")
        failed = self.has_ci and any(line == RED for _, line in self.git.lines(commit))
        return (Check("test", CheckState.FAILED),) if failed else ()

    def recent_checks(self, branch):
        return (Check("test", CheckState.PASSED),) if self.has_ci else ()

    def rerun(self, run):
        commit, ci = next((commit, ci) for commit, ci in self.ci.items() if ci.id == run)
        with self.world.effect(f"running CI again on {commit}", remote=True):
            if not self.may_rerun:
                return RerunState.REFUSED
            if ci.attempt > 1:
                return RerunState.REFUSED if self.ci_state(commit) is CheckState.FAILED else RerunState.STARTED
            ci.attempt, ci.passes, ci.ends_at = 2, ci.is_flaky, self.world.seconds + self.world.random.uniform(0, 10)
            ci.old_failure_shows_until = self.world.seconds + self.world.random.uniform(0, 3)
        return RerunState.STARTED

    def log(self, check):
        return "It failed."

    def forget_discussion(self, number):
        self.reviewers.on(number).shown = None

    def reply(self, number, marker, thread, body):
        with self.world.effect(f"replying {marker}", remote=True):
            return self.reviewers.replied(self.opened[number], marker, thread, body)

    def ask_for_review(self, number, person):
        with self.world.effect(f"asking {person} to review {number}", remote=True):
            assert not person.endswith("[bot]"), "a bot is asked for a review"

    def issue_statuses(self, numbers):
        self.world.request("reading issues")
        return {number: self.issues.get(number, IssueStatus()) for number in numbers}

    def find_pull(self, branch):
        self.world.request("finding a pull request")
        return self.find_latest(branch)

    def find_latest(self, branch):
        return max((pull.number for pull in self.opened.values() if pull.branch == branch), default=None)

    def open_pull(self, branch, target, title, *parts, draft=False):
        with self.world.effect(f"opening a pull request from {branch}", remote=True):
            merging = (pull for pull in self.opened.values() if self.world.seconds < pull.shows_merged_at)
            number = next((pull.number for pull in (*self.open_pulls(), *merging) if pull.branch == branch), None)
            if number is None:
                self.promises.opening(branch)
                number = 100 + len(self.opened)
                self.opened[number] = OpenedPull(number, branch, target, title=title, draft=draft)
                assert target in self.remote.branches, f"a pull request is opened into {target}, which is not there"
            self.bodies[number] = "\n".join(parts)
        return number

    def set_title(self, number, title):
        with self.world.effect(f"retitling {number}", remote=True):
            self.opened[number].title = title

    def set_base(self, number, branch):
        with self.world.effect(f"retargeting {number} to {branch}", remote=True):
            if self.opened[number].state is PullState.OPEN:
                self.opened[number].target = branch

    def set_body(self, number, *parts):
        with self.world.effect(f"editing {number}", remote=True):
            self.bodies[number] = "\n".join(parts)

    def was_closed_with_base(self, number):
        self.world.request("reading events")
        return self.opened[number].closed_with_base

    def reopen(self, number):
        pull = self.opened[number]
        with self.world.effect(f"reopening {number}", remote=True):
            assert pull.closed_with_base, "a pull request that a person closed is reopened"
            if not {pull.branch, pull.target} <= set(self.remote.branches):
                raise Refusal("422 at reopening")
            pull.state, pull.closed_with_base = PullState.OPEN, False

    def delete_branch(self, branch):
        """By a push."""
        for pull in self.open_pulls():
            if branch in (pull.branch, pull.target):
                self.end(pull, PullState.CLOSED)
                pull.closed_with_base = pull.target == branch
        self.remote.branches.pop(branch, None)

    def is_in_native_stack(self, number):
        self.world.request("reading a pull request")
        return number in self.native_stacks

    def close_issue(self, number, landed_on):
        with self.world.effect(f"closing issue {number}", remote=True):
            self.closed_issues.add(number)

    def mark_draft(self, number):
        with self.world.effect(f"marking {number} as a draft", remote=True):
            self.opened[number].draft = True

    def mark_ready(self, number):
        with self.world.effect(f"marking {number} as ready", remote=True):
            self.opened[number].draft = False

    def pulls(self, numbers):
        self.world.request("a poll")
        return {number: self._shown(self.opened[number]) for number in numbers}

    def merge(self, number, head, method, title, message):
        pull = self.opened[number]
        with self.world.effect(f"merging {number}", remote=True):
            if self.world.happens("network", 0.1):
                return NotMerged("Not now", self.world.random.choice(list(MergeRefusal)))
            if pull.state is PullState.OPEN and self.head(pull) == head:
                self.promises.merge_called(pull)
                self.squash(pull, by_tool=True, message=message)
        return Merged(pull.merge_commit) if pull.merge_commit else NotMerged("It moved", MergeRefusal.MOVED)

    def enqueue(self, number, head):
        pull = self.opened[number]
        with self.world.effect(f"enqueueing {number}", remote=True):
            if self.head(pull) != head:
                return NotMerged("It moved", MergeRefusal.MOVED)
            self.promises.merging(pull.branch, head)
            pull.queued = True
        return None

    def dequeue(self, number):
        with self.world.effect(f"dequeueing {number}", remote=True):
            self.opened[number].queued = False

    def put_comment(self, issue, marker, body):
        with self.world.effect(f"commenting {marker}", remote=True):
            if marker not in self.comments:
                self.promises.commenting(marker)
            self.comments[marker] = body

    def remove_comments(self, issue, prefix, keep):
        with self.world.effect("removing comments", remote=True):
            self.comments = {keep: self.comments[keep]}

    def _shown(self, pull):
        head, tip = self.head(pull), self.remote.branches.get(pull.target)
        is_ruled = pull.target in ("main", self.promises.history.target)
        is_open = pull.state is PullState.OPEN
        if self.world.seconds < pull.shows_merged_at:
            pull = replace(pull, state=PullState.OPEN, merge_commit=None)
        if pull.judged_on != tip and not self.world.happens("network", 0.3):
            pull.judged_on = tip
        is_known = pull.judged_on == tip
        (self.promises.undetermined.discard if is_known else self.promises.undetermined.add)(pull.number)
        needs_review = is_ruled and self.needs_review and not pull.approved
        checks = self._shown_checks(head) if is_ruled or self.ci_runs_on_stacks else ()
        return Pull(
            pull.number,
            f"pull/{pull.number}",
            pull.state,
            head,
            pull.target,
            checked=head,
            checks=checks and (*checks, *self.promises.history.house_rules.checks(pull, head)),
            title=pull.title,
            draft=pull.draft,
            conflicting=is_known and is_open and bool(self.git.merge(tip, head).conflicts),
            behind=is_known and is_open and is_ruled and self.up_to_date and not self.git.contains(head, tip),
            blocked=is_known and needs_review,
            undetermined=not is_known,
            needs_review=needs_review,
            labels=tuple(self.reviewers.on(pull.number).labels),
            discussion=self.reviewers.discussion(pull.number),
            has_queue=is_ruled and self.has_queue,
            queued=pull.queued,
            merge_commit=pull.merge_commit,
        )

    def _shown_checks(self, commit):
        state, ci = self.ci_state(commit), self.ci[commit]
        if self.world.seconds < ci.old_failure_shows_until:
            return (Check("test", CheckState.FAILED, job=1, run=ci.id),)
        return (Check("test", state, job=ci.attempt, run=ci.id),) if state else ()

    def _drain_queue(self):
        for pull in self.open_pulls():
            if pull.queued and self.world.random.random() < 0.3:
                pull.queued = False
                merged = not self.world.happens("network", 0.15) and self.squash(pull, by_tool=False)
                self.world.say(f"the queue {'merges' if merged else 'ejects'} {pull.number}")
                if merged and self.world.happens("network", 0.3):
                    pull.shows_merged_at = self.world.seconds + self.world.random.uniform(0, 5)
                if merged and not pull.enqueued_by_person:
                    self.promises.queue_merged(pull)
