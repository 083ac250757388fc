from parallel_issues.runs.doctor import diagnose
from parallel_issues.system.store import Store
from tests.support.stored_runs import add_run, damage


def found(commands, subject):
    diagnoses = diagnose(commands.git, Store(commands.store.home), {})
    return [(each.level, each.text) for each in diagnoses if each.subject == subject]


def test_doctor_looks_at_the_store_without_making_one(commands):
    assert found(commands, "store") == [("ok", "0 runs")]
    assert not commands.store.file.exists()


def test_doctor_warns_of_a_damaged_run(commands):
    add_run(commands.store, "bad")
    damage(commands.store, "bad", "plans: cut short")

    ((level, text),) = found(commands, "store")

    assert (level, "`parallel-issues clean bad`" in text) == ("warning", True)


def test_doctor_finds_a_branch_in_the_way(commands, project):
    project.git("branch", "parallel-issues")

    assert [level for level, _ in found(commands, "branches")] == ["problem"]
