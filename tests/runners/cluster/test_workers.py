"""Workers join, drain and differ, and the commands reach across to them."""

import json
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.project import until

pytestmark = pytest.mark.full
AUTO = ("--merge", "auto")


def test_a_run_waits_for_a_worker_and_workers_join_and_drain(project, cluster):
    for number in range(1, 5):
        project.issue(
            number, f"Add `file-{number}.txt`.", does=f"release on-$MACHINE; await go; echo > file-{number}.txt"
        )
    run = project.start(*cluster.flags, *AUTO, "--rolling")
    run.said("no worker is up")

    first = cluster.worker("w1", panes=1)
    project.released("on-w1")
    first.signal(signal.SIGINT)
    first.running.said("Draining")
    cluster.worker("w2", panes=1)
    project.released("on-w2")
    assert sum(project.starts(number) for number in range(1, 5)) == 2
    project.release("go")
    result = run.wait()

    assert (result.status, sorted(result.each("host").values())) == (0, ["w1", "w2", "w2", "w2"])
    assert first.running.wait().status == 0


def test_the_plan_is_as_wide_as_the_workers_unless_panes_caps_it(project, cluster):
    for number in range(1, 8):
        project.issue(number, f"Add `file-{number}.txt`.")
    cluster.worker("w1", panes=5)
    cluster.worker("w2", panes=2)

    assert project.run(*cluster.flags, "--dry-run").json["panes"] == 7
    capped = project.run(*cluster.flags, *AUTO, "--panes", "3")
    assert sorted(capped.each("wave").values()) == [1, 1, 1, 2, 2, 2, 3]


def test_status_logs_attach_and_cancel_reach_the_worker(project, cluster):
    project.issue(1, does="echo half > half.txt; echo hello from $MACHINE; release working; await never")
    worker = cluster.worker("w1", flags=(*cluster.flags, "--ssh", "ana@build-2"))
    run = project.start(*cluster.flags)
    project.released("working")
    until(lambda: project.status().tasks["1"]["activity"] == "hello from w1")
    run.kill()

    assert project.status().tasks["1"]["host"] == "w1"
    assert "w1" in project.cli("status").out
    assert "hello from w1" in project.cli("logs", "1").out
    *ssh, there = shlex.split(project.cli("attach", "1").out)
    assert ssh == ["ssh", "-t", "ana@build-2"]
    *tmux, _, _, pane = shlex.split(there)
    assert "hello from w1" in subprocess.check_output([*tmux, "capture-pane", "-p", "-t", pane], text=True)

    assert project.cli("cancel").status == 0
    task = project.status().tasks["1"]
    assert (task["phase"], project.git("show", f"{task['branch']}:half.txt"), cluster.refs()) == (
        "cancelled",
        "half",
        [],
    )
    worker.drain()
    assert "hello from w1" in project.cli("logs", "1").out

    project.git("push", "-q", "origin", f"HEAD:refs/parallel-issues/attempts/{project.status().json['run']}/left")
    assert "Removed run" in project.cli("clean", "--older-than", "0s").out
    assert cluster.refs() == []


def test_a_long_log_comes_whole_from_the_worker_and_its_end_without_it(project, cluster):
    project.issue(1, does="seq -f 'line %g of a log that is too long to travel with the outcome' 15000; echo > new.txt")
    worker = cluster.worker("w1")
    assert project.run(*cluster.flags).status == 0

    assert project.cli("logs", "1").out.count(" of a log ") == 15000
    worker.drain()
    end = project.cli("logs", "1")
    assert ("line 15000 of" in end.out, "line 1 of" in end.out, "may be missing" in end.err) == (True, False, True)


def test_a_worker_serves_its_own_repository_however_the_remote_is_spelled(project, cluster):
    fork, link = project.folder / "fork/origin.git", project.folder / "link"
    shutil.copytree(project.bare, fork)
    link.symlink_to(project.bare)
    project.issue(1)
    cluster.worker("fork", url=str(fork))
    run = project.start(*cluster.flags, *AUTO)
    run.said("fork serves another repository")

    cluster.worker("ours", url=f"file://{link}/")
    assert run.wait().each("host") == {"1": "ours"}


def test_a_worker_that_only_looks_like_ours_starts_nothing(project, cluster):
    shutil.copytree(project.bare, project.folder / "mirror.git")
    project.issue(1)
    cluster.worker("mirror", url=str(project.folder / "mirror.git"), repo="acme/shop")
    run = project.start(*cluster.flags, *AUTO)
    run.said("mirror gets no more jobs")

    cluster.worker("ours")
    assert (run.wait().each("host"), project.starts(1)) == ({"1": "ours"}, 1)


def test_a_worker_that_could_not_get_the_code_is_tried_again_once_it_is_restarted(project, cluster):
    shutil.copytree(project.bare, mirror := project.folder / "mirror.git")
    project.issue(1)
    worker = cluster.worker("w1", url=str(mirror), repo="acme/shop")
    run = project.start(*cluster.flags, *AUTO)
    run.said("w1 gets no more jobs")

    worker.drain()
    worker.git("remote", "set-url", "origin", str(project.bare))
    worker.start()
    assert run.wait(60).each("host") == {"1": "w1"}


def test_a_task_is_retried_away_from_a_worker_whose_setup_fails(project, cluster):
    project.issue(1)
    cluster.worker("broken", setup="false")
    alone = project.run(*cluster.flags, *AUTO)
    assert (alone.phases, "on the worker broken" in alone.tasks["1"]["reason"]) == ({"1": "failed"}, True)

    cluster.worker("sound")
    result = project.resume("--retry", "1")
    assert (result.phases, result.each("host")) == ({"1": "landed"}, {"1": "sound"})


def test_a_run_that_waits_for_its_agent_names_those_that_the_workers_have(project, cluster):
    project.issue(1)
    run = project.start(*cluster.flags, "--agent", "special")
    run.said("no worker is up")
    cluster.worker("plain")
    run.said('No worker has the agent "special": plain has mine and other.')


@pytest.mark.parametrize("on_worker", [True, False])
def test_the_default_reviewer_is_looked_for_on_the_workers(project, cluster, on_worker):
    mine = {"mine": {"command": project.agent()}}
    both = {**mine, "codex": {"command": project.agent()}}
    project.issue(1)
    project.configure(agents=mine if on_worker else both)
    cluster.worker("w1", agents=both if on_worker else mine)

    refused = project.run(*cluster.flags, "--full-power")
    assert ("no consent to send code to codex" if on_worker else "there is no reviewer") in refused.err


def test_where_the_run_names_no_agent_each_worker_uses_its_own(project, cluster):
    project.issue(1)
    project.script(1, "echo other > a.py", agent="other")
    cluster.worker("w1", agent="other")
    project.configure = lambda: (project.root / ".parallel-issues.toml").write_text('ci_settle = "0s"')

    result = project.run(*cluster.flags, *AUTO, "--repo", "acme/shop")

    assert (result.status, project.starts(1, agent="other"), project.starts(1)) == (0, 1, 0)


def test_workers_may_share_the_orchestrators_clone_but_not_a_name(project, cluster):
    for number in (1, 2):
        project.issue(
            number, f"Add `file-{number}.txt`.", does=f"release {number}; await {3 - number}; echo > f{number}"
        )
    project.configure()
    for name in ("w1", "w2"):
        cluster.worker(name, panes=1, clone=project.root)

    for twin in (cluster.machine("w1", clone=project.root), cluster.machine("w1")):
        refused = twin.spawn(*twin.arguments).wait()
        assert (refused.status, "Give another --name" in refused.err) == (2, True)
    result = project.run(*cluster.flags, *AUTO)
    assert (result.status, sorted(result.each("host").values())) == (0, ["w1", "w2"])


def test_a_job_goes_only_to_a_worker_that_has_its_agent(project, cluster):
    project.issue(1)
    cluster.worker("plain", panes=4)
    refused = project.run(*cluster.flags, "--agent", "special")
    assert (refused.status, 'No worker has the agent "special": plain has mine' in refused.err) == (2, True)

    cluster.worker("special", agents={"special": {"command": project.agent()}})
    assert project.run(*cluster.flags, *AUTO, "--agent", "special").each("host") == {"1": "special"}


def test_a_workers_pass_stands_only_for_the_same_command(project, cluster):
    project.issue(1, does=["echo bug > a.py", "echo mended > a.py"])
    check = f"echo ${{MACHINE:-here}} >> {project.stage}/checks; ! grep bug a.py"
    lax = cluster.worker("lax", check="true", setup="echo set up by the worker")

    assert project.run(*cluster.flags, *AUTO, "--check", check).status == 0
    assert (project.landed("a.py"), (project.stage / "checks").read_text().split()) == (["mended"], ["here"] * 4)
    assert "set up by the worker" in project.cli("logs", "1").out

    lax.drain()
    (project.stage / "checks").unlink()
    cluster.worker("same", check=check)
    for number in (2, 3):
        project.issue(number)
    assert project.run(*cluster.flags, *AUTO, "--land", "local", "--check", check, only=[2, 3]).status == 0
    assert (project.stage / "checks").read_text().split() == ["same"] * 4  # the base, each alone, and the two


def test_planners_and_reviewers_run_on_workers_too(project, cluster):
    units = {"tasks": [{"key": "one", "title": "Add one", "body": "Add `one.txt`.", "files": ["one.txt"]}]}
    project.script("plan", f"release planned-$MACHINE; result {shlex.quote(json.dumps(units))}", role="plan")
    project.script("one", "echo 1 > one.txt")
    for agent in ("", "other"):
        project.script("one", """release reviewed-$MACHINE; result '{"findings": []}'""", role="review", agent=agent)
    project.configure(agents={})
    cluster.worker("w1")

    flags = ("--describe", "Add a file", "--full-power", "--reviewer", "other", "--yes", "--json")
    result = project.cli(*cluster.flags, *AUTO, *flags)

    assert (result.phases, project.starts("one", "review", "other"), cluster.refs()) == ({"one": "landed"}, 1, [])
    assert {path.name for path in (project.stage / "released").iterdir()} == {"planned-w1", "reviewed-w1"}


def test_work_that_the_worker_may_not_push_stays_with_it_and_the_run_says_where(project, cluster):
    project.issue(1)
    worker = cluster.worker("w1")
    (hook := worker.root / ".git/hooks/pre-push").write_text("#!/bin/sh\necho not today >&2; exit 1\n")
    hook.chmod(0o755)

    result = project.run(*cluster.flags, *AUTO)

    (branch,) = worker.branches()
    assert (result.json["state"], branch in result.json["reason"]) == ("paused", True)
    assert worker.git("show", f"{branch}:file-1.txt") == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="it uses bubblewrap")
def test_a_confined_run_goes_only_to_a_worker_that_can_confine_it(project, cluster):
    diary, broken = project.folder / "diary", project.folder / "broken/bwrap"
    diary.write_text("made up\n")
    broken.parent.mkdir()
    broken.symlink_to(shutil.which("false"))
    project.issue(1, does=f"cat {diary} > seen.txt || echo confined > seen.txt")
    cluster.worker("a-unable", env={"PATH": f"{broken.parent}:{project.env['PATH']}"})

    refused = project.run(*cluster.flags, "--sandbox")
    assert (refused.status, "a-unable" in refused.err) == (2, True)

    cluster.worker("b-able", sandbox_write=[str(project.stage)])
    assert project.run(*cluster.flags, *AUTO, "--sandbox").each("host") == {"1": "b-able"}
    assert project.landed("seen.txt") == ["confined"]


def test_the_workers_hook_judges_the_message_that_lands(project, cluster):
    worker = cluster.machine("w1")
    hook = worker.root / ".git/hooks/commit-msg"
    hook.write_text("""#!/bin/sh\ngrep -qx 'fix: [a-z]*' "$1" && echo "Checked-by: $MACHINE" >> "$1"\n""")
    hook.chmod(0o755)
    worker.start()
    project.issue(1, does=["echo 1 >> a.py", """result '{"title": "fix: one"}'"""])

    task = project.run(*cluster.flags, *AUTO).tasks["1"]

    assert (task["attempts"], project.log()) == (2, ["fix: one"])
    assert project.git("log", "-1", "--format=%B", cwd=project.bare).count("Checked-by: w1") == 1


def test_a_workers_agent_is_told_by_being_stopped_and_continued_and_other_steering_is_refused(project, cluster):
    project.issue(1, "Edit `a.py`.", does=["echo one >> a.py; release 1; await never", "echo two >> a.py"])
    cluster.worker("w1")
    run = project.start(*cluster.flags, *AUTO)
    project.released("1")

    project.configure(repairs=7)
    for command, why in {
        "open 1": "cluster's run cannot be opened",
        "diff 1": "is being built on a worker",
        "resume --check true": "the check cannot be replaced",
        "resume --reload --yes": "put `repairs` back",
    }.items():
        refused = project.cli(*command.split())
        assert (refused.status, why in refused.err) == (2, True)
    assert project.cli("tell", "1", "Call it two.").status == 0

    assert (run.wait().status, project.landed("a.py")) == (0, ["a", "one", "two"])
    assert "Call it two." in project.prompt(1, 2)
