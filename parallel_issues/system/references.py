"""The templates and crews that ship with the tool, with a repository's own versions laid over them."""

from pathlib import Path
from typing import Any

import msgspec

from parallel_issues.config.encoding import MEGABYTE, read_input
from parallel_issues.config.toml import parse_toml
from parallel_issues.config.values import suggestion
from parallel_issues.errors import UserError
from parallel_issues.lifecycle.staffing import BUILDER, SECOND_OPINION, Crews, CrewSpec
from parallel_issues.model.task import READ_ONLY
from parallel_issues.render.prompt import sample_variables
from parallel_issues.render.templates import OVERRIDES, References

_CREWS = "crews.toml"
_OWN_CREWS = f"{OVERRIDES}/{_CREWS}"


def shipped_folder() -> Path:
    """Inside the package in a wheel, and beside it in a source tree."""
    package = Path(__file__).resolve().parent.parent
    return package / "references" if (package / "references").is_dir() else package.parent / "references"


def load_references(checkout: Path) -> References:
    folder = shipped_folder()
    shipped = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    files = {path.name.lower(): path for path in sorted((checkout / OVERRIDES).glob("*"))}
    overrides = {name: read_input(files[name], "the template", MEGABYTE) for name in shipped if name in files}
    references = References(shipped, overrides)
    references.check_overrides(sample_variables())
    return references


def load_crews(checkout: Path) -> Crews:
    shipped = _read_crews(shipped_folder() / _CREWS)
    if not (checkout / _OWN_CREWS).exists():
        return shipped
    override = _read_crews(checkout / _OWN_CREWS)
    crews = Crews({**shipped.crews, **override.crews}, {**shipped.roles, **override.roles})
    known = crews.roles.keys() - {SECOND_OPINION} | {BUILDER}
    for kind, lineup in override.crews.items():
        names = lineup.members + lineup.at_high_risk + lineup.if_complex
        where = f"{_OWN_CREWS}: the {kind} crew"
        if unknown := [name for name in names if name not in known]:
            hint = suggestion(unknown[0], known) or " Describe it under [roles]."
            raise UserError(f"{where} has the unknown role {unknown[0]!r}.{hint}")
        if kind not in READ_ONLY:
            if names.count(BUILDER) != 1 or BUILDER not in lineup.members:
                raise UserError(f"{where} needs exactly one `{BUILDER}`, among its `members`.")
        elif BUILDER in names or not lineup.members:
            raise UserError(f"{where} changes no code. Give it at least one member, and no `{BUILDER}`.")
    return crews


def _read_crews(file: Path) -> Crews:
    document: dict[str, Any] = parse_toml(read_input(file, "the crews"), _OWN_CREWS, Crews.__struct_fields__)
    try:
        crews = msgspec.convert(document, Crews)
    except msgspec.ValidationError as error:
        raise UserError(f"{_OWN_CREWS}: {error}. Correct it, or delete it to use the built-in crews.") from error
    lineups = [(lineup, CrewSpec.__struct_fields__) for lineup in document.get("crews", {}).values()]
    for table, known in [(document, Crews.__struct_fields__), *lineups]:
        if unknown := [key for key in table if key not in known]:
            raise UserError(f"{_OWN_CREWS}: `{unknown[0]}` is not a key here. Use one of: {', '.join(known)}.")
    return crews
