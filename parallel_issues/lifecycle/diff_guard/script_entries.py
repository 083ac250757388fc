"""The part of a Makefile or a package.json that one command runs, so that edits to the rest do not count."""

import json
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from parallel_issues.structs import Struct

_VARIABLE = re.compile(r"(?:(?:export|override|define)\s+)*([\w.-]+)\s*(?:[:+?!]*=(.*)|$)")
_RULE = re.compile(r"@?([^:=#\t][^:#]*?)::?(?!=)([^;#]*)(?:;(.*))?")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}")
_AFFECT_ALL = (".IGNORE", ".ONESHELL", ".SHELLFLAGS", ".DEFAULT_GOAL", "SHELL", "MAKEFLAGS")


class ScriptEntry(Struct, frozen=True):
    lines: tuple[str, ...] = ()  # as they are written
    commands: tuple[str, ...] = ()


def package_script(text: str, name: str) -> ScriptEntry:
    """With the scripts that npm runs before and after it. `name` may be a glob, as for npm-run-all."""
    try:
        scripts = json.loads(text.lstrip("\ufeff"))["scripts"]
        patterns = (name, f"pre{name}", f"post{name}")
        found = {key: str(scripts[key]) for key in sorted(scripts) if any(fnmatchcase(key, p) for p in patterns)}
    except (ValueError, LookupError, TypeError, RecursionError):
        return ScriptEntry()
    return ScriptEntry(tuple(f'"{key}": {json.dumps(found[key])}' for key in found), tuple(found.values()))


def make_target(text: str, name: str) -> ScriptEntry:
    """With its prerequisites and variables. Without a name, the default target. A justfile reads the same."""
    makefile = _Makefile(text)
    default = makefile.values.get(".DEFAULT_GOAL", "").strip() or next(filter(_is_goal, makefile.recipes), "")
    needed, pending = {}, [name or default, *_AFFECT_ALL]
    while pending:
        if (each := pending.pop()) not in needed:
            needed[each] = lines = makefile.lines.get(each, [])
            pending += makefile.expand(makefile.prerequisites.get(each, "")).split()
            pending += [one or other for line in lines for one, other in _REFERENCE.findall(line)]
    commands = (makefile.expand(line).lstrip("@-+ \t") for each in needed for line in makefile.recipes.get(each, ()))
    return ScriptEntry(tuple(line for each in sorted(needed) for line in needed[each]), tuple(commands))


class _Makefile:
    def __init__(self, text: str) -> None:
        self.lines: dict[str, list[str]] = {}  # by target or variable
        self.recipes: dict[str, list[str]] = {}
        self.prerequisites: dict[str, str] = {}
        self.values = {"MAKE": "make"}
        current: Iterable[str] = ()
        for line in re.sub(r"\s*\\\r?\n\s*", " ", text).splitlines():
            if not line.strip() or line.lstrip().startswith("#") or re.match(r"ifn?(eq|def)\b|else\b|endif\b", line):
                continue
            if line[0] in " \t":
                for name in current:
                    self.recipes.setdefault(name, []).append(line)
            elif variable := _VARIABLE.match(line):
                current = [variable[1]]
                self.values[variable[1]] = variable[2] or ""
            elif rule := _RULE.match(line):
                current = rule[1].split()
                for name in current:
                    self.prerequisites[name] = f"{self.prerequisites.get(name, '')} {rule[2]}"
                    self.recipes.setdefault(name, []).append(rule[3] or "")
            else:
                current = ()
            for name in current:
                self.lines.setdefault(name, []).append(line.partition(" ##")[0].rstrip())

    def expand(self, text: str) -> str:
        for _ in range(3):
            text = _REFERENCE.sub(lambda found: self.values.get(found[1] or found[2], "").strip(), text)[:10_000]
        return text


def _is_goal(target: str) -> bool:
    return not target.startswith(".") and "%" not in target
