"""A job's records: their format, and what happens when they are damaged."""

import json
import os
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, JobStage, Outcome, Progress, StoppedBy
from parallel_issues.supervisor import records
from parallel_issues.supervisor.worktree_slot import WorktreeRecord
from parallel_issues.system.process_tree import identity_of
from parallel_issues.system.tmux import Pane

texts = st.sampled_from(["", "%1", "é\n", '"\\\r', "caf\udce9", "\0"])
outcomes = st.builds(Outcome, st.sampled_from(Ending), texts, cost_usd=st.none() | st.floats(0, 1e6))


@settings(max_examples=40)
@given(texts, st.dictionaries(st.integers(1, 2**22), texts, max_size=2), st.none() | outcomes, st.floats(0, 0.999))
def test_a_record_reads_back_whole_or_not_at_all(tmp_path_factory, mark, processes, outcome, share):
    path, journal = (
        tmp_path_factory.getbasetemp() / "journal.json",
        records.Journal(1, None, mark, processes, so_far=outcome),
    )
    records.write(path, journal)
    assert records.read(path, records.Journal) == journal
    os.truncate(path, int(path.stat().st_size * share))
    assert records.read(path, records.Journal) is None


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        (Pane, {"pid": 1, "born": "boot/1", "pane": "%1"}),
        (records.Journal, {"pid": 1, "born": "boot/1", "mark": "m", "processes": {"2": "boot/2"},
                           "agent_started": True, "so_far": None, "final": False}),
        (WorktreeRecord, {"job": "j", "work": {"branch": "b", "start": "1", "base": "0", "message": "m",
                          "residue": {"untracked": [".env"], "tracked": {"a": "deleted"}, "submodules": {}}}}),
    ],
)  # fmt: skip
def test_the_field_names_of_format_1_are_read_and_written(tmp_path, kind, stored):
    file, document = tmp_path / "record.json", {"format": 1, "data": stored}
    file.write_text(json.dumps(document))
    records.write(file, records.read(file, kind))
    assert json.loads(file.read_text()) == document


@pytest.mark.parametrize(
    ("ending", "detail", "expected"),
    [
        ("stopped", "somebody pressed Ctrl-C in its pane; more", {"stopped_by": StoppedBy.CTRL_C}),
        ("stopped", "stopped on request", {"stopped_by": StoppedBy.REQUEST}),
        ("lost", "its lease ran out", {"stopped_by": StoppedBy.LEASE}),
        ("blocked", "its lease ran out", {"stopped_by": None}),
        ("crashed", "the agent exited with status 1", {"detail": "it exited with status 1"}),
    ],
)
def test_an_outcome_of_the_first_release_reads_as_a_new_one(tmp_path, ending, detail, expected):
    folder = records.JobFolder(tmp_path)
    folder.outcome.write_text(json.dumps({"format": 1, "data": {"ending": ending, "detail": detail}}))
    assert {name: getattr(folder.read_outcome(), name) for name in expected} == expected


def test_a_record_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "later.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="another version"):
        records.read(tmp_path / "later.json", Outcome)


FOLDER = None
DAMAGE = [
    b"", b'{"format": 1, "da', b"\xff\xfe\x00", b"[]", b"null", b"7", b"{}", b'{"format": "x"}', b'{"format": 1}',
    b'{"format": 1, "data": []}', b'{"format": 1, "data": {"pid": "x", "ending": 1}}', b"[" * 100_000, FOLDER,
]  # fmt: skip
WORKS = 'echo work > x; echo started >> "$OUT/starts"; echo $$ > "$OUT/agent"\n'
WAITS = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'
RECORDS = {
    "job": "jobs/j1/job.json",
    "launched": "jobs/j1/launched.json",
    "journal": "jobs/j1/journal.json",
    "progress": "jobs/j1/progress.json",
    "outcome": "jobs/j1/outcome.json",
    "lock": "jobs/j1/lock",
    "places": "places.json",
    "worktree": "worktrees/task-1-*.json",
}


def spoil(path, damage):
    path.unlink(missing_ok=True)
    if damage is FOLDER:
        (path / "inside").mkdir(parents=True)
    else:
        path.write_bytes(damage)


def spoil_records(bench, names, damage):
    for name in names:
        home = bench.git.home / "runs/r1"
        spoil(next(home.glob(RECORDS[name]), home / RECORDS[name]), damage)


@pytest.mark.parametrize("damage", DAMAGE, ids=range(len(DAMAGE)))
def test_a_damaged_record_reads_as_missing_and_can_be_replaced(tmp_path, damage):
    file = tmp_path / "record.json"
    spoil(file, damage)
    assert [records.read(file, kind) for kind in (Outcome, records.Journal, records.JobRecord)] == [None] * 3
    records.write(file, Outcome(Ending.DONE))
    assert records.read(file, Outcome) == Outcome(Ending.DONE)


@pytest.mark.parametrize("damage", [b"[]", FOLDER])
def test_a_live_job_goes_on_with_every_record_damaged_and_starts_no_second_agent(bench, damage):
    job = bench.job(WORKS + WAITS)
    bench.start(bench.runner(), job)
    bench.said("agent")
    spoil_records(bench, RECORDS.keys() - {"lock"}, damage)

    runner = bench.runner()
    runner.start(job)
    assert isinstance(runner.observe("j1"), Progress) and runner.is_running("j1")
    assert len(runner.remove_leftovers()) == 1
    runner.close()
    bench.progress(runner, lambda seen: seen.stage is JobStage.WORKING)
    assert not runner.has_changes()

    (bench.out / "go").touch()
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome), bench.said("starts")) == (Ending.DONE, ("x",), "started")


@pytest.mark.parametrize("names", [*([name] for name in RECORDS), list(RECORDS)], ids="+".join)
def test_after_a_supervisors_death_a_damaged_record_leaves_no_agent_running_and_loses_no_work(bench, names):
    runner = bench.runner()
    bench.start(runner, bench.job(WORKS + "trap '' HUP; sleep 600"))
    bench.said("agent")
    supervisor = bench.supervisor(runner)
    os.kill(supervisor, signal.SIGKILL)
    bench.until(lambda: not identity_of(supervisor))
    spoil_records(bench, names, FOLDER)

    runner = bench.runner()
    lost = bench.outcome(runner)
    assert (lost.ending, lost.agent_started, bench.alive("agent")) == (Ending.LOST, True, False)
    assert bench.run("touch y", runner, id="j2", start=lost.head or bench.base).ending is Ending.DONE
    assert "x" in bench.sh("git log --branches --format= --name-only").split()
    assert not bench.worktrees()


def test_a_damaged_outcome_is_restored_from_the_journal(bench):
    runner = bench.runner()
    first = bench.run("touch x", runner)
    spoil_records(bench, ["outcome"], b"")
    again = bench.outcome(runner)
    assert (again.ending, again.head) == (Ending.DONE, first.head)


def test_places_that_are_not_absolute_never_point_at_the_current_folder(bench, monkeypatch):
    bench.run("true")
    monkeypatch.chdir(bench.root)
    spoil_records(bench, ["places"], b'{"format": 1, "data": {"socket": "", "worktrees": ""}}')
    assert bench.runner().leftovers() == []
