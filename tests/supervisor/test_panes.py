"""The run's panes."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from parallel_issues.config.settings import Gate
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, JobStage
from parallel_issues.system import tmux, tmux_server
from parallel_issues.system.process_tree import identity_of
from parallel_issues.system.tmux_server import TmuxServer


def working(bench, runner, id="j1"):
    return bench.progress(runner, lambda seen: seen.stage is JobStage.WORKING, id)


def test_a_title_is_text_and_the_users_tmux_conf_plays_no_part(bench):
    (Path.home() / ".tmux.conf").write_text('set -g base-index 5\nrun-shell "touch ~/read"\n')
    runner = bench.runner()
    bench.start(runner, bench.job("echo hello; sleep 600", title="#{pid} #[bold] #(touch ~/ran) \x1b[31mé\x07\n;"))
    pane = working(bench, runner).pane
    bench.until(lambda: "hello" in bench.tmux(runner, "capture-pane", "-p", "-t", pane))
    assert (
        bench.tmux(runner, "display-message", "-p", "-t", pane, "#{pane_title}")
        == "#1 #{pid} #[bold] #(touch ~/ran) é ;"
    )
    assert not (Path.home() / "read").exists() and not (Path.home() / "ran").exists()


def test_a_job_in_its_gates_leaves_the_agents_window(bench):
    runner = bench.runner(check=(Gate("check", "sleep 600"),))
    bench.start(runner, bench.job("sleep 600"))
    bench.start(runner, bench.job("touch x", id="j2", task="2"))
    bench.progress(runner, lambda seen: seen.stage is JobStage.CHECKING, "j2")
    assert bench.tmux(runner, "list-panes", "-t", ":agents", "-F", "#{pane_id}") == working(bench, runner).pane


@pytest.mark.parametrize(("size", "windows"), [(("240", "80"), 1), (("20", "10"), 2)])
@pytest.mark.full
def test_pitfall_dozens_of_panes_fit_or_go_on_in_another_window(bench, size, windows):
    server = TmuxServer(tmux.socket_for("many"))
    try:
        panes = [server.launch(["sh", "-c", "exec cat;"], b"x")]
        subprocess.run(["tmux", "-L", "many", "resize-window", "-t", ":1", "-x", size[0], "-y", size[1]], check=True)
        panes += [server.launch(["sh", "-c", "exec cat;"], b"x") for _ in range(39)]
        assert len({pane.id for pane in panes if identity_of(pane.pid)}) == 40
        assert bench.sh("tmux -L many list-windows -F '#W'").split().count("agents") == windows
    finally:
        server.release()
        server.end()


def test_somebody_attached_from_inside_tmux_stays_between_waves_and_close_ends_the_server(bench):
    runner = bench.runner()
    assert runner.attach_command(None) is None
    bench.start(runner, bench.job("sleep 600"))
    working(bench, runner)
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "TMUX": f"{bench.out}/theirs,1,0"}
    with subprocess.Popen(runner.attach_command("j1"), stdin=terminal, stdout=terminal, env=env) as client:
        try:
            bench.until(lambda: bench.tmux(runner, "list-clients"))
            runner.stop("j1")
            bench.outcome(runner)
            assert runner.attach_command("j1") is None
            bench.runner().close()  # as `cancel` would, from a second terminal
            bench.start(runner, bench.job("sleep 600", id="j2"))
            pane = working(bench, runner, "j2").pane
            # The first job's pane outlives its outcome by a moment, and has the focus until then.
            bench.until(lambda: bench.tmux(runner, "list-clients", "-F", "#{pane_id}") == pane)
            runner.close()
            assert runner.attach_command("j2")
            runner.stop("j2")
            bench.outcome(runner, "j2")
            runner.close()
            bench.until(lambda: runner.attach_command(None) is None)
        finally:
            client.kill()
            os.close(screen)
            os.close(terminal)
    assert not [path for path in Path(os.environ["TMUX_TMPDIR"]).rglob("*") if not path.is_dir()]


def test_another_terminal_finds_the_server_and_the_worktrees(bench, monkeypatch):
    runner = bench.runner()
    bench.start(runner, bench.job("sleep 600"))
    working(bench, runner)
    monkeypatch.setenv("TMUX_TMPDIR", str(bench.out))
    monkeypatch.setenv("XDG_STATE_HOME", str(bench.out))
    other = bench.runner()
    assert other.attach_command("j1") == runner.attach_command("j1") is not None
    assert other.leftovers() == runner.leftovers() != []


def test_a_long_tmux_tmpdir_is_not_used_for_the_socket(bench, monkeypatch):
    deep = bench.out / ("d" * 100)
    deep.mkdir()
    monkeypatch.setenv("TMUX_TMPDIR", str(deep))
    assert bench.run("true").ending is Ending.DONE


@pytest.mark.parametrize(
    ("says", "problem"),
    [(None, "not installed"), ("3.1c", "too old"), ("3.2a", None), ("next-3.10", None), ("master", None)],
)
def test_a_missing_or_old_tmux_is_named(tmp_path, monkeypatch, says, problem):
    monkeypatch.setenv("PATH", str(tmp_path))
    if says:
        (tmp_path / "tmux").write_text(f"#!/bin/sh\necho tmux {says}\n")
        (tmp_path / "tmux").chmod(0o755)
    assert tmux.version() == says
    assert problem in tmux.problem(says) if problem else tmux.problem(says) is None


@pytest.mark.parametrize(("action", "ending"), [(("send-keys", "C-c"), Ending.STOPPED), (("kill-pane",), Ending.LOST)])
def test_ctrl_c_in_a_pane_stops_its_job_and_closing_the_pane_loses_it(bench, action, ending):
    runner = bench.runner()
    bench.start(runner, bench.job('touch x; echo $$ > "$OUT/agent"; sleep 600'))
    bench.said("agent")
    bench.tmux(runner, action[0], "-t", working(bench, runner).pane, *action[1:])
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome)) == (ending, ("x",)) and not bench.alive("agent")


def test_ctrl_z_and_ctrl_backslash_in_a_pane_do_nothing(bench):
    runner = bench.runner()
    bench.start(runner, bench.job('until [ -e "$OUT/go" ]; do sleep 0.05; done'))
    pane = working(bench, runner).pane
    bench.tmux(runner, "send-keys", "-t", pane, "C-z", "C-\\")
    (bench.out / "go").touch()
    assert bench.outcome(runner).ending is Ending.DONE


def test_closing_the_pane_that_keeps_the_session_harms_no_job(bench):
    runner = bench.runner()
    bench.start(runner, bench.job('until [ -e "$OUT/go" ]; do sleep 0.05; done'))
    working(bench, runner)
    keepalive = int(bench.tmux(runner, "list-panes", "-t", ":checks", "-F", "#{pane_pid}"))
    bench.tmux(runner, "kill-window", "-t", ":checks")
    bench.until(lambda: not identity_of(keepalive))
    assert bench.run('touch "$OUT/go"', runner, id="j2", task="2").ending is Ending.DONE
    assert bench.outcome(runner).ending is Ending.DONE


def test_a_frozen_server_fails_a_start_in_time_and_harms_no_job(bench, monkeypatch):
    runner = bench.runner()
    bench.start(runner, bench.job('until [ -e "$OUT/go" ]; do sleep 0.05; done'))
    working(bench, runner)
    server = int(bench.tmux(runner, "display-message", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(tmux_server, "_TIMEOUT", 0.2)
            with pytest.raises(UserError, match="tmux server gave no answer"):
                runner.start(bench.job("true", id="j2", task="2"))
            assert runner.attach_command() is None
    finally:
        os.kill(server, signal.SIGCONT)
    assert bench.run('touch "$OUT/go"', runner, id="j2", task="2").ending is Ending.DONE
    assert bench.outcome(runner).ending is Ending.DONE


def test_a_prompt_larger_than_any_pipe_reaches_the_agent_whole(bench):
    outcome = bench.run("# é\n" * 200_000 + "touch last-line")
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("last-line",))


def test_a_pane_that_dies_while_its_input_is_on_its_way_is_replaced(bench):
    server = TmuxServer(tmux.socket_for("relay"))
    dies_once = f"cd {bench.out}; [ -e died ] && exec wc -c <&3 > taken; touch died; head -c 100 <&3 > /dev/null"
    try:
        server.launch(["sh", "-c", dies_once], bytes(1_000_000))
        assert bench.said("taken") == "1000000"
    finally:
        server.release()
        server.end()


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_neither_the_locale_nor_a_title_confuses_the_list_of_panes(bench, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    runner = bench.runner()
    bench.start(runner, bench.job("sleep 600", title="a ␞ b"))
    working(bench, runner)
    assert bench.run("touch x", runner, id="j2", task="2").ending is Ending.DONE


def test_the_jobs_environment_is_in_no_command_line_or_file_and_not_in_tmux(bench, monkeypatch):
    monkeypatch.setenv("API_KEY", "made-up-secret")
    runner = bench.runner()
    bench.start(runner, bench.job('echo "$API_KEY" | wc -c > "$OUT/length"; sleep 600'))
    assert bench.said("length") == "15"
    supervisor = psutil.Process(bench.supervisor(runner))
    for found in (supervisor, supervisor.parent()):
        assert "made-up-secret" not in repr((found.cmdline(), found.environ()))
    assert "made-up-secret" not in bench.tmux(runner, "show-environment", ";", "show-environment", "-g")
    assert not [path for path in Path(os.environ["TMUX_TMPDIR"]).rglob("*") if path.is_fifo()]


def test_a_supervisor_and_a_process_that_only_looks_on_load_no_heavy_library():
    script = "import sys, parallel_issues.runners.local, parallel_issues.supervisor.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"libtmux", "typer", "rich", "networkx", "tenacity"} & set(loaded)
