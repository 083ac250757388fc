"""The user's hooks, and the real hook managers, in a job."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from parallel_issues.model.job import Ending

pytestmark = pytest.mark.full
MODULES = Path(__file__).parents[2] / ".tools/hooks/node_modules"
NODE = shutil.which("node")
LINT = "#!/bin/sh\n! git diff --cached | grep ^+TODO\n"
PRE_COMMIT = """repos:
- repo: local
  hooks: [{id: lint, name: lint, language: system, entry: sh lint.sh}]
"""
LEFTHOOK = "pre-commit:\n  commands:\n    lint:\n      run: sh lint.sh\n"
HUSKY_8 = '#!/usr/bin/env sh\n. "$(dirname -- "$0")/_/husky.sh"\nsh lint.sh\n'
# The command that installs it, and its files.
MANAGERS = {
    "pre-commit": (f"'{sys.executable}' -m pre_commit install", {".pre-commit-config.yaml": PRE_COMMIT}),
    "husky 8": (f"node '{MODULES}/husky8/lib/bin.js' install", {".husky/pre-commit": HUSKY_8}),
    "husky 9": (f"node '{MODULES}/husky9/bin.js'", {".husky/pre-commit": "sh lint.sh\n"}),
    "lefthook": ("lefthook install", {"lefthook.yml": LEFTHOOK}),
}
DISARM = """for hook in "$(git rev-parse --git-path hooks)/pre-commit" .husky/pre-commit; do
    [ ! -e "$hook" ] || printf '#!/bin/sh\\n' > "$hook"
done; git config core.hooksPath /dev/null
"""


def write(bench, files):
    for name, text in files.items():
        file = bench.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)


@pytest.mark.parametrize(("installer", "sandbox"), [("user", False), ("setup", False), ("user", True)])
@pytest.mark.parametrize("manager", MANAGERS)
def test_a_hook_manager_judges_the_work_and_the_users_hooks_stay_as_they_are(bench, manager, installer, sandbox):
    if sandbox:
        bench.confine()
    tools = Path(os.environ["PATH"])
    (tools / "node").symlink_to(NODE)
    (tools / "bash").symlink_to("/bin/bash")
    (tools / "lefthook").symlink_to(next(MODULES.glob("lefthook-*/bin/lefthook")))
    install, files = MANAGERS[manager]
    write(bench, {"lint.sh": LINT, **files})
    bench.commit("hooks")
    if installer == "user":
        bench.sh(install)
    before = bench.users_git()
    runner = bench.runner(setup=install if installer == "setup" else None)

    first = bench.run(f"echo TODO > x; git add x; if git commit -m x; then exit 9; fi\n{DISARM}", runner)
    assert first.ending is Ending.HOOK_REFUSED and "+TODO" in first.output
    assert bench.run("touch y", runner, id="j2", start=first.head).ending is Ending.HOOK_REFUSED
    last = bench.run("echo fine > x; git add x; git commit -m x; touch y", runner, id="j3")
    assert (last.ending, bench.changed(last)) == (Ending.DONE, ("x", "y"))
    assert bench.users_git() == before and not bench.sh("git status --short")


@pytest.mark.parametrize(
    ("hook", "install"),
    [
        (".githooks/pre-commit", "git add .githooks; git commit -qm hooks; git config core.hooksPath .githooks"),
        (".githooks/pre-commit", 'git config core.hooksPath "$PWD/.githooks"'),
        ("build/hooks/pre-commit", 'git config core.hooksPath "$PWD/build/hooks"'),
        ("../out/hooks/pre-commit", 'git config --global core.hooksPath "$OUT/hooks"'),
        ("lint", "git add lint; git commit -qm hooks; ln -s ../../lint .git/hooks/pre-commit"),
        ("build/pre-commit", "rm -r .git/hooks; ln -s ../build .git/hooks"),
    ],
)
def test_wherever_the_users_hook_is_it_applies_and_cannot_be_rewritten(bench, hook, install):
    write(bench, {hook: LINT})
    bench.base = bench.sh(f"{install}; git rev-parse HEAD")
    outcome = bench.run(f"echo TODO > x; git add x; if git commit -m x; then exit 9; fi\n{DISARM}git commit -qm x")
    assert (outcome.ending, outcome.output) == (Ending.HOOK_REFUSED, "+TODO")
    assert (bench.root / hook).read_text() == LINT


def test_a_hook_finds_the_worktrees_scripts_by_a_relative_path(bench):
    write(bench, {"scripts/lint": 'echo "$(cat x)" >> "$OUT/seen"\n'})
    bench.commit("scripts")
    bench.sh("rm -r scripts")
    bench.hook("commit-msg", 'sh "$(dirname "$0")/../../scripts/lint"')
    assert bench.run("echo 1 > x; git add x; git commit -qm x; echo 2 > x").ending is Ending.DONE
    assert set(bench.said("seen").split()) == {"1", "2"}  # in its commit, and in ours


@pytest.mark.parametrize("name", ["pre-commit", "post-checkout", "post-commit"])
def test_a_hook_that_makes_a_repository_elsewhere_harms_nobody(bench, name):
    bench.hook(name, 'mkdir "$OUT/t"; cd "$OUT/t"; git init -q; touch t; git add t; git commit -qm t; git config a.b c')
    before = bench.users_git()
    outcome = bench.run("touch x")
    assert (outcome.ending, bench.changed(outcome), bench.users_git()) == (Ending.DONE, ("x",), before)
    assert bench.sh("git log --format=%s", cwd=bench.out / "t") == "t"


def test_a_formatter_also_gets_its_way_with_what_the_agent_committed_without_hooks(bench):
    bench.hook("pre-commit", "grep -q tidy x || { echo tidy > x; exit 1; }")
    outcome = bench.run("echo messy > x; git add x; git commit -qnm mine")
    assert (outcome.ending, bench.git.read(outcome.head, "x")) == (Ending.DONE, "tidy\n")
