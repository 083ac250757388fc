"""Has a read-only planning agent split a description into a batch of tasks."""

import json
from collections.abc import Sequence

from tenacity import RetryError, Retrying, retry_if_result, stop_after_attempt

from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Outcome, Role, Unit
from parallel_issues.model.task import Batch, Evidence, Origin, Plan, Task
from parallel_issues.paths import Claims, fold
from parallel_issues.reading.kinds import classify_build
from parallel_issues.render.templates import References
from parallel_issues.sources.describe.single_owner import with_single_owners
from parallel_issues.sources.describe.validate import MAX_UNITS, entries_of, problems_of, tidied
from parallel_issues.sources.linking import task_from
from parallel_issues.sources.read_only_jobs import ReadOnlyJobs
from parallel_issues.structs import Struct, asdict, replace
from parallel_issues.text import listing, one_line

MAX_CHARACTERS = 65_536
_MOST_PROBLEMS = 20
# The endings after which a second try would not help, each with what the user can do.
_ADVICE = {
    Ending.BLOCKED: "Describe the work in more detail.",
    Ending.LIMITED: "Try again when the limit has passed.",
    Ending.OVERLOADED: "Try again in a while.",
    Ending.CAPPED: "Raise the cap, then try again.",
    Ending.NO_LOGIN: "Log the agent in, then try again.",
    Ending.OVER_BUDGET: "Raise --budget, then try again.",
    Ending.NO_WORKTREE: "Run `parallel-issues doctor` to see what is missing.",
    Ending.STOPPED: "Run the command again.",
}


class Describer(Struct):
    text: str
    jobs: ReadOnlyJobs
    references: References
    cost_usd: float = 0  # of the planning agent so far, as far as it is known
    _starts: int = 0
    _feedback: tuple[str, ...] = ()

    def propose(self) -> Batch:
        if not self.text.strip():
            raise UserError("--describe needs a description, such as --describe 'move src/ from Solid to React'.")
        if len(self.text) > MAX_CHARACTERS:
            raise UserError(f"The description is over the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
        return self._plan(())

    def revise(self, plan: Plan, feedback: str) -> Batch:
        """Plan again, from the plan as the user has adjusted it. Earlier feedback still counts."""
        self._feedback += (feedback,)
        tasks = (task for task in plan.tasks if not task.closing)
        return self._plan([Unit(t.key, t.title, t.body, entries_of(t), t.depends_on) for t in tasks])

    def _plan(self, previous: Sequence[Unit]) -> Batch:
        variables = {
            "description": self.text,
            "panes": self.jobs.settings.panes,
            "most": MAX_UNITS,
            "owned": list(self.jobs.settings.owned),
            "guide": self.references.wave_guide,
            "previous": _as_json(previous),
            "feedback": list(self._feedback),
        }
        tree = frozenset(map(fold, self.jobs.git.files(self.jobs.base)))
        problems: list[str] = []
        units: Sequence[Unit] = ()

        def ask() -> list[str]:
            """The problems of the agent's answer. A second try is shown the first answer and its problems."""
            nonlocal problems, units
            last_try = {"problems": problems, "rejected": _as_json(units[:MAX_UNITS])}
            outcome = self._run_planner(self.references.render("planner-template.md", variables | last_try))
            units = tidied(outcome.result.tasks or ())
            if outcome.ending is not Ending.DONE:
                problems = [f"It {_how_it_ended(outcome)}."]
            elif outcome.result.tasks is None:
                cause = f": {outcome.result.problem}" if outcome.result.problem else ""
                problems = [f"The answer has no list of `tasks`{cause}."]
            else:
                problems = problems_of(units, tree)[:_MOST_PROBLEMS]
            return problems

        try:
            Retrying(retry=retry_if_result(bool), stop=stop_after_attempt(2))(ask)
        except RetryError:
            problem = f"The planning agent ({self.jobs.settings.agent}) gave no usable plan in two tries"
            advice = "Describe the work in more detail, try another --agent, or write the tasks yourself for --list."
            raise UserError(f"{problem}. {' '.join(problems[:5])} {advice}") from None
        titles = {unit.key: unit.title for unit in units}
        tasks = [self._task(unit, titles, tree) for unit in units]
        tasks, warnings = with_single_owners(tasks, Claims.of(self.jobs.settings.owned))
        return Batch(Origin.DESCRIPTION, tuple(tasks), warnings=tuple(warnings))

    def _run_planner(self, prompt: str) -> Outcome:
        settings = self.jobs.settings
        budget = None if settings.budget is None else settings.budget - self.cost_usd
        if budget is not None and budget <= 0:
            raise UserError(f"Planning has used up the budget of ${settings.budget:.2f}. {_ADVICE[Ending.OVER_BUDGET]}")
        self._starts += 1
        job = self.jobs.job(f"planner-{self._starts}", Role.PLAN, "plan", one_line(self.text, 80), prompt, budget)
        (outcome,) = self.jobs.run([replace(job, attempt=self._starts)])
        self.cost_usd += outcome.cost_usd or 0
        if advice := _ADVICE.get(outcome.ending):
            raise UserError(f"The planning agent ({settings.agent}) {_how_it_ended(outcome)}. {advice}")
        return outcome

    def _task(self, unit: Unit, titles: dict[str, str], tree: frozenset[str]) -> Task:
        """Files and dependencies come from the unit's lists, not from its body, which also mentions other tasks."""
        reading = self.jobs.reader.read(unit.title, unit.body)
        task = task_from(unit.key, unit.title, reading, classify_build(unit.title, unit.body))
        if unit.files:
            claims = self.jobs.reader.resolve(unit.files)
            new = sorted(path for path in claims.files if fold(path) not in tree)
            task = replace(task, files=tuple(sorted(claims.files)), patterns=tuple(sorted(claims.patterns)))
            task = replace(
                task,
                keep_out=tuple(path for path in task.keep_out if not claims.covers(path)),
                file_evidence=tuple(Evidence(path, "the planning agent's list") for path in entries_of(task)),
                doubts=(f"Not in the repository, so taken to be new: {listing(new)}.",) if new else (),
            )
        evidence = (Evidence(key, "the planning agent's order", title=titles[key]) for key in unit.depends_on)
        return replace(task, depends_on=unit.depends_on, dependency_evidence=tuple(evidence))


def _as_json(units: Sequence[Unit]) -> str:
    return json.dumps({"tasks": [asdict(unit) for unit in units]}, indent=1, ensure_ascii=False) if units else ""


def _how_it_ended(outcome: Outcome) -> str:
    said = one_line(outcome.detail or outcome.result.summary or outcome.output[-300:], 400).rstrip(".")
    return f"ended as {outcome.ending}" + (f": {said}" if said else "")
