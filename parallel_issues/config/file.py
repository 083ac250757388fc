"""The configuration file, with the command line's flags laid over it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parallel_issues.config import keys
from parallel_issues.config.encoding import MEGABYTE, read_input
from parallel_issues.config.keys import FILE_NAME, KeyLocation
from parallel_issues.config.settings import COMMAND_AGENT, WORKERS_AGENT, AgentSettings, Settings, Unknown
from parallel_issues.config.toml import parse_toml
from parallel_issues.errors import UserError
from parallel_issues.structs import Struct, replace


class _LocatedValue(Struct, frozen=True):
    value: Any
    place: KeyLocation


_Layer = dict[str, _LocatedValue]  # what the file or the flags set, by the names of the fields of Settings


def load_settings(checkout: Path, flags: Mapping[str, object], *, hands_out_jobs: bool = False) -> Settings:
    """`flags` holds the options that were given, under their keys' names and as they were from_flags."""
    file = _file_layer(checkout / FILE_NAME)
    from_flags = _read_layer({key: value for key, value in flags.items() if value is not None}, KeyLocation())
    given = file | from_flags
    _check_panes(given)
    chosen = {name: entry.value for name, entry in given.items() if name not in ("command", "model", "args")}
    wanted = max(Settings().panes, chosen.get("take", 0))
    chosen.setdefault("panes", min(wanted, chosen.get("max_panes", wanted)))
    if "take" in chosen:
        chosen.setdefault("unknown", Unknown.SKIP)
    if hands_out_jobs and chosen.get("temporal"):
        chosen.setdefault("agent", WORKERS_AGENT)
    settings = Settings(**chosen)
    return replace(settings, agents=_agents(settings, file, from_flags))


def _file_layer(path: Path) -> _Layer:
    if not path.exists() and not path.is_symlink():
        return {}
    text = read_input(path, "the configuration", MEGABYTE)
    return _read_layer(parse_toml(text, FILE_NAME, keys.KEYS), KeyLocation(text=text))


def _read_layer(table: Mapping[str, object], top: KeyLocation) -> _Layer:
    layer: _Layer = {}
    for key, written, place in keys.entries(table, top, keys.KEYS):
        for name, value in keys.read(key, written, place).items():
            if name in layer and layer[name].value != value:
                raise UserError(f"{layer[name].place} and {place} disagree. Keep one of the two.")
            layer[name] = _LocatedValue(value, place)
    return layer


def _check_panes(given: _Layer) -> None:
    if limit := given.get("max_panes"):
        for entry in filter(None, (given.get("panes"), given.get("take"))):
            if entry.value > limit.value:
                raise UserError(
                    f"{entry.place} is {entry.value}, above the {limit.value} that {limit.place} allows. "
                    f"Ask for {limit.value} or fewer, or raise the limit."
                )


def _agents(settings: Settings, file: _Layer, from_flags: _Layer) -> dict[str, AgentSettings]:
    agents = dict(settings.agents)

    def set_field(name: str, field: str, value: Any) -> None:
        agents[name] = replace(agents.get(name, AgentSettings()), **{field: value})

    if command := (file | from_flags).get("command"):
        set_field(COMMAND_AGENT, "command", command.value)
    # A model's name means nothing to another vendor's agent, so it stays with the agent that the file names.
    owner = file["agent"].value if "agent" in file else settings.agent
    for field in ("model", "args"):
        if field in file and not getattr(agents.get(owner), field, None):
            set_field(owner, field, file[field].value)
        if field in from_flags:
            set_field(settings.agent, field, from_flags[field].value)
    return agents
