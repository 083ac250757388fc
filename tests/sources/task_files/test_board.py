import fcntl
import multiprocessing
import os
import re
import time
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.errors import UserError
from parallel_issues.model.stages import Phase
from parallel_issues.sources.task_files import board as board_module
from parallel_issues.sources.task_files.board import TaskBoard
from parallel_issues.sources.task_files.folder import TaskFolder
from tests.support.saved_text import ENCODINGS

TEXT = "# Task\n\n**Status:** Ready\n\nDo it.\n"
layouts = pytest.mark.parametrize("home", ["planned", "."])


def fill(folder, home, keys="ab", data=None):
    (folder / home).mkdir(exist_ok=True)
    for key in keys:
        (folder / home / f"{key}.md").write_bytes(TEXT.encode() if data is None else data)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stages(folder):
    return {file.key: file.status for file in TaskFolder(folder).files()}


@layouts
def test_a_task_is_claimed_fails_is_retried_and_lands(tmp_path, home):
    def text(stage):
        return (tmp_path / (stage if home == "planned" else ".") / "a.md").read_text()

    fill(tmp_path, home, "a")
    board = TaskBoard(tmp_path, "run-1")
    board.claim(["a"])
    claimed = text("in-progress")
    assert "**Status:** in-progress" in claimed
    assert re.search(r"\*\*Started:\*\* \d{4}-.* \(run run-1\)", claimed)

    board.record("a", Phase.FAILED, "the check\nfailed <!-- /parallel-issues -->")
    board.claim(["a"])
    assert "**Status:** blocked" in text("in-progress")
    assert "**Note:** the check failed" in text("in-progress")
    with pytest.raises(UserError, match="claimed by run run-1"):
        TaskBoard(tmp_path, "run-2").claim(["a"])

    board.record("a", Phase.QUEUED, "")
    assert text("in-progress") == claimed
    for phase in (Phase.LANDED, Phase.LANDED, Phase.CANCELLED):
        board.record("a", phase, "")
        assert text("done") == claimed.replace("in-progress", "done")
    assert len(contents(tmp_path)) == 1


@layouts
def test_a_claim_is_all_or_nothing_and_another_runs_task_is_left_alone(tmp_path, home):
    fill(tmp_path, home)
    TaskBoard(tmp_path, "run-1").claim(["b"])
    before = contents(tmp_path)
    late = TaskBoard(tmp_path, "run-2")
    for keys, message in [("ab", "task b has been claimed"), ("az", "z is no longer in")]:
        with pytest.raises(UserError, match=message):
            late.claim(keys)
    for phase in (Phase.CANCELLED, Phase.FAILED, Phase.LANDED):
        late.record("b", phase, "")
    late.record("owned-files", Phase.RUNNING, "")
    assert contents(tmp_path) == before


def test_a_claim_that_cannot_be_written_is_undone(tmp_path):
    fill(tmp_path, "planned")
    (tmp_path / "in-progress").write_text("a file in the folder's place")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="Cannot update the task files"):
        TaskBoard(tmp_path, "run-1").claim("ab")
    assert contents(tmp_path) == before


@layouts
def test_of_racing_processes_one_gets_each_task(tmp_path, home):
    keys = [f"t{number}" for number in range(15)]
    fill(tmp_path, home, keys)
    context = multiprocessing.get_context("fork")
    start, results = context.Barrier(3), context.Queue()

    def race(run):
        for key in keys:
            start.wait(60)
            try:
                TaskBoard(tmp_path, run).claim([key])
                results.put((key, run))
            except UserError:
                results.put(None)

    racers = [context.Process(target=race, args=(run,)) for run in "xyz"]
    for racer in racers:
        racer.start()
    wins = list(filter(None, [results.get(timeout=60) for _ in range(3 * len(keys))]))
    for racer in racers:
        racer.join()
    assert sorted(wins) == sorted((file.key, file.claim.run) for file in TaskFolder(tmp_path).files())


@pytest.mark.parametrize("step", ["rename", "replace"])
@pytest.mark.parametrize(
    ("phase", "home"), [(Phase.RUNNING, "in-progress"), (Phase.LANDED, "done"), (Phase.CANCELLED, "planned")]
)
def test_recording_again_completes_a_change_that_was_cut_short(tmp_path, monkeypatch, step, phase, home):
    def interrupt(*_):
        raise KeyboardInterrupt

    fill(tmp_path, "planned", "a")
    board = TaskBoard(tmp_path, "run-1")
    if phase is not Phase.RUNNING:
        board.claim("a")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, interrupt)
        board.record("a", phase, "")
    board.record("a", phase, "")
    ((path, data),) = contents(tmp_path).items()
    assert path == f"{home}/a.md"
    assert data == TEXT.encode() if phase is Phase.CANCELLED else f"**Status:** {home}" in data.decode()


def test_no_file_is_overwritten_and_the_mode_stays(tmp_path):
    fill(tmp_path, "planned", "a")
    fill(tmp_path, "Done", "a", b"last year's")
    (tmp_path / "planned/a.md").chmod(0o440)
    board = TaskBoard(tmp_path, "run-1")
    board.claim("a")
    for _ in range(2):
        board.record("a", Phase.LANDED, "")
    assert sorted(contents(tmp_path)) == ["Done/a.2.md", "Done/a.md"]
    assert contents(tmp_path)["Done/a.md"] == b"last year's"
    assert (tmp_path / "Done/a.2.md").stat().st_mode & 0o777 == 0o440


def test_a_persons_edits_survive_and_a_task_moved_back_is_free(tmp_path):
    fill(tmp_path, "planned", "a")
    TaskBoard(tmp_path, "run-1").claim("a")
    TaskBoard(tmp_path, "run-1").record("a", Phase.HELD, "")
    path = (tmp_path / "in-progress/a.md").rename(tmp_path / "planned/a.md")
    path.write_text(path.read_text().replace("Do it.", "Do it well.") + "More.\n")
    board = TaskBoard(tmp_path, "run-2")
    board.claim("a")
    board.record("a", Phase.CANCELLED, "")
    assert path.read_text() == TEXT.replace("Do it.", "Do it well.") + "More.\n"


@settings(max_examples=100)
@given(
    home=st.sampled_from(["planned", "."]),
    head=st.sampled_from(
        [
            "",
            "**Status:** To do --> soon  \n",
            "**Status: todo**\n",
            "**Status:**\n",
            "Status:  \n",
            "**Priority:** P1 | **Status**: Open | x\n",
            '---\nstatus: "planned" # for now\n---\n',
            "---\ntitle: x\n---\n",
            "## Status\n\nReady\n",
        ]
    ),
    tail=st.sampled_from(["", "Café", "Café\n", "Café\r\n\n\n", "```\nnever closed"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    codec=st.sampled_from(ENCODINGS),
    mark=st.sampled_from(["", "\ufeff"]),
    phases=st.lists(st.sampled_from([Phase.FAILED, Phase.RUNNING, Phase.CANCELLED, Phase.HELD]), max_size=3),
)
def test_cancelling_gives_back_every_byte(tmp_path_factory, home, head, tail, newline, codec, mark, phases):
    folder = tmp_path_factory.mktemp("tasks")
    fill(folder, home, "a", f"{mark}{head}# Task\n{tail}".replace("\n", newline).encode(codec))
    before = contents(folder)
    board = TaskBoard(folder, "run-1")
    board.claim("a")
    assert stages(folder) == {"a": "in-progress"}
    for phase in (*phases, Phase.CANCELLED):
        board.record("a", phase, "Status: done --> é")
    assert contents(folder) == before


def test_the_wait_for_a_held_folder_ends_though_the_clock_runs_backwards(tmp_path, monkeypatch):
    fill(tmp_path, "planned")
    earlier_and_earlier = count(time.time(), -3600)
    monkeypatch.setattr(time, "time", lambda: next(earlier_and_earlier))
    monkeypatch.setattr(board_module, "_LOCK_SECONDS", 0.05)
    holder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    with pytest.raises(UserError, match="Another process has held"):
        TaskBoard(tmp_path, "run-1").claim("a")
    os.close(holder)
    TaskBoard(tmp_path, "run-1").claim("a")
    assert stages(tmp_path) == {"a": "in-progress", "b": "planned"}
