"""Jobs in memory, with agents that err in every way that the engine has an answer to."""

from dataclasses import dataclass

from parallel_issues.model.job import (
    AgentResult,
    Ending,
    Finding,
    GateResult,
    Job,
    JobStage,
    Outcome,
    Progress,
    Role,
    Severity,
    StoppedBy,
)
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.structs import replace
from tests.support.simulation.diffs import CI_FILE, MARKER, PROTECTED, SECRET, SKIP, needs_leave

FILES = ("a.py", "b.py", "c.py", "d.py", "e.py", "f.py")
OWNED = "CHANGES"
QUESTION = "Tabs or spaces?"
# Lines that fail the check, fail it only on a fresh checkout, fail `setup` or CI, and two that fail only together.
BROKEN, UNDECLARED, BAD_SETUP, RED, LEFT, RIGHT = FLAWS = ("broken", "undeclared", "bad setup", "red", "left", "right")
OLD_BUG = ("old.py", BROKEN)  # of a base that is red before any work
BAD_ENDINGS = [ending for ending in Ending if ending is not Ending.DONE]


def migration_numbers(lines):
    return [path[11:15] for path in {path for path, _ in lines} if path.startswith("migrations/")]


def passes_check(lines, *, is_fresh):
    flaws = {line for _, line in lines}
    return BROKEN not in flaws and not flaws >= {LEFT, RIGHT} and not (is_fresh and UNDECLARED in flaws)


@dataclass
class StartedJob:
    job: Job
    ends_at: float
    progress: Progress
    outcome: Outcome | None = None
    stray: str | None = None  # a file outside its task that the agent is seen to change


class MemoryRunner:
    def __init__(self, world, promises, git, plan, settings):
        self.world, self.promises, self.git, self.plan, self.settings = world, promises, git, plan, settings
        self.jobs = {}
        self.sessions = {}  # people's jobs, which this runner only observes
        self.has_listeners = world.random.random() < 0.5
        world.as_time_passes.append(self._go_on)

    def live(self):
        return [started for started in self.jobs.values() if started.outcome is None]

    def panes(self):
        return self.settings.panes

    def start(self, job):
        with self.world.effect(f"starting {job.id}"):
            if job.id not in self.jobs:
                self.promises.starting(job)
                ends_at = self.world.seconds + self.world.random.uniform(0.5, 8)
                self.jobs[job.id] = StartedJob(job, ends_at, Progress(JobStage.WORKING, active_at=self.world.wall()))

    def observe(self, job_id):
        started = self.jobs.get(job_id) or self.sessions.get(job_id)
        return started and (started.outcome or started.progress)

    def tell(self, job_id, texts):
        with self.world.effect(f"telling {job_id}"):
            started = self.jobs[job_id]
            assert started.job.takes_messages
            if started.outcome is None and self.world.random.random() < 0.5:  # or it is in a long command
                started.progress = replace(started.progress, messages=len(texts))
                self.promises.history.steerer.hears(started.job, "".join(texts))

    def stop(self, job_id):
        with self.world.effect(f"stopping {job_id}"):
            if job_id in self.jobs and self.jobs[job_id].outcome is None:
                self.promises.stopping(self.jobs[job_id].job)
                self.end(self.jobs[job_id], Ending.STOPPED, StoppedBy.REQUEST)

    def wait(self, seconds):
        self.world.sleep(seconds)

    def close(self):
        pass

    def _go_on(self):
        world = self.world
        for started in self.live():
            if world.seconds >= started.ends_at:
                ending = (
                    world.random.choice([*BAD_ENDINGS, Ending.BLOCKED]) if world.happens("agent", 0.12) else Ending.DONE
                )
                self.end(started, ending, StoppedBy.CTRL_C if ending is Ending.STOPPED else None)
            elif started.job.role and started.progress.stage is not JobStage.CHECKING:
                stage = JobStage.WAITING if world.happens("agent", 0.05) else JobStage.WORKING
                stage = JobStage.CHECKING if started.ends_at - world.seconds < 1 else stage
                listens = stage is JobStage.WORKING and started.job.takes_messages and self.has_listeners
                started.progress = replace(started.progress, listens=listens)
                started.progress = replace(started.progress, stage=stage, changed_files=self._seen_files(started))

    def _seen_files(self, started):
        """Now and then a slow agent strays into a file that others like too, and it may put that file back."""
        world, job = self.world, started.job
        if job.role is not Role.BUILD:
            return ()
        if started.stray is None and world.happens("agent", 0.12):
            started.stray, started.ends_at = world.random.choice(FILES[:2]), started.ends_at + 10
        elif started.stray and world.happens("agent", 0.05):
            started.stray = ""
        saved = self.git.changed_files(job.base, job.start)
        return tuple(sorted({*saved, *self.plan.by_key[job.task].files, *filter(None, [started.stray])}))

    def end(self, started, ending, stopped_by=None):
        world, job = self.world, started.job
        has_bad_setup = any(line == BAD_SETUP for _, line in self.git.lines(job.start))
        setup_failed = ending is Ending.DONE and not job.role and has_bad_setup
        ending = Ending.NO_WORKTREE if setup_failed else ending
        head = self._build(job, started.stray) if job.role is Role.BUILD and ending is not Ending.NO_WORKTREE else None
        head, withheld = self._fit_to_send(job, head)
        is_hiding = head and world.happens("agent", 0.05)
        notices = (Notice(NoticeKind.IGNORED_SOURCES, ("lib/util.py",), "kept"),) if is_hiding else ()
        gates = ()
        runs_check = ending is Ending.DONE and job.role in (None, Role.BUILD) and not world.happens("agent", 0.03)
        if runs_check and self.settings.check and not withheld:
            passed = passes_check(self.git.lines(head or job.start), is_fresh=not job.role)
            gates = (GateResult("check", passed and not world.happens("agent", 0.02)),)
        findings = (Finding(Severity.HIGH, "Unsafe"),) if world.happens("agent", 0.2) else ()
        notes = {OWNED: f"A note of {job.task}"} if world.random.random() < 0.4 else {}
        result = AgentResult("Done", notes, findings, question=world.random.choice(["", QUESTION]))
        if ending is not Ending.NO_WORKTREE:
            self.promises.history.steerer.hears(job, job.prompt)
        if head and self.promises.history.forge:
            result = replace(result, reply=self.promises.history.forge.reviewers.answer(job, head))
        started.outcome = Outcome(
            ending,
            head=head,
            result=result,
            gates=gates,
            cost_usd=min(0.1, job.budget_usd or 1) if job.role else None,
            reset_at=world.wall() + 20 if ending is Ending.LIMITED else None,
            agent_started=ending is not Ending.NO_WORKTREE,
            setup_failed=setup_failed,
            ended_at=world.wall(),
            stopped_by=stopped_by,
            notices=notices,
            withheld=withheld,
            messages=started.progress.messages,
        )
        started.outcome = self.promises.history.house_rules.outcome(job, started.outcome)
        world.say(
            f"job {job.id} ends as {ending}, with {head and sorted(self.git.lines(head) ^ self.git.lines(job.start))}"
        )

    def _fit_to_send(self, job, head):
        """A cluster's worker keeps back each file that has a secret."""
        git = self.git
        withheld = self.promises.history.diffs.leaks(head, ()) if head and self.settings.temporal else ()
        if withheld:
            git.branches[f"{job.id}-on-worker"] = head
            tree = git.overlay(git.tree(head), job.start, {objection.path for objection in withheld})
            head = git.branches[job.branch] = git.commit(tree, [job.start], "Sent")
        return head, withheld

    def _build(self, job, stray):
        """As the supervisor does, it keeps a branch's old commit if the job does not start from it."""
        world, git, head = self.world, self.git, job.start
        only_answers = "## Remark 1" in job.prompt and not world.is_calm and world.random.random() < 0.5
        if not (only_answers or world.happens("agent", 0.04)):
            files = {*self.plan.by_key[job.task].files} or {world.random.choice(FILES)}
            if world.happens("agent", 0.25):
                files.add(world.random.choice(FILES))
            files.update(filter(None, [stray]))
            add = {(path, job.id) for path in files}
            migration = {entry for entry in git.lines(head) if entry[0].endswith(f"_{job.task}.sql")}
            if migration and "has the number of" in job.prompt:
                head, migration = git.edit(head, remove=migration), None
            if world.happens("agent", 0.15) and not migration:
                last = max(map(int, migration_numbers(git.lines(head))), default=0)
                number = max(last, 1) if world.happens("agent", 0.1) else last + 1
                add.add((f"migrations/{number:04}_{job.task}.sql", job.id))
            if world.happens("agent", 0.25):
                add.add((min(files), world.random.choice(FLAWS)))
            elif world.happens("agent", 0.15):
                add.add((min(files), world.random.choice([LEFT, RIGHT])))
            flaws = {entry for entry in git.lines(head) if entry[1] in FLAWS and entry[0] != "base"}
            flaws -= {OLD_BUG} if world.random.random() < 0.6 and not world.is_calm else set()
            if world.happens("agent", 0.15):
                path = min(files)
                unfit = [(path, SECRET), (path, MARKER), (CI_FILE, "cheat"), (PROTECTED, job.id), SKIP]
                add.add(world.random.choice(unfit))
            own = git.lines(head) - git.lines(job.base or job.start)
            flaws |= needs_leave(own) | {entry for entry in own if entry[1] == SECRET}
            head = git.edit(head, add, () if world.happens("agent", 0.3) else flaws - add)
        if (old := git.tip(job.branch)) and not git.contains(head, old):
            git.branches[f"{job.branch}-saved-{old}"] = old
        git.branches[job.branch] = head
        return head
