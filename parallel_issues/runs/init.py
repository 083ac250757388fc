"""Writing a starter configuration, from what a checkout holds."""

import re
from functools import partial
from pathlib import Path

from parallel_issues.config.file import FILE_NAME
from parallel_issues.config.settings import Settings
from parallel_issues.config.starter import ConventionKeys, Project, convention_keys, detect, starter
from parallel_issues.errors import UserError
from parallel_issues.forges.drivers import recognise
from parallel_issues.planning.owners import ownable
from parallel_issues.sources.predict import hubs
from parallel_issues.system.git import Git

_OWNED_SHARE = 0.15  # of recent changes; below it, a wave of four seldom has two tasks that touch the file
_ENV_FILE = re.compile(r"(?:.*/)?\.env(?:\.(?:local|dev|development|test)){0,2}")  # never production's secrets
_INSTRUCTIONS = re.compile(
    r"(?:.*/)?(?:(?:CLAUDE|AGENTS|GEMINI)(?:\.local|\.override)?\.md|\.(?:claude|agents)/(?:rules|skills|commands|agents))"
)


def write_starter(git: Git) -> tuple[Path, str]:
    """Gives the file and its text."""
    path = git.root / FILE_NAME
    text = "" if path.exists() else _starter(git)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UserError(f"{path} exists already, and is left as it is. Edit it, or remove it first.") from None
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Check the folder's rights and the disk.") from None
    return path, text


def _starter(git: Git) -> str:
    head, forge = git.resolve("HEAD"), recognise(git) or Settings().forge
    if head:
        project = Project(frozenset(git.files(head)), partial(git.read, head), forge)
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
    # An agent's whole folder also holds its permissions and its own worktrees, so only its instructions are named.
    folders = [git.root / path for path in ignored if path in (".claude/", ".agents/", ".gemini/")]
    inside = [str(path.relative_to(git.root)) for folder in folders for path in sorted(folder.iterdir())]
    paths = dict.fromkeys(path.rstrip("/") for path in (*ignored, *inside) if path.isprintable())
    copy = [path for path in paths if _INSTRUCTIONS.fullmatch(path) or _is_env_file(git.root, path)]
    return starter(
        detect(project), copy, owned, _convention_keys(git, project, head) if head else ConventionKeys(), forge
    )


def _convention_keys(git: Git, project: Project, head: str) -> ConventionKeys:
    """From what has been fetched, so that it needs neither the network nor a token."""
    branches = git.line("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes").split()
    merges = git.names("log", "-z", "--merges", "--no-show-signature", "--format=%s", "-50", head, "--")
    return convention_keys(project, git.messages(None, head, 30), branches, merges)


def _is_env_file(root: Path, path: str) -> bool:
    return bool(_ENV_FILE.fullmatch(path)) and not (root / path).is_dir()  # a virtual environment may have that name


def _read(root: Path, name: str) -> str | None:
    return (root / name).read_text(encoding="utf-8", errors="replace") if (root / name).is_file() else None
