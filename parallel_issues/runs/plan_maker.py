"""From the work that the command line names to a verified plan."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.lifecycle.model_choice import with_models
from parallel_issues.model.job import Outcome
from parallel_issues.model.notices import Notice
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import NO_EARLIER_WORK, Batch, Kind, Origin, Plan, Task
from parallel_issues.paths import Claims
from parallel_issues.planning.estimate import PastTask, estimate, past_tasks
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.render.notices import notice_text
from parallel_issues.render.prompt import scout_prompt
from parallel_issues.runs import plan_warnings
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.query import all_runs
from parallel_issues.runs.services import Services
from parallel_issues.sources import predict, scouting
from parallel_issues.sources.describe.planner import Describer
from parallel_issues.sources.issues.batch import collect
from parallel_issues.sources.issues.export import collect_export
from parallel_issues.sources.issues.query import IssueQuery
from parallel_issues.sources.lists.batch import collect_list, first_batch, with_kind
from parallel_issues.sources.read_only_jobs import ReadOnlyJobs
from parallel_issues.sources.saved_plan.load import load_plan
from parallel_issues.sources.task_files.batch import collect_task_files
from parallel_issues.structs import replace
from parallel_issues.system.store import Store
from parallel_issues.text import one_line

RUNS_LEARNED_FROM = 20
Resolve = Callable[[Iterable[str]], Claims]  # from paths and globs as they were typed
Replan = Callable[[Plan, str], Plan]  # plans again, with feedback in words
Complete = Callable[[Plan], Plan]  # finishes a plan that a person has changed, or refuses it


class Prompter(Protocol):
    """The person who starts a run."""

    @property
    def interactive(self) -> bool: ...

    def say(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def choose(self, question: str, options: Sequence[str], default: str) -> str:
        """`default` is the safe answer, which is taken when nobody answers."""

    def confirm(self, question: str) -> bool: ...

    def show_plan(self, plan: Plan, settings: Settings) -> None: ...

    def approve(
        self, plan: Plan, settings: Settings, resolve: Resolve, revise: Replan | None, complete: Complete
    ) -> Plan | None:
        """The plan as approved, perhaps after changes, or None for Cancel."""


class PlanMaker:
    def __init__(
        self, work: ChosenWork, services: Services, store: Store, prompter: Prompter, base: str, base_name: str
    ) -> None:
        self.work = work
        self.services = services
        self.store = store
        self.prompter = prompter
        self.base = base
        self._base_name = base_name
        self.settings = services.settings
        self._outcomes: list[Outcome] = []
        self.earlier = NO_EARLIER_WORK
        address = services.known_address
        repo, site = (address.repo, address.web_url) if address else (None, "")
        self.reader = Reader(services.git.files(base), repo, self.settings.vocabulary, site)

    def plan(self) -> Plan:
        return self._with_warnings(self._saved_plan() if self.work.plan else self._planned(self._collect()))

    def revise(self, plan: Plan, feedback: str) -> Plan:
        self.prompter.say(f"Asking {self.settings.agent} to plan again…")
        return self._with_warnings(self._planned(self.describer.revise(plan, feedback)))

    def estimated(self, plan: Plan) -> Plan:
        return replace(plan, estimate=estimate(plan, plan.tasks, self.past_tasks))

    @cached_property
    def past_tasks(self) -> list[PastTask]:
        finished = (each for each in self._recent_runs if each.run.state is RunState.FINISHED and each.tasks)
        logged = (replace(each, log=tuple(self.store.log(each.run.id))) for each in finished)
        return [task for each in logged for task in past_tasks(each)]

    @cached_property
    def _recent_runs(self) -> list[Snapshot]:
        return list(all_runs(self.store, self.store.ids()[:RUNS_LEARNED_FROM]))

    @property
    def cost_usd(self) -> float | None:
        costs = [outcome.cost_usd for outcome in self._outcomes if outcome.cost_usd is not None]
        return sum(costs) if costs else None

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(dict.fromkeys(notice for outcome in self._outcomes for notice in outcome.notices))

    @cached_property
    def describer(self) -> Describer:
        return Describer(str(self.work.describe), self._jobs(), self.services.references)

    def _with_warnings(self, plan: Plan) -> Plan:
        found = [] if self.settings.temporal else plan_warnings.of_environment(self.services.git, self.settings)
        found += plan_warnings.of_guarded_files(plan, self.settings)
        found += plan_warnings.of_fixed_model(self.settings)
        found += map(notice_text, self.notices)
        warnings = tuple(dict.fromkeys((*plan_warnings.of_thin_texts(plan), *plan.warnings, *found)))
        return self.estimated(replace(with_models(plan, self.settings), warnings=warnings))

    def _jobs(self) -> ReadOnlyJobs:
        git, runner, run_id, names = self.services.git, self.services.runner, self.services.run_id, (self._base_name,)
        return ReadOnlyJobs(git, self.base, self.settings, self.reader, runner, run_id, self._outcomes, names)

    def _collect(self) -> Batch:
        work = self.work
        if work.issues:
            return collect_export(work.text, self.reader, work.query, self.settings.trusted_bots, self.earlier)
        if work.tasks:
            return collect_task_files(Path(work.tasks), work.words, self.reader, self.earlier, all_ready=work.all_ready)
        if work.punch_list:
            return self._list_batch()
        if work.describe:
            self.prompter.say(f"Asking {self.settings.agent} to split the work into units…")
            return self.describer.propose()
        tracker, settings = self.services.tracker, self.settings
        return collect(tracker, self.reader, work.query, settings.owned, self.earlier, settings.forge)

    def _planned(self, batch: Batch) -> Plan:
        services, settings = self.services, self.settings
        if settings.unknown is Unknown.SCOUT and any(task.builds and not task.names_files for task in batch.tasks):
            self.prompter.say(f"Asking {settings.agent} which files the tasks will change…")
            batch = scouting.scout(batch, self._jobs(), lambda task: scout_prompt(services.references, task))
        batch, hubs = predict.predict_files(batch, services.git, self.base, settings, list(self._earlier_work()))
        return replace(make_plan(batch, settings, self.base, hubs), full_power=batch.full_power)

    def _earlier_work(self) -> Iterable[tuple[str, tuple[str, ...]]]:
        """The text and the changed files of tasks that recent runs got green."""
        for snapshot in self._recent_runs:
            for state in snapshot.tasks:
                if state.phase in (Phase.LANDED, Phase.READY):
                    task = snapshot.plan.by_key[state.key]
                    yield f"{task.title}\n{task.body}", state.changed_files

    def _saved_plan(self) -> Plan:
        def fetch(numbers: Sequence[int]) -> Batch:
            tracker, settings = self.services.tracker, self.settings
            return collect(tracker, self.reader, IssueQuery(numbers), settings.owned, forge=settings.forge)

        on_github = self.work.origin is Origin.GITHUB
        panes = self.settings.panes if self.work.sets_panes else None
        plan = load_plan(self.work.text, self.reader, fetch if on_github else None, panes=panes)
        moved = plan.base and plan.base != self.base
        note = f"The plan was made on {plan.base[:10]}. Work starts from {self.base[:10]}."
        return replace(plan, base=self.base, warnings=plan.warnings + ((note,) if moved else ()))

    def _list_batch(self) -> Batch:
        settings, prompter = self.settings, self.prompter
        batch = collect_list(self.work.text, self.reader, settings, self.earlier)
        asks = prompter.interactive and not (settings.yes or settings.dry_run)
        size = len(batch.tasks)
        question = f"The list has {size} items to run. Take only the first {settings.list_warn} now?"
        if asks and size > settings.list_warn and prompter.confirm(question):
            batch = first_batch(batch, settings.list_warn)

        def with_clear_kind(task: Task) -> Task:
            if task.kind is not Kind.AMBIGUOUS or not (asks or settings.yes):
                return task
            kinds = [kind.value for kind in Kind if kind is not Kind.AMBIGUOUS]
            question = f'What kind of work is item {task.key}, "{one_line(task.title, 70)}"?'
            return with_kind(task, Kind(prompter.choose(question, kinds, Kind.DEV.value)) if asks else Kind.DEV)

        return replace(batch, tasks=tuple(map(with_clear_kind, batch.tasks)))
