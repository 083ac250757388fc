"""What must be readable for programs to run that are installed outside the system's folders, as in a home."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from parallel_issues.system.process import own_packages
from parallel_issues.system.sandbox.policy import SYSTEM, is_under

# A folder with one of these is all an installation: a venv, conda, Go, a JDK, or pyenv and its like.
_MARKS = ("pyvenv.cfg", "conda-meta", "go.env", "jmods", "shims")
# Of any other folder with a `bin`, only these are opened: ~/.cargo holds a token, and ~/.local/share a keyring.
_LIBRARIES = ("lib", "lib64", "libexec")
_BESIDE_LIBRARIES = ("bin", "include", "share", "conf")
# What the programs in a folder of the home look for elsewhere in it.
_COMPANIONS = {
    ".cargo/bin": (".rustup",),
    ".local/bin": (".local/lib",),
    ".volta/bin": (".volta/tools",),
    ".asdf/shims": (".asdf", ".tool-versions"),
    ".local/share/mise/shims": (".local/share/mise", ".config/mise"),
}
# Too large to search for links and scripts, which lead nowhere else anyway.
_DISTRIBUTED = tuple(map(Path, ("/bin", "/sbin", "/usr/bin", "/usr/sbin")))
_LONGEST_SCRIPT = 16_000
_INTERPRETER = re.compile(r"(?:ba|da|z|k)?sh|python[\d.]*|node|ruby|perl|php|bun|\.|source")
_PREFIX = re.compile(r"env|exec|nice|nohup|time|timeout|if|elif|then|else|do|!|\{|\w+=.*|-.*|\d[\d.]*[smh]?", re.DOTALL)


class Programs:
    def __init__(self, env: Mapping[str, str], home: Path, private: Sequence[Path], writable: Sequence[Path]) -> None:
        """None of `private`, such as the home, is opened as a whole. Nothing in `writable` decides what is opened."""
        self._writable = [*writable, *(Path(os.path.realpath(path)) for path in writable)]
        self._followed: set[Path] = set()
        self._path = env.get("PATH", os.defpath)
        self._home = home
        self._private = [Path(os.path.realpath(folder)) for folder in private]
        self._found: dict[Path, None] = {}
        self._seen: set[Path] = set()

    def needed_for(self, commands: Iterable[Sequence[str]]) -> list[Path]:
        """For these command lines, for all that is on PATH, and for this tool's own Python."""
        for folder in self._path_folders():
            self._add_folder(folder)
        for command in commands:
            self._add_command(command)
        self._add_program(Path(sys.executable))
        self._add(Path(os.__file__).parent)
        self._found |= dict.fromkeys(own_packages())
        return list(self._found)

    def companions(self) -> list[Path]:
        """Those that are looked for under `~`."""
        folders = self._path_folders()
        names = (name for folder, names in _COMPANIONS.items() if self._home / folder in folders for name in names)
        return [self._home / name for name in names if (self._home / name).exists()]

    def _path_folders(self) -> list[Path]:
        entries = dict.fromkeys(self._path.split(os.pathsep))
        return [Path(entry) for entry in entries if entry.startswith("/") and Path(entry) not in _DISTRIBUTED]

    def _add_folder(self, folder: Path) -> None:
        if is_under(folder, self._writable):
            return
        with suppress(OSError):
            whole = self._add(folder)
            self._add_installation(folder)
            for entry in os.scandir(folder):
                if (entry.is_symlink() or not whole) and entry.is_file() and os.access(entry, os.X_OK):
                    self._add_program(Path(entry))

    def _add_program(self, file: Path) -> None:
        if is_under(file, self._writable):
            return
        for path in dict.fromkeys((file, Path(os.path.realpath(file)))):
            self._add_installation(path.parent)
        self._found[file] = None

    def _add_command(self, command: Sequence[str]) -> None:
        for word, mode in started_by(command):
            word = f"{self._home}{word[1:]}" if word.startswith("~/") else word
            file = Path(word if os.sep in word else shutil.which(word, path=self._path) or "")
            if file.is_absolute() and file not in self._followed and os.access(file, mode) and file.is_file():
                self._followed.add(file)
                self._add_program(file)
                self._add_what_it_starts(file, is_shell_script=mode == os.R_OK and file.suffix == ".sh")

    def _add_what_it_starts(self, script: Path, *, is_shell_script: bool) -> None:
        """Its interpreter and, as wrappers and hooks are shell scripts, the programs that they name."""
        real = Path(os.path.realpath(script))
        if is_under(script, self._writable) or is_under(real, self._writable) or is_under(real, _DISTRIBUTED):
            return
        with suppress(OSError), script.open("rb") as file:
            text = os.fsdecode(file.read(_LONGEST_SCRIPT)).partition("\0")[0]
            interpreter = text[2:].partition("\n")[0].split() if text.startswith("#!") else []
            self._add_command(interpreter)
            if any(word.endswith("sh") for word in interpreter) or (is_shell_script and not interpreter):
                self._add_command(("sh", "-c", text.replace("\nINSTALL_PYTHON=", "\n")))  # as pre-commit names its own

    def _add_installation(self, folder: Path) -> None:
        """What belongs with the programs in this folder."""
        if folder in self._seen or (is_under(folder, SYSTEM) and not is_under(folder, self._private)):
            return
        self._seen.add(folder)
        top = folder.parent
        if "node_modules" in folder.parts:
            self._add(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
        elif folder.name not in ("bin", "sbin", "shims"):
            return
        elif any(map(os.path.exists, (top / mark for mark in _MARKS))) and self._add(top):
            if (top / "pyvenv.cfg").exists():
                self._add_program(top / "bin/python")
        elif not self._holds_private(top) and top != self._home / ".local":
            libraries = list(filter(os.path.isdir, (top / name for name in _LIBRARIES)))
            for part in (*libraries, *(top / name for name in _BESIDE_LIBRARIES if libraries)):
                self._add(part)

    def _add(self, folder: Path) -> bool:
        if self._holds_private(folder):
            return False
        self._found[folder] = None
        return True

    def _holds_private(self, folder: Path) -> bool:
        real = [Path(os.path.realpath(folder))]
        return any(is_under(private, real) for private in self._private)


def started_by(command: Sequence[str]) -> Iterator[tuple[str, int]]:
    """The programs that a command line starts and the scripts that it gives them, each with the access it needs."""
    words = list(command)
    while words and _PREFIX.fullmatch(words[0].removeprefix("/usr/bin/")):
        del words[0]
    if not words:
        return
    program, *rest = words
    yield program, os.X_OK
    if not _INTERPRETER.fullmatch(program.rpartition("/")[2]):
        return
    for index, word in enumerate(rest):
        if not word.startswith("-"):
            yield word, os.R_OK
        elif not program.endswith("sh") and word in ("-c", "-e", "-m", "-p"):
            return
        elif re.fullmatch("-[a-z]*c", word):
            for inner in _simple_commands("".join(rest[index + 1 : index + 2])):
                yield from started_by(inner)
        else:
            continue
        return


def found_in(checkout: Path, command: Sequence[str], is_in_worktree: Callable[[str], bool]) -> tuple[str, ...]:
    """The command, with a full path for each program or script that only the checkout has."""
    named = {word for word, access in started_by(command) if access == os.R_OK or os.sep in word}
    only_there = {
        word for word in named if word[:1] != "/" and (checkout / word).is_file() and not is_in_worktree(word)
    }
    return tuple(os.path.normpath(checkout / word) if word in only_there else word for word in command)


def _simple_commands(script: str) -> list[list[str]]:
    script = re.sub(r"(?m)(?:^|[ \t])#.*", "", script)  # shlex would drop the end of a comment's line too
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    commands: list[list[str]] = [[]]
    with suppress(ValueError):  # the shell will say what is wrong with its quotes
        for word in lexer:
            if word.strip(";&|()\n"):
                commands[-1].append(word)
            else:
                commands.append([])
    return commands
