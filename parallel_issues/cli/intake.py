"""From the command line's choice of work to a verified plan."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from parallel_issues.cli.choice import Choice
from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.wiring import Wiring
from parallel_issues.config.settings import Unknown
from parallel_issues.model.stages import Phase
from parallel_issues.model.task import Batch, Kind, Origin, Plan, Task
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.query import IssueQuery
from parallel_issues.sources.predict import predict_files
from parallel_issues.structs import replace
from parallel_issues.system.store import Store
from parallel_issues.text import one_line

if TYPE_CHECKING:
    from parallel_issues.sources.describe.planner import Describer

RUNS_LEARNED_FROM = 20


class Intake:
    def __init__(self, choice: Choice, wiring: Wiring, store: Store, terminal: Terminal, base: str) -> None:
        self.choice, self.wiring, self.store, self.terminal, self.base = choice, wiring, store, terminal, base
        self.settings = wiring.settings
        self._scouting_usd: list[float] = []
        address = wiring.known_address
        self.reader = Reader(wiring.git.files(base), address.repo if address else None, self.settings.vocabulary)

    def plan(self) -> Plan:
        return self._saved_plan() if self.choice.plan else self._planned(self._collect())

    def rethink(self, plan: Plan, feedback: str) -> Plan:
        self.terminal.say(f"Asking {self.settings.agent} to plan again…")
        return self._planned(self.describer.rethink(plan, feedback))

    @property
    def cost_usd(self) -> float | None:
        planner = self.describer.cost_usd if self.choice.describe else None
        costs = self._scouting_usd + ([] if planner is None else [planner])
        return sum(costs) if costs else None

    @cached_property
    def describer(self) -> "Describer":
        from parallel_issues.sources.describe.planner import Describer

        wiring = self.wiring
        return Describer(
            str(self.choice.describe), wiring.git, self.base, self.settings, self.reader, wiring.runner, wiring.run_id,
            wiring.references,
        )  # fmt: skip

    def _collect(self) -> Batch:
        choice = self.choice
        if choice.issues:
            from parallel_issues.sources.issues.export import collect_export

            return collect_export(choice.text, self.reader, choice.request)
        if choice.tasks:
            from parallel_issues.sources.task_files.batch import collect_task_files

            return collect_task_files(Path(choice.tasks), choice.words, self.reader, all_ready=choice.all_ready)
        if choice.punch_list:
            return self._punch_list()
        if choice.describe:
            self.terminal.say(f"Asking {self.settings.agent} to split the work into units…")
            return self.describer.propose()
        from parallel_issues.sources.issues.github import collect

        return collect(self.wiring.tracker, self.reader, choice.request, self.settings.owned)

    def _planned(self, batch: Batch) -> Plan:
        wiring, settings = self.wiring, self.settings
        if settings.unknown is Unknown.SCOUT and any(task.builds and not task.names_files for task in batch.tasks):
            from parallel_issues.render.prompt import scout_prompt
            from parallel_issues.sources.scouting import scout

            self.terminal.say(f"Asking {settings.agent} which files the tasks will change…")
            batch = scout(
                batch, wiring.git, self.base, settings, self.reader, wiring.runner, wiring.run_id,
                lambda task: scout_prompt(wiring.references, task),
            )  # fmt: skip
            self._scouting_usd += [] if batch.cost_usd is None else [batch.cost_usd]
        predicted = predict_files(batch, wiring.git, self.base, settings, self._earlier_work())
        return replace(make_plan(predicted.batch, settings, self.base, predicted.hubs), full_power=batch.full_power)

    def _earlier_work(self) -> list[tuple[str, tuple[str, ...]]]:
        earlier = []
        for run_id in self.store.ids()[:RUNS_LEARNED_FROM]:
            if states := [s for s in self.store.tasks(run_id) if s.phase in (Phase.LANDED, Phase.READY)]:
                tasks = self.store.plan(run_id).by_key
                earlier += [(f"{tasks[s.key].title}\n{tasks[s.key].body}", s.changed_files) for s in states]
        return earlier

    def _saved_plan(self) -> Plan:
        from parallel_issues.sources.issues.github import collect
        from parallel_issues.sources.saved_plan.load import load_plan

        def fetch(numbers: Sequence[int]) -> Batch:
            return collect(self.wiring.tracker, self.reader, IssueQuery(numbers), self.settings.owned)

        on_github = self.choice.origin is Origin.GITHUB
        panes = self.settings.panes if self.choice.sets_panes else None
        plan = load_plan(self.choice.text, self.reader, fetch if on_github else None, panes=panes)
        moved = plan.base and plan.base != self.base
        note = f"The plan was made on {plan.base[:10]}. Work starts from {self.base[:10]}."
        return replace(plan, base=self.base, warnings=plan.warnings + ((note,) if moved else ()))

    def _punch_list(self) -> Batch:
        from parallel_issues.sources.lists.batch import collect_list, first_batch, with_kind

        settings, terminal = self.settings, self.terminal
        batch = collect_list(self.choice.text, self.reader, settings)
        asks = terminal.interactive and not (settings.yes or settings.dry_run)
        size = len(batch.tasks)
        question = f"The list has {size} items to run. Take only the first {settings.list_warn} now?"
        if asks and size > settings.list_warn and terminal.confirm(question):
            batch = first_batch(batch, settings.list_warn)

        def settled(task: Task) -> Task:
            if task.kind is not Kind.AMBIGUOUS or not (asks or settings.yes):
                return task
            kinds = [kind.value for kind in Kind if kind is not Kind.AMBIGUOUS]
            question = f'What kind of work is item {task.key}, "{one_line(task.title, 70)}"?'
            return with_kind(task, Kind(terminal.choose(question, kinds, Kind.DEV.value)) if asks else Kind.DEV)

        return replace(batch, tasks=tuple(map(settled, batch.tasks)))
