"""`pre-push` judges the commit that is pushed, and never the user's checkout."""

import shutil

import pytest

pytestmark = pytest.mark.full
HOOK = """#!/bin/sh
read local commit ref old
echo "$1 $ref $([ "$commit" = "$(git rev-parse HEAD)" ] && echo at-the-commit) ${GH_TOKEN:-no-token}" >> "$HOME/pushes"
[ -z "$(git status --porcelain)" ] || { echo untracked files; exit 1; }
[ -e made-by-setup ] || { echo no set-up; exit 1; }
! grep broken a.py && [ ! -e "$HOME/not-today" ]
"""


def install_hook(project):
    project.commit({".gitignore": "made-by-setup\n"})
    project.git("push", "-q", "origin", "HEAD")
    (hook := project.root / ".git/hooks/pre-push").write_text(HOOK)
    hook.chmod(0o755)
    project.configure(setup="touch made-by-setup")


def test_the_hook_sees_the_pushed_commit_and_its_refusal_goes_to_the_agent(project, github):
    install_hook(project)
    project.issue(1, does=["echo broken > a.py", "echo mended > a.py"])

    task = project.run("--merge", "auto").tasks["1"]

    assert (task["phase"], task["attempts"], project.landed("a.py")) == ("landed", 2, ["mended"])
    assert "broken" in project.prompt(1, 2)
    pushes = (project.folder / "home/pushes").read_text().splitlines()
    assert pushes == [f"origin refs/heads/{task['branch']} at-the-commit no-token"] * 2
    assert project.worktrees() == 0


def test_resume_asks_the_hook_again(project, github):
    install_hook(project)
    project.configure(repairs=0)
    project.issue(1)
    (project.folder / "home/not-today").touch()

    held = project.run("--merge", "auto").tasks["1"]

    assert (held["phase"], held["pr"], held["reason"]) == ("held", None, "the pre-push hook refused it")
    (project.folder / "home/not-today").unlink()
    assert (project.resume().phases, project.starts(1)) == ({"1": "landed"}, 1)


def test_lfs_objects_are_uploaded_with_no_job_for_its_hook(project, github):
    (project.folder / "bin/git-lfs").symlink_to(shutil.which("git-lfs"))
    project.git("lfs", "install")
    project.git("remote", "set-url", "origin", project.bare.as_uri())
    project.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    project.git("push", "-q", "origin", "HEAD")
    project.issue(1, does="echo large > data.bin")

    assert project.run("--merge", "auto").phases == {"1": "landed"}

    assert [file.read_text() for file in project.bare.glob("lfs/objects/*/*/*")] == ["large\n"]
    assert not list(project.root.glob(".git/parallel-issues/runs/*/jobs/*-push--*"))
