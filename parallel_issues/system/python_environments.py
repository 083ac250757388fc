"""Python environments, and the files in them that name a checkout."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

# How pip, uv, Poetry and the build back ends record an editable install.
_POINTERS = ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
_LARGEST_SCRIPT = 100_000  # bytes; what is larger is a compiled program


def is_virtual(prefix: Path) -> bool:
    return (prefix / "pyvenv.cfg").is_file() or (prefix / "conda-meta").is_dir()


def has_editable_install(prefix: Path, checkout: Path) -> bool:
    """Whether Python under `prefix` imports code from `checkout`. The environment's own files do not count."""
    for file in _pointers(prefix):
        with suppress(OSError):
            text = os.fsdecode(file.read_bytes())
            if file.suffix == ".json" and not re.search(r'"editable":\s*true', text):
                continue
            if any(path.is_relative_to(checkout) and not path.is_relative_to(prefix) for path in _paths_in(file, text)):
                return True
    return False


def relocate(prefix: Path, checkout: Path, worktree: Path) -> None:
    """Make an environment that was copied from `checkout` use `worktree`, in its scripts and its editable installs."""
    for file in (prefix / "pyvenv.cfg", *prefix.glob("bin/*"), *_pointers(prefix)):
        with suppress(OSError):
            if file.resolve().is_relative_to(worktree) and file.stat().st_size < _LARGEST_SCRIPT:
                text = os.fsdecode(file.read_bytes())
                spell = quote if file.suffix == ".json" else str
                old, new = spell(str(checkout)), spell(str(worktree))
                if old in text and "\0" not in text:
                    moved = re.sub(rf"{re.escape(old)}(?![\w.-])", new.replace("\\", r"\\"), text)
                    file.write_bytes(os.fsencode(moved))


def _pointers(prefix: Path) -> Iterator[Path]:
    for packages in prefix.glob("lib/p*/*-packages"):
        for pattern in _POINTERS:
            yield from packages.glob(pattern)


def _paths_in(file: Path, text: str) -> Iterator[Path]:
    if file.suffix == ".json":
        names = [unquote(url) for url in re.findall(r'"file://(/[^"]*)"', text)]
    else:
        names = re.findall(r"""["'](/[^"'\n]+)["']""", text)
    if file.suffix in (".pth", ".egg-link"):
        names += [line for line in text.splitlines() if line.startswith(("/", "../"))]
    return (Path(os.path.realpath(file.parent / name)) for name in names if "\0" not in name)
