"""`add`: planning more work into a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.replanning import with_tasks
from parallel_issues.lifecycle.staffing import first_states
from parallel_issues.model.run import Revision, RunState, Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import Batch, EarlierWork, Origin, Plan, Task
from parallel_issues.planning.estimate import estimate
from parallel_issues.planning.names import key_names, task_name
from parallel_issues.render.plan import added_section
from parallel_issues.runs import create, preflight, query, revising
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.control import RunControl
from parallel_issues.runs.crew_choice import choose_crews
from parallel_issues.runs.plan_checks import refuse_if_all_missing, refuse_unfit
from parallel_issues.runs.plan_maker import PlanMaker, Prompter
from parallel_issues.runs.services import Services
from parallel_issues.structs import replace
from parallel_issues.system import documents


class _AdditionMaker(PlanMaker):
    """Plans the new work by itself, and then gives it back its dependencies on the run's tasks."""

    def _planned(self, batch: Batch) -> Plan:
        own = {task.key for task in batch.tasks}
        on_run = {task.key: set(task.depends_on) & self.earlier.titles.keys() - own for task in batch.tasks}
        apart = (replace(task, depends_on=_without(task.depends_on, on_run[task.key])) for task in batch.tasks)
        plan = super()._planned(replace(batch, tasks=tuple(apart)))
        tasks = (replace(it, depends_on=(*sorted(on_run.get(it.key, ())), *it.depends_on)) for it in plan.tasks)
        return replace(plan, tasks=tuple(tasks))


class Addition:
    """`settings` are the run's, with those that this command was given."""

    plan: Plan

    def __init__(self, run: RunControl, work: ChosenWork, settings: Settings, prompter: Prompter) -> None:
        self.run, self.prompter, self.settings = run, prompter, settings
        self.snapshot = snapshot = query.load(run.store, run.run_id)
        self.work = work = replace(work, on_github=snapshot.plan.origin is Origin.GITHUB)
        self._check_fit()
        # Scouts and planners get a run's folder of their own, so that they never end this run's tmux server.
        self.services = Services(run.services(snapshot.run).git, settings, create.new_run_id(run.store), prompter.warn)
        branch, git = snapshot.run.target.branch, self.services.git
        tips = (*snapshot.run.seen_tips.get(branch, ())[-1:], snapshot.plan.base)
        base = next((tip for tip in tips if git.resolve(tip)), "HEAD")
        self.maker = _AdditionMaker(work, self.services, run.store, prompter, base, snapshot.run.target.base)
        self.maker.earlier = _earlier_work(snapshot, work.origin)

    @property
    def tasks(self) -> list[Task]:
        return [task for task in self.plan.tasks if task.key not in self.snapshot.plan.by_key]

    def propose(self) -> bool:
        """Make `plan`, which has the run's tasks too, and show it. True if it is approved."""
        settings = self.settings
        can_approve = settings.dry_run or settings.yes or self.prompter.interactive
        agent_plans = self.work.is_planned_by_agent(settings)
        if agent_plans and not can_approve:
            raise UserError(create.NO_TERMINAL)
        try:
            if agent_plans:
                preflight.require(preflight.machine(self.services))
            self._show(self.maker.plan())
            if not self.tasks or settings.dry_run or settings.yes:
                return bool(self.tasks) and not settings.dry_run
            if not can_approve:
                raise UserError(create.NO_TERMINAL)
            revise = self._revised if self.work.describe else None
            approved = self.prompter.approve(self.plan, settings, self.maker.reader.resolve, revise, self._adjusted)
            self.plan = approved or self.plan
            return bool(approved and self.tasks)
        finally:
            if agent_plans:
                self.services.runner.close()

    def record(self) -> None:
        run, tasks, work = self.run, self.tasks, self.work
        own = replace(self._own, tasks=tuple(tasks), waves=(tuple(task.key for task in tasks),))
        staffing = choose_crews(self.services, own, self.snapshot.run.flags or (), self.prompter)
        revision = Revision(
            tuple(tasks),
            added=tuple(first_states(run.run_id, own, self.settings, staffing)),
            skipped=self.plan.skipped,
            task_folder=create.task_folder(work, own),
            exports=work.exports,
            planning_usd=self.maker.cost_usd,
            notices=self.maker.notices,
        )
        revising.apply(run, revision)
        stored = run.store.plan(run.run_id)
        if lost := [task.key for task in tasks if not _is_same(task, stored.by_key.get(task.key))]:
            raise UserError(f"The run changed meanwhile, so {key_names(self.plan, lost)} did not go in. Add it again.")
        try:
            section = added_section(stored, [task.key for task in tasks])
            documents.add_section(self.services.git.root, stored.document, section, self.settings.plan_dir)
        except UserError as error:
            self.prompter.warn(str(error))

    def _check_fit(self) -> None:
        work, run, repo = self.work, self.snapshot.run, self.snapshot.plan.repo
        if run.cancelling or run.state is RunState.CANCELLED:
            raise UserError(f"Run {run.id} is cancelled, so nothing can be added to it. Start a new run.")
        if work.repo and repo and work.repo.lower() != repo.lower():
            raise UserError(f"The work is in {work.repo}, and run {run.id} in {repo}. Start a run of its own there.")
        work.check_source()
        if work.tasks and run.task_folder and Path(work.tasks).resolve() != Path(run.task_folder):
            raise UserError(f"Run {run.id} takes its task files from {run.task_folder}. Move the new ones there.")

    def _show(self, own: Plan) -> None:
        self.plan = self._fitted(own)
        refuse_if_all_missing(own)
        if not self.settings.dry_run:
            refuse_unfit(self.services, self.run.store, replace(own, tasks=tuple(self.tasks)))
        self.prompter.show_plan(self.plan, self.settings)

    def _fitted(self, own: Plan) -> Plan:
        self._own = own
        tasks, repeated = _new_tasks(own, self.snapshot.plan)
        said = (f"Already in this run: {key_names(self.snapshot.plan, repeated, 20)}.",) if repeated else ()
        skipped = tuple(each for each in own.skipped if each.key not in self.snapshot.plan.by_key)
        return self._with_run(tasks, replace(own, skipped=skipped, warnings=(*said, *own.warnings)))

    def _with_run(self, tasks: Sequence[Task], about: Plan) -> Plan:
        """The run's plan with the tasks, and with what `about` says of them."""
        plan = with_tasks(self.snapshot, tasks)
        reruns = round(max(plan.expected_reruns - self.snapshot.plan.expected_reruns, 0), 2)
        plan = replace(plan, expected_reruns=reruns, estimate=estimate(plan, tasks, self.maker.past_tasks))
        return replace(plan, skipped=about.skipped, warnings=about.warnings, owner_hints=())

    def _revised(self, _: Plan, feedback: str) -> Plan:
        return self._fitted(self.maker.revise(self._own, feedback))

    def _adjusted(self, plan: Plan) -> Plan:
        earlier = self.snapshot.plan
        if touched := [task.key for task in earlier.tasks if plan.by_key.get(task.key) != task]:
            raise UserError(f"Only new tasks can be changed here, and the run has {key_names(earlier, touched)}.")
        return self._with_run([task for task in plan.tasks if task.key not in earlier.by_key], plan)


def _earlier_work(snapshot: Snapshot, origin: Origin) -> EarlierWork:
    """Those of the run's tasks that the new work's text can name: the second item of a list is not issue 2."""
    plan = snapshot.plan
    tasks = [task for task in plan.tasks if not task.closing]
    if origin in (Origin.GITHUB, Origin.EXPORT):
        tasks = [task for task in tasks if task.issue]
    elif origin is Origin.TASK_FILES:
        tasks = [task for task in tasks if task.source_file]
    keys = [*plan.by_key, *(each.key for each in plan.skipped)]
    last = max((int(key) for key in keys if key.isdecimal()), default=0)
    landed = frozenset(state.key for state in snapshot.tasks if state.phase is Phase.LANDED)
    return EarlierWork({task.key: task.title for task in tasks}, landed, last)


def _new_tasks(own: Plan, earlier: Plan) -> tuple[list[Task], list[str]]:
    """The tasks that the run lacks, under keys that are free, and the run's keys of the others."""
    keys, repeated = {}, []
    for task in own.tasks:
        if same := next((other for other in earlier.tasks if _is_same(task, other)), None):
            keys[task.key] = same.key
            repeated += [] if task.closing else [same.key]
        elif task.key in earlier.by_key:
            if task.issue or task.source_file:
                other = earlier.by_key[task.key]
                problem = f'The run has another task with the key of {task_name(task)}: "{other.title}"'
                raise UserError(f"{problem}. Give this work a run of its own.")
            taken = {*earlier.by_key, *own.by_key, *keys.values()}
            keys[task.key] = next(key for n in range(2, len(taken) + 3) if (key := f"{task.key}-{n}") not in taken)
    renamed = [_renamed(task, keys) for task in own.tasks]
    return [task for task in renamed if task.key not in earlier.by_key], repeated


def _is_same(task: Task, other: Task | None) -> bool:
    if other is None or task.closing or other.closing:
        return other is not None and task.closing == other.closing
    if task.issue or task.source_file:
        return (task.key, task.issue, bool(task.source_file)) == (other.key, other.issue, bool(other.source_file))
    return (task.title, task.body) == (other.title, other.body)


def _renamed(task: Task, keys: Mapping[str, str]) -> Task:
    evidence = (replace(item, subject=keys.get(item.subject, item.subject)) for item in task.dependency_evidence)
    depends_on = tuple(dict.fromkeys(keys.get(key, key) for key in task.depends_on))
    return replace(task, key=keys.get(task.key, task.key), depends_on=depends_on, dependency_evidence=tuple(evidence))


def _without(keys: Sequence[str], others: set[str]) -> tuple[str, ...]:
    return tuple(key for key in keys if key not in others)
