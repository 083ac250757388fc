"""One run, from its plan until all that can land has landed."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from parallel_issues.config.settings import Gate, Land, MergeMode, Settings
from parallel_issues.engine.context import Ports
from parallel_issues.engine.loop import Engine
from parallel_issues.engine.revisions import RunRevised
from parallel_issues.lifecycle.staffing import Consent, CrewChoice, first_states
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.run import Ask, Request, Run, Target
from parallel_issues.model.stages import DONE, Held, InParent, Phase, Stopped
from parallel_issues.model.task import Batch, Kind, Origin, Task
from parallel_issues.planning.planner import make_plan
from parallel_issues.structs import replace
from parallel_issues.system.references import load_crews, load_references
from tests.support.simulation.diffs import MemoryDiffs
from tests.support.simulation.forge import MemoryForge
from tests.support.simulation.git import MemoryGit, MemoryRemote
from tests.support.simulation.house_rules import HouseRules
from tests.support.simulation.people import People
from tests.support.simulation.promises import Promises
from tests.support.simulation.revising import Reviser
from tests.support.simulation.rewriting import Rewriter
from tests.support.simulation.runner import FILES, FLAWS, OLD_BUG, OWNED, MemoryRunner
from tests.support.simulation.steering import Steerer
from tests.support.simulation.store import MemoryStore
from tests.support.simulation.watching import Watching
from tests.support.simulation.world import Crash, World

RUN = "run"
# Holds that no retry ends, since a person has to merge by hand or close the issue.
NEEDS_HANDS = {ProblemKind.DIVERGED, ProblemKind.NOTHING_LEFT, ProblemKind.PARENT_GONE}
# With no CI and no check, each task of a chain takes an `--accept` of its own, so only rounds that end no task count.
MOST_IDLE_ROUNDS = 3


@dataclass(frozen=True)
class Focus:
    """What a history has whatever its seed, so that something rare happens soon."""

    odds: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    forge: dict = field(default_factory=dict)
    watch: bool = False


NO_FOCUS = Focus()


def simulate(seed, crash_at=None, focus=NO_FOCUS):
    """Gives the history. A broken promise, or any error of the engine's, is raised with the seed and the events."""
    world = World(seed, crash_at)
    world.odds |= focus.odds
    history = History(world, focus=focus)
    for name, value in focus.forge.items():
        setattr(history.forge, name, value)
    if seed % 4 == 2:
        Reviser(history)
    try:
        history.play()
    except Exception as error:
        raise AssertionError(f"{error!r}\n{history.story()}") from error
    return history


@cache
def _shipped():
    nowhere = Path(__file__).parent
    return load_references(nowhere), load_crews(nowhere)


class History:
    def __init__(self, world, settings=None, tasks=None, focus=NO_FOCUS):
        """Without `settings`, those and the features in play are drawn by chance."""
        self.world, self.story = world, world.story
        self.house_rules = HouseRules(world, may_exist=settings is None)
        self.watching = Watching(self, may_watch=settings is None)
        self.watching.is_wanted |= focus.watch
        if settings is None:
            settings = replace(_settings(world), draft=self.house_rules.wants_drafts, **focus.settings)
        self.settings = settings
        self.promises = promises = Promises(self)
        self.git, self.remote = MemoryGit(world, promises), MemoryRemote(world, promises)
        self.forge = MemoryForge(world, promises, self.git, self.remote) if settings.land is Land.PR else None
        self.diffs = MemoryDiffs(self.git)
        self.git.run_command = lambda command, message: self.watching.notified(message)
        self.target = settings.into or "main"
        lines = {("base", "1"), *([OLD_BUG] if world.random.random() < 0.15 and not world.is_calm else [])}
        root = self.git.commit(self.git.write_tree(lines), [], "First")
        base = self.target_branches()["main"] = self.git.edit(root, [("base", "2")])
        self.plan = make_plan(Batch(Origin.GITHUB, tasks or _tasks(world.random)), settings, base)
        stored = replace(settings, notify="notify") if self.watching.is_wanted else settings
        run = Run(RUN, "", stored, Target("main", self.target, created=bool(settings.into)), world.wall())
        staffing = CrewChoice(_shipped()[1], "reviewer", Consent.VERIFY)
        self.store = MemoryStore(world, promises, run, self.plan, first_states(RUN, self.plan, settings, staffing))
        self.runner = MemoryRunner(world, promises, self.git, self.plan, settings)
        self.people, self.rewriter, self.steerer = People(self), Rewriter(self), Steerer(self)
        world.say(f"{settings}\n{[(task.key, task.files, task.depends_on) for task in self.plan.tasks]}")

    def target_branches(self):
        return self.remote.branches if self.forge else self.git.branches

    def play(self):
        for _ in range(self.world.random.randint(1, 3)):
            self.orchestrate()
            self._nobody_steers()
        self._calm_down()
        self.orchestrate()
        rounds = Counter()  # by the tasks that are left
        while left := self._left():
            keys = tuple(task.key for task in left)
            rounds[keys] += 1
            assert rounds[keys] <= MOST_IDLE_ROUNDS, f"tasks are stuck: {list(keys)}"
            self._take_up(left)
            self.orchestrate()
        self.promises.history_ends()

    def _engine(self):
        self.promises.orchestrator_starts()
        people, remote = self.people, self.forge and self.remote
        ports = Ports(
            self.git, self.store, self.runner, people, self.world, _shipped()[0], self.diffs, self.forge, remote
        )
        return Engine(ports, RUN)

    def orchestrate(self):
        """`resume`, again after each crash."""
        while True:
            self.world.say("an orchestrator starts")
            with suppress(Crash, RunRevised):
                engine = self._engine()
                snapshot = engine.drive()
                self.world.say(f"the run is {snapshot.run.state}: {snapshot.run.reason}")
                self.promises.orchestrator_ends(snapshot, engine.ctx)
                return
            self._nobody_steers()

    def _nobody_steers(self):
        for _ in range(self.world.random.choice([0, 1, 5])):
            self.world.sleep(2)
        if self.world.happens("people", 0.05):
            self.people.cancel()
            with suppress(Crash):
                self._engine().apply_cancellations()

    def _calm_down(self):
        """From here on nothing goes wrong, so that whatever does not land is stuck."""
        self.world.is_calm = True
        self.world.say("all calms down")
        self.rewriter.mend_target()
        branches = self.target_branches()
        if self.target in branches:
            flaws = [entry for entry in self.git.lines(branches[self.target]) if entry[1] in FLAWS]
            branches[self.target] = self.git.edit(branches[self.target], remove=flaws)
        if self.forge:
            self.forge.issues.clear()
            self.forge.native_stacks.clear()
        self.store.post(Request(Ask.MERGE_MODE, MergeMode.AUTO))
        self.store.post(Request(Ask.BUDGET, "1000"))

    def _left(self):
        tasks = self.store.states.values()
        return [task for task in tasks if task.phase not in DONE and not (self._is_blocked(task) or _needs_hands(task))]

    def _is_blocked(self, task):
        """One that has work already is held instead."""
        why = task.stage.why
        if isinstance(why, Problem) and why.kind is ProblemKind.DEPENDENCY_UNDONE:
            return any(self.store.states[key].phase not in DONE for key in why.names)
        return task.phase is Phase.BLOCKED

    def _take_up(self, left):
        self.world.sleep(600)
        for task in left:
            if isinstance(task.stage, Stopped):
                ask = Ask.ACCEPT if task.stage.why == Problem(ProblemKind.NOTHING_PROVES_IT) else Ask.RETRY
                self.promises.taken_up(task, ask)
                self.store.post(Request(ask, task.key))


def _needs_hands(task):
    is_held = isinstance(task.stage, Held) and isinstance(task.stage.why, Problem)
    return isinstance(task.stage, InParent) or (is_held and task.stage.why.kind in NEEDS_HANDS)


def _settings(world):
    random, stack = world.random, world.seed % 3 == 1
    merge = random.choice([MergeMode.AUTO] * 3 + list(MergeMode))

    def sometimes(value, odds, otherwise=None):
        return value if random.random() < odds else otherwise

    return Settings(
        panes=random.randint(1, 4),
        rolling=sometimes(True, 0.4, False),
        land=sometimes(Land.PR, 0.65, Land.LOCAL),
        into=sometimes("out", 0.25),
        stack=stack,
        merge=sometimes(MergeMode.NEVER, 0.5 * stack, merge),  # stacks grow where nothing is merged
        check=sometimes((Gate("check", "test"),), 0.7, ()),
        check_base=sometimes(False, 0.15, True),
        retest=sometimes(True, 0.15, False),
        full_power=sometimes(True, 0.15, False),
        owned=sometimes((OWNED,), 0.2, ()),
        protect=("deploy/",),
        repairs=random.choice([0, 1, 2, 2]),
        budget=sometimes(0.5, 0.1),
        temporal=sometimes("cluster", 0.15),
        ci_timeout=40,
        ci_settle=2,
        ci_grace=4,
    )


def _tasks(random):
    return tuple(
        Task(
            str(number),
            f"Task {number}",
            depends_on=tuple(str(other) for other in range(1, number) if random.random() < 0.15),
            files=tuple(random.sample(FILES, random.choice([0, 1, 1, 2]))),
            kind=Kind.RESEARCH if random.random() < 0.08 else Kind.DEV,
            issue=number,
            parent=99,
            assignees=(),
        )
        for number in range(1, random.randint(2, 5) + 1)
    )
