"""Telling the parent issues, the plan document and the run's folder how it went."""

import time
from functools import partial

from parallel_issues.engine.context import Context
from parallel_issues.errors import UserError
from parallel_issues.model.run import Phase
from parallel_issues.ports import Forge
from parallel_issues.render.pull import final_pull
from parallel_issues.render.report import progress_comment, report, report_comment
from parallel_issues.structs import replace
from parallel_issues.system.documents import append_results
from parallel_issues.system.store import encode

EDIT_EVERY = 10  # GitHub allows 500 such writes an hour


class Reporter:
    def __init__(self, ctx: Context) -> None:
        self.ctx, self.forge = ctx, ctx.parts.forge
        self.parents = sorted({task.parent for task in ctx.plan.tasks if task.parent}) if self.forge else []
        self.prefix = f"{ctx.run.id}:"
        self._shown: dict[int, str] = {}
        self._next_edit = 0.0

    def show_progress(self) -> None:
        if not (self.forge and self.parents) or self.ctx.run.told or time.time() < self._next_edit:
            return
        text = progress_comment(self.ctx.snapshot())
        for parent in self.parents:
            if self._shown.get(parent) != text:
                self._next_edit = time.time() + EDIT_EVERY * len(self.parents)
                put = partial(self.forge.put_comment, parent, f"{self.prefix}progress", text)
                if self.ctx.attempt(f"comment on #{parent}", put, vital=False):
                    self._shown[parent] = text

    def open_final_pull(self) -> None:
        """From `--into` to the base. A person merges it."""
        ctx, target = self.ctx, self.ctx.run.target
        landed = [state for state in ctx.states.values() if state.phase is Phase.LANDED]
        owed = landed and target.branch != target.base and (ctx.run.final_pr is None or not ctx.run.told)
        if self.forge and ctx.target.remote and owed:
            ctx.attempt("open the final pull request", partial(self._open_final_pull, self.forge))

    def tell_parents(self) -> bool:
        """As a new comment, because an edit notifies nobody. False if an outage kept a parent from hearing."""
        for parent in self.parents:
            name = f"comment on #{parent}"
            self.ctx.faults.clear(name)
            self.ctx.attempt(name, partial(self._tell, parent), vital=False)
        return not any(f"comment on #{parent}" in self.ctx.faults.open for parent in self.parents)

    def write(self) -> None:
        ctx, snapshot = self.ctx, self.ctx.snapshot()
        text = report(snapshot)
        ctx.store.keep(ctx.run.id, "report.md", text)
        if any(state.full_crew or state.opinions for state in snapshot.tasks):
            verdicts = {s.key: {"verdict": s.verdict, "crew": s.crew, "opinions": s.opinions} for s in snapshot.tasks}
            ctx.store.keep(ctx.run.id, "verdicts.json", encode(verdicts))
        try:
            append_results(ctx.git.root, ctx.plan.document, text)
        except (OSError, UserError) as error:
            kept = ctx.store.folder(ctx.run.id) / "report.md"
            ctx.parts.operator.warn(f"The results could not be added to the plan ({error}). They are in {kept}.")

    def _tell(self, parent: int) -> None:
        assert self.forge
        marker = f"{self.prefix}report-{self.ctx.run.reports}"
        self.forge.put_comment(parent, marker, report_comment(self.ctx.snapshot()))
        self.forge.remove_comments(parent, self.prefix, keep=marker)

    def _open_final_pull(self, forge: Forge) -> None:
        ctx, target = self.ctx, self.ctx.run.target
        number = forge.open_pull(target.branch, target.base, *final_pull(ctx.snapshot()))
        pull = forge.pulls([number]).get(number)
        ctx.note_news()
        ctx.put_run(replace(ctx.run, final_pr=number, final_pr_url=pull.url if pull else None))
