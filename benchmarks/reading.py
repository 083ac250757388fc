"""How long reading takes: ordinary issues on a large tree, and hostile bodies at two sizes.

    python benchmarks/reading.py

Exits 1 if a hostile body of four times the size costs over eight times as much. Times are CPU times.
"""

import random
import sys
import time
from collections.abc import Callable

from parallel_issues.reading.issues.reader import Reader

LONGEST_BODY = 65536
TREE = [f"pkg{a}/part{b}/module{a}_{b}_{c}.py" for a in range(50) for b in range(50) for c in range(19)]
TREE += [f"pkg{a}/part{b}/__init__.py" for a in range(50) for b in range(50)]

REPEATED = [
    *(
        "[",
        "[a](",
        "![",
        "`",
        "` ",
        "``a`",
        "*",
        "*a ",
        "_",
        "~~a",
        "<",
        "<a ",
        "<del>",
        "(",
        "(a) ",
        "{",
        "{a,b}",
        "\\",
    ),
    *("<!--", "a <!-- ", "a <? ", "<!-- a -->", "[a]: b\n", "[a\n", '[a]: b "\n', ">", "> ", "- ", "1. ", "a\n", "\n"),
    *("- a\n", "# a\n", "a:\n", "|", "|a\n|-\n", "a", "a.", "a/", "a-", " ", "1", "#", "#1 ", "#1-#99 ", "#1 (a), "),
    *(
        "depends on ",
        "depends on #1 ",
        "depends on A-1 ",
        "#1 blocks #2 ",
        "after #1, ",
        "依存",
        "**a:** ",
        "https://a/",
    ),
    *('<a "', "<a b ", "<a b='", "![a](", '](a "', "](a(", "\u200d", "<div>\n<a '\""),
    *("#1 → ", "Phase 1: #1\n", "first #1, then ", "├── #1\n", "> #1\n\na\n\n"),
    *("edit a/b.py ", "a.py, ", "a.py\n", "__init__.py ", "├── a/\n", "do not touch ", "pkg1/ ", "a. ", "edit a.py. "),
]
HOSTILE: dict[str, Callable[[int], str]] = {repr(unit): lambda size, unit=unit: unit * size for unit in REPEATED}
HOSTILE |= {
    "globs": lambda size: "Files: " + ", ".join(f"**/*{n}*.py" for n in range(size)),
    "stars": lambda size: "Files:\n" + "".join(f"- pkg1/**/*o*u*_*_*{n}\n" for n in range(size)),
    "braces": lambda size: "Files:\n" + "".join(f"- {n}/{'{a,b}' * 6}.py\n" for n in range(size)),
    "bans": lambda size: "".join(f"Edit a/{n}.py. Do not touch **/{n}*.py.\n" for n in range(size)),
    "ranges": lambda size: " ".join(f"#{n}00-#{n}99 blocks #{n}100-#{n}199." for n in range(1, size)),
    "titles": lambda size: "Depends on: " + "a b, " * size,
    "staircase": lambda size: "".join("  " * (n % 200) + "- a/\n" for n in range(size // 50)),
    "backticks": lambda size: "a <!-- --> " + " ".join("`" * n for n in range(1, 400)),
    "lazy quote": lambda size: "> " * 8 + "a\n" * size,
    "wide table": lambda size: "|a" * (size // 8) + "\n" + "|-" * (size // 8) + "\n" + "|#1\n" * size,
    "fenced": lambda size: "## Files\n```\n" + "a/b.py " * size,
    "criteria": lambda size: "## Done when\nGiven a\n" + "And b\n" * size,
}


def issue(chance: random.Random) -> str:
    first, second, third = chance.sample(TREE, 3)
    prose = "When a reader opens the page twice, the totals drift, because the cache keeps a stale row. " * 6
    return (
        f"## Summary\n{prose}\n\n## Dependencies\n- Blocked by #{chance.randint(1, 999)}\n- Parent: #1\n\n"
        f"## Files\n- `{first}`\n- `{second.rpartition('/')[0]}/*.py`\n\nFollow {third.rpartition('/')[2]}.\n\n"
        "## Acceptance criteria\n- [ ] Totals agree\n- [ ] A test covers it\n"
    )


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main() -> int:
    print(f"Indexing {len(TREE):,} files: {seconds(Reader, TREE):.2f} s")
    reader, chance = Reader(TREE, "town/library"), random.Random(1)
    bodies = [issue(chance) for _ in range(1000)]
    print(f"1,000 ordinary issues: {sum(seconds(reader.read, 'Fix the totals', body) for body in bodies):.2f} s")
    rows = []
    for name, make in HOSTILE.items():
        small, large = (seconds(reader.read, "", make(size)[:size]) for size in (LONGEST_BODY // 4, LONGEST_BODY))
        rows.append((large, large / max(small, 0.01), name))  # below 10 ms a ratio is noise
    print(f"The slowest of {len(rows)} hostile bodies of {LONGEST_BODY:,} characters (4.0 is linear):")
    for large, ratio, name in [row for rank, row in enumerate(sorted(rows, reverse=True)) if rank < 10 or row[1] > 8]:
        print(f"  {name:20} {large:5.2f} s  {ratio:4.1f} times a quarter of it")
    return int(any(ratio > 8 for _, ratio, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
