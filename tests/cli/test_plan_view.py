import pytest
from rich.cells import cell_len

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.plan import show_plan
from parallel_issues.config.settings import Settings
from parallel_issues.model.task import Complexity, Estimate, Evidence
from parallel_issues.planning.estimate import PastTask, estimate
from parallel_issues.reading.thin import Lack, lack_of
from parallel_issues.render.grouping import grouped
from parallel_issues.structs import replace
from tests.support.planned import issue, plan_of


def test_twelve_issues_fit_a_screen_with_warnings_first(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    files = [[f"packages/shop/src/part{n}/file{n}{each}.py" for each in "abcdef"] for n in range(9)]
    plan = plan_of(
        *(issue(n + 1, *files[n], title="A long title " * 9) for n in range(9)),
        issue(10, files[0][0]),
        issue(11, after=[2], dependency_evidence=(Evidence("2", "2 → 11", 7, inferred=True),)),
        issue(12, predicted_files=("guess.py",)),
    )
    warnings = tuple(f'#{n} is labelled "design", so may not suit an agent.' for n in range(1, 13))
    show_plan(Terminal(), replace(plan, warnings=warnings), Settings())
    output = capsys.readouterr().out
    assert len(output.splitlines()) <= 42
    assert max(map(cell_len, output.splitlines())) <= 80
    assert output.count("may not suit") == 1
    assert output.index("may not suit") < output.index("Wave 1")
    for expected in ("after #2 (inferred, line 7)", "shares …/file0a.py with #1", "predicted guess.py"):
        assert expected in output


def test_grouping_keeps_what_differs():
    said = [
        "#1 waits for #90 (Old (v1) work), which is not in the export.",
        "Something else.",
        "#2 waits for #91 (Other), which is not in the export.",
        "#3 waits for #90 (Old (v1) work), which is not in the export.",
    ]
    assert grouped(said) == [f"{said[0]} Likewise #2 (#91) and #3.", "Something else."]


@pytest.mark.parametrize(
    ("body", "lack"),
    [
        (" \n", Lack.NO_BODY),
        ("### What happened?\n\n_No response_\n\n### Version\n\nN/A", Lack.NO_BODY),
        ("Slow cart", Lack.NO_BODY),
        ("Hi! Is there a way to turn `cart.py` off? Why is it on?\n\nThanks in advance.", Lack.ONLY_A_QUESTION),
        ("Is this meant? The total is 3, and should be 4.", None),
        ("Could you add a --quiet flag?", None),
        ("Edit `a.py`.", None),
    ],
)
def test_what_is_too_little_to_go_on(body, lack):
    assert lack_of(body, "Slow cart") is lack


def test_an_estimate_goes_wave_by_wave_and_by_complexity():
    plan = plan_of(issue(1, "a", complexity=Complexity.SIMPLE), issue(2, "b"), issue(3, "c", after=[1]))
    past = [PastTask("r", Complexity.SIMPLE, None, 60, 0.1)] * 3
    past += [PastTask("s", Complexity.MEDIUM, None, seconds, 1) for seconds in (200, 300, 40_000)]
    assert estimate(plan, plan.tasks, past) == Estimate(600, 2.1, tasks=6, runs=2)
    assert estimate(plan, plan.tasks, [replace(past[0], cost_usd=None)]) == Estimate(120, None, 1, 1)
    assert estimate(plan, plan.tasks, []) is None
