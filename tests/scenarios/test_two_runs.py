"""Runs side by side in one repository."""

import shutil

import pytest


@pytest.mark.parametrize("by_pull_request", [False, True], ids=["local", "pull-request"])
def test_two_runs_that_create_the_same_target_both_land(project, by_pull_request):
    """git holds back whoever creates the branch first, until the other run is on record and wants it too."""
    github = project.on_github() if by_pull_request else None
    wait = f"touch {project.stage}/released/creating; until [ -e {project.stage}/released/go ]; do sleep 0.05; done"
    if github:
        script = project.bare / "hooks/reference-transaction"
        body = f"""[ "$1" = prepared ] && grep -q '^0* .* refs/heads/out$' || exit 0; {wait}"""
    else:  # no hook of the user's runs for this
        script = project.stage / "bin/git"
        project.env["PATH"] = f"{script.parent}:{project.env['PATH']}"
        body = f"""case "$*" in *"update-ref refs/heads/out "*) {wait} ;; esac; exec {shutil.which("git")} "$@" """
    script.parent.mkdir(exist_ok=True)
    script.write_text(f"#!/bin/sh\n{body}")
    script.chmod(0o755)
    project.issue(1)
    project.issue(2)
    first = project.start("--into", "out", only=[1])
    project.released("creating")
    second = project.start("--into", "out", only=[2])
    second.said("lands on out")
    project.release("go")

    assert (first.wait().phases, second.wait().phases) == ({"1": "landed"}, {"2": "landed"})
    assert len(project.log("out")) == 2
    assert not github or [sorted(pull.closes) for pull in github.pulls.values() if pull.branch == "out"] == [[1, 2]]
