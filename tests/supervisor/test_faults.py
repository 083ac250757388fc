"""Limits, stopping, and the death of any part."""

import errno
import os
import pickle
import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Ending, JobStage, StoppedBy
from parallel_issues.runners import local
from parallel_issues.structs import replace
from parallel_issues.supervisor import records
from parallel_issues.system import process
from parallel_issues.system.process_tree import identity_of, send_signal

PYTHON = f"{shlex.quote(sys.executable)} -IS"
ESCAPE = f"""({PYTHON} -c 'import os; os.setsid()
os.execvp("sh", ["sh", "-c", "echo $$ > $OUT/daemon; exec sleep 600"])' &)
nohup sleep 600 & echo $! > "$OUT/nohup"
until [ -s "$OUT/daemon" ]; do sleep 0.05; done
"""
BUSY = f'touch x; {ESCAPE}echo $$ > "$OUT/agent"; sleep 600'


def all_gone(bench):
    return not any(map(bench.alive, ("daemon", "nohup", "agent")))


def test_what_an_agent_leaves_running_is_ended_but_setups_server_lasts_through_the_gates(bench):
    gate = Gate("check", 'kill -0 $(cat "$OUT/server") && ! kill -0 $(cat "$OUT/daemon")')
    runner = bench.runner(setup='sleep 600 & echo $! > "$OUT/server"', check=(gate,))
    outcome = bench.run(f'touch x; {ESCAPE}echo $$ > "$OUT/agent"', runner)
    assert outcome.gates[0].passed
    assert all_gone(bench) and not bench.alive("server")


def test_stop_from_another_runner_ends_the_whole_tree_and_nothing_else(bench):
    runner = bench.runner()
    bench.start(runner, bench.job('echo $$ > "$OUT/neighbour"; sleep 600', id="j2", task="2"))
    bench.start(runner, bench.job(BUSY))
    bench.said("agent")
    bench.runner().stop("j1")
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome)) == (Ending.STOPPED, ("x",))
    assert all_gone(bench) and bench.alive("neighbour")


@pytest.mark.parametrize("stage", ["setup", "gate"])
def test_stop_works_in_any_stage(bench, stage):
    hang = 'echo $$ > "$OUT/pid"; sleep 600'
    runner = bench.runner(**{"setup": hang} if stage == "setup" else {"check": (Gate("check", hang),)})
    bench.start(runner, bench.job("touch x"))
    bench.said("pid")
    runner.stop("j1")
    outcome = bench.outcome(runner)
    assert (outcome.ending, outcome.agent_started) == (Ending.STOPPED, stage == "gate")
    assert not bench.alive("pid") and not bench.worktrees()


def test_a_supervisor_that_is_too_slow_to_stop_is_killed(bench, monkeypatch):
    runner = bench.runner()
    bench.start(runner, bench.job(BUSY))
    bench.said("agent")
    monkeypatch.setattr(local, "_STOP_LIMIT", -1)
    runner.stop("j1")
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome)) == (Ending.STOPPED, ("x",)) and all_gone(bench)


def test_ctrl_c_also_ends_a_job_whose_supervisor_is_too_slow(bench, monkeypatch):
    runner = bench.runner()
    bench.start(runner, bench.job(BUSY))
    bench.said("agent")
    monkeypatch.setattr(local, "_STOP_LIMIT", -1)
    bench.tmux(runner, "send-keys", "-t", runner.peek("j1").pane, "C-c")
    outcome = bench.outcome(runner)
    assert (outcome.ending, outcome.stopped_by, bench.changed(outcome)) == (Ending.STOPPED, StoppedBy.CTRL_C, ("x",))
    assert all_gone(bench)


def test_a_timeout_interrupts_first_so_the_cost_is_kept_and_then_kills(bench):
    script = """trap 'echo "{\\"cost_usd\\": 2}" > "$PARALLEL_ISSUES_RESULT"' INT; trap '' TERM
        touch x; echo $$ > "$OUT/agent"; while true; do echo busy; sleep 0.1 || true; done"""
    outcome = bench.run(script, timeout=1.5)
    assert (outcome.ending, outcome.cost_usd, bench.changed(outcome)) == (Ending.TIMED_OUT, 2, ("x",))
    assert not bench.alive("agent")


def test_silence_is_a_stall_but_output_or_any_file_change_is_not(bench):
    runner = bench.runner()
    loop = "mkdir build; for n in $(seq 12); do {}; sleep 0.25; done"
    for n, sign in enumerate(("true", "printf .", "echo $n > build/ignored")):
        bench.start(runner, bench.job(loop.format(sign), id=f"j{n}", task=str(n), stall=1.5))
    assert [bench.outcome(runner, f"j{n}").ending for n in range(3)] == [Ending.STALLED, Ending.DONE, Ending.DONE]


@pytest.mark.parametrize("cause", ["kill", "term", "tmux"])
def test_a_job_whose_supervisor_or_server_dies_is_lost_with_its_work_saved(bench, cause):
    runner = bench.runner(setup="touch made")
    bench.start(runner, bench.job(BUSY))
    bench.said("agent")
    if cause == "tmux":
        os.kill(int(bench.tmux(runner, "display-message", "-p", "#{pid}")), signal.SIGKILL)
    else:
        os.kill(bench.supervisor(runner), signal.SIGKILL if cause == "kill" else signal.SIGTERM)
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome)) == (Ending.LOST, ("x",))
    assert all_gone(bench) and not bench.worktrees()
    assert bench.run("test -e x", runner, id="j2", start=outcome.head).ending is Ending.DONE


def test_a_supervisor_killed_in_the_gates_keeps_the_cost_and_commits_nothing_of_theirs(bench):
    runner = bench.runner(check=(Gate("check", 'touch coverage; echo $$ > "$OUT/gate"; sleep 600'),))
    bench.start(runner, bench.job("""touch x; echo '{"cost_usd": 1}' > "$PARALLEL_ISSUES_RESULT" """))
    bench.said("gate")
    os.kill(bench.supervisor(runner), signal.SIGKILL)
    outcome = bench.outcome(runner)
    assert (outcome.ending, outcome.cost_usd, bench.changed(outcome)) == (Ending.LOST, 1, ("x",))


def test_after_a_reboot_reused_pids_are_not_signalled(bench):
    runner = bench.runner()
    bench.start(runner, bench.job('touch x; echo $$ > "$OUT/agent"; sleep 600'))
    agent, supervisor, socket = int(bench.said("agent")), bench.supervisor(runner), runner.attach_command(None)[2]
    os.kill(supervisor, signal.SIGKILL)
    os.killpg(agent, signal.SIGKILL)
    bench.tmux(runner, "kill-server")
    Path(socket).unlink(missing_ok=True)
    file = runner.log_file("j1").with_name("journal.json")
    journal = records.read(file, records.Journal)
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        try:
            records.write(file, replace(journal, pid=stranger.pid, processes={stranger.pid: journal.identity}))
            outcome = bench.outcome(bench.runner())
            assert stranger.poll() is None
        finally:
            stranger.kill()
    assert (outcome.ending, bench.changed(outcome)) == (Ending.LOST, ("x",))
    assert bench.run("true", id="j2").ending is Ending.DONE


def test_a_job_lives_while_its_lease_is_renewed(bench):
    runner = bench.runner(lease=1.5)
    bench.start(runner, bench.job("touch x; sleep 600"))
    until = time.monotonic() + 2.5
    bench.progress(runner, lambda seen: runner.renew("j1") or (seen.changed_files and time.monotonic() > until))
    outcome = bench.outcome(runner)
    assert (outcome.ending, outcome.stopped_by, bench.changed(outcome)) == (Ending.LOST, StoppedBy.LEASE, ("x",))


# Dies at the given write or tmux call of `start`, or just after it.
ORCHESTRATOR = """
import os, pickle, sys
from pathlib import Path
from parallel_issues.runners.local import LocalRunner
git, settings, job, extra = pickle.load(sys.stdin.buffer)
def count(event, args):
    global extra
    if event in ("subprocess.Popen", "os.rename"):
        extra -= 1
        if extra < 0:
            os.kill(os.getpid(), 9)
runner = LocalRunner(git, settings, job.run)
sys.addaudithook(count)
runner.start(job)
print("started", flush=True)
os.kill(os.getpid(), 9)
"""


SUSPENDED = """
runner = LocalRunner(git, settings, job.run)
runner.start(job)
os.kill(os.getpid(), __import__("signal").SIGSTOP)
runner.start(extra)
"""
WITH_FEW_FILES = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (extra, extra))
try:
    LocalRunner(git, settings, job.run).start(job)
except OSError as error:
    sys.exit(error.errno)
"""


def orchestrate(bench, runner, job, steps):
    given = pickle.dumps((bench.git, runner._settings, job, steps))
    done = subprocess.run([sys.executable, "-c", ORCHESTRATOR], input=given, capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    bench.started.append((runner, job.id))
    return bool(done.stdout)


@pytest.mark.full
def test_pitfall_killing_the_orchestrator_at_any_step_of_a_start_gives_exactly_one_agent(bench):
    for steps in range(30):
        runner = bench.runner(f"r{steps}")
        job = bench.job(f'echo started >> "$OUT/{steps}"', id=f"j{steps}", task=str(steps), run=f"r{steps}")
        finished = orchestrate(bench, runner, job, steps)
        if runner.observe(job.id) is None:
            runner.start(job)
        assert bench.outcome(runner, job.id).ending is Ending.DONE
        assert bench.said(str(steps)) == "started"
        if finished:
            break
    assert finished and steps > 4


def test_several_supervisors_for_one_job_start_one_agent(bench):
    runner, job = bench.runner(), bench.job('echo started >> "$OUT/starts"')
    for _ in range(3):
        bench.start(runner, job)
        runner.log_file("j1").with_name("launched.json").unlink(missing_ok=True)  # as if we had died before writing it
    bench.outcome(runner)
    runner.start(job)
    bench.until(lambda: len(bench.tmux(runner, "list-panes", "-a").splitlines()) == 1)
    assert bench.said("starts") == "started"


def test_a_supervisor_that_dies_before_taking_the_job_up_is_not_starting_for_ever(bench, monkeypatch):
    real = process.python_command

    def broken(module, *args):
        return ["sh", "-c", "cat <&3 > /dev/null"] if "supervisor" in module else real(module, *args)

    monkeypatch.setattr(process, "python_command", broken)
    outcome = bench.run("true")
    assert (outcome.ending, outcome.agent_started) == (Ending.LOST, False)


def test_a_job_outlives_its_orchestrator_and_the_server_goes_with_the_last_job(bench):
    runner = bench.runner()
    assert orchestrate(bench, runner, bench.job('until [ -e "$OUT/go" ]; do sleep 0.05; done; touch x'), 1000)
    bench.progress(runner, lambda seen: seen.stage is JobStage.WORKING)
    server = int(bench.tmux(runner, "display-message", "-p", "#{pid}"))
    (bench.out / "go").touch()
    bench.until(lambda: identity_of(server) is None)
    assert bench.changed(bench.outcome(runner)) == ("x",)


def test_a_stopped_orchestrator_keeps_no_server_and_starts_another_when_it_goes_on(bench):
    runner = bench.runner()
    script = ORCHESTRATOR.partition("def count")[0] + SUSPENDED
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as orchestrator:
        try:
            job = bench.job('until [ -e "$OUT/go" ]; do sleep 0.05; done')
            orchestrator.stdin.write(pickle.dumps((bench.git, runner._settings, job, bench.job("touch x", id="j2"))))
            orchestrator.stdin.flush()
            bench.until(lambda: psutil.Process(orchestrator.pid).status() == psutil.STATUS_STOPPED)
            server = int(bench.tmux(runner, "display-message", "-p", "#{pid}"))
            (bench.out / "go").touch()
            bench.until(lambda: identity_of(server) is None)
            orchestrator.send_signal(signal.SIGCONT)
            assert [bench.outcome(runner, id).ending for id in ("j1", "j2")] == [Ending.DONE, Ending.DONE]
        finally:
            orchestrator.kill()


def test_a_low_limit_on_open_files_is_the_machines_fault_and_starts_nothing(bench):
    runner = bench.runner()
    script = ORCHESTRATOR.partition("def count")[0] + WITH_FEW_FILES
    for limit in (8, 14, 20, 31):
        given = pickle.dumps((bench.git, runner._settings, bench.job("touch x"), limit))
        assert subprocess.run([sys.executable, "-c", script], input=given).returncode == errno.EMFILE
        assert runner.observe("j1") is None

    bench.hook("pre-commit", "true")
    settings = replace(runner._settings, setup="sleep 600 &", check=(Gate("check", "true"),))
    given = pickle.dumps((bench.git, settings, bench.job("touch x"), 32))
    subprocess.run([sys.executable, "-c", script], input=given, check=True)
    assert bench.outcome(runner).gates[0].passed


def test_a_disk_that_takes_no_more_objects_leaves_the_worktree_for_the_next_job(bench):
    git, real = Path(os.environ["PATH"], "git"), Path(os.environ["PATH"], "git").resolve()
    git.unlink()
    git.write_text(
        f'#!/bin/sh\n[ -e "$OUT/full" ] && ulimit -f 0 && trap "" XFSZ\nexec {shlex.quote(str(real))} "$@"\n'
    )
    git.chmod(0o755)
    first = bench.run('echo work > x; touch "$OUT/full"')
    assert first.ending is Ending.UNSAVED and Path(first.kept_worktree, "x").exists()
    (bench.out / "full").unlink()
    assert bench.changed(bench.run("cat x > y", id="j2")) == ("x", "y")


@pytest.mark.full
def test_a_supervisor_killed_at_a_random_moment_loses_nothing_and_commits_no_setup_file(bench):
    chance = random.Random(1)
    runner = bench.runner(setup="touch made; echo setup >> b.txt", check=(Gate("check", "touch coverage"),))
    script = 'echo work > f{0}; touch "$OUT/wrote{0}"'
    began = time.monotonic()
    head = bench.run(script.format(0), runner).head
    span, endings = time.monotonic() - began, set()
    for n in range(1, 60):
        bench.start(runner, bench.job(script.format(n), id=f"k{n}", start=head))
        bench.until(runner.log_file(f"k{n}").with_name("journal.json").exists)
        journal = records.read(runner.log_file(f"k{n}").with_name("journal.json"), records.Journal)
        time.sleep(chance.uniform(0, span / 3))  # the moment of the kill, not a wait
        send_signal(journal.pid, journal.identity, signal.SIGKILL)
        outcome = bench.outcome(runner, f"k{n}")
        head = outcome.head
        endings.add(outcome.ending)
        assert all(path.startswith("f") for path in bench.changed(outcome))
        assert f"f{n}" in bench.changed(outcome) or not (bench.out / f"wrote{n}").exists()
        assert not bench.worktrees() and not runner.leftovers()
    assert Ending.LOST in endings <= {Ending.LOST, Ending.DONE}
