"""A quiet night of stacking, one thing that people do in the morning, and the landing of all that is left."""

from parallel_issues.config.settings import Gate, Land, MergeMethod, MergeMode, Settings
from parallel_issues.model.forge import PullState
from parallel_issues.model.remarks import RemarkKind
from parallel_issues.model.run import Ask, Request, RunState
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import Task
from parallel_issues.render.stacks import stacked_on
from parallel_issues.structs import replace
from tests.support.simulation.history import History
from tests.support.simulation.world import Crash, World

SETTINGS = Settings(
    land=Land.PR, merge=MergeMode.NEVER, stack=True, check=(Gate("check", "test"),), ci_settle=0, ci_grace=4
)
# By task: those that it depends on, and its files. In each, task 2 depends on task 1 and task 3 only shares a file.
SHAPES = {
    "chain": {"1": ("", "ab"), "2": ("1", "ac"), "3": ("", "bcd")},
    "diamond": {"1": ("", "ab"), "2": ("1", "ac"), "3": ("", "bd"), "4": ("23", "e")},
    "fan": {"1": ("", "ab"), "2": ("1", "ac"), "3": ("", "bd"), "4": ("1", "e")},
}
PARENTS = {
    "chain": {"1": [], "2": ["1"], "3": ["2"]},
    "diamond": {"1": [], "2": ["1"], "3": ["1"], "4": ["2", "3"]},
    "fan": {"1": [], "2": ["1"], "3": ["1"], "4": ["1"]},
}


class KillingWorld(World):
    """Once it has a `run`, it kills the orchestrator after every effect, but not when it only does that again."""

    def __init__(self, seed):
        super().__init__(seed)
        self.run, self.killed_at = None, set()

    def _may_crash(self, number, moment, what):
        if self.run is None or moment == "before":
            return
        last = self.run.store.entries[-1:] if what == "saving" else []
        states = tuple((type(task.stage), task.head, task.publication) for task in self.run.tasks.values())
        place = what, *((entry.task, entry.event) for entry in last), states, len(self.run.store.current.proofs)
        if place not in self.killed_at:
            self.killed_at.add(place)
            self.say(f"CRASH after {what}")
            raise Crash


class StackedRun(History):
    def __init__(self, shape, method=MergeMethod.SQUASH, **settings):
        world = KillingWorld(0)
        world.is_calm = True
        tasks = tuple(
            Task(
                key, f"Task {key}", depends_on=tuple(needs), files=tuple(f"{name}.py" for name in files), issue=int(key)
            )
            for key, (needs, files) in SHAPES[shape].items()
        )
        super().__init__(world, replace(SETTINGS, **settings), tasks)
        self.shape, self.tasks = shape, self.store.states
        world.as_time_passes.remove(self.people.act)
        if forge := self.forge:
            forge.has_ci, forge.has_queue, forge.needs_review, forge.up_to_date = True, False, False, False
            forge.method, forge.ci_runs_on_stacks = method, method is not MergeMethod.MERGE
            forge.deletes_merged_branches = method is MergeMethod.REBASE

    def night(self):
        self.orchestrate()
        assert self.phases() == dict.fromkeys(SHAPES[self.shape], Phase.READY)
        assert self.store.current.state is RunState.FINISHED
        assert self.parents() == PARENTS[self.shape]
        assert self.target_branches()["main"] == self.plan.base
        self.check_pulls()

    def land(self):
        self.store.post(Request(Ask.MERGE_MODE, MergeMode.AUTO))
        self.orchestrate()

    def phases(self):
        return {key: task.phase for key, task in self.tasks.items()}

    def parents(self):
        snapshot = self._engine().ctx.snapshot()
        return {key: sorted(stacked_on(snapshot, task)) for key, task in self.tasks.items()}

    def rebuilt(self):
        return {key for key, task in self.tasks.items() if len(task.builds) > 1}

    def pull(self, key):
        return self.forge.opened[self.tasks[key].pr]

    def authors(self, lines):
        return {self.runner.jobs[line].job.task for _, line in lines if line in self.runner.jobs}

    def on_target(self):
        return self.authors(self.git.lines(self.target_branches()["main"]))

    def push(self, key, path):
        branches, branch = self.remote.branches, self.tasks[key].branch
        branches[branch] = self.git.edit(branches[branch], [(path, "by a person")])
        self.promises.pushed_by_people[branches[branch]] = branch

    def check_pulls(self, also=None):
        """Each that is ready goes into what it stands on, and shows only its own work. `also` is one's passenger."""
        git, parents = self.git, self.parents()
        assert not self.forge or len(self.forge.opened) == len(self.tasks), "a pull request was opened anew"
        for key, task in self.tasks.items() if self.forge else ():
            pull = self.pull(key)
            if task.phase is Phase.READY and key != also:
                assert pull.state is PullState.OPEN
                assert (pull.target == "main") == (not parents[key])
                fork = git.merge_base(self.remote.branches[pull.target], task.head)
                assert self.authors(git.lines(fork) ^ git.lines(self.forge.head(pull))) - {also} == {key}
                assert all(f"#{self.tasks[parent].pr}" in self.forge.bodies[task.pr] for parent in parents[key])
                assert all(f"#{task.pr}" in self.forge.bodies[self.tasks[parent].pr] for parent in parents[key])

    def all_lands(self, rebuilt=frozenset()):
        self.land()
        assert set(self.phases().values()) == {Phase.LANDED}
        assert (self.on_target(), self.rebuilt()) == (set(self.tasks), rebuilt)
        self.check_pulls()
        with_persons_commit = {task.branch for task in self.tasks.values() if task.publication.merged_unseen}
        assert not self.forge or set(self.remote.branches) - with_persons_commit == {"main"}


def we_merge(run):
    run.all_lands()


def a_person_merges_the_parent(run):
    heads = {key: task.head for key, task in run.tasks.items()}
    run.forge.reviewers.write(run.pull("3"), RemarkKind.APPROVAL)
    run.forge.squash(run.pull("1"), by_tool=False)
    run.orchestrate()
    run.check_pulls()
    assert run.pull("2").target == "main"
    assert run.tasks["2"].head != heads["2"], "it is not proved again"
    assert run.forge.method is MergeMethod.REBASE or run.git.contains(run.tasks["3"].head, heads["3"])
    run.all_lands()


def a_person_merges_the_parent_and_deletes_its_branch(run):
    run.forge.squash(run.pull("1"), by_tool=False)
    run.forge.delete_branch(run.tasks["1"].branch)
    run.orchestrate()
    run.check_pulls()
    run.all_lands()


def a_person_pushes_to_the_parent(run):
    run.push("1", "f.py")
    run.orchestrate()
    run.check_pulls()
    assert all(("f.py", "by a person") in run.git.lines(task.head) for task in run.tasks.values())
    run.all_lands()


def a_person_pushes_to_the_parent_in_a_childs_file(run):
    run.push("1", "d.py")
    run.orchestrate()
    run.check_pulls()
    run.all_lands(rebuilt={"3"})


def a_person_pushes_to_the_parent_and_merges_it(run):
    run.push("1", "d.py")
    run.forge.squash(run.pull("1"), by_tool=False)
    run.all_lands(rebuilt={"3"})


def a_review_changes_the_parent(run):
    run.forge.reviewers.write(run.pull("1"), RemarkKind.CHANGE_REQUEST, asks=True)
    run.orchestrate()
    run.check_pulls()
    run.forge.reviewers.write(run.pull("1"), RemarkKind.APPROVAL)
    run.all_lands(rebuilt={"1", "2", "3"})


def a_person_merges_a_child_into_its_parent(run):
    run.forge.squash(run.pull("2"), by_tool=False)
    run.orchestrate()
    assert set(run.phases().values()) == {Phase.READY}
    assert "Closes #2" in run.forge.bodies[run.tasks["1"].pr]
    run.check_pulls(also="2")
    run.all_lands()
    assert (run.tasks["2"].commit, run.forge.closed_issues) == (run.tasks["1"].commit, {2})


def the_parent_is_closed(run):
    run.forge.end(run.pull("1"), PullState.CLOSED)
    _goes_on_without_the_parent(run, Phase.HELD)


def the_parent_is_cancelled(run):
    run.store.post(Request(Ask.CANCEL, "1"))
    _goes_on_without_the_parent(run, Phase.CANCELLED)


def _goes_on_without_the_parent(run, phase):
    run.land()
    assert run.phases() == dict.fromkeys(run.tasks, Phase.BLOCKED) | {"1": phase, "3": Phase.LANDED}
    assert (run.on_target(), run.rebuilt()) == ({"3"}, {"3"})
    assert not run.git.contains(run.remote.branches["main"], run.tasks["1"].head)
    run.check_pulls()


def the_target_moves(run):
    before = dict(run.remote.branches)
    run.remote.branches["main"] = before["main"] = run.git.edit(before["main"], [("f.py", "by a person")])
    run.orchestrate()
    assert run.remote.branches == before
    run.all_lands()


DEEDS = (
    we_merge,
    a_person_merges_the_parent,
    a_person_merges_the_parent_and_deletes_its_branch,
    a_person_pushes_to_the_parent,
    a_person_pushes_to_the_parent_in_a_childs_file,
    a_person_pushes_to_the_parent_and_merges_it,
    a_review_changes_the_parent,
    a_person_merges_a_child_into_its_parent,
    the_parent_is_closed,
    the_parent_is_cancelled,
    the_target_moves,
)


def play(shape, deed, method, *, is_killed=False):
    """Every deed has the same night, so only one is killed in that too. Gives the number of kills."""
    run = StackedRun(shape, method)
    try:
        run.world.run = run if is_killed and deed is we_merge else None
        run.night()
        run.world.run = run if is_killed else None
        deed(run)
    except Exception as error:
        raise AssertionError(f"{shape}, {deed.__name__}, {method}: {error!r}\n{run.story()}") from error
    return len(run.world.killed_at)
