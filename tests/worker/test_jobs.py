"""A job from start to outcome."""

from pathlib import Path

from parallel_issues.config.settings import Gate
from parallel_issues.model.job import Ending, GateResult


def test_a_builders_work_is_committed_checked_and_its_worktree_removed(bench):
    runner = bench.runner(check=(Gate("there", "cat new.txt"), Gate("red", "echo no; exit 1"), Gate("after", "true")))
    assert runner.observe("j1") is None
    outcome = bench.run('echo hello > new.txt; rm b.txt; pwd > "$OUT/pwd"', runner)
    assert outcome.ending is Ending.DONE
    assert outcome.head == bench.git.tip("work/1")
    assert bench.changed(outcome) == ("b.txt", "new.txt")
    assert bench.sh("git log -1 --format=%B work/1") == "Do the task"
    assert outcome.gates == (
        GateResult("there", True, "hello"),
        GateResult("red", False, "no"),
        GateResult("after", True),
    )
    worktree = Path(bench.said("pwd"))
    assert worktree.is_relative_to(Path.home().resolve()) and not worktree.exists()
    assert bench.worktrees() == runner.leftovers() == []
    assert bench.sh("git status --porcelain") == ""
