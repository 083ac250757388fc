"""What the tool costs on top of its agents. Ratios are measured side by side, in turns, and are medians.

    python -m benchmarks.overhead [shell] [ralphy] [handover] [idle] [uneven] [commands]

Exits 1 if a limit is passed. `ralphy` installs a pinned ralphy-cli from npm into .tools/.
"""

import io
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stdout
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from tests.support.project import PROGRAM, Project

RALPHY = "ralphy-cli@4.7.2"
SECONDS = {
    "one long task in four": (12, 2, 3, 4, 2, 12, 4, 3, 3, 4, 12, 2),
    "evenly spread": (7, 2, 11, 5, 9, 3, 12, 6, 4, 10, 7, 8),
}
BARE = """\
git branch landed
for wave in 0 1 2; do
  for n in 1 2 3 4; do
    task=$((wave * 4 + n))
    git worktree add -q --no-track -b task-$task ../$task landed
    (cd ../$task && sleep 3 && echo $task > file-$task.txt && git add -A && git commit -qm "Task $task") &
  done
  wait
  git switch -q landed
  for n in 1 2 3 4; do
    task=$((wave * 4 + n))
    git merge -q --no-edit task-$task && git worktree remove ../$task && git branch -qD task-$task
  done
done
"""
SCRIPTED_CLAUDE = """\
#!/bin/sh
sleep "$( (cat; echo "$@") | grep -oE 'takes [0-9]+' | head -n 1 | cut -d ' ' -f 2)"
echo done > "file-$$.txt" && git add "file-$$.txt" && git commit -qm Task
echo '{"type":"result","subtype":"success","is_error":false,"result":"Done.","usage":{"input_tokens":1}}'
"""


@contextmanager
def fresh(tasks=0, does=lambda number: "true"):
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()), Project(Path(folder)) as project:
        for number in range(1, tasks + 1):
            project.issue(number, f"Create `file-{number}.txt`.", does=f"{does(number)}; echo > file-{number}.txt")
        yield project


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def timed_run(project, *flags):
    began = time.perf_counter()
    running = project.start(*flags)
    running.process.wait()  # with a time limit, `wait` would poll
    took = time.perf_counter() - began
    assert set(running.wait().phases.values()) == {"landed"}
    return took


def side_by_side(ours, theirs, rounds):
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


def shell():
    def ours():
        with fresh(12, lambda number: "sleep 3") as project:
            return timed_run(project)

    def bare():
        with fresh() as project:
            took = seconds(lambda: subprocess.run(["sh", "-ec", BARE], cwd=project.root, env=project.env, check=True))
            assert len(list(project.root.glob("file-*"))) == 12
            return took

    mine, other = side_by_side(ours, bare, 3)
    yield f"12 tasks of 3 s on 4 panes, {mine:.2f} s, against a shell script, {other:.2f} s", mine / other, 1.25


def ralphy():
    folder = Path(".tools/ralphy").resolve()
    install = ["npm", "install", "--silent", "--ignore-scripts", "--no-package-lock", "--prefix", folder, RALPHY]
    subprocess.run(install, check=True)

    def with_claude(project):
        (project.folder / "bin/claude").write_text(SCRIPTED_CLAUDE)
        (project.folder / "bin/claude").chmod(0o755)
        (project.folder / "bin/node").symlink_to(shutil.which("node"))

    def ours(lengths):
        with fresh() as project:
            with_claude(project)
            for number, length in enumerate(lengths, 1):
                project.issue(number, f"Create `file-{number}.txt`, which takes {length} s.")
            return timed_run(project, "--agent", "claude", "--rolling")

    def theirs(lengths):
        with fresh() as project:
            with_claude(project)
            tasks = "".join(
                f"  - title: Create file {n}, which takes {length} s\n    parallel_group: 1\n"
                for n, length in enumerate(lengths)
            )
            project.commit({"tasks.yaml": f"tasks:\n{tasks}"})
            command = [folder / "node_modules/.bin/ralphy", "--yaml", "tasks.yaml", "--parallel", "--max-parallel", "4"]
            options = {"cwd": project.root, "env": project.env, "stdin": subprocess.DEVNULL, "capture_output": True}
            took = seconds(lambda: subprocess.run(command, check=True, **options))
            assert len(list(project.root.glob("file-*"))) == len(lengths)
            return took

    for (name, lengths), limit in zip(SECONDS.items(), (0.65, None), strict=True):
        mine, other = side_by_side(partial(ours, lengths), partial(theirs, lengths), 3)
        yield f"12 tasks of 2 to 12 s, {name}, {mine:.1f} s, against Ralphy, {other:.1f} s", mine / other, limit


def handover():
    stamp = f'{sys.executable} -SI -c "import time; print(time.time())" >> "$stage/times"'
    with fresh(12, lambda number: f"{stamp}; sleep 0.5; {stamp}") as project:
        timed_run(project, "--max", "1", "--check", "sleep 1")
        times = list(map(float, (project.stage / "times").read_text().split()))
    gaps = [start - end for end, start in list(pairwise(times))[1::2]]
    yield f"seconds from an agent's exit to the next start, the worst of 11 (median {median(gaps):.2f})", max(gaps), 0.5


def idle():
    with fresh(4, lambda number: f"release {number}; sleep 600") as project:
        orchestrator = psutil.Process(project.start().process.pid)
        for number in "1234":
            project.released(number)
        time.sleep(2)
        share, megabytes = orchestrator.cpu_percent(20), orchestrator.memory_info().rss / 1e6
    yield "percent of a core that the orchestrator uses while four agents think", share, 2
    yield "its megabytes", megabytes, 100


def uneven():
    chance = random.Random(1)
    takes = {number: round(min(chance.lognormvariate(1, 0.8), 15), 1) for number in range(1, 17)}
    after = {number: number - 5 for number in takes if number % 4 == 2 and number > 5}
    ends = {}
    for number, own in takes.items():
        ends[number] = own + ends.get(after.get(number), 0)
    bound = max(*ends.values(), sum(takes.values()) / 4)
    for name, flags in (("waves", ()), ("--rolling", ("--rolling",))):
        with fresh(16, lambda number: f"sleep {takes[number]}") as project:
            for number, blocker in after.items():
                project.issues[number - 1]["body"] += f"\n\nDepends on #{blocker}"
            took = timed_run(project, *flags)
        yield f"16 uneven tasks by {name}, {took:.1f} s, against the bound, {bound:.1f} s", took / bound, None


def commands():
    with fresh(12, lambda number: "true" if number <= 4 else f"release {number}; sleep 600") as project:
        project.start()
        for number in "5678":
            project.released(number)
        options = {"cwd": project.root, "env": project.env, "check": True, "capture_output": True}
        took = {
            word: median(seconds(lambda: subprocess.run([PROGRAM, word], **options)) for _ in range(11))  # noqa: B023
            for word in ("--help", "status")
        }
    yield "seconds for `--help`", took["--help"], 0.6
    yield "seconds for `status` of a run of 12, with four agents at work", took["status"], 0.6


def main():
    cases = {case.__name__: case for case in (shell, ralphy, handover, idle, uneven, commands)}
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    over = False
    for name in sys.argv[1:] or cases:
        for what, figure, limit in cases[name]():
            over |= limit is not None and figure > limit
            print(f"{figure:7.2f}  {f'(limit {limit})' if limit else '':13}{what}", flush=True)
    sys.exit(over)


if __name__ == "__main__":
    main()
