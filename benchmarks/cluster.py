"""How much faster four workers finish disjoint tasks than one, with agents that only sleep.

    python benchmarks/cluster.py [--tasks 64] [--sleep 20] [--workers 1 4] [--panes 4] [--rolling]

The server, the workers and the orchestrator all run on this machine, and the work lands on a local branch. A run is
timed from the command to its report. Exits 1 if the most workers reach under 80% of their ideal speed-up.
"""

import argparse
import io
import math
import os
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.cluster import Cluster
from tests.support.project import Project

EFFICIENCY = 0.8


def cpu_seconds(pid: int) -> float:
    """Its own, and that of the children that it has waited for."""
    return float(sum(psutil.Process(pid).cpu_times()[:4]))


def measure(folder: Path, workers: int, options: argparse.Namespace) -> float:
    with Project(folder) as project:
        remote = folder / "origin.git"
        project.git("clone", "-q", "--bare", ".", str(remote))
        project.git("remote", "add", "origin", str(remote))
        for number in range(1, options.tasks + 1):
            file = f"file-{number}.txt"
            project.issue(number, f"Add `{file}`.", does=f"sleep {options.sleep}; echo {number} > {file}")
        with Cluster(folder, remote, project.env, {"agents": {"mine": {"command": project.agent()}}}) as cluster:
            machines = [cluster.worker(f"w{number}", panes=options.panes) for number in range(workers)]
            parts = {"server": [cluster.server.process.pid], "workers": [each.running.process.pid for each in machines]}
            parts["orchestrator"] = [os.getpid()]
            before = {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}
            began = time.monotonic()
            run = project.start(*cluster.flags, "--merge", "auto", *(["--rolling"] if options.rolling else []))
            run.process.wait()
            seconds = time.monotonic() - began
            cpu = {name: sum(map(cpu_seconds, pids)) - before[name] for name, pids in parts.items()}
            landed = len(project.log())
    if run.process.returncode or landed != options.tasks:
        raise SystemExit(f"{landed} of {options.tasks} tasks landed:\n{run.err.read_text()}")
    ideal = math.ceil(options.tasks / (workers * options.panes)) * options.sleep
    shares = ", ".join(f"{name} {used / options.tasks:.2f} s" for name, used in cpu.items())
    print(
        f"{workers} x {options.panes} panes: {seconds:.1f} s, of which sleep is {ideal:g} s. CPU per task: {shares}. "
        f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.",
        file=sys.__stdout__, flush=True,
    )  # fmt: skip
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=int, default=64)
    parser.add_argument("--sleep", type=float, default=20)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--panes", type=int, default=4)
    parser.add_argument("--rolling", action="store_true")
    options = parser.parse_args()
    seconds = {}
    for workers in options.workers:
        # The test project narrates every command.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, redirect_stdout(io.StringIO()):
            seconds[workers] = measure(Path(folder).resolve(), workers, options)
    few, many = min(seconds), max(seconds)
    if few == many:
        return 0
    speed_up, wanted = seconds[few] / seconds[many], EFFICIENCY * many / few
    print(f"{many} workers are {speed_up:.2f} times as fast as {few}. The target is {wanted:.1f}.")
    return int(speed_up < wanted)


if __name__ == "__main__":
    sys.exit(main())
