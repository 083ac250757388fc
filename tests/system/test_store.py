"""The store keeps its order, names damage for what it is, and can be opened by many processes at once."""

import multiprocessing
import os
import shlex
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from parallel_issues.errors import DamagedRun, DamagedStore, UserError
from parallel_issues.model.job import Role
from parallel_issues.model.state import Attempt, Cause, TaskState
from parallel_issues.structs import replace
from parallel_issues.system.locks import locked
from parallel_issues.system.store import Store
from tests.support.stored_runs import DAMAGE, add_run, damage


def test_runs_are_in_the_order_of_their_creation_whatever_the_clock_says(tmp_path):
    store = Store(tmp_path)
    for run_id, started_at in ("b", 5000), ("c", 1000), ("a", 3000):
        add_run(store, run_id, started_at=started_at)
    store.drop_run("a")
    add_run(store, "d", started_at=0)

    assert store.ids() == store.ids(unfinished=True) == ["d", "c", "b"]


def test_a_lost_log_is_not_made_up_from_the_jobs(tmp_path):
    store = Store(tmp_path)
    add_run(store, "run")
    built = TaskState("2", 1, history=(Attempt("job", Role.BUILD, Cause.FIRST, "c0ffee", 1000),))

    store.save_task("run", built)
    assert store.log("run") == []
    store.save_task("run", replace(built, predates_log=True))
    assert [entry.job for entry in store.log("run")] == ["job"]


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_row_harms_only_its_run(tmp_path, how):
    store = Store(tmp_path)
    for run_id in "bad", "good":
        add_run(store, run_id)
    damage(store, "bad", how)

    with pytest.raises(DamagedRun, match="Run bad is damaged"):
        store.verify("bad")
    assert store.ids() == ["good", "bad"]
    assert {run_id for run_id, _ in store.claimants("new")} == {"good"}
    assert {run_id for run_id, _ in store.landed({"c0ffee"}, "new")} == {"good"}

    store.drop_run("bad")
    assert store.ids() == ["good"]
    with pytest.raises(UserError, match="There is no run bad"):
        store.plan("bad")


@pytest.fixture
def whole(tmp_path):
    """The bytes of a store with one run, whose folder is in place."""
    store = Store(tmp_path / "whole")
    add_run(store, "one")
    with closing(sqlite3.connect(store.file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    (tmp_path / "runs/one").mkdir(parents=True)
    return store.file.read_bytes()


def test_a_store_that_is_cut_at_any_length_or_overwritten_is_damaged(tmp_path, whole):
    cuts = [whole[:length] for length in (0, 1, 16, 99, 100, *range(512, len(whole), 512), len(whole) - 1)]
    for content in *cuts, b"not a database\n" * 999, bytes(len(whole)), whole[:100].ljust(len(whole), b"\xff"):
        (tmp_path / "state.db").write_bytes(content)
        with pytest.raises(DamagedStore, match=r"(?s)Set it aside.*work is on branches"):
            Store(tmp_path).ids()


@pytest.mark.parametrize("change", ["DROP TABLE requests", "ALTER TABLE runs DROP run", "PRAGMA user_version = 0"])
def test_a_store_without_its_tables_is_damaged(tmp_path, whole, change):
    (tmp_path / "state.db").write_bytes(whole)
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.executescript(change)

    with pytest.raises(DamagedStore):
        Store(tmp_path).run("one")


def test_a_bad_page_is_found_when_the_file_is_verified(tmp_path, whole):
    (tmp_path / "state.db").write_bytes(whole[:-4096] + b"\xff" * 4096)

    with pytest.raises(DamagedStore):
        Store(tmp_path).verify_file()


def test_the_command_that_sets_a_store_aside_gives_a_fresh_one(tmp_path):
    home = tmp_path / "a home"
    add_run(old := Store(home), "old")
    old_log = (home / "state.db-wal").read_bytes()
    old.folder("old").mkdir(parents=True)
    old.file.write_bytes(b"")
    with pytest.raises(DamagedStore) as caught:
        Store(home).ids()

    subprocess.run(shlex.split(str(caught.value).splitlines()[1].partition(": ")[2]), check=True)
    (home / "state.db-wal").write_bytes(old_log)
    add_run(store := Store(home), "new")

    assert store.ids() == ["new"]


def test_an_empty_file_with_no_runs_beside_it_is_a_new_store(tmp_path):
    (tmp_path / "state.db").touch()

    assert Store(tmp_path).ids() == []


def test_a_writer_that_has_to_wait_says_so_and_goes_on(tmp_path):
    add_run(first := Store(tmp_path), "first")
    with closing(sqlite3.connect(first.file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        add_run(Store(tmp_path, on_wait=other.rollback), "second")

    assert first.ids() == ["second", "first"]


def test_a_process_that_only_looks_is_not_taken_for_an_orchestrator(tmp_path):
    store = Store(tmp_path)
    store.folder("run").mkdir(parents=True)
    looking, refused = threading.Event(), threading.Semaphore(0)
    store.is_live = lambda run_id: refused.release() or Store.is_live(store, run_id)

    def look():
        with locked(store.folder("run") / "lock", shared=True):
            looking.set()
            for _ in range(20):
                refused.acquire()

    threading.Thread(target=look, daemon=True).start()
    looking.wait()
    with store.orchestrating("run") as ours, Store(tmp_path).orchestrating("run") as theirs:
        assert (ours, theirs, store.orchestrator_pid("run")) == (True, False, os.getpid())
    assert store.orchestrator_pid("run") is None


def _use_stores(folder, name, rounds, barrier):
    for number in range(rounds):
        home = folder / str(number)
        barrier.wait(60)
        Store(home).ids()
        with Store(home).orchestrating(name) as ours:
            add_run(Store(home), name)
            assert ours and name in Store(home).ids()
            for run_id in Store(home).ids():
                Store(home).verify(run_id)


def test_many_processes_create_open_and_close_a_store_at_once(tmp_path):
    names, rounds = "abcdefgh", 10
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(len(names))
    processes = [context.Process(target=_use_stores, args=(tmp_path, name, rounds, barrier)) for name in names]
    for process in processes:
        process.start()
    for process in processes:
        process.join()

    assert {process.exitcode for process in processes} == {0}
    assert {len(Store(tmp_path / str(number)).ids()) for number in range(rounds)} == {len(names)}
