from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.replanning import with_tasks
from parallel_issues.lifecycle.staffing import CrewChoice, first_states
from parallel_issues.model.run import Run, Snapshot, Target
from parallel_issues.model.task import EarlierWork
from parallel_issues.planning.verify import violations
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.lists.batch import collect_list
from tests.support.planned import layout, plan_of, task


def in_wave(number, plan):
    run = Run("r", "", Settings(panes=2), Target("main", "main"), 0, wave=number)
    return Snapshot(run, plan, tuple(first_states("r", plan, run.settings, CrewChoice())), 0)


PLAN = plan_of(task(1, "a"), task(2, "b", after=[1]), panes=2, owned=("NEWS",))


def test_new_tasks_take_the_first_free_place_after_what_they_need():
    new = [task(3, "c"), task(4, "b"), task(5, "d", after=[4])]
    assert layout(with_tasks(in_wave(1, PLAN), new).waves) == "1 | 2 3 | 4 | 5 | owned-files"


@given(st.integers(0, 5), st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 6), st.booleans()), max_size=5))
def test_any_addition_passes_the_zero_conflict_check_and_joins_no_wave_that_has_begun(wave, wishes):
    new = [
        task(key, file, after=[after] if 0 < after < key else [], alone=alone)
        for key, (file, after, alone) in enumerate(wishes, 3)
    ]
    plan = with_tasks(in_wave(wave, PLAN), new)
    assert violations(plan) == []
    assert all(plan.wave_of[each.key] > wave for each in new)


def test_an_added_list_is_numbered_on_and_can_name_its_own_items_and_the_runs():
    def order(text):
        earlier = EarlierWork({"1": "One", "2": "Two", "3": "Three"}, frozenset({"3"}), last_number=3)
        return {it.key: it.depends_on for it in collect_list(text, Reader((), None), Settings(), earlier).tasks}

    assert order("- Fix x, after item 2\n- Fix y, after item 4") == {"4": ("2",), "5": ("4",)}
    assert order("1. Fix x, after item 1\n2. Fix y, after item 1") == {"4": ("1",), "5": ("4",)}
    assert order("- Fix x, after item 3") == {"4": ()}
