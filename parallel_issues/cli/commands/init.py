"""`init`: a starter configuration."""

from pathlib import Path

from parallel_issues.system.git import Git
from parallel_issues.text import printable


def init() -> None:
    """Write a starter .parallel-issues.toml, with the commands that this project seems to use."""
    from parallel_issues.runs.init import write_starter

    path, text = write_starter(Git.find(Path.cwd()))
    print(printable(f"Wrote {path}:\n\n{text}\nThe commands are guesses and have not been run. Look them over."))
