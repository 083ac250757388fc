"""A task file's own sections and steps. The order among them is no dependency on another file."""

import re
from itertools import takewhile

from parallel_issues.sources.progress import words_of
from parallel_issues.sources.task_files.fields import fields_of
from parallel_issues.sources.task_files.rows import PART, headings_of, rows_of

_STEP_ID = re.compile(r"[^\]]*+\](?:[\s*]*+(?:Task )?|.*?\[)([A-Z]{0,3}\d+(?:\.\d+)*)\b")


class OwnOrder:
    def __init__(self, body: str) -> None:
        self._names = [words_of(heading.text) for heading in headings_of(body) if heading.level > 1]
        self._parts = {part[1] for part in map(PART.match, self._names) if part}
        # A box in the list of dependencies names another task, and is no step.
        listed = tuple(item for field in fields_of(body, "depends") for item in field.items if item)
        rows = [row for row in rows_of(body) if not row.text.rstrip().endswith(listed)]
        steps = {row.line: step[1] for row in rows if row.mark and (step := _STEP_ID.match(row.text))}
        self._steps = set(map(words_of, steps.values()))
        self._inner_lines = {*steps, *(row.line for row in rows_of(body) if row.in_part or row.under_box)}

    def is_inner(self, line: int | None) -> bool:
        """Whether the line speaks of one section or step, and not of the whole task."""
        return line in self._inner_lines

    def has(self, name: str) -> bool:
        words = words_of(name)
        if words.removeprefix("task ") in self._steps:
            return True
        if re.fullmatch(r"[a-z]\d+", words) and words[1:] in self._parts:  # G1
            return any(own.startswith(words[0]) and PART.match(own) for own in self._names)
        part = PART.match(words)
        if part and not any(own.startswith(words.split()[0].rstrip("s")) for own in self._names):
            part = None
        is_heading = any(f"{own} ".startswith(f"{words} ") for own in self._names)
        return is_heading or (part[1] if part else words) in self._parts


def front_matter_step_lines(body: str) -> set[int]:
    """The lines of lists of mappings in front matter. What a step says there of its order is not said of the task."""
    found, in_list = set(), False
    for row in takewhile(lambda row: row.in_front_matter, rows_of(body)):
        in_list = bool(re.match(r"\s*- +[\w-]+:\s", row.text)) or (in_list and row.text[0].isspace())
        if in_list:
            found.add(row.line)
    return found
