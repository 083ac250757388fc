"""How long prediction and planning take, on generated repositories.

    python benchmarks/planning.py

Each case runs the whole command, `--dry-run`, with a cold index and then a warm one. Exits 1 if a limit is passed.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("parallel-issues")
# Issues, files, and the limits in seconds when cold and warm.
CASES = [(12, 5_000, 5, 1.5), (100, 5_000, 30, 30), (1_000, 50_000, 30, 30)]
MOST_MEGABYTES = 500
MOST_GROWTH = 12  # in CPU time, between the last two cases, which are ten times apart
COMMITS = 1_000

chance = random.Random(1)
WORDS = ["".join(chance.choices("abcdefghiklmnoprstuvw", k=chance.randint(3, 9))) for _ in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count: int) -> list[str]:
    return chance.choices(WORDS, cum_weights=ZIPF, k=count)


def source(lines: list[str], own: str) -> str:
    """About 5 KB of code, in which words repeat as they do in a real file."""
    return "".join(f"def {own}_{word}():\n" + "".join(chance.choices(lines, k=15)) for word in words(6))


def make_repository(folder: Path, size: int) -> list[str]:
    paths = [f"src/{WORDS[n % 40]}/{WORDS[n % 997]}/{words(1)[0]}_{WORDS[n % len(WORDS)]}{n}.py" for n in range(size)]
    lines = ["    {}_{} = {}({}, {}.{})  # {} {}\n".format(*words(8)) for _ in range(size * 4)]

    def change(message: str, files: dict[str, str]) -> bytes:
        edits = "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
        header = "commit refs/heads/main\ncommitter T <t@example.invalid> 0 +0000\n"
        return f"{header}data {len(message)}\n{message}\n{edits}".encode()

    subprocess.run(["git", "init", "-qb", "main", folder], check=True)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as importer:
        assert importer.stdin
        importer.stdin.write(change("Start", {}))
        for path in paths:
            text = source(chance.sample(lines, 30), Path(path).stem)
            importer.stdin.write(f"M 644 inline {path}\ndata {len(text)}\n{text}\n".encode())
        for number in range(COMMITS):
            files = {path: source(chance.sample(lines, 30), Path(path).stem) for path in chance.sample(paths[::7], 3)}
            log = {"CHANGELOG.md": f"{number}\n"} if number % 4 == 0 else {}
            importer.stdin.write(change(" ".join(words(25)), files | log))
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=folder, check=True)
    return paths


def make_issues(count: int, paths: list[str]) -> str:
    """One in four names files, one in ten waits for another, and the rest only describe what they want."""
    issues = []
    for number in range(1, count + 1):
        body = " ".join(words(250)) + f"\n\nThe trouble is in {Path(chance.choice(paths)).stem}_{words(1)[0]}().\n"
        if number % 4 == 0:
            body += "\n## Files\n" + "".join(f"- `{path}`\n" for path in chance.sample(paths[::7], 3))
        if number % 10 == 0:
            body += f"\nDepends on #{chance.choice([n for n in range(1, count + 1) if n % 10])}.\n"
        issues.append({"number": number, "title": " ".join(words(7)), "body": body, "state": "OPEN"})
    return json.dumps(issues)


def dry_run(folder: Path, issues: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the megabytes of the largest process."""
    start = time.perf_counter()
    command = [str(PROGRAM), "--issues", str(issues), "--dry-run", "--json"]
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            output.seek(0)
            sys.exit(output.read().decode())
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> int:
    passed = True
    spent: dict[str, list[float]] = {"cold": [], "warm": []}
    print("issues   files  index  seconds    CPU    MB")
    for count, size, *limits in CASES:
        with tempfile.TemporaryDirectory() as root:
            folder, issues = Path(root, "repo"), Path(root, "issues.json")
            issues.write_text(make_issues(count, make_repository(folder, size)))
            for state, limit in zip(("cold", "warm"), limits, strict=True):
                seconds, cpu, megabytes = dry_run(folder, issues)
                spent[state].append(cpu)
                within = seconds < limit and megabytes < MOST_MEGABYTES
                passed &= within
                note = "" if within else "  over the limit"
                print(f"{count:6} {size:7}  {state:5} {seconds:8.2f} {cpu:6.2f} {megabytes:5.0f}{note}", flush=True)
    for state, (*_, tenth, whole) in spent.items():
        passed &= whole / tenth < MOST_GROWTH
        print(f"Ten times the size takes {whole / tenth:.1f} times the CPU, {state} (limit {MOST_GROWTH}).")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
