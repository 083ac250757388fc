import pytest

from parallel_issues.errors import UserError
from parallel_issues.model.run import RunState
from parallel_issues.runs import query
from parallel_issues.system.store import Store
from tests.support.stored_runs import DAMAGE, add_run, damage


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    add_run(store, "0102-good", started_at=9000)
    add_run(store, "0101-bad", started_at=1000, state=RunState.FINISHED)
    return store


def test_a_run_is_found_by_any_part_of_its_id_and_the_default_is_the_last_created(store):
    assert (query.find_run(store, "goo"), query.find_run(store, None)) == ("0102-good", "0101-bad")
    with pytest.raises(UserError, match="Several runs match '010'"):
        query.find_run(store, "010")
    with pytest.raises(UserError, match="There is no run 'x'"):
        query.find_run(store, "x")


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_run_is_listed_with_every_key(store, how):
    damage(store, "0101-bad", how)

    runs = {each["run"]: each for each in map(query.as_json, query.all_runs(store))}

    good, bad = runs["0102-good"], runs["0101-bad"]
    assert good.keys() == bad.keys()
    assert (good["damaged"], bad["damaged"], good["state"], bad["state"]) == (False, True, "paused", "finished")
    assert "clean 0101-bad" in bad["advice"]
    assert query.run_with_task(store, "#2", store.ids()) == "0102-good"
