"""What --sandbox adds to a job that has a `setup`, an agent, a commit hook and a check, none of which takes time.

    python -m benchmarks.sandbox [PAIRS]

Jobs with and without it take turns, each timed from its start to its outcome. Exits 1 if the medians differ by 0.3 s.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from parallel_issues.config.settings import AgentSettings, Gate, Settings
from parallel_issues.model.job import Ending, Job, Outcome, Role
from parallel_issues.runners.local import LocalRunner
from parallel_issues.structs import replace
from parallel_issues.system.git import Git
from tests.support.project import Project

LIMIT = 0.3
SETTINGS = Settings(agents={"sh": AgentSettings(("sh",))}, setup="true", check=(Gate("check", "true"),))


def timed_job(runner, start, name):
    job = Job(name, "run", name, "A task", start, Role.BUILD, "sh", prompt="echo 1 >> a.py\n", branch=name, base=start)
    began = time.time()
    runner.start(job)
    while not isinstance(outcome := runner.observe(name), Outcome):
        runner.wait(1)
    assert outcome.ending is Ending.DONE and outcome.gates[0].passed, outcome
    return outcome.ended_at - began


def main(pairs=15):
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder).resolve()) as project:
        hook = project.root / ".git/hooks/pre-commit"
        hook.write_text("#!/bin/sh\n")
        hook.chmod(0o755)
        path = os.environ["PATH"]  # the real one, as the sandbox has to find what is installed on it
        os.environ.clear()
        os.environ.update(project.env, PATH=path)
        git, start = Git(project.root), project.git("rev-parse", "HEAD")
        runners = {on: LocalRunner(git, replace(SETTINGS, sandbox=on), f"run-{on}") for on in (False, True)}
        turns = [[timed_job(runners[on], start, f"job-{on}-{n}") for on in runners] for n in range(int(pairs))]
        for runner in runners.values():
            runner.close()
    plain, confined = map(median, zip(*turns, strict=True))
    print(f"A job takes {plain:.2f} s, and {confined:.2f} s in the sandbox, which adds {confined - plain:.2f} s.")
    return confined - plain >= LIMIT


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
