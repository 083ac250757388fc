"""The reference files that ship with the tool, and a repository's own versions of them."""

import codecs
from pathlib import Path

from parallel_issues.errors import UserError
from parallel_issues.render.prompt import sample_variables
from parallel_issues.render.templates import OVERRIDES, References

_MOST_BYTES = 1_000_000


def load_references(checkout: Path) -> References:
    package = Path(__file__).resolve().parent.parent
    folder = package / "references" if (package / "references").is_dir() else package.parent / "references"
    shipped = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    theirs = {path.name.lower(): path for path in sorted((checkout / OVERRIDES).glob("*"))}
    references = References(shipped, {name: _read(theirs[name]) for name in shipped if name in theirs})
    if references.overrides:
        references.check_overrides(sample_variables())
    return references


def _read(path: Path) -> str:
    name = f"{OVERRIDES}/{path.name}"
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}. Make it a readable file, or delete it.") from error
    if len(data) > _MOST_BYTES:
        raise UserError(f"{name} is larger than 1 MB, and would go into every prompt. Shorten it.")
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}, line {line}: this is neither UTF-8 nor UTF-16. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n")
