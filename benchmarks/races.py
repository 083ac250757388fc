"""Many runs of instant agents, in which jobs and landings meet far more often than they do in real use.

    python -m benchmarks.races [ROUNDS]

Nothing is made to fail, so any task that does not land once, at its first attempt, shows a race. Exits 1 if one does.
"""

import sys

from benchmarks.overhead import fresh

TASKS = 12
WAYS = {
    "waves": ("--panes", "6"),
    "rolling": ("--max", "6"),
    "with a check": ("--max", "6", "--check", "git status"),
    "into the checkout": ("--max", "6", "--into", "trunk", "--merge", "auto"),
    "pull requests": ("--max", "6", "--merge", "auto", "--check", "true"),
}


def trouble(way):
    """What the run printed, unless it went smoothly."""
    with fresh() as project:
        if way == "pull requests":
            project.on_github()
        for number in range(1, TASKS + 1):
            commit = "; git add -A; git commit -qm Mine" if number % 2 else ""
            project.issue(number, f"Create `file-{number}.txt`.", does=f"echo > file-{number}.txt{commit}")
        result = project.run(*WAYS[way])
        once = result.status == 0 and {(t["phase"], t["attempts"]) for t in result.tasks.values()} == {("landed", 1)}
        return None if once and len(project.log()) == TASKS and not project.worktrees() else result.err


def main():
    rounds = int(sys.argv[1]) if sys.argv[1:] else 40
    failures = 0
    for _ in range(rounds):
        for way in WAYS:
            if printed := trouble(way):
                failures += 1
                print(f"== {way} ==\n{printed}", flush=True)
    print(f"{failures} of {rounds * len(WAYS)} runs of {TASKS} tasks had trouble.")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
