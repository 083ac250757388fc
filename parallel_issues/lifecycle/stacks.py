"""Under `--stack`: whose unmerged work can be built on, and what each task has to stand on."""

from collections.abc import Iterable, Mapping

from parallel_issues.lifecycle import hearing
from parallel_issues.lifecycle.merge_gate import has_consent
from parallel_issues.model.reasons import FOR_REVIEWERS, Awaited, OutOfRepairs, Problem, ProblemKind, TimedOut, Wait
from parallel_issues.model.run import Snapshot
from parallel_issues.model.stack import Layer
from parallel_issues.model.stages import (
    DONE,
    GIVEN_UP,
    Blocked,
    Cancelled,
    Deferred,
    Failed,
    Held,
    InParent,
    Phase,
    Ready,
    Step,
    Unadmitted,
)
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan
from parallel_issues.paths import Claims

# What green work waits for, and the holds that it meets, when all that it lacks is a merge.
_FOR_A_MERGE = (FOR_REVIEWERS - {Awaited.IGNORED_REMARK}) | {Awaited.MERGE_STATE, Awaited.MERGE_ALLOWED}
_NOT_MERGED = {ProblemKind.NOTHING_PROVES_IT, ProblemKind.RULE_NOT_MET, ProblemKind.MERGE_REFUSED}
_NOT_TO_LAND = {ProblemKind.PULL_CLOSED, ProblemKind.CHANGES_UNDONE, ProblemKind.NOTHING_LEFT}


def is_held_green(task: TaskState) -> bool:
    """A review that takes all night holds a task, and must not bring down what is built on it."""
    match task.stage:
        case Held(work, Step.DELIVER, TimedOut(wait)) if work:
            return wait.on in _FOR_A_MERGE
        case Held(work, Step.DELIVER, Problem(kind)) if work:
            return kind in _NOT_MERGED
    return False


def are_stacked(one: TaskState, other: TaskState) -> bool:
    """The upper one has seen the lower one's work, and is restacked if that changes. So the two never collide."""
    return one.key in other.stack.keys or other.key in one.stack.keys


def layer_of(task: TaskState) -> Layer | None:
    work = task.work
    return Layer(task.key, str(task.branch), work.base, work.head, work.files) if work else None


def waiting_for_merges(plan: Plan) -> list[str]:
    """The tasks that cannot start without `--stack` while nothing is merged, as far as the plan can tell."""
    waiting, built = list[str](), dict[str, Claims]()
    for task in (plan.by_key[key] for wave in plan.waves for key in wave):
        needs_merge = any(key in built or key in waiting for key in task.depends_on)
        if needs_merge or (task.closing and built) or any(map(task.claims.meets, built.values())):
            waiting.append(task.key)
        elif task.builds:
            built[task.key] = task.claims
    return waiting


class Stacks:
    """A run's stacks at one moment. Without `--stack` nothing can be built on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.settings, self.plan = snapshot.run.settings, snapshot.plan
        self.tasks: Mapping[str, TaskState] = {task.key: task for task in snapshot.tasks}
        self._can_be_built_on: dict[str, bool] = {}

    def bases(self) -> set[str]:
        return {key for key in self.tasks if self.can_be_built_on(key)} if self.settings.stack else set()

    def can_be_built_on(self, key: str) -> bool:
        if key not in self._can_be_built_on:
            self._can_be_built_on[key] = False  # people can merge branches into each other in a circle
            self._can_be_built_on[key] = self._is_base(self.tasks[key])
        return self._can_be_built_on[key]

    def to_stand_on(self, task: TaskState) -> list[str]:
        """The unmerged tasks whose work its base has to have."""
        wanted = task.stack.wanted if task.holds_claims else ()
        keys = dict.fromkeys([*task.stack.keys, *self.needed_by(task.key), *wanted])
        return [key for key in keys if self.tasks[key].phase not in DONE and not self.is_gone(key)]

    def awaited_by(self, task: TaskState) -> tuple[str, ...]:
        return tuple(key for key in self.to_stand_on(task) if not self.can_be_built_on(key))

    def layers_for(self, task: TaskState) -> list[TaskState]:
        """All that it would stand on, directly or not, the lowest first."""
        found: dict[str, None] = {}
        seen = {task.key}

        def visit(key: str) -> None:
            key = self.carrier(key).key
            if key not in seen and self.tasks[key].phase not in DONE:
                seen.add(key)
                for lower in self.to_stand_on(self.tasks[key]):
                    visit(lower)
                found[key] = None

        for key in self.to_stand_on(task):
            visit(key)
        return [self.tasks[key] for key in found]

    def seen_by(self, task: TaskState) -> set[str]:
        """The tasks whose work it was built on before that landed, and those that were merged into them."""
        keys = set(task.stack.keys)
        commits = {self.tasks[key].commit for key in keys} - {None}
        return {
            key for key, other in self.tasks.items() if self.carrier(key).key in keys or other.commit in commits
        } | keys

    def above(self, key: str) -> list[TaskState]:
        return [task for task in self.tasks.values() if key in task.stack.keys and task.phase not in DONE]

    def needed_by(self, key: str) -> list[str]:
        """Its dependencies, and those of the ones that only report, since they pass on what they were shown."""
        direct = self.plan.by_key[key].depends_on
        indirect = (each for other in direct if not self.plan.by_key[other].builds for each in self.needed_by(other))
        return [*direct, *indirect]

    def carrier(self, key: str) -> TaskState:
        """The task whose branch has its work: itself, unless a person has merged it into its parent."""
        task, seen = self.tasks[key], {key}
        while isinstance(task.stage, InParent) and task.stage.parent not in seen:
            seen.add(task.stage.parent)
            task = self.tasks[task.stage.parent]
        return task

    def is_gone(self, key: str) -> bool:
        """Whether its work is not going to land. One that is only held up keeps what is built on it."""
        task = self.tasks[key]
        match task.stage:
            case Failed() | Cancelled():
                return True
            case Blocked():
                return any(map(self.is_gone, self.needed_by(key)))
            case Held(why=OutOfRepairs()):
                return not hearing.awaits_word(task)
            case Held(why=Problem(kind)):
                return kind in _NOT_TO_LAND or task.undone is not None
        return False

    def has_same_layers(self, task: TaskState) -> bool:
        """Whether it stands on the right tasks, though those may have new commits."""
        stack, under = task.stack, self.to_stand_on(task)
        if (stack.wanted and task.holds_claims) or (stack.layers and not stack.branch):
            return False
        if any(self.tasks[key].commit for key in stack.parents):
            return False
        if any(isinstance(self.tasks[key].stage, InParent) for key in under if key in stack.keys):
            return False
        under = [key for key in (self.carrier(each).key for each in under) if key != task.key]
        return set(under) == {key for key in stack.keys if not self.tasks[key].commit}

    def changed_layers(self, task: TaskState) -> list[Layer]:
        """As it has them. A parent that was merged while its agent started over has no work left to compare."""
        pairs = ((layer, self.tasks[layer.key]) for layer in task.stack.layers)
        return [layer for layer, now in pairs if layer != layer_of(now) and (now.work or not now.commit)]

    def is_current(self, task: TaskState) -> bool:
        return self.has_same_layers(task) and not self.changed_layers(task)

    def is_stranded(self, task: TaskState) -> bool:
        """Whether it stands on work that is not on its way. It must then let go of its claims, as that has."""
        return any(_waits_in_queue(self.tasks[key]) for key in task.stack.keys)

    def has_lost_layer(self, task: TaskState) -> bool:
        return any(map(self.is_gone, task.stack.keys))

    def blockers(self, task: TaskState) -> dict[str, str]:
        """The phases of the tasks that have stopped, and that it cannot do without."""
        keys = self.plan.by_key[task.key].depends_on
        if self.settings.stack:
            shared = (key for key in task.stack.keys if not self.is_gone(self.carrier(key).key))
            keys = (*self.needed_by(task.key), *shared)
        stopped = (each for each in map(self.carrier, keys) if each.phase in GIVEN_UP and each.key != task.key)
        return {each.key: each.phase.value for each in stopped if not (self.settings.stack and is_held_green(each))}

    def held_beside(self, task: TaskState) -> list[TaskState]:
        """Green work that is held for want of a merge has no claims. It can be built on, and so wins a collision."""
        held = (self.tasks[key] for key in sorted(self.bases()) if is_held_green(self.tasks[key]))
        return [other for other in held if not are_stacked(task, other)]

    def wanted_by(self, task: TaskState, also: Iterable[str] = ()) -> tuple[str, ...]:
        """For a task that is being admitted: the green ones that it shares a file with, or fails together with."""
        bases = {key for key in self.bases() if task.key not in (key, *self.tasks[key].stack.keys)}
        clashing = task.stage.fails_after if isinstance(task.stage, Deferred) else ()
        return tuple(sorted({*self.sharing_files(task, bases), *bases.intersection([*clashing, *also])}))

    def sharing_files(self, task: TaskState, keys: Iterable[str]) -> list[str]:
        """By what they have really changed. Its own plan counts only until it has a change too."""
        is_built = task.changed_files and not task.claims_are_exact
        mine = Claims(frozenset(task.changed_files)) if is_built else task.claims
        return [key for key in keys if key != task.key and mine.meets(Claims(frozenset(self.tasks[key].changed_files)))]

    def _is_base(self, task: TaskState) -> bool:
        stage = task.stage
        if isinstance(stage, InParent):
            carrier = self.carrier(task.key)
            return stage.found_in == carrier.head and self.can_be_built_on(carrier.key)
        if not (is_held_green(task) or (isinstance(stage, Ready) and task.phase is Phase.READY)):
            return False
        is_held_up = not isinstance(stage, Ready) or (stage.obstacle and not stage.obstacle.passing)
        if has_consent(task, self.settings) and may_be_merged(task) and not is_held_up:
            return False  # it is about to land, and the target is the better base
        return self.is_current(task) and not self.awaited_by(task)


def may_be_merged(task: TaskState) -> bool:
    """By the tool, which merges from the bottom up and only into the target."""
    return not (task.stack.layers or task.publication.in_native_stack)


def _waits_in_queue(task: TaskState) -> bool:
    why = task.stage.why
    return isinstance(task.stage, Unadmitted) and isinstance(why, Wait) and why.on is not Awaited.NEW_LOOK
