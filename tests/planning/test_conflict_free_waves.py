"""No plan breaks the Iron Rule or a dependency. The oracle lists by hand the files that each claim stands for."""

from contextlib import suppress
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from parallel_issues.config.settings import Unknown
from parallel_issues.errors import UserError
from parallel_issues.model.task import Plan, Priority
from parallel_issues.paths import Claims
from parallel_issues.planning.adjust import add_claims, add_dependency, drop, move
from parallel_issues.planning.graph import overlaps
from parallel_issues.planning.scheduler import admit, reschedule, waves
from parallel_issues.planning.verify import violations
from parallel_issues.structs import replace
from tests.support.planned import plan_of, task

STANDS_FOR = {
    "src/a.py": {"a"},
    "SRC/A.py": {"a"},
    "src/b.py": {"b"},
    "src/ui/c.ts": {"c"},
    "src2/d.py": {"d"},
    "docs/e.md": {"e"},
    "CHANGES": {"changes"},
    "src/": {"a", "b", "c", "new py", "new ts", "new md"},
    "src/*.py": {"a", "b", "new py"},
    "src/ui/*.ts": {"c", "new ts"},
    "**/*.md": {"e", "new md"},
    "docs/": {"e"},
}
FILES = [claim for claim in STANDS_FOR if "*" not in claim and not claim.endswith("/")]
claims = st.lists(st.sampled_from(list(STANDS_FOR)), max_size=2, unique=True)
keys = st.integers(0, 8).map(str)
panes = st.integers(1, 4)
thorough = settings(max_examples=120)


@st.composite
def batches(draw):
    order = draw(st.permutations(range(draw(st.integers(0, 9)))))
    tasks = [
        task(
            key,
            *draw(claims),
            after=draw(st.lists(st.sampled_from(order[:rank]), max_size=2, unique=True)) if rank else (),
            predicted_files=tuple(draw(st.lists(st.sampled_from(FILES), max_size=1))),
            likelihoods=draw(st.dictionaries(st.sampled_from(FILES), st.floats(0, 1), max_size=2)),
            priority=draw(st.sampled_from(Priority)),
            alone=draw(st.integers(0, 9)) == 9,
        )
        for rank, key in enumerate(order)
    ]
    return sorted(tasks, key=lambda task: task.key)


def collide(one, other):
    mine, theirs = (
        {f for claim in t.files + t.predicted_files + t.patterns for f in STANDS_FOR[claim]} for t in (one, other)
    )
    return bool(mine & theirs)


def may_share(tasks):
    return not any(collide(a, b) or a.alone or b.alone for a, b in combinations(tasks, 2))


def is_sound(tasks, layout, panes):
    left = {task.key: task for task in tasks}
    for keys in layout:
        wave = [left[key] for key in keys]
        waiting = any(key in left for task in wave for key in task.depends_on)
        early = any(task.closing for task in wave) and len(left) > 1
        if waiting or early or not may_share(wave) or not 0 < len(wave) <= panes:
            return False
        for key in keys:
            del left[key]
    return not left


adjustments = st.one_of(
    st.tuples(st.just(drop), keys),
    st.tuples(st.just(move), keys, st.integers(1, 6)),
    st.tuples(st.just(add_claims), keys, claims.map(Claims.of)),
    st.tuples(st.just(add_dependency), keys, keys),
)


@thorough
@given(batches(), panes, st.sampled_from(Unknown), st.booleans(), st.none() | panes, st.lists(adjustments, max_size=6))
def test_a_plan_is_sound_and_stays_so_however_it_is_adjusted(tasks, panes, unknown, owning, take, steps):
    plan = plan_of(*tasks, panes=panes, unknown=unknown, owned=("CHANGES",) if owning else (), take=take)
    assert is_sound(plan.tasks, plan.waves, take or panes)
    if take is None:
        assert {task.key for task in tasks} == {entry.key for entry in (*plan.tasks, *plan.skipped)} - {"owned-files"}
    for adjust, *arguments in steps:
        with suppress(UserError):
            plan = adjust(plan, *arguments)
        assert is_sound(plan.tasks, plan.waves, plan.panes)
        assert all(key in plan.by_key for task in plan.tasks for key in task.depends_on)
        assert plan.placement.keys() == plan.by_key.keys()


@thorough
@given(batches(), panes, st.randoms())
def test_waves_are_sound_whatever_the_order_of_the_tasks(tasks, panes, random):
    found = waves(tasks, panes)
    assert is_sound(tasks, found, panes)
    assert waves(random.sample(tasks, len(tasks)), panes) == found


@thorough
@given(batches(), panes, st.data())
def test_the_check_and_rescheduling_agree_with_the_oracle_on_any_layout(tasks, panes, data):
    assert set(overlaps(tasks)) == {(a.key, b.key) for a, b in combinations(tasks, 2) if collide(a, b)}
    numbers = {task.key: data.draw(st.integers(0, 8)) for task in tasks}
    layout = tuple(tuple(key for key in numbers if numbers[key] == number) for number in sorted(set(numbers.values())))
    sound = is_sound(tasks, layout, panes)
    assert sound == (not violations(Plan(tasks=tuple(tasks), waves=layout, panes=panes)))
    again = reschedule(tasks, layout, [(task(key), ("CHANGES",)) for key in "xy"], panes, 2)
    assert is_sound(tasks, again, panes)
    assert (again == layout) == sound


@thorough
@given(batches(), panes, st.randoms())
def test_rolling_admission_is_sound_and_never_stalls(tasks, panes, random):
    queued, live, done = [replace(task, not_before=random.randrange(4)) for task in tasks], [], set()
    while queued or live:
        started = admit(queued, done, live, panes - len(live))
        live += [task for task in queued if task.key in started]
        queued = [task for task in queued if task.key not in started]
        assert 0 < len(live) <= panes
        assert may_share(live)
        assert all(done.issuperset(task.depends_on) for task in live)
        done.add(live.pop(random.randrange(len(live))).key)
