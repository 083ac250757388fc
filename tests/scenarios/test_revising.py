"""Models, `diff`, `merge`, `add`, `resume --check` and `resume --reload`, as a person uses them."""

import json
import signal
import sys

import pytest

from tests.support import die_at
from tests.support.project import PROGRAM

pytestmark = pytest.mark.full


def test_a_retry_moves_to_the_next_larger_model_and_the_next_plan_has_an_estimate(project):
    note = f'echo "$PARALLEL_ISSUES_MODEL" >> {project.stage}/models'
    project.configure(models={"simple": "s", "medium": "m", "complex": "c"})
    done = f"{note}; echo 1 >> a.py; result '{{\"cost_usd\": 0.5}}'"
    project.issue(1, "Edit `a.py`.\n\nComplexity: simple", does=[f"{note}; exit 1", f"{note}; exit 1", done])
    assert project.run("--plan-dir", "../plans").each("model") == {"1": "m"}
    assert project.resume("--retry", "1").each("model") == {"1": "c"}
    assert (project.stage / "models").read_text().split() == ["s", "m", "c"]
    assert "Execution Results" in next(project.folder.glob("plans/*.md")).read_text()
    assert not (project.root / "docs").exists()

    project.issue(2, "")
    planned = project.run("--dry-run", "--model", "given", only=[2])
    assert (planned.tasks["2"]["model"], planned.json["estimate"]["cost_usd"]) == ("given", 0.5)
    assert "Too little for an agent to go on: #2 (no body)" in planned.err
    assert project.cli("--plan", "-", "--dry-run", stdin=planned.out).status == 0


def test_a_live_run_is_looked_at_added_to_given_a_new_check_and_merged_by_task(project):
    project.configure(setup="echo set-up >> c.py; echo made > made.txt")
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    edits = "echo two >> b.py; git commit -qm Two b.py; echo new > new.py; git rm -q README.md"
    project.issue(2, "Edit `b.py`.", does=f"{edits}; release edited; await go")
    running = project.start("--merge", "never", "--check", "! grep two b.py")
    project.released("edited")
    shown = project.cli("diff", "2").out
    assert [line[6:] for line in shown.splitlines() if line.startswith("+++ b/")] == ["b.py", "new.py"]
    assert "--- a/README.md" in shown

    project.script(3, "grep -q one a.py && echo three > d.py")
    added = project.cli("add", "--list", "-", "--yes", "--json", stdin="- Create `d.py`, after item 1")
    assert list(added.tasks) == ["1", "2", "3"]
    running.said("#1 checking: waiting for its proof")
    merged = project.cli("merge", "1", "2")
    assert merged.status == 1
    assert all(said in merged.out for said in ("#1 is merged", "#2 is not merged. It is running"))
    assert project.resume("--check", "true").status == 0
    project.release("go")
    assert (running.wait().phases, project.starts(2)) == ({"1": "landed", "2": "ready", "3": "ready"}, 1)
    assert project.cli("diff", "2").out == shown
    assert "+one" in project.cli("diff", "1").out


def test_merge_and_add_work_with_no_orchestrator_and_start_no_agent(project):
    github = project.on_github()
    project.configure(check="true")
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    project.issue(2, "Edit `b.py`.", does="echo two >> b.py")
    assert project.run("--merge", "never").phases == {"1": "ready", "2": "ready"}
    project.issue(20, "Edit `c.py`. Depends on #2.", does="grep -q two b.py && echo more >> c.py")
    assert project.cli("add", "20").status == 2
    assert project.cli("add", "2", "20", "--yes").status == 0
    github.issues[20].body += " Mind the gap."

    merged = project.cli("merge", "2", "--json")
    assert (merged.status, merged.phases) == (0, {"1": "ready", "2": "landed", "20": "queued"})
    assert project.starts(20) == 0
    assert project.resume("--reload", "--yes").phases == {"1": "ready", "2": "landed", "20": "ready"}
    assert "Mind the gap." in project.prompt(20)
    assert len(project.log()) == 1


def test_a_mistyped_check_is_replaced_and_only_what_fails_the_new_one_is_built_again(project):
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    project.issue(2, "Edit `b.py`.", does=["echo bad >> b.py", "echo good > b.py"])
    project.issue(3, "Edit `c.py`. Depends on #1.", does="echo three >> c.py")
    assert project.run("--check", "pytset").phases == {"1": "held", "2": "held", "3": "blocked"}
    resumed = project.resume("--check", "! grep bad b.py")
    assert (resumed.status, resumed.each("attempts")) == (0, {"1": 1, "2": 2, "3": 1})


def test_accept_starts_a_task_that_only_a_guess_blocks(project):
    project.issue(1, "Edit `a.py`.", does="""result '{"status": "blocked"}'""")
    project.issue(2, "Edit `b.py`.\n\nBuilds on #1.", does="echo two >> b.py")
    project.issue(3, "Edit `c.py`. Depends on #1.", does="echo three >> c.py")
    result = project.run()
    assert result.phases == {"1": "held", "2": "blocked", "3": "blocked"}
    assert result.each("reason")["2"] == 'it depends on #1 (held), by a link inferred from #2 line 3 ("Builds on #1.")'
    shown = " ".join(project.cli("status").out.split())
    assert ("--accept 2" in shown, "--accept 3" in shown) == (True, False)
    assert project.cli("resume", "--accept", "3").status == 2
    assert project.resume("--accept", "2").phases == {"1": "held", "2": "landed", "3": "blocked"}


def test_reload_shows_changes_for_approval_and_replans_what_has_not_started(project):
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1.", does="echo two >> b.py")
    assert project.run("--merge", "never", "--timeout", "5m").phases == {"1": "ready", "2": "queued"}
    project.issues[1]["body"] = "Edit `b.py` now. <!-- hidden -->"
    (project.stage / "issues.json").write_text(json.dumps(project.issues))
    project.configure(agent="other", timeout="1m", check="true")
    project.script(2, "echo other >> b.py", agent="other")

    unapproved = project.cli("resume", "--reload")
    assert (unapproved.status, project.starts(2, agent="other")) == (2, 0)
    assert all(line in unapproved.out for line in ('+ check = "true"', "- After: #1", "+ Edit `b.py` now."))
    assert "`timeout` on the command line" in unapproved.err
    assert project.resume("--reload", "--yes").phases == {"1": "ready", "2": "ready"}
    assert "hidden" not in project.prompt(2, agent="other").split("now.")[1][:20]
    assert project.starts(1) == 1
    assert "Nothing has changed" in project.cli("resume", "--reload").out


def test_reload_drops_an_inferred_link_that_a_new_dependency_contradicts(project):
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    project.issue(2, "Edit `b.py`. Depends on #1.")
    project.issue(3, "Edit `c.py`. Builds on #2.")
    project.run("--merge", "never")
    project.issues[1]["body"] += " Depends on #3."
    project.issues[2]["body"] += " Depends on #1."
    (project.stage / "issues.json").write_text(json.dumps(project.issues))

    reloaded = project.resume("--reload", "--yes")
    assert "#3 does not wait for #2: that would make a cycle" in reloaded.err
    assert reloaded.phases == {"1": "ready", "2": "queued", "3": "queued"}


def test_killed_commands_act_once_and_merge_stops_at_a_gate(project):
    def killed(method, pattern, *arguments, **options):
        project.program = [sys.executable, die_at.__file__, method, pattern, "after", "1"]
        assert project.cli(*arguments, **options).status == -signal.SIGKILL
        project.program = [PROGRAM]

    project.configure(check="! grep -q one a.py || ! grep -q late c.py")
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    project.issue(2, "Edit `b.py`.", does="echo two >> b.py")
    assert project.run("--into", "trunk", "--merge", "never").phases == {"1": "ready", "2": "ready"}
    add = "add", "--list", "-", "--yes", "--json"
    killed("system.store:Store.post", "", *add, stdin="- Edit `README.md`")
    assert list(project.cli(*add, stdin="- Edit `README.md`").tasks) == ["1", "2", "3"]
    killed("system.checkout:UserCheckout.fast_forward", "trunk", "merge", "2")
    assert (project.cli("merge", "2").status, project.log("trunk")) == (0, ["Issue 2"])

    project.commit({"c.py": "late\n"})
    refused = project.cli("merge", "1")
    assert (refused.status, "the check fails once it is merged" in refused.out) == (1, True)
    assert (project.starts(1), project.starts(3), project.landed("a.py", "trunk")) == (1, 0, ["a"])
