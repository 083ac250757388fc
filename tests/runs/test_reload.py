import pytest

from parallel_issues.errors import UserError
from parallel_issues.model.job import Role
from parallel_issues.model.state import Attempt, Cause
from parallel_issues.runs import query
from parallel_issues.runs.reload import reloaded
from parallel_issues.structs import replace


def test_the_sandbox_stays_on_while_a_job_runs_in_it(commands):
    run_id = commands.create(1)
    stored = query.load(commands.store, run_id)
    run = replace(stored.run, settings=replace(stored.run.settings, sandbox=True))
    services, idle = commands.control(run_id).services(run), replace(stored, run=run)
    task = replace(idle.tasks[0], history=(Attempt("job", Role.BUILD, Cause.FIRST, "base", 0),))

    assert reloaded(services, idle, None, commands.person.warn).changed == ("sandbox",)
    with pytest.raises(UserError, match="cannot be turned off"):
        reloaded(services, replace(idle, tasks=(task,)), None, commands.person.warn)
