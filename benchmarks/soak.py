"""100 issues on 8 panes, landed by pull request on the fake GitHub, with random faults all the way.

    python -m benchmarks.soak [SEED]

Exits 1 if anything is lost, doubled or left behind, or if the orchestrator's memory grows.
"""

import io
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout, suppress
from pathlib import Path
from statistics import median

import psutil

from tests.support.fake_github import DROP, Job
from tests.support.project import Project, until

TASKS, PANES = 100, 8
KILLS_END_AT = 40  # merges; one orchestrator sees to the rest, so that its memory can be followed
MOST_GROWTH = 1.1


def write_issues(project, chance, faults):
    for number in range(1, TASKS + 1):
        file = f"shared-{chance.randrange(4)}.txt" if chance.random() < 0.15 else f"file-{number}.txt"
        work = f"sleep {chance.uniform(0, 2):.1f}; rm -f red-{number} broken; grep -qsx {number} {file} || "
        work += f"echo {number} >> {file}"
        slips = {"crash": "exit 1", "hang": "await never", "red CI": f"touch red-{number}", "check": "touch broken"}
        slip = chance.choice(list(slips)) if chance.random() < 0.25 else None
        faults[slip] += 1
        body = f"Depends on #{chance.randrange(1, number)}" if number > 1 and chance.random() < 0.15 else ""
        project.issue(number, body, does=[f"{work}; {slips[slip]}", work] if slip else work, parent=1000)
    del faults[None]


def disturb(project, github, running, chance):
    def kill(wanted):
        with suppress(psutil.Error, IndexError):
            chance.choice([process for process in project.processes() if wanted(process)]).kill()

    def outage():
        github.down = True
        time.sleep(2)
        github.down = False

    faults = {
        "502 after a write": lambda: github.fail(lambda request: request.is_write, 502, after=True),
        "dropped connection": lambda: github.fail("", DROP),
        "rate limit": lambda: github.rate_limit("secondary"),
        "outage": outage,
        "a person's commit": lambda: person_commits(github, chance),
        "agent killed": lambda: kill(lambda process: str(project.stage / "agent.sh") in process.cmdline()),
        "tmux killed": lambda: kill(lambda process: process.name().startswith("tmux: server")),
    }
    if len(github.merges) < KILLS_END_AT:
        faults["orchestrator killed"] = running.process.kill
    name = chance.choice(list(faults))
    faults[name]()
    return name


def is_broken(name):
    return name.startswith(("red-", "broken"))


def person_commits(github, chance):
    github.push("trunk", {"people.txt": f"{chance.random()}\n"})


def soak(project, chance, faults):
    github = project.on_github()
    github.add_issue(1000, "The epic")
    github.ci = lambda commit: [Job("test", "failure" if any(map(is_broken, commit.files)) else "success")]
    write_issues(project, chance, faults)
    running = project.start("--max", str(PANES), "--merge", "auto", "--check", "test ! -e broken", "--stall", "10s")
    until(lambda: github.comments(1000))
    memory, next_fault = [], 0
    while True:
        while running.process.poll() is None:
            with suppress(psutil.Error):
                memory.append(psutil.Process(running.process.pid).memory_info().rss / 1e6)
            if time.monotonic() > next_fault and len(github.merges) < TASKS:
                faults[disturb(project, github, running, chance)] += 1
                next_fault = time.monotonic() + chance.uniform(1, 5)
            time.sleep(0.2)
        if running.wait().status >= 0:
            break
        running, memory = project.spawn("resume", "--json"), []
    result = running.wait()
    # Two faults can hit one task, which has one retry. It must then say so, and land when asked to try again.
    while failed := [key for key, phase in result.phases.items() if phase == "failed"]:
        faults["tasks retried by hand"] += len(failed)
        result = project.resume(*(word for key in failed for word in ("--retry", key)))
    return result, [sample for sample in memory if sample]


def main():
    seed, faults, began = sys.argv[1] if sys.argv[1:] else "1", Counter(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()), Project(Path(folder)) as project:
        result, memory = soak(project, random.Random(seed), faults)
        github, third = project.github, len(memory) // 3
        files = project.git("ls-tree", "--name-only", "trunk", cwd=project.bare).split()
        lines = Counter(line for name in files if name.startswith(("file", "shared")) for line in project.landed(name))
        with suppress(AssertionError):
            until(lambda: not project.processes(), seconds=10)
        wrong = {
            "not landed": sum(phase != "landed" for phase in result.phases.values()),
            "changes lost or doubled": sum(lines[str(number)] != 1 for number in range(1, TASKS + 1)),
            "broken changes landed": sum(map(is_broken, files)),
            "extra pull requests": len(github.pulls) - TASKS,
            "extra comments": len(github.comments(1000)) - 1,
            "stray processes": len(project.processes()),
            "stray worktrees": project.worktrees(),
        }
    middle, late = median(memory[third : 2 * third]), median(memory[2 * third :])
    print(f"seed {seed}, {time.monotonic() - began:.0f} s; faults: {dict(faults)}")
    print(", ".join(f"{count} {what}" for what, count in wrong.items()))
    print(f"the last orchestrator's memory: {middle:.0f} MB in the middle third of its life, {late:.0f} MB in the last")
    for key, task in result.tasks.items():
        if task["phase"] != "landed":
            print(f"#{key} {task['phase']}: {task['reason']}")
    sys.exit(any(wrong.values()) or late > middle * MOST_GROWTH)


if __name__ == "__main__":
    main()
