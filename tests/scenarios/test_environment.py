"""What jobs inherit from the user's shell, and what is said where they reach into the user's checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.full


def test_an_active_editable_install_does_not_pass_broken_code(project):
    project.commit({"src/shop.py": "price = 1\n"})
    venv = project.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("shop.pth").write_text(f"{project.root}/src\n")
    (venv / "bin/my-agent").write_text('#!/bin/sh\nexec sh "$@"\n')
    (venv / "bin/my-agent").chmod(0o755)
    (project.folder / "bin/python").symlink_to(Path(sys.executable).resolve())
    project.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{project.env['PATH']}"}
    project.env["PYTHONPATH"] = f"{project.root}/src"
    agents = {"mine": {"command": ["my-agent", *project.agent()[1:]]}}
    project.configure(check="python -Bc 'import shop'", repairs=0, agents=agents)
    project.issue(1, "Edit `src/shop.py`.", does="echo 'broken(' >> src/shop.py")
    project.issue(2, "Edit `a.py`.", does="echo 2 >> a.py")

    result = project.run()

    assert result.phases == {"1": "held", "2": "landed"}
    document = (project.root / result.json["document"]).read_text()
    assert f"Jobs do not get the virtual environment `{venv}`" in document
    assert "setup = " in document


def test_reaching_into_the_users_checkout_is_reported(project):
    project.commit({".gitignore": "node_modules\n.env\n", ".worktreeinclude": ".env\n"})
    (project.root / "node_modules").mkdir()
    (project.root / ".env").write_text("GREETING=hello\n")
    (project.root / "b.py").write_text("the user's own edit\n")
    project.configure(setup=f"ln -s '{project.root}/node_modules' .")
    project.issue(1, "Edit `a.py` and `c.py`.", does=f"echo 1 >> a.py; echo 1 >> '{project.root}/c.py'")
    project.issue(2, "Edit `b.py`.", does='grep -q hello .env && basename "$PWD" > b.py')

    result = project.run()

    linked, changed = result.tasks["1"]["notices"]
    assert linked.startswith("`node_modules` in the worktree leads back to your checkout")
    assert changed.startswith("`c.py` changed in your own checkout")
    assert result.tasks["2"]["notices"] == [linked]
    assert "`c.py` changed in your own checkout" in (project.root / result.json["document"]).read_text()
    (first_name,) = project.landed("b.py")

    project.script(2, 'basename "$PWD" > b.py')
    project.run(only=[2])

    assert project.landed("b.py") != [first_name]


def test_the_plan_warns_of_files_that_the_agent_guards(project):
    project.commit({".npmrc": "\n"})
    project.issue(1, "Edit `.npmrc` and `a.py`.")

    planned = project.run("--dry-run", "--agent", "claude")

    assert "names `.npmrc`, which claude does not write unasked" in "".join(planned.json["warnings"])
