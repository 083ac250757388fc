"""The files that plainly stand behind the `check` commands, as the base has them."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from parallel_issues.lifecycle.diff_guard.script_entries import ScriptEntry, make_target, package_script
from parallel_issues.lifecycle.diff_guard.suites import read_suite
from parallel_issues.structs import Struct

_SHELLS = ("sh", "bash", "zsh", "dash", "source", ".")
_INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|pwsh|Rscript|lua|java|\$\{?PY\w*\}?")
_SHELL_FILE = re.compile(r"[^\s*?=]+\.(?:(?:ba|z)?sh|bats|awk)")
# Programs to which a shell script is the work that they judge.
_READERS = re.compile(r"shellcheck|shfmt|checkbashisms|[ef]?grep|rg|test|\[\[?|ls|chmod|diff|cmp|git")
_TOP = re.compile(r"\$\(git rev-parse --show-toplevel\)")
_PRELOADS = ("-r", "--require", "--import", "--loader")
# Words after which the real command follows, each with its options and numbers.
_WRAPPER = re.compile(
    r"(?:if|then|elif|else|do|while|until|!|\{|env|time|timeout|exec|command|nice|xvfb-run|npx|cross-env|c8|nyc"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pixi|coverage|deno|go) run|(?:bundle|pnpm|npm) exec|\w+=\S*)"
    r"(?: (?:--(?:with|extra|group|python|project) \S+|-(?![mc] )\S*|\d\S*))* "
)
_MAKEFILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "gmake": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_PACKAGE_MANAGERS = ("npm", "yarn", "pnpm", "bun")
_TASK_FILES = {
    "rake": ("Rakefile",),
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
    "invoke": ("tasks.py",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "pre-commit": (".pre-commit-config.yaml",),
}
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--cwd", "--dir")
# A script may well run the product itself. What it runs counts only if its path says that it is tooling.
_TOOLING = re.compile(r"script|tool|hack|\bci\b|check|test|lint|verif|valid|\.(?:ba|z)?sh$")
_OWN_FOLDER = re.compile(r"""\$\(dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_REDIRECTION = re.compile(r"[<>&]*[<>][<>&]*")
_MOST_SCRIPTS = 200


class CheckScript(Struct, frozen=True):
    """A whole file, or one entry of a Makefile or a package.json."""

    path: str
    entry: str | None = None

    def part_of(self, text: str) -> ScriptEntry:
        if self.entry is None:
            return ScriptEntry(tuple(text.splitlines()))
        return (package_script if self.path.endswith("package.json") else make_target)(text, self.entry)


def check_scripts(commands: Iterable[str], read: Callable[[str], str | None]) -> list[CheckScript]:
    """`read` gives a file of the base. One that the base lacks is listed too, as adding it changes the check."""
    found: dict[CheckScript, None] = {}
    pending = [(*run, True) for command in commands for run in _run_by(command, "", may_be_wrapped=True)]
    while pending and len(found) < _MOST_SCRIPTS:
        script, folder, is_named = pending.pop(0)
        is_outside = script.path.startswith(("/", "../", "~")) or "$" in script.path
        if script in found or is_outside:
            continue
        text = read(script.path) or ""
        is_shell = script.path.endswith(".sh") or bool(re.match(r"#!.*\b(?:ba|da|z)?sh\b", text))
        if script.entry is not None:
            inner = script.part_of(text).commands
        elif read_suite(script.path, text).tests:
            continue  # the rules for tests apply to it
        elif is_named or is_shell or _TOOLING.search(script.path) or _is_task_file(script.path):
            own_folder = posixpath.relpath(f"/{posixpath.dirname(script.path)}", f"/{folder}")
            inner = (_OWN_FOLDER.sub(own_folder.replace("\\", ""), text),) if is_shell else ()
        else:
            continue
        found[script] = None
        pending += [(each, where, False) for command in inner for each, where in _run_by(command, folder)]
    return list(found)


def _run_by(shell_text: str, folder: str, *, may_be_wrapped: bool = False) -> Iterator[tuple[CheckScript, str]]:
    """Each with the folder that it runs in."""
    outer = []
    for words in _simple_commands(_TOP.sub("$TOP", shell_text).replace("$(pwd)", ".")):
        if words == ["("]:
            outer.append(folder)
        elif words == [")"]:
            folder = outer.pop() if outer else folder
        elif words[0] == "cd":
            # Where a variable says where to go, that is mostly the top of the repository.
            folder = _joined(folder, words[1]) if len(words) > 1 and "$" not in words[1] else ""
        elif words := _unwrapped(words):
            yield from _run_by_program(words[0], words[1:], folder)
            if may_be_wrapped and not (_runs_files(words[0]) or _READERS.fullmatch(words[0])):
                yield from _run_by_wrapper(words[1:], folder)


def _run_by_wrapper(arguments: Sequence[str], folder: str) -> Iterator[tuple[CheckScript, str]]:
    """Any program may run another, as `docker run`, `flock` and `nix develop` do."""
    for place, word in enumerate(arguments):
        follows_options = place > 0 and arguments[place - 1] == "--" and word.startswith(("./", "bin/", "script"))
        if _SHELL_FILE.fullmatch(word):
            yield CheckScript(_joined(folder, word)), folder
        elif _runs_files(word) or follows_options or word in (*_MAKEFILES, *_PACKAGE_MANAGERS):
            yield from _run_by_program(word, arguments[place + 1 :], folder)
            return


def _runs_files(program: str) -> bool:
    name = program.rpartition("/")[2]
    return name != "." and (name in _SHELLS or bool(_INTERPRETER.fullmatch(name)))


def _run_by_program(program: str, arguments: Sequence[str], folder: str) -> Iterator[tuple[CheckScript, str]]:
    name = program.rpartition("/")[2]
    operands = [word for word in arguments if not word.startswith("-") and "=" not in word]
    if name in _SHELLS:  # as in `-euo pipefail`
        settings = [word for option, word in pairwise(arguments) if re.fullmatch(r"-[a-z]*[oO]", option)]
        operands = [word for word in operands if word not in settings]
    if "/" in program or re.search(r"\.(?:py|[cm]?[jt]s|go)$", program):
        yield CheckScript(_joined(folder, program)), folder
    if name in _SHELLS and operands and any(re.fullmatch(r"-[a-z]*c", word) for word in arguments):
        yield from _run_by(operands[0], folder)
    elif (module := _option(arguments[:3], "-m")) and _INTERPRETER.fullmatch(name):
        for ending in (".py", "/__main__.py"):
            yield CheckScript(_joined(folder, module.replace(".", "/") + ending)), folder
        yield from _run_by_program(module, (), folder) if module in _TASK_FILES else ()
    elif name in _SHELLS or _INTERPRETER.fullmatch(name):
        is_inline = not {"-c", "--eval", "--test", "--check", "-n"}.isdisjoint(arguments[:1])
        files = [word for word in operands if name in _SHELLS or re.search(r"[./]", word)]
        preloaded = [word for option, word in pairwise(arguments) if option in _PRELOADS and word in files]
        for file in files[: len(preloaded) + 1] if not is_inline else ():
            yield CheckScript(_joined(folder, file)), folder
    elif name in _TASK_FILES:
        yield from ((CheckScript(_joined(folder, file)), folder) for file in _TASK_FILES[name])
    else:
        yield from _entries(name, arguments, operands, folder)


def _entries(
    name: str, arguments: Sequence[str], operands: Sequence[str], folder: str
) -> Iterator[tuple[CheckScript, str]]:
    elsewhere, file = _option(arguments, *_FOLDER_OPTIONS), _option(arguments, "-f", "--file", "--justfile")
    folder = _joined(folder, elsewhere or "")
    names = [word for word in operands if word not in (elsewhere, file) and not word.isdigit()]
    files: Sequence[str] = ("package.json",)
    if name in _MAKEFILES:
        files, names = [file] if file else _MAKEFILES[name], names or [""]
    elif name in _PACKAGE_MANAGERS:
        names = [word for word in names if word not in ("run", "run-script")][:1]
        names = ["test" if word == "t" else word for word in names]
    elif name not in ("npm-run-all", "run-s", "run-p"):
        return
    yield from ((CheckScript(_joined(folder, path), entry), folder) for path in files for entry in names)


def _simple_commands(shell_text: str) -> Iterator[list[str]]:
    """The words of each command without its redirections, and each parenthesis by itself."""
    for line in shell_text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # a quotation that goes on in the next line
            tokens = line.split()
        words: list[str] = []
        for previous, token in zip([";", *tokens], [*tokens, ";"], strict=True):
            if token and not token.strip("();&|"):
                yield from [words] if words else ()
                yield from ([mark] for mark in token if mark in "()")
                words = []
            elif not _REDIRECTION.fullmatch(token):
                is_script = previous == "<" and words and _runs_files(words[-1])
                words += [token] if is_script or not _REDIRECTION.fullmatch(previous) else []


def _unwrapped(words: Sequence[str]) -> list[str]:
    line = "".join(word.replace(" ", "\0") + " " for word in words)
    while wrapper := _WRAPPER.match(line):
        line = line[wrapper.end() :]
    rest = [word.replace("\0", " ") for word in line.split(" ")[:-1]]
    return ["python", *rest] if rest[:1] == ["-m"] else rest


def _option(arguments: Sequence[str], *names: str) -> str | None:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, has_value, value = word.partition("=")
        if name in names:
            return value if has_value else following
    return None


def _is_task_file(path: str) -> bool:
    return any(posixpath.basename(path) in files for files in _TASK_FILES.values())


def _joined(folder: str, path: str) -> str:
    # `$ROOT/scripts/x.sh` mostly starts at the top of the repository.
    from_top = re.fullmatch(r"\$\{?\w+\}?/(.*)", path)
    joined = posixpath.normpath(from_top[1] if from_top else posixpath.join(folder, path))
    return "" if joined == "." else joined
