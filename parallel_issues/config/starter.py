"""The text of a first configuration file."""

import json
from collections.abc import Mapping, Sequence

from parallel_issues.config.detect import Commands
from parallel_issues.text import listing, one_line


def starter(commands: Commands, copy: Sequence[str], owned: Mapping[str, float]) -> str:
    """`owned` holds each path's share of recent changes. What was not detected is there as a comment."""
    shares = listing(f"{one_line(path)} is in {share:.0%}" for path, share in owned.items())
    sections = [
        "# Settings for parallel-issues. Flags win over them.",
        "# Must pass before a task lands.\n" + _line("check", commands.check, "make test"),
        "# Runs in each fresh worktree.\n" + _line("setup", commands.setup, "npm ci"),
        "# Ignored files to bring into each worktree, where agents can read them. Never committed.\n"
        + _line("copy", list(copy), [".env"]),
        "# Shared files that one closing task edits, from the others' notes.\n"
        + (f"# {shares} of recent changes.\n" if owned else "")
        + _line("owned", list(owned), ["CHANGELOG.md"]),
        '# agent = "claude"\n# panes = 4\n# timeout = "60m"',
    ]
    return "\n\n".join(sections) + "\n"


def _line(key: str, value: object, example: object) -> str:
    # JSON's strings and lists are TOML's too, but for the delete character.
    written = json.dumps(value or example, ensure_ascii=False).replace("\x7f", "\\u007f")
    return f"{'' if value else '# '}{key} = {written}"
