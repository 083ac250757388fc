"""The crews that ship with the tool, with a repository's changes laid over them."""

from pathlib import Path
from typing import Any

import msgspec

from parallel_issues.config.encoding import read_input
from parallel_issues.config.toml import parse_toml
from parallel_issues.config.values import suggestion
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import SECOND_OPINION, Crews
from parallel_issues.lifecycle.states import BUILDER
from parallel_issues.model.task import READ_ONLY
from parallel_issues.render.templates import OVERRIDES
from parallel_issues.system.references import shipped_folder

_NAME = "crews.toml"
_THEIRS = f"{OVERRIDES}/{_NAME}"


def load_crews(checkout: Path) -> Crews:
    shipped = _read(shipped_folder() / _NAME)
    if not (checkout / _THEIRS).exists():
        return shipped
    theirs = _read(checkout / _THEIRS)
    crews = Crews({**shipped.crews, **theirs.crews}, {**shipped.roles, **theirs.roles})
    known = crews.roles.keys() - {SECOND_OPINION} | {BUILDER}
    for kind, lineup in theirs.crews.items():
        names = lineup.members + lineup.at_high_risk + lineup.if_complex
        where = f"{_THEIRS}: the {kind} crew"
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
    document: dict[str, Any] = parse_toml(read_input(file, "the crews"), _THEIRS, ("crews", "roles"))
    try:
        crews = msgspec.convert(document, Crews)
    except msgspec.ValidationError as error:
        raise UserError(f"{_THEIRS}: {error}. Mend it, or delete it to use the built-in crews.") from error
    keys: list[tuple[str, tuple[str, ...]]] = [(key, ("crews", "roles")) for key in document]
    lineups = document.get("crews", {}).values()
    keys += [(key, ("members", "at_high_risk", "if_complex")) for lineup in lineups for key in lineup]
    for key, known in keys:
        if key not in known:
            raise UserError(f"{_THEIRS}: `{key}` is not a key here. Use one of: {', '.join(known)}.")
    return crews
