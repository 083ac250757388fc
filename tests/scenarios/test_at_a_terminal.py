"""The questions, answered by typing into a real terminal."""

import json
import shlex
import subprocess

import pytest

from tests.support.project import PROGRAM, until


class Screen:
    def __init__(self, project):
        self.project, self.seen = project, {}

    def tmux(self, *arguments):
        command = ["tmux", "-S", str(self.project.folder / "screen"), "-f", "/dev/null", *arguments]
        return subprocess.check_output(command, cwd=self.project.root, env=self.project.env, text=True)

    def open(self, *arguments, fed=None):
        self.project.configure()
        self.seen = {}
        (self.project.stage / "fed").write_text(json.dumps(self.project.issues) if fed is None else fed)
        command = f"cat {self.project.stage}/fed | {shlex.join([PROGRAM, *arguments])}; echo status $?.; sleep 600"
        self.pane = self.tmux("new-session", "-dP", "-F", "#{pane_id}", "-x", "120", "-y", "400", command).strip()

    @property
    def text(self):
        return self.tmux("capture-pane", "-pJ", "-S", "-", "-t", self.pane)

    def shows(self, text):
        """Once more than it did when this was last asked."""
        self.seen[text] = self.seen.get(text, 0) + 1
        try:
            until(lambda: self.text.count(text) >= self.seen[text], repr(text), 60)
        except AssertionError:
            print(self.text)
            raise

    def answer(self, question, text):
        self.shows(question)
        self.tmux("send-keys", "-t", self.pane, text, "Enter")


@pytest.fixture
def screen(project):
    return Screen(project)


def test_adjust_refuses_to_break_the_iron_rule_and_merging_is_asked_after_each_wave(project, screen):
    for number, file in ((1, "a.py"), (2, "a.py"), (3, "b.py")):
        project.issue(number, f"Edit `{file}`.", does=f"echo {number} >> {file}")
    screen.open("--issues", "-", "--into", "trunk")

    screen.answer("Run this plan?", "adjust")
    screen.answer("adjust>", "move 2 1")
    screen.shows("Not changed.")
    screen.answer("adjust>", "drop 3")
    screen.answer("adjust>", "done")
    screen.answer("Run this plan?", "yes")
    screen.answer("Merge:", "ask")
    screen.answer("Merge 1 green task into trunk?", "yes")
    screen.answer("Merge 1 green task into trunk?", "no")

    screen.shows("status 0.")
    assert (project.status().phases, project.log("trunk")) == ({"1": "landed", "2": "ready"}, ["Issue 1"])


def test_cancel_starts_nothing(project, screen):
    project.issue(1)
    screen.open("--issues", "-")

    screen.answer("Run this plan?", "cancel")

    screen.shows("status 0.")
    assert (project.starts(1), project.git("branch", "--format=%(refname:short)")) == (0, "trunk")


@pytest.mark.full
def test_rolling_asks_about_each_task_while_the_others_go_on(project, screen):
    project.configure(check={"types": "true", "tests": "true"})
    project.issue(1, "Edit `a.py`.", does="""echo 1 >> a.py; result '{"summary": "Made it faster."}'""", labels=["P0"])
    project.issue(2, "Edit `b.py`.", does="await asked; echo 2 >> b.py", labels=["P1"])
    project.issue(3, "After #2", does="echo 3 >> c.py")
    screen.open("--issues", "-", "--yes", "--max", "2", "--merge", "ask", "--into", "trunk")

    screen.shows("types passed, tests passed")
    project.release("asked")
    until(lambda: project.status().phases["2"] == "ready")
    assert "Made it faster." in screen.text
    screen.answer("Land it?", "hold")
    screen.answer("Land it?", "edit")
    screen.answer("First line of the message", "My own words")
    screen.answer("Land it?", "commit")
    screen.answer("Land it?", "commit")

    screen.shows("status 0.")
    assert project.log("trunk") == ["My own words", "Issue 3", "Issue 1"]


@pytest.mark.full
def test_the_reviewer_can_take_over_and_never_is_remembered(project, screen):
    project.configure(reviewer="other", merge="auto")
    project.script(1, "echo 1 >> a.py", agent="other")
    project.script(1, "echo 1 >> a.py")
    for answer in ("take", "never", None):
        screen.open("--list", "-", fed="- Add a password reset endpoint to a.py\n")
        screen.answer("Run this plan?", "yes")
        if answer:
            screen.answer("Second opinion:", answer)
        screen.shows("status 0.")

    assert (project.starts(1, agent="other"), project.starts(1)) == (1, 2)
    assert project.starts(1, "review", "other") == 2  # its own crew's, in the run that it took over


def test_a_long_list_offers_a_first_batch_and_asks_what_an_unclear_item_is(project, screen):
    project.configure(list_warn=2, merge="auto")
    project.script(1, """result '{"summary": "It is slow."}'""", "research")
    project.script(2, "echo 2 >> a.py")
    screen.open("--list", "-", fed="- the cart thing\n- Add a total to a.py\n- Add a discount to b.py\n")

    screen.answer("Take only the first 2 now?", "yes")
    screen.answer("What kind of work is item 1", "research")
    screen.answer("Run this plan?", "yes")

    screen.shows("status 0.")
    assert project.status().phases == {"1": "reported", "2": "landed"}
