"""Whatever is killed or goes down, and whatever people do to our pull requests, nothing is lost or doubled."""

import resource
import shutil
from contextlib import suppress

import psutil
import pytest

from tests.support.fake_github import Job
from tests.support.project import until

pytestmark = pytest.mark.full

AUTO = ("--merge", "auto")
INTERRUPTED = ["echo draft >> a.py; release begun; await never", "echo done >> a.py"]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=1)


def slow_ci(project, github):
    """Start a run, and stop where its one pull request waits for CI."""
    github.ci = lambda commit: [Job("test", "pending" if commit.pull else "success")]
    running = project.start(*AUTO)
    running.said("waiting for CI (test)")
    github.ci = lambda commit: [Job("test")]
    return running, github.pull_for(1).number


def test_agents_outlive_the_orchestrator(project):
    project.issue(1, does="release begun; await go; echo 1 >> a.py")
    running = project.start()
    project.released("begun")
    running.kill()
    assert project.status().json["state"] == "paused"
    project.release("go")

    assert (project.resume().status, project.starts(1)) == (0, 1)


def test_killing_the_tmux_server_keeps_the_work_and_uses_up_no_retry(project):
    project.issue(1, does=[INTERRUPTED[0], "exit 1", INTERRUPTED[1]])
    running = project.start()
    project.released("begun")

    kill(project.processes("tmux"))

    assert running.wait().status == 0
    assert project.landed("a.py") == ["a", "draft", "done"]


def test_a_killed_agent_gets_its_retry(project):
    project.issue(1, does=["echo draft >> a.py; kill -9 $$", INTERRUPTED[1]])

    assert project.run().status == 0
    assert project.landed("a.py") == ["a", "draft", "done"]


def test_after_a_reboot_the_uncommitted_work_is_still_there(project):
    project.issue(1, does=INTERRUPTED)
    running = project.start()
    project.released("begun")
    for process in project.processes():
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    kill(project.processes())
    running.wait()
    for sockets in project.folder.glob("tmux-*"):
        shutil.rmtree(sockets)

    assert project.resume().status == 0
    assert (project.landed("a.py"), project.worktrees()) == (["a", "draft", "done"], 0)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs prlimit, which only Linux has")
def test_a_full_disk_ends_in_a_run_that_can_be_resumed(project):
    project.issue(1, does="release begun; await go; echo 1 >> a.py")
    project.issue(2, "After #1")
    running = project.start()
    project.released("begun")
    psutil.Process(running.process.pid).rlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    project.release("go")

    stopped = running.wait()
    assert stopped.status == 1
    assert "resume" in stopped.err

    assert project.resume().each("attempts") == {"1": 1, "2": 1}


def test_a_short_outage_is_waited_out_and_a_long_one_pauses_the_run(project, github):
    github.add_issue(9, "The epic")
    project.issue(1, does="release begun; await down; echo 1 >> a.py", parent=9)
    running = project.start(*AUTO, "--ci-timeout", "4s")
    project.released("begun")
    github.down = True
    project.release("down")
    paused = running.wait()
    assert (paused.status, paused.json["state"]) == (1, "paused")

    github.down = False
    github.fail("Poll", 503, times=2)

    assert (project.resume().status, project.starts(1)) == (0, 1)
    assert (len(github.pulls), len(github.merges), len(github.comments(9))) == (1, 1, 1)


def test_a_pull_request_that_a_person_merges_has_landed(project, github):
    project.issue(1)
    project.issue(2, "After #1", does="cp file-1.txt two.txt")
    running, number = slow_ci(project, github)

    github.merge(number)

    assert running.wait().status == 0
    assert len(github.merges) == 2


def test_a_pull_request_that_a_person_closes_stays_closed_until_asked(project, github):
    project.issue(1)
    running, number = slow_ci(project, github)

    github.close(number)

    assert running.wait().phases == {"1": "held"}
    assert (project.resume().phases, len(github.pulls)) == ({"1": "held"}, 1)
    github.finish_ci()
    assert (project.resume("--retry", "1").status, len(github.pulls), project.starts(1)) == (0, 2, 1)


def test_a_persons_push_is_checked_and_lands_with_the_rest(project, github):
    project.configure(check="test ! -e broken", repairs=1)
    project.issue(1, does=["echo 1 >> a.py", "rm broken"])
    running, number = slow_ci(project, github)

    github.push(number, {"b.py": "theirs\n", "broken": "yes\n"})

    assert running.wait().tasks["1"]["changed_files"] == ["a.py", "b.py"]
    assert project.landed("b.py") == ["theirs"]


@pytest.mark.parametrize(("file", "phase"), [("b.py", "landed"), ("a.py", "held")])
def test_a_push_during_a_repair_is_never_overwritten(project, github, file, phase):
    github.ci = lambda commit: [Job("test", "failure" if "bug" in commit.read("a.py") else "success")]
    project.issue(1, does=["echo bug > a.py", "release begun; await pushed; echo mended > a.py"])
    running = project.start(*AUTO)
    project.released("begun")
    theirs = github.push(github.pull_for(1).number, {file: "theirs\n"})
    project.release("pushed")

    assert running.wait().phases == {"1": phase}
    project.git("merge-base", "--is-ancestor", theirs, github.pull_for(1).head, cwd=project.bare)


def test_a_push_that_the_remote_refuses_holds_the_task_with_its_words(project, github):
    hook = project.bare / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho 'no pushes on Fridays'; exit 1\n")
    hook.chmod(0o755)
    project.issue(1)

    assert "no pushes on Fridays" in project.run(*AUTO).tasks["1"]["reason"]

    hook.unlink()
    assert (project.resume().status, project.starts(1)) == (0, 1)


def test_a_remote_branch_that_cannot_be_deleted_does_not_undo_the_landing(project, github):
    project.git("config", "receive.denyDeletes", "true", cwd=project.bare)
    project.issue(1)

    assert project.run(*AUTO).status == 0
    until(lambda: project.worktrees() == 0)
