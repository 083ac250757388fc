"""100 issues on 8 panes, landed by pull request on the fake GitHub, with random faults all the way.

    python -m benchmarks.soak [SEED] [ISSUES]

The run stacks and keeps watch, and the target needs a review. Nobody gives one until the night is over. From then on
people approve, ask for changes and merge by hand, in any order and by any method.

Exits 1 if anything is lost, doubled or left behind, or if the orchestrator's memory grows.
"""

import argparse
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
from tests.support.fake_github.records import Rejected
from tests.support.project import Project, until

TASKS, PANES, EPIC = 100, 8, 1000
KILLS_END_AT = 0.4  # of the issues closed; one orchestrator sees to the rest, so that its memory can be followed
NIGHT_ENDS_AT = 0.5  # of the pull requests opened
MOST_GROWTH = 1.1
REMARK = "Mend this, please."


def write_issues(project, chance, faults, tasks, **more):
    for number in range(1, tasks + 1):
        file = f"shared-{chance.randrange(4)}.txt" if chance.random() < 0.15 else f"file-{number}.txt"
        work = f"sleep {chance.uniform(0, 2):.1f}; rm -f red-{number} broken; grep -qsx {number} {file} || "
        work += f"echo {number} >> {file}; if grep -q '{REMARK}' $stage/prompts/$me.$n; "
        work += f'then echo $n >> mended-{number}.txt; result \'{{"reply": "Done."}}\'; fi'
        slips = {"crash": "exit 1", "hang": "await never", "red CI": f"touch red-{number}", "check": "touch broken"}
        slip = chance.choice(list(slips)) if chance.random() < 0.25 else None
        faults[slip] += 1
        body = f"Depends on #{chance.randrange(1, number)}" if number > 1 and chance.random() < 0.15 else ""
        project.issue(number, body, does=[f"{work}; {slips[slip]}", work] if slip else work, **more)
    del faults[None]


def kills(project, chance):
    def kill(wanted):
        with suppress(psutil.Error, IndexError):
            chance.choice([process for process in project.processes() if wanted(process)]).kill()

    return {
        "agent killed": lambda: kill(lambda process: str(project.stage / "agent.sh") in process.cmdline()),
        "tmux killed": lambda: kill(lambda process: process.name().startswith("tmux: server")),
    }


def disturb(project, github, running, chance):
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
        **kills(project, chance),
    }
    if closed(github) < KILLS_END_AT * len(project.issues):
        faults["orchestrator killed"] = running.process.kill
    name = chance.choice(list(faults))
    faults[name]()
    return name


def closed(github):
    return sum(issue.state == "closed" for issue in github.issues.values())


def is_broken(name):
    return name.startswith(("red-", "broken"))


def person_commits(github, chance):
    github.push("trunk", {"people.txt": f"{chance.random()}\n"})


class Reviewers:
    def __init__(self, project, chance):
        self.project, self.github, self.chance = project, project.github, chance
        self.deeds, self.stacked, self.sent_back, self.approved = Counter(), set(), set(), {}

    def act(self):
        """On a few of the pull requests that are ready, wherever they are in their stacks."""
        github, tasks = self.github, self.project.status().tasks.values()
        self.stacked |= {task["key"] for task in tasks if task["stacked_on"]}
        is_night = len(github.pulls) < NIGHT_ENDS_AT * len(tasks)
        if is_night and any(task["phase"] in ("running", "checking") for task in tasks):
            return
        ready = [github.pulls[task["pr"]] for task in tasks if task["phase"] == "ready" and task["pr"]]
        waiting = [pull for pull in ready if pull.state == "open" and self.approved.get(pull.number) != pull.head]
        for pull in self.chance.sample(waiting, min(len(waiting), 3)):
            with github.lock:
                self.deeds[self._act_on(pull)] += 1

    def _act_on(self, pull):
        github, draw = self.github, self.chance.random()
        if pull.state != "open":
            return "too late"
        if draw < 0.15 and pull.number not in self.sent_back:
            self.sent_back.add(pull.number)
            github.review(pull.number, "CHANGES_REQUESTED", REMARK)
            return "changes asked for"
        if draw > 0.7:
            with suppress(Rejected):  # it conflicts, or cannot be rebased
                github.merge(pull.number, self.chance.choice(["squash", "merge", "rebase"]))
                return "merged into the target" if pull.base == "trunk" else "merged into a parent"
        self.approved[pull.number] = pull.head
        github.review(pull.number)
        return "approved"


def soak(project, tasks, chance, faults, reviewers):
    github = project.github
    github.add_issue(EPIC, "The epic")
    github.ci = lambda commit: [Job("test", "failure" if any(map(is_broken, commit.files)) else "success")]
    github.protect(reviews=1)
    write_issues(project, chance, faults, tasks, parent=EPIC)
    project.configure(stack=True, watch=True)
    running = project.start("--max", str(PANES), "--merge", "auto", "--check", "test ! -e broken", "--stall", "10s")
    until(lambda: github.comments(EPIC) or running.process.poll() is not None)
    memory, next_fault, next_review = [], 0, 0
    while True:
        while running.process.poll() is None:
            with suppress(psutil.Error):
                memory.append(psutil.Process(running.process.pid).memory_info().rss / 1e6)
            if time.monotonic() > next_fault and closed(github) < tasks:
                faults[disturb(project, github, running, chance)] += 1
                next_fault = time.monotonic() + chance.uniform(2, 10)
            if time.monotonic() > next_review:
                reviewers.act()
                next_review = time.monotonic() + 3
            time.sleep(0.2)
        result, running = resume_unless_over(project, running, faults)
        if running is None:
            return result, [sample for sample in memory if sample]
        memory = []


def resume_unless_over(project, running, faults):
    """Gives the result of the command that has ended, and the one that goes on from it, if any."""
    result = running.wait()
    # Two faults can hit one task, which has one retry. It must then say so, and land when asked to try again.
    failed = [key for key, phase in result.phases.items() if phase == "failed"] if result.status >= 0 else []
    if result.status >= 0 and not failed:
        return result, None
    faults["tasks retried by hand"] += len(failed)
    return result, project.spawn("resume", "--json", *(word for key in failed for word in ("--retry", key)))


def tally(project, result, reviewers, tasks, *, merged, closed, epic):
    """What is wrong at the end, on either forge. `merged` and `closed` count pull requests and issues."""
    forge = project.forge
    files, pulls = forge.git("ls-tree", "--name-only", "trunk").split(), len(forge.pulls)
    lines = Counter(line for name in files if name.startswith(("file", "shared")) for line in project.landed(name))
    with suppress(AssertionError):
        until(lambda: not project.processes(), seconds=10)
    return {
        "not landed": sum(phase != "landed" for phase in result.phases.values()),
        "changes lost or doubled": sum(lines[str(number)] != 1 for number in range(1, tasks + 1)),
        "broken changes landed": sum(map(is_broken, files)),
        "issues left open": tasks - closed,
        # One that a person merged into a branch that never reached the target needs another.
        "extra pull requests": max(pulls - tasks - reviewers.deeds["merged into a parent"], 0),
        "pull requests closed or left open": pulls - merged,
        "extra comments": len(forge.comments(epic)) - 1,
        "stray branches on the forge": len(forge.git("for-each-ref", "refs/heads").splitlines()) - 1,
        "stray processes": len(project.processes()),
        "stray worktrees": project.worktrees(),
    }


def report(seed, seconds, result, faults, reviewers, wrong):
    print(f"seed {seed}, {len(result.tasks)} issues, {seconds:.0f} s; faults: {dict(faults)}")
    print(f"{len(reviewers.stacked)} stacked; people: {dict(reviewers.deeds)}")
    print(", ".join(f"{count} {what}" for what, count in wrong.items()))
    for key, task in result.tasks.items():
        if task["phase"] != "landed":
            print(f"#{key} {task['phase']}: {task['reason']}")


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("seed", nargs="?", default="1")
    parser.add_argument("issues", nargs="?", type=int, default=TASKS)
    given = parser.parse_args()
    return given.seed, given.issues


def main():
    seed, tasks = arguments(__doc__)
    faults, chance, began = Counter(), random.Random(seed), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()), Project(Path(folder)) as project:
        github = project.on_github()
        reviewers = Reviewers(project, chance)
        result, memory = soak(project, tasks, chance, faults, reviewers)
        wrong = tally(project, result, reviewers, tasks, merged=len(github.merges), closed=closed(github), epic=EPIC)
        wrong["merged by us unreviewed or not into the target"] = sum(
            pull.base != "trunk" or github.review_decision(pull) != "APPROVED"
            for pull in github.merges
            if pull.merged_by == github.login
        )
    report(seed, time.monotonic() - began, result, faults, reviewers, wrong)
    third = len(memory) // 3
    middle, late = median(memory[third : 2 * third] or [0]), median(memory[2 * third :] or [0])
    print(f"the last orchestrator's memory: {middle:.0f} MB in the middle third of its life, {late:.0f} MB in the last")
    has_grown = tasks >= TASKS and late > middle * MOST_GROWTH  # a shorter run is still loading its modules
    sys.exit(any(wrong.values()) or has_grown)


if __name__ == "__main__":
    main()
