"""The program in the pane that keeps a run's tmux session open between waves."""

import signal
import time
from contextlib import suppress

import psutil


def main(orchestrator_pid: str) -> None:
    """Ends when the orchestrator has ended or is stopped, so that the server then goes with the last job."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_IGN)
    print("\x1b]2;parallel-issues\x07Jobs come here for their checks.", flush=True)
    with suppress(psutil.NoSuchProcess):
        orchestrator = psutil.Process(int(orchestrator_pid))
        while orchestrator.is_running() and orchestrator.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            time.sleep(0.5)
