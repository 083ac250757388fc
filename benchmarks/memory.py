"""The orchestrator's peak memory in a rerun, for a patch of 1 kB and for one of 95 MB.

    python -m benchmarks.memory

Exits 1 if the large patch costs more than 10 MB.
"""

import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.overhead import fresh
from tests.support.project import until

FILES = 19  # of 5 MB each: small enough to pass the guard, and for git to put them in the patch as text
MOST_GROWTH = 10


def peak_megabytes(bytes_each):
    line = "a line of generated text, as in a fixture or a bundle"
    with fresh() as project:
        project.issue(1, does="echo 1 >> a.py")
        write = f'for n in $(seq {FILES}); do yes "$n {line}" | head -c {bytes_each} > data-$n.txt; done'
        project.issue(2, does=f"echo 2 >> a.py; {write}")
        running, peaks = project.start(), []

        def has_ended():
            with suppress(OSError, psutil.Error, TypeError):
                peaks.append(_peak(running.process.pid))
            return running.process.poll() is not None

        until(has_ended, "the run", seconds=600)
        result = running.wait()
        assert (result.status, result.each("attempts")) == (0, {"1": 1, "2": 2}), result.err
    return max(peaks) / 1e6


def _peak(pid):
    """Linux keeps the high-water mark. Elsewhere a short peak may fall between two looks."""
    if sys.platform == "linux":
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return psutil.Process(pid).memory_info().rss


if __name__ == "__main__":
    small, large = peak_megabytes(60), peak_megabytes(5_000_000)
    print(f"a small patch: {small:.0f} MB\na patch of 95 MB: {large:.0f} MB")
    sys.exit(large - small > MOST_GROWTH)
