"""Telling how a run goes: on parent issues, in the plan document and task files, and by `notify` or the bell."""

import json
from functools import partial

from parallel_issues.engine.context import Context
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.events import ProblemFound
from parallel_issues.lifecycle.steering import question
from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model.reasons import Problem, ProblemKind
from parallel_issues.model.run import Run, Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan
from parallel_issues.ports import Forge
from parallel_issues.render import warnings
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import reason
from parallel_issues.render.report import progress_comment, report, report_comment
from parallel_issues.render.run_json import run_json, verdicts_json
from parallel_issues.structs import replace
from parallel_issues.system.store import encode

EDIT_EVERY = 10  # seconds; GitHub allows 500 such writes an hour
_NOTIFIED = {Phase.FAILED: "task_failed", Phase.HELD: "task_held", Phase.WAITING: "task_waiting"}


class Reporter:
    def __init__(self, ctx: Context) -> None:
        self.ctx, self.forge = ctx, ctx.ports.forge
        self.prefix = f"{ctx.run.id}:"
        self._shown: dict[int, str] = {}
        self._next_edit = 0.0
        self._progress = ""
        self._written_for: tuple[Run, Plan, tuple[TaskState, ...]] | None = None

    @property
    def parents(self) -> list[int]:
        ctx = self.ctx
        return sorted({task.parent for task in ctx.plan.tasks if task.parent and not ctx.run.target.read_only})

    def snapshot(self) -> Snapshot:
        return replace(self.ctx.snapshot(), log=tuple(self.ctx.store.log(self.ctx.run.id)))

    def show_progress(self) -> None:
        ctx = self.ctx
        if not (self.forge and self.parents) or ctx.run.reported or ctx.now() < self._next_edit:
            return
        if self._written_for != (sources := (ctx.run, ctx.plan, ctx.ordered())):
            self._written_for, self._progress = sources, progress_comment(ctx.snapshot())
        text = self._progress
        for parent in self.parents:
            if self._shown.get(parent) != text:
                self._next_edit = ctx.now() + EDIT_EVERY * len(self.parents)
                put = partial(self.forge.put_comment, parent, f"{self.prefix}progress", text)
                if ctx.attempt(f"comment on #{parent}", put, vital=False):
                    self._shown[parent] = text

    def tell_parents(self) -> bool:
        """Post the report as a new comment, since an edit notifies nobody. False if an outage was in the way."""
        if self.forge is None:
            return True
        names = {parent: f"comment on #{parent}" for parent in self.parents}
        for parent, name in names.items():
            self.ctx.faults.clear(name)
            self.ctx.attempt(name, partial(self._tell, self.forge, parent), vital=False)
        return self.ctx.faults.open.keys().isdisjoint(names.values())

    def write(self) -> None:
        ctx, snapshot = self.ctx, self.snapshot()
        text = report(snapshot)
        kept = ctx.store.keep(ctx.run.id, "report.md", text)
        if any(task.full_crew or task.opinions for task in snapshot.tasks):
            ctx.store.keep(ctx.run.id, "verdicts.json", encode(verdicts_json(snapshot)))
        try:
            ctx.git.append_results(ctx.plan.document, text, ctx.settings.plan_dir)
        except (OSError, UserError) as error:
            ctx.ports.operator.warn(warnings.RESULTS_NOT_ADDED.format(error=error, kept=kept))

    def _tell(self, forge: Forge, parent: int) -> None:
        marker = f"{self.prefix}report-{self.ctx.run.reports}"
        forge.put_comment(parent, marker, report_comment(self.snapshot()))
        forge.remove_comments(parent, self.prefix, keep=marker)


def announce(ctx: Context) -> None:
    """Tell of each task's new phase. Call it outside any transaction, since the user's command may be slow."""
    keys, ctx.unannounced = ctx.unannounced, {}
    for task in filter(None, map(ctx.tasks.get, keys)):
        update_task_file(ctx, task)
        if task.phase in _NOTIFIED and task.stage.why != Problem(ProblemKind.OPENED):
            notify(ctx, _NOTIFIED[task.phase], task)


def update_task_file(ctx: Context, task: TaskState) -> None:
    if ctx.ports.board and ctx.plan.by_key[task.key].source_file:
        try:
            ctx.ports.board.record(task.key, task.phase, reason(ctx.snapshot(), task) or "")
        except UserError as error:
            ctx.ports.operator.warn(str(error))
            if not task.holds_claims:
                ctx.send(task.key, ProblemFound(Problem(ProblemKind.TASK_FILE_TAKEN, detail=str(error))))


def notify(ctx: Context, event: str, task: TaskState | None = None) -> None:
    if not ctx.settings.notify:
        ctx.ports.operator.ring()
        return
    snapshot = ctx.snapshot()
    message = {**run_json(snapshot), "event": event, "task": None}
    if task:
        message |= {"task": task.key, "reason": reason(snapshot, task), "advice": advice(snapshot, task)}
        message |= {"waits_for": waits_for(task, ctx.settings), "url": task.pr_url}
        message["question"] = question(task)
    if failure := ctx.git.run_command(ctx.settings.notify, json.dumps(message) + "\n"):
        ctx.ports.operator.warn(warnings.NOTIFY_FAILED.format(failure=failure))
