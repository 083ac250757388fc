"""`worker`: running a cluster's jobs in this clone."""

import time
from pathlib import Path
from typing import Annotated

from parallel_issues.cli import options as o
from parallel_issues.cli.terminal import Terminal
from parallel_issues.errors import INTERRUPTED
from parallel_issues.runners.cluster.extra import require_cluster_extra
from parallel_issues.system.git import Git


def worker(
    temporal: Annotated[o.Text, o.option("--temporal", "HOST:PORT", "The server (TEMPORAL_ADDRESS).")] = None,
    name: Annotated[o.Text, o.option("--name", "NAME", "As `status` shows it (this machine's name).")] = None,
    panes: Annotated[o.Text, o.option("--panes", "N", "Agents at a time on this machine (4).")] = None,
    ssh: Annotated[o.Text, o.option("--ssh", "USER@HOST", "How `attach` reaches this machine.")] = None,
    sandbox: Annotated[bool, o.switch("--sandbox", "Confine every job, even if its run does not ask.")] = False,
    insecure: o.Insecure = False,
) -> int:
    """Run this repository's jobs for a Temporal cluster. Ctrl-C drains."""
    require_cluster_extra()
    from parallel_issues.runs.worker import serve

    terminal = Terminal()

    def say(text: str) -> None:
        terminal.say(f"{time.strftime('%H:%M:%S')} {text}")

    flags = o.given(temporal=temporal, panes=panes, sandbox=sandbox, temporal_insecure=insecure)
    return 0 if serve(Git.find(Path.cwd()), flags, name, ssh, say, terminal.warn) else INTERRUPTED
