"""Removing runs: their records, logs and worktrees, and the branches of work that landed."""

import shutil
import time
from collections.abc import Callable, Iterator

from parallel_issues.config.settings import Settings
from parallel_issues.errors import Outage, Refusal
from parallel_issues.lifecycle.branches import has_landed_whole, is_kept_for, private_refs, run_branch
from parallel_issues.model.run import RunState, Snapshot
from parallel_issues.model.stages import Phase
from parallel_issues.runners.cluster import job_folder, refs
from parallel_issues.runs.query import Unreadable, all_runs, load_or_describe
from parallel_issues.runs.services import Services
from parallel_issues.structs import Struct
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import listing

PLANNING_SECONDS = 86400  # a folder with no run is a worker's, or that of a plan that may still await approval


class Cleaner(Struct, frozen=True):
    git: Git
    store: Store
    warn: Callable[[str], None]
    dry_run: bool = False

    def older_than(self, seconds: float) -> Iterator[str]:
        """Gives a line for each run that is old enough."""
        now = time.time()
        latest_start = 0.0
        for found in reversed(list(all_runs(self.store))):
            run = found.run
            # The clock may have been wrong. No run ended in the future, or before an earlier run began.
            if run.started_at <= now:
                latest_start = max(latest_start, run.started_at)
            ended = max(run.ended_at or run.started_at or self._last_change(run.id), latest_start)
            if max(now - ended, 0) >= seconds:
                yield self.remove(run.id)
        known = self.store.ids()
        for folder in sorted(self.store.home.glob("runs/*/")):
            old = now - self._last_change(folder.name) > max(seconds, PLANNING_SECONDS)
            unused = folder.name not in known and not self.store.is_live(folder.name)
            if old and unused and not self._remove_worktrees(folder.name, Settings()):
                if not self.dry_run:
                    shutil.rmtree(folder)
                yield f"{self._verb} the logs of {folder.name}, which is no run of this clone."

    def remove(self, run_id: str) -> str:
        """Says what was done, or why the run stays."""
        found = load_or_describe(self.store, run_id)
        state = found.run.state
        # A damaged run can be neither resumed nor cancelled, so it may go though it is unfinished.
        unfinished = not isinstance(found, Unreadable) and state in (RunState.RUNNING, RunState.PAUSED)
        with self.store.orchestrating(run_id) as ours:
            if unfinished or not ours:
                return f"Kept run {run_id}: it is {state}. To let it go, `parallel-issues cancel {run_id}` first."
            if kept := self._remove_worktrees(run_id, found.run.settings):
                return f"Kept run {run_id}: there is unsaved work in {listing(kept)}."
            return self._remove_record(load_or_describe(self.store, run_id))

    @property
    def _verb(self) -> str:
        return "Would remove" if self.dry_run else "Removed"

    def _last_change(self, run_id: str) -> float:
        folder = self.store.folder(run_id)
        return folder.stat().st_mtime if folder.exists() else 0

    def _remove_worktrees(self, run_id: str, settings: Settings) -> list[str]:
        """And the refs that a cluster used. Gives the worktrees that still hold work."""
        services = Services(self.git, settings, run_id)
        if not self.dry_run and job_folder.cluster_folder(self.git, run_id).exists() and services.push_remote:
            try:
                refs.sweep(services.push_remote, run_id)
            except (Outage, Refusal) as error:
                self.warn(f"Refs of run {run_id} may be left under {refs.PREFIX}/: {error}.")
        return [str(path) for path in services.local_runner.remove_leftovers(self.dry_run)]

    def _remove_record(self, found: Snapshot) -> str:
        run_id, checkout = found.run.id, UserCheckout(self.git.root)
        branches = {name: commit for name, commit in checkout.branches().items() if _is_of_run(found, name)}
        landed = set(_landed_branches(found, branches)) - checkout.checkouts().keys()
        if not self.dry_run:
            checkout.delete_branches({name: branches[name] for name in landed})
            for ref in checkout.line("for-each-ref", "--format=%(refname)", private_refs(run_id)).splitlines():
                checkout.set_ref(ref, None)
            self.store.drop_run(run_id)
            shutil.rmtree(self.store.folder(run_id))
        stays = listing(sorted(branches.keys() - landed))
        if isinstance(found, Unreadable):
            return f"{self._verb} run {run_id}, which is damaged." + (f" Its work stays on {stays}." if stays else "")
        return f"{self._verb} run {run_id}." + (f" Work that did not land stays on {stays}." if stays else "")


def _is_of_run(snapshot: Snapshot, name: str) -> bool:
    states = (each for state in snapshot.tasks for each in (state, *state.earlier_rounds))
    named = [state.named_branch for state in states if state.named_branch]
    return name.startswith(f"{run_branch(snapshot.run.id)}-") or any(
        name == branch or is_kept_for(name, branch) for branch in named
    )


def _landed_branches(snapshot: Snapshot, branches: dict[str, str]) -> Iterator[str]:
    """Of `branches`, which maps names to commits, those that hold no work but what has landed or was replaced."""
    for state in snapshot.tasks:
        for name, commit in branches.items():
            untouched = name == state.branch and commit == state.head
            replaced = state.phase is Phase.LANDED and name.startswith(f"{state.branch}-attempt-")
            empty = state.work is not None and commit == state.work.base
            if replaced or (untouched and (has_landed_whole(state) or empty)):
                yield name
