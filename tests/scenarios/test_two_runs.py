"""Runs side by side in one repository."""

import pytest


@pytest.mark.parametrize("by_pull_request", [False, True], ids=["local", "pull-request"])
def test_two_runs_that_create_the_same_target_both_land(project, by_pull_request):
    """git holds back whoever creates the branch first, until the other run is on record and wants it too."""
    github = project.on_github() if by_pull_request else None
    hook = (project.bare if github else project.root / ".git") / "hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"""#!/bin/sh
        [ "$1" = prepared ] && grep -q '^0* .* refs/heads/out$' || exit 0
        touch {project.stage}/released/creating
        until [ -e {project.stage}/released/go ]; do sleep 0.05; done""")
    hook.chmod(0o755)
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
