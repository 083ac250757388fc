"""`parallel-issues init`."""

import re
from functools import partial
from pathlib import Path

import typer

from parallel_issues.errors import UserError
from parallel_issues.system.git import Git
from parallel_issues.text import printable

_OWNED_SHARE = 0.15  # of recent changes; below it, a wave of four seldom has two tasks that touch the file
_ENV_FILE = re.compile(r"(?:.*/)?\.env(?:\.(?:local|dev|development|test)){0,2}")  # never production's secrets


def init() -> None:
    """Write a starter .parallel-issues.toml, with the commands that this project seems to use."""
    from parallel_issues.config.keys import FILE_NAME

    git = Git.find(Path.cwd())
    path = git.root / FILE_NAME
    text = "" if path.exists() else _starter(git)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UserError(f"{path} exists already, and is left as it is. Edit it, or remove it first.") from None
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Check the folder's rights and the disk.") from None
    typer.echo(printable(f"Wrote {path}:\n\n{text}\nThe commands are guesses and have not been run. Look them over."))


def _starter(git: Git) -> str:
    from parallel_issues.config.detect import Project, detect
    from parallel_issues.config.starter import starter
    from parallel_issues.planning.owners import ownable
    from parallel_issues.sources.predict import hubs

    head = git.resolve("HEAD")
    if head:
        project = Project(frozenset(git.files(head)), partial(git.read, head))
    else:  # nothing is committed yet
        files = git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        project = Project(frozenset(files), partial(_read, git.root))
    shares = hubs(git, head) if head else {}
    owned = {
        path: share
        for path, share in sorted(shares.items(), key=lambda entry: -entry[1])
        if share >= _OWNED_SHARE and ownable(path) and path in project.files and path.isprintable()
    }
    ignored = git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    copy = [path for path in ignored if _ENV_FILE.fullmatch(path) and path.isprintable()]
    return starter(detect(project), copy, owned)


def _read(root: Path, name: str) -> str | None:
    return (root / name).read_text(encoding="utf-8", errors="replace") if (root / name).is_file() else None
