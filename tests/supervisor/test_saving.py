"""What reaches the branch, whatever the agent and the hooks did."""

from pathlib import Path

import pytest

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Ending
from parallel_issues.supervisor import records
from parallel_issues.supervisor.preview import tree_so_far

COMMIT = "git add -A; git commit -qm"


def test_the_agents_own_commits_stay_as_they_are(bench):
    outcome = bench.run(f"touch x; {COMMIT} mine; touch y", message="#1 Do it")
    assert bench.sh(f"git log --format=%s {bench.base}..{outcome.head}").splitlines() == ["#1 Do it", "mine"]


def test_commits_that_would_close_an_issue_are_folded(bench):
    outcome = bench.run(f"touch x; {COMMIT} 'Fixes #99'; touch y; {COMMIT} more")
    assert bench.sh(f"git log --format=%s {bench.base}..{outcome.head}") == "Do the task"
    assert bench.changed(outcome) == ("x", "y")


def test_folding_keeps_a_merge_of_the_target(bench):
    start = bench.sh(
        f"git checkout -qb earlier; touch mine; {COMMIT} earlier; git rev-parse HEAD; git checkout -q trunk"
    )
    bench.sh("touch theirs")
    bench.commit("Closes #5")
    outcome = bench.run(f"git merge -q --no-edit trunk; touch x; {COMMIT} 'fixes #7'", start=start)
    assert bench.sh(f"git log -1 --format=%P {outcome.head}").split() == [start, bench.base]
    assert bench.changed(outcome) == ("mine", "x")


@pytest.mark.parametrize(
    "script",
    [
        "git checkout -qb other; touch x",
        f"git checkout -q --detach; touch x; {COMMIT} x",
        f"touch x; {COMMIT} x; git checkout -q --detach trunk",
        "git checkout -q --orphan fresh; touch x",
        "touch x; git add x; git commit -q --amend -m rewritten",
        'touch x "$(git rev-parse --git-path index.lock)" "$(git rev-parse --git-path refs/heads/work/1.lock)"',
        "touch x; rm .git",
        "touch x; rm .git; git init -q",
    ],
)
def test_work_reaches_the_branch_whatever_the_agent_did_to_git(bench, script):
    outcome = bench.run(script)
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("x",))
    assert outcome.head == bench.git.tip("work/1") and bench.git.contains(outcome.head, bench.base)
    assert not bench.worktrees()


def test_a_commit_on_a_branch_of_the_agents_own_from_an_older_base_is_its_work(bench):
    bench.sh("git tag stale; touch landed")
    start = bench.commit("Another task")
    outcome = bench.run(f"git checkout -qb fix stale; touch x; {COMMIT} x", start=start, base=start)
    assert (outcome.ending, bench.git.changed_files(start, outcome.head)) == (Ending.DONE, ("x",))
    assert bench.git.contains(outcome.head, start)


def test_commits_that_the_agent_walked_away_from_get_a_branch_and_hold_the_task_back(bench):
    outcome = bench.run(f"touch x; {COMMIT} x; git checkout -qb other trunk; touch y")
    assert outcome.ending is Ending.CRASHED
    assert bench.sh(f"git log -1 --format=%s {outcome.detail.split()[-1]}") == "x"
    assert bench.changed(outcome) == ("y",)


@pytest.mark.parametrize("verb", ["merge", "rebase"])
@pytest.mark.parametrize(("then", "ending"), [("echo both > b.txt", Ending.DONE), ("true", Ending.CRASHED)])
def test_an_unfinished_merge_or_rebase_is_saved_and_goes_on_only_if_resolved(bench, verb, then, ending):
    start = bench.sh(
        f"git checkout -qb old; echo mine > b.txt; {COMMIT} mine; git rev-parse HEAD; git checkout -q trunk"
    )
    bench.sh("echo theirs > b.txt")
    bench.commit("theirs")
    outcome = bench.run(f"git {verb} trunk || true; {then}", start=start)
    assert outcome.ending is ending
    assert bench.git.contains(outcome.head, start) and bench.git.contains(outcome.head, bench.base)
    assert ("both" if ending is Ending.DONE else "mine") in bench.git.read(outcome.head, "b.txt")


def test_odd_names_and_a_repository_inside_the_worktree_are_saved_as_files(bench):
    outcome = bench.run(
        "touch -- '-x y' ':(glob)*' 'é'; git init -q lib; touch lib/f; rm b.txt; mkdir b.txt; touch b.txt/g"
    )
    assert set(bench.git.files(outcome.head)) == {".gitignore", "a.txt", "-x y", ":(glob)*", "é", "lib/f", "b.txt/g"}


@pytest.mark.parametrize(
    "then",
    ["true", "git add -Af; git commit -qm all", f"git add -Af; git commit -qm all; git rm -q .env; {COMMIT} oops"],
)
def test_pitfall_ignored_files_are_copied_and_with_setups_residue_are_in_no_commit(bench, then):
    bench.sh("echo KEY=1 > .env; mkdir -p conf/deep; echo c > conf/deep/c.local; echo u > one.key; echo edited > a.txt")
    setup = "mkdir deps build; touch deps/lib build/o; echo setup >> b.txt; rm .gitignore"
    runner = bench.runner(copy=(".env", "conf", "*.key", "a.txt", "absent"), setup=setup)
    outcome = bench.run(f"cat .env conf/deep/c.local one.key > seen; echo more >> deps/lib; {then}", runner)
    assert bench.sh(f"git log --format= --name-only {bench.base}..{outcome.head}") == "seen"
    assert bench.git.read(outcome.head, "seen") == "KEY=1\nc\nu\n"


def test_an_agents_edit_to_a_file_that_setup_changed_is_its_work(bench):
    runner = bench.runner(setup="echo setup >> a.txt; echo setup >> b.txt", check=(Gate("check", "grep setup a.txt"),))
    outcome = bench.run("sed 's/^1$/one/' a.txt > t; mv t a.txt; echo agent >> b.txt", runner)
    assert bench.git.read(outcome.head, "a.txt").split() == ["one", *map(str, range(2, 21))]
    assert bench.git.read(outcome.head, "b.txt") == "b\nsetup\nagent\n"
    assert outcome.gates[0].passed


def test_residue_alone_is_no_change_even_if_the_agent_commits_it(bench):
    assert bench.run(f"{COMMIT} all", bench.runner(setup="touch made; echo s >> b.txt")).head == bench.base


def test_a_hook_cannot_slip_residue_in(bench):
    bench.hook("pre-commit", "git add -A")
    assert bench.changed(bench.run("touch x", bench.runner(setup="touch made; echo s >> b.txt"))) == ("x",)


@pytest.mark.parametrize("status", [0, 1])
def test_a_hook_that_rewrites_files_gets_its_way(bench, status):
    bench.hook("pre-commit", f"grep -q tidy x || {{ echo tidy > x; exit {status}; }}")
    bench.hook("commit-msg", 'echo "\nSeen: yes" >> "$1"')
    outcome = bench.run("echo messy > x")
    assert (outcome.ending, bench.git.read(outcome.head, "x")) == (Ending.DONE, "tidy\n")
    assert bench.sh(f"git log --format=%B {bench.base}..{outcome.head}") == "Do the task\n\nSeen: yes"


def test_a_hook_that_refuses_loses_no_work_and_must_be_satisfied_by_the_next_job(bench):
    bench.hook("pre-commit", "! git diff --cached | grep ^+TODO")
    first = bench.run("echo TODO > x")
    assert (first.ending, first.output, bench.changed(first)) == (Ending.HOOK_REFUSED, "+TODO", ("x",))
    second = bench.run("touch y", id="j2", start=first.head)
    assert second.ending is Ending.HOOK_REFUSED
    assert bench.run("echo fine > x; touch z", id="j3", start=second.head).ending is Ending.DONE


def test_hooks_in_a_folder_that_git_ignores_still_run(bench):
    bench.sh(
        "mkdir build; printf '#!/bin/sh\\nexit 1' > build/pre-commit; chmod +x build/*; git config core.hooksPath build"
    )
    assert bench.run("touch x").ending is Ending.HOOK_REFUSED


def test_no_identity_loses_no_work(bench):
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    outcome = bench.run("touch x")
    assert (outcome.ending, bench.sh(f"git log -1 --format=%an {outcome.head}")) == (Ending.DONE, "parallel-issues")


@pytest.mark.parametrize("moved", [False, True])
def test_work_that_cannot_be_signed_stays_and_the_next_job_goes_on_from_it(bench, moved):
    bench.sh('git config gpg.format ssh; git config commit.gpgSign true; git config user.signingKey "$OUT/key"')
    runner = bench.runner(setup="touch made")
    first = bench.run("touch x", runner)
    kept = Path(first.kept_worktree)
    assert first.ending is Ending.UNSAVED and (kept / "x").exists()
    assert runner.remove_leftovers(False) == runner.leftovers() == [kept]
    assert bench.run("true", runner, id="again").ending is Ending.UNSAVED
    bench.sh('ssh-keygen -q -t ed25519 -N "" -f "$OUT/key"')
    if moved:
        bench.sh("touch theirs")
        bench.commit("theirs")
    second = bench.run("test -e x; touch y", runner, id="j2")
    assert (second.ending, bench.changed(second)) == (Ending.DONE, ("x", "y"))
    assert all("SSH SIGNATURE" in bench.sh(f"git cat-file commit {second.head}{back}") for back in ("", "^"))
    assert not runner.leftovers()


def test_a_repository_that_the_agent_committed_as_a_pointer_is_saved_as_files(bench):
    outcome = bench.run(f"git init -q lib; (cd lib; touch f; {COMMIT} f); {COMMIT} lib")
    assert bench.changed(outcome) == ("lib/f",)


def test_a_folder_may_become_a_link_and_a_removed_file_a_folder(bench):
    bench.sh("mkdir d; touch d/f")
    bench.commit("d")
    outcome = bench.run("mv d e; ln -s e d; git rm -q b.txt; mkdir b.txt; touch b.txt/g")
    assert bench.git.files(outcome.head) == (".gitignore", "a.txt", "b.txt/g", "d", "e/f")


def test_work_on_a_stale_branch_does_not_undo_what_has_landed(bench):
    bench.sh("git tag stale; echo landed > b.txt")
    bench.commit("landed")
    outcome = bench.run(f"git checkout -qb fix stale; touch x; {COMMIT} x; touch y")
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("x", "y"))
    assert bench.git.contains(outcome.head, bench.base)


def test_the_diff_so_far_shows_a_folder_that_became_a_link(bench, tmp_path):
    bench.sh("mkdir old; touch old/file")
    runner = bench.runner()
    bench.commit("a folder")
    bench.start(runner, bench.job('mv old new; ln -s new old; touch "$OUT/moved"; sleep 600'))
    bench.until((bench.out / "moved").exists)
    record = records.read(runner.log_file("j1").with_name("job.json"), records.JobRecord)

    tree = tree_so_far(record, tmp_path / "scratch", is_confined=False)

    listed = bench.sh(f"GIT_OBJECT_DIRECTORY='{tmp_path}/scratch/objects' git ls-tree -r --name-only {tree} old new")
    assert listed.split() == ["new/file", "old"]
