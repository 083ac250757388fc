"""How tasks and files are named to people: in the plan's own sentences, and in all that is rendered from it."""

from collections.abc import Iterable, Mapping

from parallel_issues.model.task import Evidence, Origin, Plan, Task
from parallel_issues.text import label, listing, one_line, printable


def task_name(task: Task) -> str:
    """`#732` only for an issue: on GitHub, `#3` for the third item of a list would link to an unrelated issue."""
    if task.issue is None:
        return _plain_name(task.key)
    return f"#{task.issue}" if task.key == str(task.issue) else f"{_plain_name(task.key)} (#{task.issue})"


def key_name(plan: Plan, key: str) -> str:
    """The name of a task in the plan, or of a key that the plan skipped."""
    if task := plan.by_key.get(key):
        return task_name(task)
    return f"#{key}" if key.isdigit() and is_of_issues(plan) else _plain_name(key)


def name_among(tasks: Mapping[str, Task], key: str) -> str:
    """The name of a key before there is a plan. A number that is not among the tasks is an issue, such as an epic."""
    return task_name(tasks[key]) if key in tasks else label(key)


def key_names(plan: Plan, keys: Iterable[str], most: int = 5) -> str:
    return listing((key_name(plan, key) for key in keys), most)


def capitalised(sentence: str) -> str:
    """Capitalise a sentence that opens with `task 2`. Any other name is a key, and keeps its case."""
    return "T" + sentence[1:] if sentence.startswith("task ") and sentence[5:6].isdigit() else sentence


def is_of_issues(plan: Plan) -> bool:
    return plan.origin in (Origin.GITHUB, Origin.EXPORT)


def path_text(path: str) -> str:
    """Spell out what cannot be shown, so that two different files never look the same."""
    return path if path.isprintable() else "".join(map(_escaped, path))


def backticked(paths: Iterable[str], most: int = 5) -> str:
    """Paths for a plain sentence. Both the Markdown and the terminal show what is in backticks as code."""
    return listing((f"`{path_text(path)}`" for path in paths), most)


def _plain_name(key: str) -> str:
    return f"task {key}" if key.isdigit() else one_line(path_text(key), 100)


def _escaped(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # a byte that was not UTF-8
        return f"\\x{ord(character) - 0xDC00:02x}"
    if character in "\n\t\u2028\u2029" or not printable(character):
        return character.encode("unicode_escape").decode()
    return character


def link_origin(waiter: str, link: Evidence, tasks: Mapping[str, Task]) -> str:
    """`#7 line 3 ("Builds on #4")`"""
    place = name_among(tasks, link.found_in or waiter) + (f" line {link.line}" if link.line else "")
    return f'{place} ("{one_line(link.quote, 80)}")'
