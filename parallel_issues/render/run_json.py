"""A run as `--json` gives it."""

from parallel_issues.lifecycle.diff_guard.leave import objections_in
from parallel_issues.lifecycle.model_choice import shown_model
from parallel_issues.lifecycle.steering import question
from parallel_issues.lifecycle.waits_for import waits_for
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import Opinion, TaskState
from parallel_issues.render.advice import advice
from parallel_issues.render.base_check import red_base_output
from parallel_issues.render.notices import notice_text
from parallel_issues.render.objections import objections_json
from parallel_issues.render.reasons import reason, sentence
from parallel_issues.render.run_facts import Cost, age_of_news, progress_line, task_host
from parallel_issues.render.stacks import stacked_on
from parallel_issues.structs import asdict


def run_json(snapshot: Snapshot) -> dict[str, object]:
    run = snapshot.run
    cost = Cost.of_run(snapshot)
    return {
        "schema": 1,
        "run": run.id,
        "state": run.state.value,
        "reason": run.reason,
        "advice": run.advice,
        "base_output": red_base_output(run),
        "progress": progress_line(snapshot),
        "target": run.target.branch,
        "document": snapshot.plan.document,
        "final_pr": run.final_pr,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "polled_at": run.polled_at,
        "age_of_news": age_of_news(snapshot),
        "cost_usd": cost.known,
        "cost_complete": not cost.unreported,
        "damaged": False,
        "tasks": [_task_json(snapshot, state) for state in snapshot.tasks],
        "skipped": [
            {"key": skipped.key, "reason": skipped.reason.value, "detail": skipped.detail}
            for skipped in snapshot.plan.skipped
        ],
    }


def verdicts_json(snapshot: Snapshot) -> dict[str, object]:
    """Each task's verdict and its crew's opinions, as saved in the run's folder."""

    def opinion(state: TaskState, one: Opinion) -> dict[str, object]:
        return asdict(one) | {"failure": sentence(snapshot, state, one.failure) if one.failure else None}

    return {
        state.key: {
            "verdict": state.verdict,
            "crew": state.crew,
            "opinions": [opinion(state, o) for o in state.opinions],
        }
        for state in snapshot.tasks
    }


def _task_json(snapshot: Snapshot, state: TaskState) -> dict[str, object]:
    live = snapshot.progress.get(state.key)
    return {
        "key": state.key,
        "title": snapshot.plan.by_key[state.key].title,
        "phase": state.phase.value,
        "wave": state.wave,
        "attempts": len(state.builds),
        "branch": state.branch,
        "commit": state.commit,
        "pr": state.pr,
        "changed_files": list(state.changed_files or (live.changed_files if live else ())),
        "cost_usd": Cost.of(snapshot, [state]).known,
        "verdict": state.verdict.value if state.verdict else None,
        "model": shown_model(snapshot.plan.by_key[state.key], state, snapshot.run.settings),
        "host": task_host(snapshot, state),
        "worktree": live.worktree if live else state.kept_worktree,
        "reason": reason(snapshot, state),
        "advice": advice(snapshot, state),
        "notices": list(map(notice_text, state.notices)),
        "stacked_on": stacked_on(snapshot, state),
        "waits_for": waits_for(state, snapshot.run.settings),
        "question": question(state),
        "messages": [message.text for message in state.steering.messages],
        "objections": objections_json(objections_in(state.stage.why)),
        "pane": live.pane if live else None,
        "activity": (live.activity or None) if live else None,
    }
