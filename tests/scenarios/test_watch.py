"""`--watch` stays for people, however long they take."""

import json
import signal

import pytest

from tests.support.project import until

pytestmark = pytest.mark.full


def notified(project):
    log = project.folder / "events"
    log.touch()
    project.configure(notify=f"cat >> {log}")

    def events():
        lines = log.read_text().split("\n")[:-1]
        return [(each["event"], each["task"], each.get("waits_for")) for each in map(json.loads, lines)]

    return events


def test_it_outwaits_the_limit_and_an_expired_token_hears_the_review_and_starts_what_the_merge_frees(project):
    github, events = project.on_github(), notified(project)
    github.protect(reviews=1)
    stored = project.folder / "token"
    stored.write_text(project.env.pop("GH_TOKEN"))
    (project.folder / "bin/gh").write_text(f"#!/bin/sh\ncat {stored}\n")
    (project.folder / "bin/gh").chmod(0o755)
    project.issue(1, "Edit `a.py`.", does=["echo one >> a.py", "echo mended >> a.py"])
    project.issue(2, "Depends on #1.")
    running = project.start("--watch", "--merge", "auto", "--check", "true", "--ci-timeout", "2s")
    until(events)

    github.token = "ghp_theRenewedTokenOfTheFakeGitHub012345678"
    until(lambda: events()[1:])
    assert "401" in project.status().json["reason"]
    stored.write_text(github.token)
    github.review(github.pull_for(1).number, "CHANGES_REQUESTED", "Mend it.")
    until(lambda: events()[2:])
    github.review(github.pull_for(1).number)
    until(lambda: events()[3:])
    github.review(github.pull_for(2).number)
    result = running.wait()

    assert (result.status, result.each("attempts")) == (0, {"1": 2, "2": 1})
    assert project.landed("a.py") == ["a", "one", "mended"]
    assert events() == [
        ("task_needs_person", "1", "review"),
        ("run_needs_person", None, None),
        ("task_needs_person", "1", "review"),
        ("task_needs_person", "2", "review"),
        ("run_finished", None, None),
    ]


def test_ctrl_c_leaves_a_watch_that_resumes_without_telling_again_and_sees_a_merge_by_hand(project):
    events = notified(project)
    project.git("branch", "out")
    project.issue(1, "Edit `a.py`.", does="echo one >> a.py")
    project.issue(2, "Depends on #1.", does=['result \'{"status": "blocked"}\'', "echo two >> b.py"])
    running = project.start("--watch", "--merge", "never", "--into", "out")
    until(events)
    running.process.send_signal(signal.SIGINT)
    assert running.wait().status == 130

    running = project.spawn("resume", "--json")
    running.said("keeping watch")
    first = project.status().json["run"]
    project.issue(3, "Edit `a.py`.")
    assert f"run {first} holds files" in project.run("--into", "out", only=[3]).json["reason"]
    project.cli("cancel")
    project.git("branch", "-f", "out", project.cli("status", first, "--json").tasks["1"]["branch"])
    running.said("#2 held")
    project.resume(first, "--retry", "2")
    running.said("#2 ready")
    project.resume(first, "--no-watch")

    assert running.wait().phases == {"1": "landed", "2": "ready"}
    assert [event for event in events() if event[1]] == [
        ("task_needs_person", "1", "merge"),
        ("task_held", "2", "answer"),
        ("task_needs_person", "2", "merge"),
    ]
