"""Making and removing worktrees."""

import os
import socket
from pathlib import Path

from parallel_issues.model.job import Ending
from parallel_issues.system import port_blocks


def place(bench, runner):
    bench.run('pwd > "$OUT/pwd"', runner, id="first")
    return Path(bench.said("pwd"))


def add_submodule(bench):
    bench.sh('git init -q "$OUT/lib"; cd "$OUT/lib"; echo lib > f; git add f; git commit -qm lib')
    bench.sh('git -c protocol.file.allow=always submodule -q add "$OUT/lib" vendor/lib')
    bench.commit("submodule")


def test_pitfall_many_worktrees_made_at_once_all_work_and_pitfall_each_has_its_own_ports(bench):
    bench.sh("git remote add origin .; git fetch -q origin; git config branch.autoSetupMerge always")
    config = (bench.root / ".git/config").read_text()
    runners = bench.runner("r1"), bench.runner("r2")
    script = 'echo $PARALLEL_ISSUES_PORT > "$OUT/{0}"; touch f{0}; until [ -e "$OUT/go" ]; do sleep 0.2; done'
    for n in range(8):
        run = f"r{n % 2 + 1}"
        bench.start(runners[n % 2], bench.job(script.format(n), id=f"j{n}", task=str(n), run=run, start="origin/trunk"))
    assert len({int(bench.said(str(n))) + offset for n in range(8) for offset in range(10)}) == 80
    (bench.out / "go").touch()
    assert [bench.changed(bench.outcome(runners[n % 2], f"j{n}")) for n in range(8)] == [(f"f{n}",) for n in range(8)]
    assert (bench.root / ".git/config").read_text() == config


def test_a_block_with_a_port_in_use_is_passed_over():
    with socket.socket() as server:
        with port_blocks.reserved() as first:
            server.bind(("127.0.0.1", first + 7))
        with port_blocks.reserved() as second:
            assert second != first


def test_pitfall_an_earlier_attempts_commits_survive_a_job_that_starts_elsewhere_and_adds_nothing(bench):
    first = bench.run('touch x; pwd > "$OUT/one"')
    second = bench.run('pwd > "$OUT/two"', id="j2")
    assert second.head == bench.base and bench.said("one") == bench.said("two")
    assert bench.git.tip(f"work/1-saved-{first.head[:8]}") == first.head


def test_pitfall_a_dirty_detached_worktree_is_never_cleaned_and_is_saved_before_its_place_is_reused(bench):
    runner = bench.runner()
    path = place(bench, runner)
    bench.sh(f"git worktree add -q --detach '{path}'; cd '{path}'; touch x; git add x; git commit -qm x")
    assert runner.remove_leftovers(False) == [path]
    (path / "y").touch()
    assert bench.changed(bench.run("touch z", runner)) == ("z",)
    saved = bench.sh("git branch --list 'work/1-saved-*' --format='%(refname)'")
    assert {"x", "y"} < set(bench.git.files(saved))


def test_a_leftover_whose_work_is_on_a_branch_is_removed_but_not_in_a_dry_run(bench):
    runner = bench.runner()
    path = place(bench, runner)
    bench.sh(f"git worktree add -q '{path}' work/1")
    assert runner.remove_leftovers(True) == [] and runner.leftovers() == [path]
    assert runner.remove_leftovers(False) == [] == runner.leftovers() == bench.worktrees()


def test_a_live_jobs_worktree_is_not_cleaned(bench):
    runner = bench.runner(setup='pwd > "$OUT/pwd"; sleep 600')
    bench.start(runner, bench.job("true"))
    path = Path(bench.said("pwd"))
    assert runner.remove_leftovers(False) == [path] and path.exists()


def test_pitfall_a_half_made_worktree_or_stray_files_do_not_keep_a_task_from_starting_again(bench):
    runner = bench.runner()
    path = place(bench, runner)
    bench.sh(f"git worktree add -q --lock '{path}' work/1; rm -r '{path}'")
    assert bench.run("true", runner).ending is Ending.DONE
    path.mkdir()
    (path / "notes").touch()
    assert bench.run("true", runner, id="j2").ending is Ending.DONE
    assert [file.name for folder in runner.leftovers() for file in folder.iterdir()] == ["notes"]


def test_the_users_own_worktrees_are_left_alone(bench):
    bench.sh('git worktree add -q "$OUT/usb"; mv "$OUT/usb" "$OUT/unplugged"; git worktree add -qb work/2 "$OUT/mine"')
    assert bench.run("mkdir -p build/ro/x; chmod 500 build/ro; touch x").ending is Ending.DONE
    refused = bench.run("touch x", id="j2", task="2")
    assert refused.ending is Ending.NO_WORKTREE and "work/2" in refused.detail
    assert len(bench.worktrees()) == 2 and bench.git.tip("work/2") == bench.base


def test_pitfall_submodules_are_initialised_and_the_worktree_still_goes(bench):
    add_submodule(bench)
    runner = bench.runner(setup="touch vendor/lib/built")
    outcome = bench.run("cat vendor/lib/f > seen", runner)
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("seen",))
    assert not bench.worktrees() and not runner.leftovers()
    assert bench.sh("git status --porcelain; cat vendor/lib/f") == "lib"


def test_a_submodule_that_the_user_has_not_cloned_comes_from_its_url(bench):
    add_submodule(bench)
    bench.sh("git submodule -q deinit --all; rm -rf .git/modules; git config --global protocol.file.allow always")
    assert bench.changed(bench.run("cat vendor/lib/f > seen")) == ("seen",)


def test_work_inside_a_submodule_gets_a_branch(bench):
    add_submodule(bench)
    outcome = bench.run("echo changed > vendor/lib/f")
    assert outcome.ending is Ending.CRASHED
    assert bench.git.read(outcome.detail.split()[-1], "f") == "changed\n"


def configure_lfs(bench):
    bench.sh("echo '*.bin filter=lfs' > .gitattributes; echo pointer > big.bin")
    bench.commit("lfs")
    bench.sh("git config filter.lfs.required true; git config filter.lfs.smudge 'git-lfs smudge -- %f'")
    bench.sh("git config filter.lfs.clean 'git-lfs clean -- %f'")


def test_pitfall_lfs_is_configured_but_not_installed(bench):
    configure_lfs(bench)
    bench.sh("git config filter.lfs.process 'git-lfs filter-process'")
    bench.hook("post-checkout", "exit 2")
    outcome = bench.run("touch big.bin; cat big.bin > seen; git add -A")
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("seen",))


def test_pitfall_lfs_content_is_not_downloaded(bench):
    configure_lfs(bench)
    fake = Path(os.environ["PATH"], "git-lfs")
    fake.write_text('#!/bin/sh\n[ $1 = smudge ] && echo "skip=$GIT_LFS_SKIP_SMUDGE" > "$OUT/smudge"\ncat\n')
    fake.chmod(0o755)
    bench.run('echo "skip=$GIT_LFS_SKIP_SMUDGE" > "$OUT/agent"')
    assert (bench.said("smudge"), bench.said("agent")) == ("skip=1", "skip=")


def test_what_the_post_checkout_hook_makes_is_there_and_is_not_committed(bench):
    bench.hook("post-checkout", "echo $3 > generated")
    outcome = bench.run("grep 1 generated > seen")
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("seen",))
