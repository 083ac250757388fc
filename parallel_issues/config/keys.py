"""Which keys exist, and how the value of each is read. Every field of Settings is a key."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum
from functools import partial
from types import NoneType, UnionType
from typing import Any, get_args

from parallel_issues.config import values
from parallel_issues.config.settings import COMMAND_AGENT, AgentSettings, Gate, Settings
from parallel_issues.config.toml import line_of
from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct

FILE_NAME = ".parallel-issues.toml"
_WORK_OPTIONS = ("parent", "label", "milestone", "all_ready", "issues", "tasks", "list", "describe", "plan")


class Mode(StrEnum):
    LIGHT = "light"
    PRODUCTION = "production"


class KeyLocation(Struct, frozen=True):
    """Where a value was given: a key in the file's text, or else a flag."""

    path: tuple[str, ...] = ()
    text: str | None = None

    def __truediv__(self, key: str) -> "KeyLocation":
        return KeyLocation((*self.path, key), self.text)

    def __str__(self) -> str:
        if self.text is None:
            return "--" + ".".join(self.path).replace("_", "-")
        line = line_of(self.text, self.path)
        return f"{quoted('.'.join(self.path))} ({FILE_NAME}{f' line {line}' if line else ''})"


_Parser = Callable[[object, KeyLocation], object]


def entries(
    table: object, place: KeyLocation, known: Collection[str] | None = None
) -> Iterator[tuple[str, object, KeyLocation]]:
    """A table's entries, with keys in lower case. Where they are `known`, `-` reads as `_` and others are refused."""
    if not isinstance(table, Mapping):
        raise UserError(f"{place} is {quoted(table)}. Write it as a table, under `[{'.'.join(place.path)}]`.")
    seen = set()
    for written, value in table.items():
        key = written.strip().lower()
        if known is not None:
            key = values.key_name(key)
            if key not in known:
                raise UserError(f"{place / written} is not a setting.{_unknown_key_advice(key, place, known)}")
        if key in seen:
            raise UserError(f"{place / written} is set twice, in two spellings. Keep one.")
        seen.add(key)
        yield key, value, place / written


def read(key: str, value: object, place: KeyLocation) -> dict[str, object]:
    """The fields of Settings that a key sets, or the `command`, `model` or `args` of whichever agent is chosen."""
    if key in _SHORTHANDS:
        return _SHORTHANDS[key](value, place)
    return {key: _parser_for(key)(value, place)}


def _unknown_key_advice(key: str, place: KeyLocation, known: Collection[str]) -> str:
    if place.path and key in KEYS:
        return " A top-level key must stand above the first [table]: move it up."
    if not place.path and key in _WORK_OPTIONS:
        return f" It chooses the work: give `--{key.replace('_', '-')}` on the command line."
    if not place.path and key in ("parallel_issues", "tool"):
        return " Settings stand at the top of the file, under no table: remove that line."
    return values.suggestion(key, known) or f" Remove it, or use the nearest key, `{values.nearest(key, known, 0)}`."


def _parser_for(key: str) -> _Parser:
    if key in _BY_KEY:
        return _BY_KEY[key]
    kind = _TYPES[key]
    if isinstance(kind, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    return _BY_TYPE.get(kind) or partial(values.parse_choice, choices=kind)


def _name(value: object, place: KeyLocation) -> str:
    name = values.parse_text(value, place)
    if not name:
        raise UserError(f"{place} is empty. Give a name, or leave it out.")
    return name.lower()


def _branch(value: object, place: KeyLocation) -> str:
    name = values.parse_text(str(value) if type(value) is int else value, place)
    if not name or name.startswith("-") or re.search(r"\s", name):
        raise UserError(f"{place} is {quoted(value)}, which git does not take as a branch. Give a branch's name.")
    return name


def _repo(value: object, place: KeyLocation) -> str:
    written = values.parse_text(value, place).removesuffix("/").removesuffix(".git")
    found = re.fullmatch(r"(?:(?:https?://)?(?:www\.)?github\.com/)?(\w[\w.-]*/\.?[\w-][\w.-]*)", written, re.I | re.A)
    if not found:
        raise UserError(f"{place} is {quoted(value)}. Write it as OWNER/NAME.")
    return found[1]


def _time_limit(value: object, place: KeyLocation) -> float:
    seconds = values.parse_duration(value, place)
    if not seconds:
        raise UserError(f"{place} is zero, which would end every attempt at once. Give a longer time.")
    return seconds


def _paths(value: object, place: KeyLocation) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values.parse_path(path, place) for path in values.parse_texts(value, place)))


def _shell(value: object, place: KeyLocation) -> str | None:
    return values.parse_command(value, place) or None


def _gates(value: object, place: KeyLocation) -> tuple[Gate, ...]:
    if isinstance(value, list | tuple):
        raise UserError(f"{place} is a list. Write one shell command as text, or name several in a `[check]` table.")
    if not isinstance(value, Mapping):
        command = values.parse_command(value, place)
        return (Gate("check", command),) if command else ()
    gates = []
    for name, written, at in entries(value, place):
        # A setting written below `[check]` lands in that table, and must not be run as a command.
        if name.replace("-", "_") in KEYS.difference(_GATE_NAMES):
            raise UserError(f"{at} is a setting, not a gate. Move it above the first [table], or rename the gate.")
        if not (command := values.parse_command(written, at)):
            raise UserError(f"{at} is empty, so it could never fail. Give it a command, or remove it.")
        gates.append(Gate(at.path[-1].strip(), command))
    return tuple(gates)


def _command(value: object, place: KeyLocation) -> tuple[str, ...]:
    words = values.parse_words(value, place)
    if not words or not words[0].strip():
        raise UserError(f"{place} is empty. Give the program to start, and its arguments.")
    return (words[0].strip(), *words[1:])


def _agents(value: object, place: KeyLocation) -> dict[str, AgentSettings]:
    agents = {}
    for name, table, at in entries(value, place):
        given: dict[str, Any] = {
            key: _AGENT_KEYS[key](item, where) for key, item, where in entries(table, at, _AGENT_KEYS)
        }
        agents[name] = AgentSettings(**given)
    return agents


def _lists(value: object, place: KeyLocation) -> dict[str, tuple[str, ...]]:
    return {key.replace("-", "_"): values.parse_texts(items, at) for key, items, at in entries(value, place)}


_TYPES = Settings.__annotations__
_GATE_NAMES = ("check", "json", "model", "copy", "base")  # keys that are also likely names for a gate
_BY_TYPE: dict[Any, _Parser] = {
    bool: values.parse_switch,
    int: values.parse_count,
    float: values.parse_duration,
    str: lambda value, place: values.parse_text(value, place) or None,
    tuple[str, ...]: values.parse_texts,
    Mapping[str, tuple[str, ...]]: _lists,
}
_AGENT_KEYS = {"command": _command, "model": _BY_TYPE[str], "args": values.parse_words}
_BY_KEY: dict[str, _Parser] = {
    "agent": _name,
    "reviewer": lambda value, place: values.parse_text(value, place).lower() or None,
    "agents": _agents,
    "repo": _repo,
    "base": _branch,
    "into": _branch,
    "check": _gates,
    "setup": _shell,
    "notify": _shell,
    "copy": _paths,
    "owned": _paths,
    "timeout": _time_limit,
    "stall": _time_limit,
    "lease": _time_limit,
    "budget": values.parse_money,
    "repairs": partial(values.parse_count, least=0),
    "model": _AGENT_KEYS["model"],
    "args": _AGENT_KEYS["args"],
}
_SHORTHANDS: dict[str, Callable[[object, KeyLocation], dict[str, object]]] = {
    "max": lambda value, place: {"panes": values.parse_count(value, place), "rolling": True},
    "agent_command": lambda value, place: {"agent": COMMAND_AGENT, "command": _command(value, place)},
    "no_auto_approve": lambda value, place: {"auto_approve": not values.parse_switch(value, place)},
    "no_route": lambda value, place: {"route": not values.parse_switch(value, place)},
    "mode": lambda value, place: {"full_power": values.parse_choice(value, place, Mode) is Mode.PRODUCTION},
}
KEYS = frozenset({*_TYPES, *_SHORTHANDS, "model", "args"})
