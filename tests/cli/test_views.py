import re

import pytest
from rich.cells import cell_len

from parallel_issues.cli.terminal import Terminal
from parallel_issues.cli.views.live import LiveView
from parallel_issues.cli.views.plan import show_plan
from parallel_issues.cli.views.report import show_report
from parallel_issues.cli.views.status import live_table, runs_table, status_table
from parallel_issues.config.settings import Settings, Unknown
from parallel_issues.model.stages import Landed
from parallel_issues.structs import replace
from parallel_issues.text import printable
from tests.support.planned import plan_of, task
from tests.support.sample_run import AWKWARD, SETTINGS, hostile_run, large_run, ordinary_run, running_run


def show_all(run):
    terminal = Terminal(json=False)
    show_plan(terminal, replace(run.plan, document=""), SETTINGS)
    terminal.console.print(status_table(run), runs_table([run]))
    show_report(terminal, replace(run, plan=replace(run.plan, document="")))


@pytest.mark.parametrize("width", [40, 60, 80, 140])
def test_every_view_fits_and_keeps_each_tasks_phase(monkeypatch, capsys, width):
    monkeypatch.setenv("COLUMNS", str(width))
    show_all(ordinary_run())
    show_all(running_run())
    output = capsys.readouterr().out
    assert max(map(cell_len, output.splitlines())) <= width
    for state in (*ordinary_run().tasks, *running_run().tasks):
        assert re.search(rf"#{state.key} .* {state.phase}", output)
    assert width < 60 or "`parallel-issues resume 0115-a1b2 --retry 734`" in output


@pytest.mark.parametrize("text", AWKWARD)
def test_awkward_text_is_only_text(capsys, text):
    show_all(hostile_run(text))
    output = capsys.readouterr().out
    assert output == printable(output)
    assert " ".join(printable(text).split()) in output


def test_no_color_leaves_out_colour_and_nothing_else(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    show_all(ordinary_run())
    coloured = capsys.readouterr().out
    monkeypatch.setenv("NO_COLOR", "1")
    show_all(ordinary_run())
    bare = capsys.readouterr().out
    colour = re.compile(r"\x1b\[(?:\d+;)*3\d[;m]")
    assert colour.search(coloured)
    assert not colour.search(bare)
    assert printable(bare) == printable(coloured)


def test_status_has_pane_activity_time_and_cost(capsys):
    Terminal(json=False).console.print(status_table(running_run()))
    assert re.search(r"#736 .* %3 +▸ running +Edit src/cart.py +2m 50s +\$0.31", capsys.readouterr().out)


def test_take_shows_files_estimate_and_reason_and_groups_the_rest(capsys):
    plan = plan_of(
        task(1, "a.py", estimate="2h"),
        task(2, "a.py"),
        task(3),
        task(4, "c", after=[1, 2]),
        take=3,
        unknown=Unknown.SKIP,
    )
    show_plan(Terminal(json=False), plan, Settings(take=3))
    output = capsys.readouterr().out
    for expected in ("chosen 1 / requested 3", "estimate 2h", "a.py", "why ", "dep-blocked", "file-conflict", "opaque"):
        assert expected in output


def test_a_huge_plan_is_cut_short(capsys):
    show_plan(Terminal(json=False), large_run(1000).plan, SETTINGS)
    output = capsys.readouterr().out
    assert len(output.splitlines()) < 130
    assert "900 more" in output


def test_the_live_table_keeps_troubled_tasks_in_view(capsys):
    Terminal(json=False).console.print(live_table(large_run(300, failing=[250]), 12))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 12
    assert any("#250" in line for line in lines)
    assert "Needs you" in lines and any(line.startswith("    → parallel-issues resume") for line in lines)
    assert "… and 298 more" in lines


def test_without_a_terminal_there_is_a_line_for_each_change(capsys):
    first = running_run()
    landed = replace(first.tasks[3], stage=Landed(None, "c0ffee", 0))
    with LiveView(json=False) as view:
        view.show(first)
        assert "#733 checking: waiting for CI (tests)" in capsys.readouterr().out
        view.show(running_run(seconds=700))
        view.show(replace(first, tasks=(*first.tasks[:3], landed, *first.tasks[4:])))
    assert capsys.readouterr().out == "[10m 00s] #733 landed: PR #751\n"
