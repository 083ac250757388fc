import subprocess
import tracemalloc
from functools import partial

import pytest

from parallel_issues.model.job import AgentResult, Ending, Outcome
from parallel_issues.system.diffs import GitDiffs
from parallel_issues.system.git import Git
from parallel_issues.system.secrets import Secrets

SECRET, TOKEN = "sk-live-4f9a8b7c6d5e", "ghp_not-a-real-token"


@pytest.fixture
def git(tmp_path):
    subprocess.run(["git", "init", "-q", str(tmp_path)], check=True)
    for name, text in {".env": f"KEY={SECRET}\nOLD_KEY=already-public\n", "local.ini": "a=1\n", "empty": ""}.items():
        (tmp_path / "local").mkdir(exist_ok=True)
        (tmp_path / "local" / name).write_text(text)
    return Git(tmp_path)


def commit(git, files, message="Edit"):
    for name, text in files.items():
        (git.root / name).unlink() if text is None else (git.root / name).write_text(text)
    git.run("add", "--", *files)
    git.run("commit", "-qm", message, env=git.fallback_identity)
    return git.line("rev-parse", "HEAD")


def diffs_of(git):
    return GitDiffs(git, partial(Secrets, git.root, ["local"], [TOKEN]))


def test_a_secret_counts_unless_it_is_empty_or_in_the_base(git):
    base = commit(git, {"README": "Use already-public.\n"})
    harmless = {"empty.py": "", "old.py": "key = 'already-public'\n"}
    head = commit(git, {"a.py": f"k = '{SECRET}'", "b.ini": "a=1\n", "c.bin": f"\0{TOKEN}", SECRET: "x", **harmless})

    leaks = {leak.path: leak.source for leak in diffs_of(git).leaks(head, [base])}

    assert leaks == {"a.py": "local/.env", "b.ini": "local/local.ini", "c.bin": "", "***": "local/.env"}


def test_only_unpublished_commits_are_folded_and_always_into_the_same_one(git):
    base = commit(git, {"a": "1"})
    pushed = commit(git, {"a": "2"})
    clean = commit(git, {"a": "3"}, "Do it")
    commit(git, {"b": SECRET})
    head, diffs = commit(git, {"b": None}, f"Drop {TOKEN}"), diffs_of(git)

    folded = diffs.fold(head, [base, pushed])

    assert not diffs.leaks(head, [base, pushed]) and diffs.has_secret(head, [base])
    assert (
        git.line("log", "-1", "--format=%P %T %B", folded) == f"{pushed} {git.tree(head)} Do it\n\nEdit\n\nDrop ***\n"
    )
    assert not diffs.has_secret(folded, [base])
    assert (diffs.fold(head, [base, pushed]), diffs.fold(clean, [base])) == (folded, clean)


def test_a_large_file_is_searched_in_little_memory_and_across_its_pieces(git):
    base = commit(git, {"a": "1"})
    head = commit(git, {"large": "line\n" * ((20 << 20) // 5 - 1) + f"{SECRET}\n>>>>>>> theirs\n"})
    diffs = diffs_of(git)

    tracemalloc.start()
    (change,), leaks = diffs.changes(base, head), diffs.leaks(head, [base])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (change.new.text, len(leaks)) == (">>>>>>> theirs", 1)
    assert peak < 8 << 20


def test_records_are_masked(git):
    outcome = Outcome(Ending.DONE, result=AgentResult(f"Used {SECRET}", {"CHANGES": TOKEN}))

    assert diffs_of(git).masked(outcome) == Outcome(Ending.DONE, result=AgentResult("Used ***", {"CHANGES": "***"}))
