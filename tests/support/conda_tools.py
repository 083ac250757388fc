"""Programs that only a few `full` tests need: the one on PATH, or else conda-forge's, installed under .tools/."""

import shutil
import subprocess
from pathlib import Path

import pytest

from parallel_issues.system.locks import locked

TOOLS = Path(__file__).parents[2] / ".tools"


def program(name):
    if found := shutil.which(name):
        return found
    prefix = TOOLS / name
    TOOLS.mkdir(exist_ok=True)
    with locked(TOOLS / f"{name}.lock"):
        if not (prefix / "bin" / name).exists():
            installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
            if installer is None:
                pytest.fail(f"This test needs {name}. Install it, or micromamba, mamba or conda, which can fetch it.")
            shutil.rmtree(prefix, ignore_errors=True)
            command = [installer, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", name]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
    return str(prefix / "bin" / name)
