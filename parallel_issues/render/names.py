"""Tasks and files in a sentence that is to be shown. The names are the planner's, whose sentences use them too."""

import re
from collections.abc import Iterable

from parallel_issues.model.task import Plan
from parallel_issues.planning.names import is_of_issues, path_text
from parallel_issues.text import ZERO_WIDTH_SPACE, listing

CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_REFERENCE = re.compile(r"(?<!PR )(?<!pull request )(?<![\w&])#(\d+)\b")


def unlinked(plan: Plan, sentence: str) -> str:
    """Keep GitHub from linking the `#3` by which a reason names a task that is no issue."""

    def unlink(match: re.Match[str]) -> str:
        task = plan.by_key.get(match[1])
        is_item = str(task.issue) != task.key if task else not is_of_issues(plan) and _is_skipped(plan, match[1])
        return f"#{ZERO_WIDTH_SPACE}{match[1]}" if is_item else match[0]

    return _REFERENCE.sub(unlink, sentence)


def ticked(paths: Iterable[str], most: int = 5) -> str:
    """Paths for a sentence, which both the Markdown and the terminal set as code."""
    return listing((f"`{path_text(path)}`" for path in paths), most)


def _is_skipped(plan: Plan, key: str) -> bool:
    return any(skipped.key == key for skipped in plan.skipped)
