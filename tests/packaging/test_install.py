"""Installed away from the checkout, it has all that it needs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import Project

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]
ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path_factory):
    """A repository of its own with the checkout's files as they are now."""
    with Project(tmp_path_factory.mktemp("i")) as project:
        for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
            if (ROOT / name).is_file():
                (project.root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, project.root / name)
        project.git("add", "--all")
        project.git("commit", "-qm", "The source")
        yield project


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_the_demo(project, source):
    venv = project.folder / "venv"
    run(sys.executable, "-m", "venv", venv)
    pip, wanted = (venv / "bin/python", "-m", "pip"), f"git+{project.root.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "-q", "--no-deps", "--wheel-dir", project.folder / "dist", project.root)
        (wanted,) = (project.folder / "dist").glob("*.whl")
    run(*pip, "install", "-q", "--no-compile", wanted)
    shutil.rmtree(project.root)

    env = project.env | {"TMPDIR": str(project.folder)}
    shown = run(venv / "bin/parallel-issues", "demo", "--json", cwd=project.stage, env=env, stdin=subprocess.DEVNULL)

    assert [task["phase"] for task in json.loads(shown)["tasks"]] == ["landed"] * 8
    (licence,) = venv.glob("lib/*/site-packages/parallel_issues-*.dist-info/licenses/LICENSE")
    assert licence.read_text().startswith("MIT License")
