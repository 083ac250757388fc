"""Twelve issues on two workers land exactly once each, whatever is killed on the way."""

import signal

import psutil
import pytest

from tests.support.project import until

pytestmark = pytest.mark.full
KEYS = [str(number) for number in range(1, 13)]
AUTO = ("--merge", "auto")


@pytest.fixture
def workers(project, cluster):
    """The first six tasks end at once. The others hold their panes until `go`."""
    for number in range(1, 13):
        hold = f"echo $$ > $stage/pid-$MACHINE-{number}; await go" if number > 6 else ""
        project.issue(number, f"Add `file-{number}.txt`.", does=f"echo $MACHINE >> file-{number}.txt; {hold}")
    return cluster.worker("w1", panes=3), cluster.worker("w2", panes=3)


def midway(project, cluster, *flags):
    run = project.start(*cluster.flags, *AUTO, *flags)
    until(lambda: len(agents(project)) == 6, "the second wave")
    return run


def agents(project, machine="*"):
    """The held agents' process ids, by task."""
    files = project.stage.glob(f"pid-{machine}-*")
    return {file.name.rpartition("-")[2]: int(text) for file in files if (text := file.read_text())}


def assert_each_landed_once(project, cluster, result, restarted=()):
    assert (result.status, result.phases) == (0, dict.fromkeys(KEYS, "landed"))
    assert sorted(number for pull in project.github.merges for number in pull.closes) == list(range(1, 13))
    assert {key: project.landed(f"file-{key}.txt") for key in KEYS} == {k: [h] for k, h in result.each("host").items()}
    assert {key: project.starts(key) for key in KEYS} == {key: 1 + (key in restarted) for key in KEYS}
    assert cluster.refs() == []


def test_two_workers_share_twelve_issues_and_leave_nothing_behind(project, cluster, workers):
    run = midway(project, cluster)
    assert [len(agents(project, name)) for name in ("w1", "w2")] == [3, 3]
    assert sorted(ref.rpartition("-")[0].rpartition("-")[2] for ref in cluster.refs()) == sorted(KEYS[6:])
    project.release("go")

    assert_each_landed_once(project, cluster, run.wait())
    for worker in workers:
        assert (worker.drain().status, worker.branches()) == (0, [])
        assert len(worker.git("worktree", "list").splitlines()) == 1
        until(lambda worker=worker: not worker.processes(), "its tmux server to end")


def test_a_restarted_worker_adopts_its_panes(project, cluster, workers):
    run = midway(project, cluster)
    workers[0].running.kill()
    workers[0].start()
    assert all(map(psutil.pid_exists, agents(project).values()))
    project.release("go")

    assert_each_landed_once(project, cluster, run.wait())


def test_a_killed_worker_loses_its_lease_and_its_work_is_kept(project, cluster, workers):
    run = midway(project, cluster, "--lease", "8s")
    lost = agents(project, "w1")
    workers[0].running.kill()
    run.said("w1 lost its lease")
    until(lambda: not any(map(psutil.pid_exists, lost.values())), "its agents to stop")
    project.release("go")
    result = run.wait()

    assert_each_landed_once(project, cluster, result, restarted=lost)
    assert {result.tasks[key]["host"] for key in lost} == {"w2"}
    for branch in workers[0].branches():
        key = branch.split("-")[-2]
        assert workers[0].git("show", f"{branch}:file-{key}.txt") == "w1"
        assert (branch in result.err) == (key in lost)
    assert len(workers[0].branches()) >= 3


def test_a_frozen_workers_late_result_never_lands(project, cluster, workers):
    run = midway(project, cluster, "--lease", "8s")
    late = agents(project, "w1")
    workers[0].signal(signal.SIGSTOP)
    for key in late:
        project.script(key, [":", f"echo $MACHINE >> file-{key}.txt; await thawed"])
    project.release("go")  # its agents finish in good order, with nobody to deliver their work
    until(lambda: all(project.starts(key) == 2 for key in late), "the tasks to start afresh")
    workers[0].signal(signal.SIGCONT)
    for key in late:
        workers[0].running.said(f"-{key}-1): its work was not delivered, and is kept on the branch")
    project.release("thawed")
    result = run.wait()

    assert_each_landed_once(project, cluster, result, restarted=late)
    assert {result.tasks[key]["host"] for key in late} == {"w2"}


def test_the_server_is_killed_and_comes_back(project, cluster, workers):
    run = midway(project, cluster, "--lease", "90s")
    cluster.server.kill()
    project.release("go")
    run.said("does not answer")
    cluster.server.start()

    assert_each_landed_once(project, cluster, run.wait())


def test_the_orchestrator_is_killed_and_resumed(project, cluster, workers):
    midway(project, cluster).kill()
    project.release("go")
    for worker in workers:
        until(lambda worker=worker: not worker.branches(), "its work to be delivered")
        assert worker.drain().status == 0

    assert_each_landed_once(project, cluster, project.resume())


def test_the_orchestrator_is_killed_while_it_hands_out_jobs(project, cluster, workers):
    project.release("go")
    run = project.start(*cluster.flags, *AUTO)
    until(cluster.refs, "the first ref")
    run.kill()

    assert_each_landed_once(project, cluster, project.resume())


def test_delivered_work_is_kept_when_the_server_has_forgotten_the_job(project, cluster):
    project.issue(1, does=["echo first > old.txt; release working; await go", "echo 1 > file-1.txt"])
    worker = cluster.worker("w1")
    run = project.start(*cluster.flags, *AUTO)
    project.released("working")
    run.kill()
    project.release("go")
    until(lambda: not worker.branches(), "its work to be delivered")
    worker.drain()
    cluster.server.kill()
    for file in cluster.server.folder.glob("db*"):
        file.unlink()
    cluster.server.start()
    worker.start()

    result = project.resume()
    (saved,) = project.git("branch", "--list", "--format=%(refname:short)", "*-saved-*").split()
    assert (result.phases, saved in result.err, cluster.refs()) == ({"1": "landed"}, True, [])
    assert project.git("show", f"{saved}:old.txt") == "first"


def test_a_server_that_stays_away_pauses_the_run_and_stops_the_agents(project, cluster):
    project.issue(1, does=["echo $$ > $stage/pid-w1-1; echo old > old.txt; await never", "echo 1 > file-1.txt"])
    cluster.worker("w1")
    run = project.start(*cluster.flags, *AUTO, "--ci-timeout", "8s", "--lease", "5s")
    (pid,) = until(lambda: agents(project)).values()
    cluster.server.kill()

    paused = run.wait()
    assert (paused.status, paused.json["state"]) == (1, "paused")
    assert "Temporal server" in paused.json["reason"]
    until(lambda: not psutil.pid_exists(pid), "the agent to stop")

    cluster.server.start()
    assert project.resume().phases == {"1": "landed"}
    assert project.git("ls-tree", "--name-only", "trunk", "old.txt", "file-1.txt", cwd=project.bare) == "file-1.txt"
