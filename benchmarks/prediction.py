"""Fits the weights of prediction, and measures them on projects that were left out of the fit.

    python benchmarks/prediction.py CLONE=CORPUS.jsonl ...   a project's issues, in time order
    python benchmarks/prediction.py CLONE ...                its latest tested changes, each message read as an issue

A corpus has a JSON object a line, with `title`, `body`, `base_commit` and `changed_files`. Issues are taken twelve at a
time, against the repository as it stood before the first. The real reader and scheduler run them on four panes, and
each task changes the files that its real fix changed. The overhead is (waves / fewest possible) x (agent runs / tasks).

Run `scripts/setup --benchmarks` first, for scikit-learn.
"""

import argparse
import json
import pickle
import re
import tempfile
from collections import Counter
from itertools import combinations, count
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from parallel_issues.lifecycle.ci_files import is_ci_file
from parallel_issues.planning import scheduler
from parallel_issues.planning.inferred import without_inferred_cycles
from parallel_issues.planning.prediction.likelihood import WEIGHTS, TaskText, predict, signals_by_file
from parallel_issues.planning.prediction.repository import Index, IndexedRepository, PastChange, is_tested
from parallel_issues.planning.prediction.terms import Corpus, terms
from parallel_issues.planning.risk import Risks
from parallel_issues.reading.issues.reader import Reader
from parallel_issues.sources.issues.export import collect_export
from parallel_issues.structs import replace
from parallel_issues.system import prediction_index
from parallel_issues.system.git import Git

BATCH, PANES = 12, 4
FIRST_KEY = 90_001  # no "#N" in a text refers to these
MOST_TASKS = 96  # that a project counts for in the fit, and that are taken from its commits
# These folders hold the issues themselves.
TRACKERS = {".issues", "thoughts", ".ll", "backlog", ".backlog", ".beads", ".bones", ".crit", ".seal", ".manifold"}
CHORE = re.compile(r"bump|release|revert|dependabot|pre-commit", re.IGNORECASE)
NOT_TEXT = re.compile(r"Merge (pull|branch)|\S+-by:|-----|\s*$")


class Case(NamedTuple):
    tasks: tuple
    index: Index
    changed: dict  # the real files, by key


def issues_from_commits(git):
    output = git.line(
        "log", "-900", "--first-parent", "--diff-merges=first-parent", "--name-only", "--no-renames",
        "--format=%x01%P%x02%B%x02",
    )  # fmt: skip
    issues = []
    for record in output.split("\1")[1:]:
        parents, message, names = record.split("\2")
        files = names.strip().splitlines()
        lines = [line for line in message.splitlines() if not NOT_TEXT.match(line)]
        if parents and lines and is_tested(files) and len(files) <= 20 and not CHORE.search(message[:120]):
            body = "\n".join(lines[1:])[:3000]
            issues.append({"title": lines[0], "body": body, "base_commit": parents.split()[0], "changed_files": files})
    return issues[:MOST_TASKS][::-1]


def read_case(git, issues):
    base = issues[0]["base_commit"]
    entries = git.run("ls-tree", "-z", base).stdout.split(b"\0")[:-1]
    kept = b"".join(entry + b"\0" for entry in entries if entry.partition(b"\t")[2].decode() not in TRACKERS)
    tree = git.run("mktree", "-z", "--missing", stdin=kept).text.strip()
    commit = git.line(
        "-c", "user.name=T", "-c", "user.email=t@example.invalid", "commit-tree", "-p", base, "-m", ".", tree
    )
    numbered = list(enumerate(issues, FIRST_KEY))
    export = json.dumps([{"number": key, "title": each["title"], "body": each["body"]} for key, each in numbered])
    tasks = collect_export(export, Reader(git.files(commit))).tasks
    found = prediction_index.load(git, commit)
    # Only the tasks' own words are ever looked up, and whole indexes would fill the memory.
    words = {term for task in tasks for term in terms(f"{task.title}\n{task.body}")}
    postings = {term: entries for term, entries in found.contents.postings.items() if term in words}
    found = replace(found, contents=Corpus(found.contents.size, postings))
    return Case(tasks, found, {str(key): tuple(sorted(each["changed_files"])) for key, each in numbered})


def read_project(clone, corpus):
    """It borrows the clone's objects, so that nothing is written there."""
    source = Git(clone)
    issues = [json.loads(line) for line in corpus.open(encoding="utf-8")] if corpus else issues_from_commits(source)
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder))
        git.run("init", "-q")
        objects = source.line("rev-parse", "--path-format=absolute", "--git-path", "objects")
        Path(folder, ".git/objects/info/alternates").write_text(objects)
        return [read_case(git, issues[start : start + BATCH]) for start in range(0, len(issues) - BATCH + 1, BATCH)]


def cached_project(argument, cache):
    clone, _, corpus = argument.partition("=")
    file = cache and cache / re.sub(r"\W+", "-", argument)
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    cases = read_project(Path(clone).absolute(), Path(corpus) if corpus else None)
    if file:
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(cases))
    return cases


def with_repositories(cases, learns):
    earlier = []
    for case in cases:
        yield case, IndexedRepository(case.index, earlier, BATCH)
        if learns:
            earlier = [
                PastChange(f"{task.title}\n{task.body}", case.changed[task.key]) for task in case.tasks
            ] + earlier


def examples(cases, weights):
    """The signals of each task and candidate file, whether the task changed it, and how much the example counts."""
    rows, labels = [], []
    for case, repository in with_repositories(cases, learns=False):
        for task in case.tasks:
            for path, signals in signals_by_file(task, TaskText.of(task), repository, weights).items():
                rows.append([signals[name] for name in weights])
                labels.append(path in case.changed[task.key])
    return np.array(rows), np.array(labels), np.full(len(rows), min(1, MOST_TASKS / BATCH / len(cases)))


def fit(projects, names):
    rows, labels, counts = map(np.concatenate, zip(*projects, strict=True))
    model = LogisticRegression(C=0.5, solver="newton-cholesky", fit_intercept=False).fit(rows, labels, counts)
    return dict(zip(names, model.coef_[0].round(2).tolist(), strict=True))


def fewest_waves(changes):
    changes = sorted(changes, key=lambda files: -sum(bool(files & other) for other in changes))

    def fits(left, waves, most):
        if not left:
            return True
        for number, wave in enumerate([*waves, []][:most]):
            has_room = len(wave) < PANES and not any(left[0] & other for other in wave)
            if has_room and fits(left[1:], [*waves[:number], [*wave, left[0]], *waves[number + 1 :]], most):
                return True
        return False

    return next(most for most in count() if fits(changes, [], most))


def replay(tasks, changed, guards):
    """As the engine does it: of two that collide the later runs again, with its real files as its claims.

    With `guards`, a task that changes a CI file unasked is held, and given leave once the rest have landed.
    """
    queued, seen, planned = {task.key: task for task in tasks}, [], scheduler.waves(tasks, PANES)
    total = Counter(tasks=len(tasks), fewest=fewest_waves([set(changed[key]) for key in queued]))
    landed, held = [], {}  # the files in order of landing; by key, how many had landed when its wave began
    while queued:
        wave, *planned = scheduler.reschedule(list(queued.values()), planned, seen, PANES, total["waves"] + 1)
        total.update(waves=1, runs=len(wave))
        start = len(landed)
        for key in wave:
            task, files = queued.pop(key), changed[key]
            seen.append((task, files))
            if guards and any(is_ci_file(path) and path not in task.requested_files for path in files):
                held[key] = start
            elif set(files).isdisjoint(landed[start:]):
                landed += files
            else:
                certain = dict.fromkeys(files, 1.0)
                queued[key] = replace(task, files=files, predicted_files=(), patterns=(), likelihoods=certain)
    for key, start in held.items():
        if not set(changed[key]).isdisjoint(landed[start:]):
            total.update(waves=1, runs=1)
        landed += changed[key]
    return total


def score(cases, weights, learns, guards):
    total = Counter()
    for case, repository in with_repositories(cases, learns):
        tasks = predict(without_inferred_cycles(case.tasks)[0], repository, weights)
        total.update(replay(tasks, case.changed, guards))
        risks, changes = Risks(tasks), [set(case.changed[task.key]) for task in tasks]
        for one, other in combinations(range(len(tasks)), 2):
            chance = min(max(risks.between(one, other), 0.01), 0.99)
            collide = changes[one] & changes[other]
            total.update(pairs=1, loss=-log(chance if collide else 1 - chance))
    return total


def row(name, total):
    overhead = total["waves"] / total["fewest"] * total["runs"] / total["tasks"]
    counts = "{tasks:6} {runs:6} {waves:6} {fewest:6}".format_map(total)
    return f"{counts} {overhead:9.3f} {total['loss'] / total['pairs']:10.3f}  {name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", metavar="CLONE[=CORPUS]")
    parser.add_argument(
        "--cache", type=Path, help="a folder for what was read; empty it when reading or the index changes"
    )
    parser.add_argument("--without", action="append", default=[], choices=list(WEIGHTS), help="a signal to leave out")
    parser.add_argument("--learn", action="store_true", help="count each batch as a finished run for those after it")
    parser.add_argument("--guard", action="store_true", help="hold the tasks that change CI files, as the guard does")
    options = parser.parse_args()
    projects = {argument: cached_project(argument, options.cache) for argument in options.projects}
    if short := [name for name, cases in projects.items() if not cases]:
        parser.error(f"{short[0]} has fewer than {BATCH} issues. Leave it out.")
    if len(projects) < 2:
        parser.error("Give two projects or more, so that one can be left out.")

    weights = {name: weight for name, weight in WEIGHTS.items() if name not in options.without}
    data = {name: examples(cases, weights) for name, cases in projects.items()}
    print(" tasks   runs  waves fewest  overhead  pair loss  left out")
    total = Counter()
    for name, cases in projects.items():
        others = fit([rows for other, rows in data.items() if other != name], weights)
        found = score(cases, others, options.learn, options.guard)
        total.update(found)
        print(row(name, found), flush=True)
    print(row("all", total))
    print("Fitted on all:", json.dumps(fit(data.values(), weights)))


if __name__ == "__main__":
    main()
