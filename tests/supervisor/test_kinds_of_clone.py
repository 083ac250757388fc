"""Jobs in repositories that store or check out their files in some unusual way."""

import os
import shutil
from pathlib import Path

import pytest

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Ending
from parallel_issues.system.git import Git
from tests.supervisor.test_worktrees import add_submodule

pytestmark = pytest.mark.full
COMMIT = "git add -A; git commit -qm"
PINNED_GIT = Path(__file__).parents[2] / ".tools/git/bin/git"
PROGRAMS = {name: shutil.which(name) for name in ("git", "git-crypt", "git-lfs")}
WORK = f"grep -q old deep/f; echo new >> deep/f; {COMMIT} mine; touch s; git stash -qu; git log -p; touch x"


def install(name, program=None):
    link = Path(os.environ["PATH"], name)
    link.unlink(missing_ok=True)
    link.symlink_to(program or PROGRAMS[name])


@pytest.fixture
def recent_git(bench):
    install("git", PINNED_GIT if PINNED_GIT.exists() else None)


def clone(bench, options, then=""):
    """Go on in a clone, which has a file in a folder and some history."""
    bench.sh(f"mkdir deep; echo older > deep/f; {COMMIT} older; echo old > deep/f; {COMMIT} old")
    bench.sh(f'git config uploadpack.allowFilter true; git clone -q {options} "file://$PWD" ../clone')
    bench.root = bench.root.with_name("clone")
    bench.git, bench.base = Git(bench.root), bench.sh(f"{then}\ngit rev-parse HEAD")


def assert_work_is_saved(bench):
    bench.hook("pre-commit", 'git diff --cached --quiet || echo > "$OUT/judged"')
    before = bench.users_git(), bench.sh("ls")
    outcome = bench.run(WORK, bench.runner(check=(Gate("check", "git cat-file -e HEAD:x"),)))
    assert (outcome.ending, bench.changed(outcome), outcome.gates[0].passed) == (Ending.DONE, ("deep/f", "x"), True)
    assert bench.git.read(outcome.head, "deep/f") == "old\nnew\n" and (bench.out / "judged").exists()
    assert "s" in bench.git.files(outcome.notices[0].names[0])
    assert (bench.users_git(), bench.sh("git fsck --no-dangling; ls")) == before and not bench.worktrees()


@pytest.mark.parametrize(
    ("options", "then"),
    [
        ("--sparse", ""),
        ("--filter=blob:none", "git sparse-checkout set --sparse-index other"),
        ("--depth 1", "git config core.splitIndex true"),
        ("--reference .", ""),
    ],
)
def test_a_partial_clone_or_checkout_gives_the_agent_every_file(bench, options, then):
    clone(bench, options, then)
    assert_work_is_saved(bench)


@pytest.mark.parametrize("variable", ["GIT_DEFAULT_REF_FORMAT=reftable", "GIT_DEFAULT_HASH=sha256"])
def test_newer_formats(bench, recent_git, monkeypatch, variable):
    monkeypatch.setenv(*variable.split("="))
    bench.sh("rm -rf .git; git init -qb trunk; mkdir deep; echo old > deep/f")
    add_submodule(bench)
    assert_work_is_saved(bench)
    outcome = bench.run("echo changed > vendor/lib/f", id="j2", task="2")
    assert bench.git.read(outcome.detail.split()[-1], "f") == "changed\n"


def test_a_hook_that_is_a_setting_judges_the_work_from_outside_the_users_repository(bench, recent_git):
    bench.sh("""git config hook.lint.event pre-commit; git config hook.lint.command 'git tag -f ran; false' """)
    assert bench.run("touch x").ending is Ending.HOOK_REFUSED
    assert not bench.sh("git tag")


def test_git_crypt_files_are_plain_for_the_agent_and_encrypted_in_every_commit(bench):
    install("git-crypt")
    bench.sh("git-crypt init; echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes; echo one > a.key")
    bench.commit("secrets")
    outcome = bench.run(f"grep one a.key; echo two >> a.key; {COMMIT} two; echo three > b.key")
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("a.key", "b.key"))
    assert all("GITCRYPT" in bench.git.read(outcome.head, name) for name in ("a.key", "b.key"))
    assert bench.sh("git merge -q work/1; cat a.key b.key").split() == ["one", "two", "three"]


def test_lfs_objects_reach_the_users_store_which_the_agent_cannot_prune(bench):
    install("git-lfs")
    bench.sh(f"git lfs install; git lfs track '*.bin'; echo old > old.bin; {COMMIT} old; echo new > old.bin")
    bench.commit("new")
    bench.sh('git config lfs.storage "$PWD/.git/lfs"')
    runner = bench.runner(setup="git lfs checkout", check=(Gate("check", 'test -z "$(git status --short)"'),))
    outcome = bench.run(
        f"""grep new old.bin; test -z "$(git status --short)"; git lfs prune
        echo 1 > mine.bin; {COMMIT} 1; echo 2 > mine.bin; {COMMIT} 2; echo 3 > left.bin""",
        runner,
    )
    assert (outcome.ending, bench.changed(outcome)) == (Ending.DONE, ("left.bin", "mine.bin"))
    assert outcome.gates[0].passed and bench.git.read(outcome.head, "left.bin").startswith("version https://git-lfs")
    stored = sorted(file.read_text() for file in (bench.root / ".git/lfs/objects").rglob("*") if file.is_file())
    assert stored == ["1\n", "2\n", "3\n", "new\n", "old\n"]
