"""What the engine may expect of any Runner."""

import os
import signal
import time
from contextlib import ExitStack

import pytest

from parallel_issues.config.settings import AgentSettings, Gate, Settings
from parallel_issues.model.job import Ending, JobStage, Outcome, Progress, Role
from parallel_issues.render.notices import notice_text
from parallel_issues.runners.local import LocalRunner
from parallel_issues.runs.services import Services
from tests.support.cluster import Cluster

GATE = "test ! -e bad || { echo bad is there; exit 1; }"
WAIT = 'echo $$ > "$OUT/pid"; until [ -e "$OUT/go" ]; do sleep 0.05; done'


@pytest.fixture(params=["local", pytest.param("temporal", marks=pytest.mark.full)])
def make(request, bench, tmp_path):
    """Gives a new runner for the same run, as a resumed orchestrator would have."""
    with ExitStack() as stack:
        address = worker = None
        if request.param == "temporal":
            bench.sh(f"git clone -q --bare . {tmp_path}/origin.git; git remote add origin {tmp_path}/origin.git")
            theirs = {"agents": {"sh": {"command": ["sh", "-e"]}}, "check": GATE}
            cluster = stack.enter_context(Cluster(tmp_path, tmp_path / "origin.git", dict(os.environ), theirs))
            worker = cluster.worker("w1", panes=3)
            address = cluster.server.address
            stack.callback(lambda: cluster.refs() and pytest.fail(f"refs are left: {cluster.refs()}"))
        agents = {"sh": AgentSettings(("sh", "-e"))}
        settings = Settings(panes=3, agent="sh", agents=agents, check=(Gate("check", GATE),), temporal=address)

        def runner():
            made = Services(bench.git, settings, "r1").runner
            stack.callback(made.close)
            return made

        def reader():
            """What `status` looks at the jobs through."""
            if not address:
                return LocalRunner(bench.git, settings, "r1")
            from parallel_issues.runners.cluster.inspector import Inspector

            return Inspector(bench.git, settings, "r1")

        runner.reader, runner.worker = reader, worker
        yield runner


def finish(bench, runner, id="j1"):
    bench.until(lambda: runner.wait(0.2) or isinstance(runner.observe(id), Outcome))
    return runner.observe(id)


def test_a_builders_work_is_on_its_branch_with_its_result_and_gates(bench, make):
    runner = make()
    bench.sh("echo only here > local.txt")
    bench.commit("a commit that no remote has")
    assert (runner.panes(), runner.observe("j1"), make.reader().peek("j1")) == (3, None, None)

    result = """echo '{"summary": "did it", "cost_usd": 0.5}' > "$PARALLEL_ISSUES_RESULT" """
    runner.start(bench.job(f"# {os.urandom(150_000).hex()}\ncp() {{ cat $1 > $2; }}; cp local.txt new.txt; {result}"))
    outcome = finish(bench, runner)

    assert (outcome.ending, outcome.result.summary, outcome.cost_usd) == (Ending.DONE, "did it", 0.5)
    assert [(gate.name, gate.passed) for gate in outcome.gates] == [("check", True)]
    assert bench.git.tip("work/1") == outcome.head
    assert bench.git.read(outcome.head, "new.txt") == "only here\n"
    assert make().observe("j1") == outcome


@pytest.mark.parametrize("make", [pytest.param("temporal", marks=pytest.mark.full)], indirect=True)
def test_a_workers_job_has_a_git_directory_of_its_own_and_its_stash_is_saved_there(bench, make):
    runner = make()
    script = """git rev-parse trunk > "$OUT/base"; touch s; git stash -qu; git config a.b c
        touch x; git add x; git commit -qm x; if git push origin HEAD:trunk; then exit 9; fi"""
    runner.start(bench.job(script))
    outcome = finish(bench, runner)

    assert (outcome.ending, bench.changed(outcome), bench.said("base")) == (Ending.DONE, ("x",), bench.base)
    assert notice_text(outcome.notices[0]).endswith("on the worker w1.")
    assert "s" in make.worker.git("ls-tree", "--name-only", *outcome.notices[0].names).split()
    assert "a.b" not in make.worker.git("config", "--list") and not make.worker.git("stash", "list")


@pytest.mark.parametrize("make", [pytest.param("temporal", marks=pytest.mark.full)], indirect=True)
def test_a_damaged_record_of_the_outcome_is_made_again_after_the_ref_has_gone(bench, make):
    runner = make()
    runner.start(bench.job("echo x > new.txt"))
    outcome = finish(bench, runner)
    runner.close()
    (bench.git.home / "runs/r1/cluster/j1/ended.json").write_text("")

    again = finish(bench, make())

    assert (again.ending, again.head) == (Ending.DONE, outcome.head)


def test_a_job_starts_once_and_outlives_the_runner_that_started_it(bench, make):
    first, job = make(), bench.job(f'echo started >> "$OUT/starts"; echo x > new.txt; {WAIT}')
    first.start(job)
    first.start(job)
    bench.progress(first, lambda seen: seen.stage is JobStage.WORKING and seen.changed_files == ("new.txt",))
    first.close()

    second = make()
    assert make.reader().peek("j1").stage is JobStage.WORKING
    second.start(job)
    assert isinstance(second.observe("j1"), Progress)
    (bench.out / "go").touch()
    outcome = finish(bench, second)
    second.start(job)

    assert (outcome.ending, second.observe("j1"), bench.said("starts")) == (Ending.DONE, outcome, "started")


def test_wait_returns_when_a_job_moves_on(bench, make):
    runner = make()
    runner.start(bench.job(WAIT))
    bench.progress(runner, lambda seen: seen.stage is JobStage.WORKING)
    (bench.out / "go").touch()

    deadline = time.monotonic() + 200
    runner.wait(200)

    assert time.monotonic() < deadline
    assert getattr(runner.observe("j1"), "stage", None) is not JobStage.WORKING
    assert finish(bench, runner).head == bench.base


def test_stop_ends_the_agent_and_keeps_its_work(bench, make):
    runner = make()
    runner.start(bench.job(f"echo half > half.txt; {WAIT}"))
    assert bench.alive("pid")

    runner.stop("j1")
    outcome = finish(bench, runner)

    assert (outcome.ending, bench.changed(outcome), bench.alive("pid")) == (Ending.STOPPED, ("half.txt",), False)


def test_a_job_whose_supervisor_dies_is_lost_and_keeps_its_work(bench, make):
    runner = make()
    runner.start(bench.job(f'echo half > half.txt; echo $PPID > "$OUT/supervisor"; {WAIT}'))
    assert bench.alive("pid")

    os.kill(int(bench.said("supervisor")), signal.SIGKILL)
    outcome = finish(bench, runner)

    assert (outcome.ending, bench.changed(outcome), bench.alive("pid")) == (Ending.LOST, ("half.txt",), False)


def test_each_way_to_end_is_told_apart(bench, make):
    runner = make()
    jobs = {
        "crash": bench.job("echo broke; exit 3", "crash", "1"),
        "slow": bench.job("sleep 100", "slow", "2", timeout=1),
        "red": bench.job("touch bad", "red", "3"),
        "review": bench.job("echo x > new.txt", "review", "4", role=Role.REVIEW, branch=None),
        "check": bench.job("", "check", "5", role=None, agent="", branch=None),
    }
    for job in jobs.values():
        runner.start(job)
    crash, slow, red, review, check = (finish(bench, runner, id) for id in jobs)

    assert (crash.ending, "broke" in crash.output, slow.ending) == (Ending.CRASHED, True, Ending.TIMED_OUT)
    assert [(gate.passed, gate.output.strip()) for gate in red.gates] == [(False, "bad is there")]
    assert (review.ending, review.head, review.gates) == (Ending.DONE, None, ())
    assert (check.agent_started, [gate.passed for gate in check.gates]) == (False, [True])
