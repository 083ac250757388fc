"""A plan's JSON, which a person may have edited, read into the model's types."""

import math
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from msgspec.structs import FieldInfo, fields

from parallel_issues.config.values import nearest, parse_choice, parse_count, parse_switch, quoted
from parallel_issues.errors import UserError
from parallel_issues.model.task import PLAN_SCHEMA, Plan, Skipped, Task
from parallel_issues.sources.json_text import field_name, fields_of, json_values, storable
from parallel_issues.structs import Struct, replace
from parallel_issues.text import listing

_ADVICE = "Write one with `--dry-run --json`."
_OPTIONAL: Mapping[type, Mapping[str, str]] = {Task: {"title": ""}, Skipped: {"detail": ""}}


def parse_plan(text: str) -> Plan:
    """The plan as written, with a warning for the keys that this version does not know."""
    value = plan_object(text)
    unknown: dict[str, None] = {}
    plan: Plan = _convert(value, Plan, "", unknown)
    if not unknown:
        return plan
    return replace(plan, warnings=(*plan.warnings, f"Unknown keys in the plan are ignored: {listing(unknown)}."))


def plan_object(text: str) -> object:
    (value, _), *more = json_values(text, "The plan", _ADVICE)
    top = fields_of(value)
    if isinstance(value, list) or "number" in top:
        raise UserError(f"That is no plan. If it is an export of issues, give it to --issues. {_ADVICE}")
    if more:
        raise UserError(f"The plan holds a second JSON value, from line {more[0][1]}. Keep only one.")
    schema = parse_count(top.get("schema", PLAN_SCHEMA), "The plan's `schema`")
    if schema > PLAN_SCHEMA:
        raise UserError(
            f"The plan has schema {schema}, and this version reads up to {PLAN_SCHEMA}. "
            "Upgrade parallel-issues, or plan again."
        )
    if missing := [f"`{key}`" for key in ("waves", "tasks") if key not in top]:
        raise UserError(f"The plan has no {' and no '.join(missing)}. {_ADVICE}")
    return value


def _convert(value: object, kind: Any, path: str, unknown: dict[str, None]) -> Any:
    if isinstance(kind, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    if kind is str and isinstance(value, str):
        return storable(value)
    what = f"The plan's `{path}`"
    if isinstance(kind, type) and issubclass(kind, Struct):
        return _record(value, kind, path, unknown)
    if get_origin(kind) is tuple:
        # A wave must be a list: `"waves": [1, 2]` could be one wave or two.
        single = get_args(kind)[0] is str and not path.startswith("waves") and isinstance(value, str | int)
        items = [value] if single else value
        if not isinstance(items, list):
            raise UserError(f"{what} is {quoted(value)}. Write it as a list, in [brackets].")
        return tuple(_convert(item, get_args(kind)[0], f"{path}[{index}]", unknown) for index, item in enumerate(items))
    if get_origin(kind) is Mapping:
        entries = _object(value, path).items()
        return {storable(key): _convert(item, get_args(kind)[1], f"{path}.{key}", unknown) for key, item in entries}
    return _scalar(value, kind, what)


def _scalar(value: object, kind: Any, what: str) -> object:
    if kind is bool:
        return parse_switch(value, what)
    if kind is int:
        return value if type(value) is int and 0 <= value < 2**63 else parse_count(value, what, least=0)
    if issubclass(kind, StrEnum):
        return parse_choice(str(value).replace("_", "-"), what, kind)
    if kind is str and type(value) is int:
        return str(value)
    if kind is float and not isinstance(value, bool):
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if math.isfinite(number):
            return number
    raise UserError(f"{what} is {quoted(value)}. Write it as {'text, in quotes' if kind is str else 'a number'}.")


def _object(value: object, path: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise UserError(f"The plan's `{path}` is {quoted(value)}. Write it as an object, in {{braces}}.")
    return value


@cache
def _fields(kind: type[Struct]) -> dict[str, FieldInfo]:
    return {field_name(field.name): field for field in fields(kind)}


def _record(value: object, kind: type[Struct], path: str, unknown: dict[str, None]) -> object:
    known, given = _fields(kind), {}
    for key, item in _object(value, path).items():
        field = known.get(field_name(key))
        place = f"{path}.{key}".lstrip(".")
        if not field:
            # A slip in these would silently drop a dependency or a claim.
            if kind is Task and (meant := nearest(key, ("depends_on", "files", "predicted_files"), cutoff=0.75)):
                raise UserError(f"The plan's {quoted(place)} is not a key. Did you mean `{meant}`?")
            unknown[quoted(key)] = None
        elif field.name in given:
            raise UserError(f"The plan's `{place}` is given twice, in two spellings. Keep one.")
        elif item is not None:
            given[field.name] = _convert(item, field.type, place, unknown)
    given = {**_OPTIONAL.get(kind, {}), **given}
    for field in known.values():
        if field.name not in given and field.required:
            raise UserError(f"The plan's `{path}` has no `{field.name}`. Add it.")
    return kind(**given)
