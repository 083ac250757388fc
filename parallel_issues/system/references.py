"""The reference files that ship with the tool, and a repository's own versions of them."""

from pathlib import Path

from parallel_issues.config.encoding import MEGABYTE, read_input
from parallel_issues.render.prompt import sample_variables
from parallel_issues.render.templates import OVERRIDES, References


def shipped_folder() -> Path:
    """Inside the package in a wheel, and beside it in a source tree."""
    package = Path(__file__).resolve().parent.parent
    return package / "references" if (package / "references").is_dir() else package.parent / "references"


def load_references(checkout: Path) -> References:
    folder = shipped_folder()
    shipped = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    files = {path.name.lower(): path for path in sorted((checkout / OVERRIDES).glob("*"))}
    overrides = {name: read_input(files[name], "the template", MEGABYTE) for name in shipped if name in files}
    references = References(shipped, overrides)
    if references.overrides:
        references.check_overrides(sample_variables())
    return references
