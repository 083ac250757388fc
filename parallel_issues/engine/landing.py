"""Landing green work, one task at a time, so that the target never fails the check by our hand."""

import time
from functools import partial

from parallel_issues.config.settings import MergeMethod
from parallel_issues.engine import capacity, clearance, gating, starting, work
from parallel_issues.engine.consent import Consent
from parallel_issues.engine.context import Context
from parallel_issues.engine.pulls import FIRST_PAUSE, Pulls
from parallel_issues.errors import Refusal
from parallel_issues.lifecycle import transitions as to
from parallel_issues.model.forge import Merged, MergeRefusal, NotMerged, Pull
from parallel_issues.model.run import Phase, Step, TaskState
from parallel_issues.render.pull import commit_message
from parallel_issues.structs import Struct, replace
from parallel_issues.text import listing

MOST_REFUSALS = MOST_CHASES = 3


class Obstacle(Struct, frozen=True):
    head: str | None
    since: float
    poll: float  # the poll that showed it
    refusals: int
    brief: bool  # about to pass, so later tasks and the next wave wait for it


class Landing:
    def __init__(self, ctx: Context, pulls: Pulls | None, consent: Consent) -> None:
        self.ctx, self.pulls, self.consent = ctx, pulls, consent
        self._obstacles: dict[str, Obstacle] = {}
        self._chases: dict[tuple[str, int], tuple[float, set[str]]] = {}

    def recover(self) -> None:
        """A commit may have reached a local target just before a crash, or a person may have merged a branch."""
        ctx = self.ctx
        idle = [s for s in ctx.ordered() if s.changed_files and s.phase is not Phase.LANDED and s.job is None]
        tip = ctx.git.tip(ctx.target.name) if idle and not ctx.target.remote else None
        commits = ctx.target.landed() if tip else {}
        for state in idle:
            if state.branch in commits:
                ctx.put(to.land(state, commits[state.branch], time.time()))
            elif tip and state.phase in (Phase.READY, Phase.HELD) and work.is_within(ctx.git, state, tip):
                self._landed_by_hand(state, tip)

    def _landed_by_hand(self, state: TaskState, tip: str) -> None:
        head = str(state.head)
        self.ctx.put(to.land(state, head if self.ctx.git.contains(tip, head) else tip, time.time()))

    def land_next(self) -> None:
        """One task a tick, so that no freed pane waits behind a row of merges. A wave's local commits go together."""
        ctx = self.ctx
        ready = [s for s in ctx.ordered() if s.phase is Phase.READY and s.step is Step.LAND and self.consent.given(s)]
        ready.sort(key=lambda state: (not state.merging, state.since if ctx.settings.rolling else 0))
        for state in ready:
            if not self._has_turn(state):
                continue
            obstacle = self._obstacle(state)
            if self.pulls and obstacle and obstacle.poll == self.pulls.polled_at:
                self.pulls.wait()
            elif not ctx.attempt(f"land {state.key}", partial(self._land, state), state.key):
                ctx.landing = True
                return
            elif ctx.states[state.key].phase is Phase.LANDED and not (self.pulls or ctx.settings.rolling):
                continue
            obstacle = self._obstacle(ctx.states[state.key])
            if obstacle is None or obstacle.brief:
                ctx.landing = True
                return

    def _obstacle(self, state: TaskState) -> Obstacle | None:
        found = self._obstacles.get(state.key)
        if found and (found.head != state.head or state.phase is not Phase.READY):
            del self._obstacles[state.key]
        return self._obstacles.get(state.key)

    def _has_turn(self, state: TaskState) -> bool:
        ctx = self.ctx
        others = [other for other in ctx.states.values() if other.key != state.key and capacity.in_flight(ctx, other)]
        if state.merging or any(other.merging for other in others):
            return state.merging
        return ctx.settings.rolling or not any(
            other.wave == state.wave
            and other.position < state.position
            and other.step is not Step.QUEUE
            and ctx.plan.by_key[other.key].builds
            for other in others
        )

    def _land(self, state: TaskState) -> None:
        ctx = self.ctx
        if state.unproved and not (ctx.settings.merge_without_ci or state.ci_waived or state.approved):
            advice = f"Look at {state.pr_url} and merge it with {to.ACCEPT}. For later runs, set `check`, or "
            advice += "`merge_without_ci = true`."
            ctx.put(to.hold(state, "the repository has no CI and no check is set, so nothing proves it", advice))
        elif self.pulls:
            self._merge_pull(self.pulls, state)
        elif tree := self._combine(state, update=False):
            message = state.message or commit_message(ctx.plan.by_key[state.key], state.summary)
            commit = ctx.target.land(tree, message, str(state.branch))
            ctx.changed = True
            if commit:
                ctx.put(to.land(state, commit, time.time()))

    def _combine(self, state: TaskState, *, update: bool) -> str | None:
        """The tree that landing would give, if it may land now. Otherwise the task is sent on its way."""
        ctx, git, head = self.ctx, self.ctx.git, str(state.head)
        tip = ctx.target.tip()
        if tip == state.base:
            return git.tree(head)
        if found := clearance.landed_over(ctx, state):
            ctx.put(clearance.step_aside(ctx, state, found))
        elif not git.contains(tip, str(state.base)):
            # Merging would bring back the commits that were taken off the target.
            ctx.put(work.start_over(ctx, state, f"the history of {ctx.target.name} was rewritten"))
        elif (merge := git.merge(tip, head)).conflicts:
            ctx.put(work.conflict(ctx, state, merge, tip))
        elif merge.tree == git.tree(tip):
            self._nothing_left(state, tip)
        elif (update or ctx.settings.check) and self._outrun(state, tip):
            reason = f"{ctx.target.name} kept moving while it was being tested against it"
            ctx.put(to.hold(state, reason, f"Run {to.RESUME} at a quieter time, or merge it yourself."))
        elif ctx.settings.check and state.tested != merge.tree:
            commit = git.commit(merge.tree, [head, tip], f"Merge {ctx.target.name} into {state.branch}")
            state = to.advance(state, Step.COMBINE, f"checking it together with {ctx.target.name}")
            starting.start_check(ctx, replace(state, merging=True), commit)
        elif update and not git.contains(head, tip):
            ctx.put(replace(to.advance(work.join(ctx, state, merge.tree, tip), Step.PUBLISH), merging=True))
        else:
            return merge.tree
        return None

    def _nothing_left(self, state: TaskState, tip: str) -> None:
        if self.pulls and not self.pulls.refresh(state).admitted:  # a person has merged it this moment
            return
        if not self.pulls or self.ctx.git.contains(tip, str(state.head)):
            self._landed_by_hand(state, tip)
        else:
            reason = f"{self.ctx.target.name} already has all of its changes"
            self.ctx.put(to.hold(state, reason, "Nothing is left to land. Close its pull request and its issue."))

    def _outrun(self, state: TaskState, tip: str) -> bool:
        """Each new commit on the target starts the test again, which must not go on for ever."""
        began, tips = self._chases.setdefault((state.key, len(state.builds)), (time.time(), set()))
        is_new = tip not in tips
        tips.add(tip)
        return is_new and len(tips) > MOST_CHASES and time.time() - began > self.ctx.settings.ci_timeout

    def _merge_pull(self, pulls: Pulls, state: TaskState) -> None:
        ctx = self.ctx
        if (state := pulls.refresh(state)).phase is Phase.READY:
            gating.follow(ctx, pulls, state)
        state, pull = ctx.states[state.key], pulls.of(state)
        if state.phase is not Phase.READY or state.step is not Step.LAND:
            return
        if pull is None:
            self._wait(pulls, state, f"GitHub to show pull request #{state.pr}")
        elif person := _awaited_person(pulls, pull):
            self._wait(pulls, state, person)
        else:
            with ctx.store.landing():
                ctx.target.forget()
                update = ctx.settings.retest or (not pull.has_queue and (pull.behind or pulls.rules().up_to_date))
                if self._combine(state, update=update):
                    self._merge(pulls, state, pull)

    def _merge(self, pulls: Pulls, state: TaskState, pull: Pull) -> None:
        ctx, head = self.ctx, str(state.head)
        result: Merged | NotMerged | None
        if pull.has_queue:
            result = pulls.forge.enqueue(pull.number, head)
        elif pull.blocked:
            # An administrator's token would get past the rule, so we do not try.
            self._wait(pulls, state, f"a rule of {ctx.target.name} that blocks the merge")
            return
        else:
            message = state.message or commit_message(ctx.plan.by_key[state.key], state.summary)
            title, _, body = message.partition("\n")
            title = title if state.message else f"{title} (#{pull.number})"
            result = pulls.forge.merge(pull.number, head, self._method(pulls), title, body.strip())
        ctx.target.forget()
        if result is None:
            queued = to.advance(state, Step.QUEUE, "waiting for the merge queue")
            ctx.put(replace(queued, merging=bool(ctx.settings.check)))
            pulls.pushed(pull.number)
        elif isinstance(result, Merged):
            ctx.put(to.land(state, result.commit, time.time()))
        else:
            self._wait(pulls, state, f"GitHub to allow the merge ({result.reason})", result)

    def _method(self, pulls: Pulls) -> MergeMethod:
        allowed, wanted = pulls.rules().merge_methods, self.ctx.settings.merge_method
        for method in [wanted] if wanted else MergeMethod:
            if method in allowed:
                return method
        raise Refusal(f"{self.ctx.target.name} allows only these merge methods: {listing(allowed) or 'none'}")

    def _wait(self, pulls: Pulls, state: TaskState, what: str, refusal: NotMerged | None = None) -> None:
        ctx, now = self.ctx, time.time()
        last = self._obstacle(state) or Obstacle(state.head, now, 0, 0, False)
        brief = refusal is not None and refusal.kind is not MergeRefusal.RULE_PENDING
        refusals = last.refusals + (refusal is not None and refusal.kind is MergeRefusal.OTHER)
        self._obstacles[state.key] = Obstacle(state.head, last.since, pulls.polled_at, refusals, brief)
        left = last.since + ctx.settings.ci_timeout - now
        if refusal and refusals >= MOST_REFUSALS:
            advice = f"See to {state.pr_url}, then run {to.RESUME}."
            ctx.put(to.hold(state, f"GitHub refused the merge: {refusal.reason}", advice))
        elif left <= 0:
            ctx.put(gating.give_up_waiting(ctx, state, what))
        else:
            ctx.put(replace(state, reason=f"waiting for {what}", merging=state.merging and brief))
            pulls.wait(min(left, FIRST_PAUSE) if brief else left)


def _awaited_person(pulls: Pulls, pull: Pull) -> str | None:
    if pull.draft:
        return "the pull request to leave draft"
    if reviews := pulls.reviews(pull):
        return f"{listing(dict.fromkeys(review.author for review in reviews))} to review it again"
    return "a required review" if pull.needs_review else None
