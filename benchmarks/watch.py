"""What `--watch` costs while twelve pull requests wait for a review.

    python -m benchmarks.watch

First a real minute on a terminal, when it polls most often. Then a week, on a clock that skips every sleep, while a
person commits to the target now and then. Exits 1 above 2% of a core, or if memory grows.
"""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from benchmarks.overhead import fresh
from tests.support.project import until

TASKS, DAY = 12, 86_400
MOST_CPU, MOST_GROWTH = 0.02, 1.02


def cpu_seconds(process):
    return sum(process.cpu_times()[:4])  # with the git commands that it has run


def first_minute(project):
    """The share of a core, and the seconds that `cancel` then takes."""
    screen, terminal = pty.openpty()
    command, env = [*project.program, "resume", "--watch", "--merge", "auto"], project.env | {"TERM": "xterm"}
    running = subprocess.Popen(command, cwd=project.root, env=env, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)

    def drain():
        with suppress(OSError):
            while os.read(screen, 1 << 16):
                pass

    threading.Thread(target=drain, daemon=True).start()
    until(lambda: "keeping watch" in (project.status().json["reason"] or ""))
    process = psutil.Process(running.pid)
    before = cpu_seconds(process)
    time.sleep(60)
    share, began = (cpu_seconds(process) - before) / 60, time.monotonic()
    project.cli("cancel", "--task", str(TASKS + 1))
    seconds = time.monotonic() - began
    running.send_signal(signal.SIGINT)
    assert running.wait() == 130
    return share, seconds


def week(project):
    """For the end of each day: the memory in MB, and the open files."""
    project.program = [sys.executable, __file__, "--skip-sleeps"]
    project.env["PYTHONPATH"] = os.pathsep.join(sys.path)
    running = project.spawn("resume")
    while running.process.poll() is None:
        project.github.push("trunk", {"people.txt": f"{time.time()}\n"})
        time.sleep(15)
    result = running.wait()
    assert result.status == 130, result.err
    return [json.loads(line) for line in result.err.splitlines() if line.startswith("[") and line.endswith("]")]


def run_skipping_sleeps():
    from parallel_issues.cli.main import main
    from parallel_issues.system.clock import SystemClock

    skipped, process, elapsed = [0.0], psutil.Process(), SystemClock.elapsed

    def sleep(_, seconds):
        day = skipped[0] // DAY
        skipped[0] += max(seconds, 10)  # so the store is asked for requests 60,000 times, and not a million
        if skipped[0] // DAY > day:
            print([process.memory_info().rss / 1e6, process.num_fds()], file=sys.stderr)
        if skipped[0] >= 7 * DAY:
            raise KeyboardInterrupt

    SystemClock.sleep, SystemClock.elapsed = sleep, lambda clock: elapsed(clock) + skipped[0]
    sys.argv.remove("--skip-sleeps")
    sys.exit(main())


def measure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on that it ignores it
    with fresh() as project:
        github = project.on_github()
        github.protect(reviews=1)
        for number in range(1, TASKS + 2):
            project.issue(number)
        assert project.run("--merge", "never", "--check", "true", "--max", "4").status == 0
        share, cancel_seconds = first_minute(project)
        print(f"the first minute: {share:.1%} of a core; `cancel` took {cancel_seconds:.1f} s", file=sys.stderr)
        before = len(github.requests)
        memory, files = zip(*week(project), strict=True)
        requests = len(github.requests) - before
    print(f"a week: {requests / (7 * 24):.0f} requests an hour")
    print(f"by day: {', '.join(f'{each:.1f}' for each in memory)} MB; {', '.join(map(str, files))} open files")
    sys.exit(share > MOST_CPU or memory[-1] > memory[1] * MOST_GROWTH)


if __name__ == "__main__":
    run_skipping_sleeps() if "--skip-sleeps" in sys.argv else measure()
