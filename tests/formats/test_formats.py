"""What a release stored opens whole in every later one. The samples here are never rewritten."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from parallel_issues.config.file import load_settings
from parallel_issues.config.settings import Gate
from parallel_issues.errors import UserError
from parallel_issues.model.run import Snapshot
from parallel_issues.model.state import TaskState
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.render.plan import plan_json
from parallel_issues.render.run_json import run_json
from parallel_issues.sources.saved_plan.load import load_plan
from parallel_issues.system.old_tasks import upgrade_stage, upgrade_task
from parallel_issues.system.store import Store, encode

SAMPLES = Path(__file__).parent
LIVE_JOB = {"id": "job", "role": "build", "cause": "first", "start": "abc", "started_at": 1, "ending": None}


def kept_whole(old, new):
    if isinstance(old, dict):
        return all(key in new and kept_whole(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(kept_whole, old, new))
    return old == new


def stored(folder, extra=""):
    with closing(sqlite3.connect(folder / "state.db")) as database:
        database.executescript((SAMPLES / "state-1.sql").read_text() + extra)
        tables = {"runs": "run", "plans": "plan", "tasks": "state"}
        return {
            table: [json.loads(text) for (text,) in database.execute(f"SELECT {column} FROM {table} ORDER BY 1")]
            for table, column in tables.items()
        }


def test_run_state_of_format_1(tmp_path):
    old, store = stored(tmp_path), Store(tmp_path)

    (run_id,) = store.ids()
    tasks = sorted(store.tasks(run_id), key=lambda task: task.key)

    assert [task.phase for task in tasks] == ["landed", "failed", "blocked"]
    assert kept_whole(old["runs"] + old["plans"], json.loads(encode([store.run(run_id), store.plan(run_id)])))
    shown = run_json(Snapshot(store.run(run_id), store.plan(run_id), tuple(tasks), 0))["tasks"]
    for before, task, after in zip(old["tasks"], tasks, shown, strict=True):
        stored_now = json.loads(encode(task))
        assert kept_whole({key: before[key] for key in before.keys() & stored_now.keys() - {"brief"}}, stored_now)
        assert kept_whole({key: before[key] for key in before.keys() & after.keys()}, after)
        assert task.head == before["head"]
    assert [entry.job for entry in store.log(run_id) if entry.task == "1"] == [tasks[0].history[0].id, None, None]


def test_run_state_of_a_later_format_is_refused(tmp_path):
    stored(tmp_path, "PRAGMA user_version = 99;")

    with pytest.raises(UserError, match="Upgrade"):
        Store(tmp_path).ids()


def test_a_saved_plan_of_schema_1():
    text = (SAMPLES / "plan-1.json").read_text()
    old = json.loads(text)
    for task in old["tasks"]:
        del task["not_before"]  # loading pins each task to its wave

    new = json.loads(plan_json(load_plan(text, Reader(["a.py", "b.py", "c.py", "README.md"]))))

    assert all(kept_whole(old[key], new[key]) for key in ("waves", "tasks", "skipped"))


def test_a_configuration_of_the_first_release(tmp_path):
    shutil.copy(SAMPLES / "settings-1.toml", tmp_path / ".parallel-issues.toml")

    settings = load_settings(tmp_path, {})

    assert (settings.panes, settings.timeout, settings.copy, settings.owned) == (3, 2700, (".env",), ("CHANGELOG.md",))
    assert settings.check == (Gate("lint", "ruff check"),)
    assert settings.agents[settings.agent].command == ("my-agent", "--headless")


@pytest.mark.parametrize(
    ("stage", "fields"),
    [
        ("Queued", {"phase": "queued", "step": "build"}),
        ("Deferred", {"phase": "queued", "step": "verify"}),
        ("AwaitingAgent", {"phase": "queued", "step": "build", "admitted": True}),
        ("Building", {"phase": "running", "step": "build", "admitted": True, "history": [LIVE_JOB]}),
        ("Building", {"phase": "waiting", "step": "build", "admitted": True, "history": [LIVE_JOB]}),
        ("Building", {"phase": "checking", "step": "build", "admitted": True, "history": [LIVE_JOB]}),
        ("Cancelling", {"phase": "running", "step": "build", "admitted": True, "cancelling": True}),
        ("Verifying", {"phase": "checking", "step": "verify", "admitted": True}),
        ("OverlapCheck", {"phase": "checking", "step": "turn", "admitted": True}),
        ("Reviewing", {"phase": "waiting", "step": "review", "admitted": True}),
        ("Publishing", {"phase": "checking", "step": "publish", "admitted": True}),
        ("AwaitingCi", {"phase": "checking", "step": "ci", "admitted": True, "pr": 7}),
        ("Ready", {"phase": "ready", "step": "land", "admitted": True}),
        ("InMergeQueue", {"phase": "ready", "step": "queue", "admitted": True, "pr": 7}),
        ("Held", {"phase": "held", "step": "queue", "pr": 7}),
        ("Cancelled", {"phase": "cancelled", "step": "ci"}),
    ],
)
def test_each_step_of_format_1_keeps_its_phase_claims_and_work(tmp_path, stage, fields):
    old = stored(tmp_path)["tasks"][0] | fields

    task = msgspec.convert(upgrade_task(old), TaskState)

    assert (type(task.stage).__name__, task.phase, task.holds_claims) == (stage, old["phase"], old["admitted"])
    assert (task.head, task.pr, task.publication.enqueued) == (old["head"], old["pr"], old["step"] == "queue")


def test_a_stored_check_of_the_merged_result_goes_on_to_a_proof():
    work = {"base": "a", "head": "b", "tree": "c", "files": ["a.py"]}
    stage = {"type": "merge-check", "work": work, "merged": work | {"head": "merged"}}

    task = msgspec.convert(upgrade_stage({"key": "1", "wave": 1, "stage": stage, "history": [LIVE_JOB]}), TaskState)

    assert (type(task.stage).__name__, task.phase, task.head, task.job.id) == ("Ready", "checking", "b", "job")
