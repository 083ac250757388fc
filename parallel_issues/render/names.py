"""How tasks and files are named to people."""

import re
from collections.abc import Iterable

from parallel_issues.model.task import Origin, Plan, Task
from parallel_issues.text import ZERO_WIDTH_SPACE, listing, one_line, printable

CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_REFERENCE = re.compile(r"(?<!PR )(?<!pull request )(?<![\w&])#(\d+)\b")


def task_name(task: Task) -> str:
    """`#732` only for an issue: on GitHub, `#3` for the third item of a list would point at a stranger."""
    if task.issue is None:
        return _plain_name(task.key)
    return f"#{task.issue}" if task.key == str(task.issue) else f"{_plain_name(task.key)} (#{task.issue})"


def key_name(plan: Plan, key: str) -> str:
    """Also for a key that was skipped, of which there is no task."""
    if task := plan.by_key.get(key):
        return task_name(task)
    return f"#{key}" if key.isdigit() and _of_issues(plan) else _plain_name(key)


def key_names(plan: Plan, keys: Iterable[str], most: int = 5) -> str:
    return listing((key_name(plan, key) for key in keys), most)


def unlinked(plan: Plan, sentence: str) -> str:
    """Keep GitHub from linking the `#3` by which a reason names a task that is no issue."""

    def unlink(match: re.Match[str]) -> str:
        task = plan.by_key.get(match[1])
        is_item = str(task.issue) != task.key if task else not _of_issues(plan) and _is_skipped(plan, match[1])
        return f"#{ZERO_WIDTH_SPACE}{match[1]}" if is_item else match[0]

    return _REFERENCE.sub(unlink, sentence)


def path_text(path: str) -> str:
    """Spell out what cannot be shown, so that two different files never look the same."""
    return path if path.isprintable() else "".join(map(_visible, path))


def ticked(paths: Iterable[str], most: int = 5) -> str:
    """Paths for a sentence, which both the Markdown and the terminal set as code."""
    return listing((f"`{path_text(path)}`" for path in paths), most)


def _visible(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # a byte that was not UTF-8
        return f"\\x{ord(character) - 0xDC00:02x}"
    if character in "\n\t\u2028\u2029" or not printable(character):
        return character.encode("unicode_escape").decode()
    return character


def _plain_name(key: str) -> str:
    return f"task {key}" if key.isdigit() else one_line(path_text(key), 100)


def _of_issues(plan: Plan) -> bool:
    return plan.origin in (Origin.GITHUB, Origin.EXPORT)


def _is_skipped(plan: Plan, key: str) -> bool:
    return any(skipped.key == key for skipped in plan.skipped)
