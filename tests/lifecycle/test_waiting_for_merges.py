"""How many tasks the plan expects to wait without `--stack`."""

from parallel_issues.config.settings import Settings
from parallel_issues.lifecycle.stacks import waiting_for_merges
from parallel_issues.model.task import Batch, Kind, Origin, Task
from parallel_issues.planning.planner import make_plan


def test_dependants_and_sharers_of_a_file_wait_but_not_for_a_report_or_a_pane():
    tasks = (
        Task("1", "First", files=("a.py",)),
        Task("2", "Dependant", depends_on=("1",), files=("b.py",)),
        Task("3", "Sharer", files=("a.py",)),
        Task("4", "Report", kind=Kind.RESEARCH),
        Task("5", "After the report", depends_on=("4",), files=("c.py",)),
        Task("6", "After the dependant", depends_on=("2",), files=("d.py",)),
    )

    plan = make_plan(Batch(Origin.GITHUB, tasks), Settings(panes=1), "base")

    assert sorted(waiting_for_merges(plan)) == ["2", "3", "6"]
