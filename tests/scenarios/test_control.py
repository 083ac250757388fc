"""Watching and controlling a run from a second terminal, and the limits that it keeps to."""

import json
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.project import until

pytestmark = pytest.mark.full


def test_status_list_logs_and_attach_work_during_a_run(project):
    project.issue(1, does="echo 'thinking hard'; release begun; await go; echo 1 >> a.py")
    project.issue(2, "After #1")
    running = project.start()
    project.released("begun")

    until(lambda: project.status().tasks["1"]["activity"] == "thinking hard")
    assert "0/2 landed" in project.cli("status").out
    working, queued = project.status().each("worktree").values()
    assert (Path(working, "a.py").exists(), queued) == (True, None)
    assert [run["state"] for run in project.cli("list", "--json").json["runs"]] == ["running"]
    assert "thinking hard" in project.cli("logs", "#1").out
    tmux = shlex.split(project.cli("attach", "1").out)
    titles = subprocess.check_output([*tmux[: tmux.index("-S") + 2], "list-panes", "-aF", "#{pane_title}"], text=True)
    assert "Issue 1" in titles
    assert "Task 2 has not started" in project.cli("attach", "2").err
    again = project.run()
    assert again.status == 2
    assert project.status().json["run"] in again.err
    assert project.resume().status == 2

    watchers = [project.spawn("status", "--watch"), project.spawn("logs", "1", "--follow")]
    project.release("go")
    assert [process.wait().status for process in (running, *watchers)] == [0, 0, 0]


def test_cancelling_one_task_keeps_its_work_and_the_others_go_on(project):
    project.issue(1, does="echo draft >> a.py; release begun; await never")
    project.issue(2, does="await go; echo 2 >> b.py")
    running = project.start()
    project.released("begun")

    assert project.cli("cancel", "--task", "1").status == 0
    project.release("go")

    result = running.wait()
    assert (result.status, result.phases) == (1, {"1": "cancelled", "2": "landed"})
    assert "draft" in project.git("show", f"{result.tasks['1']['branch']}:a.py")


def test_ctrl_c_detaches_and_cancel_then_ends_every_process(project):
    project.issue(1, does="echo draft >> a.py; nohup sleep 600 & release begun; await never")
    project.issue(2, "After #1")
    running = project.start()
    project.released("begun")

    running.process.send_signal(signal.SIGINT)
    detached = running.wait()
    assert (detached.status, detached.json["state"]) == (130, "paused")
    assert all(f"parallel-issues {verb} {detached.json['run']}" in detached.err for verb in ("resume", "cancel"))
    assert project.processes("sleep")

    assert project.cli("cancel").status == 0
    status = project.status()
    assert (status.json["state"], set(status.phases.values())) == ("cancelled", {"cancelled"})
    assert "draft" in project.git("show", f"{status.tasks['1']['branch']}:a.py")
    until(lambda: not project.processes(), "every process to end")
    assert project.worktrees() == 0


def test_retry_from_a_second_terminal_reaches_the_live_run(project):
    project.issue(1, does=["true", "echo 1 >> a.py; release retried"])
    project.issue(2, does="await retried; echo 2 >> b.py")
    running = project.start("--rolling")
    running.said("#1 failed")

    assert project.resume("--retry", "1").status == 0

    assert running.wait().status == 0


def test_rolling_starts_the_next_task_while_a_slow_one_still_runs(project):
    project.issue(1, "Edit `a.py`.", does="await last; echo 1 >> a.py", labels=["P0"])
    project.issue(2, "Edit `b.py`.", does="echo 2 >> b.py")
    project.issue(3, "Edit `b.py`.", does="echo 3 >> b.py; release last")

    result = project.run("--max", "2")

    assert (result.status, project.log()[0]) == (0, "Issue 2")


def test_a_second_run_waits_for_the_claims_of_a_live_one(project):
    project.issue(1, "Edit `a.py`.", does="release begun; await go; echo 1 >> a.py")
    project.issue(2, "Edit `a.py`.", does="echo 2 >> a.py")
    first = project.start("--into", "out", only=[1])
    project.released("begun")
    second = project.start("--into", "out", "--merge", "auto", only=[2])
    until(lambda: "waiting for run" in (project.status().tasks.get("2", {}).get("reason") or ""))

    project.release("go")

    assert (first.wait().status, second.wait().each("attempts")) == (0, {"2": 1})
    assert project.landed("a.py", "out") == ["a", "1", "2"]


def test_a_run_that_only_a_paused_one_holds_up_exits_and_names_it(project):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py")
    project.issue(2, "After #1")
    project.issue(3, "Edit `a.py`.")
    paused = project.run("--merge", "never", only=[1, 2]).json

    result = project.run(only=[3])

    assert (result.status, result.json["state"], project.starts(3)) == (1, "paused", 0)
    assert paused["run"] in result.json["reason"]


def test_two_runs_obey_the_iron_rule_between_them(project):
    project.issue(1, does="release begun; await go; echo 1 >> a.py")
    project.issue(2, does="echo 2 >> a.py")
    first = project.start("--into", "out", only=[1])
    project.released("begun")
    assert project.run("--into", "out", "--merge", "auto", only=[2]).status == 0
    project.release("go")

    assert first.wait().each("attempts") == {"1": 2}
    assert project.landed("a.py", "out") == ["a", "2", "1"]


def test_the_budget_stops_new_starts_and_can_be_raised(project):
    for number in (1, 2, 3):
        project.issue(number, does=f"""echo x > f{number}; result '{{"cost_usd": 0.6}}'""")

    stopped = project.run("--panes", "1", "--budget", "1")
    assert (stopped.status, stopped.json["state"]) == (1, "paused")
    assert list(stopped.each("cost_usd").values()) == [0.6, 0.6, None]
    assert "budget" in stopped.json["reason"]

    assert project.resume("--budget", "5").status == 0


def test_a_usage_limit_pauses_all_starts_and_uses_up_no_retry(project):
    stamp = f"date +%s >> {project.stage}/times"
    limited = f"""{stamp}; result '{{"status": "limited", "reset_at": '$(($(date +%s) + 3))'}}'"""
    project.issue(1, does=[limited, f"{stamp}; exit 1", "echo 1 >> a.py"])
    project.issue(2, does=f"{stamp}; echo 2 >> b.py")

    result = project.run("--max", "1")

    first, *later = map(int, (project.stage / "times").read_text().split())
    assert (result.status, result.tasks["1"]["attempts"]) == (0, 3)
    assert min(later) >= first + 3


def test_notify_hears_of_failures_and_of_the_end(project):
    events = project.stage / "events"
    project.configure(notify=f"cat >> {events}")
    project.issue(1, title="$(touch pwned)", does="true")

    project.run()

    heard = [json.loads(line) for line in events.read_text().splitlines()]
    assert [(event["event"], event["task"]) for event in heard] == [("task_failed", "1"), ("run_finished", None)]


def test_a_task_that_waits_for_approval_shows_its_question_and_is_no_stall(project):
    project.issue(1, does='"$PARALLEL_ISSUES_ASK" "Run the migration?" && echo 1 >> a.py')
    running = project.start("--no-auto-approve", "--stall", "1s")
    running.said("#1 waiting")
    asked = time.monotonic()
    until(lambda: "1 waiting for approval" in project.cli("status").out and time.monotonic() > asked + 2)
    task = project.status().tasks["1"]
    assert "Run the migration?" in task["reason"]

    tmux = shlex.split(project.cli("attach").out)
    subprocess.run([*tmux[: tmux.index("-S") + 2], "send-keys", "-t", task["pane"], "y", "Enter"], check=True)

    assert running.wait().each("attempts") == {"1": 1}


def test_the_report_says_what_cuts_across_tasks(project):
    project.issue(1, "Edit `a.py`.", does="echo 1 >> a.py; echo httpx > requirements.txt")
    project.issue(
        2, does="mkdir -p web .github/workflows; echo httpx > web/requirements.txt; echo > .github/workflows/x.yml"
    )

    report = (project.root / project.run().json["document"]).read_text().partition("## Execution Results")[2]

    assert all(text in report for text in ("requirements.txt", "httpx", ".github/workflows/x.yml"))


def test_clean_removes_old_runs_but_no_unfinished_run_and_no_unlanded_work(project):
    project.issue(1, does="echo draft >> a.py; exit 1")
    project.issue(2, does="release begun; await go; echo 2 >> b.py")
    failed = project.run(only=[1])
    running = project.start(only=[2])
    project.released("begun")

    assert "No run" in project.cli("clean").out
    assert "Would remove" in project.cli("clean", "--older-than", "0s", "--dry-run").out
    assert len(project.cli("list", "--json").json["runs"]) == 2
    project.cli("clean", "--older-than", "0s")

    assert [run["state"] for run in project.cli("list", "--json").json["runs"]] == ["running"]
    assert "draft" in project.git("show", f"{failed.tasks['1']['branch']}:a.py")
    project.release("go")
    assert running.wait().status == 0


def test_ctrl_c_in_a_pane_holds_its_task_until_it_is_tried_again(project):
    project.issue(1, does=["echo draft >> a.py; release begun; await never", "echo finished >> a.py"])
    running = project.start()
    project.released("begun")
    tmux = shlex.split(project.cli("attach", "1").out)
    subprocess.run([*tmux[:3], "send-keys", "-t", tmux[-1], "C-c"], check=True)

    assert (running.wait().phases, project.starts(1)) == ({"1": "held"}, 1)
    assert (project.resume().phases, project.starts(1)) == ({"1": "held"}, 1)
    assert project.resume("--retry", "1").phases == {"1": "landed"}
    assert project.landed("a.py") == ["a", "draft", "finished"]
