"""A task's log, for `logs`."""

import re
import time

from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import TaskState
from parallel_issues.planning.names import key_name
from parallel_issues.render.advice import advice
from parallel_issues.render.reasons import sentence
from parallel_issues.text import one_line


def task_log(snapshot: Snapshot, task: TaskState) -> str:
    """A line for each event: its time, its name, and the phase and reason that it led to. Then the next step."""
    lines = [f"== Events of {key_name(snapshot.plan, task.key)}, now {task.phase} =="]
    for entry in snapshot.log:
        if entry.task == task.key:
            at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at))
            event = re.sub(r"(?<=.)(?=[A-Z])", " ", entry.event).lower()
            why = f": {one_line(sentence(snapshot, task, entry.why), 600)}" if entry.why else ""
            lines.append(f"{at}  {event:<22}{entry.phase}{why}")
    if next_step := advice(snapshot, task):
        lines.append(f"Next: {one_line(next_step, 1000)}")
    return "\n".join(lines)
