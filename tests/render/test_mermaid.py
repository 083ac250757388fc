import json
import re
import subprocess
from pathlib import Path

import pytest

from parallel_issues.model.state import TaskState
from parallel_issues.model.task import Plan, Task
from parallel_issues.render.mermaid import gantt_chart, plan_graph
from parallel_issues.structs import replace
from parallel_issues.text import ZERO_WIDTH_SPACE, one_line
from tests.support.sample_run import AWKWARD, attempt, issue, landed, large_run, ordinary_run, running_run, snapshot_of

HERE = Path(__file__).parent
KEYWORDS = [
    "end",
    "title x",
    "click a",
    "section b",
    "2024-01-01-fix",
    "gantt",
    "accTitle: x",
    "%% c",
    "fix: @x",
    "style a:#f;",
]


def draw(*markdowns):
    diagrams = [re.search(r"```mermaid\n(.*?)\n```", text, re.DOTALL)[1] for text in markdowns]
    command = ["node", HERE / "draw_diagrams.mjs", HERE.parents[1] / ".tools/mermaid"]
    done = subprocess.run(command, input=json.dumps(diagrams), capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def run_of(tasks):
    plan = Plan(waves=(tuple(task.key for task in tasks),), tasks=tuple(tasks))
    return snapshot_of(plan, *(landed(task.key, 1, None, 9, attempt(0, 9)) for task in tasks))


@pytest.mark.full
def test_mermaid_draws_awkward_titles_and_keys_as_they_were_written():
    pieces = [text[at : at + 30] for text in map(one_line, AWKWARD) for at in range(0, len(text), 30)] + KEYWORDS
    titled = [issue(number, piece) for number, piece in enumerate(pieces, 1)]
    run = run_of(titled + [Task(key, "t") for key in KEYWORDS])
    expected = [one_line(f"#{task.key} {task.title}") for task in titled] + [f"{key} t" for key in KEYWORDS]

    for drawn in draw(plan_graph(run.plan), gantt_chart(run)):
        assert "error" not in drawn
        # Mermaid drops the space at which it wraps a label.
        labels = ["".join(label.split()).removeprefix("·").replace(ZERO_WIDTH_SPACE, "") for label in drawn["labels"]]
        assert set(labels) == {"".join(text.split()) for text in expected}


@pytest.mark.full
def test_mermaid_takes_runs_of_any_size_and_length_but_not_a_broken_diagram():
    large, weeks = large_run(1000), running_run(seconds=30 * 86400)
    tangled = tuple(replace(task, depends_on=tuple(map(str, range(1, task.issue - 4)))) for task in large.plan.tasks)
    graphs = [plan_graph(ordinary_run().plan), plan_graph(replace(large.plan, tasks=tangled))]
    charts = map(gantt_chart, [ordinary_run(), large, weeks])

    *good, broken = draw(*graphs, *charts, '```mermaid\nflowchart LR\n  a["x"y"]]\n```')

    assert [drawn.get("error") for drawn in good] == [None] * 5
    assert all(drawn["labels"] for drawn in good)
    assert "error" in broken


def test_the_graph_has_an_arrow_for_each_dependency_and_shared_file():
    arrows = re.findall(r"t\d \S+ t\d", plan_graph(ordinary_run().plan))
    assert arrows == ["t0 --> t3", "t3 --> t5", "t0 -.-> t4"]


def test_the_chart_shows_who_ran_waited_and_reran():
    bars = [line.strip() for line in gantt_chart(ordinary_run()).splitlines() if "733" in line]
    assert [bar.replace("2000-01-01 00:", "").replace(".000", "").split(" :")[1] for bar in bars] == [
        "00:01, 05:50",
        "done, 05:50, 07:10",
        "crit, 07:10, 11:40",
        "done, 11:40, 21:40",
    ]


def test_a_run_in_which_nothing_started_has_no_chart():
    assert gantt_chart(snapshot_of(ordinary_run().plan, TaskState("732", 1))) == ""
