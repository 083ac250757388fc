"""Source files that an agent wrote and .gitignore hides. They would go with the worktree, so they get a branch."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zlib import crc32

from parallel_issues.lifecycle.diff_guard.generated import is_generated
from parallel_issues.model.notices import Notice, NoticeKind
from parallel_issues.supervisor.setup_files import SetupFiles
from parallel_issues.system.python_environments import is_virtual
from parallel_issues.system.worktree import Worktree

_SOURCE = re.compile(
    r"(?<![.-]lock)\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|rb|erb|php|c|h|cc|cpp|hpp|cs|swift|dart|exs?"
    r"|lua|pl|r|sh|sql|proto|graphql|tf|html|s?css|md|rst|json|ya?ml|toml)$",
    re.IGNORECASE,
)
_MOST_FILES, _LARGEST = 500, 1 << 20


def keep_ignored_sources(tree: Worktree, setup: SetupFiles, head: str, branch: str) -> tuple[Notice, ...]:
    """They are not added to the task's commit, since a project has its reasons to ignore a file."""
    ignored = (path.rstrip("/") for path in tree.status(ignored=True).ignored)
    paths = sorted(islice((found for path in ignored for found in _sources(tree.root, path, setup)), _MOST_FILES))
    if not paths:
        return ()
    index = {"GIT_INDEX_FILE": str(tree.git_dir / "ignored-index")}
    tree.run("read-tree", head, env=index)
    tree.update_index(paths, "--add", "--replace", "--stdin", env=index)
    files = tree.run("write-tree", env=index).text.strip()
    # Named by these files alone, so that a repair which writes them again gives no second branch and notice.
    entries = tree.run("diff-tree", "-r", "-z", head, files).stdout
    name = f"{branch}-ignored-{crc32(entries):08x}"
    tree.set_branch(name, tree.commit(files, [head], "Keep the source files that .gitignore hides"))
    return (Notice(NoticeKind.IGNORED_SOURCES, tuple(paths), name),)


def _sources(root: Path, path: str, setup: SetupFiles) -> Iterator[str]:
    file = root / path
    name = f"{path}/" if file.is_dir() else path
    is_a_tools = path.startswith(".") or "/." in path or is_generated(name)
    if is_a_tools or setup.covers(path) or file.is_symlink():
        return
    if file.is_file():
        yield from [path] if _SOURCE.search(path) and file.stat().st_size <= _LARGEST else ()
    elif os.access(file, os.R_OK | os.X_OK) and file.is_dir() and not (is_virtual(file) or (file / ".git").exists()):
        for child in sorted(file.iterdir()):
            yield from _sources(root, f"{path}/{child.name}", setup)
