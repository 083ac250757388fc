"""A job from start to outcome."""

import os
import time
from pathlib import Path

import pytest

from parallel_issues.config.settings import AgentSettings, Gate
from parallel_issues.model.job import Ending, GateResult, JobStage, Role


def test_a_builders_work_is_committed_checked_and_its_worktree_removed(bench):
    runner = bench.runner(check=(Gate("there", "cat new.txt"), Gate("red", "echo no; exit 1"), Gate("after", "true")))
    assert runner.observe("j1") is None
    outcome = bench.run('echo hello > new.txt; rm b.txt; pwd > "$OUT/pwd"', runner)
    assert outcome.ending is Ending.DONE
    assert outcome.head == bench.git.tip("work/1")
    assert bench.changed(outcome) == ("b.txt", "new.txt")
    assert bench.sh("git log -1 --format=%B work/1") == "Do the task"
    assert outcome.gates == (
        GateResult("there", True, "hello"),
        GateResult("red", False, "no"),
        GateResult("after", True),
    )
    worktree = Path(bench.said("pwd"))
    assert worktree.is_relative_to(Path.home().resolve()) and not worktree.exists()
    assert bench.worktrees() == runner.leftovers() == []
    assert bench.sh("git status --porcelain") == ""


def test_the_agent_gets_the_callers_environment_without_the_token_even_on_a_server_from_another_shell(
    bench, monkeypatch
):
    gh = Path(os.environ["PATH"], "gh")
    gh.write_text("#!/bin/sh\necho stored-token-123\n")
    gh.chmod(0o755)
    first = {
        "GH_TOKEN": "made-up-token",
        "ALIAS": "x:made-up-token",
        "BREW": "stored-token-123",
        "OLD": "1",
        "TMUX": "/n,1,0",
        "PARALLEL_ISSUES_MODEL": "an-outer-runs",
    }
    for name, value in first.items():
        monkeypatch.setenv(name, value)
    bench.start(bench.runner(), bench.job("sleep 600", id="j0", task="0"))
    monkeypatch.delenv("OLD")
    monkeypatch.setenv("API_KEY", "s3cret; 'key'\n#{pid}")
    bench.hook("pre-commit", 'env > "$OUT/hook"')
    runner = bench.runner(setup='env > "$OUT/setup"', check=(Gate("check", 'env > "$OUT/gate"'),))
    bench.run('env > "$OUT/agent"; touch x', runner, attempt=3)
    for part in ("setup", "agent", "hook", "gate"):
        seen = "\n" + bench.said(part) + "\n"
        assert "API_KEY=s3cret; 'key'\n#{pid}\n" in seen
        assert "PARALLEL_ISSUES_TASK=1\n" in seen and "_ATTEMPT=3\n" in seen and "_ROLE=build\n" in seen
        assert not any(text in seen for text in ("-token", "\nOLD=", "\nTMUX=", "\nTMUX_PANE=", "an-outer-runs"))
    assert "token" not in bench.tmux(runner, "show-environment", "-g")
    assert not any(b"s3cret" in file.read_bytes() for file in bench.git.home.rglob("*") if file.is_file())


def test_the_supervisor_never_imports_the_users_project(bench, monkeypatch):
    for name in ("json", "pickle", "psutil", "sitecustomize"):
        (bench.root / f"{name}.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", f"{bench.root}:/opt/lib")
    monkeypatch.chdir(bench.root)
    assert bench.run('test "$PYTHONPATH" = "$PWD:/opt/lib"').ending is Ending.DONE


def test_pitfall_a_prompt_far_over_tmuxs_limit_arrives_whole_and_untyped(bench):
    prompt = "- [ ] task;\n" * 30_000
    outcome = bench.run(prompt, bench.runner(agents={"sh": AgentSettings(("sh", "-c", 'cat > "$OUT/in"'))}))
    assert outcome.ending is Ending.DONE
    assert (bench.out / "in").read_text() == prompt + "\n"


def test_the_result_file_gives_status_summary_and_cost_and_blocked_work_is_kept(bench):
    result = '{"status": "blocked", "summary": "no API", "cost_usd": 0.5}'
    runner = bench.runner(check=(Gate("check", "true"),))
    outcome = bench.run(f"touch x; echo '{result}' > \"$PARALLEL_ISSUES_RESULT\"", runner)
    assert (outcome.ending, outcome.detail, outcome.cost_usd, outcome.gates) == (Ending.BLOCKED, "no API", 0.5, ())
    assert bench.changed(outcome) == ("x",)


def test_a_crash_keeps_the_work_and_the_log_has_no_escapes(bench):
    runner = bench.runner()
    outcome = bench.run(r"touch x; printf '\033[31mred\033]0;title\007\n'; printf boom > /dev/stderr; exit 3", runner)
    assert (outcome.ending, outcome.detail) == (Ending.CRASHED, "it exited with status 3: boom")
    assert bench.changed(outcome) == ("x",)
    assert {"red", "boom"} <= set(runner.log_file("j1").read_text().splitlines())


def test_a_builder_that_changes_nothing_gets_no_commit_and_no_check(bench):
    outcome = bench.run("true", bench.runner(check=(Gate("check", "true"),)))
    assert (outcome.ending, outcome.head, outcome.gates) == (Ending.DONE, bench.base, ())


def test_a_reviewers_changes_are_discarded(bench):
    runner = bench.runner(check=(Gate("check", "true"),))
    outcome = bench.run("touch x; git add x; git commit -qm x; touch y", runner, role=Role.REVIEW, branch=None)
    assert (outcome.ending, outcome.head, outcome.gates) == (Ending.DONE, None, ())
    assert bench.sh("git rev-list --all") == bench.base and not bench.worktrees()


def test_a_job_without_a_role_runs_setup_and_the_gates_each_within_the_timeout(bench):
    runner = bench.runner(setup="echo ready > s", check=(Gate("slow", "sleep 600"), Gate("s", "cat s")))
    outcome = bench.run("exit 1", runner, role=None, branch=None, timeout=2)
    assert outcome.gates == (GateResult("slow", False, "no end after 2s"), GateResult("s", True, "ready"))
    assert (outcome.ending, outcome.agent_started) == (Ending.DONE, False)


def test_gates_do_not_see_ignored_files_that_only_the_agent_made(bench):
    runner = bench.runner(setup="touch .env", check=(Gate("check", "test -e .env && ! test -e build"),))
    assert bench.run("mkdir build; touch build/cheat x", runner).gates[0].passed


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"setup": "echo broken; exit 4"}, "`setup` failed: status 4"),
        ({"agents": {"sh": AgentSettings(("no-such-agent",))}}, "`no-such-agent` could not be started"),
        ({"agents": {}}, 'no agent "sh"'),
        ({"copy": ("../out",)}, "not inside the checkout"),
    ],
)
def test_a_job_that_cannot_begin_says_why_and_leaves_no_worktree(bench, settings, said):
    outcome = bench.run("touch x", bench.runner(**settings))
    assert (outcome.ending, outcome.agent_started) == (Ending.NO_WORKTREE, False)
    assert said in outcome.detail and not bench.worktrees()


def test_changed_files_are_seen_while_it_works_and_checking_begins_when_it_exits(bench):
    runner = bench.runner(setup="echo s >> b.txt; touch made", check=(Gate("check", "sleep 600"),))
    script = (
        'touch c; git add c; git commit -qm c; git mv a.txt d; touch e; until [ -e "$OUT/go" ]; do sleep 0.05; done'
    )
    bench.start(runner, bench.job(script))
    assert bench.progress(runner, lambda seen: seen.changed_files == ("a.txt", "c", "d", "e")).stage is JobStage.WORKING
    (bench.out / "go").touch()
    runner.wait(600)
    assert runner.peek("j1").stage is JobStage.CHECKING
    runner.wait(600)  # still news, as it has not been observed
    runner.observe("j1")
    began = time.monotonic()
    runner.wait(0.3)
    assert time.monotonic() - began >= 0.3


def test_pitfall_watching_never_takes_the_index_lock(bench):
    runner = bench.runner()
    bench.start(runner, bench.job('touch a.txt new; git rev-parse --absolute-git-dir > "$OUT/dir"; sleep 600'))
    index = Path(bench.said("dir"), "index")
    before = index.stat().st_ino, index.stat().st_mtime_ns
    bench.progress(runner, lambda seen: seen.changed_files == ("new",))
    assert (index.stat().st_ino, index.stat().st_mtime_ns) == before  # a refresh would have replaced it


def test_pitfall_a_waiting_agent_shows_as_waiting_and_neither_stalls_nor_times_out(bench):
    runner = bench.runner()
    script = """"$PARALLEL_ISSUES_ASK" 'Run rm?' < /dev/null && touch yes
        echo '{"tool": "curl"}' | "$PARALLEL_ISSUES_ASK" || touch no"""
    bench.start(runner, bench.job(script, auto_approve=False, stall=3, timeout=3))
    asked = bench.progress(runner, lambda seen: seen.stage is JobStage.WAITING)
    assert asked.activity == "Run rm?"
    bench.until(lambda: "Run rm?\nAllow this?" in bench.tmux(runner, "capture-pane", "-p", "-t", asked.pane))
    bench.tmux(runner, "send-keys", "-t", asked.pane, "why", "Enter")
    assert bench.progress(runner, lambda seen: time.time() > asked.active_at + 3.5).activity == "Run rm?"
    bench.tmux(runner, "send-keys", "-t", asked.pane, "y", "Enter")
    bench.progress(runner, lambda seen: seen.activity == "tool: curl")
    bench.tmux(runner, "send-keys", "-t", asked.pane, "n")
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("no", "yes"))
