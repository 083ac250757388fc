"""Runs put straight into a store, and ways to damage them."""

import sqlite3
from contextlib import closing

from parallel_issues.config.settings import Settings
from parallel_issues.model.run import Run, Target
from parallel_issues.model.stages import AwaitingAgent, Landed
from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Origin, Plan, Task

_COLUMNS = {"runs": ("run", "id"), "plans": ("plan", "run"), "tasks": ("state", "run")}
_VALUES = {
    "cut short": "substr({0}, 1, 30)",
    "of the wrong shape": "'[1]'",
    "a number": "7",
    "NULL": "NULL",
    "not UTF-8": "CAST(substr({0}, 1, 9) || x'ff' || substr({0}, 10) AS TEXT)",
    "a blob": "x'00ff'",
}
DAMAGE = {
    **{
        f"{table}: {name}": f"UPDATE {table} SET {column} = {value.format(column)} WHERE {owner} = ?"
        for table, (column, owner) in _COLUMNS.items()
        for name, value in _VALUES.items()
    },
    **{f"{table}: missing": f"DELETE FROM {table} WHERE {owner} = ?" for table, (_, owner) in _COLUMNS.items()},
    "requests: cut short": """INSERT INTO requests (run, request) VALUES (?, '{"ask": "can')""",
    "requests: NULL": "INSERT INTO requests (run, request) VALUES (?, NULL)",
}


def add_run(store, run_id, *, started_at=1000, **fields):
    """A run in which task 1 has landed and task 2 holds its claims."""
    tasks = tuple(Task(key, f"Issue {key}", issue=int(key)) for key in "12")
    plan = Plan(origin=Origin.EXPORT, base="0" * 40, tasks=tasks, waves=(("1", "2"),))
    states = [TaskState("1", 1, stage=Landed(None, "c0ffee", started_at)), TaskState("2", 1, stage=AwaitingAgent())]
    store.create(Run(run_id, "/nowhere", Settings(), Target("trunk", "out"), started_at, **fields), plan, states)


def damage(store, run_id, how):
    with closing(sqlite3.connect(store.file, isolation_level=None)) as database:
        database.execute(DAMAGE[how], [run_id])
