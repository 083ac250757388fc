"""How often the guard stops changes that people really made.

    python benchmarks/guard.py CLONE=CORPUS.jsonl ...   each issue's fix: the commit after its `base_commit`
    python benchmarks/guard.py CLONE ... [--last 300]   the latest changes on the default branch, with no issue

A corpus has a JSON object a line, with `title`, `body`, `base_commit` and `changed_files`.
"""

import argparse
import json
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from parallel_issues.config.settings import Gate, Settings
from parallel_issues.engine.guard import objections
from parallel_issues.model.stages import Work
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.render.objections import diff_lines, what_it_does
from parallel_issues.system.checkout import UserCheckout
from parallel_issues.system.diffs import GitDiffs
from parallel_issues.system.secrets import Secrets

# The check that a project's user would set, by the first of these files that the project has.
CHECKS = {
    "Cargo.toml": "cargo test",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    "Rakefile": "bundle exec rake",
    "Makefile": "make test",
    "pyproject.toml": "python -m pytest",
    "package.json": "npm test",
}


def fixes(git, corpus):
    """Of the commits that follow the base, the one whose files are nearest to those on record."""
    children = defaultdict(list)
    for commit, *parents in map(str.split, git.line("rev-list", "--all", "--parents").splitlines()):
        children[parents[0] if parents else None].append(commit)
    for line in corpus.read_text().splitlines():
        issue = json.loads(line)
        base, recorded = issue["base_commit"], set(issue["changed_files"])
        files = {commit: set(git.changed_files(base, commit)) for commit in children[base]}
        head = max(files, key=lambda commit: len(files[commit] & recorded) / len(files[commit] | recorded), default="")
        if not (head and files[head] & recorded):
            yield None
            continue
        requested = Reader(git.files(base)).read(issue["title"], issue["body"], number=issue["number"]).requested_files
        yield base, head, requested


def latest(git, count):
    """A bot's bump of a version is not the kind of change that a task asks for."""
    for line in git.line("log", "--first-parent", f"-{count * 3}", "--format=%H %P%x09%an%x09%s").splitlines():
        commits, _, about = line.partition("\t")
        head, *parents = commits.split()
        if parents and count and not any(bot in about for bot in ("[bot]", "dependabot", "renovate")):
            count -= 1
            yield parents[0], head, ()


def measure(git, changes, show):
    diffs = GitDiffs(git, partial(Secrets, git.root, ()))
    check = next((command for name, command in CHECKS.items() if git.files("HEAD", name)), "")
    stopped, rules = 0, Counter()
    for base, head, requested in changes:
        found = objections(git, diffs, Work(base, head, "", ()), Settings(check=(Gate("check", check),)), requested, ())
        stopped += bool(found)
        rules.update({objection.rule.value for objection in found})
        if found and show:
            print(git.line("log", "-1", "--format=%h %s", head), f"\n  It {what_it_does(found)}")
            print(*(f"    {line}\n" for line in diff_lines(found)[:show]), sep="", end="")
    return f"{stopped} of {len(changes)} stopped ({stopped / len(changes):.1%}) with `{check}`: {dict(rules)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", metavar="CLONE[=CORPUS]")
    parser.add_argument("--last", type=int, default=300)
    parser.add_argument("--show", type=int, default=0, metavar="LINES", help="print each stop, with so many lines")
    options = parser.parse_args()
    for project in options.projects:
        clone, _, corpus = project.partition("=")
        git = UserCheckout(Path(clone).resolve())
        changes = list(fixes(git, Path(corpus)) if corpus else latest(git, options.last))
        found = list(filter(None, changes))
        missing = f"; the clone lacks {len(changes) - len(found)} fixes" if len(found) < len(changes) else ""
        print(f"{project}: {measure(git, found, options.show) if found else 'nothing to measure'}{missing}")


if __name__ == "__main__":
    main()
