"""What must hold in every history. It is judged by what the ports saw, and not by what the engine believes."""

from collections import Counter
from itertools import combinations

from parallel_issues.config.settings import MergeMethod, MergeMode
from parallel_issues.lifecycle.diff_guard.leave import objections_in
from parallel_issues.lifecycle.transitions import goes_first, step_of
from parallel_issues.model.forge import CheckState, PullState
from parallel_issues.model.job import JobStage, Role
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.run import Ask
from parallel_issues.model.stages import ACTIVE, DONE, AwaitingAgent, InParent, Phase, Step, Stopped
from parallel_issues.model.state import Cause
from tests.support.simulation.agent_promises import AgentPromises
from tests.support.simulation.diffs import CI_FILE, holds_secret, needs_leave
from tests.support.simulation.proof_promises import ProofPromises
from tests.support.simulation.reviewers import STRANGERS_WORD
from tests.support.simulation.runner import migration_numbers

MOST_TICKS, MOST_SECONDS = 5000, 3000  # of one orchestrator's life


class Promises:
    def __init__(self, history):
        self.history, self.world = history, history.world
        self.proof, self.agents = ProofPromises(history), AgentPromises(history)
        self.approved = {}  # by task: the head that a person said to merge, since its builder last started
        self.accepted, self.started_fresh = set(), set()
        self.stages = {}  # by task, as last seen
        self.undetermined = set()  # pull requests whose merge state was last shown as unknown
        self.shown = set()  # a task, a path and a line for which it was held
        self.stopped = {}  # by task: its retries, from when its agent is stopped early until it starts again
        self.may_reopen = Counter()  # by branch
        self.pushed_by_people = {}  # by commit: the branch
        self.merged_by_people = set()  # the lines of stacked pull requests, which need no further leave then
        self.merged_out_of_order = False  # a person has merged a stacked pull request into its base
        self.landings = {}  # by task branch: the commit, and the files that it changed
        self.ticks = self.began = self.ticked_at = 0
        self.reported = None

    def orchestrator_starts(self):
        self.ticks, self.began = 0, self.world.seconds
        self.proof.orchestrator_starts()
        self.history.watching.orchestrator_starts()
        self.agents.orchestrator_starts()

    def after_tick(self):
        self.ticks += 1
        self.ticked_at = self.world.seconds
        assert self.ticks < MOST_TICKS and self.world.seconds - self.began < MOST_SECONDS, "the run does not stop"

    def after_step(self):
        history = self.history
        history.watching.after_step()
        tasks = list(history.store.states.values())
        ours = [(task, self.landings[task.branch][1]) for task in tasks if task.commit and task.branch in self.landings]
        for (one, files), (other, theirs) in combinations(ours, 2):
            assert one.wave != other.wave or not files & theirs, f"Iron Rule: {one.key} and {other.key} share a wave"
        for task in tasks:
            self.agents.after_step(task)
            if task.key in self.stopped and task.key not in self.accepted:
                assert task.tries.retries <= self.stopped[task.key], f"being stopped costs task {task.key} a retry"
                is_waiting = step_of(task.stage) is Step.BUILD or isinstance(task.stage, Stopped)
                assert is_waiting or task.publication.has_human_commits, f"{task.key} goes on without its agent"
            if task.pr and self.stages.get(task.key) is not task.stage:
                self.stages[task.key] = task.stage
                self._after_ci(task)
            for objection in objections_in(task.stage.why) if task.phase is Phase.HELD else ():
                self.shown |= {(task.key, objection.path, line[1:]) for line in objection.lines}
            if task.commit and task.commit not in history.rewriter.dropped:
                tip = history.target_branches()[history.target]
                assert history.git.contains(tip, task.commit), f"task {task.key} is called landed, and is not"

    def _after_ci(self, task):
        forge, why = self.history.forge, task.stage.why
        if why == Problem(ProblemKind.LEFT_QUEUE):
            assert self.world.seconds >= forge.opened[task.pr].shows_merged_at, "held though the queue has merged it"
        if isinstance(task.stage, AwaitingAgent) and getattr(why, "kind", None) is ProblemKind.CI_FAILED:
            ci = forge.ci.get(task.head)
            was_tried = any(rerun.head == task.head for rerun in task.publication.reruns)
            assert was_tried or not (ci and ci.is_flaky), f"a repair is spent on a flaky job: task {task.key}"

    def taken_up(self, task, ask):
        self.may_reopen[task.branch] += 1
        if ask is Ask.FRESH:
            self.started_fresh.add(task.key)
        if ask is Ask.ACCEPT:
            self.accepted.add(task.key)

    def stopping(self, job):
        task = self.history.store.states.get(job.task)
        if task and task.cut_short and task.phase in ACTIVE and not task.cancelling:
            assert not goes_first(task), f"task {task.key} is stopped although it has passed the Iron Rule"
            self.stopped[task.key] = task.tries.retries

    def starting(self, job):
        history = self.history
        self.proof.starting(job)
        if history.settings.temporal:  # it is pushed for the workers
            self._not_dropped(job.start)
            assert not any(holds_secret(history.git, each) for each in history.git.ancestors[job.start]), "a secret"
        if any(proof.job == job.id for proof in history.store.current.proofs):
            return
        task = history.store.states[job.task]
        live = [started for started in history.runner.live() if "-proof--" not in started.job.id]
        assert task.job and task.job.id == job.id, f"job {job.id} starts before it is on record"
        self.agents.starting(job, task)
        assert all(started.job.task != job.task for started in live), f"effect twice: task {job.task} has two jobs"
        agents = [started for started in live if started.job.role and started.progress.stage is not JobStage.CHECKING]
        assert not job.role or len(agents) < history.settings.panes, "more agents than panes"
        for key in history.plan.by_key[job.task].depends_on:
            needed = history.store.states[key]
            if history.settings.stack:
                self._starts_on(job, needed)
                continue
            assert needed.phase in DONE, f"task {job.task} starts before task {key} is done"
            is_afresh = job.start == job.base and task.job.started_at >= history.store.entries[-1].at
            assert not is_afresh or self._stands(needed, job.start), f"{job.id} lacks task {key}"
        history.steerer.starting(job)
        assert STRANGERS_WORD not in job.prompt, f"steered by a stranger: {job.id}"
        if job.role is Role.BUILD:
            earlier = [started.job for started in history.runner.jobs.values() if started.job.branch == job.branch]
            has_built = any(attempt.id == other.id for other in earlier for attempt in task.builds)
            assert not (has_built and task.job.cause is Cause.FIRST), f"effect twice: {job.id} starts for no reason"
            self.approved.pop(job.task, None)
            self.stopped.pop(job.task, None)
            kept = task.brief.patch_branch
            assert not kept or history.git.tip(kept), f"work lost: {job.id} is told of a branch that is not there"

    def _starts_on(self, job, needed):
        """Under --stack a builder starts afresh only on the green or landed work of what it depends on."""
        git, task = self.history.git, self.history.store.states[job.task]
        if job.role and job.start == job.base and task.job.started_at >= self.history.store.entries[-1].at:
            assert needed.phase in DONE | {Phase.READY, Phase.HELD}, (
                f"{job.id} starts before task {needed.key} is ready"
            )
            lines = git.lines(needed.head) - git.lines(needed.work.base) if needed.work and not needed.commit else set()
            written = {entry for entry in lines if entry[1].startswith("run-")}
            if isinstance(needed.stage, InParent):  # whose agent may since have redone those lines for a conflict
                written &= git.lines(needed.stage.found_in or needed.head)
            assert written <= git.lines(job.start), f"{job.id} lacks task {needed.key}"

    def pushing(self, branch, old, new):
        git = self.history.git
        # A person's merge commit may have brought them back to the target.
        self._not_dropped(
            new,
            but_for=git.ancestors.get(self.history.remote.branches.get(self.history.target), set())
            if self.history.settings.stack
            else frozenset(),
        )
        assert not any(holds_secret(git, commit) for commit in git.ancestors[new]), f"a secret is pushed in {new}"
        for task in self.history.store.states.values():
            if task.head == new:
                unasked = {line for path, line in self._without_leave(task, task.work.base, new) if path == CI_FILE}
                assert not unasked, f"no leave: task {task.key} pushes a CI file"
        own = {commit for commit, to in self.pushed_by_people.items() if to == branch}
        lost = {commit for commit in own if old and git.contains(old, commit)} - git.ancestors[new]
        assert not lost, f"work lost: the push overwrites a person's {lost}"
        if old and not git.contains(new, old):
            task = self._task(branch)
            is_reviewed = task.pr and self.history.forge.reviewers.on(task.pr).has_reached_agent
            is_rerun = any(attempt.cause is Cause.RERUN for attempt in task.history) or task.key in self.started_fresh
            # Work is moved as soon as its base is dropped, when nobody can know that a person will bring that back.
            has_lost_base = (self.history.rewriter.dropped | self.history.rewriter.brought_back) & git.ancestors[old]
            # A rebase merge takes a line of commits, and the work of a parent that is gone must leave its history.
            has_lost_base = has_lost_base or self.history.forge.method is MergeMethod.REBASE or self._has_shed(old, new)
            assert is_rerun or has_lost_base or not is_reviewed, f"force-pushed: {branch} has been reviewed"

    def _has_shed(self, old, new):
        git, jobs = self.history.git, self.history.runner.jobs
        tasks = [{jobs[line].job.task for _, line in git.lines(commit) if line in jobs} for commit in (old, new)]
        return self.history.settings.stack and bool(tasks[0] - tasks[1])

    def deleting(self, branches):
        forge = self.history.forge
        for pull in forge.open_pulls():
            is_left = not self._task(pull.branch).commit if pull.branch != self.history.target else True
            assert not (is_left and pull.target in branches), f"{pull.number} is closed, as its base is deleted"
            if {pull.branch, pull.target} & set(branches):
                forge.end(pull, PullState.CLOSED)

    def opening(self, branch):
        earlier = [
            pull
            for pull in self.history.forge.opened.values()
            if pull.branch == branch and not (pull.into_ours or pull.closed_with_base)
        ]
        assert len(earlier) <= self.may_reopen[branch], f"effect twice: a second pull request from {branch}"
        assert all(pull.state is PullState.CLOSED for pull in earlier), f"effect twice: {branch} was merged before"

    def commenting(self, marker):
        """A new report needs news since the last."""
        news = self.history.store.phase_changes, self.history.store.current.final_pr
        if ":report" in marker:
            assert news != self.reported, "effect twice: a second report with nothing new"
            self.reported = news

    def merging(self, branch, head, result=None):
        """The tool has `head` merged, which gives the commit `result` where that is known."""
        history, git, task = self.history, self.history.git, self._task(branch)
        settings = history.store.current.settings
        history.steerer.merging(task)
        theirs = {commit for commit, to in self.pushed_by_people.items() if to == branch}
        unseen = git.ancestors[head] & theirs - git.ancestors[self.approved.get(task.key, head)]
        is_asked = settings.merge is MergeMode.AUTO or (task.key in self.approved and not unseen)
        assert is_asked, f"merged unasked: task {task.key}"
        tip = history.target_branches()[history.target]
        self._not_dropped(head, but_for=git.ancestors[tip])
        for key in history.plan.by_key[task.key].depends_on:
            assert self._stands(history.store.states[key], tip), f"task {task.key} lands without task {key}"
        pulls = [pull for pull in history.forge.open_pulls() if pull.branch == branch] if history.forge else []
        for pull in pulls:
            word = "a draft" if pull.draft else history.forge.reviewers.in_the_way(pull, task.key in self.accepted)
            assert not word, f"merged over a person's word: task {task.key}, {word}"
        issue = history.forge and history.forge.issues.get(history.plan.by_key[task.key].issue)
        is_taken = issue and (issue.closed or issue.assignees) and task.key not in self.accepted
        assert not is_taken, f"merged over a person's word: the issue of task {task.key}"
        if result is None:
            result = git.merge(history.target_branches()[history.target], head).tree
        self.proof.merging(task, git.tree_of.get(result, result))
        if history.forge and history.forge.ci_state(head) is not CheckState.PASSED:
            may_lack_ci = not history.forge.has_ci and (settings.check or task.key in self.approved)
            is_excused = history.forge.ci_state(head) is None and (may_lack_ci or task.key in self.accepted)
            assert is_excused, f"unproved: {task.key} by CI"

    def merge_called(self, pull):
        """The token may be an administrator's, which no rule stops."""
        assert pull.number not in self.undetermined, f"merged before the rules were known: {pull.branch}"
        assert pull.target == self.history.target, f"merged into {pull.target}, which is not the target"
        assert pull.number not in self.history.forge.native_stacks, "a native stack is merged"

    def landing(self, branch, old, new, head=None, result=None):
        """`result` is where the target moves to, if several commits land at once."""
        self.merging(branch, head or self._task(branch).head, result or new)
        assert self.history.git.changed_files(old, new), f"unproved: {branch} lands no change"
        self.history.house_rules.landing(self.history.git.message_of[new])
        assert not holds_secret(self.history.git, new), f"a secret lands with {branch}"
        assert not self._without_leave(self._task(branch), old, new), f"no leave: {branch} lands"
        self.agents.landing(self._task(branch), self._task(branch).key in self.accepted)
        self._note_landing(branch, old, new)

    def queue_merged(self, pull):
        """A task that was stopped may be merged before the tool has had a chance to take it out of the queue."""
        if self._task(pull.branch).phase is Phase.READY:
            self._note_landing(pull.branch, self.history.git.parents[pull.merge_commit][0], pull.merge_commit)

    def orchestrator_ends(self, snapshot, ctx):
        self.history.watching.orchestrator_ends(snapshot, ctx)
        is_halted = ctx.halt or ctx.faults.open or ctx.capacity().out_of_budget()
        assert is_halted or not self.history.runner.live(), "the run ends while a job goes on"
        assert is_halted or not any(task.phase in ACTIVE for task in snapshot.tasks), "the run ends with work to do"
        history = self.history
        if not (is_halted or snapshot.run.cancelling) and history.rewriter.acted_at <= self.ticked_at:
            tip = history.target_branches().get(history.target)
            for task in snapshot.tasks:
                assert not task.commit or self._stands(task, tip), f"the report calls task {task.key} landed"

    def history_ends(self):
        history, git = self.history, self.history.git
        kept = history.diffs.folded.union(*(git.ancestors[tip] for tip in git.branches.values()))
        landed = {task.key for task in history.store.states.values() if task.commit}
        for started in history.runner.jobs.values():
            head = started.outcome.head
            is_kept = head in (None, started.job.start) or git.tree(head) in map(git.tree, kept)
            if history.settings.stack and not is_kept:  # it may have been moved to another base
                written = {entry for entry in git.lines(head) if entry[1] == started.job.id}
                is_kept = any(written <= git.lines(commit) for commit in kept)
            assert is_kept or started.job.task in landed, f"work lost: {head}"
        for task in history.store.states.values():
            if isinstance(task.stage, InParent):
                assert task.stage.parent not in landed, f"task {task.key} is left in a parent that has landed"
        assert not history.forge or len(history.forge.comments) == 1, "the parent is left with several comments"

    def _stands(self, task, tip):
        """Whether `tip` has a finished task's work, or a person has said that it does."""
        git, rewriter = self.history.git, self.history.rewriter
        if task.phase is not Phase.LANDED or task.key in self.accepted or not task.work:
            return task.phase in DONE
        if git.lines(task.work.head) - git.lines(task.work.base) <= git.lines(tip):
            return True
        is_reverted = rewriter.is_reverted(task.commit, tip) and task.branch in self.landings
        return rewriter.has(tip, task.commit) and not is_reverted

    def _not_dropped(self, commit, but_for=frozenset()):
        dropped = self.history.rewriter.dropped & self.history.git.ancestors[commit] - but_for
        assert not dropped, f"dropped commits come back: {sorted(dropped)}"

    def _without_leave(self, task, old, new):
        added = needs_leave(self.history.git.lines(new) - self.history.git.lines(old)) - self.merged_by_people
        return {entry for entry in added if task.key not in self.accepted or (task.key, *entry) not in self.shown}

    def _task(self, branch):
        return next(task for task in self.history.store.states.values() if task.branch == branch)

    def _note_landing(self, branch, old, new):
        git, jobs, rewriter = self.history.git, self.history.runner.jobs, self.history.rewriter
        assert branch not in self.landings, f"effect twice: {branch} lands again"
        written = [(path, jobs[line].job) for path, line in git.lines(new) - git.lines(old) if line in jobs]
        foreign = {job.task for _, job in written} - {self._task(branch).key}
        assert not foreign or self.merged_out_of_order, f"{branch} lands the work of {foreign}"
        for other, (commit, files) in self.landings.items():
            for path, job in written:
                is_blind = path in files and not rewriter.has(job.start, commit) and rewriter.has(old, commit)
                theirs = {entry for entry in git.lines(commit) - git.lines(git.parents[commit][0]) if entry[0] == path}
                theirs = {entry for entry in theirs if entry[1] in jobs}
                is_blind = is_blind and not (self.history.settings.stack and theirs <= git.lines(job.start))
                assert not is_blind, f"Iron Rule: {job.id} changed {path} without the work of {other}"
        ours = [git.lines(commit) - git.lines(git.parents[commit][0]) for commit, _ in self.landings.values()]
        taken = migration_numbers(set().union(*ours) & git.lines(old))
        numbers = migration_numbers(git.lines(new) - git.lines(old))
        is_overruled = self._task(branch).key in self.accepted
        assert is_overruled or set(numbers).isdisjoint(taken), f"Iron Rule: {branch} takes a migration's number"
        self.landings[branch] = new, set(git.changed_files(old, new))
