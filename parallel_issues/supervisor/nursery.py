"""The process that keeps a run's tmux session open, and forks a supervisor for each job.

Starting Python and importing the supervisor costs several times what the rest of a short job does, so it is paid once.
"""

import gc
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from parallel_issues.agents.registry import BUILT_IN, agent_for
from parallel_issues.supervisor.supervisor import supervise
from parallel_issues.system.tmux import Tmux, requests


def serve(program: str, socket: str) -> None:
    """Standard input is a pipe of requests that the orchestrator holds, so this ends with it."""
    with suppress(ImportError):
        import ctypes  # noqa: F401 (every supervisor needs it)
    for name in BUILT_IN:
        agent_for(name, {})  # loads its module
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    for seat, parcel in requests(sys.stdin.buffer):
        hangup = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # our exit must not take a new child with it
        if os.fork():
            signal.signal(signal.SIGHUP, hangup)
        else:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.setsid()  # it must outlive this pane
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                supervise(Tmux(Path(socket), program), seat, parcel)
            finally:
                os._exit(0)
