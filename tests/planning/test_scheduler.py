from parallel_issues.model.task import Priority
from parallel_issues.planning.scheduler import admit, expected_reruns, merge_order, reschedule, waves
from tests.support.planned import layout, task


def test_merge_order_is_priority_then_fewer_files_then_natural_key_with_unknown_files_last():
    tasks = [
        task(1), task(2, "a", "b"), task(10, "c"), task(9, "d"), task(3, "e", priority=Priority.LOW),
        task(4, "f", "g", "h", priority=Priority.URGENT),
    ]  # fmt: skip
    assert [t.key for t in merge_order(tasks)] == ["4", "9", "10", "2", "1", "3"]


def test_admit_waits_for_dependencies_and_live_claims():
    queued = [task(1, "a"), task(2, "b", after=[9]), task(3, "c"), task(4, "c")]
    assert admit(queued, set(), [task(8, "a")], 4) == ("3",)
    assert admit(queued, {"9"}, [], 4) == ("1", "2", "3")
    assert admit(queued, {"9"}, [], 0) == ()


def test_a_live_task_of_another_run_may_have_the_same_key():
    assert admit([task(1, "a"), task(2, "b", after=[1])], set(), [task(1, "z")], 4) == ("1",)
    assert admit([task(2, "b", after=[1])], {"1"}, [task(1, "z")], 4) == ("2",)
    assert admit([task(1, "a"), task(2, "b", after=[3])], set(), [task(3, "z", after=[2])], 4) == ("1",)


def test_alone_holds_both_ways():
    assert admit([task(1, alone=True)], set(), [task(2, "a")], 4) == ()
    assert admit([task(2, "a")], set(), [task(1, alone=True)], 4) == ()
    assert len(admit([task(1, alone=True), task(2, alone=True)], set(), [], 4)) == 1


def test_the_closing_task_starts_only_when_nothing_else_is_left():
    closing = task("c", "CHANGES", closing=True)
    assert admit([closing, task(1, after=[9])], set(), [], 4) == ()
    assert admit([closing], set(), [task(1)], 4) == ()
    assert admit([closing], set(), [], 4) == ("c",)


def test_the_longest_chain_goes_first_and_then_the_most_collisions():
    assert admit([task(1, "a"), task(2, "b"), task(3, "c", after=[2])], set(), [], 1) == ("2",)
    assert admit([task(1, "a"), task(2, "b"), task(3, "b")], set(), [], 1) == ("2",)


def test_admit_prefers_the_task_that_is_unlikely_to_meet_a_live_one_but_leaves_no_pane_idle():
    live, risky, safe = task(1, likelihoods={"a": 0.6}), task(2, likelihoods={"a": 0.6}), task(3)
    assert admit([risky, safe], set(), [live], 1) == ("3",)
    assert admit([risky], set(), [live], 1) == ("2",)


def test_likely_colliders_are_kept_apart_where_that_is_free():
    tasks = [task(key, likelihoods={path: 0.3}) for key, path in enumerate("aabb", 1)]
    found = waves(tasks, 2)
    assert len(found) == 2
    assert expected_reruns(tasks, found) == 0


def test_a_modest_risk_adds_no_wave_and_a_hub_does():
    assert len(waves([task(key, likelihoods={"hub": 0.4}) for key in range(4)], 4)) == 1
    assert len(waves([task(key, likelihoods={"hub": 0.85}) for key in range(12)], 4)) >= 10


def test_like_texts_are_a_limited_risk_and_none_where_both_tasks_name_their_files():
    vague, named, also_named = (task(key, *files, keywords={"cart": 1}) for key, files in enumerate(["", "a", "b"]))
    assert 0 < expected_reruns([vague, named], (("0", "1"),)) < 0.5
    assert expected_reruns([named, also_named], (("1", "2"),)) == 0


def test_not_before_is_honoured_as_far_as_it_leaves_no_empty_wave():
    assert layout(waves([task(1, not_before=2), task(2)], 4)) == "2 | 1"
    assert layout(waves([task(1, not_before=9), task(2, not_before=5)], 4)) == "2 | 1"
    assert layout(waves([task(1, not_before=2), task(2)], 4, first=2)) == "1 2"


def test_an_approved_layout_is_kept_while_it_holds():
    queued = [task(1, "a"), task(2, "b")]
    assert layout(reschedule(queued, [["2"], ["7"], ["1"]], [], 4, 2)) == "2 | 1"
    assert layout(reschedule([*queued, task(3, "c")], [["2"], ["1"]], [], 4, 2)) == "1 2 3"
    assert layout(reschedule([task(1, "a"), task(2, "a")], [["1", "2"]], [], 4, 2)) == "1 | 2"
    assert layout(reschedule([task(1, after=[2]), task(2)], [["1"], ["2"]], [], 4, 2)) == "2 | 1"


def test_a_run_learns_of_a_hub_that_nobody_foresaw():
    seen = [(task(key), ("CHANGES", f"{key}.py")) for key in range(1, 5)]
    deferred = task(4, "CHANGES", "4.py", likelihoods={"CHANGES": 1.0, "4.py": 1.0})
    queued = [deferred, *(task(key) for key in range(5, 8))]
    assert len(reschedule(queued, [["5", "6", "7"]], [], 4, 2)) == 1
    assert len(reschedule(queued, [["5", "6", "7"]], seen, 4, 2)) > 2
