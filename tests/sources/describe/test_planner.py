import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parallel_issues.agents.result import read_result
from parallel_issues.config.settings import Settings
from parallel_issues.errors import UserError
from parallel_issues.model.job import Ending, Outcome
from parallel_issues.paths import Claims
from parallel_issues.planning.planner import make_plan
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.describe.planner import Describer
from parallel_issues.sources.describe.single_owner import with_single_owners
from parallel_issues.sources.read_only_jobs import ReadOnlyJobs
from parallel_issues.system.git import Git
from parallel_issues.system.references import load_references
from tests.support.planned import layout, plan_of, task

TREE = ["package.json", "src/a.js", "src/b.js", "src/c.js", "src/index.js"]


class Planner:
    """A runner whose agent hands in these answers, one after another."""

    def __init__(self, answers):
        self.answers, self.jobs = answers, []

    def start(self, job):
        self.jobs.append(job)

    def observe(self, job_id):
        answer = self.answers[len(self.jobs) - 1]
        if isinstance(answer, Outcome):
            return answer
        text = answer if isinstance(answer, str) else json.dumps({"tasks": answer})
        return Outcome(Ending.DONE, result=read_result(text).result, cost_usd=0.5)


@pytest.fixture(scope="module")
def describer(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    subprocess.run(["sh", "-ec", f"git init -q; mkdir src; touch {' '.join(TREE)}; git add ."], cwd=root, check=True)
    git = Git(root)
    base = git.line("write-tree")

    def make(*answers, text="move src/ to React", **settings):
        jobs = ReadOnlyJobs(git, base, Settings(**settings), Reader(TREE), Planner(answers), "r1", [])
        return Describer(text, jobs, load_references(root))

    return make


def unit(key, *files, after=()):
    return {"key": key, "title": f"Port {key}", "body": f"Rewrite {key}.", "files": files, "depends_on": after}


def waves(batch):
    return layout(sorted(wave) for wave in make_plan(batch, Settings(), "abc").waves)


def test_units_become_tasks(describer):
    asked = describer([unit("a", "./src/a.js", "src\\new.js"), unit("login", "src/*.js", after=["A"])])
    first, second = asked.propose().tasks
    assert (first.files, first.risk) == (("src/a.js", "src/new.js"), "low")
    assert "src/new.js" in first.doubts[0]
    assert (second.files, second.depends_on, second.risk) == (tuple(TREE[1:]), ("a",), "high")
    (job,) = asked.jobs.runner.jobs
    assert (job.role, job.branch) == ("plan", None)
    assert "move src/ to React" in job.prompt


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("{oops", "not JSON"),
        ("{}", "no list of `tasks`"),
        ([], "is empty"),
        ([unit("a", "../x.js")], "leaves it"),
        ([unit("a", "/srv/x.js")], "leaves it"),
        ([unit("a", ".git/config")], "git itself"),
        ([unit("a", "src/a.js/x.js")], "that is a file"),
        ([unit("a"), unit("A")], "More than one task"),
        ([unit("../a")], "at most 64"),
        ([unit("a", after=["z"])], "no task's key"),
        ([unit("a", after=["b"]), unit("b", after=["a"])], "depend on each other"),
        ([unit(f"u{number}") for number in range(51)], "the limit is 50"),
        (Outcome(Ending.CRASHED, "exit 1"), "crashed: exit 1"),
    ],
)
def test_a_malformed_answer_gets_one_retry_that_says_why(describer, answer, problem):
    mended = describer(answer, [unit("a")])
    assert waves(mended.propose()) == "a"
    assert [problem in job.prompt for job in mended.jobs.runner.jobs] == [False, True]
    with pytest.raises(UserError, match=f"two tries.*{problem}"):
        describer(answer, answer, [unit("a")]).propose()


def test_what_a_retry_cannot_mend_stops_at_once(describer):
    with pytest.raises(UserError, match="Log the agent in"):
        describer(Outcome(Ending.NO_LOGIN), [unit("a")]).propose()
    with pytest.raises(UserError, match="used up the budget"):
        describer([], [unit("a")], budget=0.5).propose()
    with pytest.raises(UserError, match="needs a description"):
        describer(text=" ").propose()


def test_rethinking_shows_the_plan_and_all_feedback(describer):
    asked = describer([unit("a", "src/a.js")], [unit("b")], [unit("c")])
    plan = make_plan(asked.propose(), Settings(), "abc")
    plan = make_plan(asked.revise(plan, "smaller {{ steps }}"), Settings(), "abc")
    assert waves(asked.revise(plan, "no tests")) == "c"
    assert all(words in asked.jobs.runner.jobs[-1].prompt for words in ("Port b", "smaller {{ steps }}", "no tests"))
    assert (len({job.id for job in asked.jobs.runner.jobs}), asked.cost_usd) == (3, 1.5)
    assert [outcome.cost_usd for outcome in asked.jobs.outcomes] == [0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("hub", "owner", "order"), [("package.json", "a", "a | b c"), ("src/index.js", "c", "a b | c")]
)
def test_a_file_that_many_need_gets_one_owner(describer, hub, owner, order):
    batch = describer([unit(key, f"src/{key}.js", hub) for key in "abc"]).propose()
    assert waves(batch) == order
    for each in batch.tasks:
        assert (hub in each.files, hub in each.keep_out) == (each.key == owner, each.key != owner)
        assert ("Rewrite b." in each.body) == (each.key in (owner, "b"))


def test_the_unit_that_exists_for_a_file_owns_it(describer):
    units = [unit("a", "src/a.js", "src/index.js"), unit("wire", "src/index.js"), unit("b", "src/b.js", "src/index.js")]
    assert waves(describer(units).propose()) == "a b | wire"


@given(st.data())
def test_owners_never_make_a_cycle_or_lose_a_file(data):
    tasks = []
    for key in range(6):
        files = data.draw(st.sets(st.sampled_from(["package.json", "index.js", "routes.js", f"{key}.js"]), min_size=1))
        after = data.draw(st.sets(st.integers(0, key), max_size=2)) - {key}
        tasks.append(task(key, *sorted(files), after=sorted(after)))
    owned, _ = with_single_owners(data.draw(st.permutations(tasks)), Claims())
    plan = plan_of(*owned)
    assert all(
        plan.by_key[each.key].files and set(each.depends_on) <= set(plan.by_key[each.key].depends_on) for each in tasks
    )
    assert {path for each in owned for path in each.files} == {path for each in tasks for path in each.files}
