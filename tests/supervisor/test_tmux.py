"""The run's panes."""

import io
import os
import pty
import subprocess
from pathlib import Path

import pytest

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Ending, JobStage
from parallel_issues.system import tmux
from parallel_issues.system.children import birth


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
def test_pitfall_dozens_of_panes_fit_or_go_on_in_another_window(bench, size, windows):
    server = tmux.Tmux(tmux.socket_for("many"))
    try:
        panes = [server.launch(["sh", "-c", "exec cat;"], b"x", bench.out / "stop")]
        subprocess.run(["tmux", "-L", "many", "resize-window", "-t", ":1", "-x", size[0], "-y", size[1]], check=True)
        panes += [server.launch(["sh", "-c", "exec cat;"], b"x", bench.out / "stop") for _ in range(39)]
        assert len({seat.pane for seat in panes if seat.is_there()}) == 40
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
            assert bench.tmux(runner, "list-clients", "-F", "#{pane_id}") == working(bench, runner, "j2").pane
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


def test_closing_the_pane_that_keeps_the_session_harms_no_job(bench):
    runner = bench.runner()
    bench.start(runner, bench.job('until [ -e "$OUT/go" ]; do sleep 0.05; done'))
    working(bench, runner)
    keeper = int(bench.tmux(runner, "list-panes", "-t", ":checks", "-F", "#{pane_pid}"))
    bench.tmux(runner, "kill-window", "-t", ":checks")
    bench.until(lambda: not birth(keeper))
    assert bench.run('touch "$OUT/go"', runner, id="j2", task="2").ending is Ending.DONE
    assert bench.outcome(runner).ending is Ending.DONE


def test_a_prompt_larger_than_any_pipe_reaches_the_agent_whole(bench):
    outcome = bench.run("# é\n" * 200_000 + "touch last-line")
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("last-line",))


def test_a_keeper_that_dies_while_a_parcel_is_on_its_way_is_replaced(bench):
    server = tmux.Tmux(tmux.socket_for("relay"))
    dies_once = f"cd {bench.out}; [ -e died ] && exec cat > taken; touch died; head -c 100 > /dev/null"
    try:
        seat = server.launch(["sh", "-c", dies_once], bytes(1_000_000), bench.out / "stop")
        bench.until(lambda: (bench.out / "taken").stat().st_size > 1_000_000)
        with (bench.out / "taken").open("rb") as taken:
            assert list(tmux.requests(taken)) == [(seat, bytes(1_000_000))]
        assert seat.is_there()
    finally:
        server.release()
        server.end()


def test_a_request_that_was_cut_short_starts_nothing():
    header = b'[{"name": "n", "pane": "%1", "pid": 1, "born": null, "tty": "t"}, 3]\n'
    for rest in (header[:20], header, header + b"ab"):
        assert [parcel for _, parcel in tmux.requests(io.BytesIO(header + b"abc" + rest))] == [b"abc"]
