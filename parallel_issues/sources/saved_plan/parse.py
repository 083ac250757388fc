"""Parses a plan's JSON, which a person may have edited, into a `Plan`."""

import math
from typing import Any

import msgspec
from msgspec import inspect

from parallel_issues.config.values import nearest, parse_choice, parse_count, parse_switch, quoted
from parallel_issues.errors import UserError
from parallel_issues.model.task import PLAN_SCHEMA, Plan, Skipped, Task
from parallel_issues.sources.json_text import field_name, fields_of, json_values, storable, title_warnings
from parallel_issues.structs import replace
from parallel_issues.text import listing

_ADVICE = "Write one with `--dry-run --json`."
_MAY_BE_LEFT_OUT: dict[type, dict[str, object]] = {Task: {"title": ""}, Skipped: {"detail": ""}}
_NEVER_IGNORED = ("depends_on", "files", "predicted_files")  # a typo in one would drop a dependency or a claim


def parse_plan(text: str) -> Plan:
    """The plan as written, with warnings for what is ignored."""
    unknown: dict[str, None] = {}
    document = _normalised(plan_object(text), inspect.type_info(Plan), "", unknown)
    try:
        plan = msgspec.convert(document, Plan, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace(" - at `$.", " at `")
        raise UserError(f"The plan cannot be read: {problem}. Correct it, or plan again.") from None
    warnings = title_warnings(text, Plan.__struct_fields__)
    if unknown:
        warnings.append(f"Unknown keys in the plan are ignored: {listing(unknown)}.")
    return replace(plan, warnings=(*plan.warnings, *warnings))


def plan_object(text: str) -> object:
    """The file's one JSON object, once it is known to be a plan in a schema that this version reads."""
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


def _normalised(value: object, expected: inspect.Type, path: str, unknown: dict[str, None]) -> Any:
    """The value as msgspec expects it: keys and choices in our spelling, and numbers as text where text belongs."""
    what = f"The plan's `{path}`"
    match expected, value:
        case inspect.UnionType(types=(required, *_)), _:
            return _normalised(value, required, path, unknown)
        case inspect.StructType() as struct, dict(entries):
            return _normalised_fields(entries, struct, path, unknown)
        case inspect.DictType(value_type=inner), dict(entries):
            return {storable(key): _normalised(item, inner, f"{path}.{key}", unknown) for key, item in entries.items()}
        case inspect.VarTupleType(item_type=inner), list(items):
            return [_normalised(item, inner, f"{path}[{index}]", unknown) for index, item in enumerate(items)]
        # One item may stand for a list, but not for a wave: `"waves": [1, 2]` could be one wave or two.
        case inspect.VarTupleType(item_type=inner), str() | int() if not path.startswith("waves"):
            return [_normalised(value, inner, path, unknown)]
        case inspect.StrType(), str() | int() if not isinstance(value, bool):
            return storable(str(value))
        case inspect.EnumType(cls=choices), _:
            return parse_choice(str(value).replace("_", "-"), what, choices)  # type: ignore[type-var]
        case inspect.BoolType(), _:
            return parse_switch(value, what)
        case inspect.IntType(), _ if type(value) is not int or not 0 <= value < 2**63:
            return parse_count(value, what, least=0)
        case inspect.FloatType(), _ if not _is_finite(value):
            raise UserError(f"{what} is {quoted(value)}. Write it as a number.")
    return value


def _normalised_fields(
    entries: dict[str, object], struct: inspect.StructType, path: str, unknown: dict[str, None]
) -> dict[str, object]:
    known = {field_name(field.name): field for field in struct.fields}
    given: dict[str, object] = {}
    for key, value in entries.items():
        field = known.get(field_name(key))
        place = f"{path}.{key}".lstrip(".")
        if not field:
            if struct.cls is Task and (meant := nearest(key, _NEVER_IGNORED, cutoff=0.75)):
                raise UserError(f"The plan's {quoted(place)} is not a key. Did you mean `{meant}`?")
            unknown[quoted(key)] = None
        elif field.name in given:
            raise UserError(f"The plan's `{place}` is given twice, in two spellings. Keep one.")
        elif value is not None:
            given[field.name] = _normalised(value, field.type, place, unknown)
    return _MAY_BE_LEFT_OUT.get(struct.cls, {}) | given


def _is_finite(value: object) -> bool:
    try:
        return math.isfinite(float(str(value)))
    except ValueError:
        return False
