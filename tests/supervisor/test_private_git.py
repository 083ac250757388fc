"""Whatever a job does with git, the user's repository stays as it was, and no work is lost."""

import os
import signal
from pathlib import Path

import pytest

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Ending
from parallel_issues.model.notices import NoticeKind
from parallel_issues.supervisor import records
from parallel_issues.supervisor.committing import CommitTarget
from parallel_issues.supervisor.worktree_slot import WorktreeRecord
from tests.supervisor.test_worktrees import add_submodule, place

pytestmark = pytest.mark.full
COMMIT = "git add -A; git commit -qm"
OWN_DIR = '"$(git rev-parse --absolute-git-dir)"'


def refused(*commands):
    """`sh -e` ignores the status of a negated command."""
    return "".join(f"if {command}; then exit 9; fi\n" for command in commands)


def saved(outcome):
    return {notice.kind: notice.names for notice in outcome.notices}


def test_a_clumsy_agent_and_setup_change_nothing_of_the_users(bench):
    bench.sh('git clone -q --bare . "$OUT/origin.git"; git remote add origin ../out/origin.git; git fetch -q')
    bench.sh('git config --global url."$OUT/".pushInsteadOf "$OUT/"; git tag v1; echo private > b.txt; git stash -q')
    bench.hook("pre-commit", 'cd "$OUT"; mkdir -p scratch; cd scratch; git init -q')
    bench.hook("reference-transaction", 'git rev-parse --absolute-git-dir >> "$OUT/seen"')
    before = bench.users_git(), bench.sh("git ls-remote origin")
    runner = bench.runner(setup=f"echo 'exit 0' > {OWN_DIR}/hooks/pre-push; git config --global user.name Setup")
    outcome = bench.run(
        f"git stash; {refused('git stash pop')} git checkout -q trunk; touch x; {COMMIT} x; git tag -d v1\n"
        + refused("git push origin trunk", 'git push "$OUT/origin.git" trunk', f"git push '{bench.root}' HEAD:new")
        + refused('git remote set-url --push origin "$OUT/origin.git" && git push origin trunk')
        + "git config core.hooksPath /dev/null; git config --global alias.x y; git remote remove origin\n"
        + "git reflog expire --expire=now --all; git gc -q --prune=now; git worktree prune",
        runner,
    )
    assert (outcome.ending, bench.changed(outcome), outcome.notices) == (Ending.DONE, ("x",), ())
    assert str(bench.root) not in bench.said("seen")
    assert (bench.users_git(), bench.sh("git ls-remote origin")) == before
    assert bench.sh("git fsck --no-dangling; git log -1 --format=%an work/1") == "Test"
    assert [path.name for path in Path.home().rglob("*.git")] == []


def test_ordinary_git_works_and_shows_only_the_jobs_base(bench):
    bench.sh("git tag -am v1 v1; git branch work/2; git branch work/1-old")
    bench.sh("git clone -q --bare . ../out/origin.git; touch second")
    base = bench.commit("second")
    bench.sh("git remote add origin ../out/origin.git; git fetch -q; touch unpushed")
    bench.commit("unpushed")
    outcome = bench.run(
        f"""git fetch -q origin; git fetch -q --all; git rev-parse trunk origin/trunk origin/HEAD > "$OUT/bases"
        git for-each-ref --format='%(refname:lstrip=2)' > "$OUT/refs"; git describe > "$OUT/describe"
        git blame a.txt; echo more >> a.txt; git stash; git stash pop; git diff; {COMMIT} more
        git rebase -f origin/trunk; git status --short > "$OUT/status"; git log trunk..""",
        start=base,
        base=base,
        patch_branch="work/1-old",
    )
    assert (outcome.ending, bench.git.changed_files(base, outcome.head)) == (Ending.DONE, ("a.txt",))
    assert bench.said("bases").split() == [base] * 3 and bench.said("describe").startswith("v1-1-")
    assert bench.said("refs").split() == ["trunk", "work/1", "work/1-old", "origin/HEAD", "origin/trunk", "v1"]
    assert (bench.out / "status").read_text() == ""


def test_the_users_settings_apply_but_not_their_credentials(bench):
    bench.sh(
        """git config --file "$OUT/work" user.email 'me@work.example'; echo '*.log' >> .git/info/exclude
        git config --global "includeIf.gitdir:$PWD/.git.path" "$OUT/work"; echo '*.up filter=up' > .git/info/attributes
        git config filter.up.clean 'tr a-z "A-Z"'; git config extensions.worktreeConfig true
        git config --worktree user.name 'Only "here" now'; git config core.worktree "$PWD"
        git remote add origin https://me:hunter2@example.invalid/r.git; git config http.extraHeader 'X: hunter2'"""
    )
    outcome = bench.run(f'echo a > a.up; touch x.log; {COMMIT} a; echo b > b.up; git config -l > "$OUT/config"')
    assert bench.changed(outcome) == ("a.up", "b.up")
    assert bench.sh("git cat-file blob work/1:a.up; git cat-file blob work/1:b.up") == "A\nB"
    assert bench.sh("git log -2 --format='%an %ae' work/1").splitlines() == ['Only "here" now me@work.example'] * 2
    assert "https://example.invalid/r.git" in bench.said("config") and "hunter2" not in bench.said("config")


@pytest.mark.parametrize(
    "damage",
    [
        f"git config core.bare true; echo '[[' >> {OWN_DIR}/config",
        """git config core.fsmonitor 'touch "$OUT/ran"'; git config filter.f.clean 'touch "$OUT/ran"'
        echo '* filter=f' > "$(git rev-parse --git-path info/attributes)" """,
        f"echo junk > {OWN_DIR}/index; echo junk > {OWN_DIR}/HEAD",
        f"rm -rf {OWN_DIR}/objects/??",
        f"rm -rf {OWN_DIR}",
        "git update-index --assume-unchanged b.txt; git sparse-checkout set --no-cone /x /b.txt",
        'echo "gitdir: $OUT/../my répo/.git" > .git',
    ],
)
def test_nothing_relies_on_the_agents_git_directory(bench, damage):
    bench.hook("pre-commit", 'git diff --cached --name-only >> "$OUT/judged"')
    before = bench.users_git()
    runner = bench.runner(check=(Gate("check", 'test -z "$(git status --short)" && git cat-file -e HEAD:x'),))
    outcome = bench.run(f"touch x; {COMMIT} x -n; echo more >> b.txt\n{damage}", runner)
    assert (outcome.ending, bench.changed(outcome), outcome.gates[0].passed) == (Ending.DONE, ("b.txt", "x"), True)
    assert set(bench.said("judged").split()) == {"b.txt", "x"}
    assert not (bench.out / "ran").exists() and bench.users_git() == before


def test_a_submodule_cannot_be_pushed_from_and_its_settings_are_not_used(bench):
    add_submodule(bench)
    refs = bench.sh("git -C vendor/lib for-each-ref")
    outcome = bench.run(
        f"cd vendor/lib; touch g; {COMMIT} g; {refused('git push origin HEAD:refs/heads/new')}"
        """git config filter.f.clean 'touch "$OUT/ran"'; echo '* filter=f' > .gitattributes
        git config core.bare true; echo changed > f; rm .git; touch .git"""
    )
    assert bench.git.files(outcome.detail.split()[-1]) == (".gitattributes", "f", "g")
    assert bench.sh("git -C vendor/lib for-each-ref") == refs and not (bench.out / "ran").exists()


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_submodules_stash_and_stray_branch_are_saved(bench, sandbox):
    add_submodule(bench)
    if sandbox:
        bench.confine()
    outcome = bench.run(
        f"""touch x; cd vendor/lib; at=$(git rev-parse HEAD); touch new; git stash -qu
        git checkout -qb idea; touch idea; {COMMIT} idea; git checkout -q $at"""
    )
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("x",))
    assert {kind: bench.git.files(name) for kind, (name,) in saved(outcome).items()} == {
        NoticeKind.STASH_SAVED: ("f", "new"),
        NoticeKind.STRAY_BRANCH_SAVED: ("f", "idea"),
    }


ASIDE = f"""git checkout -qb idea; touch idea; git add idea; git commit -qm idea; git branch copy; git checkout -q -
echo stashed > b.txt; touch new; git stash -qu; touch x; {COMMIT} x; git branch backup; touch y
"""


@pytest.mark.parametrize("ending", [Ending.DONE, Ending.LOST])
def test_a_stash_and_a_stray_branch_are_saved_even_after_a_kill_and_the_users_gc(bench, ending):
    runner = bench.runner(setup="touch made")
    bench.start(runner, bench.job(ASIDE + 'echo > "$OUT/ready"; until [ -e "$OUT/go" ]; do sleep 0.05; done; git fsck'))
    bench.said("ready")
    bench.sh("git reflog expire --expire=now --all; git worktree prune; git gc -q --prune=now")
    if ending is Ending.LOST:
        os.kill(bench.supervisor(runner), signal.SIGKILL)
    (bench.out / "go").touch()
    outcome = bench.outcome(runner)
    assert (outcome.ending, bench.sh("git log --format=%s trunk..work/1")) == (ending, "Do the task\nx")
    [stash], [stray] = saved(outcome)[NoticeKind.STASH_SAVED], saved(outcome)[NoticeKind.STRAY_BRANCH_SAVED]
    assert bench.git.changed_files(bench.base, stash) == ("b.txt", "new")
    assert bench.git.changed_files(bench.base, stray) == ("idea",)
    assert bench.sh("git fsck --no-dangling; git stash list") == ""


def test_commits_outlive_a_worktree_that_the_agent_replaced_with_a_link(bench):
    detached = f"git checkout -q --detach; touch d; {COMMIT} d; git checkout -q -\n"
    outcome = bench.run(f"""{detached}{ASIDE}rm -rf "$PWD"; ln -s '{bench.root}' "$PWD" """)
    strays = saved(outcome)[NoticeKind.STRAY_BRANCH_SAVED]
    assert sorted(bench.git.changed_files(bench.base, name) for name in strays) == [("d",), ("idea",)]
    assert bench.changed(outcome) == ("x",) and not bench.worktrees() and not bench.sh("git status --short")


def test_a_kept_worktree_is_an_ordinary_one_and_a_persons_commit_there_counts(bench):
    bench.sh('git config gpg.format ssh; git config commit.gpgSign true; git config user.signingKey "$OUT/key"')
    runner = bench.runner()
    first = bench.run(f"touch x; {COMMIT} x --no-gpg-sign; touch y; git config core.bare true", runner)
    bench.sh("git config commit.gpgSign false; git commit -qm mine; touch z", cwd=first.kept_worktree)
    assert bench.sh("git log --format=%s trunk..work/1") == "mine\nx"
    assert bench.changed(bench.run("true", runner, id="j2")) == ("x", "y", "z")


def test_a_linked_worktree_of_an_earlier_release_is_saved_through_hooks_that_cannot_reach_the_user(bench):
    runner = bench.runner()
    path = place(bench, runner)
    bench.sh(f"git worktree add -q '{path}' work/1; cd '{path}'; touch x; {COMMIT} x; touch y")
    record = WorktreeRecord("old", CommitTarget("work/1", bench.base, bench.base, "Old work"))
    records.write(bench.git.home / f"runs/r1/worktrees/{path.name}.json", record)
    bench.hook(
        "pre-commit", 'git config core.bare true; echo > "$OUT/judged"; git config core.bare false; git tag -f t'
    )
    assert runner.remove_leftovers(False) == [path]
    outcome = bench.run("true", runner)
    assert bench.sh(f"git tag; git log --format=%s trunk..{outcome.head}") == "Old work\nx"
    assert (bench.out / "judged").exists() and not bench.worktrees()


def test_commits_that_the_agent_fetched_are_not_taken_for_its_own(bench):
    bench.sh(f"git clone -q . ../out/up; git remote add origin ../out/up; cd ../out/up; touch t; {COMMIT} 'Fixes #3'")
    outcome = bench.run(f"git pull -q origin trunk; touch x; {COMMIT} x")
    assert bench.sh(f"git log --format=%s trunk..{outcome.head}") == "x\nFixes #3"
