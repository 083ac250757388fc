"""Removing old runs: their records, logs and worktrees, and the branches of work that landed."""

import shutil
import time
from collections.abc import Callable, Iterator

from parallel_issues.lifecycle.branches import has_landed_whole, run_branch, target_ref
from parallel_issues.model.run import RunState
from parallel_issues.model.stages import Phase
from parallel_issues.system.git import Git
from parallel_issues.system.store import Store
from parallel_issues.text import listing

Sweep = Callable[[str], list[str]]  # removes a run's worktrees, and gives those that still hold work
PLANNING_TIME = 86400  # a folder with no run may belong to a plan that still awaits approval


def clean_runs(git: Git, store: Store, cutoff: float, sweep: Sweep, *, dry_run: bool) -> Iterator[str]:
    """Gives a line for each run that is old enough."""
    known = store.ids()
    for run_id in reversed(known):
        run = store.run(run_id)
        if (run.ended_at or run.started_at) > cutoff:
            continue
        with store.steering(run_id) as ours:
            if not ours or run.state in (RunState.RUNNING, RunState.PAUSED):
                yield f"Kept run {run_id}: it is {run.state}. To let it go, `parallel-issues cancel {run_id}` first."
            elif kept := sweep(run_id):
                yield f"Kept run {run_id}: there is unsaved work in {listing(kept)}."
            else:
                yield _remove(git, store, run_id, dry_run=dry_run)
    for folder in sorted((store.home / "runs").glob("*")):
        old = folder.stat().st_mtime < min(cutoff, time.time() - PLANNING_TIME)
        if old and folder.name not in known and not store.is_live(folder.name) and not sweep(folder.name):
            if not dry_run:
                shutil.rmtree(folder)
            yield f"{'Would remove' if dry_run else 'Removed'} the logs of the plan {folder.name}."


def _remove(git: Git, store: Store, run_id: str, *, dry_run: bool) -> str:
    listed = git.line(
        "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", f"refs/heads/{run_branch(run_id)}-*"
    )
    branches, checkouts = dict(map(str.split, listed.splitlines())), git.checkouts()
    spent = {
        name
        for state in store.tasks(run_id)
        for name, commit in branches.items()
        if name not in checkouts
        and (
            (name == state.branch and commit == state.head and has_landed_whole(state))
            or (name == state.branch and state.work and commit == state.work.head == state.work.base)
            or (state.phase is Phase.LANDED and name.startswith(f"{state.branch}-attempt-"))
        )
    }
    if not dry_run:
        deletions = [f"delete refs/heads/{name} {branches[name]}\n" for name in spent] + [
            f"delete {target_ref(run_id)}\n"
        ]
        git.run("update-ref", "--stdin", stdin="".join(deletions).encode())
        store.drop_run(run_id)
        shutil.rmtree(store.folder(run_id))
    stays = sorted(branches.keys() - spent)
    note = f" Work that did not land stays on {listing(stays)}." if stays else ""
    return f"{'Would remove' if dry_run else 'Removed'} run {run_id}.{note}"
