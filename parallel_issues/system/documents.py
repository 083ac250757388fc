"""Plan documents, in the `folder` that `plan_dir` names. Paths count from the checkout, unless they are absolute."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from parallel_issues.config.encoding import decode_exactly, encode_like
from parallel_issues.config.settings import PLAN_DIR
from parallel_issues.errors import UserError
from parallel_issues.system.files import write_atomically
from parallel_issues.text import one_line

_HEADING = "## Execution Results"
_END = "<!-- end of execution results -->"
# Up to our own end mark or, if a person has deleted that, up to their next section.
_RESULTS = re.compile(rf"^{_HEADING}[ \t]*\r?$(?:.*?^{_END}\r?\n?|.*?(?=^##? |\Z))", re.MULTILINE | re.DOTALL)


def create_document(checkout: Path, text: str, now: datetime, folder: str = PLAN_DIR) -> str:
    stem = str(Path(folder, f"{now:%Y-%m-%d}-parallel-issues-{now:%H%M}"))
    with _writing(f"{stem}.md", folder):
        (checkout / folder).mkdir(parents=True, exist_ok=True)
        names = (f"{stem}-{number}.md" if number > 1 else f"{stem}.md" for number in count(1))
        while True:
            path = next(names)
            with suppress(FileExistsError), (checkout / path).open("xb") as file:
                file.write(text.encode(errors="replace"))
                return path


def rewrite_document(checkout: Path, path: str, text: str, folder: str = PLAN_DIR) -> None:
    with _writing(path, folder):
        write_atomically(_locate(checkout, path, folder), text.encode(errors="replace"))


def append_results(checkout: Path, path: str, report: str, folder: str = PLAN_DIR) -> None:
    """Add the results, or bring them up to date. Whatever else a person has written there stays."""

    def edited(text: str, newline: str) -> str:
        results = f"{_HEADING}\n\n{report.strip()}\n\n{_END}\n".replace("\n", newline)
        if old := _RESULTS.search(text):
            return text[: old.start()] + results + text[old.end() :]
        return text.rstrip("\r\n") + newline * 2 + results

    _edit(checkout, path, folder, edited)


def add_section(checkout: Path, path: str, section: str, folder: str = PLAN_DIR) -> None:
    """Above the results, if there are any."""

    def edited(text: str, newline: str) -> str:
        end = results.start() if (results := _RESULTS.search(text)) else len(text)
        return text[:end].rstrip("\r\n") + f"\n\n{section.strip()}\n\n".replace("\n", newline) + text[end:]

    _edit(checkout, path, folder, edited)


def _edit(checkout: Path, path: str, folder: str, edited: Callable[[str, str], str]) -> None:
    """`edited` gets the document's text and its line ending. The encoding stays as it is."""
    with _writing(path, folder):
        file = _locate(checkout, path, folder)
        data = file.read_bytes() if file.exists() else b"# Parallel issues plan\n"
        text = decode_exactly(data, f"the plan document {one_line(path)}")
        write_atomically(file, encode_like(data, edited(text, "\r\n" if "\r\n" in text else "\n")))


def _locate(checkout: Path, path: str, folder: str) -> Path:
    """The path may come from a saved plan that anyone could have edited."""
    file = Path(os.path.realpath(checkout / path.replace("\0", "")))
    if file.suffix != ".md" or Path(os.path.realpath(checkout / folder)) not in file.parents:
        raise UserError(f"The plan document '{one_line(path)}' is not a Markdown file in {folder}/. Name one that is.")
    return file


@contextmanager
def _writing(path: str, folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write {one_line(path)}: {error.strerror}. Make {folder}/ a folder that you can write to, "
            "on a disk with room, or name another with `plan_dir` or --plan-dir."
        ) from error
