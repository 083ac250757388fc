"""The crews that ship with the tool, with a repository's changes laid over them."""

from pathlib import Path
from typing import Any

import msgspec

from parallel_issues.config.encoding import read_input
from parallel_issues.config.toml import parse_toml
from parallel_issues.config.values import suggestion
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import BUILDER, SECOND_OPINION, Crews, Lineup
from parallel_issues.model.task import READ_ONLY
from parallel_issues.render.templates import OVERRIDES
from parallel_issues.system.references import shipped_folder

_NAME = "crews.toml"
_OVERRIDE = f"{OVERRIDES}/{_NAME}"


def load_crews(checkout: Path) -> Crews:
    shipped = _read(shipped_folder() / _NAME)
    if not (checkout / _OVERRIDE).exists():
        return shipped
    override = _read(checkout / _OVERRIDE)
    crews = Crews({**shipped.crews, **override.crews}, {**shipped.roles, **override.roles})
    known = crews.roles.keys() - {SECOND_OPINION} | {BUILDER}
    for kind, lineup in override.crews.items():
        names = lineup.members + lineup.at_high_risk + lineup.if_complex
        where = f"{_OVERRIDE}: the {kind} crew"
        if unknown := [name for name in names if name not in known]:
            hint = suggestion(unknown[0], known) or " Describe it under [roles]."
            raise UserError(f"{where} has the unknown role {unknown[0]!r}.{hint}")
        if kind not in READ_ONLY:
            if names.count(BUILDER) != 1 or BUILDER not in lineup.members:
                raise UserError(f"{where} needs exactly one `{BUILDER}`, among its `members`.")
        elif BUILDER in names or not lineup.members:
            raise UserError(f"{where} changes no code. Give it at least one member, and no `{BUILDER}`.")
    return crews


def _read(file: Path) -> Crews:
    document: dict[str, Any] = parse_toml(read_input(file, "the crews"), _OVERRIDE, Crews.__struct_fields__)
    try:
        crews = msgspec.convert(document, Crews)
    except msgspec.ValidationError as error:
        raise UserError(f"{_OVERRIDE}: {error}. Correct it, or delete it to use the built-in crews.") from error
    _refuse_unknown_keys(document, Crews.__struct_fields__)
    for lineup in document.get("crews", {}).values():
        _refuse_unknown_keys(lineup, Lineup.__struct_fields__)
    return crews


def _refuse_unknown_keys(table: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise UserError(f"{_OVERRIDE}: `{key}` is not a key here. Use one of: {', '.join(known)}.")
