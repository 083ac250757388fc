"""The command in people's own shells, terminals and folders."""

import re
import shlex
import shutil

import pytest

from tests.support.project import PROGRAM
from tests.support.screen import screen

pytestmark = pytest.mark.full

COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[349][0-7]|38|48)[;m]")


@pytest.mark.parametrize("colour", [True, False])
def test_a_run_inside_a_narrow_tmux_fits_it_heeds_no_color_and_leaves_that_tmux_alone(project, colour):
    project.configure()
    (project.root / "todo.txt").write_text("- Add a long and winding explanation of the opening hours to `README.md`\n")
    project.script(1, "await go; echo 9 to 5 >> README.md")
    env = project.env | {"TERM": "xterm-256color"} | ({} if colour else {"NO_COLOR": "1"})
    with screen(env, project.root, columns=50) as user:
        user.keys(f"{PROGRAM} --list todo.txt --yes; echo status=$?", "Enter")
        user.shows("▸ running")
        assert len(user.tmux("list-panes", "-a").splitlines()) == 1
        project.release("go")
        shown = user.shows("status=0")
        assert bool(COLOUR.search(user.text("-e"))) == colour
    assert re.search(r"^ +1 .*✓ landed", shown, re.MULTILINE), shown
    assert project.landed("README.md") == ["# Shop", "9 to 5"]


def test_attach_works_from_inside_tmux(project):
    project.issue(1, does="echo at work; await go; echo 1 >> a.py")
    running = project.start()
    running.said("#1 running")
    with screen(project.env | {"TERM": "xterm-256color"}, project.root) as user:
        user.keys(f"{PROGRAM} attach; echo left with $?.", "Enter")
        user.shows("at work")
        project.release("go")
        user.shows("left with 0.")
    assert running.wait().phases == {"1": "landed"}


def test_from_a_subfolder_paths_on_the_command_line_are_relative_to_it(project):
    project.commit({"notes/été 2/todo.txt": "- Add a line to `a.py`\n"})
    project.script(1, "echo 1 >> a.py")

    result = project.cli("--list", "todo.txt", "--yes", "--json", cwd=project.root / "notes/été 2")

    assert result.phases == {"1": "landed"}
    assert (project.root / result.json["document"]).exists()
    assert project.landed("a.py") == ["a", "1"]
    for line in ("Plan document", "Full report"):
        assert f"{line}: ../../{result.json['document']}" in result.err


def test_from_a_linked_worktree_work_starts_on_its_branch_and_the_run_is_known_everywhere(project):
    linked = project.folder / "linked"
    project.git("worktree", "add", "-qb", "feature", str(linked))
    (linked / "a.py").write_text("feature\n")
    project.git("commit", "-qam", "Begin the feature", cwd=linked)
    project.configure()
    shutil.copy(project.root / ".parallel-issues.toml", linked)
    project.script(1, "echo 1 >> a.py")

    result = project.cli(
        "--list", "-", "--into", "feature", "--merge", "auto", "--yes", "--json", stdin="- Add a line to `a.py`\n",
        cwd=linked,
    )  # fmt: skip

    assert result.phases == {"1": "landed"}
    assert [(folder / "a.py").read_text() for folder in (linked, project.root)] == ["feature\n1\n", "a\n"]
    assert project.status().json["run"] == result.json["run"]


def test_an_empty_argument_does_not_stand_for_every_issue(project):
    project.issue(1)
    project.run("--dry-run")
    result = project.cli("--issues", str(project.stage / "issues.json"), "", "--yes")
    assert (result.status, project.starts(1), "empty argument" in result.err) == (2, 0, True)


def test_a_linked_worktree_is_told_of_the_configuration_that_it_lacks(project):
    project.git("worktree", "add", "-qb", "side", "../side")
    said = project.cli("--list", "-", "--dry-run", stdin="- Fix `a.py`", cwd=project.folder / "side").err
    assert f"the one in {project.root} is not read" in said
    assert "is not read" not in project.cli("--list", "-", "--dry-run", stdin="- Fix `a.py`").err


def test_a_run_whose_linked_worktree_is_gone_reports_where_it_is_resumed(project):
    project.git("worktree", "add", "-qb", "side", "../side")
    project.script(1, "echo 1 >> a.py")
    flags = ("--list", "-", "-y", "--merge", "never", "--agent-command", shlex.join(project.agent()))
    assert project.cli(*flags, stdin="- Fix `a.py`", cwd=project.folder / "side").status == 0
    project.git("worktree", "remove", "--force", "../side")

    result = project.resume("--merge", "auto")

    assert result.phases == {"1": "landed"}
    assert "Execution Results" in (project.root / result.json["document"]).read_text()
    assert not (project.folder / "side").exists()


def test_doctor_warns_of_an_agent_only_if_jobs_will_not_find_it(project):
    assert "./agent.sh is not in the repository" in project.cli("doctor", "--agent-command", "./agent.sh").out
    (project.root / "agent.sh").touch(0o755)
    assert "./agent.sh is not" not in project.cli("doctor", "--agent-command", "./agent.sh").out
