"""Trying the sandbox on this machine, with the settings that a job would have."""

import shlex
import sys
import tempfile
from pathlib import Path

from parallel_issues.config.settings import Settings
from parallel_issues.errors import SandboxError
from parallel_issues.supervisor.sandbox_policy import JobPlaces, named_paths, policy_for
from parallel_issues.system import process
from parallel_issues.system.sandbox.running import Sandbox
from parallel_issues.text import one_line

BACK_END = "bubblewrap" if sys.platform == "linux" else "sandbox-runtime, which is untried on macOS"


def problem(checkout: Path, settings: Settings) -> str | None:
    """Why no job could be confined here. In the sandbox git has to run, and a made-up file to be out of reach."""
    env = process.environment()
    with tempfile.TemporaryDirectory(prefix="parallel-issues-") as name:
        folder = Path(name).resolve()
        places = JobPlaces(folder / "home", folder / "tmp", hidden=(folder,))
        places.home.mkdir()
        places.temporary.mkdir()
        (outside := folder / "outside").touch()
        script = f"git --version && : > ~/file && test ! -r {shlex.quote(str(outside))}"
        try:
            with Sandbox(policy_for(settings, None, checkout, env, places), env, lambda _: None) as sandbox:
                done = sandbox.run(["/bin/sh", "-c", script], places.home, env, b"", 60)
        except SandboxError as error:
            return str(error)
    if done.status and not done.stderr:
        return "The sandbox starts, but does not keep a file out of reach. Run without --sandbox, in a container."
    if done.status:
        return f"git does not run in the sandbox ({one_line(done.complaint)}). Add what it needs to `sandbox_read`."
    return None


def missing_paths(checkout: Path, settings: Settings) -> list[str]:
    return [
        str(path) for path in named_paths(settings.sandbox_read, checkout, process.environment()) if not path.exists()
    ]
