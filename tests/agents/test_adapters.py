"""Command lines and event readers, for what the real agents cannot easily be made to do."""

import json
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.agents.base import JobPaths
from parallel_issues.agents.claude_hook import decide
from parallel_issues.agents.codex import reset_time
from parallel_issues.agents.gemini import _reset_time
from parallel_issues.agents.registry import BUILT_IN, agent_for
from parallel_issues.config.settings import AgentSettings
from parallel_issues.model.job import Ending, Job, Role, Session
from parallel_issues.text import printable

AGENTS = {"mine": AgentSettings(("my-agent",), model="small", args=("--fast",))}


def job(role=Role.BUILD, **fields):
    return Job("job", "run", "1", "A title", "abc", role, **fields)


def launch(agent, job):
    with TemporaryDirectory() as folder:
        here = Path(folder)
        return agent.launch(job, JobPaths(Path("/w"), here / "admin", here, here / "result.json"))


def follow(name, *events, status=0, stderr="", **fields):
    agent = agent_for(name, AGENTS)
    reader = agent.reader(job(**fields), Path("/w"))
    shown = [line for event in events for line in reader.feed(event if isinstance(event, str) else json.dumps(event))]
    return reader.finish(status, stderr), shown, reader


def claude_result(**fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": "Did it.", "session_id": "s"} | fields


@pytest.mark.parametrize("name", BUILT_IN)
def test_command_model_and_args_come_from_the_settings(name):
    chosen = AgentSettings(("wrapper", "--", name), "big", ("--extra",))
    argv = launch(agent_for(name, {name: chosen}), job(prompt="Do it")).argv
    assert argv[:3] == chosen.command
    assert argv[argv.index("--model") + 1] == "big"
    assert "--extra" in argv
    assert "Do it" not in argv


@pytest.mark.parametrize(("folder", "listens"), [("node_modules/@anthropic-ai/claude-code", True), ("bin", False)])
def test_of_scripts_for_node_only_claude_code_itself_keeps_its_input_open(tmp_path, folder, listens):
    script = tmp_path / folder / "cli.js"
    script.parent.mkdir(parents=True)
    script.write_text("#!/usr/bin/env node\n")
    (tmp_path / "claude").symlink_to(script)
    agent = agent_for("claude", {"claude": AgentSettings((str(tmp_path / "claude"),))})

    assert (launch(agent, job(takes_messages=True)).listening is not None) is listens


def test_claude_codes_hook_runs_whatever_the_job_does_to_pythons_paths(tmp_path):
    (tmp_path / "parallel_issues.py").write_text("raise SystemExit(1)")
    argv = launch(agent_for("claude", {}), job()).argv
    (handler,) = json.loads(argv[argv.index("--settings") + 1])["hooks"]["PermissionRequest"][0]["hooks"]
    request = json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}})

    env = {"PYTHONPATH": str(tmp_path)}
    answer = subprocess.check_output(handler["command"], shell=True, input=request, env=env, text=True)

    assert json.loads(answer)["hookSpecificOutput"]["decision"]["behavior"] == "deny"


def test_a_users_own_sandbox_flag_is_not_given_twice():
    argv = launch(agent_for("codex", {"codex": AgentSettings(args=("-s", "danger-full-access"))}), job()).argv
    assert "--sandbox" not in argv


@pytest.mark.parametrize("name", BUILT_IN)
def test_status_0_without_a_final_event_is_a_crash_of_unknown_cost(name):
    report, shown, _ = follow(name, "\x1b[31mnot JSON", '{"type": "new-kind"}')
    assert (report.ending, report.cost_usd, shown) == (Ending.CRASHED, None, ["not JSON"])


_WORDS = "type subtype message content item error text result assistant user system init api_retry attempt tool_use"
_WORD = st.sampled_from([*_WORDS.split(), "item.completed", "file_change", "permission_denials", "\x1b]0;x\x07\0"])
_EVENTS = st.recursive(
    _WORD | st.none() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORD, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=100)
@given(st.lists(st.tuples(_WORD, st.dictionaries(_WORD, _EVENTS, max_size=3)), max_size=3))
def test_events_of_any_shape_give_printable_lines(events):
    for name in BUILT_IN:
        report, shown, _ = follow(name, *(fields | {"type": kind} for kind, fields in events))
        assert all(line == printable(line) for line in [*shown, report.detail])


@pytest.mark.parametrize(("before", "total", "cost"), [(0.5, 0.75, 0.25), (None, 0.75, 0.75), (0.5, 0.125, 0.125)])
def test_claude_counts_only_this_jobs_part_of_a_running_total(before, total, cost):
    report, _, _ = follow("claude", claude_result(total_cost_usd=total), session=Session("s", before))
    assert (report.cost_usd, report.session) == (cost, Session("s", total))


def test_a_killed_claude_keeps_its_conversation_and_its_earlier_total():
    init = {"type": "system", "subtype": "init", "session_id": "s"}
    report, _, _ = follow("claude", init, status=-9, session=Session("s", 0.5))
    assert (report.ending, report.cost_usd, report.session) == (Ending.CRASHED, None, Session("s", 0.5))


def test_an_interrupted_claude_is_not_done_though_it_exits_0():
    assert follow("claude", claude_result(terminal_reason="aborted_tools"))[0].ending is Ending.CRASHED


@pytest.mark.parametrize(
    ("error", "said", "resets_in", "ending"),
    [
        ("server_error", "API Error: Repeated 529 Overloaded errors", None, Ending.OVERLOADED),
        ("rate_limit", "Opus is experiencing high load, please use /model to switch", None, Ending.OVERLOADED),
        ("rate_limit", "You've hit your monthly spend limit", None, Ending.CAPPED),
        ("rate_limit", "You've hit your monthly spend limit", 20 * 86400, Ending.CAPPED),
        ("rate_limit", "You've hit your monthly spend limit · your session limit resets 2:40pm", 3600, Ending.LIMITED),
        ("rate_limit", "Server is temporarily limiting requests (not your usage limit)", None, Ending.LIMITED),
        (None, "I was about to change the overloaded spend cap", None, Ending.CRASHED),
    ],
)
def test_claudes_overloads_limits_and_caps_are_told_apart(error, said, resets_in, ending):
    info = {"status": "rejected", "resetsAt": resets_in and time.time() + resets_in}
    events = {"type": "rate_limit_event", "rate_limit_info": info}, {"type": "assistant", "error": error}

    assert follow("claude", *events, claude_result(is_error=True, result=said))[0].ending is ending


def test_claude_may_refresh_a_token_before_its_login_counts_as_failed():
    retry = {"type": "system", "subtype": "api_retry", "error": "authentication_failed"}
    assert follow("claude", retry | {"attempt": 1}, claude_result())[0].ending is Ending.DONE
    report, _, reader = follow("claude", retry | {"attempt": 2}, claude_result(is_error=True))
    assert (reader.fatal, report.ending) == (True, Ending.NO_LOGIN)


@pytest.mark.parametrize(
    ("tool", "arguments", "ending"),
    [
        ("Edit", {"file_path": "/w/.claude/a.md"}, Ending.BLOCKED),
        ("Bash", {"command": "echo x > .claude/a.md"}, Ending.BLOCKED),
        ("Bash", {"command": "echo x > /w/.claude/a.md"}, Ending.BLOCKED),
        ("Bash", {"command": "echo x > ~/.claude/a.md"}, Ending.DONE),
        ("Write", {"file_path": "/tmp/scratch.py"}, Ending.DONE),
        ("Write", {"file_path": "../scratch.py"}, Ending.DONE),
        ("Write", {"file_path": "..data/a.py"}, Ending.BLOCKED),
        ("Bash", {"command": "git push"}, Ending.DONE),
    ],
)
def test_only_a_refused_write_in_the_worktree_blocks(tool, arguments, ending):
    report, _, _ = follow("claude", claude_result(permission_denials=[{"tool_name": tool, "tool_input": arguments}]))
    assert report.ending is ending


def test_the_hook_passes_on_a_whole_command_and_the_answer(tmp_path):
    request = {"tool_name": "Bash", "tool_input": {"command": "make\nrm -r $BUILD"}}
    expecting = [sys.executable, "-c", "import sys; sys.exit(sys.argv[1] != sys.argv[2])"]
    assert decide(request, tmp_path, [*expecting, "Bash: make\nrm -r $BUILD"])["behavior"] == "allow"
    assert decide(request, tmp_path, [*expecting, "something else"])["behavior"] == "deny"
    assert decide(request, tmp_path, [str(tmp_path / "missing")])["behavior"] == "deny"


@pytest.mark.parametrize(("name", "behavior"), [("result.json", "allow"), ("job.json", "deny")])
def test_the_hook_opens_the_result_file_and_not_its_folder(name, behavior):
    request = {"tool_name": "Write", "tool_input": {"file_path": f"/r/job/{name}"}}
    assert decide(request, Path("/r/job/result.json"), [])["behavior"] == behavior


@pytest.mark.parametrize(
    ("message", "ending"),
    [
        ("exceeded retry limit, last status: 429 Too Many Requests", Ending.LIMITED),
        ("Quota exceeded. Check your plan and billing details.", Ending.NO_LOGIN),
        ("Missing environment variable: `KEY`.", Ending.NO_LOGIN),
        ("unexpected status 500, request id: 401429", Ending.CRASHED),
    ],
)
def test_codex_failures_are_told_apart(message, ending):
    assert follow("codex", {"type": "turn.failed", "error": {"message": message}}, status=1)[0].ending is ending


def test_codex_waiting_for_the_network_is_shown_once_and_can_still_finish():
    waiting = {"type": "error", "message": "Reconnecting... waiting for network"}
    report, shown, _ = follow("codex", waiting, waiting, {"type": "turn.completed"})
    assert (report.ending, len(shown)) == (Ending.DONE, 1)


@pytest.mark.parametrize(
    ("words", "moment"),
    [("12:04 PM", datetime(2027, 1, 2, 12, 5)), ("Feb 3rd, 2027 3:34 AM", datetime(2027, 2, 3, 3, 35))],
)
def test_codex_reset_times(words, moment):
    assert reset_time(f"or try again at {words}.", datetime(2027, 1, 2, 9)) == moment.timestamp()


@given(st.datetimes(datetime(2020, 1, 1), datetime(2037, 1, 1)), st.booleans(), st.sampled_from([str, str.lower]))
def test_any_time_that_codex_names_reads_back_as_the_end_of_its_minute(moment, dated, case):
    date = f"{moment:%b} {moment.day}th, {moment.year} " if dated else ""
    message = case(f"Try again at {date}{moment.hour % 12 or 12}:{moment:%M %p}.")
    end = moment.replace(second=0, microsecond=0) + timedelta(minutes=1)
    assert reset_time(message, datetime(2019, 1, 1) if dated else moment) == end.timestamp()


@settings(max_examples=30)
@given(st.integers(0, 30), st.integers(0, 59), st.sampled_from([1, 7.25, 59]))
def test_any_delay_that_gemini_names_reads_back(hours, minutes, seconds):
    delay = "".join(f"{amount}{unit}" for amount, unit in zip((hours, minutes, seconds), "hms", strict=True) if amount)
    before = time.time()
    found = _reset_time(f"Your quota will reset after {delay}.")
    assert before - 0.001 <= found - (hours * 3600 + minutes * 60 + seconds) <= time.time() + 0.001


def test_gemini_joins_the_pieces_of_its_last_message():
    pieces = [{"type": "message", "role": "assistant", "content": text} for text in ("Fine.\n```js", "on\n{}\n```")]
    prompt = {"type": "message", "role": "user", "content": "The prompt"}
    report, shown, _ = follow("gemini", prompt, *pieces, {"type": "result", "status": "success"})
    assert (report.summary, report.handed_in, shown[0]) == ("Fine.", "{}", "Fine.")


def test_gemini_reads_a_quotas_reset_and_a_bad_key_sent_as_a_400():
    def failing(message):
        return follow("gemini", {"type": "result", "status": "error", "error": {"message": message}}, status=1)[0]

    assert failing("Your quota will reset after 2h3m4s.").reset_at == pytest.approx(time.time() + 7384, abs=60)
    assert failing("API key not valid. Please pass a valid API key.").ending is Ending.NO_LOGIN


def test_a_custom_agent_is_told_its_model_skill_and_budget():
    started = launch(agent_for("mine", AGENTS), job(prompt="Do it", skill="tidy", budget_usd=2))
    assert started.argv == ("my-agent", "--fast")
    assert started.prompt.startswith("Use the tidy skill")
    assert [started.env[f"PARALLEL_ISSUES_{name}"] for name in ("MODEL", "SKILL", "BUDGET_USD")] == [
        "small", "tidy", "2.0000",
    ]  # fmt: skip


def test_a_custom_agent_hands_in_a_fence_but_not_an_echo_of_its_prompt():
    fence = ["```json", '{"status": "blocked"}', "```"]
    assert follow("mine", *fence, "Tokens: 5")[0].handed_in == fence[1]
    assert follow("mine", *fence, prompt="For example:\n" + "\n".join(fence))[0].handed_in is None


def test_a_custom_agents_failure_shows_its_last_words():
    report, _, _ = follow("mine", "working", status=3, stderr="Traceback\nKeyError: 'a'\n")
    assert (report.ending, report.detail) == (Ending.CRASHED, "it exited with status 3: KeyError: 'a'")
