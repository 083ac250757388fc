"""The commands' work, called in this process, with no terminal."""

import json
import os

import pytest

from parallel_issues.config.file import load_settings
from parallel_issues.runs import control, create
from parallel_issues.runs.chosen_work import ChosenWork
from parallel_issues.runs.query import open_repository


class Person:
    """Both the prompter and the operator. Gives the answers in turn, and notes what is said."""

    def __init__(self):
        self.answers, self.heard, self.interactive = [], [], True
        self.say = self.warn = self.heard.append

    def choose(self, question, options, default):
        self.heard.append(question)
        return self.answers.pop(0) if self.answers else default

    def confirm(self, question):
        return self.choose(question, ("yes", "no"), "no") == "yes"

    def approve(self, plan, settings, resolve, revise, complete):
        return plan if self.confirm("Run this plan?") else None

    def show_plan(self, plan, settings):
        self.heard.append(f"a plan of {len(plan.tasks)}")

    def show(self, snapshot): ...

    def ring(self): ...

    def was_told(self, text):
        return any(text in line for line in self.heard)


class Commands:
    def __init__(self, project):
        self.project, self.person = project, Person()
        self.git, self.store = open_repository(self.person.warn)

    def propose(self, *numbers, **flags):
        self.project.configure()
        (export := self.project.stage / "issues.json").write_text(json.dumps(self.project.issues))
        work = ChosenWork(tuple(map(str, numbers)), issues=str(export))
        run = create.NewRun(self.git, self.store, work, load_settings(self.git.root, flags), flags, self.person)
        run.approved = run.propose()
        return run

    def create(self, *numbers, **flags):
        """The id of a run that is on record, and has started nothing."""
        with self.propose(*numbers, yes=True, **flags).create() as services:
            return services.run_id

    def run(self, *numbers, **flags):
        with self.propose(*numbers, yes=True, **flags).create() as services:
            return self.drive(services)

    def drive(self, services):
        return control.drive(services, self.store, self.person)

    def control(self, run_id):
        return control.RunControl(self.git, self.store, run_id, self.person, self.person.say)

    def cancel(self, run_id, *tasks):
        return self.control(run_id).cancel(tasks)


@pytest.fixture
def commands(project, monkeypatch):
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.root)
    project.configure()
    for number in 1, 2:
        project.issue(number)
    return Commands(project)
