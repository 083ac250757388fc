"""The chance that a task changes a file: a logistic model over signals from the task's text and the repository."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from math import exp, log, log1p, sqrt

from parallel_issues.model.task import Task
from parallel_issues.paths import Claims
from parallel_issues.planning.owners import is_prose, ownable
from parallel_issues.planning.prediction.keywords import keywords
from parallel_issues.planning.prediction.repository import Index, IndexedRepository
from parallel_issues.planning.prediction.terms import Corpus, is_symbol, relative, terms
from parallel_issues.structs import Struct, replace

Signals = dict[str, float]  # about one task and one file, by their names in WEIGHTS
Weights = Mapping[str, float]
# From benchmarks/prediction.py. The projects and the method are in references/wave-analysis-guide.md.
WEIGHTS: Weights = {
    "base": -4.22,
    "log": 4.23,  # a changelog's share of the changes that come with a test
    "similar": 0.8,  # its share of changes with similar words
    "content": 2.13,  # BM25 of the task's text in the file
    "path": 0.99,  # BM25 in its path
    "name": 0.85,  # how much of its name the text holds
    "symbol": 2.21,  # its share of the rare symbols in the text
    "named": 1.5,
    "requested": 1.28,  # the text plainly asks to change it
    "names_others": -0.5,  # the task names files, but not this one
    "prose": -1.06,
    "new": 2.73,
    "length": -0.38,  # of the text, since a long one matches more by chance
    "companion": 2.21,  # it tends to change with a likely file, or is its test
    "unnamed_companion": -0.77,  # the same, where the task names its files and leaves this one out
}
_TITLE_WEIGHT = 3
_MOST_TEXT = 20_000
_MOST_SCORED = 200
_MOST_PROPOSED = 30  # files that any one signal puts forward
_MOST_FILES_OF_A_SYMBOL = 10  # a symbol in more files than this points at none
_MOST_LEADING = 6  # the likeliest files, whose companions become candidates too
_MOST_KEPT = 30
_LEAST_CHANCE = 0.01
_MOST_CHANCE = 0.99  # 1 is kept for files from a real diff
_NEAR_CERTAIN = 0.9
_MOST_PREDICTED = 3


class TaskText(Struct, frozen=True):
    """A task's title and body, ready for searching."""

    query: Mapping[bytes, float]  # a weight for each term
    length: int  # the body's distinct terms

    @classmethod
    def of(cls, task: Task) -> "TaskText":
        body = terms(task.body[:_MOST_TEXT])
        query = {term: 1 + log(count) for term, count in body.items()}
        for term in terms(task.title):
            query[term] = query.get(term, 0) + _TITLE_WEIGHT
        return cls(query, len(body))


def predict(tasks: Sequence[Task], repository: IndexedRepository, weights: Weights = WEIGHTS) -> tuple[Task, ...]:
    """The tasks, with likelihoods, predicted files and keywords for those that change code."""
    texts = [TaskText.of(task) for task in tasks if task.builds]
    found = zip(texts, keywords([text.query for text in texts], repository.index.past.messages), strict=True)
    predicted = []
    for task in tasks:
        if task.builds:
            text, shared = next(found)
            task = _with_likelihoods(replace(task, keywords=shared), text, repository, weights)
        predicted.append(task)
    return tuple(predicted)


def _with_likelihoods(task: Task, text: TaskText, repository: IndexedRepository, weights: Weights) -> Task:
    kept_out = Claims.of(task.keep_out)
    # No task says that it will edit the changelog, so history alone sets the least chance of that.
    found = {
        path: max(_chance(signals, weights), signals["log"])
        for path, signals in signals_by_file(task, text, repository, weights).items()
    }
    found = {path: chance for path, chance in found.items() if chance >= _LEAST_CHANCE and not kept_out.covers(path)}
    kept = nlargest(_MOST_KEPT, found, key=found.__getitem__)
    certain = [path for path in kept if found[path] >= _NEAR_CERTAIN and not task.claims.covers(path)]
    return replace(
        task,
        predicted_files=(*task.predicted_files, *certain[:_MOST_PREDICTED]),
        likelihoods={path: round(min(found[path], _MOST_CHANCE), 3) for path in kept},
    )


def signals_by_file(
    task: Task, text: TaskText, repository: IndexedRepository, weights: Weights
) -> Mapping[str, Signals]:
    """For each candidate file. Companions are judged from a first estimate that does without them."""
    index, query = repository.index, text.query
    named, requested = frozenset(task.files), frozenset(task.requested_files)
    similar = repository.similar(query)
    by_content = _search(repository, index.contents, query)
    by_path = _search(repository, index.path_terms, query)
    by_symbol = _symbol_shares(index, query)

    def signals_of(path: str) -> Signals:
        return {
            "base": 1,
            "log": repository.tested_share(path) if ownable(path) else 0,
            "similar": log1p(50 * similar.get(path, 0)),
            "content": by_content.get(path, 0),
            "path": by_path.get(path, 0),
            "name": repository.name_share(path, query),
            "symbol": sqrt(by_symbol.get(path, 0)),
            "named": path in named,
            "requested": path in requested,
            "names_others": bool(named) and path not in named,
            "prose": is_prose(path) and path not in named,
            "new": path not in repository.tree,
            "length": log1p(max(text.length, 20)),
            "companion": 0,
            "unnamed_companion": 0,
        }

    candidates = {*task.files[:_MOST_SCORED], *task.mentioned[:_MOST_SCORED]}
    for scores in repository.busiest, similar, by_content, by_path, by_symbol:
        candidates.update(nlargest(_MOST_PROPOSED, scores, key=scores.__getitem__))
    signals = {path: signals_of(path) for path in sorted(candidates)}
    chances = {path: _chance(found, weights) for path, found in signals.items()}
    for likely in nlargest(_MOST_LEADING, chances, key=chances.__getitem__):
        for path, share in repository.companions(likely).items():
            found = signals[path] = signals.get(path) or signals_of(path)
            found["companion"] = max(found["companion"], sqrt(share * chances[likely]))
            found["unnamed_companion"] = found["companion"] * found["names_others"]
    return signals


def _chance(signals: Signals, weights: Weights) -> float:
    return 1 / (1 + exp(-sum(weight * signals[name] for name, weight in weights.items())))


def _search(repository: IndexedRepository, corpus: Corpus, query: Mapping[bytes, float]) -> dict[str, float]:
    found = relative(corpus.search(query, repository.budget), _MOST_SCORED)
    return {repository.index.paths[number]: score for number, score in found.items()}


def _symbol_shares(index: Index, query: Mapping[bytes, float]) -> dict[str, float]:
    """Each file's share of the query's rare symbols, by how often it holds them."""
    weights: dict[str, float] = defaultdict(float)
    for term, weight in query.items():
        if is_symbol(term) and index.contents.frequency(term) <= _MOST_FILES_OF_A_SYMBOL:
            holders = {number: held**3 for number, held in index.contents.holders(term).items()}
            for number, held in holders.items():
                weights[index.paths[number]] += min(weight, _TITLE_WEIGHT) * held / sum(holders.values())
    total = sum(weights.values()) + 1
    return {path: weight / total for path, weight in weights.items()}
