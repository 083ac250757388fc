"""The configuration file, with the command line's flags laid over it. Every field of Settings is a key."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from parallel_issues.config import forms, settings, values
from parallel_issues.config.encoding import MEGABYTE, read_input
from parallel_issues.config.forges import ForgeKind
from parallel_issues.config.hosts import parse_hosts
from parallel_issues.config.settings import COMMAND_AGENT, WORKERS_AGENT, AgentSettings, Gate, Settings, Unknown
from parallel_issues.config.toml import line_of, parse_toml
from parallel_issues.config.values import quoted
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct, replace

FILE_NAME = ".parallel-issues.toml"
_SHORTHANDS = ("max", "agent_command", "no_auto_approve", "no_route", "mode")
KEYS = frozenset({*Settings.__struct_fields__, *_SHORTHANDS, "model", "args"})
_AGENT_KEYS = AgentSettings.__struct_fields__
# Keys that may also name a gate: those that are likely names for one, and those that an earlier release did not have.
_ALSO_GATE_NAMES = (
    "check", "json", "model", "copy", "base", "check_base",
    "pr", "draft", "signoff", "branch_name", "hold_labels", "trusted_bots", "push_to", "watch", "forge", "models",
    "plan_dir", "stack", "protect", "unprotect", "sandbox", "sandbox_read", "sandbox_write", "sandbox_hosts",
)  # fmt: skip
_WORK_OPTIONS = ("parent", "label", "milestone", "all_ready", "issues", "tasks", "list", "describe", "plan")


class Mode(StrEnum):
    LIGHT = "light"
    PRODUCTION = "production"


class KeyLocation(Struct, frozen=True):
    """Where a value was given: a key in the file's text, or else a flag."""

    path: tuple[str, ...] = ()
    text: str | None = None

    def __str__(self) -> str:
        if self.text is None:
            return "--" + ".".join(self.path).replace("_", "-")
        line = line_of(self.text, self.path)
        return f"{quoted('.'.join(self.path))} ({FILE_NAME}{f' line {line}' if line else ''})"


def load_settings(checkout: Path, flags: Mapping[str, object], *, hands_out_jobs: bool = False) -> Settings:
    """`flags` holds the options under their keys' names, with None for those that were not given."""
    path = checkout / FILE_NAME
    text = read_input(path, "the configuration", MEGABYTE) if path.exists() or path.is_symlink() else ""
    places: dict[str, KeyLocation] = {}
    in_file = _read_layer(parse_toml(text, FILE_NAME, KEYS), KeyLocation(text=text), places)
    in_flags = _read_layer({key: value for key, value in flags.items() if value is not None}, KeyLocation(), places)
    chosen = {name: value for name, value in (in_file | in_flags).items() if name not in _AGENT_KEYS}
    limit = chosen.get("max_panes")
    for name in ("panes", "take"):
        if limit and chosen.get(name, 0) > limit:
            problem = f"{places[name]} is {chosen[name]}, above the {limit} that {places['max_panes']} allows"
            raise UserError(f"{problem}. Ask for {limit} or fewer, or raise the limit.")
    wanted = max(Settings().panes, chosen.get("take", 0))
    chosen.setdefault("panes", min(wanted, limit or wanted))
    if "take" in chosen:
        chosen.setdefault("unknown", Unknown.SKIP)
    chosen.setdefault("agent", WORKERS_AGENT if hands_out_jobs and chosen.get("temporal") else Settings().agent)
    chosen["agents"] = _agents(chosen["agent"], in_file, in_flags)
    chosen["model"] = in_flags.get("model")
    if in_file.get("agent", chosen["agent"]) != chosen["agent"]:  # as for `model`, below
        chosen.pop("models", None)
    return Settings(**chosen)


def with_flags(chosen: Settings, flags: Mapping[str, object]) -> Settings:
    """A run's settings, with the flags of a later command."""
    layer = _read_layer(flags, KeyLocation(), {})
    if "take" in layer:
        layer.setdefault("unknown", Unknown.SKIP)
    return replace(chosen, **layer)


def _read_layer(table: Mapping[str, object], top: KeyLocation, places: dict[str, KeyLocation]) -> dict[str, Any]:
    """What the file or the flags set, by the names of the fields. Adds to `places` where each was set."""
    layer: dict[str, Any] = {}
    for key, written, place in _entries(table, top, KEYS):
        for name, value in _fields_set_by(key, written, place).items():
            if layer.setdefault(name, value) != value:
                raise UserError(f"{places[name]} and {place} disagree. Keep one of the two.")
            places[name] = place
    return layer


def _agents(chosen: str, in_file: Mapping[str, Any], in_flags: Mapping[str, Any]) -> dict[str, AgentSettings]:
    """The `[agents]` tables, with the top-level `command`, `model` and `args` entered for their agents."""
    agents: dict[str, dict[str, Any]] = defaultdict(dict, in_file.get("agents", {}))
    if command := in_flags.get("command") or in_file.get("command"):
        agents[COMMAND_AGENT]["command"] = command
    # A model's name means nothing to another vendor's agent, so it stays with the agent that the file names.
    owner = in_file.get("agent", chosen)
    for field in ("model", "args"):
        if field in in_file:
            agents[owner][field] = agents[owner].get(field) or in_file[field]
    if "args" in in_flags:
        agents[chosen]["args"] = in_flags["args"]
    return {name: AgentSettings(**fields) for name, fields in agents.items()}


def _entries(table: object, place: KeyLocation, known: Collection[str] = ()) -> Iterator[tuple[str, Any, KeyLocation]]:
    """A table's entries, with keys in lower case. Where they are `known`, `-` reads as `_` and others are refused."""
    if not isinstance(table, Mapping):
        raise UserError(f"{place} is {quoted(table)}. Write it as a table, under `[{'.'.join(place.path)}]`.")
    seen = set()
    for written, value in table.items():
        key = values.key_name(written) if known else written.strip().lower()
        at = KeyLocation((*place.path, written), place.text)
        if known and key not in known:
            raise UserError(f"{at} is not a setting.{_unknown_key_advice(key, place, known)}")
        if key in seen:
            raise UserError(f"{at} is set twice, in two spellings. Keep one.")
        seen.add(key)
        yield key, value, at


def _unknown_key_advice(key: str, place: KeyLocation, known: Collection[str]) -> str:
    if place.path and key in KEYS:
        return " A top-level key must stand above the first [table]: move it up."
    if not place.path and key in _PULL_PARSERS:
        return " Put it under `[pr]`."
    if not place.path and key in _WORK_OPTIONS:
        return f" It chooses the work: give `--{key.replace('_', '-')}` on the command line."
    if not place.path and key in ("parallel_issues", "tool"):
        return " Settings stand at the top of the file, under no table: remove that line."
    return values.suggestion(key, known) or f" Remove it, or use the nearest key, `{values.nearest(key, known, 0)}`."


def _fields_set_by(key: str, value: object, place: KeyLocation) -> dict[str, object]:
    if key == "max":
        return {"panes": values.parse_count(value, place), "rolling": True}
    if key == "agent_command":
        return {"agent": COMMAND_AGENT, "command": forms.parse_argv(value, place)}
    if key == "pr":
        table = {name: _PULL_PARSERS[name](item, at) for name, item, at in _entries(value, place, _PULL_PARSERS)}
        draft = {"draft": table.pop("draft")} if "draft" in table else {}
        return {"pr": settings.PullSettings(**table), **draft}
    if key == "mode":
        return {"full_power": values.parse_choice(value, place, Mode) is Mode.PRODUCTION}
    if key.startswith("no_"):
        return {key.removeprefix("no_"): not values.parse_switch(value, place)}
    return {key: _PARSERS[key](value, place)}


def _gates(value: object, place: KeyLocation) -> tuple[Gate, ...]:
    if isinstance(value, list | tuple):
        raise UserError(f"{place} is a list. Write one shell command as text, or name several in a `[check]` table.")
    if not isinstance(value, Mapping):
        command = values.parse_command(value, place)
        return (Gate("check", command),) if command else ()
    gates = []
    for name, written, at in _entries(value, place):
        # A setting written below `[check]` lands in that table, and must not be run as a command.
        if name.replace("-", "_") in KEYS.difference(_ALSO_GATE_NAMES):
            raise UserError(f"{at} is a setting, not a gate. Move it above the first [table], or rename the gate.")
        if not (command := values.parse_command(written, at)):
            raise UserError(f"{at} is empty, so it could never fail. Give it a command, or remove it.")
        gates.append(Gate(at.path[-1].strip(), command))
    return tuple(gates)


def _agent_table(table: object, place: KeyLocation) -> dict[str, object]:
    return {key: _PARSERS[key](value, at) for key, value, at in _entries(table, place, _AGENT_KEYS)}


def _models(value: object, place: KeyLocation) -> dict[str, str]:
    entries = _entries(value, place, ("simple", "medium", "complex"))
    return {size: name for size, written, at in entries if (name := values.parse_text(written, at))}


def _lists(value: object, place: KeyLocation) -> dict[str, tuple[str, ...]]:
    return {key.replace("-", "_"): values.parse_texts(items, at) for key, items, at in _entries(value, place)}


_PULL_PARSERS: dict[str, Callable[[object, KeyLocation], Any]] = {
    "draft": values.parse_switch,
    "labels": lambda value, place: tuple(dict.fromkeys(values.parse_texts(value, place))),
    "reviewers": partial(forms.parse_logins, teams=True),
    "assignees": forms.parse_logins,
    "template": forms.parse_template,
}
_PARSERS: dict[str, Callable[[object, KeyLocation], object]] = {
    **{key: values.parse_switch for key, kind in Settings.__annotations__.items() if kind is bool},
    **dict.fromkeys(("panes", "max_panes", "take", "list_warn", "list_max"), values.parse_count),
    **dict.fromkeys(("timeout", "stall", "lease"), forms.parse_time_limit),
    **dict.fromkeys(("ci_timeout", "ci_settle", "ci_grace"), values.parse_duration),
    **dict.fromkeys(
        ("model", "skill", "temporal", "push_to"), lambda value, place: values.parse_text(value, place) or None
    ),
    **dict.fromkeys(("setup", "notify"), lambda value, place: values.parse_command(value, place) or None),
    **dict.fromkeys(("base", "into"), forms.parse_branch),
    "ignore_checks": values.parse_texts,
    **dict.fromkeys(("copy", "protect", "unprotect", "owned"), forms.parse_paths),
    "land": partial(values.parse_choice, choices=settings.Land),
    "merge": partial(values.parse_choice, choices=settings.MergeMode),
    "merge_method": partial(values.parse_choice, choices=settings.MergeMethod),
    "unknown": partial(values.parse_choice, choices=Unknown),
    "agent": forms.parse_name,
    "agents": lambda value, place: {name: _agent_table(table, at) for name, table, at in _entries(value, place)},
    "command": forms.parse_argv,
    "models": _models,
    "plan_dir": forms.parse_folder,
    "args": values.parse_words,
    "reviewer": lambda value, place: values.parse_text(value, place).lower() or None,
    "forge": partial(values.parse_choice, choices=ForgeKind),
    "repo": forms.parse_repo,
    "branch_name": forms.parse_branch_name,
    **dict.fromkeys(("sandbox_read", "sandbox_write"), forms.parse_machine_paths),
    "sandbox_hosts": parse_hosts,
    "check": _gates,
    "hold_labels": values.parse_texts,
    "trusted_bots": forms.parse_bots,
    "budget": values.parse_money,
    "repairs": partial(values.parse_count, least=0),
    "vocabulary": _lists,
}
