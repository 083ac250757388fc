"""Telling the user that the run needs them or is over: by their `notify` command, or else by the bell."""

import json
from pathlib import Path

from parallel_issues.model.run import Snapshot, TaskState
from parallel_issues.ports import Operator
from parallel_issues.render.run_json import run_json
from parallel_issues.system import process
from parallel_issues.text import one_line

TIME_LIMIT = 20


def notify(operator: Operator, checkout: Path, snapshot: Snapshot, event: str, task: TaskState | None = None) -> None:
    run = snapshot.run
    if not run.settings.notify:
        operator.ring()
        return
    about = task or run
    message = {
        **run_json(snapshot), "event": event, "task": task and task.key, "reason": about.reason, "advice": about.advice,
    }  # fmt: skip
    done = process.run(
        ["sh", "-c", run.settings.notify], cwd=checkout, stdin=json.dumps(message).encode() + b"\n",
        timeout=TIME_LIMIT, check=False,
    )  # fmt: skip
    if done.status:
        operator.warn(f"The notify command ended with status {done.status}: {one_line(done.complaint)}")
